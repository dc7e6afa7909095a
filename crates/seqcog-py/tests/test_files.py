"""Models, checkpoints and pickles, and their exchange with the command."""

import io
import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import seqcog
from seqcog import Classifier, Regressor


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False]),
        np.array([3, -1], np.int8),
        np.array([2**62, 2**62 + 1]),
        np.array([2.0, 10.0]),
        np.array(["1", "2"]),
        np.array(["a", "A"], object),
    ],
    ids=repr,
)
def test_labels_keep_their_type(labels, tmp_path):
    X, y = np.arange(40.0).reshape(-1, 1), labels.repeat(20)
    model = Classifier("linear").fit(X, y)
    model.save(tmp_path / "model")
    for same in [model, seqcog.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]:
        assert_array_equal(same.predict(X[[0, -1]]), labels, strict=True)
        assert_array_equal(same.classes_, np.sort(labels), strict=True)


def test_the_command_and_python_make_the_same_model(command, iris, iris_path, tmp_path):
    X, y = iris
    command("train", iris_path, "-o", tmp_path / "theirs", "--learner", "os-elm", "--set", "nodes=20")
    theirs, ours = Classifier.load(tmp_path / "theirs"), Classifier("os-elm", nodes=20).fit(X, y)
    assert theirs.get_params() == ours.get_params()
    assert_allclose(theirs.predict_proba(X), ours.predict_proba(X), rtol=0, atol=1e-12)
    with pytest.raises(ValueError, match="task is to classify"):
        Regressor.load(tmp_path / "theirs")


def test_the_command_reads_a_model_of_a_frame(command, pumps, tmp_path):
    frame, wear = pumps
    model = Regressor().fit(frame, wear)
    model.save(tmp_path / "model")
    frame.to_csv(tmp_path / "pumps.csv", index=False)
    output = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", tmp_path / "pumps.csv")))
    assert_allclose(output.prediction, model.predict(frame), rtol=1e-6)


@pytest.mark.parametrize("labels", [[0, 1], [True, False], ["01", "02"]], ids=repr)
def test_labels_from_a_file_get_their_natural_type(labels, command, tmp_path):
    frame = pd.DataFrame({"x": np.arange(40) / 7, "y": np.repeat(labels, 20)})
    frame.to_csv(tmp_path / "data.csv", index=False)
    command("train", tmp_path / "data.csv", "-o", tmp_path / "model", "--learner", "linear")
    predictions = seqcog.load(tmp_path / "model").predict(frame.iloc[[0, -1]]).tolist()
    assert repr(predictions) == repr(labels)


def test_learning_goes_back_and_forth(command, iris, iris_path, tmp_path):
    path = tmp_path / "checkpoint"
    command("train", iris_path, "--checkpoint", path, "--learner", "os-elm")
    model = seqcog.load(path).partial_fit(*iris)
    model.save_checkpoint(path)
    command("train", iris_path, "--checkpoint", path, "--resume")
    assert seqcog.load(path).n_samples_seen_ == 450
    with pytest.raises(FileExistsError, match="is a checkpoint"):
        model.save(path)


def test_only_what_can_go_on_learning_holds_rows(iris, tmp_path):
    X, y = iris[0] + np.random.default_rng(0).normal(0, 0.01, iris[0].shape), iris[1]
    cell = np.sort(X.iloc[:, 0])[75].tobytes()
    model = Classifier("os-elm").fit(X, y)
    model.save(tmp_path / "model")
    model.save_checkpoint(tmp_path / "checkpoint")
    assert cell not in (tmp_path / "model").read_bytes() + pickle.dumps(model)
    assert cell in (tmp_path / "checkpoint").read_bytes()
    with pytest.raises(ValueError, match="save_checkpoint"):
        pickle.loads(pickle.dumps(model)).partial_fit(X, y)
    assert cell in pickle.dumps(model.partial_fit(X, y))


def test_bad_files_are_ordinary_errors(iris, iris_path, tmp_path):
    path = tmp_path / "model"
    with pytest.raises(FileNotFoundError, match="model"):
        seqcog.load(path)
    with pytest.raises(ValueError, match="not a seqcog model"):
        seqcog.load(iris_path)
    Classifier("linear").fit(*iris).save(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        seqcog.load(path)


def test_saving_replaces_only_a_file_of_its_own_kind(iris, tmp_path):
    model, path = Classifier("linear").fit(*iris), tmp_path / "file"
    for save, other in [(model.save, model.save_checkpoint), (model.save_checkpoint, model.save)]:
        path.write_text("a,b\n1,2\n")
        with pytest.raises(FileExistsError, match="not a seqcog"):
            save(path)
        assert path.read_text() == "a,b\n1,2\n"
        path.write_text("")
        save(path)
        save(path)
        with pytest.raises(FileExistsError):
            other(path)
    assert [*tmp_path.iterdir()] == [path]


def test_a_checkpoint_that_the_command_holds_is_not_written(binary, iris, tmp_path):
    model, path = Classifier("linear").fit(*iris), tmp_path / "state"
    arguments = [binary, "stream", "-", "--checkpoint", path]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stream:
        stream.stdin.write(b"x,y\n1.5,2.5\n")
        stream.stdin.flush()
        assert stream.stdout.readline() == b"prediction\n"
        with pytest.raises(OSError, match="another process"):
            model.save_checkpoint(path)
        stream.communicate()
    model.save_checkpoint(path)
    assert seqcog.load(path).n_samples_seen_ == 150
