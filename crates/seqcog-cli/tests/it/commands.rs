use std::io::{BufRead, BufReader};

use crate::{Shell, assert_says, column, with_rows};

fn with_iris_model() -> (Shell, String) {
    let shell = Shell::new();
    let text = shell.data("classification/iris.csv");
    shell.run("train iris.csv -o model");
    (shell, text)
}

#[test]
fn training_says_what_it_did_and_repeats_exactly() {
    let shell = Shell::new();
    shell.data("regression/abalone.csv");
    let trained = shell.run("train abalone.csv -o first");
    assert_says(
        &trained.stderr,
        &["rings: regression", "7 numeric", "sex (3 levels)", "4,177", "reserved", "cuts", "kB"],
    );
    shell.run("train abalone.csv -o second");
    shell.run("train abalone.csv -o third --seed 1");
    assert!(
        trained.stdout.is_empty()
            && shell.read("first") == shell.read("second")
            && shell.read("first") != shell.read("third")
    );
}

#[test]
fn the_image_segmentation_model_is_small() {
    let shell = Shell::new();
    shell.data("classification/image-segmentation.csv");
    for (learner, bytes) in [("gain-rbf", 40_000), ("auto", 120_000)] {
        shell.run(&format!("train image-segmentation.csv -o model --learner {learner}"));
        assert!(shell.read("model").len() < bytes, "{learner}");
    }
}

