//! Listings and explanations.

use seqcog::explain::{Explainer, Summary};
use seqcog::learner::Random;
use seqcog::{Options, Task, Value, registry};

use super::{INPUTS, SOILS, field, grade, train};

#[test]
fn rules_name_the_cause_in_the_users_words() {
    let model = train(
        Options::learner("gaussian-rules"),
        &["noise", "soil", "depth", "site"],
        &["crop"],
        900,
        |random| {
            let (soil, depth) = (SOILS[random.below(3)], random.between(1000.0, 2000.0));
            let crop = match depth {
                _ if soil == "sand" => "none",
                ..1300.0 => "rye",
                ..1700.0 => "oats",
                _ => "wheat",
            };
            (vec![random.normal().into(), soil.into(), depth.into(), 7.0.into()], vec![crop.into()])
        },
    );
    let summary = Summary::of(&model).unwrap();
    let text = summary.to_string();
    let says = |label: &str, words: &str| {
        let mut rules = summary.rules().iter().filter(|rule| rule.label.as_deref() == Some(label));
        assert!(
            rules.any(|rule| rule.conditions.iter().any(|c| c.text.starts_with(words))),
            "{words} in {text}"
        );
    };
    says("none", "soil is sand");
    says("rye", "depth is low (fading above 1");
    says("oats", "depth is about 1");
    says("wheat", "depth is high (fading below 1");
    assert!(text.contains("In no rule: noise.") && text.contains("Left out, as constant: site."), "{text}");
    assert!((summary.rules().iter().map(|rule| rule.coverage).sum::<f64>() - 1.0).abs() < 1e-9);
    assert!(summary.rules().iter().all(|rule| rule.precision.is_none_or(|precision| precision > 0.9)));

    // An explanation's numbers are the listing's.
    let row = [0.0.into(), "clay".into(), 1950.0.into(), Value::Missing];
    let why = Explainer::new(&model).unwrap().explain(&row, 3).unwrap();
    assert_eq!(summary.rules()[why.units[0].number - 1].label.as_deref(), Some("wheat"));
    assert!(why.prediction == "wheat" && why.units[0].share > 0.9 && why.inputs[0].name == "depth");
}

#[test]
fn a_linear_model_shows_its_coefficients_and_each_inputs_effect() {
    let model = train(Options::learner("linear"), &["metres", "grams"], &["price"], 2000, |random| {
        let (metres, grams) = (50.0 + 2.0 * random.normal(), 1000.0 * random.normal());
        (vec![metres.into(), grams.into()], vec![(7.0 + 3.0 * metres - 0.002 * grams).into()])
    });
    let summary = Summary::of(&model).unwrap();
    let text = summary.to_string();
    assert!(text.contains("+3 × metres") && text.contains("-0.002 × grams"), "{text}");
    assert!((summary.inputs[0].importance - 0.75).abs() < 0.02);

    let why = Explainer::new(&model).unwrap().explain(&[51.0.into(), 2000.0.into()], 3).unwrap();
    let effects: Vec<_> = why.inputs.iter().map(|input| (&*input.name, input.effect.round())).collect();
    assert_eq!(effects, [("grams", -4.0), ("metres", 3.0)]);
}

#[test]
fn type_2_rules_show_their_intervals() {
    let model = train(Options::learner("srit2nfis"), &INPUTS, &["grade"], 100, |random| {
        let (inputs, crop) = field(random);
        (inputs, vec![grade(crop)])
    });
    let text = Summary::of(&model).unwrap().to_string();
    assert!(text.contains("depth is about [1"), "{text}");
}

#[test]
fn every_classifier_explains_any_row_without_raw_controls() {
    let mut names = INPUTS;
    names[0] = "dep\u{1b}[2Jth\u{9b}";
    for entry in registry::all().filter(|entry| entry.tasks.contains(&Task::Classify)) {
        let model = train(Options::learner(entry.name), &names, &["gr\u{7}ade"], 60, |random| {
            let (inputs, crop) = field(random);
            (inputs, vec![if crop > 540.0 { "go\rod" } else { "po\u{8}or" }.into()])
        });
        let (explainer, mut row) = (Explainer::new(&model).unwrap(), field(&mut Random::new(5)).0);
        let mut text = format!("{:#}", Summary::of(&model).unwrap());
        for depth in [Value::Missing, 1e29.into(), 1.7e308.into(), 1250.0.into()] {
            row[0] = depth;
            let why = explainer.explain(&row, usize::MAX).unwrap();
            assert!(why.units.iter().map(|unit| unit.share.abs()).sum::<f64>() <= 1.0 + 1e-9);
            text += &why.to_string();
        }
        assert!(!text.contains(|c: char| c.is_control() && c != '\n') && !text.contains("NaN"), "{text}");
        assert!(text.contains("dep\\u{1b}[2Jth") && text.contains("unlike any"), "{text}");
    }
}
