"""Scores a tuned SVM on the folds that `seqcog evaluate --predictions` wrote, and prints them as JSON.

python speakers.py parkinsons.data FOLDS.csv
"""

import json
import sys

import pandas as pd
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def main() -> None:
    table, folds = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
    speakers = table.pop("name").str.rsplit("_", n=1).str[0]
    truth, scores = table.pop("status"), []
    grid = {"svc__C": [1, 10, 100], "svc__gamma": [scale / table.shape[1] for scale in (0.25, 1, 4)]}
    for _, fold in folds.groupby(["repeat", "fold"]):
        test = table.index.isin(fold["row"] - 1)
        # The search keeps speakers apart if the folds do.
        is_by_speaker = set(speakers[test]).isdisjoint(speakers[~test])
        groups = speakers[~test] if is_by_speaker else table.index[~test]
        search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), grid, cv=StratifiedGroupKFold(3))
        search.fit(table[~test], truth[~test], groups=groups)
        labels = search.predict(table[test])
        scores.append(
            {
                "accuracy": accuracy_score(truth[test], labels),
                "balanced_accuracy": balanced_accuracy_score(truth[test], labels),
                "roc_auc": roc_auc_score(truth[test], search.decision_function(table[test])),
            }
        )
    print(json.dumps({"folds": scores}))


if __name__ == "__main__":
    main()
