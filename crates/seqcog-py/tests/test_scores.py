"""The command's scores, beside scikit-learn's on the same predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics


def evaluate(command, folder, frame, *flags):
    frame.to_csv(folder / "rows.csv", index=False)
    scores = command("evaluate", folder / "rows.csv", "--json", "--predictions", folder / "out.csv", *flags)
    return json.loads(scores), pd.read_csv(folder / "out.csv", float_precision="round_trip")


def each_part(scores, answers):
    yield scores, answers
    for fold in scores["folds"]:
        yield fold, answers[(answers["repeat"] == fold["repeat"]) & (answers["fold"] == fold["fold"])]


def class_scores(answers, labels, positive):
    truth, called, weight = answers["truth"], answers["prediction"], answers.get("weight")
    ranked = [positive] if positive else labels
    pairs = [(truth == label, answers[f"p_{label}"]) for label in ranked]

    def mean(area, is_defined):
        if all(is_defined(own) for own, _ in pairs):
            return np.mean([area(own, chances, sample_weight=weight) for own, chances in pairs])

    def recall(side):
        if positive and ((truth == positive) == side).any():
            return metrics.recall_score(
                truth == positive, called == positive, pos_label=side, sample_weight=weight
            )

    chances = answers[[f"p_{label}" for label in labels]]
    recalls = metrics.recall_score(truth, called, labels=truth.unique(), average=None, sample_weight=weight)
    return {
        "accuracy": metrics.accuracy_score(truth, called, sample_weight=weight),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, called, sample_weight=weight),
        "geometric_mean": recalls.prod() ** (1 / len(recalls)),
        "log_loss": metrics.log_loss(truth, chances, labels=labels, sample_weight=weight),
        "roc_auc": mean(metrics.roc_auc_score, lambda own: own.nunique() == 2),
        "pr_auc": mean(metrics.average_precision_score, lambda own: own.any()),
        "sensitivity": recall(True),
        "specificity": recall(False),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("classes", "flags"),
    [
        (2, []),
        (2, ["--positive", "a", "--threshold", "0.7"]),
        (2, ["--balance"]),
        (3, []),
        (3, ["--positive", "c"]),
    ],
)
def test_class_scores_are_scikit_learns(command, tmp_path, classes, flags, weighted):
    random = np.random.default_rng(classes)
    # Few distinct inputs give ties, and the class `c` is too rare to be in every fold.
    x, weight = random.integers(0, 4, 200), random.uniform(0.1, 5, 200)
    y = np.where(x + random.normal(size=200) > 2.2, "b", "a")
    y[:3] = "c" if classes == 3 else y[:3]
    frame = pd.DataFrame({"x": x, "w": weight, "y": y})
    columns = ["--weight" if weighted else "--ignore", "w"]
    scores, answers = evaluate(command, tmp_path, frame, "--repeats", "2", *columns, *flags)

    assert len(answers) == 400 and answers["p_b"].nunique() <= 40
    assert list(answers["truth"]) == list(y[answers["row"] - 1])
    for own, part in each_part(scores, answers):
        for name, expected in class_scores(part, ["a", "b", "c"][:classes], scores.get("positive")).items():
            assert own[name] == (None if expected is None else pytest.approx(expected, abs=1e-9)), name
    assert any(fold["roc_auc"] is None for fold in scores["folds"]) == (classes == 3)
    accuracies = [fold["accuracy"] for fold in scores["folds"]]
    assert scores["spread"]["accuracy"] == pytest.approx(np.std(accuracies, ddof=1), abs=1e-9)


def test_value_scores_are_scikit_learns(command, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=100), "w": random.uniform(0, 9, 100)})
    frame["y"] = frame["x"] + random.normal(size=100)
    for own, part in each_part(*evaluate(command, tmp_path, frame, "--weight", "w")):
        for name, metric in [
            ("rmse", metrics.root_mean_squared_error),
            ("mae", metrics.mean_absolute_error),
            ("r2", metrics.r2_score),
        ]:
            expected = metric(part["truth"], part["prediction"], sample_weight=part["weight"])
            assert own[name] == pytest.approx(expected, abs=1e-9)
