//! Lags, targets by key, fleets and `monitor`, on a made-up plant.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use seqcog::learner::Random;

use crate::{Ran, Shell, assert_says, with_rows};

/// Rows of `heat`, `flow` and a target that follows the heat so many rows late.
fn plant(rows: usize, delay: usize, seed: u64) -> Vec<[f64; 3]> {
    let (mut random, mut all) = (Random::new(seed), Vec::<[f64; 3]>::new());
    for row in 0..rows {
        let [heat, flow] = [(); 2].map(|()| (100.0 * random.normal()).round() / 100.0);
        let arriving =
            if delay == 0 { heat } else { all.get(row.wrapping_sub(delay)).map_or(0.0, |then| then[0]) };
        all.push([
            heat,
            flow,
            ((10.0 + 2.0 * arriving + flow + 0.1 * random.normal()) * 1000.0).round() / 1000.0,
        ]);
    }
    all
}

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    [header.to_owned()].into_iter().chain(rows).map(|line| line + "\n").collect()
}

fn plain(rows: &[[f64; 3]]) -> String {
    table("heat,flow,y", rows.iter().map(|[heat, flow, y]| format!("{heat},{flow},{y}")))
}

fn rmse(predictions: &[f64], rows: &[[f64; 3]]) -> f64 {
    assert_eq!(predictions.len(), rows.len());
    (predictions.iter().zip(rows).map(|(value, row)| (value - row[2]).powi(2)).sum::<f64>()
        / rows.len() as f64)
        .sqrt()
}

/// The output of a run in two parts, the second of which is given the whole file again, is that of a run in one.
#[track_caller]
fn assert_resumes(text: &str, arguments: &str, whole: &Ran) {
    let (shell, command) = (Shell::new(), format!("{arguments} --checkpoint state --resume --skip-seen"));
    let first = shell.pipe(&with_rows(text, 0..text.lines().count() * 3 / 5), &command).ok().stdout;
    let second = shell.pipe(text, &command).ok().stdout;
    assert!(first + second.split_once('\n').unwrap().1 == whole.stdout);
}

#[test]
fn a_lag_is_found_named_and_carried_down_a_file() {
    let (shell, rows, fresh) = (Shell::new(), plant(700, 7, 1), plant(100, 7, 2));
    let ran = shell.pipe(&plain(&rows), "stream - -o model").ok();
    assert!(rmse(&ran.numbers("prediction")[200..], &rows[200..]) < 0.15, "{}", ran.stderr);
    assert_says(&ran.stderr, &["heat at 7"]);
    assert_says(&shell.run("inspect model").stdout, &["heat[t-7]"]);
    assert_resumes(&plain(&rows), "stream -", &ran);

    let predict = |text: &str, flags: &str| {
        shell.pipe(text, &format!("predict model -{flags}")).ok().numbers("prediction")
    };
    let (answers, alone) = (predict(&plain(&fresh), ""), predict(&plain(&fresh), " --no-lags"));
    assert!(rmse(&answers[32..], &fresh[32..]) < 0.4 && (1.5..2.6).contains(&rmse(&alone, &fresh)));
    assert_eq!(answers, predict(&plain(&Vec::from_iter(fresh.iter().map(|row| [row[0], row[1], 0.0]))), ""));
    assert_eq!(predict(&plain(&fresh[50..51]), ""), [alone[50]]);
    assert_says(&shell.pipe(&plain(&fresh), "explain model -").ok().stdout, &["heat[t-7]"]);
}

#[test]
fn a_weak_lag_that_the_first_rows_cannot_show_is_taken_up_later() {
    let mut random = Random::new(1);
    let x = Vec::from_iter((0..3030).map(|_| random.normal()));
    let row = |at: usize| format!("{},{}", x[at], x[at - 2] + 0.3 * x[at - 25] + 0.7 * random.normal() > 0.0);
    let ran = Shell::new().pipe(&table("x,y", (30..x.len()).map(row)), "stream - --learner linear").ok();
    assert_says(&ran.stderr, &["x at 2, 25\n"]);
}

#[test]
fn rows_without_a_target_feed_the_lags_and_classes_have_them_too() {
    let (shell, rows) = (Shell::new(), plant(1600, 3, 1));
    let label = |y: f64| if y > 10.0 { "high" } else { "low" };
    let row = |(at, &[heat, flow, y]): (usize, &[f64; 3])| {
        format!("{heat},{flow},{}", if at % 4 == 0 { label(y) } else { "" })
    };
    let labels = shell
        .pipe(&table("heat,flow,y", rows.iter().enumerate().map(row)), "stream - --delay 5")
        .ok()
        .column("prediction");
    assert!(labels.iter().zip(&rows).skip(1000).filter(|(given, row)| *given == label(row[2])).count() > 540);
}

