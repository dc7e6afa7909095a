"""Scores statsforecast's AutoETS and AutoTheta for `cargo xtask bench forecast --peers`.

    python forecasters.py FILE PERIOD

FILE is JSON: a list of series, each a pair of its past and its future. Each line printed is a peer's
name, its MASE, the share that its 90% band holds and its CPU seconds for a series.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from statsforecast.models import AutoETS, AutoTheta


def main() -> None:
    period = int(sys.argv[2])
    series = [
        (np.array(past), np.array(future)) for past, future in json.loads(Path(sys.argv[1]).read_text())
    ]
    for peer in (AutoETS, AutoTheta):
        model, scores = peer(season_length=period), []
        # The first call may compile.
        model.forecast(series[0][0], h=1, level=[90])
        for past, future in series:
            start = time.process_time()
            ahead = model.forecast(past, h=len(future), level=[90])
            seconds = time.process_time() - start
            mase = np.abs(ahead["mean"] - future).mean() / np.abs(past[period:] - past[:-period]).mean()
            scores.append((mase, np.mean((ahead["lo-90"] <= future) & (future <= ahead["hi-90"])), seconds))
        print(peer.__name__, *np.mean(scores, axis=0))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
