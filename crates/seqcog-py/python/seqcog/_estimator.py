"""What the classifier and the regressor share."""

from __future__ import annotations

import copy
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._notes import warn
from ._plan import given, plan
from ._settings import SettingsAsAttributes
from ._showing import Page, effect_columns
from ._table import Array, Table

if TYPE_CHECKING:
    from ._native import _Block

FilePath: TypeAlias = str | os.PathLike[str]

# A first batch shorter than this cannot fix the scales, which then follow the rows as a stream's do.
_FEWEST_TO_SCALE = 200
_EXPLAINED_TOGETHER = 256


class Description(dict[str, Any]):
    """A dictionary of facts that prints as text for a person to read."""

    text = ""

    @classmethod
    def _of(cls, facts: str, text: str) -> Self:
        description = cls(json.loads(facts))
        description.text = text.rstrip()
        return description

    def __repr__(self) -> str:
        return self.text


class Estimator(SettingsAsAttributes, BaseEstimator):  # type: ignore[misc]
    """The part of both estimators that does not depend on the task."""

    _given = "_settings"
    # For an estimator that was pickled without it.
    n_jobs: int | None = None

    def __init__(
        self,
        learner: str = _native.DEFAULT_LEARNER,
        *,
        random_state: int | np.random.RandomState | None = 0,
        shuffle: bool = True,
        clip: bool = True,
        use: Sequence[str] | None = None,
        n_jobs: int | None = None,
        **settings: Any,
    ) -> None:
        self.learner = learner
        self.random_state = random_state
        self.shuffle = shuffle
        self.clip = clip
        self.use = use
        self.n_jobs = n_jobs
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, and those of the learner's settings that were given."""
        return {**super().get_params(deep), **self._settings}

    def set_params(self, **params: Any) -> Self:
        """Changes parameters or the learner's settings. `fit` refuses a setting that the learner lacks."""
        own = {name: params.pop(name) for name in self._get_param_names() if name in params}
        super().set_params(**own)
        self._settings = {**self._settings, **params}
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns the rows in one pass, forgetting any earlier ones. A row of weight 0 is left out."""
        inputs, (targets, note) = Table.of(X), self._targets(y)
        trainer = self._trainer_for(inputs, targets)
        trainer.learn_table(inputs.examples(targets, sample_weight))
        self._adopt(trainer.finish(), trainer, {**note, "named": inputs.names is not None})
        self._sequential = False
        self._warn(first=True)
        return self

    def _learn_more(self, X: Any, targets: Table, note: dict[str, Any], sample_weight: Any) -> Self:
        first = not self.__sklearn_is_fitted__()
        if first:
            inputs = Table.of(X)
            trainer = self._trainer_for(inputs, targets, live=inputs.rows < _FEWEST_TO_SCALE)
            note = {**note, "named": inputs.names is not None}
        else:
            trainer, inputs = self._learning(), self._inputs(X, all_needed=True)
            note = {**self._note, **note}
            if given(self._settings) != self._about["settings"]:
                warn(["the settings have changed, but partial_fit goes on with those that it began with"])
            # A batch with a bad row teaches nothing, so that it can be mended and given again.
            for rows in inputs.blocks():
                self._model.check(rows)
        for block in inputs.examples(targets, sample_weight):
            trainer.learn(*block)
        self._adopt(trainer.snapshot(), trainer, note)
        self._sequential = True
        self._warn(first=first)
        return self

    def finish(self) -> Self:
        """Runs the finishing step that `fit` ends with and `partial_fit` leaves out. Learning may go on."""
        check_is_fitted(self)
        trainer = self._learning()
        self._adopt(trainer.finish(), trainer, self._note)
        self._warn(first=False)
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each input's share of how far the answer moves when one input at a time varies."""
        check_is_fitted(self)
        return np.array([column["importance"] for column in self.summary()["inputs"]])

    def effects(self) -> dict[str, list[Any]]:
        """The mean answer for typical rows as one input takes each of its values, as columns for a data frame.

        They are `input`, `measure`, `value`, `level`, `output` and `answer`, with the most important input first.
        """
        check_is_fitted(self)
        return effect_columns(json.loads(self._model.effects()), self._outputs())

    def report(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        positive: Any = None,
        threshold: float | None = None,
    ) -> Page:
        """The page of `seqcog report`, with scores if it is given rows. Use rows that were not learnt."""
        check_is_fitted(self)
        blocks = () if X is None else self._inputs(X).examples(self._targets(y)[0], sample_weight)
        spellings = dict(zip(self._outputs(), self._about["labels"], strict=False))
        label = None if positive is None else spellings.get(positive, str(positive))
        html, notes = self._model.report(blocks, label, threshold)
        warn(notes)
        return Page(html)

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__() or get_config()["display"] != "diagram":
            bundle: dict[str, Any] = super()._repr_mimebundle_(**kwargs)
            return bundle
        return {"text/plain": repr(self), "text/html": self.report()._repr_html_()}

    def _outputs(self) -> list[Any]:
        """What each of the model's outputs stands for."""
        return list(self._about["targets"])

    def rules(self) -> list[str]:
        """Each rule as a sentence, or each hidden unit for a learner that has those instead.

        `scorecard` and `rules` are the learners whose rules are few and short.
        """
        check_is_fitted(self)
        return self._model.rules()

    def rule_file(self) -> str:
        """The rules with their counts, as `seqcog inspect --rules` writes them and the setting `given` reads them."""
        check_is_fitted(self)
        text = self._model.rule_file()
        if text is None:
            raise ValueError("only `scorecard`, `rules`, `kbann` and `tree` have rules that can be read back")
        return text

    def export(self, format: str, name: str = "model") -> bytes:
        """The contents of the file that `seqcog export` writes in that format."""
        check_is_fitted(self)
        return self._model.export(format, name)

    def summary(self) -> Description:
        """All that was learnt, as `seqcog inspect` gives it: text when printed, and its JSON as items."""
        check_is_fitted(self)
        return Description._of(*self._model.summary())

    def explain(self, X: Any, top: int = 3) -> list[Description]:
        """For each row, its `prediction`, and the `top` `units` and `inputs` that had most say in it."""
        blocks = self._inputs(X).blocks(_EXPLAINED_TOGETHER)
        return [Description._of(*why) for block in blocks for why in self._model.explain(block, top)]

    def save(self, path: FilePath) -> None:
        """Writes a model file, which predicts and holds no buffer of training rows."""
        check_is_fitted(self)
        self._model.save(path, json.dumps(self._note))

    def save_checkpoint(self, path: FilePath) -> None:
        """Writes a file from which `partial_fit` or the command can go on. It holds training rows."""
        check_is_fitted(self)
        self._learning().save(path, json.dumps(self._note))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a model or a checkpoint that Python or the `seqcog` command wrote."""
        return cls._from_file(*_native.load(path))

    @classmethod
    def _from_file(cls, model: _native.Model, trainer: _native.Trainer | None, note: str | None) -> Self:
        about = json.loads(model.about())
        if about["task"] != cls._task:
            raise ValueError(f"the file's task is to {about['task']}; read it with seqcog.load")
        estimator = cls(
            about["learner"],
            random_state=about["seed"],
            shuffle=about["shuffle"],
            clip=about["clip"],
            use=about["not_identifiers"] or None,
            **about["settings"],
            **({"balance": True} if about["balance"] else {}),
        )
        # The command numbers the columns of a file that has no header.
        named = not all(re.fullmatch(r"column\d+", column["name"]) for column in about["inputs"])
        estimator._adopt(model, trainer, {"named": named, **json.loads(note or "{}")})
        estimator._sequential = trainer is not None
        return estimator

    def _targets(self, y: Any) -> tuple[Table, dict[str, Any]]:
        """The targets, with what must be noted to give predictions the same form."""
        raise NotImplementedError

    def _require(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def _trainer_for(self, inputs: Table, targets: Table, *, live: bool = False) -> _native.Trainer:
        names = inputs.names or [f"x{position}" for position in range(len(inputs.columns))]
        # An array's columns have no names by which to tell an identifier.
        kept = names if inputs.names is None else [self.use] if isinstance(self.use, str) else self.use
        kept = [] if kept is None else list(kept)
        if None in _native.positions(kept, names):
            raise ValueError(f"`use` must name columns of X, but is {kept}")
        trainer = _native.Trainer.start(
            plan(
                inputs=list(zip(names, inputs.kinds, strict=True)),
                # The command would read an input of the same name as the target.
                targets=[f"{name}_target" if name in names else name for name in targets.names or []],
                learner=self.learner,
                settings=self._settings,
                task=self._task,
                seed=self.random_state,
                order="live" if live else "shuffled" if self.shuffle else "as-given",
                balance=bool(getattr(self, "balance", False)),
                clip=bool(self.clip),
                not_identifiers=kept,
            )
        )
        trainer.use_threads(self._threads())
        return trainer

    def _threads(self) -> int:
        return min(int(effective_n_jobs(self.n_jobs)), os.cpu_count() or 1)

    def _adopt(self, model: _native.Model, trainer: _native.Trainer | None, note: dict[str, Any]) -> None:
        self._model, self._trainer, self._note = model, trainer, note
        self._about: dict[str, Any] = json.loads(model.about())
        self.n_features_in_: int = len(self._about["inputs"])
        self.n_units_: int = self._about["units"]
        self.n_samples_seen_: int = self._about["rows_seen"]
        if note["named"]:
            self.feature_names_in_ = np.array([column["name"] for column in self._about["inputs"]], object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _warn(self, *, first: bool) -> None:
        notes = self._trainer.take_notes() if self._trainer else []
        left_out = [column["name"] for column in self._about["inputs"] if column["role"] == "identifier"]
        if first and left_out:
            notes.append(f"left out as identifiers: {left_out}; name them in `use` to keep them")
        warn(notes)

    def _warn_of_overlap(self, X: Any, y: Any) -> None:
        try:
            targets, _ = self._targets(y)
        except ValueError:
            # A score can be had on labels that could not have been learnt.
            return
        warn(filter(None, [self._model.overlap(self._inputs(X).blocks_with(targets))]))

    def _learning(self) -> _native.Trainer:
        if self._trainer is None:
            raise ValueError(
                "this estimator holds only a model, which predicts; to go on learning in another process, "
                "keep it with save_checkpoint"
            )
        self._trainer.use_threads(self._threads())
        return self._trainer

    def _inputs(self, X: Any, *, all_needed: bool = False) -> Table:
        check_is_fitted(self)
        table = Table.of(X)
        if table.names is not None and self._note["named"]:
            return table.matching(self._about["inputs"], all_needed=all_needed)
        if len(table.columns) != self.n_features_in_:
            raise ValueError(
                f"X has {len(table.columns)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return table

    def _answers(
        self, X: Any, answer: Callable[[_native.Model, Iterable[_Block], int], tuple[list[bytes], list[str]]]
    ) -> Array:
        """A row of numbers for each row of X."""
        table = self._inputs(X)
        parts, notes = answer(self._model, table.blocks(), self._threads())
        warn(notes)
        return np.concatenate([np.frombuffer(part) for part in parts]).reshape(table.rows, -1)

    def expected_failed_checks(self) -> dict[str, str]:
        """The checks of scikit-learn that it cannot meet, each with the reason, for `check_estimator`."""
        if self.learner == "linear" and self._task == "regress":
            return {}
        reason = (
            "the probabilities are calibrated on rows as they come, and a row given twice comes twice"
            if self.learner == "linear"
            else "a sequential learner takes a row given twice in two steps, and the second is no news to it"
        )
        return {"check_sample_weight_equivalence_on_dense_data": reason}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        # People share pickles as they do models, so one of a finished fit leaves the training rows behind.
        if "_trainer" in state and not self._sequential:
            state["_trainer"] = None
        return state

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin
