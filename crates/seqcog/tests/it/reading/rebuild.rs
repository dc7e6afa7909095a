//! A predictor that knows only the JSON of a summary.

use std::f64::consts::TAU;

use seqcog::explain::Summary;
use seqcog::learner::{Random, best_class};
use seqcog::{Model, Options, Stream, StreamOptions, Task, Value, registry};
use serde_json::Value as Json;

use super::rebuild_trees::{self as trees, reals, softmax};
use super::{INPUTS, field, grade, train};

pub fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap()
}

pub fn real(json: &Json) -> f64 {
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

/// The logarithm of the fit of one of a stated rule's conditions.
fn log_fit_of(test: &Json, is_card: bool, row: &[Value<'_>]) -> f64 {
    let cell = row[INPUTS.iter().position(|&name| test["input"] == name).unwrap()];
    let value = match (cell, test["part"].as_str().unwrap()) {
        (Value::Time(time), "hour") => (time % 86_400.0 / 3600.0).floor(),
        (Value::Time(time), "weekday") => ((time / 86_400.0).floor() + 3.0) % 7.0,
        (Value::Time(time), "day_of_year") => jiff::Timestamp::from_second(time as i64)
            .unwrap()
            .to_zoned(jiff::tz::TimeZone::UTC)
            .day_of_year()
            .into(),
        _ => cell.number("").unwrap_or(0.0),
    };
    let crisp = |holds: bool| {
        if holds { 0.0 } else { real(&test["floor"]).max(if is_card { 0.0 } else { 0.001 }).ln() }
    };
    if test["kind"] == "among" {
        let own = if let Value::Text(text) = cell { Json::from(text) } else { value.into() };
        return crisp(
            if cell.is_missing() { test["blank"] == true } else { list(&test["values"]).contains(&own) }
                != (test["negated"] == true),
        );
    }
    let (sign, width) = (if test["side"] == "at_least" { 1.0 } else { -1.0 }, real(&test["width"]));
    let z = sign * (value - real(&test["at"])) / width;
    match cell {
        Value::Missing if is_card || test["or_blank"] == true => crisp(test["or_blank"] == true),
        Value::Missing => 0.5_f64.ln(),
        _ if width == 0.0 => crisp((value >= real(&test["at"])) == (sign > 0.0)),
        _ if is_card => (0.5 + z / 2.0).clamp(0.0, 1.0).ln(),
        _ => -2.0 * (1.0 - z).max(0.0).powi(2),
    }
}

fn stated(json: &Json, row: &[Value<'_>]) -> Vec<f64> {
    let (rules, is_card) = (list(&json["rules"]), json["form"] == "scorecard");
    let log_firing = |rule: &Json| {
        real(&rule["weight"]).ln()
            + list(&rule["conditions"])
                .iter()
                .map(|test| log_fit_of(test, json["form"] != "competing", row))
                .sum::<f64>()
    };
    let logs: Vec<_> = rules.iter().map(log_firing).collect();
    let firings = if is_card { logs.iter().map(|log| log.exp()).collect() } else { softmax(&logs, 1.0) };
    let output = |(at, start): (usize, &Json)| {
        let sum = real(start)
            + rules
                .iter()
                .zip(&firings)
                .map(|(rule, firing)| firing * real(&rule["weights"][at]))
                .sum::<f64>();
        if is_card || list(&json["labels"]).is_empty() { sum } else { sum.ln() }
    };
    list(&json["intercept"]).iter().enumerate().map(output).collect()
}

fn network(json: &Json, terms: &[Json], row: &[Value<'_>]) -> Vec<f64> {
    let v: Vec<_> = terms.iter().map(|term| read(term, row)).collect();
    let layer = json["layer"].as_str().unwrap();
    if layer == "stated" {
        return stated(json, row);
    }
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

fn outputs(json: &Json, row: &[Value<'_>]) -> Vec<f64> {
    let towards = |own: &mut Vec<f64>, others: &[f64], share: &Json| {
        for (at, own) in own.iter_mut().enumerate() {
            *own += real(share) * (others.get(at).unwrap_or(&0.0) - *own);
        }
    };
    let (terms, classifies) = (list(&json["terms"]), !list(&json["labels"]).is_empty());
    let mut outputs = network(json, terms, row);
    if let Some(trees) = json.get("trees") {
        let mut gaussians = std::mem::replace(&mut outputs, trees::answer(trees, row));
        if let Some(mix) = json.get("mix") {
            if classifies {
                gaussians = softmax(&gaussians[..real(&mix["outputs"]) as usize], real(&mix["sharpness"]));
            }
            towards(&mut outputs, &gaussians, &(real(&mix["weight"]) * trees::say(trees, row)).into());
        }
        if classifies {
            outputs.iter_mut().for_each(|output| *output = output.max(1e-30).ln() / 3.0);
        }
    }
    if let Some(recent) = json.get("recent") {
        towards(&mut outputs, &network(recent, terms, row), &recent["share"]);
    }
    let floors = json["trees"].get("floors").or(json.get("floors")).map(reals).unwrap_or_default();
    outputs.iter_mut().zip(floors).for_each(|(output, floor)| *output = output.max(floor));
    outputs
}

fn json_of(model: &Model) -> Json {
    serde_json::from_str(&serde_json::to_string(&Summary::of(model).unwrap()).unwrap()).unwrap()
}

/// A field with blanks, plots that go by a code, and a yield that is skewed and needs cuts.
fn rough_field(random: &mut Random) -> (Vec<Value<'static>>, f64) {
    let (mut cells, crop) = field(random);
    let depth = (cells[0].number("").unwrap() - 1200.0) / 30.0;
    let (plot, noise) = (random.below(150), 0.9 * depth + 0.45 * random.normal());
    let mut log = (crop - 540.0) / 40.0 + (plot * 37 % 11) as f64 / 10.0 + 0.1 * random.normal();
    log += f64::from(depth > noise) + if cells[1] == "sand".into() { noise.abs() } else { 0.0 };
    (cells[4], cells[5]) = ((1000.0 + plot as f64).into(), noise.into());
    if let Some(cell) = cells.get_mut(random.below(30)) {
        (*cell, log) = (Value::Missing, log + 1.0);
    }
    (cells, log)
}

/// Compares predictions and spreads for rows like those learnt and unlike them, and returns the JSON.
fn check(model: &Model, row: impl Fn(&mut Random) -> Vec<Value<'static>>) -> Json {
    let (json, mut random, mut compared) = (json_of(model), Random::new(2), 0);
    for at in 0..200 {
        let mut row = row(&mut random);
        match at {
            0..6 => row[at] = Value::Missing,
            6..10 => row[0] = [1e9, 1330.0, 1070.0, -50.0][at - 6].into(),
            10 => row[1] = "peat".into(),
            11 | 12 => row[3] = Value::Time([1.6e9, 1.705e9][at - 11]),
            13 => row[4] = 1000.5.into(),
            _ => {}
        }
        let (prediction, mut rebuilt) = (model.predict(&row).unwrap(), outputs(&json, &row));
        if model.task() == Task::Regress {
            let (spreads, reach) = (&json["trees"]["spreads"], real(&json["trees"]["trend_reach"]));
            rebuilt.push(trees::sum(spreads, reach, &row, rebuilt[0])[0].exp());
        } else if prediction.novelty <= 1.0 {
            rebuilt = softmax(&rebuilt, real(&json["sharpness"]));
        } else {
            continue;
        }
        let truth = [prediction.values, prediction.spreads, prediction.probabilities].concat();
        // A spread goes by the prediction before that is raised to its floor.
        let count = if truth[0] == 0.0 { 1 } else { truth.len() };
        let close = (0..count).all(|at| (rebuilt[at] - truth[at]).abs() < 1e-7 * (1.0 + truth[at].abs()));
        assert!(close, "{model:?}: {rebuilt:?} for {truth:?} at {row:?}");
        compared += 1;
    }
    assert!(compared > 180);
    json
}

#[test]
fn the_json_alone_gives_the_trees_predictions() {
    let targets: [fn(f64) -> Value<'static>; 4] = [
        |log| (log - 1.0).into(),
        |log| (30.0 * log.exp()).into(),
        |log| grade(510.0 + 20.0 * log),
        |log| if log > 2.0 { "high" } else { "low" }.into(),
    ];
    let mut seen = String::new();
    for (learner, target) in
        ["auto", "gain-trees"].into_iter().flat_map(|name| targets.map(|target| (name, target)))
    {
        let model = train(Options::learner(learner), &INPUTS, &["crop"], 2500, |random| {
            let (inputs, log) = rough_field(random);
            (inputs, vec![target(log)])
        });
        seen += &check(&model, |random| rough_field(random).0)["trees"].to_string();
    }
    for part in [
        r#""log""#,
        r#""identity""#,
        r#""rank""#,
        r#""contrast""#,
        "time_of_day",
        "[null]",
        r#""keys":[1"#,
        r#""trends":[["#,
    ] {
        assert!(seen.contains(part), "no model had {part}");
    }
}

#[test]
fn the_json_alone_gives_a_mix_and_a_drifted_model() {
    let targets: [fn(f64) -> Value<'static>; 2] = [Value::Number, |wave| grade(540.0 + 40.0 * wave)];
    // Smooth, and not a sum of one curve for each column: what Gaussians are best at.
    let row = |random: &mut Random| {
        let (mut cells, [a, b, c]) = (field(random).0, [(); 3].map(|()| random.between(-2.0, 2.0)));
        (cells[0], cells[4], cells[5]) = ((1200.0 + 30.0 * a).into(), b.into(), c.into());
        (cells, (a + b + c).sin())
    };
    for target in targets {
        let model = train(Options::default(), &INPUTS, &["crop"], 800, |random| {
            let (inputs, wave) = row(random);
            (inputs, vec![target(wave)])
        });
        assert!(check(&model, |random| row(random).0).get("mix").is_some());
    }
    let mut stream = Stream::new(INPUTS, ["crop"], Options::default(), StreamOptions::default()).unwrap();
    let mut random = Random::new(1);
    for at in 0..900 {
        let (inputs, crop) = field(&mut random);
        stream.step(&inputs, &[(if at < 600 { crop } else { 1080.0 - crop }).into()]).unwrap();
    }
    assert!(check(&stream.model().unwrap(), |random| field(random).0).get("recent").is_some());
}

#[test]
fn the_json_alone_gives_every_learners_predictions() {
    // Their summaries do not hold all their parameters.
    let entries = registry::all().filter(|entry| !["kbann", "recurrent", "mgm-boost"].contains(&entry.name));
    for (entry, &task) in entries.flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task))) {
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
        let json = json_of(&model);
        assert!(json["learner"] == entry.name && json["units"] == model.units() && json["rows_seen"] == 200);
        assert!(list(&json["terms"]).iter().any(|term| term["kind"] == "cosine"));

        let mut random = Random::new(2);
        for at in 0..40 {
            let mut row = field(&mut random).0;
            match at {
                // No rule of a tree holds of a blank that training never met.
                0..6 if entry.name != "tree" => row[at] = Value::Missing,
                6 => row[0] = 1e9.into(),
                7 => row[1] = "peat".into(),
                _ => {}
            }
            let (prediction, rebuilt) = (model.predict(&row).unwrap(), outputs(&json, &row));
            if task == Task::Regress {
                let close =
                    rebuilt.iter().zip(&prediction.values).all(|(a, b)| (a - b).abs() <= 1e-8 * b.abs());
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
