"""The C compiler and onnxruntime, beside `seqcog predict`."""

import io
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wdouble-promotion", "-O1"]
SANITISED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
DRIVER = """#include <stdio.h>
#include "model.h"
int main(void) {
    float inputs[MODEL_INPUTS], outputs[MODEL_OUTPUTS];
    while (fread(inputs, sizeof inputs, 1, stdin)) {
        model_predict(inputs, outputs);
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    return 0;
}
"""
BOTH = [
    "auto",
    "gain-trees",
    "gain-rbf",
    "scorecard",
    "rules",
    "gaussian-rules",
    "os-elm",
    "linear",
    "mlp",
    "ran",
    "mran",
    "ekf-rbf",
    "mcfis",
]
CLASSES = ["tree", "mgm-boost", "perceptron", "mcnn", "pbl-mcrbfn", "pbl-mcfis", "srit2nfis"]


def field(rows, seed):
    """Every kind of column, with blanks, and a crop that depends on each."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    hours, plot = random.integers(0, 24 * 700, rows), random.integers(0, 40, rows)
    soil = random.choice(["loam", "sand", "clay"], rows)
    frame = pd.DataFrame(
        {
            "depth": (12 + 3 * a).round(1),
            "echo": (0.9 * a + 0.4 * b).round(2),
            "meter": (5e9 + 20 * c).round(2),
            "soil": soil,
            "wet": random.choice(["no", "yes"], rows),
            "plot": 1000 + plot,
            "when": pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, "h"),
            "flat": 7,
        }
    )
    crop = (
        np.sin(a + b + c) + (a > b) + (soil == "sand") * abs(b) + (frame["wet"] == "yes") + plot * 7 % 5 / 4
    )
    crop += (hours % 24 > 12) + (hours // 24 % 7 < 2) + np.cos(hours / 1395) + hours / 9000 + a / 2
    for column in ["depth", "meter", "soil", "when"]:
        is_blank = random.random(rows) < 0.04
        frame[column], crop = frame[column].mask(is_blank), crop + is_blank
    return frame, crop + 0.2 * random.normal(size=rows)


def questions():
    frame = field(300, 1)[0]
    far = [1e9, -1e9, 1e31, 200, 45, -30, -9999, -99.9, -999.25, 777]
    frame.loc[: len(far) - 1, "depth"] = far
    frame.loc[20:22, "meter"] = [5e9 + 900, -9999, 0]
    frame.loc[23, "soil"], frame.loc[24, "wet"], frame.loc[25, "plot"] = "peat", "maybe", 3
    frame.loc[26:27, "when"] = pd.to_datetime(["2026-03-01 10:00", "2019-12-31 23:00"])
    frame.loc[28, frame.columns != "flat"] = None
    return frame


def numbers(column):
    if column.dtype.kind == "M":
        return (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return column.to_numpy(float)


def run_c(folder, frame):
    header = (folder / "model.h").read_text()
    constants = dict(re.findall(r"#define MODEL_(\w+) \(?([-.\de]+)f?\)?", header))
    columns = []
    for name, column in frame.items():
        if column.dtype.kind in "OT":
            level = [constants.get(f"{name}_{cell}".upper(), constants["OTHER"]) for cell in column]
            columns.append(np.where(column.isna(), np.nan, np.array(level, float)))
        else:
            columns.append(numbers(column) - float(constants.get(f"{name.upper()}_ORIGIN", 0)))
    (folder / "main.c").write_text(DRIVER)
    subprocess.run(["cc", "-std=c99", *STRICT, *SANITISED, "main.c", "-lm"], cwd=folder, check=True)
    cells = np.column_stack(columns).astype(np.float32).tobytes()
    printed = subprocess.run([folder / "a.out"], input=cells, stdout=subprocess.PIPE, check=True).stdout
    return np.frombuffer(printed, np.float32).reshape(len(frame), -1)


def run_onnx(path, frame):
    onnx.checker.check_model(path, full_check=True)
    session, feeds = onnxruntime.InferenceSession(path), {}
    for node, (_, column) in zip(session.get_inputs(), frame.items(), strict=True):
        kind = {"tensor(float)": np.float32, "tensor(double)": float}.get(node.type)
        cells = numbers(column).astype(kind) if kind else column.fillna("").to_numpy(object)
        feeds[node.name] = cells[:, None]
    return session.run(["prediction"], feeds)[0]


def check(command, folder, frame, deviations=None):
    """Compares both exports of `folder/model` with the command's own answers."""
    model = folder / "model"
    frame.to_csv(folder / "new.csv", index=False)
    flags = [] if deviations else ["--probabilities"]
    answers = pd.read_csv(io.StringIO(command("predict", model, folder / "new.csv", *flags)))
    if not deviations:
        answers = answers[
            [f"p_{label}" for label in json.loads(command("inspect", model, "--json"))["labels"]]
        ]
    for form, name in [("c", "model.h"), ("onnx", "model.onnx")]:
        command("export", model, "--format", form, "-o", folder / name)
        found = run_c(folder, frame) if form == "c" else run_onnx(folder / name, frame)
        gaps = abs(found - answers.to_numpy()) / (deviations or 1)
        assert gaps.max() < 1e-3, (form, np.flatnonzero(~(gaps.max(axis=1) < 1e-3)), gaps.max())


