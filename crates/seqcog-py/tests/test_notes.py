"""Python warns where the command writes a note, and its settings are attributes."""

import copy
import pickle
import subprocess
import warnings

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from seqcog import Classifier, Note, Regressor


def notes_of(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    assert all(note.category is Note and note.filename == __file__ for note in caught)
    return [str(note.message) for note in caught]


@pytest.mark.parametrize("learner", ["auto", "linear"])
def test_predicting_warns_of_what_the_command_notes(learner, binary, pumps, tmp_path):
    frame, wear = pumps
    model = Regressor(learner).fit(frame, wear)
    assert notes_of(model.predict, frame.dropna()[:20]) == []

    odd = frame[:4].assign(load=[np.nan, 1e4, 1, 2], maker=["Acme", "Acme", "Zeta", "Acme"])
    model.save(tmp_path / "model")
    arguments = [binary, "predict", tmp_path / "model", "-", "--novelty"]
    done = subprocess.run(
        arguments, input=odd.to_csv(index=False), capture_output=True, text=True, check=True
    )
    notes = [line.removeprefix("note: ") for line in done.stderr.splitlines()]
    assert "unseen category" in notes[0]
    assert notes_of(model.predict, odd) == notes_of(model.predict_interval, odd) == notes


def test_a_score_on_the_training_rows_warns(iris):
    X, y = iris
    model = Classifier("linear").fit(X[::2], y[::2])
    assert any("flatter" in note for note in notes_of(model.score, X[::2], y[::2]))
    assert not any("flatter" in note for note in notes_of(model.score, X[1::2], y[1::2]))


def test_a_setting_is_an_attribute(iris):
    model = Classifier("os-elm")
    twin = copy.copy(model)
    model.nodes, model.comment = 64, "not a setting"
    assert (model.nodes, twin.nodes, model.get_params()["nodes"]) == (64, 128, 64)
    assert model.fit(*iris).n_units_ == clone(model).fit(*iris).n_units_ == 64
    assert pickle.loads(pickle.dumps(model)).nodes == 64
    assert notes_of(model.partial_fit, *iris) == []

    del model.nodes
    assert "settings have changed" in notes_of(model.partial_fit, *iris)[0]
    assert model.fit(*iris).n_units_ == 128
    assert not hasattr(model, "max_rules")


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
@pytest.mark.parametrize("balance", [False, True])
def test_an_unseen_class_has_a_finite_score_that_comes_last(classes, balance):
    X, y = np.arange(40.0).reshape(-1, 1), np.repeat(classes[:-1], 40 // (len(classes) - 1))
    model = Classifier(balance=balance).partial_fit(X, y, classes=classes)
    scores = model.decision_function(X)
    assert np.isfinite(scores).all()
    if len(classes) == 2:
        assert (scores < 0).all()
    else:
        assert (scores.argmin(axis=1) == 2).all()
        assert roc_auc_score(y == "b", scores[:, 1]) > 0.9
