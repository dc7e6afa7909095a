"""Sequential learners that need no tuning, as scikit-learn estimators.

`seqcog.river` has the same learners for river, and `seqcog.dask` trains them on a cluster.
"""

import json
from typing import Any

from . import _native
from ._classifier import Classifier
from ._eeg import EegDecoder
from ._estimator import Description, FilePath
from ._forecaster import Forecaster
from ._monitor import Monitor
from ._notes import Note
from ._regressor import Regressor
from ._showing import Page

__all__ = [
    "Classifier",
    "Description",
    "EegDecoder",
    "Forecaster",
    "Monitor",
    "Note",
    "Page",
    "Regressor",
    "learners",
    "load",
]
__version__ = _native.VERSION


def learners() -> dict[str, dict[str, Any]]:
    """Each learner by name, with its `summary`, `citation`, `tasks` and `settings`."""
    registry: dict[str, dict[str, Any]] = json.loads(_native.learners())
    return registry


def load(path: FilePath) -> Classifier | Regressor:
    """Reads a model or a checkpoint that Python or the `seqcog` command wrote."""
    model, trainer, note = _native.load(path)
    if json.loads(model.about())["task"] == "classify":
        return Classifier._from_file(model, trainer, note)
    return Regressor._from_file(model, trainer, note)
