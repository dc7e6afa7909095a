"""The river adapters."""

import pickle

import numpy as np
import pytest
from river import checks, datasets, evaluate, metrics

import seqcog
from seqcog.river import Classifier, Regressor


@pytest.mark.parametrize("model", [Classifier(), Regressor(), Classifier("os-elm", nodes=16)], ids=str)
def test_conventions(model):
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_progressive_validation():
    accuracy = evaluate.progressive_val_score(datasets.Phishing(), Classifier("os-elm"), metrics.Accuracy())
    assert accuracy.get() > 0.88
    error = evaluate.progressive_val_score(datasets.TrumpApproval(), Regressor("linear"), metrics.MAE())
    assert error.get() < 0.6


@pytest.mark.parametrize("arrival", [5, 1000])
def test_a_late_feature_is_used(arrival):
    random, model = np.random.default_rng(0), Regressor("linear")
    for row, (early, late) in enumerate(random.normal(size=(arrival + 1500, 2))):
        x = {"early": early, "late": late} if row >= arrival else {"early": early}
        model.learn_one(x, early + 3 * x.get("late", 0))
        model = pickle.loads(pickle.dumps(model)) if row == arrival + 1 else model
    assert model.predict_one({"late": 1, "early": 1, "unheard of": 5}) == pytest.approx(4, abs=0.1)


def test_labels_are_any_hashable_values(tmp_path):
    model, labels = Classifier("os-elm"), [1, "1", "", (2, 3)]
    assert model.predict_one({"kind": "a"}) is None
    for kind, label in [*zip("abcd", labels, strict=True), ("a", None)] * 20:
        model.learn_one({"kind": kind}, label)
    with pytest.raises(TypeError):
        model.learn_one({"kind": []}, "refused")
    assert [model.predict_one({"kind": kind}) for kind in "abcd"] == labels
    assert list(model.predict_proba_one({})) == labels
    model.save(tmp_path / "model")
    assert seqcog.load(tmp_path / "model").n_samples_seen_ == 80


def test_tracking_follows_a_flip():
    def after_flip(model):
        for row in range(1500):
            model.learn_one({"x": np.sin(row)}, np.sin(row) * (1 if row < 1200 else -1))
        return model.predict_one({"x": 0.5})

    assert after_flip(Regressor("linear")) > 0
    assert after_flip(Regressor("linear", track=True)) == pytest.approx(-0.5, abs=0.1)


def test_a_setting_is_an_attribute():
    model = Regressor("os-elm")
    assert model.nodes == 128
    model.nodes = 8
    assert model.clone().settings == {"nodes": 8}
