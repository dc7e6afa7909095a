"""seqcog's learners as river estimators, which take one dictionary at a time.

Features may be numbers, text or times, in any order, and need no scaling or encoding. One that a row
lacks is a missing value. One that turns up late is used once it has become common.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

from river import base

from . import _native
from ._estimator import FilePath
from ._notes import warn
from ._plan import plan
from ._settings import SettingsAsAttributes

__all__ = ["Classifier", "Monitor", "Regressor"]

Row: TypeAlias = Mapping[Any, Any]


class _Adapter(SettingsAsAttributes):
    _given = "settings"

    def __init__(
        self,
        learner: str = _native.DEFAULT_LEARNER,
        seed: int | None = 0,
        track: bool = False,
        **settings: Any,
    ) -> None:
        self.learner = learner
        self.seed = seed
        self.track = track
        self.settings = settings
        # The names of the features in Rust's order, as the keys of a dictionary.
        self._features: dict[Hashable, None] = {}
        self._stream: _native.Stream | None = None
        # The text that stands for each label, in order of first appearance.
        self._spellings: dict[Hashable, str] = {}

    def save(self, path: FilePath) -> None:
        """Writes a model file of what has been learnt so far, for `seqcog.load` or the command."""
        if self._stream is None:
            raise ValueError("nothing has been learnt yet")
        self._stream.model().save(path, "{}")

    def _learn(self, x: Row, target: object) -> bool:
        """Says whether the row was learnt: until there is a feature, there is nothing to learn from."""
        if not x.keys() <= self._features.keys():
            self._add_features(sorted(x.keys() - self._features.keys(), key=repr))
        if self._stream is None:
            return False
        warn(self._stream.learn(list(map(x.get, self._features)), target))
        return True

    def _add_features(self, features: list[Hashable]) -> None:
        names = [str(feature) for feature in features]
        if self._stream is None:
            start = plan(
                inputs=[(name, "unknown") for name in names],
                targets=["y"],
                learner=self.learner,
                settings=self.settings,
                task=self._task,
                seed=self.seed,
                order="live",
                balance=False,
                clip=True,
                not_identifiers=[],
            )
            self._stream = _native.Stream.start(start, self.track)
        else:
            self._stream.add_inputs(names)
        self._features.update(dict.fromkeys(features))

    def _answer(self, x: Row) -> list[float]:
        return self._stream.predict(list(map(x.get, self._features))) if self._stream else []


class Classifier(_Adapter, base.Classifier):  # type: ignore[misc]
    """Predicts classes with any of seqcog's learners. Labels are any hashable values.

    Parameters
    ----------
    learner
        A name from `seqcog.learners()`.
    seed
        The same seed and rows give the same model.
    track
        Whether to follow drift, as `seqcog stream` does, by mixing in models with short memories.
    settings
        The learner's own settings, such as `nodes=512`.
    """

    _task = "classify"

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Row, y: Hashable) -> None:
        """Learns a row, unless its label is None or NaN."""
        if y is None or (isinstance(y, numbers.Real) and math.isnan(y)):
            return
        spelling = self._spellings.get(y) or self._spell(y)
        if self._learn(x, spelling):
            self._spellings[y] = spelling

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """The probability of each label seen so far."""
        return dict(zip(self._spellings, self._answer(x), strict=True))

    def _spell(self, label: Hashable) -> str:
        spelling = str(label)
        while not spelling.strip() or spelling in self._spellings.values():
            spelling = repr(spelling)
        return spelling


class Regressor(_Adapter, base.Regressor):  # type: ignore[misc]
    """Predicts a quantity with any of seqcog's learners. Its parameters are those of `Classifier`."""

    _task = "regress"

    def learn_one(self, x: Row, y: float) -> None:
        """Learns a row, unless its target is None or NaN."""
        self._learn(x, y)

    def predict_one(self, x: Row) -> float:
        """The value for a row, which is 0 until a row has been learnt."""
        return next(iter(self._answer(x)), 0.0)


class Monitor(base.AnomalyDetector):  # type: ignore[misc]
    """Finds faults in sensors' readings, as `seqcog monitor` does. A score above 1 is an alarm.

    Give `learn_one` every row, in order. It does not learn those that raise an alarm.

    Parameters
    ----------
    normal_rows
        How many first rows are taken as normal. Their score is 0.
    """

    def __init__(self, normal_rows: int = _native.NORMAL_ROWS) -> None:
        self.normal_rows = normal_rows
        self._features: dict[Hashable, None] = {}
        self._monitor: _native.Monitor | None = None

    def learn_one(self, x: Row) -> None:
        """Takes the next row."""
        if new := sorted(x.keys() - self._features.keys(), key=repr):
            if self._monitor is None:
                self._monitor = _native.Monitor.start(list(map(str, new)), self.normal_rows)
            else:
                self._monitor.add_columns(list(map(str, new)))
            self._features.update(dict.fromkeys(new))
        self._answer(x, learns=True)

    def score_one(self, x: Row) -> float:
        """The score that a row would get as the next one."""
        return self._answer(x, learns=False)[0]

    def causes_one(self, x: Row) -> list[Hashable]:
        """The features that would cause its alarm, the worst first."""
        return [list(self._features)[column] for column in self._answer(x, learns=False)[1]]

    def accept(self) -> bool:
        """Takes the present state as the new normal if it is in alarm, and says whether it was."""
        return self._monitor is not None and self._monitor.accept()

    def _answer(self, x: Row, learns: bool) -> tuple[float, list[int]]:
        return self._monitor.score(list(map(x.get, self._features)), learns) if self._monitor else (0.0, [])
