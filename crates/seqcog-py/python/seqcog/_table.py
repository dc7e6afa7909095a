"""Arrays and frames as the blocks of rows that the Rust code takes."""

from __future__ import annotations

import datetime as dt
import decimal
import enum
import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import narwhals as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _native

if TYPE_CHECKING:
    from ._native import _Block, _Examples

Array: TypeAlias = NDArray[Any]

# Blocks are copied, so this bounds the memory that a call adds.
BLOCK_CELLS = 1 << 18
_EPOCH = np.datetime64(0, "s")


@dataclass(frozen=True)
class Table:
    """Columns of one length, which are views of the caller's data wherever they can be."""

    rows: int
    #: Each is numbers, times, or objects for Rust to read one by one.
    columns: Sequence[Array]
    #: "number", "time", "text", or "unknown" where the first value is to decide.
    kinds: Sequence[str]
    #: None for an array, or a frame whose columns are only numbered.
    names: Sequence[str] | None = None
    #: All the columns at once, if they came as one array of numbers.
    matrix: Array | None = None

    @classmethod
    def of(cls, data: Any) -> Table:
        """From a frame, an array or a list of rows."""
        if nw.dependencies.is_into_dataframe(data):
            return cls._of_frame(nw.from_native(data, eager_only=True))
        if nw.dependencies.is_polars_lazyframe(data):
            raise TypeError("X is a lazy frame; collect it first")
        if isinstance(data, np.ma.MaskedArray):
            data = np.array(data.tolist(), dtype=object)
        elif isinstance(data, list | tuple) and np.asarray(data).dtype.kind == "U":
            # NumPy would turn the numbers among the text into text.
            data = np.asarray(data, dtype=object)
        return cls.of_array(check_array(data, dtype=None, ensure_all_finite=False, input_name="X"))

    @classmethod
    def of_array(cls, array: Array) -> Table:
        """From an array of two dimensions."""
        if array.dtype.kind in "biuf":
            return cls(len(array), list(array.T), ["number"] * array.shape[1], matrix=array)
        if array.dtype.kind == "m":
            return cls.of_array(array / np.timedelta64(1, "s"))
        # An array of text has no other way to hold a column of numbers.
        columns = [_numbers_if_all_are(column) if array.dtype.kind in "STU" else column for column in array.T]
        return cls(len(array), columns, [_kind_of(column) for column in columns])

    @classmethod
    def _of_frame(cls, frame: Any) -> Table:
        if 0 in frame.shape:
            raise ValueError(f"X needs at least one row and one column, but its shape is {frame.shape}")
        columns, kinds = zip(*map(_of_series, frame.iter_columns()), strict=True)
        named = any(isinstance(name, str) for name in frame.columns)
        return cls(len(frame), columns, kinds, [str(name) for name in frame.columns] if named else None)

    def matching(self, inputs: Sequence[Mapping[str, Any]], *, all_needed: bool) -> Table:
        """The columns of a model's `inputs`, found by name. Those that it has no use for may be absent."""
        wanted, names = [column["name"] for column in inputs], list(self.names or [])
        columns, lacking = [], []
        for column, position in zip(inputs, _native.positions(wanted, names), strict=True):
            if not (column["needed"] or all_needed):
                columns.append(np.broadcast_to(np.nan, self.rows))
            elif position is None:
                lacking.append(column["name"])
            elif column["kind"] == "time" and self.kinds[position] == "text":
                columns.append(_parse_times(self.columns[position], column["name"]))
            elif column["kind"] == "number" and self.kinds[position] == "text":
                columns.append(_numbers_if_all_are(self.columns[position]))
            else:
                columns.append(self.columns[position])
        if lacking:
            raise ValueError(f"X has no column {lacking[:8]}, which the model needs; it has {names[:20]}")
        return Table(self.rows, columns, [column["kind"] for column in inputs], wanted)

    def blocks(self, rows: int | None = None) -> Iterator[_Block]:
        """The rows in order, so many at a time."""
        rows = rows or self.block_rows()
        for first in range(0, self.rows, rows):
            part = slice(first, min(first + rows, self.rows))
            if self.matrix is not None:
                yield first, np.require(self.matrix[part], np.float64, ["C", "A"]), [], []
                continue
            by_column, times, objects = np.zeros((len(self.columns), part.stop - first)), [], []
            for position, column in enumerate(self.columns):
                if column.dtype.kind in "iuf":
                    by_column[position] = column[part]
                elif column.dtype.kind == "M":
                    by_column[position] = _seconds(column[part])
                    times.append(position)
                else:
                    objects.append((position, column[part].tolist()))
            yield first, np.ascontiguousarray(by_column.T), times, objects

    def blocks_with(self, targets: Table) -> Iterator[tuple[_Block, _Block]]:
        """Each block of rows with that of its targets."""
        if targets.rows != self.rows:
            raise ValueError(f"X has {self.rows} rows, but y has {targets.rows}")
        return zip(self.blocks(), targets.blocks(self.block_rows()), strict=True)

    def examples(self, targets: Table, sample_weight: Any) -> Iterator[_Examples]:
        """The same, with the rows' weights. Those are checked at once."""
        pairs, rows = self.blocks_with(targets), self.block_rows()
        weights = np.empty(0) if sample_weight is None else _weights(sample_weight, self.rows)
        return ((inputs, own, weights[inputs[0] :][:rows].tolist()) for inputs, own in pairs)

    def block_rows(self) -> int:
        return min(max(BLOCK_CELLS // len(self.columns), 256), 1 << 15)


def _weights(sample_weight: Any, rows: int) -> Array:
    given = np.full(rows, sample_weight) if isinstance(sample_weight, numbers.Number) else sample_weight
    weights: Array = check_array(given, dtype=np.float64, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"X has {rows} rows, but sample_weight has the shape {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but is in row {weights.argmin()}")
    if not weights.any():
        raise ValueError("sample_weight must have a weight that is not zero")
    return weights


def _of_series(series: Any) -> tuple[Array, str]:
    dtype = series.dtype
    if dtype.is_numeric():
        return (series.cast(nw.Float64) if dtype.is_decimal() else series).to_numpy(), "number"
    if dtype == nw.Date or dtype == nw.Datetime:
        # A time with a zone comes as UTC.
        return series.to_numpy(), "time"
    cells = np.fromiter(series.to_list(), dtype=object, count=len(series))
    return cells, "text" if dtype in (nw.String, nw.Categorical, nw.Enum, nw.Boolean) else _kind_of(cells)


def _kind_of(column: Array) -> str:
    """Objects go by the majority, so that a stray word among numbers is an error wherever it stands."""
    if column.dtype.kind != "O":
        return {"f": "number", "M": "time"}.get(column.dtype.kind, "unknown")
    cells = column[:1000]
    words = sum(isinstance(cell, str | bool | np.bool_) and cell != "" for cell in cells)
    figures = sum(
        isinstance(cell, int | float) and not (type(cell) is bool or math.isnan(cell)) for cell in cells
    )
    return "number" if figures > words else "text" if words else "unknown"


def _numbers_if_all_are(column: Array) -> Array:
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return column


def _parse_times(column: Array, name: str) -> Array:
    try:
        return np.array([cell if isinstance(cell, str) else "NaT" for cell in column], "datetime64[us]")
    except ValueError as error:
        raise ValueError(f"column `{name}` holds dates or times; convert it from text first") from error


def _seconds(times: Any) -> Any:
    return (times - _EPOCH) / np.timedelta64(1, "s")


def plain(cell: Any) -> float | str | tuple[float] | None:
    """A cell as None, a number or text; or for a time, as a tuple of its seconds since 1970.

    Rust calls this for any cell that is not one of those already.
    """
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if type(cell).__name__ == "Period":
        cell = cell.start_time
    if isinstance(cell, dt.datetime):
        return ((cell if cell.tzinfo else cell.replace(tzinfo=dt.UTC)).timestamp(),)
    if isinstance(cell, dt.date | np.datetime64):
        return (float(_seconds(np.asarray(cell, "datetime64[us]"))),)
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return float(np.asarray(cell, "timedelta64[us]") / np.timedelta64(1, "s"))
    if isinstance(cell, dt.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if isinstance(cell, np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real | decimal.Decimal):
        return float(cell)
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, enum.Enum):
        return cell.name
    # The levels that `pandas.cut` makes.
    if type(cell).__name__ == "Interval":
        return str(cell)
    raise TypeError(
        f"each cell of the argument must be a string, a number or a time, not {type(cell).__name__}"
    )
