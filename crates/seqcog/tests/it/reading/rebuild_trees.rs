//! The trees' part of a predictor that knows only the JSON of a summary.

use seqcog::Value;
use serde_json::Value as Json;

use super::INPUTS;
use super::rebuild::{list, real};

pub fn reals(json: &Json) -> Vec<f64> {
    list(json).iter().map(real).collect()
}

fn index(json: &Json) -> usize {
    real(json) as usize
}

fn add(scores: &mut [f64], times: f64, more: &Json) {
    scores.iter_mut().zip(reals(more)).for_each(|(score, more)| *score += times * more);
}

fn cell<'a>(part: &Json, row: &[Value<'a>]) -> Value<'a> {
    row[INPUTS.iter().position(|&name| part["input"] == name).unwrap()]
}

fn number(curve: &Json, row: &[Value<'_>], prediction: f64) -> f64 {
    if curve["of_prediction"] == true {
        return prediction;
    }
    let (Value::Number(value) | Value::Time(value)) = cell(curve, row) else { return real(&curve["blank"]) };
    let days = (value / 86_400.0).floor();
    match curve["measure"].as_str().unwrap() {
        "value" => value,
        "weekday" => (days + 3.0).rem_euclid(7.0),
        "time_of_day" => value.rem_euclid(86_400.0),
        _ => days.rem_euclid(365.2425),
    }
}

fn within(curve: &Json, value: f64) -> f64 {
    value.clamp(real(&curve["knots"][0]), real(list(&curve["knots"]).last().unwrap()))
}

fn key(factor: &Json, row: &[Value<'_>]) -> usize {
    let matches = |key: &Json| match cell(factor, row) {
        Value::Text(level) => key == level,
        Value::Number(code) => key.as_f64() == Some(code),
        cell => key.is_null() && cell.is_missing(),
    };
    list(&factor["keys"]).iter().position(matches).unwrap_or(list(&factor["keys"]).len())
}

/// `base + Σ curves + Σ factors`.
pub fn sum(part: &Json, reach: f64, row: &[Value<'_>], prediction: f64) -> Vec<f64> {
    let mut scores = reals(&part["base"]);
    for curve in list(&part["curves"]) {
        let (knots, value) = (reals(&curve["knots"]), number(curve, row, prediction));
        let near = within(curve, value);
        let at = knots.windows(2).position(|pair| near <= pair[1]).unwrap();
        let share = (near - knots[at]) / (knots[at + 1] - knots[at]);
        add(&mut scores, 1.0 - share, &curve["scores"][at]);
        add(&mut scores, share, &curve["scores"][at + 1]);
        if let Some(trend) = curve["trends"].get(usize::from(value > near)) {
            add(&mut scores, ((value - near).abs() / (knots[knots.len() - 1] - knots[0])).min(reach), trend);
        }
    }
    list(&part["factors"])
        .iter()
        .for_each(|factor| add(&mut scores, 1.0, &factor["scores"][key(factor, row)]));
    scores
}

pub fn softmax(scores: &[f64], sharpness: f64) -> Vec<f64> {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    let odds = scores.iter().map(|score| (sharpness * (score - top)).exp());
    odds.clone().map(|own| own / odds.clone().sum::<f64>()).collect()
}

/// The trees' values or probabilities.
pub fn answer(trees: &Json, row: &[Value<'_>]) -> Vec<f64> {
    let feature = |feature: &Json| {
        let curve = |at: &Json| &trees["curves"][index(at)];
        let near = |at: &Json| within(curve(at), number(curve(at), row, 0.0));
        match feature["kind"].as_str().unwrap() {
            "number" => number(curve(&feature["curve"]), row, 0.0),
            "rank" => real(&feature["ranks"][key(&trees["factors"][index(&feature["factor"])], row)]),
            _ => near(&feature["curves"][0]) - real(&feature["ratio"]) * near(&feature["curves"][1]),
        }
    };
    let features: Vec<_> = list(&trees["features"]).iter().map(feature).collect();
    let mut scores = sum(trees, real(&trees["trend_reach"]), row, 0.0);
    for tree in list(&trees["forest"]) {
        let leaf = (1..).zip(list(&tree["cuts"])).fold(0, |leaf, (new, cut)| {
            let moves =
                leaf == index(&cut["leaf"]) && features[index(&cut["feature"])] >= real(&cut["at_least"]);
            if moves { new } else { leaf }
        });
        add(&mut scores, 1.0, &tree["leaves"][leaf]);
    }
    let value = |(link, &score): (&Json, &f64)| {
        let score = if link["link"] == "log" {
            let ceiling = real(&link["ceiling"]);
            score.clamp(-30.0, ceiling).exp() * (1.0 + (score - ceiling).max(0.0))
        } else {
            score
        };
        real(&link["origin"]) + real(&link["unit"]) * score
    };
    match list(&trees["links"]) {
        [] => softmax(&scores, 1.0),
        links => links.iter().zip(&scores).map(value).collect(),
    }
}

/// The share of their weight that the Gaussians keep for a row.
pub fn say(trees: &Json, row: &[Value<'_>]) -> f64 {
    let beyond = |curve: &Json| {
        let (reach, knots, value) = (curve.get("reach")?, list(&curve["knots"]), number(curve, row, 0.0));
        let span = real(&knots[knots.len() - 1]) - real(&knots[0]);
        Some((real(&reach[0]) - value).max(value - real(&reach[1])) / span)
    };
    (1.0 - list(&trees["curves"]).iter().filter_map(beyond).fold(0.0, f64::max) / 0.1).max(0.0)
}
