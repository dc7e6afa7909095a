//! All that is learnt from one stretch of the past.

use super::blend::{Blend, Trial, steps_needed, weighted};
use super::members::{Each, Members, Method};
use super::periods::{self, FEWEST_CYCLES, Period};
use super::regression::lags_of;
use super::series::{Past, Series, learnable, present, range};
use super::{Error, Findings, MAX_PERIOD, MIN_VALUES, Options, Point};
use crate::encoder::quantile;

/// The latest steps that are learnt from, unless four seasons are longer.
const WINDOW: usize = 10_000;

/// Origins from which the methods are tried. Only the first quarter run further than [`NEAR`] steps.
const ORIGINS: usize = 480;
const NEAR: usize = 80;

/// The furthest step at which errors are measured.
const REACH: usize = 1024;

/// A lone value is wild at this many times the usual distance from the median.
const WILD: f64 = 20.0;

pub(super) struct Forecaster {
    /// The first step that is used.
    first: usize,
    steps_used: usize,
    units: Units,
    wild_values: usize,
    periods: Vec<Period>,
    members: Members,
    domain: Domain,
    blend: Blend,
}

impl Forecaster {
    /// Learns `past`, to forecast `horizon` steps from its end or from up to `later` steps after it.
    pub fn fit(past: &Past<'_>, later: usize, horizon: usize, options: &Options) -> Result<Self, Error> {
        let is_in_reach = |&steps: &f64| {
            (2.0..=MAX_PERIOD as f64).contains(&steps) && FEWEST_CYCLES * steps <= past.len() as f64
        };
        let calendar: Vec<_> = past.calendar.iter().copied().filter(is_in_reach).collect();
        let deepest = options.lags.iter().flatten().max().map_or(0.0, |&lag| lag as f64);
        let longest = range(options.periods.as_ref().unwrap_or(&calendar)).1.max(deepest);
        let first = past.len().saturating_sub(WINDOW.max(4 * longest.ceil() as usize));
        let window = past.since(first);
        check_length(&window, options)?;

        let units = Units::fit(&window);
        let scaled = units.apply(&window);
        let (past, length) = (scaled.view(), window.len());
        let periods = match &options.periods {
            Some(given) => {
                let mut periods: Vec<_> =
                    given.iter().map(|&steps| Period { steps, is_fixed: true }).collect();
                periods.sort_by(|a, b| a.steps.total_cmp(&b.steps));
                periods.dedup();
                periods
            }
            None => periods::find(past.values, &calendar),
        };
        let members = Members::fit(&past, &periods, length + later + horizon, options)?;
        let domain = Domain::of(past.values, members.adjusted.adjustment.logarithm);

        // The later half is forecast by models that have not seen it, but they get two seasons if they can.
        let longest = periods.last().map_or(0.0, |period| period.steps).max(deepest);
        let start = (length / 2).max((2 * longest.ceil() as usize).min(length - length / 4)).max(4);
        let (span, wanders) = (length - start, members.adjusted.adjustment.trend.wanders());
        let reach = horizon.next_power_of_two().min(span / 2).clamp(1, REACH);
        let trials = try_out(&past, start, steps_needed(reach), &periods, domain, options)?;
        let sparse = Error::TooSparse { values: present(past.values).count(), steps: length };
        let blend = Blend::fit(&trials, span, reach, options.interval, wanders).ok_or(sparse)?;
        let wild_values = present(window.values).count() - present(past.values).count();
        Ok(Self { first, steps_used: length, units, wild_values, periods, members, domain, blend })
    }

