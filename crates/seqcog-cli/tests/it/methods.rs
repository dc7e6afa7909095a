//! `map`, `select`, and the learners that serve only some jobs.

use std::collections::HashMap;

use crate::{Shell, assert_says, column, table, text_of};

#[test]
fn a_map_keeps_the_classes_apart_and_names_its_columns() {
    let shell = Shell::new();
    let iris = shell.data("classification/iris.csv");
    let nodes = shell.run("map iris.csv -o map.svg --rows").column("node");
    let label = iris.lines().next().and_then(|header| header.rsplit(',').next()).unwrap();
    let mut counts = HashMap::<_, HashMap<_, usize>>::new();
    for (node, label) in nodes.iter().zip(column(&iris, label)) {
        *counts.entry(node).or_default().entry(label).or_default() += 1;
    }
    assert!(counts.values().filter_map(|labels| labels.values().max()).sum::<usize>() >= 140);
    assert_says(&text_of(&shell, "map.svg"), &["petal_length", "setosa"]);

    shell.write("marked.csv", iris.replace("petal_length", "<b>&").replace("setosa", "<i>"));
    shell.run("map marked.csv -o map.svg");
    let picture = text_of(&shell, "map.svg");
    assert!(picture.contains("&lt;b&gt;&amp;") && !picture.contains("<i>"));
    shell.write("empty.csv", "a,b\n");
    assert_says(&shell.refusal("map empty.csv --rows"), &["empty.csv"]);
}

/// How often a row of a class that was left out of training is the more novel of a pair.
#[test]
fn novelty_finds_a_class_that_was_never_seen() {
    let shell = Shell::new();
    let text = shell.data("classification/image-segmentation.csv");
    let (header, rows) = text.split_once('\n').unwrap();
    let class_of = |row: &str| row.rsplit(',').next().unwrap().to_owned();
    let classes = std::collections::BTreeSet::from_iter(rows.lines().map(class_of));
    let area = |unseen: &String| {
        let is_learnt = |(at, row): &(usize, &str)| at % 3 > 0 && class_of(row) != *unseen;
        let (train, test): (Vec<_>, Vec<_>) = rows.lines().enumerate().partition(is_learnt);
        for (name, rows) in [("train.csv", &train), ("test.csv", &test)] {
            shell.write(name, rows.iter().fold(header.to_owned(), |text, (_, row)| text + "\n" + row));
        }
        shell.run("train train.csv --learner linear -o model");
        let scores = shell.run("predict model test.csv --novelty").numbers("novelty");
        let (new, old): (Vec<_>, Vec<_>) =
            test.iter().zip(scores).partition(|((_, row), _)| class_of(row) == *unseen);
        let wins = new.iter().map(|new| old.iter().filter(|old| old.1 < new.1).count());
        wins.sum::<usize>() as f64 / (new.len() * old.len()) as f64
    };
    let mean = classes.iter().map(area).sum::<f64>() / classes.len() as f64;
    assert!(mean >= 0.86, "{mean}");
}

#[test]
fn select_finds_columns_that_matter_only_together() {
    let shell = Shell::new();
    let header = Vec::from_iter((1..=20).map(|at| format!("x{at}"))).join(",") + ",y";
    shell.write(
        "rows.csv",
        table(&header, 400, |_, random| {
            let x = [(); 20].map(|()| random.between(-1.0, 1.0));
            let y = x[0] * x[1] + x[2] * x[3] + 0.1 * random.normal();
            Vec::from_iter(x.iter().chain([&y]).map(|value| format!("{value:.4}"))).join(",")
        }),
    );
    let runs = Vec::from_iter((0..6).map(|seed| shell.run(&format!("select rows.csv --json --seed {seed}"))));
    let found = runs.iter().filter(|run| run.json()["keep"] == serde_json::json!(["x1", "x2", "x3", "x4"]));
    assert!(found.count() >= 4, "{runs:?}");
    for threads in [1, 5] {
        assert_eq!(shell.run(&format!("select rows.csv --json --threads {threads}")).stdout, runs[0].stdout);
    }
    assert_says(
        &shell.run("select rows.csv --ignore x5,x6,x7,x8,x9,x10,x11,x12,x13,x14,x15,x16,x17,x18").stdout,
        &["Keep 4 of 6", "--ignore x19,x20"],
    );
}

