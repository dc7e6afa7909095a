//! No command loses a file, a row or what it has learnt.

use std::io::{BufRead, BufReader, Write};

use crate::{Shell, assert_says, with_rows};

const SKIP_SEEN: &str = "stream log.csv --learner linear --checkpoint state --resume --skip-seen";

fn rows_in(shell: &Shell, name: &str) -> u64 {
    seqcog::Model::load(shell.path(name)).unwrap().rows_seen()
}

#[test]
fn an_output_replaces_only_what_its_flag_wrote() {
    let shell = Shell::new();
    let text = shell.case("plain.csv");
    shell.run("train plain.csv -o model --learner linear");
    shell.run("train plain.csv --like model --checkpoint shard");
    let others = [
        text.into_bytes(),
        br#"<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"></svg>"#.into(),
        b"<!doctype html>\n<html lang=\"en\"><title>Mine</title>".into(),
        shell.read("shard"),
    ];
    for command in [
        "train plain.csv --learner linear -o out",
        "stream plain.csv --learner linear -o out",
        "stream plain.csv --learner linear --plot out",
        "forecast plain.csv --target y --horizon 2 --plot out",
        "report model plain.csv -o out",
        "merge shard -o out",
    ] {
        for other in &others {
            shell.write("out", other);
            assert_says(&shell.refusal(command), &["out", "another name"]);
            assert!(shell.read("out") == *other, "{command}");
        }
        shell.write("out", "");
        shell.run(command);
        shell.run(command);
    }
    assert_says(&shell.refusal("merge shard --checkpoint plain.csv"), &["not a seqcog checkpoint"]);
    assert_says(&shell.refusal("train plain.csv --like model -o model"), &["also in use"]);
}

#[test]
fn a_log_is_known_though_it_has_blank_rows_or_a_torn_last_line() {
    let shell = Shell::new();
    let log = |rows: usize| {
        let row = |row: usize| format!("{row}.5,{}.25\n{}", 2 * row, if row % 20 == 3 { ",\n" } else { "" });
        format!("x,y\n{}", String::from_iter((0..rows).map(row)))
    };
    shell.write("log.csv", log(50));
    shell.write("state", "");
    shell.run("train log.csv --learner linear --checkpoint state");
    shell.write("log.csv", log(52));
    assert_eq!((shell.run(SKIP_SEEN).column("prediction").len(), rows_in(&shell, "state")), (2, 52));

    shell.write("log.csv", "x,y\n7,1\n8,2\n9,3\n10,4");
    shell.run(SKIP_SEEN);
    shell.write("log.csv", "x,y\n7,1\n8,2\n9,3\n10,4.5\n11,5\n");
    assert_eq!(shell.run(SKIP_SEEN).column("prediction").len(), 1);

    shell.run("stream log.csv --learner linear --checkpoint other -o other.lock");
    assert_eq!(rows_in(&shell, "other.lock"), 5);
}

#[test]
fn a_rotated_log_is_learnt_whole_and_then_known() {
    let shell = Shell::new();
    let text = shell.case("plain.csv");
    let answered = |rows| {
        shell.write("log.csv", with_rows(&text, rows));
        shell.run(SKIP_SEEN).column("prediction").len()
    };
    assert_eq!([0..60, 0..60, 0..100].map(answered), [60, 0, 40]);
    // A shorter log, which then grows, and a longer one.
    assert_eq!([100..105, 100..130, 130..290, 130..295].map(answered), [5, 25, 160, 5]);
    // An old log again, and then all of them as one.
    assert_eq!([100..130, 0..300].map(answered), [0, 5]);
    assert_eq!(rows_in(&shell, "state"), 300);
}

#[test]
fn a_log_that_has_changed_is_refused() {
    let shell = Shell::new();
    let text = with_rows(&shell.case("plain.csv"), 0..100);
    // The last line is only half written.
    shell.write("log.csv", &text[..text.len() - 2]);
    shell.run("train log.csv --learner linear --checkpoint state");
    let before = shell.read("state");
    let edited = text.replace(text.lines().nth(50).unwrap(), "1,2,3,4");
    for (log, phrase) in [(edited, "first 100 rows differ"), (with_rows(&text, 0..70), "only 70 rows")] {
        shell.write("log.csv", log);
        assert_says(&shell.refusal(SKIP_SEEN), &["log.csv", phrase, "--skip-seen"]);
        assert_eq!(rows_in(&shell, "state"), 100);
    }
    shell.write("state", before);
    shell.write("log.csv", text.replace(',', ";") + "1;2;3;4\n");
    assert_eq!(shell.run(SKIP_SEEN).column("prediction").len(), 1);
}

#[test]
fn a_checkpoint_with_no_record_of_its_rows_goes_by_their_number() {
    let shell = Shell::new();
    let text = shell.case("plain.csv");
    shell.write("log.csv", with_rows(&text, 0..250));
    shell.run(SKIP_SEEN);
    let bare = seqcog::file::File::open(shell.path("state"), seqcog::Trainer::resume).unwrap().checkpoint();
    bare.write(shell.path("state")).unwrap();
    shell.write("log.csv", &text);
    let ran = shell.run(SKIP_SEEN);
    assert_eq!(ran.column("prediction").len(), 50);
    assert_says(&ran.stderr, &["250 rows", "unchecked"]);
}

#[test]
fn a_model_is_written_though_nobody_reads_the_predictions() {
    let shell = Shell::new();
    let text = shell.data("regression/abalone.csv");
    let mut child =
        shell.command("stream abalone.csv --learner linear --task regress -o model").spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    assert_eq!(rows_in(&shell, "model"), 4177);

    // A pipe may never end, so the run does, and says so.
    let mut child = shell.command("stream - --learner linear --task regress -o model").spawn().unwrap();
    let mut feed = child.stdin.take().unwrap();
    feed.write_all(with_rows(&text, 0..100).as_bytes()).unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(101).count(), 101);
    while writeln!(feed, "{}", text.lines().nth(1).unwrap()).is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["error: the output could not be written"]);
    assert!(!output.status.success() && rows_in(&shell, "model") > 100);
}

#[cfg(target_os = "linux")]
#[test]
fn a_stream_that_ignores_hang_ups_goes_on() {
    use std::process::{Command, Stdio};
    let script = "trap '' HUP; exec \"$0\" stream - --learner linear";
    let mut shell = Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_seqcog")]).stderr(Stdio::null());
    let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut rows, mut answers) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    rows.write_all(b"x,y\n1.5,2.5\n").unwrap();
    assert_eq!(answers.by_ref().take(2).count(), 2);
    assert!(
        Command::new("sh").args(["-c", &format!("kill -HUP {}", child.id())]).status().unwrap().success()
    );
    for _ in 0..3 {
        rows.write_all(b"2.5,3.5\n").unwrap();
        assert!(answers.next().is_some());
    }
    drop(rows);
    assert!(child.wait().unwrap().success());
}
