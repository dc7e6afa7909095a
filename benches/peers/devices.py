"""Our C export beside emlearn's forests and perceptrons, each within so many bytes of a Cortex-M4's flash.

python devices.py SEQCOG DATA_FOLDER
"""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import emlearn
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier

BUDGETS = [8000, 64000]
CORTEX = [
    "arm-none-eabi-gcc",
    "-Os",
    "-mcpu=cortex-m4",
    "-mfloat-abi=hard",
    "-ffunction-sections",
    "-fdata-sections",
]
# Writes each row's class, and then the nanoseconds that a prediction takes.
DRIVER = """#include <stdio.h>
#include <time.h>
int classify(const KIND *);
static KIND rows[ROWS][WIDTH];
int main(void) {
    if (!fread(rows, sizeof rows, 1, stdin)) return 1;
    for (int row = 0; row < ROWS; row++) printf("%d ", classify(rows[row]));
    long calls = 0;
    clock_t start = clock();
    for (; clock() - start < CLOCKS_PER_SEC / 20; calls += ROWS)
        for (int row = 0; row < ROWS; row++) classify(rows[row]);
    printf("%f", 1e9 * (clock() - start) / CLOCKS_PER_SEC / calls);
}"""
OURS = """int classify(const float *x) {
    float p[MODEL_OUTPUTS];
    int best = 0;
    model_predict(x, p);
    for (int at = 1; at < MODEL_OUTPUTS; at++) best = p[at] > p[best] ? at : best;
    return best;
}"""


class Result(NamedTuple):
    accuracy: float
    size: float
    nanoseconds: float


def run(*command: Any, **options: Any) -> str:
    return subprocess.run([*map(str, command)], check=True, capture_output=True, **options).stdout.decode()


def flash(source: str) -> int:
    """The code and tables that `classify` needs, without the C library."""
    Path("model.c").write_text(source)
    run(
        *CORTEX,
        "-I",
        emlearn.includedir,
        "-nostdlib",
        "-r",
        "-Wl,--gc-sections,-u,classify",
        "model.c",
        "-o",
        "model.o",
    )
    return sum(map(int, run("arm-none-eabi-size", "model.o").splitlines()[1].split()[:2]))


def measure(source: str, x: Any, classes: Any) -> Result:
    size, kind = flash(source), "float" if x.dtype == np.float32 else "short"
    Path("main.c").write_text(DRIVER)
    shape = [f"-DKIND={kind}", f"-DROWS={len(x)}", f"-DWIDTH={x.shape[1]}"]
    run("cc", "-O2", "-I", emlearn.includedir, *shape, "main.c", "model.c", "-lm")
    *answers, time = run("./a.out", input=np.ascontiguousarray(x).tobytes()).split()
    return Result(float(np.mean(np.array(answers, int) == classes)), size, float(time))


def ours(seqcog: str, train: pd.DataFrame, test: pd.DataFrame, budget: int) -> tuple[Result, str]:
    train.to_csv("train.csv", index=False)
    run(seqcog, "train", "train.csv", "--task", "classify", "--max-bytes", budget, "-o", "model")
    run(seqcog, "export", "model", "--format", "c", "-o", "model.h")
    about, header = json.loads(run(seqcog, "inspect", "model", "--json")), Path("model.h").read_text()
    if re.search(r"_ORIGIN|one of its levels", header):
        raise ValueError("only tables of plain numbers are compared")
    classes = pd.Index(about["labels"]).get_indexer(test.iloc[:, -1].astype(str))
    return measure(header + OURS, test.iloc[:, :-1].to_numpy(np.float32), classes), about["learner"]


def source_of(model: Any, width: int) -> str:
    """A forest as a table where emlearn can hold one, which is its smaller form, and otherwise as code."""
    if isinstance(model, MLPClassifier):
        kind, converted = "float", emlearn.convert(model, method="loadable")
    else:
        kind, converted = "short", emlearn.convert(model, method="loadable" if width < 128 else "inline")
    return f"{converted.save(name='model')}\nint classify(const {kind} *x) {{ return model_predict(x, {width}); }}"


