//! Small files, each modelled on a way in which online learners fail.

use seqcog::{Task, registry};

use crate::{Ran, Shell, assert_says, column, numbers, with_rows};

/// Trains `model` from the file and from standard input, shuffled and in order, and checks each outcome.
fn each_way(name: &str, flags: &str, check: impl Fn(&Shell, &str, Ran)) {
    for (data, order) in [(name, ""), (name, "--in-order"), ("-", ""), ("-", "--in-order")] {
        let shell = Shell::new();
        let text = shell.case(name);
        check(&shell, &text, shell.pipe(&text, &format!("train {data} -o model {order} {flags}")));
    }
}

fn target(text: &str) -> &str {
    text.lines().next().unwrap().rsplit(',').next().unwrap()
}

fn rmse_of_last(rows: usize, predicted: &[f64], text: &str) -> f64 {
    let truths = numbers(text, target(text));
    assert_eq!(predicted.len(), truths.len());
    (predicted.iter().zip(truths).rev().take(rows).map(|(f, y)| (f - y).powi(2)).sum::<f64>() / rows as f64)
        .sqrt()
}

#[test]
fn awkward_scales_leave_a_linear_fit_at_the_noise() {
    for (name, limit, reported) in [
        ("plain.csv", 0.07, ""),
        ("constant_and_tiny.csv", 0.07, "2 constant"),
        ("duplicate_columns.csv", 0.07, ""),
        ("large_offset.csv", 0.07, ""),
        ("late_column.csv", 0.1, ""),
        ("ramp.csv", 0.1, ""),
        ("outlier_input.csv", 0.1, "was taken for an error code, and read as blank"),
    ] {
        each_way(name, "--learner linear", |shell, text, trained| {
            assert_says(&trained.ok().stderr, &[reported]);
            let rmse =
                rmse_of_last(100, &shell.pipe(text, "predict model -").ok().numbers("prediction"), text);
            assert!(rmse < limit, "{name}: {rmse}");
        });
        let shell = Shell::new();
        let text = shell.case(name);
        let streamed = shell.pipe(&text, "stream - --learner linear --no-tracking -o model").ok();
        let rmse = rmse_of_last(100, &shell.pipe(&text, "predict model -").ok().numbers("prediction"), &text);
        assert!(rmse < limit, "{name} as a stream: {rmse}");
        assert_eq!(
            streamed.stderr.contains("new scales took over"),
            name == "ramp.csv",
            "{}",
            streamed.stderr
        );
    }
}

#[test]
fn training_in_two_parts_equals_one_run() {
    for flags in ["--in-order", "--in-order --learner linear", ""] {
        let shell = Shell::new();
        let text = shell.case("plain.csv");
        shell.run(&format!("train plain.csv -o whole {flags}"));
        for part in [0..130, 130..300] {
            shell
                .pipe(
                    &with_rows(&text, part),
                    &format!("train - -o parts --checkpoint state --resume {flags}"),
                )
                .ok();
        }
        assert!(shell.read("parts") == shell.read("whole"), "{flags}");
        assert_eq!(shell.run("predict state plain.csv").stdout, shell.run("predict whole plain.csv").stdout);
    }
}

#[test]
fn columns_go_by_name_and_far_queries_are_reported() {
    each_way("plain.csv", "", |shell, _, trained| {
        trained.ok();
        let (before, reordered, far) =
            (shell.read("model"), shell.case("plain_reordered.csv"), shell.case("far_queries.csv"));
        assert_eq!(
            shell.pipe(&reordered, "predict model -").ok().stdout,
            shell.run("predict model plain.csv").stdout
        );
        let predicted = shell.pipe(&far, "predict model -").ok();
        assert_eq!(predicted.numbers("prediction").iter().filter(|value| value.is_finite()).count(), 8);
        assert_says(&predicted.stderr, &["rows out of the range"]);
        assert!(shell.read("model") == before);
    });
}

#[test]
fn a_stuck_sensor_does_not_wind_up_forgetting() {
    let shell = Shell::new();
    let text = shell.case("stuck_sensor.csv");
    for flags in ["stuck_sensor.csv", "-", "- --no-tracking"] {
        let predicted = shell
            .pipe(&text, &format!("stream {flags} --learner linear --set forgetting=0.9"))
            .ok()
            .numbers("prediction");
        assert!(
            predicted
                .iter()
                .zip(numbers(&text, target(&text)))
                .rev()
                .take(100)
                .all(|(f, y)| (f - y).abs() < 10.0)
        );
        assert!(rmse_of_last(50, &predicted, &text) < 0.1);
    }
}

