//! Scores that do not flatter, the means to study a learner, and weights.

use std::collections::HashMap;

use seqcog::learner::Random;

use crate::{Shell, assert_says, column, numbers, table, text_of};

#[test]
fn groups_stay_in_one_fold_and_their_coin_flips_score_at_chance() {
    let (shell, mut random) = (Shell::new(), Random::new(7));
    let patients = Vec::from_iter((0..150).map(|_| ([(); 3].map(|()| random.normal()), random.below(2))));
    shell.write(
        "rows.csv",
        table("patient,take,a,b,c,ill", 900, |at, random| {
            let (own, ill) = patients[at % 150];
            let [a, b, c] = own.map(|value| value + 0.01 * random.normal());
            format!("{}{},P{}_{at},{a},{b},{c},{ill}", ["p", "P"][at / 150 % 2], at % 150, at % 150)
        }),
    );
    let by_rows = shell.run("evaluate rows.csv --ignore take --json");
    assert!(by_rows.json()["accuracy"].as_f64() > Some(0.9));
    assert_says(&by_rows.stderr, &["`patient` seems to name", "--group"]);
    assert_says(
        &shell.run("evaluate rows.csv --ignore patient --learner linear").stderr,
        &["`take` seems to name 150 subjects"],
    );

    for flags in ["--group patient --ignore take", "--group take --ignore patient"] {
        let ran = shell.run(&format!("evaluate rows.csv {flags} --repeats 2 --predictions out.csv --json"));
        let (json, out, mut folds) = (ran.json(), text_of(&shell, "out.csv"), HashMap::new());
        for ((row, repeat), fold) in
            numbers(&out, "row").into_iter().zip(column(&out, "repeat")).zip(column(&out, "fold"))
        {
            assert_eq!(*folds.entry(((row as usize - 1) % 150, repeat)).or_insert(fold.clone()), fold);
        }
        assert!(
            folds.len() == 300
                && (0..150).any(|patient| folds[&(patient, "1".into())] != folds[&(patient, "2".into())])
        );
        assert!(
            ["accuracy", "roc_auc"].iter().all(|name| (json[name].as_f64().unwrap() - 0.5).abs() < 0.1),
            "{json}"
        );
        assert!(
            json["folds"].as_array().unwrap().len() == 10
                && json["positive"] == "1"
                && !ran.stderr.contains("seems")
        );
    }
    assert_says(
        &shell.run("evaluate rows.csv --test rows.csv --group patient --learner linear").stderr,
        &["in both tables"],
    );
    shell.write("one.csv", table("site,x,y", 20, |at, _| format!("a,{at},{}", at % 2)));
    assert_says(&shell.refusal("evaluate one.csv --group site"), &["2 groups"]);
}

#[test]
fn a_series_is_scored_on_later_rows_and_a_sorted_file_is_not() {
    let (shell, mut walks) = (Shell::new(), [0.0; 3]);
    let day = |at: usize| format!("{}-{:02}-{:02}", 2000 + at / 336, 1 + at / 28 % 12, 1 + at % 28);
    // Three walks that have nothing to do with each other.
    let series = table("day,a,b,y", 600, |at, random| {
        walks = walks.map(|walk| walk + random.normal());
        format!("{},{},{},{}", day(at), walks[0], walks[1], walks[2])
    });
    let lines: Vec<_> = series.lines().collect();
    shell.write("series.csv", &series);
    shell.write(
        "newest-first.csv",
        Vec::from_iter(lines[..1].iter().chain(lines[1..].iter().rev()).copied()).join("\n"),
    );
    for file in ["series.csv", "series.csv --ignore day", "newest-first.csv"] {
        let ran = shell.run(&format!("evaluate {file} --json --predictions out.csv"));
        assert_says(&ran.stderr, &["depend on their neighbours", "--split random"]);
        let first = numbers(&text_of(&shell, "out.csv"), "row")[0];
        assert!(
            ran.json()["split"] == "time" && first == if file.starts_with("new") { 300.0 } else { 301.0 }
        );
        let mixed = shell.run(&format!("evaluate {file} --json --split random")).json();
        assert!(1.2 * mixed["rmse"].as_f64().unwrap() < ran.json()["rmse"].as_f64().unwrap());
    }

    shell.data("classification/iris.csv");
    shell.write(
        "dated.csv",
        table("day,x,y", 300, |at, random| format!("{},{},{}", day(at), random.normal(), random.normal())),
    );
    shell.write(
        "classes.csv",
        table("day,x,y", 300, |at, random| format!("{},{},c{}", day(at), random.normal(), at / 100)),
    );
    shell.write(
        "by-target.csv",
        table("x,z,y", 300, |at, random| {
            format!("{},{},{at}.5", at as f64 + 9.0 * random.normal(), random.normal())
        }),
    );
    shell.write(
        "by-input.csv",
        table("x,y", 300, |at, random| format!("{},{}", at * at, at as f64 + random.normal())),
    );
    for file in ["iris", "dated", "classes", "by-target", "by-input"] {
        let ran = shell.run(&format!("evaluate {file}.csv --learner linear --json"));
        assert!(
            ran.json()["split"] == "random" && !ran.stderr.contains("neighbour"),
            "{file}: {}",
            ran.stderr
        );
        assert!(file != "iris" || !ran.stderr.contains("note"), "{}", ran.stderr);
    }
    assert_says(
        &shell.run("evaluate dated.csv --split time --learner linear").stdout,
        &["the last 150 of 300 rows"],
    );
}

