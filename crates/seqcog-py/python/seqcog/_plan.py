"""What a trainer or a stream starts from."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


def plan(*, settings: Mapping[str, Any], seed: Any, **fields: Any) -> str:
    """The JSON that the Rust code's `Plan` reads. `seed` is anything that scikit-learn takes as one."""
    if not isinstance(fields["learner"], str):
        raise TypeError(f"`learner` must be a name from seqcog.learners(), but is {fields['learner']!r}")
    if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**64):
        seed = check_random_state(seed).randint(2**31)
    return json.dumps({"settings": given(settings), "seed": int(seed), **fields})


def given(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as the Rust code takes them."""
    return {name: _setting(name, value) for name, value in settings.items()}


def _setting(name: str, value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if name == "given" and isinstance(value, Path):
        return value.read_text(encoding="utf-8-sig")
    if isinstance(value, float) and np.isfinite(value):
        # A search over a range gives 32.0 for a count.
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, int | str | None):
        return value
    raise ValueError(f"`{name}` must be a finite number, a word, a boolean or None, but is {value!r}")
