"""Training on a cluster of two worker processes, all on the loopback interface."""

import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import seqcog.dask
from seqcog import Classifier, Regressor


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def rings(rows, seed=0):
    """Four noisy classes, sorted, so that most shards see only one."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["site"] = random.choice(["north", "south", "west"], rows)
    radius = np.hypot(frame.a, frame.b) + 0.3 * (frame.site == "west") + random.normal(0, 0.15, rows)
    frame.loc[::40, "c"] = np.nan
    return frame.assign(ring=np.digitize(radius, [0.8, 1.4, 2.2])).sort_values("ring", ignore_index=True)


@pytest.mark.parametrize("learner", ["os-elm", "linear"])
def test_shards_give_the_predictions_of_one_process(learner, client):
    frame, test = rings(24_000), rings(4000, seed=1)
    shards = dd.from_pandas(frame, npartitions=8)
    merged = seqcog.dask.fit(Classifier(learner), shards, "ring", client=client)
    single = Classifier(learner).fit(frame.drop(columns="ring"), frame.ring)
    assert_allclose(merged.decision_function(test), single.decision_function(test), rtol=0, atol=1e-8)
    assert_array_equal(merged.predict(test), single.predict(test))
    losses = [log_loss(test.ring, model.predict_proba(test)) for model in (merged, single)]
    assert losses[0] == pytest.approx(losses[1], abs=0.01)

    merged = seqcog.dask.fit(Regressor(learner), shards, ["a", "ring"], client=client)
    single = Regressor(learner).fit(frame[["b", "c", "site"]], frame[["a", "ring"]])
    assert_allclose(merged.predict(test), single.predict(test), rtol=0, atol=1e-8)
    assert merged.n_samples_seen_ == 24_000


def test_a_killed_worker_changes_nothing(client, tmp_path):
    frame, test = rings(24_000), rings(500, seed=1)

    def read(number):
        # A partition is read for the sample, then for the scales, and the third time to be learnt.
        with (tmp_path / str(number)).open("ab") as reads:
            reads.write(b".")
        if number == 5 and (tmp_path / "5").stat().st_size == 3:
            os.kill(os.getpid(), 9)
        return frame[3000 * number : 3000 * (number + 1)]

    shards = dd.from_map(read, range(8), meta=frame[:0])
    merged = seqcog.dask.fit(Classifier("os-elm"), shards, "ring", client=client)
    assert (tmp_path / "5").stat().st_size > 3
    assert merged.n_samples_seen_ == 24_000
    single = Classifier("os-elm").fit(frame.drop(columns="ring"), frame.ring)
    assert_allclose(merged.decision_function(test), single.decision_function(test), rtol=0, atol=1e-8)


def test_a_long_frame_is_scaled_on_a_sample_of_all_of_it():
    x = np.linspace(0, 1000, 800_000)
    shards = dd.from_pandas(pd.DataFrame({"x": x, "y": 3 * x - 7}), npartitions=5)
    model = seqcog.dask.fit(
        Regressor("linear"), shards[(shards.x < 200) | (shards.x > 450)], "y", client="sync"
    )
    assert_allclose(model.predict([[1.0], [999.0]]), [-4, 2990], atol=0.01)


@pytest.mark.parametrize(("kind", "target"), [(Classifier, "ring"), (Regressor, "a")])
@pytest.mark.parametrize("learner", ["auto", "gain-rbf"])
def test_a_refit_gains_from_the_rows_beyond_its_sample(learner, kind, target, client, monkeypatch):
    monkeypatch.setattr(seqcog.dask, "_SAMPLE_ROWS", 300)
    monkeypatch.setattr(seqcog.dask, "_FOR_TREES", 1)
    frame, test = rings(20_000), rings(10_000, seed=1)
    frame.loc[0, "ring"] = 9
    if kind is Regressor:
        frame, test = (
            rows.assign(a=np.sin(2 * rows.b) + rows.a / 3).drop(columns="ring") for rows in (frame, test)
        )
    merged = seqcog.dask.fit(kind(learner), dd.from_pandas(frame, npartitions=8), target, client=client)
    sample = frame.sample(300, random_state=0)
    alone = kind(learner).fit(sample.drop(columns=target), sample[target])
    assert merged.n_samples_seen_ == 20_000
    assert merged.score(test, test[target]) > alone.score(test, test[target])
    if kind is Classifier:
        assert_array_equal(merged.classes_, [0, 1, 2, 3, 9])
        confidence = merged.predict_proba(test).max(axis=1).mean()
        assert confidence == pytest.approx(merged.score(test, test.ring), abs=0.03)
    else:
        lower, upper = merged.predict_interval(test, 0.9)
        assert test.a.between(lower, upper).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (Classifier("mran"), "ring", "depends on the order of its rows"),
        (Classifier("os-elm", forgetting=0.99), "ring", "forgetting"),
        (Classifier("linear", balance=True), "ring", "class weights"),
        (Classifier("linear"), "rung", "no column"),
    ],
)
def test_refusals_give_the_reason(estimator, target, message):
    with pytest.raises(ValueError, match=message):
        seqcog.dask.fit(estimator, dd.from_pandas(rings(50), npartitions=2), target, client="sync")


def test_error_codes_on_any_worker_are_kept_and_warned_of(client):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 2)), columns=["a", "b"])
    frame["y"] = frame.a + 2 * frame.b
    frame.loc[[3500, 3600], "a"] = 65535
    frame.loc[2500, "y"] = -9999
    with pytest.warns(UserWarning, match="error code") as caught:
        model = seqcog.dask.fit(Regressor("linear"), dd.from_pandas(frame, npartitions=4), "y", client=client)
    assert "read as blank: [65535.0]" in str(caught[-2].message)
    assert str(caught[-1].message).endswith("error code: 1")
    assert_allclose(model.predict(pd.DataFrame({"a": [1, 65535], "b": 1})), [3, 2], atol=0.1)
