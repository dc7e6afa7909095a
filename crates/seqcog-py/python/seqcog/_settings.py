"""A learner's own settings, as attributes of its estimator."""

import json
from typing import Any, ClassVar

from . import _native

_NAMES = frozenset(
    name for learner in json.loads(_native.learners()).values() for name in learner["settings"]
)


class SettingsAsAttributes:
    """`model.nodes` reads a setting or its default, `model.nodes = 64` gives it, and `del` takes it back."""

    _task: ClassVar[str]
    #: The attribute that holds the dictionary of those that were given.
    _given: ClassVar[str]

    def __getattr__(self, name: str) -> Any:
        state = vars(self)
        if name in state.get(self._given, {}):
            return state[self._given][name]
        if name in _NAMES and isinstance(state.get("learner"), str):
            defaults = json.loads(_native.Trainer.defaults(state["learner"], self._task == "classify"))
            if name in defaults:
                return defaults[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        given = vars(self).get(self._given, {})
        if name in _NAMES or name in given:
            # A new dictionary, since a shallow copy of the estimator shares the old one.
            name, value = self._given, {**given, name: value}
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        given = vars(self).get(self._given, {})
        if name in given:
            setattr(self, self._given, {key: value for key, value in given.items() if key != name})
        else:
            super().__delattr__(name)
