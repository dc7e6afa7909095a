"""The scikit-learn estimators."""

import copy
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import seqcog
from seqcog import Classifier, Regressor


@parametrize_with_checks(
    [Classifier(), Regressor(), Classifier("os-elm", nodes=32), Regressor("linear")],
    expected_failed_checks=lambda estimator: estimator.expected_failed_checks(),
)
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("name", "about"), seqcog.learners().items(), ids=seqcog.learners())
def test_every_learner_learns_and_describes_itself(name, about, iris):
    X, y = iris
    if "classify" in about["tasks"]:
        model = Classifier(name).fit(X, y)
    else:
        X, y = X.iloc[:, :3], X.iloc[:, 3]
        model = Regressor(name).fit(X, y)
    assert model.score(X, y) > 0.7
    assert model.n_units_ == model.summary()["units"]
    # A card has its start too, and `kbann` a rule for each class.
    rules = {"scorecard": model.n_units_ + 1, "kbann": 3}.get(name, model.n_units_)
    assert name in ("recurrent", "mgm-boost") or len(model.rules()) == rules
    if name == "recurrent":
        with pytest.raises(ValueError, match="state from row to row"):
            model.explain(X[:1])
        return
    assert model.explain(X[:1])[0]["prediction"] == pytest.approx(model.predict(X[:1])[0])


def test_linear_is_ridge_regression():
    random = np.random.default_rng(1)
    X = random.normal(5, 2, (300, 4))
    y = X @ random.normal(size=(4, 2)) + random.normal(size=(300, 2))
    scaled = StandardScaler().fit_transform(X)
    expected = Ridge(alpha=30).fit(scaled, y).predict(scaled)
    assert_allclose(Regressor("linear", ridge=30).fit(X, y).predict(X), expected, atol=1e-9)


def test_the_layout_of_an_array_does_not_matter(iris):
    X, y = np.ascontiguousarray(iris[0]), iris[1]
    expected = Classifier().fit(X, y).predict_proba(X)
    strided, swapped = np.repeat(X, 2, axis=1)[:, ::2], X.astype(X.dtype.newbyteorder())
    for same in [
        np.asfortranarray(X),
        strided,
        swapped,
        X.tolist(),
        X.astype(object),
        X.astype(str),
        iris[0],
    ]:
        assert_array_equal(Classifier().fit(same, y).predict_proba(same), expected)


def test_rows_keep_their_targets_across_blocks():
    X = np.random.default_rng(0).normal(size=(70_000, 2))
    assert_allclose(Regressor("linear").fit(X, X @ [2, -3]).predict(X), X @ [2, -3], atol=1e-4)


