"""Times `seqcog.dask.fit` on local clusters of one worker and of several, and follows their memory.

    python benches/python/sharding.py [--rows 10000000] [--workers 1 2] [--learner os-elm]

The workers make their own partitions. A quarter of the rows is learnt first, to show whether memory grows.
"""

import argparse
import resource
import sys
import time

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.datasets import make_friedman1

import seqcog.dask

PARTITION_ROWS = 250_000


def partition(number, rows=PARTITION_ROWS):
    X, y = make_friedman1(rows, noise=1, random_state=number)
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def usage():
    """This process's CPU seconds, and its peak resident megabytes."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time(), peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(client, learner, rows):
    frame = dd.from_map(partition, range(1, 1 + rows // PARTITION_ROWS), meta=partition(0, 1)[:0])
    before, start, own = client.run(usage), time.perf_counter(), time.process_time()
    model = seqcog.dask.fit(seqcog.Regressor(learner), frame, "y", client=client)
    wall, own, after = time.perf_counter() - start, time.process_time() - own, client.run(usage)
    busy = ", ".join(f"{after[worker][0] - before[worker][0]:.1f}" for worker in after)
    peaks = ", ".join(f"{peak:.0f}" for _, peak in after.values())
    test = partition(0, 50_000)
    error = ((model.predict(test) - test.y) ** 2).mean() ** 0.5
    print(
        f"| {len(after)} | {rows:,} | {wall:.1f} | {busy} | {own:.1f} | {peaks} | {error:.4f} |", flush=True
    )
    return wall


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--learner", default="os-elm")
    arguments = parser.parse_args()
    print("| Workers | Rows | Wall s | Workers' CPU s | Client's CPU s | Peak MB | RMSE |")
    print("|---|---|---|---|---|---|---|")
    walls = []
    for workers in arguments.workers:
        local = {"processes": True, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=workers, threads_per_worker=1, **local) as cluster,
            Client(cluster) as client,
        ):
            measure(client, arguments.learner, arguments.rows // 4)
            walls.append(measure(client, arguments.learner, arguments.rows))
    print(f"\nSpeed-up from the first cluster to the last: {walls[0] / walls[-1]:.2f}")


if __name__ == "__main__":
    main()
