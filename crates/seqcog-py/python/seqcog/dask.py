"""Training on a Dask frame: each partition is learnt on a worker, and the results are merged in a tree.

Every task is a pure function of bytes and a partition, so Dask may repeat any of them if a worker dies.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dask
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state

from . import _native
from ._estimator import Estimator
from ._notes import warn
from ._table import Array, Table

__all__ = ["fit"]

E = TypeVar("E", bound=Estimator)
_Sums = type[_native.Trainer] | type[_native.Refit]

# Rows that fix the scales and, for `gain-rbf`, the units: as many as it remembers by default.
_SAMPLE_ROWS = 20_000
# Trees remember this many times as many.
_FOR_TREES = 10
# Further rows on which a refit is judged and calibrated.
_HELD_OUT_ROWS = 2000
# Rows of each class that the sample has however rare the class is.
_ROWS_A_CLASS = 20
# Results merged by one task.
_FAN_IN = 4
# Passes of a refit. It stops sooner when one promises little.
_MOST_PASSES = 8


def fit(estimator: E, frame: Any, target: str | Sequence[str], *, client: Any = None) -> E:
    """Fits a `seqcog.Classifier` or `seqcog.Regressor` on a Dask frame, and returns it.

    `os-elm` and `linear` get the weights that one process would have reached with the same scales.
    `auto`, `gain-trees` and `gain-rbf` choose their structure on a sample and fit its weights on all the
    rows, which differs from their sequential fit. Other learners are refused.

    Parameters
    ----------
    target
        The column to predict, or for a regressor a list of them. All the other columns are inputs.
    client
        The `distributed.Client` to use, if not the current one.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"expected a seqcog.Classifier or seqcog.Regressor, not {type(estimator).__name__}")
    if not dask.is_dask_collection(frame):
        raise TypeError(
            f"expected a Dask frame, not {type(frame).__name__}; the estimator's own fit takes that"
        )
    target = list(target) if isinstance(target, list | tuple) else target
    if lacking := [name for name in np.atleast_1d(target).tolist() if name not in frame.columns]:
        raise ValueError(f"the frame has no column {lacking}; it has {list(frame.columns)[:20]}")
    seed = estimator.random_state
    seed = int(seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31))
    job = _Job(clone(estimator).set_params(random_state=seed, shuffle=True), target, seed, len(frame.columns))
    refits = job.learner in _native.REFIT_LEARNERS
    if not refits:
        job.check_mergeable()

    partitions = frame.to_delayed()

    def over_partitions(learn: Callable[..., Any], join: Callable[..., Any], *shared: Any) -> Any:
        # Wrapped once, so that what the tasks share is sent once.
        shared = tuple(dask.delayed(part, traverse=False) for part in shared)
        level = [dask.delayed(learn)(number, rows, *shared) for number, rows in enumerate(partitions)]
        while len(level) > 1:
            level = [dask.delayed(join)(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        return level[0].compute(scheduler=client)

    sample = over_partitions(job.sample, job.join_samples)
    if sample.total == 0:
        raise ValueError("the frame has no rows")
    # A frame that the estimator's own `fit` would look at whole gets the scales that that would choose.
    whole = sample.total <= (job.sample_rows + _HELD_OUT_ROWS if refits else job.buffer_rows)
    held_out = job.held_out(sample) if refits and not whole else np.zeros(len(sample.keys), bool)
    rows = frame.compute(scheduler=client) if whole else sample.rows[~held_out]
    inputs, targets, note = job.tables(rows)
    trainer = job.estimator._trainer_for(inputs, targets)
    for block in inputs.blocks_with(targets):
        trainer.learn(*block)

    if refits:
        model = trainer.finish()
        for left in reversed(range(0 if whole else _MOST_PASSES)):
            refit = _native.Refit(over_partitions(job.refit, _merge_refits, model, sample.keys[held_out]))
            job.feed(refit.hold_out, sample.rows[held_out])
            unfinished = refit.next_model() if left else None
            model = unfinished or refit.finish()
            if not unfinished:
                break
    else:
        trainer = _native.Trainer(over_partitions(job.learn, _merge_trainers, trainer.new_shard().to_bytes()))
        model = trainer.finish()
    estimator._adopt(model, None if refits else trainer, {**note, "named": inputs.names is not None})
    estimator._sequential = False
    estimator._warn(first=True)
    _warn_of_codes(estimator._about)
    return estimator


def _warn_of_codes(about: dict[str, Any]) -> None:
    """The workers' own notes, which name rows, stay with them."""
    for column, codes in zip(about["inputs"], about["error_codes"], strict=True):
        if codes:
            warn([f"`{column['name']}` has error codes, read as blank: {codes}"])
    if rows := about["wild_targets"]:
        warn([f"rows not learnt, since a target was taken for an error code: {rows:,}"])


@dataclass(frozen=True)
class _Sample:
    """The rows that drew the lowest random keys, which is a fair sample however the rows are ordered."""

    rows: pd.DataFrame
    #: In ascending order.
    keys: Array
    #: The rows that it was drawn from.
    total: int


@dataclass(frozen=True)
class _Job:
    """What the workers need, and what they do."""

    estimator: Estimator
    target: Any
    seed: int
    columns: int

    @property
    def buffer_rows(self) -> int:
        return min(_native.SHUFFLE_ROWS, _native.SHUFFLE_BYTES // (8 * (self.columns + 2)))

    @property
    def learner(self) -> str:
        return str(self.estimator.learner).strip().lower().replace("_", "-")

    @property
    def sample_rows(self) -> int:
        has_trees = self.learner in ("auto", "gain-trees")
        return min(_SAMPLE_ROWS * (_FOR_TREES if has_trees else 1), self.buffer_rows)

    def tables(self, rows: pd.DataFrame) -> tuple[Table, Table, dict[str, Any]]:
        return Table.of(rows.drop(columns=self.target)), *self.estimator._targets(rows[self.target])

    def feed(self, learn: Callable[[Any, Any], None], rows: pd.DataFrame) -> None:
        if len(rows):
            inputs, targets, _ = self.tables(rows)
            for block in inputs.blocks_with(targets):
                learn(*block)

    def check_mergeable(self) -> None:
        """Tries the learner on two rows, so that a refusal comes before any data is read."""
        inputs, (targets, _) = Table.of([[0.0], [1.0]]), self.estimator._targets([0, 1])
        trainer = self.estimator._trainer_for(inputs, targets)
        trainer.learn(*next(inputs.blocks_with(targets)))
        trainer.new_shard()

    def keys(self, number: int, rows: pd.DataFrame) -> Array:
        return np.random.default_rng([self.seed, number]).random(len(rows))

    def sample(self, number: int, rows: pd.DataFrame) -> _Sample:
        return self.lowest(_Sample(rows, self.keys(number, rows), len(rows)))

    def join_samples(self, *samples: _Sample) -> _Sample:
        parts = [sample for sample in samples if sample.total] or samples[:1]
        rows, keys = pd.concat([part.rows for part in parts]), np.concatenate([part.keys for part in parts])
        return self.lowest(_Sample(rows, keys, sum(part.total for part in parts)))

    def lowest(self, sample: _Sample) -> _Sample:
        order = np.argsort(sample.keys)
        kept = self.firsts(sample.rows[self.target].iloc[order])
        kept[: self.sample_rows + _HELD_OUT_ROWS] = True
        return _Sample(sample.rows.iloc[order[kept]], sample.keys[order[kept]], sample.total)

    def firsts(self, targets: Any) -> Array:
        """Marks the first few rows of each class."""
        marked = np.zeros(len(targets), bool)
        if is_classifier(self.estimator) and len(targets):
            codes = pd.Series(pd.factorize(targets.squeeze("columns") if targets.ndim > 1 else targets)[0])
            # One class past the limit is enough for the trainer to refuse.
            marked[:] = (codes.groupby(codes).cumcount() < _ROWS_A_CLASS) & (codes <= _native.MAX_CLASSES)
        return marked

    def held_out(self, sample: _Sample) -> Array:
        marked = ~self.firsts(sample.rows[self.target])
        marked[: self.sample_rows] = False
        return marked

    def learn(self, _number: int, rows: pd.DataFrame, empty_shard: bytes) -> bytes:
        trainer = _native.Trainer(empty_shard)
        self.feed(trainer.learn, rows)
        trainer.compact()
        return trainer.to_bytes()

    def refit(self, number: int, rows: pd.DataFrame, model: _native.Model, held_out: Array) -> bytes:
        refit = _native.Refit.start(model)
        self.feed(refit.learn, rows[~np.isin(self.keys(number, rows), held_out)])
        return refit.to_bytes()


def _merge(kind: _Sums, first: bytes, *others: bytes) -> bytes:
    merged = kind(first)
    for other in others:
        merged.merge(other)
    return merged.to_bytes()


def _merge_trainers(*shards: bytes) -> bytes:
    return _merge(_native.Trainer, *shards)


def _merge_refits(*sums: bytes) -> bytes:
    return _merge(_native.Refit, *sums)
