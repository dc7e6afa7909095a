"""Class labels, which are text to the Rust code and keep their own type in Python."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from ._table import Array, Table

# A leading zero marks a code, which stays text.
_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.[0-9]+)?")


def checked(y: Any) -> Array:
    """The labels as an array of booleans, whole numbers or text, none of them missing."""
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.asarray(y, dtype=object)
    elif hasattr(y, "to_numpy"):
        # scikit-learn would turn pandas' nullable integers and booleans into floats.
        y = y.to_numpy()
    labels: Array = column_or_1d(y, warn=True)
    if labels.dtype.kind in "OTU":
        distinct = set(labels.tolist())
        if all(isinstance(label, str) and label.strip() for label in distinct):
            return labels
        if any(isinstance(label, str) for label in distinct) or None in distinct:
            odd = next(label for label in distinct if not (isinstance(label, str) and label.strip()))
            raise ValueError(
                f"Unknown label type: y holds {odd!r}; drop rows with no label, and use one type"
            )
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            what = "NaN" if np.isnan(labels).any() else "infinity"
            raise ValueError(f"Input y contains {what}; drop the rows that have no label")
        if (labels != np.trunc(labels)).any():
            raise ValueError("Unknown label type: continuous; use a Regressor to predict a quantity")
    elif labels.dtype.kind not in "biu":
        raise ValueError(
            f"Unknown label type: {labels.dtype}; labels must be text, whole numbers or booleans"
        )
    return labels


def table(labels: Array, name: str) -> Table:
    """As the one column of targets."""
    # Doubles cannot tell large integers apart.
    if labels.dtype.kind in "iu" and max(int(labels.max()), -int(labels.min())) >= 2**53:
        labels = labels.astype(object)
    return Table(len(labels), [labels], ["unknown"], [name])


def type_name(labels: Array) -> str:
    """What `typed` needs to give such labels back."""
    return {"U": "str", "T": "object"}.get(labels.dtype.kind, labels.dtype.name)


def typed(spellings: Sequence[str], dtype: str) -> Array:
    """Labels from their text."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.array([spelling.lower() == "true" for spelling in spellings], dtype)
    if kind in "iu":
        return np.array([int(spelling) for spelling in spellings], dtype)
    return np.array(spellings, dtype)


def guess_type(spellings: Sequence[str]) -> str:
    """For labels that the command read from a file: the type that reading it into a frame would give."""
    if {spelling.lower() for spelling in spellings} <= {"true", "false"}:
        dtype = "bool"
    elif all(_NUMBER.fullmatch(spelling) and len(spelling) < 19 for spelling in spellings):
        dtype = "float64" if any("." in spelling for spelling in spellings) else "int64"
    else:
        return "object"
    return dtype if len(set(typed(spellings, dtype))) == len(spellings) else "object"
