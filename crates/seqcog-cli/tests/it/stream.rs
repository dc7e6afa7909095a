use std::io::{BufRead, BufReader, Write};
use std::process::Child;

use seqcog::learner::Random;

use crate::{Shell, assert_says, with_rows};

/// Sends one line, and waits for one in return.
fn exchange(child: &mut Child, answers: &mut impl BufRead, line: &str) -> String {
    child.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    answers.lines().next().unwrap().unwrap()
}

#[test]
fn each_row_is_answered_before_the_next_is_sent() {
    let shell = Shell::new();
    let mut child = shell.command("stream -").spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap());
    assert_eq!(exchange(&mut child, &mut answers, "level,state\n1.0,low\n"), "prediction");
    assert_eq!(exchange(&mut child, &mut answers, ""), "\"\"", "nothing is known before the first row");
    assert_eq!(exchange(&mut child, &mut answers, "9.0,high\n"), "low");
    for row in 0..30 {
        exchange(&mut child, &mut answers, ["1.5,low\n", "8.5,high\n"][row % 2]);
    }
    assert_eq!(exchange(&mut child, &mut answers, "8.8,\n"), "high");
    let output = child.wait_with_output().unwrap();
    assert_says(
        &String::from_utf8_lossy(&output.stderr),
        &["1 row without a target", "32 rows", "previous label", "majority"],
    );
}

#[cfg(unix)]
#[test]
fn a_signal_saves_the_checkpoint_and_one_process_holds_it() {
    // Under `nohup` the command would inherit an ignored SIGHUP. One that is handled here is the default there.
    signal_hook::flag::register(signal_hook::consts::SIGHUP, std::sync::Arc::default()).unwrap();
    for signal in ["-INT", "-TERM", "-HUP"] {
        let shell = Shell::new();
        let text = shell.case("plain.csv");
        let mut child = shell.command("stream - --checkpoint state --resume").spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(with_rows(&text, 0..250).as_bytes()).unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(answers.by_ref().take(251).count(), 251);
        assert_says(&shell.refusal("stream plain.csv --checkpoint state --resume"), &["another process"]);

        let pipe = child.stdin.take();
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap()
                .success()
        );
        assert!(child.wait().unwrap().success());
        drop(pipe);
        let resumed = shell.pipe(&with_rows(&text, 250..300), "stream - --checkpoint state --resume").ok();
        assert_says(&resumed.stderr, &["250 rows already learnt", "row 251"]);
        assert_eq!(resumed.column("prediction"), shell.run("stream plain.csv").column("prediction")[250..]);
    }
}

#[test]
fn after_each_of_fifty_kills_the_checkpoint_goes_on_as_an_unbroken_run() {
    let shell = Shell::new();
    shell.write("rows.csv", with_rows(&shell.data("regression/abalone.csv"), 0..1500));
    let flags = "--task regress --delay 2 --interval 0.9";
    let unbroken = shell.run(&format!("stream rows.csv {flags}")).stdout;
    let expected: Vec<_> = unbroken.lines().skip(1).collect();

    // With a checkpoint after every row, most kills land in the middle of writing one.
    let resume = format!("stream rows.csv {flags} --checkpoint state --resume --skip-seen");
    let (mut random, mut done) = (Random::new(1), 0);
    for _ in 0..50 {
        let mut child = shell.command(&format!("{resume} --checkpoint-every 0")).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().skip(1).map(Result::unwrap);
        let answers: Vec<_> = lines.by_ref().take(2 + random.below(8)).collect();
        std::thread::sleep(std::time::Duration::from_micros(random.below(3000) as u64));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(!answers.is_empty() && answers == expected[done..][..answers.len()]);
        done = seqcog::file::File::open(shell.path("state"), seqcog::Trainer::resume).unwrap().rows_taken()
            as usize;
    }
    assert_eq!(shell.run(&resume).stdout.lines().skip(1).collect::<Vec<_>>(), expected[done..]);
    let left: Vec<_> =
        std::fs::read_dir(shell.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left.len(), 3, "only the two tables and the checkpoint should be left: {left:?}");
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_last_good_checkpoint() {
    let shell = Shell::new();
    shell.case("plain.csv");
    shell.run("stream plain.csv --checkpoint state");
    let before = shell.read("state");
    // A limit on file size makes writes fail part of the way through, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 8; exec \"$0\" stream plain.csv --checkpoint state --resume";
    let mut limited = std::process::Command::new("sh");
    let output = limited
        .args(["-c", script, env!("CARGO_BIN_EXE_seqcog")])
        .current_dir(shell.path(""))
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&output.stderr), &["error: the checkpoint was not updated"]);
    assert!(!output.status.success() && shell.read("state") == before);
}

#[test]
fn a_bad_row_keeps_what_was_learnt_before_it() {
    let shell = Shell::new();
    shell.case("bad_cells.csv");
    assert_says(&shell.refusal("stream bad_cells.csv --checkpoint state"), &["line 61"]);
    let resumed = shell
        .run("stream bad_cells.csv --checkpoint state --resume --skip-seen --skip-bad-rows --plot run.svg");
    assert_says(&resumed.stderr, &["59 rows already learnt", "3 rows skipped"]);
    assert_says(&String::from_utf8_lossy(&shell.read("run.svg")), &["<svg", "RMSE", "units"]);
}
