"""Forecasts of the series in a long data frame."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from . import _native
from ._notes import warn

# So many notes of a call are warned of one by one.
_MOST_NOTES = 20


class Forecaster(BaseEstimator):  # type: ignore[misc]
    """Continues each series of a long frame, as `seqcog forecast --by` does.

    Frames are pandas', Polars' or Arrow's, and are laid out as statsforecast's are: `unique_id`, `ds`
    and `y`. A frame with no `unique_id` is one series. Other columns of numbers are inputs. The step
    between the times is found, so there is no `freq` to give.

    Parameters
    ----------
    season_length
        The seasonal period in steps, or several; 1 for none. By default they are found.
    learner
        The regressor of the nonlinear member, from `seqcog.learners()`.
    n_jobs
        How many series are forecast at once; -1 for one on each core.
    alias
        The name of the forecast's column.
    random_state
        The same seed and rows give the same forecast.

    Attributes
    ----------
    findings_
        For each series of the last forecast, by its `unique_id`, what it rests on. `discounted` and
        `lasting_steps` hold times.
    """

    def __init__(
        self,
        season_length: float | Sequence[float] | None = None,
        *,
        learner: str | None = None,
        n_jobs: int = 1,
        alias: str = "seqcog",
        random_state: int = 0,
    ) -> None:
        self.season_length = season_length
        self.learner = learner
        self.n_jobs = n_jobs
        self.alias = alias
        self.random_state = random_state

    def fit(self, df: Any, id_col: str = "unique_id", time_col: str = "ds", target_col: str = "y") -> Self:
        """Keeps the history. What is learnt from it depends on the horizon, so `predict` does the work."""
        self.history_ = _Long(df, id_col, time_col, target_col)
        return self

    def predict(self, h: int, X_df: Any = None, level: Sequence[float] | None = None) -> Any:
        """The next `h` steps of each series that `fit` was given. See `forecast`."""
        if not hasattr(self, "history_"):
            raise NotFittedError("call fit first, or call forecast with the frame")
        return self._forecast(self.history_, self.history_.with_future(X_df), h, level).to_native()

    def forecast(
        self,
        h: int,
        df: Any,
        X_df: Any = None,
        level: Sequence[float] | None = None,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
    ) -> Any:
        """A frame of the kind of `df`, with `h` rows for each series.

        `X_df` gives the inputs' future. Each `level`, in per cent, adds a band such as `seqcog-lo-90`
        and `seqcog-hi-90`. A series that cannot be forecast is left out, with a warning.
        """
        history = _Long(df, id_col, time_col, target_col)
        return self._forecast(history, history.with_future(X_df), h, level).to_native()

    def cross_validation(
        self,
        h: int,
        df: Any,
        n_windows: int = 1,
        step_size: int = 1,
        level: Sequence[float] | None = None,
        id_col: str = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
    ) -> Any:
        """Forecasts from `n_windows` origins near each series' end, with their `cutoff` and the true values.

        Each is fitted on the rows up to its cutoff alone, but is given the inputs' future.
        """
        if n_windows < 1 or step_size < 1:
            raise ValueError("n_windows and step_size must be at least 1")
        history = _Long(df, id_col, time_col, target_col)
        keys = [*history.ids, time_col]
        frame = history.frame.sort(keys)
        series = history.codes(frame)
        rows_after = np.searchsorted(series, series, side="right") - np.arange(len(frame)) - 1
        truth, windows = frame.select(*keys, target_col), []
        for held in range(h + (n_windows - 1) * step_size, h - 1, -step_size):
            past = frame[np.flatnonzero(rows_after >= held)]
            future = frame[np.flatnonzero((rows_after < held) & (rows_after >= held - h))]
            rows = history.join(past, future) if history.inputs else past
            cutoffs = frame[np.flatnonzero(rows_after == held)].select(*history.ids, cutoff=nw.col(time_col))
            ahead = self._forecast(history, rows, h, level).join(truth, on=keys)
            ahead = ahead.join(cutoffs, on=history.ids) if history.ids else ahead.join(cutoffs, how="cross")
            first = [*keys, "cutoff", target_col]
            windows.append(ahead.select(*first, *(name for name in ahead.columns if name not in first)))
        return nw.maybe_reset_index(nw.concat(windows).sort(*history.ids, "cutoff", time_col)).to_native()

    def _forecast(self, history: _Long, rows: Any, h: int, level: Sequence[float] | None) -> Any:
        levels = sorted([] if level is None else np.atleast_1d(level).tolist())
        if not all(1 <= percent < 100 for percent in levels) or h < 1:
            raise ValueError("h must be at least 1, and each level in per cent, such as 90")
        periods = None if self.season_length is None else np.atleast_1d(self.season_length).tolist()
        plan = {
            "horizon": int(h),
            "levels": [percent / 100 for percent in levels or [90]],
            "periods": periods and [period for period in periods if period != 1],
            "learner": self.learner,
            "seed": self.random_state,
            "threads": self.n_jobs if self.n_jobs > 0 else None,
            "is_dated": history.is_dated,
            "zone": history.zone,
        }
        answers = list(map(json.loads, _native.forecast_all(json.dumps(plan), history.columns(rows))))
        done = [answer for answer in answers if "error" not in answer]
        if not done:
            raise ValueError(answers[0]["error"] if answers else "the frame has no rows")
        self._report(history, rows, answers)

        def joined(name: str, *at: int) -> Any:
            return np.concatenate([np.array(answer[name])[at] for answer in done])

        numbers = {self.alias: joined("values")}
        for side, end, order in [("lo", 0, -1), ("hi", 1, 1)]:
            for at, percent in list(enumerate(levels))[::order]:
                numbers[f"{self.alias}-{side}-{percent:g}"] = joined("bands", at)[:, end]
        ahead = history.frame_of(joined("times"), numbers)
        if not history.ids:
            return ahead
        ids = rows[np.repeat([answer["row"] for answer in done], h)].select(history.ids)
        return nw.concat([nw.maybe_reset_index(ids), ahead], how="horizontal")

    def _report(self, history: _Long, rows: Any, answers: list[dict[str, Any]]) -> None:
        self.findings_: dict[Any, dict[str, Any]] = {}
        times, failures, notes = rows[history.time], [], []
        for answer in answers:
            key = rows[history.ids[0]][answer["row"]] if history.ids else None
            name = "" if key is None else f"{key}: "
            if "error" in answer:
                failures.append(f"{name}{answer['error']}; this series is left out")
                continue
            odd, steps = ([times[row] for row in answer[kind]] for kind in ("discounted", "steps"))
            self.findings_[key] = {**answer["findings"], "discounted": odd, "lasting_steps": steps}
            notes += [
                name + (text if row is None else f"{times[row]}: {text}") for row, text in answer["notes"]
            ]
            notes += [f"{name}the level moved at {time} and has stayed" for time in steps]
            if odd:
                notes.append(f"{name}discounted as far from the values around: {', '.join(map(str, odd))}")
        more = [f"{len(notes) - _MOST_NOTES} more notes are left out; see findings_"]
        warn(failures + notes[:_MOST_NOTES] + (more if len(notes) > _MOST_NOTES else []))


class _Long:
    """A long frame, and the roles of its columns."""

    def __init__(self, df: Any, id_col: str, time_col: str, target_col: str) -> None:
        frame = nw.from_native(df, eager_only=True)
        self.ids = [id_col] if id_col in frame.columns or id_col != "unique_id" else []
        self.time, self.target = time_col, target_col
        roles = [*self.ids, time_col, target_col]
        if lacking := [name for name in roles if name not in frame.columns]:
            raise ValueError(f"there is no column {lacking[0]!r}; see id_col, time_col and target_col")
        self.inputs = [
            name
            for name, kind in frame.schema.items()
            if name not in roles and (kind.is_numeric() or kind == nw.Boolean)
        ]
        self.frame = self._typed(frame).select(*roles, *self.inputs)
        self._kind = self.frame.schema[time_col]
        self.is_dated = not self._kind.is_numeric()
        self.zone = getattr(self._kind, "time_zone", None)

    def _typed(self, frame: Any) -> Any:
        frame = nw.maybe_reset_index(frame)
        if frame.schema[self.time] in (nw.String, nw.Object):
            frame = frame.with_columns(nw.col(self.time).cast(nw.String).str.to_datetime())
        numbers = [name for name in [self.target, *self.inputs] if name in frame.columns]
        return frame.with_columns(nw.col(name).cast(nw.Float64) for name in numbers)

    def with_future(self, X_df: Any) -> Any:
        if X_df is None:
            return self.frame
        future, keys = nw.from_native(X_df, eager_only=True), [*self.ids, self.time]
        if lacking := [name for name in keys if name not in future.columns]:
            raise ValueError(f"X_df has no column {lacking[0]!r}")
        return self.join(self.frame, self._typed(future))

    def join(self, past: Any, future: Any) -> Any:
        given = [name for name in self.inputs if name in future.columns]
        future = future.select(*self.ids, nw.col(self.time).cast(self._kind), *given)
        return nw.maybe_reset_index(nw.concat([past, future], how="diagonal"))

    def codes(self, rows: Any) -> Any:
        """Each row's series, numbered in order of first appearance."""
        places: dict[Any, int] = {}
        keys = rows[self.ids[0]].to_list() if self.ids else [0] * len(rows)
        return np.array([places.setdefault(key, len(places)) for key in keys], dtype=np.int64)

    def columns(self, rows: Any) -> tuple[list[int], list[float], list[int], list[float], list[list[float]]]:
        def numbers(column: Any) -> Any:
            return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=np.float64)

        def seconds(column: Any) -> Any:
            return numbers(column.dt.timestamp("us")) / 1e6

        time = rows[self.time]
        times = seconds(time) if self.is_dated else numbers(time)
        on_the_wall = seconds(time.dt.replace_time_zone(None)) if self.zone else times
        offsets = np.nan_to_num(on_the_wall - times).round().astype(int)
        values, *inputs = (numbers(rows[name]).tolist() for name in [self.target, *self.inputs])
        return self.codes(rows).tolist(), times.tolist(), offsets.tolist(), values, inputs

    def frame_of(self, times: Any, numbers: dict[str, Any]) -> Any:
        """New rows, whose times have the type of the old ones."""
        if self.is_dated:
            times = (times * 1e6).round().astype(np.int64).astype("datetime64[us]")
        time = nw.col(self.time)
        if self.zone:
            time = time.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        frame = nw.from_dict({self.time: times, **numbers}, backend=self.frame.implementation)
        return frame.with_columns(time.cast(self._kind))
