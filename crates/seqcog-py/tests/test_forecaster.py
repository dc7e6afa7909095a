"""The forecaster, against the command and against series whose future is known."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import seqcog


@pytest.fixture
def shops():
    month, noise = np.arange(48), np.random.default_rng(1).normal(0, 2, (3, 48))
    sales = [100 * (shop + 1) + month + 20 * np.sin(month * np.pi / 6) + noise[shop] for shop in range(3)]
    months = pd.date_range("2020-01-01", periods=48, freq="MS")
    return pd.DataFrame({"unique_id": np.repeat([*"bac"], 48), "ds": [*months] * 3, "y": np.ravel(sales)})


def test_it_gives_what_the_command_does(shops, command, tmp_path):
    shops.to_csv(tmp_path / "shops.csv", index=False)
    printed = command("forecast", tmp_path / "shops.csv", "--by", "unique_id", "--horizon", 6)
    expected = pd.read_csv(io.StringIO(printed), parse_dates=["ds"])
    ahead = seqcog.Forecaster(n_jobs=2).forecast(df=shops, h=6, level=[80, 90])
    bands = ["seqcog-lo-90", "seqcog-lo-80", "seqcog-hi-80", "seqcog-hi-90"]
    assert list(ahead) == ["unique_id", "ds", "seqcog", *bands]
    assert ahead[["unique_id", "ds"]].values.tolist() == expected[["unique_id", "ds"]].values.tolist()
    np.testing.assert_allclose(ahead[["seqcog", bands[0], bands[3]]], expected.iloc[:, 2:], atol=1e-3)
    assert (np.diff(ahead[bands]) > 0).all()


def test_the_frame_keeps_its_kind_and_its_times(shops):
    dates = pl.from_pandas(shops).with_columns(pl.col("ds").cast(pl.Date))
    ahead = seqcog.Forecaster().fit(dates).predict(1)
    assert ahead.schema["ds"] == pl.Date and str(ahead["ds"][0]) == "2024-01-01"

    counted = pd.DataFrame({"ds": range(0, 40, 2), "y": range(20)})
    assert seqcog.Forecaster().forecast(2, counted).round(6).values.tolist() == [[40, 20], [42, 21]]
    text = shops.assign(ds=shops.ds.dt.strftime("%Y-%m-%d"))
    assert seqcog.Forecaster().forecast(1, text).ds[0] == pd.Timestamp("2024-01-01")

    hours = pd.date_range(end="2024-10-27 23:00", periods=300, freq="h", tz="Europe/Berlin")
    load = pd.DataFrame({"ds": hours, "y": 20.0 + 80 * (hours.hour >= 8)})
    ahead = seqcog.Forecaster().forecast(30, load[:-30])
    assert ahead.ds.tolist() == load.ds[-30:].tolist()
    np.testing.assert_allclose(ahead.seqcog, load.y[-30:], atol=1)


def test_a_bad_series_and_an_odd_value_are_warned_of(shops):
    shops.loc[47, "y"] = -9999
    model = seqcog.Forecaster()
    with pytest.warns(seqcog.Note) as notes:
        ahead = model.forecast(1, shops[:100])
    assert ahead.unique_id.tolist() == ["b", "a"] and abs(ahead.seqcog[0] - 148) < 6
    assert [str(note.message)[:14] for note in notes] == ["c: there must ", "b: discounted "]
    assert model.findings_["b"]["discounted"] == [pd.Timestamp("2023-12-01")]
    with pytest.raises(ValueError, match="no column 'sales'"):
        model.forecast(1, shops, target_col="sales")


def test_future_inputs_are_used():
    price = np.random.default_rng(1).uniform(1, 9, 83)
    frame = pd.DataFrame({"unique_id": 7, "ds": range(83), "price": price, "y": 500 - 30 * price})
    ahead = seqcog.Forecaster().forecast(3, frame[:80], X_df=frame[80:].drop(columns="y"))
    np.testing.assert_allclose(ahead.seqcog, frame.y[80:], atol=2)


def test_cross_validation_sees_nothing_after_a_cutoff(shops):
    folds = seqcog.Forecaster().cross_validation(3, shops, n_windows=2, step_size=6)
    assert list(folds) == ["unique_id", "ds", "cutoff", "y", "seqcog"] and len(folds) == 18
    first = folds[folds.cutoff == "2023-03-01"]
    blind = seqcog.Forecaster().forecast(3, shops[shops.ds <= "2023-03-01"]).sort_values(["unique_id", "ds"])
    assert first.seqcog.tolist() == blind.seqcog.tolist()
    assert (folds.y - folds.seqcog).abs().mean() < 4
