//! A predictor that knows only the JSON of a summary.

use std::f64::consts::TAU;

use seqcog::explain::Summary;
use seqcog::learner::{Random, best_class};
use seqcog::{Options, Task, Value, registry};
use serde_json::Value as Json;

use super::{INPUTS, field, grade, train};

fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}

fn real(json: &Json) -> f64 {
    json.as_f64().unwrap()
}

fn dot(weights: &Json, values: &[f64]) -> f64 {
    list(weights).iter().zip(values).map(|(weight, value)| real(weight) * value).sum()
}

fn read(term: &Json, row: &[Value<'_>]) -> f64 {
    let cell = row[INPUTS.iter().position(|&name| term["input"] == name).unwrap()];
    let days = |cycle: &Json| match cycle.as_str().unwrap() {
        "day" => 1.0,
        "week" => 7.0,
        _ => 365.2425,
    };
    let value = match (term["kind"].as_str().unwrap(), cell) {
        (_, Value::Missing) => real(&term["missing"]),
        (_, Value::Number(code)) if list(&term["error_codes"]).contains(&code.into()) => {
            real(&term["missing"])
        }
        ("number", Value::Number(value)) | ("time", Value::Time(value)) => value,
        ("level", Value::Text(text)) => f64::from(term["level"] == text),
        ("either", Value::Text(text)) => {
            f64::from(term["levels"][1] == text) - f64::from(term["levels"][0] == text)
        }
        ("sine", Value::Time(time)) => (TAU * time / 86_400.0 / days(&term["cycle"])).sin(),
        ("cosine", Value::Time(time)) => (TAU * time / 86_400.0 / days(&term["cycle"])).cos(),
        other => panic!("{other:?}"),
    };
    let (near, tail) = (value.clamp(real(&term["limits"][0]), real(&term["limits"][1])), real(&term["tail"]));
    if tail == 0.0 {
        near
    } else {
        near + (tail * ((value - near).abs() / tail).ln_1p()).copysign(value - near)
    }
}

fn outputs(json: &Json, row: &[Value<'_>]) -> Vec<f64> {
    let terms = list(&json["terms"]);
    let v: Vec<_> = terms.iter().map(|term| read(term, row)).collect();
    let layer = json["layer"].as_str().unwrap();
    let units = if layer == "none" { &[] } else { list(&json[layer]) };
    // Logarithms of a rule's lower or upper firing, as either may underflow.
    let log_fit = |rule: &Json, sign: f64| -> f64 {
        let misfit = |set: &Json| {
            let distance = (v[real(&set["term"]) as usize] - real(&set["centre"])).abs();
            ((distance + sign * real(&set["half_interval"])).max(0.0) / real(&set["deviation"])).powi(2)
        };
        -0.5 * list(&rule["conditions"]).iter().map(misfit).sum::<f64>()
    };
    let firing = |unit: &Json| match layer {
        "rules" => {
            let best = units.iter().map(|rule| log_fit(rule, -1.0)).fold(f64::MIN, f64::max);
            let q = real(&unit["lower_share"]);
            q * (log_fit(unit, 1.0) - best).exp() + (1.0 - q) * (log_fit(unit, -1.0) - best).exp()
        }
        "gaussians" => {
            let mut z: Vec<_> =
                (0..v.len()).map(|j| (v[j] - real(&unit["centre"][j])) / real(&terms[j]["scale"])).collect();
            if !list(&json["metric"]).is_empty() {
                let part = |pair: &Json| z[real(&pair[0]) as usize] * real(&pair[1]);
                z = list(&json["metric"]).iter().map(|row| list(row).iter().map(part).sum()).collect();
            }
            (-z.iter().map(|z| z * z).sum::<f64>() / real(&unit["width"]).powi(2)).exp()
        }
        _ => match real(&unit["bias"]) + dot(&unit["term_weights"], &v) {
            sum if json["activation"] == "tanh" => sum.tanh(),
            sum => 1.0 / (1.0 + (-sum).exp()),
        },
    };
    let firings: Vec<_> = units.iter().map(firing).collect();
    let total = if layer == "rules" { firings.iter().sum() } else { 1.0 };
    let output = |(at, intercept): (usize, &Json)| {
        let hidden: f64 =
            units.iter().zip(&firings).map(|(unit, firing)| firing * real(&unit["weights"][at])).sum();
        real(intercept) + json["coefficients"].get(at).map_or(0.0, |slopes| dot(slopes, &v)) + hidden / total
    };
    list(&json["intercept"]).iter().enumerate().map(output).collect()
}

#[test]
fn the_json_alone_gives_every_learners_predictions() {
    for (entry, &task) in registry::all().flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task)))
    {
        let targets = if task == Task::Classify { &["grade"][..] } else { &["crop", "cost"] };
        let model = train(Options::learner(entry.name), &INPUTS, targets, 200, |random| {
            let (inputs, crop) = field(random);
            (
                inputs,
                if task == Task::Classify {
                    vec![grade(crop)]
                } else {
                    vec![crop.into(), (1.0 / crop).into()]
                },
            )
        });
        let json: Json =
            serde_json::from_str(&serde_json::to_string(&Summary::of(&model).unwrap()).unwrap()).unwrap();
        assert!(json["learner"] == entry.name && json["units"] == model.units() && json["rows_seen"] == 200);
        assert!(list(&json["terms"]).iter().any(|term| term["kind"] == "cosine"));

        let mut random = Random::new(2);
        for at in 0..40 {
            let mut row = field(&mut random).0;
            match at {
                0..6 => row[at] = Value::Missing,
                6 => row[0] = 1e9.into(),
                7 => row[1] = "peat".into(),
                _ => {}
            }
            let (prediction, rebuilt) = (model.predict(&row).unwrap(), outputs(&json, &row));
            if task == Task::Regress {
                let close = rebuilt.iter().zip(&prediction.values).all(|(a, b)| (a / b - 1.0).abs() < 1e-8);
                assert!(close && rebuilt.len() == 2, "{}: {rebuilt:?} for {prediction:?}", entry.name);
            } else if prediction.novelty <= 1.0 {
                let best = best_class(&rebuilt).unwrap();
                let odds: f64 =
                    rebuilt.iter().map(|f| (real(&json["sharpness"]) * (f - rebuilt[best])).exp()).sum();
                assert_eq!(json["labels"][best].as_str(), prediction.label.as_deref(), "{}", entry.name);
                assert!((1.0 / odds - prediction.probabilities[best]).abs() < 1e-7, "{}", entry.name);
            } else {
                assert!(at < 8, "{}: an ordinary row is novel", entry.name);
            }
        }
    }
}
