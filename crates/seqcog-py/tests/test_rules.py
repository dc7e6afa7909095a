import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from seqcog import Classifier, Regressor


def loans(rows):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"income": random.normal(100, 30, rows).round(), "home": random.choice(["own", "rent", "boat"], rows)}
    )
    return frame, 2.0 * (frame.income < 80) + 1.0 * (frame.home == "rent") + random.normal(0, 0.1, rows)


@pytest.mark.parametrize("learner", ["scorecard", "rules", "kbann"])
def test_rules_are_written_and_read_back(learner, tmp_path):
    X, risk = loans(300)
    y = np.where(risk > 0.5, "bad", "good")
    model = Classifier(learner).fit(X, y)
    assert "all 300 training rows" in model.rule_file()
    assert any("home is" in rule for rule in model.rules())
    path = tmp_path / "loans.rules"
    path.write_text(model.rule_file(), encoding="utf-8")
    alone = clone(Classifier(learner, given=path, refine=False)).fit(X[:10], y[:10])
    assert (alone.predict(X) == model.predict(X)).mean() > 0.97


def test_a_card_adds_up_and_exports():
    X, risk = loans(300)
    model = Regressor("scorecard", given="FIXED IF home is rent THEN +1 y").fit(X, pd.Series(risk, name="y"))
    assert model.rules()[0] == "FIXED IF home is rent THEN +1 y"
    totals = [why["points"]["total"] for why in model.explain(X[:20])]
    np.testing.assert_allclose(totals, model.predict(X[:20]), atol=1e-9)
    assert b"InputVariable: income" in model.export("fll")
    with pytest.raises(ValueError, match="no format `xml`"):
        model.export("xml")
    with pytest.raises(ValueError, match="line 2 of the rules: there is no input column `age`"):
        Regressor("scorecard", given="\nIF age is above 3 THEN +1 y").fit(X, risk)
    with pytest.raises(ValueError, match="can be read back"):
        Regressor("linear").fit(X, risk).rule_file()
