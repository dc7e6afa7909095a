"""Times `fit` against the same work in Rust, and `learn_one` against river's Mondrian forest.

    cargo build --release -p seqcog-py --example rust_fit
    python benches/python/speed.py

Times are CPU seconds, the least of a few rounds in which the two sides take turns.
"""

import argparse
import functools
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from river import forest
from sklearn.datasets import make_friedman1

import seqcog.river

INPUTS = 10
FITS = [("gain-rbf", 10_000), ("os-elm", 300_000), ("linear", 1_000_000)]
STREAM_ROWS = 5000


def rows_for(task, rows):
    X, y = make_friedman1(rows, INPUTS, noise=1, random_state=0)
    return X, np.digitize(y, [12, 17]) if task == "classify" else y


def own_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def child_seconds(*command):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def time_fits(task, rust_fit, rounds, path):
    kind = seqcog.Classifier if task == "classify" else seqcog.Regressor
    for learner, rows in FITS:
        X, y = rows_for(task, rows)
        np.column_stack([X, y]).tofile(path)
        rust = functools.partial(child_seconds, rust_fit, path, INPUTS, task, learner)
        fit = functools.partial(kind(learner).fit, X, y)
        # With no repeats, the program only reads its file.
        loading, whole, python = np.min([(rust(0), rust(1), own_seconds(fit)) for _ in range(rounds)], axis=0)
        rates = f"{rows / (whole - loading):,.0f} | {rows / python:,.0f} | {python / (whole - loading):.2f}"
        print(f"| `{learner}` | {task} | {rows:,} | {rates} |", flush=True)


def learning_rate(model, examples):
    return len(examples) / own_seconds(lambda: [model.learn_one(x, y) for x, y in examples])


def time_streams(task):
    X, y = rows_for(task, STREAM_ROWS)
    examples = [(dict(enumerate(x)), target) for x, target in zip(X.tolist(), y.tolist(), strict=True)]
    kind = seqcog.river.Classifier if task == "classify" else seqcog.river.Regressor
    peer = forest.AMFClassifier if task == "classify" else forest.AMFRegressor
    ours, theirs = (learning_rate(model, examples) for model in (kind("os-elm"), peer(seed=0)))
    print(f"| {task} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rust-fit", default=Path(__file__).parents[2] / "target/release/examples/rust_fit")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("| Learner | Task | Rows | Rust, rows/s | Python, rows/s | Time ratio |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for task in ("classify", "regress"):
            time_fits(task, arguments.rust_fit, arguments.rounds, Path(folder, "rows"))
    print("\n| Task | `os-elm`, rows/s | Mondrian forest, rows/s | Ratio |\n|---|---|---|---|")
    for task in ("classify", "regress"):
        time_streams(task)


if __name__ == "__main__":
    main()
