//! What the commands make of a file: which rows count, what `NA` and a unit mean, and each format's own types.

use std::path::Path;

use seqcog::file::File;

use crate::{Shell, assert_says};

/// A shell that holds the `table` crate's everyday files.
fn everyday() -> Shell {
    let (shell, folder) =
        (Shell::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../table/tests/files/everyday"));
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), shell.0.path().join(entry.file_name())).unwrap();
    }
    shell
}

/// CSV text with 90 rows.
fn table(header: &str, row: impl Fn(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((0..90).map(row)).map(|line| line + "\n").collect()
}

/// Trains a quick learner into `m`, and describes the model.
fn trained(shell: &Shell, arguments: &str) -> serde_json::Value {
    shell.run(&format!("train {arguments} --learner linear -o m"));
    shell.run("inspect m --json").json()
}

fn labels(model: &serde_json::Value) -> usize {
    model["labels"].as_array().unwrap().len()
}

fn brands(row: usize) -> String {
    format!("{},{},{}.5", ["Shell", "BP", "# 2 fuel"][row % 3], row % 7, row % 7 + 10 * (row % 3))
}

#[test]
fn each_row_of_data_gets_one_answer() {
    let shell = Shell::new();
    shell.write("train.csv", table("brand,x,y", brands));
    trained(&shell, "train.csv");
    for rows in
        [",|BP,1|BP,5", "BP,1|,|BP,5", "BP,1|BP,5|,", "BP,1|BP,5|Total,3", "BP,1|# 2 fuel,||# paused|BP,5"]
    {
        shell.write("test.csv", format!("brand,x\n{}\n", rows.replace('|', "\n")));
        let expected = rows.split('|').filter_map(|row| Some(row.split_once(',')?.1));
        let ran = shell.run("predict m test.csv --keep x");
        assert_eq!(ran.column("x"), expected.collect::<Vec<_>>());
        assert!(ran.numbers("prediction").iter().all(|prediction| prediction.is_finite()));
        assert_eq!(shell.run("explain m test.csv --json").stdout.lines().count(), 3);
    }
}

#[test]
fn a_first_or_only_row_is_answered_whatever_it_looks_like() {
    let shell = Shell::new();
    shell.write(
        "fuel.csv",
        table("brand,x,y", |row| format!("{},{row} kg,{row}.5", ["BP", "Total"][row % 2])),
    );
    trained(&shell, "fuel.csv");
    for (rows, count) in [("BP,-\nBP,1 kg\nBP,2 kg\n", 3), ("--,\nBP,1 kg\n", 2), ("Total,5 kg\n", 1)] {
        let ran = shell.pipe(&format!("brand,x\n{rows}"), "predict m - --skip-bad-rows").ok();
        let predictions = ran.numbers("prediction");
        assert!(predictions.len() == count && predictions[count - 1].is_finite(), "{ran:?}");
    }
}

#[test]
fn a_stream_answers_comments_and_totals_but_nothing_learns_or_scores_them() {
    let shell = Shell::new();
    shell.write("log.csv", table("brand,x,y", brands) + ",,\n# paused,,\nTotal,267,1212\n");
    assert_eq!(trained(&shell, "log.csv")["rows_seen"], 90);
    assert_eq!(shell.run("evaluate log.csv --model m --json").json()["rows"], 90);
    assert_eq!(shell.run("stream log.csv --learner linear -o m").column("prediction").len(), 93);
    assert_eq!(shell.run("inspect m --json").json()["rows_seen"], 90);
}

fn regions(classes: [&'static str; 3]) -> String {
    table("x,region", |row| format!("{},{}", 10 * (row % 3) + row % 4, classes[row % 3]))
}

#[test]
fn na_beside_codes_is_asked_about_and_then_remembered() {
    let shell = Shell::new();
    for classes in [["NA", "EU", "APAC"], ["\"NA\"", "\"EU\"", "\"APAC\""], ["NA", "\"EU\"", "APAC"]] {
        shell.write("sales.csv", regions(classes));
        for command in ["train sales.csv -o m", "stream sales.csv", "evaluate sales.csv"] {
            assert_says(
                &shell.refusal(command),
                &["line 2", "`NA` in `region`", "--na missing or --na text"],
            );
        }
    }
    assert_eq!(labels(&trained(&shell, "sales.csv --na missing")), 2);
    assert_eq!(labels(&trained(&shell, "sales.csv --na text")), 3);
    assert_eq!(shell.run("evaluate sales.csv --model m --json").json()["rows"], 90);

    trained(&shell, "sales.csv --na text --target x --task regress");
    let predictions = shell.pipe("region,id\nNA,1\n,2\n", "predict m -").ok().numbers("prediction");
    assert!(predictions[0] < 4.0 && predictions[1] > 6.0, "{predictions:?}");
}

#[test]
fn na_that_sorts_last_is_asked_about_too() {
    let shell = Shell::new();
    let rows = ["1,APAC\n", "2,EU\n", "3,NA\n"].map(|row| row.repeat(1000)).concat();
    assert_says(
        &shell.pipe(&format!("x,region\n{rows}"), "train - --learner linear -o m").error(),
        &["line 2002"],
    );
}

#[test]
fn na_as_r_writes_it_is_missing() {
    let shell = Shell::new();
    for file in [
        regions(["NA", "\"EU\"", "\"APAC\""]),
        regions(["NA", "adelie", "gentoo"]),
        regions(["NA", "TRUE", "FALSE"]),
        regions(["NA", "EU", "APAC"]) + "NA,EU\n",
        regions(["EU", "EU", "APAC"]) + "1,NA\n",
    ] {
        shell.write("r.csv", file);
        assert_eq!(labels(&trained(&shell, "r.csv")), 2);
    }
    assert_says(&shell.run("train r.csv --learner linear -o m").stderr, &["on 1 row", "--na text"]);
}

#[test]
fn a_model_keeps_to_its_units() {
    let shell = Shell::new();
    let masses = |unit: &str, currency: &str| {
        table("mass,cost", |row| format!("{} {unit},{currency}{}.5", row % 20, 3 * (row % 20)))
    };
    shell.write("kg.csv", masses("kg", "$"));
    shell.write("lb.csv", masses("lb", "$"));
    shell.write("euros.csv", masses("kg", "€"));
    shell.write("usd.csv", masses("kg", "USD "));
    shell.run("train kg.csv --learner linear -o m --checkpoint c");
    for command in [
        "predict m lb.csv --skip-bad-rows",
        "explain m lb.csv",
        "stream lb.csv --checkpoint c --resume",
        "evaluate kg.csv --learner linear --test lb.csv",
    ] {
        assert_says(&shell.refusal(command), &["lb.csv, line 2: `mass` is in lb here, but was learnt in kg"]);
    }
    assert_says(&shell.refusal("evaluate euros.csv --model m"), &["`cost` is in €"]);
    shell.run("evaluate usd.csv --model m");
    assert_eq!(shell.run("predict m euros.csv").stdout, shell.run("predict m kg.csv").stdout);
    let bare = shell.pipe("mass\n5\n", "predict m -").ok();
    assert_says(&bare.stderr, &["`5` is read as 5 kg"]);
    assert_eq!(bare.stdout, shell.pipe("mass\n5 kg\n", "predict m -").ok().stdout);
}

#[test]
fn a_percentage_means_the_same_in_a_sheet_and_in_text() {
    let shell = everyday();
    for source in ["percent.xlsx", "percent.csv"] {
        trained(&shell, source);
        let predictions = shell.run("predict m percent.xlsx").numbers("prediction");
        assert_eq!(predictions, shell.run("predict m percent.csv").numbers("prediction"));
        assert!((predictions[0] - 146.5).abs() < 1.0);
    }
    // pandas reads the sheet's fractions.
    shell.write("fractions.csv", table("rate,y", |row| format!("0.{row:02},{}.5", 2 * row)));
    trained(&shell, "fractions.csv");
    let ran = shell.run("predict m percent.xlsx");
    assert!((ran.numbers("prediction")[0] - 146.5).abs() < 1.0);
    assert_says(&ran.stderr, &["`73%` is read as 0.73"]);

    shell.write("whole.csv", table("rate,y", |row| format!("{row},{}.5", 2 * row)));
    for (learnt, given) in [("percent.xlsx", "fractions.csv"), ("whole.csv", "percent.xlsx")] {
        trained(&shell, learnt);
        assert_says(
            &shell.refusal(&format!("predict m {given}")),
            &["a percentage on one side and a fraction"],
        );
    }
}

#[test]
fn a_model_from_before_units_were_kept_still_gets_ticks() {
    let shell = everyday();
    shell.write("ticks.csv", table("wait,cost", |row| format!("{},{row}.01", row * 60_000_000_000)));
    trained(&shell, "ticks.csv");
    let mut file: File = seqcog::Model::load(shell.path("m")).unwrap().to_file();
    file.archive.writer().count("source.width", 2);
    file.write(shell.path("old")).unwrap();
    assert!((shell.run("predict old duration.parquet").numbers("prediction")[0] - 40.0).abs() < 1.0);

    trained(&shell, "duration.parquet");
    assert!((shell.pipe("wait\n2400\n", "predict m -").ok().numbers("prediction")[0] - 40.0).abs() < 1.0);
}

#[test]
fn a_boolean_is_one_level_however_it_is_written() {
    let shell = Shell::new();
    let flags = |yes: &str, no: &str| {
        table("open,state", |row| [format!("{yes},{no}"), format!("{no},{yes}")][row % 2].clone())
    };
    shell.write("python.csv", flags("True", "False"));
    // Python's models keep case.
    trained(&shell, "python.csv --keep-case");
    for (yes, no) in [("true", "false"), ("TRUE", "FALSE")] {
        shell.write("other.csv", flags(yes, no));
        assert_eq!(shell.run("predict m other.csv").stdout, shell.run("predict m python.csv").stdout);
        assert_eq!(shell.run("evaluate other.csv --model m --json").json()["accuracy"], 1.0);
    }
    shell.write("words.csv", flags("Yes", "yes"));
    assert_eq!(labels(&trained(&shell, "words.csv --keep-case")), 2);
}

#[test]
fn every_command_that_applies_a_model_tells_of_a_level_that_it_does_not_know() {
    let shell = Shell::new();
    shell.write("train.csv", table("brand,x,y", brands));
    shell.write("test.csv", "brand,x,y\nBP.,1,11.5\nBP,2,12.5\n");
    trained(&shell, "train.csv");
    for command in ["predict m test.csv", "explain m test.csv", "evaluate test.csv --model m"] {
        assert_says(&shell.run(command).stderr, &["1 cell with a rare or unseen category"]);
    }
}

#[test]
fn full_width_letters_are_the_usual_ones() {
    let shell = Shell::new();
    shell.write("wide.csv", regions(["BP", "ＢＰ", "Esso"]));
    assert_eq!(labels(&trained(&shell, "wide.csv")), 2);
}

#[test]
fn typed_formats_train_on_the_right_target_classes_and_rows() {
    let shell = everyday();
    std::fs::create_dir(shell.path("parts")).unwrap();
    for part in ["parts/0.parquet", "parts/1.parquet"] {
        shell.write(part, shell.read("dask-index.parquet"));
    }
    for (file, classes, rows) in [
        ("dask-index.parquet", 2, 120),
        ("parts", 2, 240),
        ("brotli.parquet", 2, 120),
        ("categorical.parquet", 3, 120),
        ("totals-row.xlsx", 2, 120),
        ("na-level.arff", 3, 30),
        ("comment.arff", 2, 4),
    ] {
        let model = trained(&shell, file);
        assert_eq!((labels(&model), model["rows_seen"].as_u64()), (classes, Some(rows)), "{file}");
    }
    assert_says(&shell.refusal("train multilabel.libsvm --skip-bad-rows -o m"), &["multilabel"]);
    assert_says(&shell.refusal("train one.tar.gz -o m"), &["tar archive"]);
    assert_says(&shell.refusal("train date-index.parquet -o m"), &["no column to learn from", "forecast"]);
}

#[test]
fn typed_formats_give_a_forecast_its_calendar() {
    let shell = everyday();
    for (file, time, next) in [
        ("date-index.parquet", "index", ["2024-04-30", "2024-05-01"]),
        ("period.parquet", "month", ["2025-01", "2025-02"]),
        ("yymmdd.arff", "d", ["2024-01-29", "2024-01-30"]),
        ("us-monthly.arff", "d", ["2023-01-01", "2023-02-01"]),
    ] {
        let times = shell.run(&format!("forecast {file} --horizon 2")).column(time);
        assert_eq!(times, next);
    }
    assert_says(&shell.run("forecast date-index.parquet").stderr, &["periods   7\n"]);
    let months = shell.run("forecast berlin-monthly.parquet --horizon 5").stdout;
    assert_says(&months, &["-03-01T00:00:00+01:00[Europe/Berlin],", "-04-01T00:00:00+02:00[Europe/Berlin],"]);
    let office = shell.run("forecast office-offset.csv --horizon 14");
    assert_says(&office.stderr, &["periods   7"]);
    assert!(office.stdout.lines().skip(1).all(|line| ("09".."16").contains(&&line[11..13])), "{office:?}");
}
