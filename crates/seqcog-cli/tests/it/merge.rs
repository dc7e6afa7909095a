//! `train --like` and `merge`.

use std::fmt::Write;

use crate::{Shell, assert_says, with_rows};

const ROWS: usize = 6000;

/// Three noisy classes in order, so that no third of the rows has them all, with a quantity beside them.
fn table() -> String {
    let mut random = seqcog::learner::Random::new(1);
    let mut text = String::from("a,b,site,level,kind\n");
    for row in 0..ROWS {
        let (class, site) = (3 * row / ROWS, ["north", "south", "west"][random.below(3)]);
        let (a, b) = (class as f64 + 0.5 * random.normal(), random.normal());
        let level = a * b + f64::from(site == "west") + 0.1 * random.normal();
        _ = writeln!(text, "{a},{b},{site},{level},{}", ["low", "mid", "top"][class]);
    }
    text
}

/// Trains `whole` on all the rows, and checkpoints `0` to `2` like it on a third each.
fn shards(flags: &str, shard_flags: &str) -> Shell {
    let (shell, text) = (Shell::new(), table());
    shell.write("all.csv", &text);
    shell.run(&format!("train all.csv -o whole {flags}"));
    for (shard, rows) in [0..2500, 2500..3500, 3500..ROWS].into_iter().enumerate() {
        shell.write("part.csv", with_rows(&text, rows));
        shell.run(&format!("train part.csv --like whole --checkpoint {shard} {shard_flags}"));
    }
    shell
}

#[test]
fn merged_shards_predict_as_one_run_does() {
    for flags in ["--learner linear", "--learner os-elm --set nodes=30"] {
        let shell = shards(&format!("{flags} --target level"), "");
        assert_says(&shell.run("merge 2 0 1 -o flat").stderr, &["6,000"]);
        shell.run("merge 0 1 --checkpoint 01");
        shell.run("merge 01 2 -o tree");
        let [whole, flat, tree] = ["whole", "flat", "tree"]
            .map(|model| shell.run(&format!("predict {model} all.csv")).numbers("prediction"));
        assert!(whole.iter().zip(flat).zip(tree).all(|((a, b), c)| (a - b).abs().max((a - c).abs()) < 1e-8));
    }
}

#[test]
fn shards_may_lack_classes() {
    for order in ["", "--in-order"] {
        let shell = shards("--learner os-elm --set nodes=30", order);
        shell.run("merge 0 1 2 -o merged");
        let [whole, merged] = ["whole", "merged"]
            .map(|model| shell.run(&format!("predict {model} all.csv")).column("prediction"));
        assert_eq!(whole, merged);
    }
}

#[test]
fn what_cannot_be_merged_is_refused_with_the_reason() {
    let shell = Shell::new();
    let text = shell.data("classification/iris.csv");
    shell.write("few.csv", with_rows(&text, 30..120));
    for (name, flags) in [
        ("elm", "iris.csv --learner os-elm"),
        ("seed", "iris.csv --learner os-elm --seed 1"),
        ("scales", "few.csv --learner os-elm"),
        ("columns", "iris.csv --learner os-elm --ignore 1"),
        ("ridge", "iris.csv --learner os-elm --set ridge=2"),
        ("forgets", "iris.csv --learner os-elm --set forgetting=0.99"),
        ("balanced", "iris.csv --learner os-elm --balance"),
        ("ran", "iris.csv --learner ran -o ran.model"),
    ] {
        shell.run(&format!("train {flags} --checkpoint {name}"));
    }
    assert_says(&shell.run("train few.csv --like ran.model --checkpoint ran2").stderr, &["cannot merge"]);
    shell.write("copy", shell.read("elm"));
    for (shards, reason) in [
        ("elm seed", "hidden layers differ"),
        ("elm scales", "scales or categories differ"),
        ("elm columns", "columns differ"),
        ("elm ridge", "`ridge` is automatic"),
        ("elm forgets", "forgetting"),
        ("elm balanced", "class weights"),
        ("elm ran", "one shard is `os-elm` and another `ran`"),
        ("ran ran2", "order of its rows; use `os-elm` or `linear`"),
        ("elm ran.model", "needs a checkpoint"),
        ("elm copy", "count twice"),
    ] {
        assert_says(&shell.refusal(&format!("merge {shards} -o merged")), &[reason]);
    }
    assert!(!shell.path("merged").exists());
    assert_says(&shell.refusal("merge elm seed -o elm"), &["in use"]);
}
