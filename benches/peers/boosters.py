"""Fits LightGBM or CatBoost to a table whose target is last, with defaults and one thread.

python boosters.py LightGBM|CatBoost classify|regress RUNS TRAIN TEST PREDICTIONS

Writes the predictions for TEST as `seqcog predict` would. Prints the least CPU seconds that `fit` took,
and the bytes of the pickled model.
"""

import pickle
import sys
import time
from typing import Any

import pandas as pd

DATE = r"\d{1,4}[-/]\d{1,2}[-/]\d{1,4}"
# Text with more distinct values than this share of the training rows is an identifier.
IDENTIFIER_SHARE = 0.9


def read(path: str, classifies: bool) -> pd.DataFrame:
    """Only an empty cell is missing, and a label keeps its spelling."""
    target = pd.read_csv(path, nrows=0).columns[-1]
    kinds = {target: str if classifies else float}
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype=kinds)


def prepared(inputs: pd.DataFrame, training_rows: int) -> pd.DataFrame:
    """Dates become seconds and other text becomes categories, as a careful user would have it."""
    columns = []
    for name in inputs:
        column = inputs[name]
        if column.dtype.kind in "ifb":
            columns.append(column)
        elif column.dropna().astype(str).str.match(DATE).all():
            moments = pd.to_datetime(column, format="mixed", utc=True)
            columns.append((moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
        elif column[:training_rows].nunique() <= IDENTIFIER_SHARE * training_rows:
            columns.append(column.fillna("missing").astype(str).astype("category"))
    # LightGBM refuses some characters in names.
    return pd.DataFrame({f"c{at}": column for at, column in enumerate(columns)})


def untrained(peer: str, classifies: bool, inputs: pd.DataFrame) -> Any:
    if peer == "LightGBM":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=1, verbose=-1)

    from catboost import CatBoostClassifier, CatBoostRegressor

    categories = list(inputs.select_dtypes("category"))
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    return kind(thread_count=1, verbose=0, cat_features=categories, allow_writing_files=False)


def main() -> None:
    peer, task, runs, train_path, test_path, destination = sys.argv[1:]
    classifies = task == "classify"
    train, test = read(train_path, classifies), read(test_path, classifies)
    inputs = prepared(pd.concat([train, test], ignore_index=True).iloc[:, :-1], len(train))
    seen, unseen, targets = inputs[: len(train)], inputs[len(train) :], train.iloc[:, -1]

    seconds = []
    for _ in range(int(runs)):
        model = untrained(peer, classifies, inputs)
        start = time.process_time()
        model.fit(seen, targets)
        seconds.append(time.process_time() - start)

    if classifies:
        answers = pd.DataFrame(model.predict_proba(unseen), columns=model.classes_).add_prefix("p_")
    else:
        answers = pd.DataFrame({"prediction": model.predict(unseen)})
    answers.to_csv(destination, index=False)
    print(min(seconds), len(pickle.dumps(model)))


if __name__ == "__main__":
    main()