#[test]
fn lags_that_do_not_help_change_nothing() {
    let (shell, text) = (Shell::new(), plain(&plant(500, 0, 1)));
    assert_eq!(
        shell.pipe(&text, "stream - -o model").ok().stdout,
        shell.pipe(&text, "stream - --no-lags").ok().stdout
    );
    assert!(shell.run("inspect model --json").json()["lagged"].is_null());
}

/// Every row is asked under its number, and every other one labelled up to 40 rows later.
fn keyed(rows: &[[f64; 3]]) -> String {
    let (mut random, mut lines, mut at_lab) = (Random::new(1), Vec::new(), Vec::new());
    for (at, [heat, flow, _]) in rows.iter().enumerate() {
        lines.push(format!("{at},{heat},{flow},"));
        at_lab.extend((at % 2 == 0).then(|| (at, at + random.below(40))));
        lines.extend(
            at_lab.extract_if(.., |(_, due)| *due == at).map(|(key, _)| format!("{key},,,{}", rows[key][2])),
        );
    }
    table("id,heat,flow,y", lines.into_iter())
}

#[test]
fn late_targets_are_scored_and_banded_by_what_was_said_at_the_time() {
    let (rows, command) = (plant(1600, 2, 1), "stream - --key id --interval 0.9 --learner linear");
    let text = keyed(&rows);
    let ran = Shell::new().pipe(&text, command).ok();
    let [keys, predictions, lower, upper] =
        ["id", "prediction", "lower", "upper"].map(|name| ran.numbers(name));
    let (mut said, mut squares, mut held) = (vec![None; rows.len()], Vec::new(), Vec::new());
    for (line, key) in keys.into_iter().map(|key| key as usize).enumerate() {
        let Some(asked) = said[key].replace(line) else { continue };
        assert!(predictions[line].is_nan());
        squares.extend(Some((predictions[asked] - rows[key][2]).powi(2)).filter(|square| !square.is_nan()));
        held.extend((key > 400).then(|| f64::from((lower[asked]..=upper[asked]).contains(&rows[key][2]))));
    }
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let reported: f64 =
        ran.stderr.split("RMSE").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(
        (reported / mean(&squares).sqrt() - 1.0).abs() < 1e-3 && mean(&squares[300..]) < 0.02,
        "{}",
        ran.stderr
    );
    assert!((0.86..0.96).contains(&mean(&held)), "{}", mean(&held));
    assert_resumes(&text, command, &ran);
}

#[test]
fn an_unknown_or_repeated_key_gets_a_note_and_teaches_nothing() {
    let shell = Shell::new();
    let text = "id,x,y\na,1,\nb,2,\nb,3,\nz,,99.5\nb,,3.5\nb,3,77.5\na,1,1.5\n";
    let ran = shell.pipe(text, "stream - --key id --learner linear -o model").ok();
    assert_says(
        &ran.stderr,
        &["`b` is repeated", "`z` is not that of a waiting row", "`b` has had its target"],
    );
    let model = seqcog::Model::load(shell.path("model")).unwrap();
    assert_eq!((ran.column("id").len(), model.rows_seen(), model.target_means()), (7, 2, &[2.5][..]));
}

/// Twelve machines that start one after another, each with `offset` times its number added to its target.
fn fleet(offset: f64) -> (String, Vec<[f64; 3]>, Vec<usize>) {
    let (mut lines, mut rows, mut ages) = (Vec::new(), Vec::new(), Vec::new());
    let plants = Vec::from_iter((0..12).map(|seed| plant(80, 0, seed)));
    for (time, machine) in (0..400).flat_map(|time: usize| (0..12).map(move |machine| (time, machine))) {
        if let Some(age) = time.checked_sub(25 * machine).filter(|&age| age < 80) {
            let [heat, flow, y] = plants[machine][age];
            rows.push([heat, flow, y + offset * machine as f64]);
            lines.push(format!("m{machine},{heat},{flow},{}", y + offset * machine as f64));
            ages.push(age);
        }
    }
    (table("machine,heat,flow,y", lines.into_iter()), rows, ages)
}

