"""The scikit-learn regressor."""

import dataclasses
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from . import _native
from ._estimator import Estimator
from ._table import Array, Table


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """Predicts one or several quantities with any of seqcog's learners.

    It takes the same inputs and parameters as `Classifier`, but for `balance`. Turn `clip` off to let
    the `linear` learner extrapolate.
    """

    _task = "regress"

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns more rows."""
        return self._learn_more(X, *self._targets(y), sample_weight)

    def predict(self, X: Any) -> Array:
        """A value for each row, or a row of them if y had columns."""
        return self._shaped(self._answers(X, _native.Model.predict))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Lower and upper bounds that should hold the truth a share `level` of the time."""
        ends = self._answers(X, lambda model, blocks, threads: model.intervals(blocks, level, threads))
        return self._shaped(ends[:, 0::2]), self._shaped(ends[:, 1::2])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the coefficient of determination. It warns if these are the rows that were learnt."""
        score: float = super().score(X, y, sample_weight)
        self._warn_of_overlap(X, y)
        return score

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self._note.get("flat", values.shape[1] == 1) else values

    def _targets(self, y: Any) -> tuple[Table, dict[str, Any]]:
        self._require(y)
        values = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        table = Table.of_array(values.reshape(len(values), -1))
        names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
        if not all(name and isinstance(name, str) for name in names):
            names = ["y"] if values.ndim == 1 else [f"y{position}" for position in range(values.shape[1])]
        return dataclasses.replace(table, names=names), {"flat": values.ndim == 1}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
