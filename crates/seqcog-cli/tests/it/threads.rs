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