#[test]
fn each_machine_has_its_own_state_and_a_new_one_starts_from_its_like() {
    let (shell, command) = (Shell::new(), "stream - --by machine --learner linear");
    for (offset, ages_scored, most) in [(0.0, 0..4, 0.4), (30.0, 10..80, 0.3)] {
        let (text, rows, ages) = fleet(offset);
        let ran = shell.pipe(&text, &format!("{command} -o model")).ok();
        let scored = (300..rows.len()).filter(|&at| ages_scored.contains(&ages[at]));
        let predictions = ran.numbers("prediction");
        let (answers, truths): (Vec<_>, Vec<_>) = scored.map(|at| (predictions[at], rows[at])).unzip();
        assert!(
            rmse(&answers, &truths) < most && ran.column("machine")[0] == "m0",
            "{}",
            rmse(&answers, &truths)
        );
        assert!(rmse(&shell.pipe(&text, "predict model -").ok().numbers("prediction"), &rows) < 0.3);
        assert_resumes(&text, command, &ran);
    }
    shell.pipe(&fleet(0.0).0, &format!("{command} --checkpoint state")).ok();
    assert_says(
        &shell.pipe("heat,flow,y\n1,2,3\n", "stream - --checkpoint state --resume").error(),
        &["no column `machine`"],
    );
    assert_says(&shell.pipe(&fleet(0.0).0, "train - --checkpoint state --resume").error(), &["fleet"]);
}

#[test]
fn machines_share_their_classes_and_take_labels_by_key() {
    let lines = plant(600, 0, 1).into_iter().enumerate().flat_map(|(at, [heat, flow, y])| {
        let class = ["low", "middle", "high"][usize::from(y > 9.0) + usize::from(y > 11.0)];
        [format!("m{},{at},{heat},{flow},", at / 60), format!(",{at},,,{class}")]
    });
    let (text, command) =
        (table("machine,id,heat,flow,y", lines), "stream - --by machine --key id --probabilities");
    let ran = Shell::new().pipe(&text, command).ok();
    let (said, truths) = (ran.column("prediction"), crate::column(&text, "y"));
    assert!((600..1200).step_by(2).filter(|&at| said[at] == truths[at + 1]).count() > 255, "{}", ran.stderr);
    assert_resumes(&text, command, &ran);
}

#[test]
fn a_fault_raises_an_alarm_until_it_is_accepted() {
    let (shell, mut rows) = (Shell::new(), plant(1500, 0, 1));
    rows[700..].iter_mut().for_each(|row| row[1] += 6.0);
    let sensors = |rows: &[[f64; 3]]| {
        table("site,heat,flow", rows.iter().map(|[heat, flow, _]| format!("a,{heat},{flow}")))
    };
    let ran = shell.pipe(&sensors(&rows[..1200]), "monitor - --checkpoint state --plot score.svg").ok();
    let (alarms, scores) = (ran.numbers("alarm"), ran.numbers("score"));
    assert!(
        alarms[..700].iter().all(|&alarm| alarm == 0.0) && alarms[710..].iter().all(|&alarm| alarm == 1.0)
    );
    assert!(alarms.iter().zip(scores).all(|(&alarm, score)| (alarm == 1.0) == (score > 1.0)));
    assert_eq!([&ran.column("cause")[600], &ran.column("cause")[1100]], ["", "flow"]);
    assert_says(&ran.stderr, &["site (text)", "--resume --accept"]);
    assert_says(&String::from_utf8(shell.read("score.svg")).unwrap(), &["threshold"]);
    assert_resumes(&sensors(&rows[..1200]), "monitor -", &ran);

    let later = |flags: &str| {
        shell.pipe(&sensors(&rows[1200..]), &format!("monitor - --checkpoint state --resume{flags}")).ok()
    };
    assert_eq!(
        [later(""), later(" --accept")].map(|ran| ran.numbers("alarm").iter().sum::<f64>()),
        [300.0, 0.0]
    );
    assert_says(&shell.refusal("inspect state"), &["monitor"]);
}

#[test]
fn machines_are_monitored_apart() {
    let rows = plant(400, 0, 1).into_iter().enumerate();
    let text = table(
        "pump,heat",
        rows.map(|(at, row)| {
            format!("p{},{}", at % 2, row[0] + (at % 2 * if at > 300 { 20 } else { 50 }) as f64)
        }),
    );
    let ran = Shell::new().pipe(&text, "monitor - --by pump --normal-rows 100").ok();
    assert_eq!(ran.numbers("alarm"), Vec::from_iter((0..400).map(|at| f64::from(at > 300 && at % 2 == 1))));
    assert_resumes(&text, "monitor - --by pump --normal-rows 100", &ran);
}

#[test]
fn predict_answers_a_pipe_row_by_row() {
    let shell = Shell::new();
    shell.pipe(&plain(&plant(100, 0, 1)), "train - --learner linear -o model").ok();
    let mut child =
        shell.command("predict model -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut feed, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines().skip(1));
    writeln!(feed, "heat,flow").unwrap();
    for heat in [0.5, 1.5, -1.0] {
        writeln!(feed, "{heat},0").unwrap();
        assert!((answers.next().unwrap().unwrap().parse::<f64>().unwrap() - 10.0 - 2.0 * heat).abs() < 0.1);
    }
    drop(feed);
    assert!(child.wait().unwrap().success());
}