def test_frames_may_hold_text_times_and_gaps(pumps):
    frame, wear = pumps
    model = Regressor("linear").fit(frame, wear)
    expected = model.predict(frame)
    assert np.median(abs(expected - wear)) < 0.1
    for same in [
        pl.from_pandas(frame),
        pl.from_pandas(frame).with_columns(pl.col("maker").cast(pl.Categorical), pl.col("fitted").dt.date()),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype({"maker": "category"}),
        frame.assign(fitted=frame.fitted.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        frame.to_numpy(),
    ]:
        assert_allclose(Regressor("linear").fit(same, wear).predict(same), expected, atol=1e-6)
        assert_allclose(model.predict(same), expected, atol=1e-9)


def test_columns_are_found_by_name(pumps):
    frame, wear = pumps
    model = Regressor("linear").fit(frame, wear)
    changed = frame.assign(wear=wear, fitted=frame.fitted.astype(str)).iloc[:, ::-1].rename(columns=str.upper)
    assert_array_equal(model.predict(changed), model.predict(frame))
    with pytest.raises(ValueError, match=r"no column \['maker'\]"):
        model.predict(frame.drop(columns="maker"))


@pytest.mark.parametrize("row", [0, 30])
def test_a_stray_word_does_not_retype_a_column(row):
    frame = pd.DataFrame({"load": np.arange(40) / 3}, dtype=object)
    frame.loc[row, "load"] = "oops"
    with pytest.raises(ValueError, match=f"row {row}: column `load` holds numbers"):
        Regressor().fit(frame, np.arange(40))


@pytest.mark.parametrize(("dtype", "plain"), [("Int64", np.int64), ("boolean", np.bool_)])
def test_nullable_labels_keep_their_type(dtype, plain):
    assert Classifier().fit([[0], [1]], pd.Series([0, 1], dtype=dtype)).classes_.dtype == plain


def test_only_a_frame_has_identifiers():
    count = np.arange(100)
    frame, y = pd.DataFrame({"id": count, "noise": np.sin(count * 99)}), count > 50
    with pytest.warns(UserWarning, match=r"identifiers: \['id'\]"):
        assert Classifier("linear").fit(frame, y).score(frame, y) < 0.7
    assert Classifier("linear", use=["id"]).fit(frame, y).score(frame, y) > 0.95
    assert Classifier("linear").fit(frame.to_numpy(), y).score(frame.to_numpy(), y) > 0.95


def test_settings_can_be_searched(iris):
    grid = [{"learner": ["os-elm"], "nodes": np.linspace(1, 40, 2), "direct_link": [False]}]
    search = GridSearchCV(Classifier(), grid, error_score="raise").fit(*iris)
    assert search.best_estimator_.n_units_ == 40
    assert "nodes=" in repr(search.best_estimator_)
    assert cross_val_score(Classifier(), *iris, scoring="neg_log_loss").mean() > -0.25


def test_batches_add_up_to_one_fit():
    random = np.random.default_rng(2)
    X = random.normal(size=(900, 3))
    y = np.sin(X).sum(axis=1)
    whole, parts = (Regressor("os-elm", ridge=0.01).partial_fit(X[:300], y[:300]) for _ in range(2))
    whole.partial_fit(X[300:], y[300:])
    for first in range(300, 900, 50):
        parts = pickle.loads(pickle.dumps(parts)).partial_fit(X[first : first + 50], y[first : first + 50])
    assert_allclose(parts.predict(X), whole.predict(X), atol=1e-8)
    assert parts.n_samples_seen_ == 900
    assert parts.score(X, y) > 0.95


def test_single_rows_and_late_classes(iris):
    X, y = iris
    model = Classifier().partial_fit(X[:1], y[:1], classes=y.unique()[:2])
    assert_array_equal(model.predict_proba(X[:1]), [[1, 0]])
    for row in np.random.default_rng(0).permutation(len(X)):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert_array_equal(model.classes_, y.unique())
    assert model.score(X, y) > 0.9


def test_a_refused_batch_teaches_nothing(iris):
    X, y = iris
    model = Classifier("os-elm").fit(X, y)
    twin, bad = copy.deepcopy(model), X.copy()
    bad.iloc[100, 1] = np.inf
    with pytest.raises(ValueError, match=f"row 100: column `{X.columns[1]}`"):
        model.partial_fit(bad, y)
    assert_array_equal(model.partial_fit(X, y).predict_proba(X), twin.partial_fit(X, y).predict_proba(X))


def test_intervals_hold_their_share():
    random = np.random.default_rng(3)
    X = random.normal(size=(4000, 2))
    y = X[:, 0] + random.normal(size=4000)
    lower, upper = Regressor("linear").fit(X[:2000], y[:2000]).predict_interval(X[2000:], 0.8)
    assert np.mean((lower < y[2000:]) & (y[2000:] < upper)) == pytest.approx(0.8, abs=0.04)


def test_rules_and_explanations_use_the_callers_names(iris):
    X, y = iris
    model = Classifier("rules").fit(X, y.factorize()[0])
    assert all(rule.startswith("IF ") and any(name in rule for name in X) for rule in model.rules())
    why = model.explain(X[:1], top=2)[0]
    assert why["prediction"] == 0
    assert why["units"][0]["text"] in str(why)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (Classifier("svm"), [0, 1], "no learner `svm`"),
        (Classifier("os-elm", node_count=3), [0, 1], "no setting `node_count`"),
        (Classifier("os-elm", nodes=-1), [0, 1], "`nodes` cannot be -1"),
        (Classifier("os-elm", ridge=np.nan), [0, 1], "`ridge` must be a finite number"),
        (Regressor("mcnn"), [0, 1], "cannot do regression"),
        (Classifier(), ["a", None], "holds None"),
        (Classifier(), ["a", " "], "holds ' '"),
        (Classifier(), ["a", 1], "holds 1"),
        (Classifier(), [0, 1, 0], "X has 2 rows, but y has 3"),
    ],
)
def test_mistakes_are_named(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit([[0.0], [1.0]], y)


def test_other_threads_run_and_ctrl_c_stops_a_fit():
    """The fit would take minutes, and only a thread that runs during it can send the signal."""
    X = np.random.default_rng(0).normal(size=(200_000, 10))
    y, model = np.sin(9 * X).sum(axis=1), Regressor("os-elm", nodes=1500, forgetting=0.9999)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "n_units_")


def test_threads_change_no_prediction():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 4))
    y = X[:, 0] * X[:, 1] + random.normal(size=3000)
    alone, shared = (Regressor(n_jobs=n_jobs).fit(X, y) for n_jobs in (None, -1))
    assert np.array_equal(alone.predict_interval(X), shared.predict_interval(X))
