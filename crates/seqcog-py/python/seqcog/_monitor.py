"""`seqcog monitor` as a scikit-learn outlier detector."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native


class Monitor(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Finds faults in sensors' readings. Rows are in time order, and NaN is a blank.

    `fit` takes its rows as normal. The other methods take theirs as the rows that come next, so a row's
    score depends on those before it. Only `partial_fit` and `accept` change what has been learnt.

    Parameters
    ----------
    normal_rows
        Take only this many first rows as normal, and monitor the rest of those given to `fit`.
        By default all are normal. There must be at least 30.
    """

    offset_ = -1.0

    def __init__(self, normal_rows: int | None = None) -> None:
        self.normal_rows = normal_rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: None = None) -> Self:
        """Learns what is normal."""
        self._start(X, self.normal_rows)
        return self

    def fit_predict(self, X: Any, y: None = None) -> NDArray[np.int_]:
        """-1 for each alarm in one record, whose first `normal_rows`, or first 400, are normal."""
        return _signs(self._start(X, self.normal_rows or _native.NORMAL_ROWS))

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Goes on through the next rows, learning those that raise no alarm."""
        if not hasattr(self, "monitor_"):
            return self.fit(X)
        self.monitor_.follow(self._rows(X, reset=False).tobytes())
        return self

    def accept(self) -> bool:
        """Takes the present state as the new normal if it is in alarm, and says whether it was."""
        check_is_fitted(self)
        return self.monitor_.accept()

    def predict(self, X: Any) -> NDArray[np.int_]:
        """-1 for an alarm, and otherwise 1."""
        return _signs(self._follow(X))

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """The command's `score`, negated: lower is odder, and below -1 is an alarm."""
        return -np.array([score for score, _ in self._follow(X)])

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Below 0 for an alarm."""
        return self.score_samples(X) - self.offset_

    def causes(self, X: Any) -> list[list[Any]]:
        """For each row, the columns that caused its alarm, the worst first."""
        answers = self._follow(X)
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return [[names[column] for column in causes] for _, causes in answers]

    def _rows(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, dtype=np.float64, order="C", ensure_all_finite="allow-nan")

    def _start(self, X: Any, normal_rows: int | None) -> list[tuple[float, list[int]]]:
        rows = self._rows(X, reset=True)
        if len(rows) < (normal_rows or 0):
            raise ValueError(f"{normal_rows} rows are taken as normal, but there are only {len(rows)}")
        names = [f"x{column}" for column in range(rows.shape[1])]
        self.monitor_ = _native.Monitor.start(names, normal_rows or len(rows))
        return self.monitor_.follow(rows.tobytes())

    def _follow(self, X: Any) -> list[tuple[float, list[int]]]:
        check_is_fitted(self)
        return copy.copy(self.monitor_).follow(self._rows(X, reset=False).tobytes())


def _signs(answers: list[tuple[float, list[int]]]) -> NDArray[np.int_]:
    return np.array([-1 if score > 1 else 1 for score, _ in answers])