#[test]
fn bad_cells_stop_the_run_or_are_counted() {
    each_way("bad_cells.csv", "", |shell, _, trained| {
        assert_says(&trained.error(), &["line 61", "column `c`"]);
        assert!(!shell.path("model").exists());
    });
    each_way("bad_cells.csv", "--skip-bad-rows", |shell, text, trained| {
        assert_says(
            &trained.ok().stderr,
            &["2 cells filled", "3 rows skipped", "1 row without a target", "3 numeric"],
        );
        let predicted = shell.run("predict model bad_cells.csv --skip-bad-rows").numbers("prediction");
        let blanks: Vec<_> =
            (2..).zip(&predicted).filter(|(_, value)| value.is_nan()).map(|(line, _)| line).collect();
        assert_eq!((predicted.len(), blanks), (text.lines().count() - 1, vec![61, 81, 101]));
    });
}

#[test]
fn classes_may_come_sorted_late_or_alone() {
    for name in ["sorted_by_class.csv", "late_class.csv", "one_class.csv"] {
        for learner in ["gain-rbf", "os-elm", "rules"] {
            each_way(name, &format!("--learner {learner}"), |shell, text, trained| {
                trained.ok();
                let (predicted, truths) = (
                    shell.pipe(text, "predict model -").ok().column("prediction"),
                    column(text, target(text)),
                );
                for class in truths.iter().collect::<std::collections::BTreeSet<_>>() {
                    let own: Vec<_> =
                        truths.iter().zip(&predicted).filter(|(truth, _)| *truth == class).collect();
                    let recall =
                        own.iter().filter(|(truth, found)| truth == found).count() as f64 / own.len() as f64;
                    assert!(recall > 0.95, "{learner} on {name}: {class} has {recall}");
                }
            });
        }
    }
}

#[test]
fn tiny_and_degenerate_files_train_each_way() {
    for name in ["three_rows.csv", "same_input.csv", "wide_240.csv"] {
        each_way(name, "", |shell, text, trained| {
            trained.ok();
            let predicted = shell.pipe(text, "predict model -").ok().column("prediction");
            assert!(
                predicted.len() == text.lines().count() - 1 && predicted.iter().all(|cell| !cell.is_empty())
            );
        });
    }
}

/// A number that is not finite would be written as an empty cell.
#[test]
fn every_learner_gets_through_every_file() {
    let (shell, mut failures) = (Shell::new(), Vec::new());
    let regression = [
        "plain",
        "three_rows",
        "constant_and_tiny",
        "duplicate_columns",
        "large_offset",
        "late_column",
        "ramp",
        "outlier_input",
        "stuck_sensor",
    ];
    let classes = ["sorted_by_class", "late_class", "one_class", "same_input", "wide_240"];
    let files = regression
        .map(|name| (name, Task::Regress))
        .into_iter()
        .chain(classes.map(|name| (name, Task::Classify)));
    for (name, task) in files {
        let text = shell.case(&format!("{name}.csv"));
        for learner in registry::all().filter(|entry| entry.tasks.contains(&task)).map(|entry| entry.name) {
            shell.run(&format!("train {name}.csv -o model --in-order --learner {learner}"));
            let queries = if name == "plain" { shell.case("far_queries.csv") } else { text.clone() };
            let extra = if task == Task::Classify { "--probabilities" } else { "" };
            let predicted = shell.pipe(&queries, &format!("predict model - --novelty {extra}")).ok();
            let (labels, units) =
                (predicted.column("prediction"), seqcog::Model::load(shell.path("model")).unwrap().units());
            let fine = match name {
                "one_class" => labels.iter().all(|label| label == "ash"),
                "same_input" if ["os-elm", "linear", "mlp"].contains(&learner) => labels[0] == "yes",
                "same_input" => {
                    units <= 2 && (labels[0] == "yes" || !["auto", "gain-rbf", "rules"].contains(&learner))
                }
                "wide_240" => {
                    labels.iter().any(|label| *label != labels[0])
                        && (units <= 36 || ["os-elm", "gain-trees"].contains(&learner))
                }
                _ => true,
            };
            if !fine || predicted.stdout.lines().any(|line| line.split(',').any(str::is_empty)) {
                failures.push(format!("{learner} on {name}"));
            }
        }
    }
    assert_eq!(failures, [""; 0]);
}
