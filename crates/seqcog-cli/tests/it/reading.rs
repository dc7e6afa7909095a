//! `demo`, `inspect`, `explain` and `report`.

use crate::{Shell, assert_says, with_rows};

#[test]
fn the_demos_own_advice_gives_the_rules_that_it_showed() {
    let shell = Shell::new();
    for set in ["wine", "cars"] {
        let demo = shell.run(&format!("demo {set}")).stdout;
        assert_says(&demo, &["  IF ", "  THEN ", "baseline"]);
        shell.write("set.csv", shell.run(&format!("demo {set} --csv")).stdout);
        shell.run("train set.csv --learner rules -o set.model");
        assert_says(&demo, &[&shell.run("inspect set.model").stdout]);
    }
}

#[test]
fn limits_show_in_the_json_and_explanations_agree_with_predictions() {
    let shell = Shell::new();
    shell.data("classification/heart.csv");
    shell.run("train heart.csv --learner rules --set max_rules=3 --set max_conditions=2 -o m");
    let json = shell.run("inspect m --json").json();
    assert!(json["learner"] == "rules" && json["task"] == "classify" && json["rows_seen"] == 270);
    let rules = json["rules"].as_array().unwrap();
    assert!(json["units"] == rules.len() && (2..=3).contains(&rules.len()));
    assert!(rules.iter().all(|rule| rule["conditions"].as_array().unwrap().len() <= 2));

    let explained = shell.run("explain m heart.csv --json").stdout;
    let label = |line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["prediction"].as_str().unwrap().to_owned()
    };
    assert_eq!(
        explained.lines().map(label).collect::<Vec<_>>(),
        shell.run("predict m heart.csv").column("prediction")
    );
}

#[test]
fn explain_keeps_row_numbers_past_a_skipped_row() {
    let shell = Shell::new();
    shell.case("plain.csv");
    shell.run("train plain.csv --learner linear -o m");
    shell.write("rows.csv", "id,a,b,c\nx,1,oops,1\ny,1,0,0\n");
    assert_says(&shell.refusal("explain m rows.csv"), &["line 2", "oops"]);
    let ran = shell.run("explain m rows.csv --skip-bad-rows --keep id");
    assert!(ran.stdout.starts_with("Row 2, id y: y is "), "{ran:?}");
}

#[test]
fn names_neither_drive_the_terminal_nor_run_in_the_page() {
    let shell = Shell::new();
    let iris = shell.data("classification/iris.csv");
    let iris = iris
        .replace("petal_width", "<script>")
        .replace("petal_length", "p\u{1b}[2J\u{9b}")
        .replace("setosa", "s\u{7}a");
    shell.write("iris.csv", iris);
    shell.run("train iris.csv --learner rules -o m");
    for command in
        ["inspect m", "inspect m --json", "explain m iris.csv --keep species", "explain m iris.csv --json"]
    {
        let text = shell.run(command).stdout;
        assert!(text.contains("[2J") && !text.contains(|c: char| c.is_control() && c != '\n'), "{text}");
    }
    assert_says(
        &shell.run("report m iris.csv -o r.html").stderr,
        &["warning: The model was trained on these rows"],
    );
    let page = String::from_utf8(shell.read("r.html")).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn report_refuses_to_overwrite_its_sources_or_to_score_nothing() {
    let shell = Shell::new();
    let plain = shell.case("plain.csv");
    shell.run("train plain.csv --learner linear -o m");
    shell.write("inputs.csv", "a,b,c\n1,2,3\n");
    shell.write("empty.csv", with_rows(&plain, 0..0) + "1,2,3,\n");
    assert_says(&shell.refusal("report m plain.csv -o plain.csv"), &["in use"]);
    assert_says(&shell.refusal("report m inputs.csv -o r.html"), &["`y`", "target"]);
    assert_says(&shell.refusal("report m empty.csv -o r.html"), &["no rows with a target"]);
    assert!(!shell.path("r.html").exists());
}