#[test]
fn a_column_that_gives_the_target_away_is_named() {
    let shell = Shell::new();
    shell.write(
        "rows.csv",
        table("age,refund,reason,left", 200, |at, random| {
            let (age, left) = (random.normal(), random.below(4) == 0);
            format!(
                "{},{},{},{left}",
                age + f64::from(left),
                f64::from(left) * (1.0 + random.normal().abs()),
                if left { format!("r{at}") } else { String::new() }
            )
        }),
    );
    assert_says(
        &shell.run("evaluate rows.csv --learner linear").stderr,
        &["note: `refund`, `reason` alone gives the target away"],
    );
}

#[test]
fn grids_curves_and_noise() {
    let shell = Shell::new();
    shell.write(
        "rows.csv",
        table("a,b,y", 400, |_, random| {
            let [a, b] = [random.normal(), random.normal()];
            format!("{a},{b},{}", a * b + 0.3 * random.normal())
        }),
    );
    for flags in ["", "--test rows.csv"] {
        let json = shell
            .run(&format!("evaluate rows.csv --learner os-elm,linear --set nodes=0,40,41 --json {flags}"))
            .json();
        let mut found = Vec::from_iter(
            json.as_array()
                .unwrap()
                .iter()
                .map(|own| (own["settings"]["nodes"].as_u64(), own["within_noise"] == true)),
        );
        found.sort_unstable();
        assert_eq!(found, [(None, false), (Some(0), false), (Some(40), true), (Some(41), true)]);
    }
    assert_says(
        &shell.run("evaluate rows.csv --learner os-elm --set nodes=0,40").stdout,
        &["os-elm nodes=40 *", "within the noise"],
    );
    let curve = shell.run("evaluate rows.csv --learner os-elm --curve --json").json();
    assert_eq!([0, 1, 2, 3, 4].map(|at| curve[at]["trained_rows"].as_u64().unwrap()), [20, 40, 80, 160, 320]);
    assert!(
        curve[0]["rmse"].as_f64() > curve[2]["rmse"].as_f64()
            && curve[2]["rmse"].as_f64() > curve[4]["rmse"].as_f64()
    );
    assert_says(&shell.refusal("evaluate rows.csv --positive 1"), &["is for classes"]);
    shell.write("mine.csv", "row,line\n");
    assert_says(&shell.refusal("evaluate rows.csv --predictions mine.csv"), &["not replaced"]);
}

#[test]
fn a_threshold_moves_the_labels_and_undefined_scores_say_so() {
    let shell = Shell::new();
    let rows = table("x,y", 200, |_, random| {
        let x = random.normal();
        format!("{x},{}", if x + random.normal() > 1.0 { "ill" } else { "well" })
    });
    shell.write("rows.csv", &rows);
    shell.run("train rows.csv -o m");
    for (flags, label, cut) in
        [("--threshold 0.1", "ill", 0.1), ("--positive WELL --threshold 0.8", "well", 0.8)]
    {
        let ran = shell.run(&format!("predict m rows.csv --probabilities {flags}"));
        assert!(
            ran.column("prediction")
                .iter()
                .zip(ran.numbers(&format!("p_{label}")))
                .all(|(called, chance)| (called == label) == (chance >= cut))
        );
    }
    assert_says(&shell.refusal("predict m rows.csv --positive sick --threshold 0.5"), &["`sick`", "ill"]);
    assert_says(&shell.refusal("predict m rows.csv --threshold 50"), &["from 0 to 1"]);
    shell.run("report m rows.csv -o page.html");
    assert_says(&text_of(&shell, "page.html"), &["ROC curve", "Precision and recall", "calls a row ill"]);

    shell.write("well.csv", rows.replace("ill", "well"));
    let json = shell.run("evaluate well.csv --model m --json").json();
    assert!(json["roc_auc"].is_null() && json["sensitivity"].is_null() && json["specificity"].is_f64());
    assert_says(&shell.run("evaluate well.csv --model m").stdout, &["undefined"]);
}

#[test]
fn each_rows_decision_is_written() {
    let shell = Shell::new();
    shell.data("classification/wine.csv");
    for learner in ["pbl-mcrbfn", "auto", "scorecard"] {
        shell.run(&format!("train wine.csv --learner {learner} --decisions out.csv -o m"));
        let (out, tally) =
            (text_of(&shell, "out.csv"), shell.run("inspect m --json").json()["tally"].clone());
        let mut lines = numbers(&out, "line");
        lines.sort_by(f64::total_cmp);
        assert!(lines.into_iter().eq((2..180).map(f64::from)));
        let count = |word: &str| column(&out, "decision").iter().filter(|own| *own == word).count();
        assert!(tally["skipped"] == count("skipped") && tally["reserved"] == count("reserved"), "{learner}");
    }
    // The first row of each class adds a unit.
    shell.run("train wine.csv --learner pbl-mcrbfn --in-order --decisions out.csv -o m");
    assert!([0, 59, 130].iter().all(|&row| column(&text_of(&shell, "out.csv"), "decision")[row] == "grown"));
}