    /// The blend from the end of `past`, and each method's own path.
    pub fn forecast(&self, past: &Past<'_>, horizon: usize) -> Result<(Vec<Point>, Each<Vec<f64>>), Error> {
        let paths = self.members.forecast(&self.units.apply(&past.since(self.first)).view(), horizon)?;
        let point = |step: usize| {
            let (weights, half_width) = self.blend.at(step + 1);
            let values = paths.each_ref().map(|path| self.domain.enter(path[step]));
            // As offsets from one of them, so that methods that agree are met exactly.
            let centre = values[0] + weighted(&weights, &values.map(|value| value - values[0]));
            let [lower, value, upper] = [-half_width, 0.0, half_width]
                .map(|offset| self.units.undo(self.domain.leave(centre + offset)));
            Point { value, lower, upper }
        };
        let points = (0..horizon).map(point).collect();
        Ok((points, paths.map(|path| path.into_iter().map(|value| self.units.undo(value)).collect())))
    }

    pub fn findings(&self, horizon: usize) -> Findings {
        let Members { naive_period, adjusted, narx, .. } = &self.members;
        let terms = narx.as_ref().map_or(&adjusted.linear.terms, |narx| &narx.terms);
        let mut weights = Method::ALL.map(|method| (method, 0.0));
        for step in 1..=horizon {
            for (method, weight) in Method::ALL.into_iter().zip(self.blend.at(step).0) {
                let stands_for = match method {
                    Method::SeasonalNaive if naive_period.is_none() => Method::LastValue,
                    Method::Narx if narx.is_none() => Method::AdjustedAr,
                    method => method,
                };
                weights[stands_for as usize].1 += weight / horizon as f64;
            }
        }
        Findings {
            steps_used: self.steps_used,
            wild_values: self.wild_values,
            periods: self.periods.iter().map(|period| period.steps).collect(),
            naive_period: *naive_period,
            logarithm: adjusted.adjustment.logarithm,
            season_removed: !adjusted.adjustment.frequencies.is_empty(),
            trend: adjusted.adjustment.trend,
            lags: lags_of(terms, 0),
            input_lags: (1..=self.units.inputs.len()).map(|column| lags_of(terms, column)).collect(),
            units: narx.as_ref().map(|narx| narx.units()),
            weights: weights.into(),
            steps_checked: self.blend.reach(),
        }
    }
}

fn check_length(past: &Past<'_>, options: &Options) -> Result<(), Error> {
    let (values, steps) = (present(past.values).count(), past.len());
    if values < MIN_VALUES {
        return Err(Error::TooShort(values));
    }
    if learnable(past.values).len() < (steps / 20).max(3) {
        return Err(Error::TooSparse { values, steps });
    }
    let periods = options.periods.iter().flatten().map(|&period| ("period", period, 1.5));
    let lags = options.lags.iter().flatten().map(|&lag| ("lag", lag as f64, 2.0));
    periods.chain(lags).try_for_each(|(name, length, times)| {
        let needed = (times * length).ceil() as usize;
        if steps < needed { Err(Error::TooShortFor { name, length, needed, steps }) } else { Ok(()) }
    })
}

/// The methods' errors from origins after `start`. They are fitted afresh a few times along the way.
fn try_out(
    past: &Past<'_>,
    start: usize,
    steps: usize,
    periods: &[Period],
    domain: Domain,
    options: &Options,
) -> Result<Vec<Trial>, Error> {
    let drawn = past.origins(start..past.len(), ORIGINS).into_iter().enumerate();
    let mut runs: Vec<_> = drawn
        .map(|(rank, origin)| (origin, if rank < ORIGINS / 4 { steps } else { steps.min(NEAR) }))
        .collect();
    runs.sort_unstable();
    // A short series is cheap to fit, and each further value matters more to it.
    let fits = (2000 / past.len()).clamp(4, 12);
    let mut trials = Vec::new();
    for fold in runs.chunks(runs.len().div_ceil(fits).max(1)) {
        let members = Members::fit(&past.until(fold[0].0), periods, past.len(), options)?;
        for &(origin, steps) in fold {
            let truth = &past.values[origin..past.len().min(origin + steps)];
            let paths = members.forecast(&past.until(origin), truth.len())?;
            let errors = |(step, &truth): (usize, &f64)| {
                paths.each_ref().map(|path| domain.enter(path[step]) - domain.enter(truth))
            };
            trials.push(truth.iter().enumerate().map(errors).collect());
        }
    }
    Ok(trials)
}

