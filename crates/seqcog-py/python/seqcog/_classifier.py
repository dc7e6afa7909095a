"""The scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from . import _labels, _native
from ._estimator import Description, Estimator
from ._table import Array, Table


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Predicts classes with any of seqcog's learners.

    X is an array, or a pandas or Polars frame, and may hold text, times and missing values. It needs
    no scaling or encoding.

    Parameters
    ----------
    learner : str
        A name from `seqcog.learners()`.
    random_state : int, RandomState or None
        The same seed and rows give the same model.
    shuffle : bool
        Whether to learn the rows of each call in a random order.
    clip : bool
        Whether to compress inputs beyond 8 deviations, and to set error codes such as -9999 aside.
    use : list of str
        Columns of a frame to use even if they look like identifiers.
    n_jobs : int
        Threads for learning and predicting, or -1 for every core. No result depends on them.
    balance : bool
        Whether every class should count the same in the choice of a label.
    **settings
        The learner's own settings, such as `nodes=512`. `set_params` and parameter searches take them too.

    Attributes
    ----------
    classes_ : the labels, sorted, in the order of the columns of `predict_proba`.
    n_units_ : the number of hidden units or rules.
    feature_importances_ : each input's share of how far the answer moves.
    n_samples_seen_, n_features_in_, feature_names_in_ : as elsewhere in scikit-learn.
    """

    _task = "classify"

    def __init__(
        self,
        learner: str = _native.DEFAULT_LEARNER,
        *,
        random_state: int | np.random.RandomState | None = 0,
        shuffle: bool = True,
        clip: bool = True,
        use: Sequence[str] | None = None,
        balance: bool = False,
        n_jobs: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(
            learner, random_state=random_state, shuffle=shuffle, clip=clip, use=use, n_jobs=n_jobs, **settings
        )
        self.balance = balance

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns more rows. A class may appear at any time; naming it in `classes` gives it a column now."""
        targets, note = self._targets(y)
        declared = [] if classes is None else _labels.checked(classes).tolist()
        if self.__sklearn_is_fitted__():
            old, new = np.dtype(self._note["labels"]), np.dtype(note["labels"])
            if _family(old) != _family(new):
                raise ValueError(f"the labels so far are {old.name}, but these are {new.name}")
            note["labels"] = np.promote_types(old, new).name
            declared += self._note.get("declared") or []
        return self._learn_more(X, targets, {**note, "declared": sorted(set(declared))}, sample_weight)

    def predict(self, X: Any) -> Array:
        """The most probable label for each row; under `balance`, the most probable for its frequency."""
        best = self._lifts(X).argmax(axis=1)
        labels: Array = self.classes_[self._columns[best]]
        return labels

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        return self._by_class(self._answers(X, _native.Model.predict), unseen=0.0)

    def decision_function(self, X: Any) -> Array:
        """The network's own score for each class; with two classes, by how much the second leads."""
        # The probabilities bring the notes with them.
        scores = np.log(np.maximum(self._lifts(X), np.finfo(float).tiny))
        if not self._about["label_frequencies"]:
            scores = self._answers(X, lambda model, blocks, _: ([*map(model.scores, blocks)], []))
        # A class that has not been seen comes clearly last: -1 is the score of one that is ruled out.
        scores = self._by_class(scores, unseen=scores.min(axis=1, keepdims=True, initial=-1) - 1)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. It warns if these are the rows that were learnt."""
        score: float = super().score(X, y, sample_weight)
        self._warn_of_overlap(X, y)
        return score

    def explain(self, X: Any, top: int = 3) -> list[Description]:
        """For each row, its `prediction`, and the `top` `units` and `inputs` that had most say in it."""
        explanations = super().explain(X, top)
        labels = dict(zip(self._about["labels"], self._outputs(), strict=True))
        for explanation in explanations:
            explanation["prediction"] = labels[explanation["prediction"]]
        return explanations

    def _outputs(self) -> list[Any]:
        return list(self.classes_[self._columns].tolist())

    def _lifts(self, X: Any) -> Array:
        probabilities = self._answers(X, _native.Model.predict)
        lifts: Array = probabilities / np.asarray(self._about["label_frequencies"] or 1.0)
        return lifts

    def _by_class(self, answers: Array, unseen: float | Array) -> Array:
        spread = np.full((len(answers), len(self.classes_)), unseen)
        spread[:, self._columns] = answers
        return spread

    def _targets(self, y: Any) -> tuple[Table, dict[str, Any]]:
        self._require(y)
        labels, name = _labels.checked(y), getattr(y, "name", None)
        table = _labels.table(labels, name if name and isinstance(name, str) else "y")
        return table, {"labels": _labels.type_name(labels)}

    def _adopt(self, model: _native.Model, trainer: _native.Trainer | None, note: dict[str, Any]) -> None:
        super()._adopt(model, trainer, note)
        spellings = self._about["labels"]
        seen = _labels.typed(spellings, note.setdefault("labels", _labels.guess_type(spellings)))
        self.classes_: Array = np.union1d(seen, np.array(note.get("declared") or [], note["labels"]))
        # For each of the model's labels, its place in `classes_`.
        self._columns = np.searchsorted(self.classes_, seen)


def _family(dtype: np.dtype[Any]) -> str:
    return {"O": "text", "U": "text", "b": "boolean"}.get(dtype.kind, "number")
