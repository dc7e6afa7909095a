//! All that is learnt from one stretch of the past.

use crate::combination::{Combination, Hindcast, StepErrors, Validation, steps_needed, weighted};
use crate::members::{Each, Members, Method};
use crate::periods::{self, FEWEST_CYCLES, Period, Rhythm};
use crate::regression::lags_of;
use crate::series::{Past, learnable, mean, present, range};
use crate::units::{Domain, Units};
use crate::{Error, Findings, MAX_PERIOD, MIN_VALUES, Options, Point};

/// The latest steps that are learnt from, unless four seasons are longer.
const WINDOW: usize = 10_000;

/// Origins from which the methods are tried. Only the first quarter run further than [`NEAR`] steps.
const ORIGINS: usize = 480;
const NEAR: usize = 80;

/// The furthest step at which errors are measured.
const REACH: usize = 1024;

pub(crate) struct Forecaster {
    /// The first step that is used.
    first: usize,
    steps_used: usize,
    units: Units,
    wild_values: usize,
    periods: Vec<Period>,
    members: Members,
    domain: Domain,
    combination: Combination,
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
                    given.iter().map(|&steps| Period { steps, rhythm: Rhythm::Fixed }).collect();
                periods.sort_by(|a, b| a.steps.total_cmp(&b.steps));
                periods.dedup();
                periods
            }
            None => settle_rhythms(&past, periods::find(past.values, &calendar), options)?,
        };
        let members = Members::fit(&past, &periods, length + later + horizon, options)?;
        let domain = Domain::of(past.values, members.adjusted.adjustment.transform);

        // The later half is forecast by models that have not seen it, but they get two seasons if they can.
        let longest = periods.last().map_or(0.0, |period| period.steps).max(deepest);
        let start = (length / 2).max((2 * longest.ceil() as usize).min(length - length / 4)).max(4);
        let (span, wanders) = (length - start, members.adjusted.adjustment.trend.wanders());
        let reach = horizon.next_power_of_two().min(span / 2).clamp(1, REACH);
        let hindcasts = try_out(&past, start, steps_needed(reach), &periods, domain, options)?;
        let sparse = Error::TooSparse { values: present(past.values).count(), steps: length };
        let known_ahead = past.inputs.iter().map(|input| input.len() - length).collect();
        let validation = Validation { hindcasts, span, known_ahead, domain };
        let combination = Combination::fit(&validation, reach, options.interval, wanders).ok_or(sparse)?;
        let wild_values = present(window.values).count() - present(past.values).count();
        Ok(Self { first, steps_used: length, units, wild_values, periods, members, domain, combination })
    }

    /// The blend from the end of `past`, and each method's own path.
    pub fn forecast(&self, past: &Past<'_>, horizon: usize) -> Result<(Vec<Point>, Each<Vec<f64>>), Error> {
        let paths = self.members.forecast(&self.units.apply(&past.since(self.first)).view(), horizon)?;
        let point = |step: usize| {
            let (weights, half_width) = self.combination.at(step + 1);
            let values = paths.each_ref().map(|path| self.domain.hold(path[step]));
            // As offsets from one of them, so that methods that agree are met exactly.
            let centre =
                self.domain.hold(values[0] + weighted(&weights, &values.map(|value| value - values[0])));
            let [lower, upper] = self.domain.around(centre, half_width);
            let [lower, value, upper] = [lower, centre, upper].map(|value| self.units.undo(value));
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
            for (method, weight) in Method::ALL.into_iter().zip(self.combination.at(step).0) {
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
            transform: adjusted.adjustment.transform,
            season_removed: !adjusted.adjustment.frequencies.is_empty(),
            trend: adjusted.adjustment.trend,
            lags: lags_of(terms, 0),
            input_lags: (1..=self.units.inputs.len()).map(|column| lags_of(terms, column)).collect(),
            units: narx.as_ref().map(|narx| narx.units()),
            weights: weights.into(),
            steps_checked: self.combination.reach(),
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

/// Linear tests cannot tell a season from the free oscillation of a nonlinear system, whose dynamics
/// would be hidden from the learner if a fixed profile were removed. So the learner tries both.
fn settle_rhythms(past: &Past<'_>, periods: Vec<Period>, options: &Options) -> Result<Vec<Period>, Error> {
    const STEPS: usize = 12;
    let free = |&period: &Period| match period.rhythm {
        Rhythm::Found => Period { rhythm: Rhythm::Free, ..period },
        _ => period,
    };
    let freed: Vec<_> = periods.iter().map(free).collect();
    if freed == periods || past.len() < 100 {
        return Ok(periods);
    }
    let start = past.len() - past.len() / 4;
    let squares = |periods: &[Period]| {
        let members = Members::fit(&past.until(start), periods, past.len() + STEPS, options)?;
        let from = |origin: usize| {
            let [.., path] = members.forecast(&past.until(origin), STEPS)?;
            Ok(mean(path.iter().zip(&past.values[origin..]).map(|(value, truth)| (value - truth).powi(2))))
        };
        past.origins(start..past.len(), 60).into_iter().map(from).sum::<Result<f64, Error>>()
    };
    Ok(if squares(&freed)? < 0.5 * squares(&periods)? { freed } else { periods })
}

/// The methods' errors from origins after `start`. They are fitted afresh a few times along the way.
fn try_out(
    past: &Past<'_>,
    start: usize,
    steps: usize,
    periods: &[Period],
    domain: Domain,
    options: &Options,
) -> Result<Vec<Hindcast>, Error> {
    let drawn = past.origins(start..past.len(), ORIGINS).into_iter().enumerate();
    let mut runs: Vec<_> = drawn
        .map(|(rank, origin)| (origin, if rank < ORIGINS / 4 { steps } else { steps.min(NEAR) }))
        .collect();
    runs.sort_unstable();
    // A short series is cheap to fit, and each further value matters more to it.
    let fits = (2000 / past.len()).clamp(4, 12);
    let mut hindcasts = Vec::new();
    for fold in runs.chunks(runs.len().div_ceil(fits).max(1)) {
        let members = Members::fit(&past.until(fold[0].0), periods, past.len(), options)?;
        for &(origin, steps) in fold {
            let truth = &past.values[origin..past.len().min(origin + steps)];
            let paths = members.forecast(&past.until(origin), truth.len())?;
            let outcome = |(step, &truth): (usize, &f64)| StepErrors {
                truth,
                errors: paths.each_ref().map(|path| domain.hold(path[step]) - truth),
            };
            hindcasts.push(truth.iter().enumerate().map(outcome).collect());
        }
    }
    Ok(hindcasts)
}
