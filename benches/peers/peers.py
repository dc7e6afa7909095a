"""Times one peer for `cargo xtask bench speed --peers`, and prints its rows per CPU second.

    python peers.py PEER ROWS_FILE INPUTS OUTPUTS [ARGUMENT ...]

The file holds rows of native doubles, each with its inputs and then its targets or class number.
Imports, loading and conversion to a peer's own row type are left out of the time.
"""

import itertools
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
SECONDS, ROUNDS = 0.1, 5


def steady_rate(
    step: Callable[[Array, Array], object], blocks: Sequence[tuple[Array, Array]], rows: int
) -> float:
    """The best of several short timings, going round `blocks` of `rows` rows each."""
    endless, calls, best = itertools.cycle(blocks), max(1, 100 // rows), 0.0
    for _ in range(ROUNDS):
        start, done = time.process_time(), 0
        while (used := time.process_time() - start) < SECONDS:
            for x, y in itertools.islice(endless, calls):
                step(x, y)
            done += calls * rows
        best = max(best, done / used)
    return best


def one_pass(step: Callable[[Any, Any], object], xs: Sequence[Any], ys: Sequence[Any]) -> float:
    start = time.process_time()
    for x, y in zip(xs, ys, strict=True):
        step(x, y)
    return len(xs) / (time.process_time() - start)


def scipy_blas(x: Array, y: Array, nodes: int) -> float:
    """OS-ELM on one triangle of the covariance matrix, updated in place."""
    from scipy.linalg import blas
    from scipy.special import expit

    random = np.random.default_rng(0)
    weights, biases = random.normal(size=(x.shape[1], nodes)) / np.sqrt(x.shape[1]), random.normal(size=nodes)
    p, beta = np.eye(nodes, order="F"), np.zeros((nodes, y.shape[1]), order="F")

    def step(x: Array, y: Array) -> None:
        h = expit(x @ weights + biases)
        ph = blas.dsymv(1.0, p, h)
        gain = 1 / (1 + h @ ph)
        blas.dger(gain, ph, y - h @ beta, a=beta, overwrite_a=1)
        blas.dsyr(-gain, ph, a=p, overwrite_a=1)

    return steady_rate(step, list(zip(x, y, strict=True)), 1)


def hpelm_chunks(x: Array, y: Array, nodes: int, chunk: int, solve: int) -> float:
    """Without `solve` it only sums the normal equations, and cannot predict."""
    import hpelm

    model = hpelm.ELM(x.shape[1], y.shape[1], norm=0.1)
    model.add_neurons(nodes, "sigm")

    def step(x: Array, y: Array) -> None:
        model.add_data(x, y)
        if solve:
            model.nnet.solve()

    return steady_rate(step, [(x[i : i + chunk], y[i : i + chunk]) for i in range(0, len(x), chunk)], chunk)


def padasip_rls(x: Array, y: Array) -> float:
    import padasip

    model = padasip.filters.FilterRLS(x.shape[1], mu=1.0)
    return steady_rate(model.adapt, list(zip(y[:, 0], x, strict=True)), 1)


def as_dicts(x: Array) -> list[dict[int, float]]:
    return [dict(enumerate(row)) for row in x.tolist()]


def river_amf(x: Array, y: Array, classify: int) -> float:
    from river import forest

    model = forest.AMFClassifier(seed=0) if classify else forest.AMFRegressor(seed=0)
    return one_pass(model.learn_one, as_dicts(x), y[:, 0].astype(int if classify else float).tolist())


def sklearn_svc(x: Array, y: Array, training_rows: int) -> float:
    """Tunes and fits on the first rows, and times the prediction of the others."""
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.svm import SVC

    train, classes, test = x[:training_rows], y[:training_rows, 0].astype(int), x[training_rows:]
    grid = {"C": [1, 10, 100], "gamma": [scale / x.shape[1] for scale in (0.25, 1, 4)]}
    search = GridSearchCV(SVC(), grid, cv=KFold(3), refit=False).fit(train[:2000], classes[:2000])
    model = SVC(**search.best_params_).fit(train, classes)
    return steady_rate(lambda x, _: model.predict(x), [(test, test)], len(test))


def sklearn_tree(x: Array, y: Array) -> float:
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)
    return steady_rate(model.fit, [(x, y[:, 0].astype(int))], len(x))


def minisom(x: Array) -> Any:
    """With our grid, starting plane, radius and number of steps."""
    from minisom import MiniSom

    model = MiniSom(10, 10, x.shape[1], sigma=2.5, random_seed=0)
    model.pca_weights_init(x)
    model.train(x, max(6000, len(x)), random_order=True)
    return model


def minisom_rate(x: Array, _: Array, training_rows: int) -> float:
    """Maps a second."""
    return steady_rate(lambda x, _: minisom(x), [(x[:training_rows], x)], 100) / 100


def minisom_error(x: Array, _: Array, training_rows: int) -> float:
    return float(minisom(x[:training_rows]).quantization_error(x[training_rows:]))


def exts(x: Array, y: Array) -> float:
    from evolvingfuzzysystems import eFS

    return len(x) * one_pass(eFS.exTS().fit, [x], [y[:, 0]])


def river_arf(x: Array, y: Array) -> float:
    from river import forest

    model = forest.ARFClassifier(seed=0)

    def step(x: dict[int, float], y: int) -> None:
        model.predict_one(x)
        model.learn_one(x, y)

    return one_pass(step, as_dicts(x), y[:, 0].astype(int).tolist())


def river_half_space_trees(x: Array, _: Array) -> float:
    from river import anomaly, preprocessing

    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)

    def step(x: dict[int, float], _: object) -> None:
        model.score_one(x)
        model.learn_one(x)

    rows = as_dicts(x)
    return one_pass(step, rows, rows)


def moa_arf(x: Array, y: Array) -> float:
    """Ten trees, as in river's forest. The rows are Java objects before the clock starts."""
    from capymoa.classifier import AdaptiveRandomForestClassifier
    from capymoa.stream import NumpyStream

    stream = NumpyStream(x, y[:, 0].astype(int), target_type="categorical")
    model = AdaptiveRandomForestClassifier(stream.get_schema(), ensemble_size=10, random_seed=0).moa_learner
    rows = [row.java_instance for row in stream]

    def step(row: object, _: object) -> None:
        model.getVotesForInstance(row)
        model.trainOnInstance(row)

    return one_pass(step, rows, rows)


PEERS: list[Callable[..., float]] = [
    scipy_blas,
    hpelm_chunks,
    padasip_rls,
    river_amf,
    sklearn_svc,
    sklearn_tree,
    minisom_rate,
    minisom_error,
    exts,
    river_arf,
    river_half_space_trees,
    moa_arf,
]


def main() -> None:
    name, path, *numbers = sys.argv[1:]
    inputs, outputs, *arguments = map(int, numbers)
    rows = np.fromfile(path).reshape(-1, inputs + outputs)
    peer = {peer.__name__: peer for peer in PEERS}[name]
    with warnings.catch_warnings(action="ignore"):
        print(peer(rows[:, :inputs].copy(), rows[:, inputs:].copy(), *arguments))


if __name__ == "__main__":
    main()
