//! Bad input gets one line that says what is wrong and where, and loses nothing.

use crate::{Shell, assert_says};

#[test]
fn each_fault_is_named_and_the_old_model_stands() {
    let shell = Shell::new();
    shell.case("plain.csv");
    shell.run("train plain.csv -o model --checkpoint state --learner linear");
    let (model, state) = (shell.read("model"), shell.read("state"));
    shell.write("empty.csv", "");
    shell.write("header.csv", "a,b,c,y\n");
    shell.write("ragged.csv", "a,b,y\n1,2,3\n4,5,6\n7,8\n9,1,2\n");
    shell.write("other.csv", "a,b,y\n1,2,3\n");
    shell.write(
        "names.csv",
        format!("name,y\n{}", (0..20).map(|row| format!("n{row},{}\n", row % 2)).collect::<String>()),
    );
    shell.write("damaged", &model[..model.len() - 9]);
    for (command, phrases) in [
        ("train absent.csv -o model", &["absent.csv"][..]),
        ("train empty.csv -o model", &["empty.csv", "empty"]),
        ("train header.csv -o model", &["header.csv", "no rows"]),
        ("train ragged.csv -o model", &["ragged.csv", "line 4"]),
        ("train names.csv -o model", &["identifier"]),
        ("train plain.csv -o model --target z", &["no column `z`", "a, b, c, y"]),
        ("train plain.csv -o model --ignore a,b,c", &["no column to learn from"]),
        ("train plain.csv -o model --learner svm", &["`svm`", "gain-rbf"]),
        ("train plain.csv -o model --set colour=red", &["`colour`", "max_memory"]),
        ("train plain.csv -o model --learner os-elm --set nodes=10000000", &["`nodes`"]),
        ("train plain.csv -o model --learner mcnn", &["cannot do regression"]),
        ("train plain.csv -o model --balance", &["class weights"]),
        ("train plain.csv -o plain.csv", &["plain.csv", "another name"]),
        ("train plain.csv -o state", &["checkpoint", "never overwritten"]),
        ("train plain.csv -o absent/model", &["no folder absent"]),
        ("train plain.csv -o model --checkpoint state", &["--resume"]),
        ("train plain.csv -o other --checkpoint model --resume", &["needs a checkpoint"]),
        ("train plain.csv -o model --checkpoint state --resume --learner os-elm", &["another --learner"]),
        ("train plain.csv -o model --checkpoint state --resume --set ridge=2", &["another --set"]),
        ("train plain.csv -o model --checkpoint state --resume --target a", &["another --target"]),
        ("train other.csv -o model --checkpoint state --resume", &["no column `c`"]),
        ("predict model other.csv", &["other.csv", "no column `c`"]),
        ("predict damaged plain.csv", &["damaged", "checksum"]),
        ("predict plain.csv model", &["plain.csv", "not a seqcog model"]),
        ("predict model plain.csv --probabilities", &["--interval"]),
        ("predict model plain.csv --interval 90", &["0.9"]),
        ("evaluate other.csv", &["at least 2 rows"]),
        ("stream header.csv", &["no rows"]),
        ("stream plain.csv --delay 1000000", &["`delay`"]),
    ] {
        assert_says(&shell.refusal(command), phrases);
        assert!(shell.read("model") == model && shell.read("state") == state, "{command}");
    }
    assert!(!shell.path("state.lock").exists());
}
