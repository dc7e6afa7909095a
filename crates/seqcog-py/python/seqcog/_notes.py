"""The command's notes, as warnings."""

import inspect
import os
import warnings
from collections.abc import Iterable

_PACKAGE = os.path.dirname(__file__) + os.sep


class Note(UserWarning):
    """What the `seqcog` command would write as a note."""


def warn(notes: Iterable[str]) -> None:
    """Each warning points at the line that called into this package."""
    for note in notes:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, Note, stacklevel=level)
