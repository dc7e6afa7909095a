"""Data, and the command, for the tests."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def binary():
    """The `seqcog` command that SEQCOG names, or else the dev build."""
    return os.environ.get("SEQCOG", ROOT / "target/debug/seqcog")


@pytest.fixture(scope="session")
def command(binary):
    """Runs the command, and returns its output."""

    def run(*arguments):
        done = subprocess.run([binary, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def iris_path():
    return ROOT / "benches/data/classification/iris.csv"


@pytest.fixture
def iris(iris_path):
    frame = pd.read_csv(iris_path)
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@pytest.fixture
def pumps():
    """A frame with every kind of column, and a wear that depends on each of them."""
    random, rows = np.random.default_rng(0), 600
    load, maker = random.uniform(0, 10, rows), random.choice(["Acme", "Brun", "Çelik"], rows)
    sealed, day = random.random(rows) < 0.5, random.integers(0, 300, rows)
    wear = load + 5 * (maker == "Brun") + 3 * sealed + day / 50
    fitted = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    frame = pd.DataFrame({"load": load, "maker": maker, "sealed": sealed, "fitted": fitted})
    frame.loc[::50, "load"] = np.nan
    frame.loc[7::50, "maker"] = None
    return frame, pd.Series(wear, name="wear")