def teach(command, folder, target, *flags, rows=1200, verb="train"):
    frame, crop = field(rows, 0)
    frame.loc[[100, 200, 300], "depth"] = 777
    frame["crop"] = target(crop)
    frame.to_csv(folder / "rows.csv", index=False)
    command(verb, folder / "rows.csv", "-o", folder / "model", *flags)
    return frame["crop"]


def grades(crop):
    return np.select([crop < 3.2, crop < 4.6], ["poor", "fair"], "good")


@pytest.mark.parametrize("learner", [*BOTH, "mcit2fis"])
def test_values_agree(command, tmp_path, learner):
    crop = teach(command, tmp_path, lambda crop: 500 + 40 * crop, "--learner", learner)
    check(command, tmp_path, questions(), crop.std())


@pytest.mark.parametrize("learner", BOTH + CLASSES)
def test_probabilities_agree(command, tmp_path, learner):
    teach(command, tmp_path, grades, "--learner", learner)
    check(command, tmp_path, questions())


@pytest.mark.parametrize("learner", ["auto", "os-elm", "scorecard"])
def test_a_rare_class_agrees(command, tmp_path, learner):
    teach(
        command, tmp_path, lambda crop: np.where(crop > 6.2, "yes", "no"), "--learner", learner, "--balance"
    )
    check(command, tmp_path, questions())


def test_a_skewed_target_and_a_model_that_followed_drift_agree(command, tmp_path):
    crop = teach(command, tmp_path, np.exp)
    assert '"log"' in command("inspect", tmp_path / "model", "--json")
    check(command, tmp_path, questions()[10:20], crop.std())

    crop = teach(
        command, tmp_path, lambda crop: crop * np.where(crop.index < 900, 1, -1), "--no-lags", verb="stream"
    )
    assert '"recent"' in command("inspect", tmp_path / "model", "--json")
    check(command, tmp_path, questions(), crop.std())


def test_every_kind_of_test_in_a_rule_file_agrees(command, tmp_path):
    tests = [
        "depth is above 12.3",
        "depth is at most 9.1 or blank",
        "echo is about 0.5 (±0.4)",
        "meter is at least 5000000010 (±5)",
        "soil is not loam nor blank (else 0.2)",
        "plot is 1003 or 1007",
        "weekday(when) is Saturday or Sunday",
        "hour(when) is below 9",
        "day_of_year(when) is at least 200",
        "when is at least 2024-03-01 (±30 days)",
        "when is " + " or ".join(sorted({str(time)[:10] for time in questions()["when"].dropna()[:8]})),
    ]
    for conclusion in ["+{} crop", "crop is {}.5"]:
        rules = [f"IF {test} THEN {conclusion.format(at + 1)}" for at, test in enumerate(tests)]
        (tmp_path / "rules").write_text("\n".join(rules))
        crop = teach(
            command, tmp_path, lambda crop: crop, "--rules", tmp_path / "rules", "--set", "refine=false"
        )
        check(command, tmp_path, questions(), crop.std())


