"""What `seqcog train --learner os-elm` does, with pandas and hpelm. Prints the seconds after the imports.

python train_csv.py DATA.csv MODEL
"""

import sys
import time

import hpelm
import pandas as pd


def main() -> None:
    start = time.perf_counter()
    table = pd.read_csv(sys.argv[1])
    x = table.iloc[:, :-1].to_numpy(float)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    y = pd.get_dummies(table.iloc[:, -1]).to_numpy(float)
    model = hpelm.ELM(x.shape[1], y.shape[1], norm=0.1)
    model.add_neurons(x.shape[1], "lin")
    model.add_neurons(128, "tanh")
    model.train(x, y, "c")
    model.save(sys.argv[2])
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