def largest(build: Callable[[int], Any], size: int, x: Any, y: Any, budget: int) -> Any:
    """Shrinks a model in proportion until it fits."""
    while size >= 2:
        model = build(size).fit(x, y)
        used = flash(source_of(model, x.shape[1]))
        if used <= budget:
            return model
        size = int(0.97 * size * budget / used)
    return None


def theirs(train: pd.DataFrame, test: pd.DataFrame, budget: int) -> list[Result]:
    """The forest and the perceptron that do best in cross-validation. Scaling the inputs is not charged for."""
    x, new = train.iloc[:, :-1].to_numpy(float), test.iloc[:, :-1].to_numpy(float)
    labels, y = np.unique(train.iloc[:, -1], return_inverse=True)
    x, new = ((rows - x.mean(axis=0)) / (x.std(axis=0) + 1e-12) for rows in (x, new))
    whole, new_whole = ((1000 * rows).clip(-32000, 32000).astype(np.int16) for rows in (x, new))

    def forest(kind: Any, trees: int) -> Any:
        return largest(
            lambda leaves: kind(trees, max_leaf_nodes=leaves, random_state=0),
            budget // (8 * trees),
            whole,
            y,
            budget,
        )

    def perceptron(alpha: float) -> Any:
        units = min(256, budget // (4 * (x.shape[1] + len(labels) + 1)))
        epochs = min(1000, 1_000_000 // len(y))
        return largest(
            lambda units: MLPClassifier(
                [units], alpha=alpha, max_iter=epochs, learning_rate_init=0.005, random_state=0
            ),
            units,
            x,
            y,
            budget,
        )

    forests = [
        forest(kind, trees)
        for kind in (RandomForestClassifier, ExtraTreesClassifier)
        for trees in (3, 10, 30, 100)
    ]
    families = [
        (forests, whole, new_whole),
        ([perceptron(alpha) for alpha in (1e-3, 0.3)], x, new.astype(np.float32)),
    ]
    folds, results = list(KFold(5).split(x))[: 5 if len(y) < 1000 else 1], []
    for models, rows, new_rows in families:
        scores = {
            model: cross_val_score(model, rows, y, cv=folds).mean() for model in models if model is not None
        }
        source = source_of(max(scores, key=scores.__getitem__), x.shape[1])
        results.append(measure(source, new_rows, pd.Index(labels).get_indexer(test.iloc[:, -1])))
    return results


def compare(seqcog: str, folder: Path, budget: int) -> None:
    print(
        f"\n| {budget // 1000} kB | Ours | Learner | kB | µs | Forest | µs | Perceptron | µs | Better of those |"
    )
    print("|---|--:|---|--:|--:|--:|--:|--:|--:|--:|")
    means = []
    for path in sorted(folder.glob("classification/*.csv")):
        table, order = pd.read_csv(path), np.loadtxt(folder / f"splits/{path.stem}.0.txt", int)
        train, test = (table.iloc[rows] for rows in np.split(order, [len(order) * 7 // 10]))
        (own, learner), peers = ours(seqcog, train, test, budget), theirs(train, test, budget)
        means.append([own.accuracy, *(peer.accuracy for peer in peers), max(peers).accuracy])
        cells = [f"{own.accuracy:.3f} | `{learner}` | {own.size / 1000:.1f} | {own.nanoseconds / 1000:.1f}"]
        cells += [f"{peer.accuracy:.3f} | {peer.nanoseconds / 1000:.1f}" for peer in peers]
        print(f"| {path.stem} | {' | '.join(cells)} | {means[-1][3]:.3f} |", flush=True)
    print("| **mean** | {:.3f} | | | | {:.3f} | | {:.3f} | | {:.3f} |".format(*np.mean(means, axis=0)))


def main() -> None:
    seqcog, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        warnings.catch_warnings(action="ignore"),
    ):
        for budget in BUDGETS:
            compare(str(seqcog), folder, budget)


if __name__ == "__main__":
    main()
