//! No result depends on the number of threads.

use crate::{Shell, assert_says, table};

#[test]
fn a_model_and_its_answers_are_the_same_on_any_number_of_threads() {
    let shell = Shell::new();
    let rows = table("a,b,c,d,shop,y", 40_000, |_, random| {
        let ([a, b, c, d], shop) = ([(); 4].map(|()| random.normal()), random.below(30));
        format!("{a:.3},{b:.3},{c:.3},{d:.3},s{shop},{:.3}", a * b + (shop % 3) as f64 + random.normal())
    });
    shell.write("rows.csv", &rows);
    shell.write("spoilt.csv", format!("{rows}1,oops,1,1,s1,1\n1,1,1,1,s1,1\n"));
    let run = |threads: usize| {
        shell
            .run(&format!("train rows.csv --set max_rows=24000 --set max_units=20 -o m --threads {threads}"))
            .ok();
        let answers =
            shell.pipe("", &format!("predict m spoilt.csv --novelty --interval 0.9 --threads {threads}"));
        // The rows that were read ahead of a bad one are not answered, and those before it are.
        assert_says(&answers.stderr, &["line 40002"]);
        assert_eq!(answers.stdout.lines().count(), 40_001);
        (shell.read("m"), answers.stdout)
    };
    assert!(run(1) == run(3));
}

#[test]
fn a_stream_answers_the_same_whether_or_not_its_long_jobs_have_a_thread() {
    let shell = Shell::new();
    let mut before = 0.0;
    shell.write(
        "rows.csv",
        table("a,b,y", 1500, |_, random| {
            let [a, b] = [(); 2].map(|()| random.normal());
            format!("{a:.3},{b:.3},{:.3}", a * b + std::mem::replace(&mut before, a))
        }),
    );
    let run = |threads: usize| {
        let run = shell.pipe("", &format!("stream rows.csv -o m --threads {threads}"));
        assert_says(&run.stderr, &["a at 1"]);
        (shell.read("m"), run.stdout)
    };
    assert!(run(1) == run(3));
}

/// A pipe's rows are taken one by one, and a file's mostly by the stretch.
#[test]
fn a_file_gives_the_model_answers_and_notes_that_a_pipe_does() {
    let shell = Shell::new();
    for (targets, late_target) in [(["0", "1"], "1.0"), (["0", "1"], "0.5"), (["EU", "US"], "NA")] {
        let rows = table("a,late,shop,when,id,w,y", 9000, |row, random| {
            let (a, shop, y) = (random.normal(), random.below(1 + row / 400), random.below(2));
            let a = match row % 1500 {
                700 => "-9999".to_owned(),
                701 => "oops".into(),
                702 => String::new(),
                _ => format!("{:.3}", a + y as f64),
            };
            let late = if row > 5000 { format!("{} kg", row % 7) } else { String::new() };
            let shop = format!("{}{shop}", if row % 2000 == 1990 { "S" } else { "s" });
            let y = if row % 3000 == 2900 { late_target } else { targets[y] };
            format!("{a},{late},{shop},2024-01-{:02},n{row},{},{y}", 1 + row % 28, [1, 2, 0][row % 50 / 24])
        });
        shell.write("rows.csv", &rows);
        let run = |data: &str| {
            let flags = "--skip-bad-rows --threads 2";
            let learning = "--learner linear --weight w --ignore id";
            let trained =
                shell.pipe(&rows, &format!("train {data} {learning} -o m --checkpoint c {flags}")).ok();
            let answers = shell.pipe(&rows, &format!("predict m {data} --keep id --novelty {flags}")).ok();
            let checkpoint = shell.read("c");
            std::fs::remove_file(shell.path("c")).unwrap();
            let notes = [trained.stderr, answers.stderr].concat().replace("standard input", "rows.csv");
            (shell.read("m"), checkpoint, answers.stdout, notes)
        };
        let (file, pipe) = (run("rows.csv"), run("-"));
        assert_says(&file.3, &["taken to be the same", "-9999", "skipped as unreadable"]);
        let sorted = |notes: &str| std::collections::BTreeSet::from_iter(notes.lines().map(str::to_owned));
        assert_eq!(sorted(&file.3), sorted(&pipe.3));
        assert!(
            (file.0, file.1, file.2) == (pipe.0, pipe.1, pipe.2),
            "with `{late_target}` among {targets:?}"
        );
    }
}