#[test]
fn recurrent_carries_its_state_down_a_file() {
    let (shell, mut level, mut inflow) = (Shell::new(), 0.0, 0.0);
    let text = table("inflow,level", 1200, |row, random| {
        inflow = if row % 25 == 0 { random.normal() } else { inflow };
        level += 0.03 * (inflow - level);
        format!("{inflow:.4},{level:.4}")
    });
    shell.write("tank.csv", &text);
    shell.run("train tank.csv --learner recurrent -o model");
    let predictions = shell.run("predict model tank.csv").numbers("prediction");
    let errors = predictions.iter().zip(crate::numbers(&text, "level")).map(|(a, b)| (a - b).powi(2));
    assert!((errors.sum::<f64>() / 1200.0).sqrt() < 0.05);
    let [recurrent, linear] = ["recurrent", "linear"]
        .map(|name| shell.run(&format!("evaluate tank.csv --learner {name} --json")).json()["rmse"].as_f64());
    assert!(recurrent < linear.map(|linear| linear / 3.0), "{recurrent:?} {linear:?}");

    for command in [
        "evaluate tank.csv --learner recurrent --split random",
        "explain model tank.csv",
        "forecast tank.csv --learner recurrent",
    ] {
        assert_says(&shell.refusal(command), &["carries a state"]);
    }
}

#[test]
fn a_learner_refuses_a_task_that_it_cannot_serve() {
    let shell = Shell::new();
    shell.data("classification/iris.csv");
    shell.data("regression/auto-mpg.csv");
    assert_says(&shell.refusal("train iris.csv --learner recurrent -o model"), &["recurrent"]);
    for name in ["tree", "mgm-boost", "perceptron"] {
        assert_says(&shell.refusal(&format!("train auto-mpg.csv --learner {name} -o model")), &[name]);
    }
}

#[test]
fn a_tree_prints_as_rules_that_give_its_answers() {
    let shell = Shell::new();
    shell.data("classification/heart.csv");
    shell.run("train heart.csv --learner tree -o tree");
    shell.write("tree.rules", shell.run("inspect tree --rules").stdout);
    shell.run("train heart.csv --rules tree.rules --learner rules --set refine=false -o read");
    let [own, read] =
        ["tree", "read"].map(|model| shell.run(&format!("predict {model} heart.csv")).column("prediction"));
    assert_eq!(own, read);
}

#[test]
fn recurrent_runs_on_through_an_error_code_and_refuses_time_reversed() {
    let (shell, mut level, mut inflow, mut truth) = (Shell::new(), 0.0, 0.0, Vec::new());
    let text = table("inflow,level", 800, |row, random| {
        inflow = if row % 10 == 0 { random.normal() } else { inflow };
        level += 0.1 * (inflow - level);
        truth.push(level);
        format!("{inflow:.4},{:.4}", if (5..13).contains(&(row % 60)) { -9999.0 } else { level })
    });
    shell.write("tank.csv", text);
    shell.run("train tank.csv --learner recurrent --set units=3 --set lags=2 -o model");
    let errors = shell.run("predict model tank.csv").numbers("prediction").into_iter().zip(truth);
    assert!((errors.skip(50).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 750.0).sqrt() < 0.02);

    shell.write(
        "back.csv",
        table("day,x,y", 28, |row, random| {
            format!("2024-02-{:02},{},{}", 28 - row, random.normal(), random.normal())
        }),
    );
    assert_says(&shell.refusal("train back.csv --learner recurrent -o model"), &["oldest first"]);
}

#[test]
fn select_sees_past_error_codes_and_tries_times() {
    let shell = Shell::new();
    let row = |row: usize, random: &mut seqcog::learner::Random| {
        let (x, noise, hour) = (random.normal(), random.normal(), random.below(24));
        let y = if row % 70 == 9 {
            -99.0
        } else if hour < 12 {
            x
        } else {
            -x
        };
        format!("{x:.3},{noise:.3},2024-03-{:02} {hour:02}:30:00,{y:.3}", 1 + row % 5)
    };
    shell.write("rows.csv", table("x,noise,when,y", 400, row));
    assert_eq!(shell.run("select rows.csv --json").json()["keep"], serde_json::json!(["x", "when"]));
}

#[test]
fn boosting_goes_on_when_its_first_tree_loses_a_rare_class() {
    let shell = Shell::new();
    let row = |_, random: &mut seqcog::learner::Random| {
        let [a, b] = [random.normal(), random.normal()];
        format!("{a:.3},{b:.3},{}", a + b + 2.0 * random.normal() > 4.2)
    };
    shell.write("rows.csv", table("a,b,rare", 2000, row));
    assert!(shell.run("evaluate rows.csv --learner mgm-boost --json").json()["roc_auc"].as_f64() > Some(0.7));
}
