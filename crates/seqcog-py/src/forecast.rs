//! Forecasts of many series.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use seqcog::forecast::{self, Clock, Error, History, Options, Times, Zone};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::Result;

#[derive(Deserialize)]
struct Plan {
    horizon: usize,
    levels: Vec<f64>,
    periods: Option<Vec<f64>>,
    learner: Option<String>,
    seed: u64,
    threads: Option<usize>,
    is_dated: bool,
    zone: Option<String>,
}

/// A long table: each row's series, time, offset from UTC, value, and each input.
#[derive(FromPyObject)]
pub struct Rows(Vec<u64>, Vec<f64>, Vec<i32>, Vec<f64>, Vec<Vec<f64>>);

/// For each series in order of first appearance, JSON with its first row, and its forecast or its `error`.
#[pyfunction]
pub fn forecast_all(py: Python<'_>, plan: &str, rows: Rows) -> Result<Vec<String>> {
    let plan: Plan = serde_json::from_str(plan)?;
    let learner = plan.learner.clone().unwrap_or(forecast::DEFAULT_LEARNER.into());
    let options = Options { learner, seed: plan.seed, periods: plan.periods.clone(), ..Options::default() };
    let at_levels: Vec<_> =
        plan.levels.iter().map(|&interval| Options { interval, ..options.clone() }).collect();
    let refusal = |error: Error| PyValueError::new_err(error.to_string());
    at_levels.iter().try_for_each(|options| options.check(plan.horizon)).map_err(refusal)?;
    let Rows(keys, times, offsets, values, inputs) = &rows;
    if let Some(found) = inputs
        .iter()
        .chain([times, values])
        .map(Vec::len)
        .chain([offsets.len()])
        .find(|&length| length != keys.len())
    {
        return Err(refusal(Error::ColumnLength { expected: keys.len(), found }).into());
    }

    let zone = plan.zone.as_ref().map(|name| Zone::find(Some(name), times, offsets));
    let one = |own: &[usize]| -> Result<Value, Error> {
        let take = |column: &Vec<f64>| Vec::from_iter(own.iter().map(|&row| column[row]));
        let (offsets, inputs) =
            (Vec::from_iter(own.iter().map(|&row| offsets[row])), Vec::from_iter(inputs.iter().map(take)));
        let clock = if plan.is_dated {
            Clock::Dates { offset_seconds: offsets[offsets.len() - 1] }
        } else {
            Clock::Numbers
        };
        let stamps =
            Times { times: &take(times), clock, local: zone.as_ref().map(|zone| (&offsets[..], zone)) };
        let history = History::new(stamps, &take(values), &Vec::from_iter(inputs.iter().map(Vec::as_slice)))?;
        let mut answer = json!({ "bands": [] });
        for options in &at_levels {
            let (moments, next) = history.forecast(plan.horizon, options)?;
            let rows_in = |steps: std::ops::Range<usize>| {
                steps.flat_map(|step| history.timeline.rows_at(step)).map(|row| own[row])
            };
            let band = Vec::from_iter(next.points.iter().map(|point| [point.lower, point.upper]));
            answer["bands"].as_array_mut().into_iter().for_each(|bands| bands.push(json!(band)));
            answer["times"] = moments.iter().map(|moment| moment.time).collect();
            answer["values"] = next.points.iter().map(|point| point.value).collect();
            answer["discounted"] = next.findings.discounted.iter().cloned().flat_map(rows_in).collect();
            answer["steps"] =
                next.findings.lasting_steps.iter().flat_map(|&step| rows_in(step..step + 1)).collect();
            answer["findings"] = json!(next.findings);
        }
        let notes = history
            .irregularities()
            .iter()
            .map(|found| json!([found.row().map(|row| own[row]), found.to_string()]));
        answer["notes"] = notes.collect();
        Ok(answer)
    };
    let (groups, mut answers) = (forecast::groups(keys), Vec::new());
    let work = |group: usize| {
        let mut answer = one(&groups[group]).unwrap_or_else(|error| json!({ "error": error.to_string() }));
        answer["row"] = groups[group][0].into();
        answer.to_string()
    };
    let threads = plan.threads.unwrap_or_else(seqcog::parallel::cores);
    py.detach(|| {
        seqcog::parallel::in_order(groups.len(), threads, work, |_, answer| {
            answers.push(answer);
            Python::attach(|py| py.check_signals())
        })
    })?;
    Ok(answers)
}
