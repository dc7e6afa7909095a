"""The motor-imagery decoder, on arrays of epochs."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from . import _labels, _native
from ._estimator import FilePath
from ._notes import warn
from ._plan import plan
from ._table import Array


class EegDecoder(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`seqcog eeg` for epochs: a band-pass, artifact rejection, common spatial patterns and a classifier.

    X is epochs by channels by samples, as MNE's `Epochs.get_data()` gives it.

    Parameters
    ----------
    rate : float
        Samples a second.
    band : (float, float)
        The band to pass, in Hz.
    window : (float, float) or None
        The part of an epoch to use, in seconds from its first sample. None is all of it.
    pairs : int
        The spatial filters to keep from each end of the spectrum.
    shrinkage : float
        How far each class's covariance is drawn towards a multiple of the identity, from 0 to 1.
    reject : bool
        Whether to leave epochs with artifacts out of training.
    channels : list of str or None
        Their labels. With these, and epochs in microvolts from the cue, the command can use a saved decoder.
    learner, settings, random_state
        The classifier: a name from `seqcog.learners()`, its settings, and its seed.

    Attributes
    ----------
    classes_ : the labels, sorted.
    filters_ : a row for each spatial filter, with a weight for each channel.
    """

    def __init__(
        self,
        rate: float,
        *,
        band: tuple[float, float] = (8.0, 30.0),
        window: tuple[float, float] | None = None,
        pairs: int = 3,
        shrinkage: float = 0.0,
        reject: bool = True,
        channels: Sequence[str] | None = None,
        learner: str = _native.EEG_LEARNER,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rate = rate
        self.band = band
        self.window = window
        self.pairs = pairs
        self.shrinkage = shrinkage
        self.reject = reject
        self.channels = channels
        self.learner = learner
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fits the filters and the classifier."""
        epochs, (classes, numbers) = _frames(X), np.unique(_labels.checked(y), return_inverse=True)
        count, samples, channels = epochs.shape
        if len(numbers) != count or len(classes) < 2:
            raise ValueError(f"y must have a label for each of the {count} epochs, of two classes or more")
        if not 0 < self.rate < np.inf:
            raise ValueError(f"`rate` must be the samples a second, but is {self.rate}")
        asked = plan(
            channels=[str(name) for name in (range(channels) if self.channels is None else self.channels)],
            events=[str(label) for label in classes],
            rate=float(self.rate),
            band=[float(edge) for edge in self.band],
            window=[float(end) for end in ((0, samples / self.rate) if self.window is None else self.window)],
            pairs=int(self.pairs),
            shrinkage=float(self.shrinkage),
            reject=bool(self.reject),
            learner=self.learner,
            settings=self.settings or {},
            seed=self.random_state,
        )
        self._decoder, notes = _native.Decoder.train(asked, epochs, numbers.tolist())
        self.classes_: Array = classes
        self.filters_: Array = np.reshape(self._decoder.filters(), (-1, channels))
        warn(notes)
        return self

    def predict_proba(self, X: Any) -> Array:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        return np.array(self._decoder.predict(_frames(X)))

    def predict(self, X: Any) -> Array:
        """The most probable label for each epoch."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def save(self, path: FilePath) -> None:
        """Writes the file that `seqcog eeg` reads."""
        check_is_fitted(self)
        self._decoder.save(path)


def _frames(X: Any) -> Array:
    epochs = check_array(X, dtype=np.float64, allow_nd=True, input_name="X")
    if epochs.ndim != 3:
        raise ValueError(f"X must be epochs by channels by samples, but its shape is {epochs.shape}")
    return np.ascontiguousarray(epochs.transpose(0, 2, 1))
