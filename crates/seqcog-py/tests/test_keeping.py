"""Nothing that was learnt, or that the data say, is thrown away."""

import warnings

import numpy as np
import pandas as pd
import pytest

from seqcog import Regressor, _native


def test_an_error_code_is_set_aside_with_a_warning():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X @ [1.0, 2.0]
    y[500] = -9999
    with pytest.warns(UserWarning, match="-9999"):
        model = Regressor("linear").fit(X, y)
    assert model.predict([[1, 1]]) == pytest.approx([3], abs=0.05)


def test_a_rare_large_target_that_an_input_explains_is_learnt():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.normal(size=2000), "surgery": random.random(2000) < 0.04})
    y = np.where(X["surgery"], 30_000, 100 + 10 * X["age"])
    with warnings.catch_warnings(action="error"):
        model = Regressor().fit(X, y)
    assert model.predict(pd.DataFrame({"age": [0], "surgery": [True]})) == pytest.approx([30_000], rel=0.05)


@pytest.mark.filterwarnings("ignore:.*site")
def test_partial_fit_takes_a_late_level_and_keeps_the_others():
    random, model = np.random.default_rng(0), Regressor("linear")
    effects = {f"old {number}": number / 10 for number in range(20)} | {"new": -1.0}
    for sites, rows in [(list(effects)[:-1], 4000), (["new"], 300)]:
        X = pd.DataFrame({"x": random.normal(size=rows), "site": random.choice(sites, rows)})
        model.partial_fit(X, X["x"] + X["site"].map(effects))
    predicted = model.predict(pd.DataFrame({"x": 0.0, "site": list(effects)}))
    assert predicted == pytest.approx(list(effects.values()), abs=0.1)


def test_fit_mixes_a_sorted_table_that_is_larger_than_the_buffer():
    x = np.linspace(-1, 1, _native.SHUFFLE_ROWS * 3 // 2)[:, None]
    with warnings.catch_warnings(action="error"):
        model = Regressor("linear").fit(x, x[:, 0] ** 2)
    assert model.n_samples_seen_ == len(x)
    # The best line through a parabola on [-1, 1] is flat, at its mean.
    assert model.predict([[-1], [1]]) == pytest.approx([1 / 3, 1 / 3], abs=0.02)