/// The scale on which forecasts are averaged and errors are measured.
#[derive(Debug, Clone, Copy)]
enum Domain {
    Plain,
    /// A count or an amount: it has been 0 more than once, and never less.
    NotNegative,
    /// Errors grow with the level. A forecast below the floor counts as the floor.
    Logarithmic {
        floor: f64,
    },
}

impl Domain {
    fn of(values: &[f64], logarithm: bool) -> Self {
        match range(values).0 {
            least if logarithm => Self::Logarithmic { floor: 1e-3 * least },
            0.0 if values.iter().filter(|&&value| value == 0.0).count() > 1 => Self::NotNegative,
            _ => Self::Plain,
        }
    }

    /// NaN stays NaN.
    fn enter(self, value: f64) -> f64 {
        match self {
            Self::Plain => value.clamp(-1e100, 1e100),
            Self::NotNegative => value.clamp(0.0, 1e100),
            Self::Logarithmic { floor } => value.clamp(floor.max(f64::MIN_POSITIVE), f64::MAX).ln(),
        }
    }

    fn leave(self, value: f64) -> f64 {
        match self {
            Self::Plain => value,
            Self::NotNegative => value.max(0.0),
            Self::Logarithmic { .. } => value.exp(),
        }
    }
}

/// Brings every column to a size near 1, so that no square overflows, and sets wild values aside.
struct Units {
    values: f64,
    inputs: Vec<f64>,
    median: f64,
    /// The distance from the median at which a lone value is wild.
    limit: f64,
}

impl Units {
    fn fit(past: &Past<'_>) -> Self {
        let median = quantile(&mut present(past.values).collect::<Vec<_>>(), 0.5);
        let distances = present(past.values).map(|value| (value - median).abs());
        let usual =
            quantile(&mut distances.clone().filter(|&distance| distance > 0.0).collect::<Vec<_>>(), 0.9);
        // Spikes that keep coming are part of the series.
        let are_rare =
            distances.filter(|&distance| distance > WILD * usual).count() <= (past.len() / 200).max(1);
        let limit = if are_rare { WILD * usual } else { f64::INFINITY };
        let inputs = past.inputs.iter().map(|input| unit_of(&input[..past.len()])).collect();
        let units = Self { values: 1.0, inputs, median, limit };
        Self { values: unit_of(&units.tamed(past.values)), ..units }
    }

    /// The last value is never wild, since it may be the first of a new level.
    fn tamed(&self, values: &[f64]) -> Vec<f64> {
        let is_near = |at: usize, share: f64| (values[at] - self.median).abs() <= share * self.limit;
        let is_wild = |at: usize| {
            at + 1 < values.len()
                && !is_near(at, 1.0)
                && is_near(at + 1, 0.25)
                && (at == 0 || is_near(at - 1, 0.25))
        };
        (0..values.len()).map(|at| if is_wild(at) { f64::NAN } else { values[at] }).collect()
    }

    fn apply(&self, past: &Past<'_>) -> Series {
        let scaled = |column: &[f64], unit: f64| {
            column.iter().map(|value| (value / unit).clamp(-1e12, 1e12)).collect()
        };
        Series {
            values: scaled(&self.tamed(past.values), self.values),
            inputs: past.inputs.iter().zip(&self.inputs).map(|(input, &unit)| scaled(input, unit)).collect(),
            calendar: Vec::new(),
        }
    }

    fn undo(&self, scaled: f64) -> f64 {
        (scaled * self.values).clamp(f64::MIN, f64::MAX)
    }
}

/// The power of two at or below the largest size. Dividing by it loses no digit.
fn unit_of(values: &[f64]) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    f64::from_bits(
        present(values).fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most)).to_bits() & EXPONENT,
    )
}
