"""The monitor, against the command."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_outlier_detector

import seqcog


@pytest.fixture
def pump():
    frame = pd.DataFrame(np.random.default_rng(1).normal(size=(1500, 2)).round(3), columns=["flow", "heat"])
    frame.loc[700:, "heat"] += 8
    frame.loc[::7, "flow"] = np.nan
    return frame


@pytest.fixture
def printed(pump, command, tmp_path):
    pump.to_csv(tmp_path / "pump.csv", index=False)
    return pd.read_csv(io.StringIO(command("monitor", tmp_path / "pump.csv")))


def test_scikit_learn_scores_as_the_command_does(pump, printed):
    model = clone(seqcog.Monitor()).fit(pump[:400])
    assert is_outlier_detector(model)
    np.testing.assert_allclose(-model.score_samples(pump[400:]), printed.score[400:])
    signs = [1] * 700 + [-1] * 800
    assert pickle.loads(pickle.dumps(model)).predict(pump[400:]).tolist() == signs[400:]
    assert seqcog.Monitor().fit_predict(pump).tolist() == signs
    assert model.causes(pump[400:])[-1] == ["heat"] and model.decision_function(pump[400:])[-1] < 0
    assert model.partial_fit(pump[400:1200]).accept() and (model.predict(pump[1200:]) == 1).all()
    with pytest.raises(ValueError, match="normal_rows"):
        seqcog.Monitor().fit(pump[:5])


def test_river_scores_as_the_command_does(pump, printed):
    pytest.importorskip("river")
    from seqcog.river import Monitor

    model, scores = Monitor(), []
    for row in pump.to_dict("records"):
        scores.append(model.score_one(row))
        model.learn_one(row)
    np.testing.assert_allclose(scores, printed.score)
    assert model.causes_one(row) == ["heat"] and model.accept() and model.score_one(row) < 1