#[test]
fn for_linear_a_weight_of_two_is_the_row_given_twice() {
    let shell = Shell::new();
    let rows = table("a,w,b,kind,y", 40, |at, random| {
        let (a, b) = (random.normal().exp(), random.normal());
        format!("{a},{},{b},k{},{}", at % 4, random.below(3), a + 3.0 * random.normal())
    });
    let lines = rows
        .lines()
        .enumerate()
        .flat_map(|(at, line)| std::iter::repeat_n(line, if at == 0 { 1 } else { (at - 1) % 4 }));
    shell.write("rows.csv", &rows);
    shell.write("copies.csv", Vec::from_iter(lines).join("\n"));
    let [weighted, copied, plain] = ["rows.csv --weight w", "copies.csv --ignore w", "rows.csv --ignore w"]
        .map(|data| {
            shell.run(&format!("train {data} --learner linear -o m"));
            shell.run("predict m rows.csv").numbers("prediction")
        });
    assert!(
        weighted.iter().zip(&copied).all(|(a, b)| (a - b).abs() < 1e-9)
            && (plain[0] - copied[0]).abs() > 1e-3
    );
    for (cell, cause) in [("-1", "weight must be"), ("", "blank"), ("heavy", "`w`")] {
        shell.write("bad.csv", format!("{rows}1,{cell},1,k1,1\n"));
        assert_says(&shell.refusal("train bad.csv --weight w -o m"), &["line 42", cause]);
    }
}

#[test]
fn weights_in_any_unit_move_every_answer_to_the_weighted_mean() {
    let shell = Shell::new();
    for unit in [1e-6, 1e6] {
        // Rows of 1 are half of all, and have four fifths of the weight.
        shell.write(
            "rows.csv",
            table("x,w,y", 1200, |_, random| {
                let y = random.below(2);
                format!("{},{},{y}", random.normal(), unit * [1.0, 4.0][y])
            }),
        );
        for (command, name) in [
            ("train --task classify", "p_1"),
            ("train --task classify --learner scorecard", "p_1"),
            ("train --task classify --learner rules", "p_1"),
            ("train --task classify --learner gain-rbf", "p_1"),
            ("train --task classify --learner linear", "p_1"),
            ("stream --task classify", "p_1"),
            ("train --task regress", "prediction"),
            ("train --task regress --learner os-elm", "prediction"),
            ("train --task regress --learner linear", "prediction"),
            ("stream --task regress", "prediction"),
        ] {
            shell.run(&format!("{command} rows.csv --weight w -o m"));
            let answers = shell
                .run(&format!("predict m rows.csv {}", if name == "p_1" { "--probabilities" } else { "" }))
                .numbers(name);
            let miss = answers.iter().map(|answer| (answer - 0.8).abs()).sum::<f64>() / 1200.0;
            assert!(miss < 0.05, "{command} in units of {unit}: {miss}");
        }
    }
    shell.run("train rows.csv --weight w --checkpoint c");
    shell.write("more.csv", "x,y\n1,1\n");
    assert_says(&shell.refusal("train more.csv --checkpoint c --resume"), &["need their weights"]);
}

#[test]
fn a_drifting_prior_earns_no_auc_and_shops_that_take_turns_are_a_series() {
    let shell = Shell::new();
    shell.write(
        "drift.csv",
        table("x,y", 3000, |row, random| {
            format!("{},{}", random.normal(), random.unit() < (row as f64 / 3000.0).powi(3))
        }),
    );
    let area =
        shell.run("evaluate drift.csv --learner linear --split time --folds 10 --json").json()["roc_auc"]
            .as_f64();
    assert!((area.unwrap() - 0.5).abs() < 0.06, "{area:?}");

    for (memory, split) in [(0.97, "time"), (0.0, "random")] {
        let mut levels = [0.0; 6];
        let row = |row: usize, random: &mut Random| {
            let (day, shop) = (row / 6, row % 6);
            levels[shop] = memory * levels[shop] + random.normal();
            format!(
                "2024-{:02}-{:02},s{shop},{}",
                1 + day / 28,
                1 + day % 28,
                levels[shop] + (shop * 5 % 6) as f64
            )
        };
        shell.write("shops.csv", table("day,shop,sales", 1200, row));
        assert_eq!(shell.run("evaluate shops.csv --learner linear --json").json()["split"], split);
    }

    let row = |row: usize, random: &mut Random| {
        format!("{}-05-01,{}", 1940 + random.below(60), (row as f64 / 20.0).sin())
    };
    shell.write("born.csv", table("born,y", 300, row));
    shell.run("evaluate born.csv --learner linear --split time --predictions out.csv");
    assert!(numbers(&text_of(&shell, "out.csv"), "row").is_sorted());
}
