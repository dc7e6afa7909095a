//! Values at even steps, and the part of them that is known at an origin.

use learner::Random;

use crate::{DEFAULT_HORIZON, Error, MAX_INPUTS};

/// Values at even steps, oldest first. NaN marks one that is missing.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Series {
    /// What is to be continued, from its last value that is not missing.
    pub values: Vec<f64>,
    /// Exogenous inputs at the same steps. One that goes on past the last value is taken to be always
    /// known that far ahead. Where its values end, it is continued by an autoregression of its own.
    pub inputs: Vec<Vec<f64>>,
    /// Periods that the calendar suggests, shortest first, such as 24 and 168 for hourly values.
    pub calendar: Vec<f64>,
}

impl Series {
    /// A series with no inputs and no calendar.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        Self { values: values.into_iter().collect(), ..Self::default() }
    }

    /// The step after the last value, which is the first to be forecast.
    pub fn origin(&self) -> usize {
        end_of(&self.values)
    }

    /// For each input, how many steps past the last value it is given.
    pub fn known_ahead(&self) -> Vec<usize> {
        let origin = self.origin();
        self.inputs.iter().map(|input| end_of(input).saturating_sub(origin)).collect()
    }

    /// As far as any input is given, or else [`DEFAULT_HORIZON`].
    pub fn default_horizon(&self) -> usize {
        self.known_ahead().into_iter().max().filter(|&steps| steps > 0).unwrap_or(DEFAULT_HORIZON)
    }

    /// The step of the first value, and a checked copy from there to the last, whose inputs are at least as long.
    pub(crate) fn aligned(&self) -> Result<(usize, Self), Error> {
        if self.inputs.len() > MAX_INPUTS {
            let value = self.inputs.len() as f64;
            return Err(Error::Range { name: "the number of inputs", least: 0, most: MAX_INPUTS, value });
        }
        if self.values.iter().chain(self.inputs.iter().flatten()).any(|value| value.is_infinite()) {
            return Err(Error::Infinite);
        }
        let first = self.values.iter().position(|value| !value.is_nan()).ok_or(Error::TooShort(0))?;
        let origin = self.origin();
        let cut = |column: &Vec<f64>| {
            (first..end_of(column).max(origin))
                .map(|at| column.get(at).copied().unwrap_or(f64::NAN))
                .collect()
        };
        let inputs = self.inputs.iter().map(cut).collect();
        Ok((first, Self { values: cut(&self.values), inputs, calendar: self.calendar.clone() }))
    }

    pub(crate) fn view<'a>(&'a self, days: &'a [Day]) -> Past<'a> {
        let inputs = self.inputs.iter().map(Vec::as_slice).collect();
        Past { values: &self.values, inputs, calendar: &self.calendar, days }
    }
}

fn end_of(column: &[f64]) -> usize {
    column.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1)
}

/// All that is known at one origin. Fitting and forecasting see nothing else, so nothing later can leak.
#[derive(Debug, Clone)]
pub(crate) struct Past<'a> {
    pub values: &'a [f64],
    pub inputs: Vec<&'a [f64]>,
    pub calendar: &'a [f64],
    /// One for each step, those to be forecast included; or none.
    pub days: &'a [Day],
}

/// A step's place in the calendar.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Day {
    pub date: jiff::civil::Date,
    /// Since midnight.
    pub second: u32,
    /// Whether no earlier day of the month is a step, and whether no later one is.
    pub starts_month: bool,
    pub ends_month: bool,
    /// Whether the step is a week.
    pub is_week: bool,
}

impl Past<'_> {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// For each input, how many steps past the origin it is given.
    pub fn known_ahead(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|input| input.len() - self.len())
    }

    /// What was known at an earlier origin.
    pub fn until(&self, origin: usize) -> Self {
        let inputs = self.inputs.iter().map(|input| &input[..origin + input.len() - self.len()]).collect();
        Self { values: &self.values[..origin], inputs, ..*self }
    }

    /// Without the steps before `first`.
    pub fn since(&self, first: usize) -> Self {
        let inputs = self.inputs.iter().map(|input| &input[first..]).collect();
        Self {
            values: &self.values[first..],
            inputs,
            days: self.days.get(first..).unwrap_or_default(),
            ..*self
        }
    }

    /// Up to `most` origins that follow a value. They are drawn at random, since a stride could fall
    /// in step with the season, and the same ones are drawn whatever the learner's seed.
    pub fn origins(&self, among: std::ops::Range<usize>, most: usize) -> Vec<usize> {
        let mut origins: Vec<_> = among.filter(|&origin| !self.values[origin - 1].is_nan()).collect();
        Random::new(0).shuffle(&mut origins);
        origins.truncate(most);
        origins
    }
}

/// The values that are not missing.
pub(crate) fn present(values: &[f64]) -> impl DoubleEndedIterator<Item = f64> + Clone {
    values.iter().copied().filter(|value| !value.is_nan())
}

/// The least and the greatest of the values that are not missing.
pub(crate) fn range(values: &[f64]) -> (f64, f64) {
    values.iter().fold((f64::MAX, f64::MIN), |(low, high), value| (value.min(low), value.max(high)))
}

/// The mean of the values that are not missing, or 0.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = values.into_iter().filter(|value| !value.is_nan());
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

/// The mean of the middle one or two, or 0. Reorders `values`.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    mean(values.iter().copied().take(values.len() / 2 + 1).skip(values.len().saturating_sub(1) / 2))
}

/// With straight lines across the gaps, and level ones at the ends.
pub(crate) fn filled(mut values: Vec<f64>) -> Vec<f64> {
    let mut previous: Option<(usize, f64)> = None;
    for at in 0..values.len() {
        let value = values[at];
        if value.is_nan() {
            continue;
        }
        match previous {
            None => values[..at].fill(value),
            Some((from, start)) => {
                for (steps, gap) in values[from..at].iter_mut().enumerate().skip(1) {
                    *gap = start + (value - start) * steps as f64 / (at - from) as f64;
                }
            }
        }
        previous = Some((at, value));
    }
    let (from, last) = previous.unwrap_or((0, 0.0));
    values[from..].fill(last);
    values
}

/// The steps that can be learnt as targets. After a gap, the filled-in lags would give the target away.
pub(crate) fn learnable(values: &[f64]) -> Vec<usize> {
    (1..values.len()).filter(|&at| !values[at].is_nan() && !values[at - 1].is_nan()).collect()
}
