//! The HTML page.

use seqcog::learner::Random;
use seqcog::report::Report;
use seqcog::{Options, Task, Value};

use super::{INPUTS, field, grade, train};

#[test]
fn names_from_the_file_stay_text() {
    let names = ["<script>", "\"><script>", "'&<script>", "</svg><script>", "<script> ", "</title><script>"];
    let cases = [
        ("rules", Task::Classify),
        ("rules", Task::Regress),
        ("scorecard", Task::Classify),
        ("kbann", Task::Classify),
        ("gaussian-rules", Task::Classify),
        ("gain-rbf", Task::Classify),
        ("linear", Task::Classify),
        ("auto", Task::Classify),
        ("gain-trees", Task::Regress),
    ];
    for (learner, task) in cases {
        let row = |random: &mut Random| {
            let (mut inputs, crop) = field(random);
            inputs[2] = if inputs[2] == "yes".into() { "<script>y" } else { "<script>n" }.into();
            let label = if crop > 540.0 { "<script>a" } else { "\" onload=\"b" };
            (inputs, vec![if task == Task::Classify { label.into() } else { Value::from(crop) }])
        };
        let model = train(Options::learner(learner), &names, &["<script>t"], 200, row);
        let (mut report, mut random) = (Report::new(&model).unwrap(), Random::new(2));
        for (inputs, targets) in (0..50).map(|_| row(&mut random)) {
            report.add(&inputs, &targets).unwrap();
        }
        let page = report.to_html("<script>.csv");
        assert!(page.contains("<td>&lt;script&gt;</td>"));
        let page = page.replace("xmlns=\"http://www.w3.org/2000/svg\"", "");
        for word in ["<script", "\" onload", "NaN", "http:", "https:", "src=", "href=", "url("] {
            assert!(!page.contains(word), "{learner}: {word}");
        }
    }
}

#[test]
fn it_warns_of_training_rows_and_of_no_others() {
    let row = |random: &mut Random| {
        let (inputs, crop) = field(random);
        (inputs, vec![grade(crop)])
    };
    let model = train(Options::learner("rules"), &INPUTS, &["grade"], 3000, row);
    for (seed, warned) in [(1, true), (2, false)] {
        let (mut report, mut random) = (Report::new(&model).unwrap(), Random::new(seed));
        for (inputs, targets) in (0..3000).map(|_| row(&mut random)) {
            report.add(&inputs, &targets).unwrap();
        }
        report.add(&row(&mut random).0, &[Value::Missing]).unwrap();
        assert_eq!((report.rows(), report.warnings().len()), (3000, usize::from(warned)));
        assert_eq!(report.to_html("rows.csv").contains("was trained on these rows"), warned);
    }
}
