"""What a notebook needs, and the example notebook itself."""

import pickle
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from seqcog import Classifier, EegDecoder, Note, Regressor


@pytest.fixture(scope="module")
def rents():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"area": random.uniform(20, 120, 600), "noise": random.normal(size=600)})
    X["<b>town"] = random.choice(["hill", "port", "vale"], 600)
    return X, 10 * X["area"] + 200 * (X["<b>town"] == "port") + random.normal(0, 10, 600)


def test_the_example_runs(tmp_path):
    examples = Path(__file__).parents[1] / "examples"
    notebook = nbformat.read(examples / "workflow.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": examples}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("ROC curve" in data.get("text/html", "") for data in shown)


@pytest.mark.parametrize("learner", ["auto", "linear", "scorecard"])
def test_importances_and_effects_find_the_truth(rents, learner):
    model = Regressor(learner).fit(*rents)
    area, noise, town = model.feature_importances_
    assert area > town > 0.1 > noise and area + noise + town == pytest.approx(1)
    effects = pd.DataFrame(model.effects())
    curve = effects[(effects["input"] == "area") & effects["value"].between(30, 110)]
    assert np.polyfit(curve["value"], curve["answer"], 1)[0] == pytest.approx(10, rel=0.05)
    towns = effects[effects["measure"] == "level"].set_index("level")["answer"]
    assert towns["port"] - towns["hill"] == pytest.approx(200, rel=0.05)


def test_a_report_shows_in_a_notebook_and_replaces_no_other_file(rents, tmp_path):
    X, y = rents[0], (rents[1] > 900).astype(int)
    model = Classifier().fit(X[:400], y[:400])
    page = model.report(X[400:], y[400:], positive=0)
    assert "calls a row 0 if" in page.html and "<b>town" not in page.html
    assert "Effects" in model._repr_mimebundle_()["text/html"]
    assert "iframe" not in Classifier()._repr_mimebundle_()["text/html"]
    for _ in range(2):
        page.save(tmp_path / "page.html")
    (tmp_path / "mine.html").write_text("mine")
    with pytest.raises(FileExistsError):
        page.save(tmp_path / "mine.html")
    with pytest.warns(Note, match="trained on"):
        model.report(X[:400], y[:400])


def test_finishing_after_partial_fit_gives_what_fit_does(rents):
    model = Regressor("gain-rbf").partial_fit(*rents)
    before, fitted = model.predict(rents[0]), Regressor("gain-rbf").fit(*rents).predict(rents[0])
    after = model.finish().predict(rents[0])
    assert np.abs(after - fitted).mean() < 0.5 * np.abs(before - fitted).mean()
    assert model.partial_fit(*rents).n_samples_seen_ == 1200


def test_weights_reach_fit_and_partial_fit(rents):
    X, y = rents
    counts = np.arange(600) % 3
    twice = Regressor("linear").fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict(X)
    assert_allclose(Regressor("linear").fit(X, y, counts).predict(X), twice, rtol=1e-9)
    assert_allclose(Regressor("linear").partial_fit(X, y, counts).finish().predict(X), twice, rtol=1e-9)


def test_the_eeg_decoder_tells_which_source_is_quiet():
    random, y = np.random.default_rng(0), np.tile(["left", "right"], 30)
    sources = random.normal(size=(60, 6, 200))
    sources[np.arange(60), np.arange(60) % 2] /= 2
    X = 1e-5 * (random.normal(size=(6, 6)) @ sources + 1000)
    assert cross_val_score(EegDecoder(100), X, y, cv=3).mean() > 0.9
    assert cross_val_score(EegDecoder(100), X, random.permutation(y), cv=3).mean() < 0.7
    decoder = EegDecoder(100, pairs=1).fit(X, y)
    assert decoder.filters_.shape == (2, 6)
    assert_allclose(pickle.loads(pickle.dumps(decoder)).predict_proba(X), decoder.predict_proba(X))
    for bad, cause in [(X[:, :5], "6 channels"), (X[:, :, :50], "window"), (X[0], "epochs by channels")]:
        with pytest.raises(ValueError, match=cause):
            decoder.predict(bad)