def test_names_stay_names_and_two_models_share_a_cpp_program(command, tmp_path):
    names = ["*/ int x; /*", "a??/", 'b"\\', "prediction", "#1", "inputs", "größe"]
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(names, 200) for name in names})
    frame.assign(label=frame[names[0]]).to_csv(tmp_path / "rows.csv", index=False)
    command("train", tmp_path / "rows.csv", "--learner", "linear", "--header", "-o", tmp_path / "model")
    for name in ["first", "2nd */"]:
        command(
            "export", tmp_path / "model", "--format", "c", "--name", name, "-o", tmp_path / f"{name[0]}.h"
        )
    (tmp_path / "main.cpp").write_text(
        """#include <cstdio>
        #include "f.h"
        #include "2.h"
        int main() {
            const char *names[] = FIRST_OUTPUT_NAMES;
            float inputs[FIRST_INPUTS] = {}, outputs[X2ND_OUTPUTS];
            first_predict(inputs, outputs);
            x2nd_predict(inputs, outputs);
            for (const char *name : names) std::puts(name);
        }"""
    )
    subprocess.run(["c++", "-std=c++11", *STRICT, "main.cpp"], cwd=tmp_path, check=True)
    assert sorted(subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()) == sorted(names)

    command("export", tmp_path / "model", "--format", "onnx", "-o", tmp_path / "model.onnx")
    assert run_onnx(tmp_path / "model.onnx", frame).max(axis=1).min() > 0.9


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--learner", "recurrent", "--set", "lags=1"], "recurrent"),
        (["--learner", "mlp", "--set", "lateral=true"], "lateral"),
        (["--learner", "linear", "--target", "meter"], "subtract"),
    ],
)
def test_what_cannot_be_exported_is_refused(command, tmp_path, flags, reason):
    teach(command, tmp_path, lambda crop: crop, *flags, rows=400)
    with pytest.raises(AssertionError, match=reason):
        command("export", tmp_path / "model", "--format", "c", "-o", tmp_path / "model.h")


def test_a_smooth_target_with_little_noise_agrees(command, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 2)).round(2), columns=["a", "b"])
    y = frame.a * frame.b + 0.01 * random.normal(size=400)
    frame.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    command("train", tmp_path / "rows.csv", "-o", tmp_path / "model")
    check(command, tmp_path, frame, y.std())
    assert "static const double" in (tmp_path / "model.h").read_text()


@pytest.mark.parametrize("learner", ["auto", "tree", "scorecard"])
def test_detail_that_a_float_would_lose_is_refused(command, tmp_path, learner):
    codes = np.tile([10000001, 10000002, 50000001, 50000002], 100)
    for is_short, rows in [(False, codes), (True, codes // 10000000 * 1000 + codes % 10)]:
        frame = pd.DataFrame({"sku": rows})
        frame.assign(y=np.where(codes % 2, "odd", "even")).to_csv(tmp_path / "rows.csv", index=False)
        command("train", tmp_path / "rows.csv", "--learner", learner, "-o", tmp_path / "model")
        if is_short:
            check(command, tmp_path, frame)
        else:
            with pytest.raises(AssertionError, match="a float cannot"):
                check(command, tmp_path, frame)


def test_a_model_fits_the_bytes_that_it_is_given(command, tmp_path):
    data = ROOT / "benches/data/classification/vehicle.csv"
    command("train", data, "--max-bytes", "6kB", "-o", tmp_path / "model")
    check(command, tmp_path, pd.read_csv(data).iloc[:, :-1])
    (tmp_path / "only.c").write_text(
        '#include "model.h"\nvoid run(float *x, float *y) { model_predict(x, y); }'
    )
    cortex = ["-Os", "-mcpu=cortex-m4", "-mfloat-abi=hard"]
    subprocess.run(["arm-none-eabi-gcc", *cortex, "-c", "only.c"], cwd=tmp_path, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", "only.o"], cwd=tmp_path, text=True)
    assert 4000 < int(sizes.splitlines()[1].split()[3]) <= 6000
    assert json.loads(command("evaluate", data, "--model", tmp_path / "model", "--json"))["accuracy"] > 0.8
    with pytest.raises(AssertionError, match="the smallest model"):
        command(
            "train", data, "--max-bytes", "300", "--learner", "linear", "--header", "-o", tmp_path / "model"
        )


def test_the_commands_of_the_manual_run(binary, tmp_path):
    page = (ROOT / "docs/devices.md").read_text().split("\n## ")[1]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "main.c").write_text(blocks["c"])
    script = f'set -e; seqcog() {{ "{Path(binary).resolve()}" "$@"; }}\n{blocks["sh"]}'
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, text=True) == blocks["text"]