#[test]
fn predict_takes_columns_in_any_order_and_case() {
    let (shell, _) = with_iris_model();
    let rows =
        "note, PETAL_WIDTH ,petal_length,sepal_width,Sepal_Length\n=x,0.2,1.4,3.5,5.1\ny,2.3,6.0,,6.9\n";
    let predicted = shell.pipe(rows, "predict model - --probabilities --keep note").ok();
    assert!(predicted.stdout.starts_with("note,prediction,p_setosa,p_versicolor,p_virginica\n"));
    assert_eq!(
        (predicted.column("prediction"), predicted.column("note")),
        (vec!["setosa".into(), "virginica".into()], vec!["'=x".into(), "y".into()])
    );
    let total: f64 =
        ["p_setosa", "p_versicolor", "p_virginica"].map(|name| predicted.numbers(name)[1]).iter().sum();
    assert!((total - 1.0).abs() < 1e-12);
    assert!(
        shell
            .pipe(rows, "predict model - --keep note --format jsonl")
            .ok()
            .stdout
            .starts_with(r#"{"note":"=x","prediction":"setosa"}"#)
    );
}

#[test]
fn a_file_with_no_header_goes_by_position() {
    let shell = Shell::new();
    let text = shell.data("classification/iris.csv");
    let rows = |keep: fn(&str, &str) -> String| {
        text.lines()
            .skip(1)
            .map(|line| line.rsplit_once(',').unwrap())
            .map(|(inputs, label)| keep(inputs, label) + "\n")
            .collect::<String>()
    };
    let (class_first, inputs_only) =
        (rows(|inputs, label| format!("{label},{inputs}")), rows(|inputs, _| inputs.into()));
    shell.run("train iris.csv -o named");
    shell.pipe(&class_first, "train - -o numbered --target 1").ok();
    let expected = shell.run("predict named iris.csv").stdout;
    for (rows, model) in [(&class_first, "numbered"), (&inputs_only, "numbered"), (&inputs_only, "named")] {
        assert_eq!(shell.pipe(rows, &format!("predict {model} -")).ok().stdout, expected);
    }
    assert_eq!(shell.pipe(&class_first, "predict named - --target 1").ok().stdout, expected);
    assert_says(&shell.pipe("1,2\n3,4\n", "predict named -").error(), &["no header", "2 columns"]);
}

#[test]
fn labels_keep_their_spelling() {
    let shell = Shell::new();
    let rows: String =
        (0..60).map(|row| format!("{}.{row},{}\n", row % 3 * 5, ["01", "1", "-1"][row % 3])).collect();
    shell.write("codes.csv", format!("x,code\n{rows}"));
    shell.run("train codes.csv -o model");
    assert_eq!(shell.run("predict model codes.csv").column("prediction")[..3], ["01", "1", "-1"]);
    assert_says(
        &shell.pipe("x,y\n1,Yes\n2,yes \n3,no\n", "train - -o model").ok().stderr,
        &["`Yes` and `yes`", "2 classes"],
    );
    assert_says(
        &shell.pipe("x,y\n1,Yes\n2,yes\n3,no\n", "train - -o model --keep-case").ok().stderr,
        &["3 classes"],
    );
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let shell = Shell::new();
    shell.write("odd.csv", "a\u{1b}[2J,y\n1,\u{9b}31m\n2,b\u{7}\n3,b\u{7}\n4,\u{9b}31m\n");
    for command in [
        "train odd.csv -o model",
        "evaluate odd.csv",
        "evaluate odd.csv --json",
        "inspect model",
        "train odd.csv -o m --target z",
    ] {
        let ran = shell.pipe("", command);
        assert!(!(ran.stdout + &ran.stderr).contains(|c: char| c.is_control() && c != '\n'), "{command}");
    }
}

#[test]
fn evaluate_scores_a_test_file_as_predict_answers_it() {
    let shell = Shell::new();
    let text = shell.data("classification/heart.csv");
    let test = with_rows(&text, 180..270);
    shell.write("train.csv", with_rows(&text, 0..180));
    shell.write("test.csv", &test);
    shell.run("train train.csv -o model");
    let truths = column(&test, text.lines().next().unwrap().rsplit(',').next().unwrap());
    let right = shell
        .run("predict model test.csv")
        .column("prediction")
        .iter()
        .zip(&truths)
        .filter(|(a, b)| a == b)
        .count();
    for command in ["evaluate train.csv --test test.csv --json", "evaluate test.csv --model model --json"] {
        let ran = shell.run(command);
        assert_eq!(ran.json()["accuracy"], right as f64 / 90.0, "{command}");
        assert!(
            ran.json()["baseline"]["accuracy"].as_f64().unwrap() < 0.7 && !ran.stderr.contains("flatter")
        );
    }
    assert_says(&shell.run("evaluate train.csv --model model").stderr, &["flatter"]);
    assert_says(
        &shell.run("evaluate heart.csv").stdout,
        &["balanced accuracy", "geometric mean", "log loss", "baseline", "predicted"],
    );
}

#[test]
fn evaluate_ranks_every_learner_that_can_do_the_task() {
    let shell = Shell::new();
    shell.case("plain.csv");
    let results = shell.run("evaluate plain.csv --learner all --folds 2 --json").json();
    let errors: Vec<_> =
        results.as_array().unwrap().iter().map(|result| result["rmse"].as_f64().unwrap()).collect();
    // These rows are in no order of time.
    let regressors = seqcog::registry::all()
        .filter(|entry| entry.tasks.contains(&seqcog::Task::Regress) && !entry.is_recurrent())
        .count();
    assert!(errors.len() == regressors && errors.is_sorted() && errors[0] < 0.06);
    assert_says(
        &shell.run("evaluate plain.csv --learner linear,os-elm --set nodes=7").stdout,
        &["R²", "rows/s", "baseline (mean)", " 7 "],
    );
}

#[test]
fn learners_are_listed_with_their_settings() {
    let shell = Shell::new();
    assert_eq!(
        shell.run("learners --json").json().as_array().unwrap().len(),
        seqcog::registry::all().count()
    );
    assert_says(&shell.run("learners").stdout, &["gain-rbf", "mcit2fis"]);
    assert_says(&shell.run("learners OS-ELM").stdout, &["nodes", "128", "Liang"]);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (shell, text) = with_iris_model();
    shell.write("long.csv", text.clone() + &text.split_once('\n').unwrap().1.repeat(200));
    for command in [
        "predict model long.csv --probabilities",
        "stream long.csv --learner linear --no-tracking --probabilities",
    ] {
        let mut child = shell.command(command).spawn().unwrap();
        assert!(
            BufReader::new(child.stdout.take().unwrap())
                .lines()
                .next()
                .unwrap()
                .unwrap()
                .starts_with("prediction")
        );
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
