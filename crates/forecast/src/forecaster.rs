//! All that is learnt from one stretch of the past.

use std::ops::Range;

use pipeline::quantile::quantile;

use crate::cleaning::{Cleaned, Cleaner};
use crate::combination::{Combination, Hindcast, StepErrors, Validation, steps_needed};
use crate::members::{Form, Members, Method};
use crate::periods::{self, FEWEST_CYCLES, Period, Rhythm};
use crate::regression::{Term, lags_of};
use crate::series::{Past, learnable, present, range};
use crate::units::{Domain, Units};
use crate::weights::{Likeness, weighted};
use crate::{Error, Findings, MAX_PERIOD, MIN_VALUES, Options, Peak, Point};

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
    cleaner: Cleaner,
    /// What it made of the steps used.
    cleaned: Cleaned,
    form: Form,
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
        let (raw, length) = (scaled.view(window.days), window.len());
        let end = length + later + horizon;
        let (cleaner, periods) = Cleaner::fit(&raw, end, |values| match &options.periods {
            Some(given) => {
                let mut periods: Vec<_> =
                    given.iter().map(|&steps| Period { steps, rhythm: Rhythm::Fixed }).collect();
                periods.sort_by(|a, b| a.steps.total_cmp(&b.steps));
                periods.dedup();
                periods
            }
            None => periods::find(values, &calendar),
        });
        let cleaned = cleaner.clean(&raw);
        let past = Past { values: &cleaned.values, ..raw };
        let form = Form::choose(&past, periods, options)?;
        let members = Members::fit(&past, &form, end, options)?;
        let domain = Domain::of(past.values, members.adjusted.adjustment.transform);

        // The later half is forecast by models that have not seen it, but they get two seasons if they can.
        let longest = form.periods.last().map_or(0.0, |period| period.steps).max(deepest);
        let start = (length / 2).max((2 * longest.ceil() as usize).min(length - length / 4)).max(4);
        let (span, trend) = (length - start, members.adjusted.adjustment.trend);
        let reach = (horizon + unknown_end(past.values)).next_power_of_two().min(span / 2).clamp(1, REACH);
        let hindcasts = try_out(&past, start, steps_needed(reach), &form, domain, options)?;
        let sparse = Error::TooSparse { values: present(past.values).count(), steps: length };
        let likeness = match () {
            () if members
                .adjusted
                .linear
                .terms
                .iter()
                .any(|term| matches!(term, Term::Lag { column: 1.., .. })) =>
            {
                Likeness::Driven
            }
            () if form.has_learner => Likeness::Rich,
            () => Likeness::Brief,
        };
        let validation = Validation {
            hindcasts,
            span,
            known_ahead: past.known_ahead().collect(),
            domain,
            trend,
            likeness,
        };
        let combination = Combination::fit(&validation, reach, options.interval).ok_or(sparse)?;
        Ok(Self { first, steps_used: length, units, cleaner, cleaned, form, members, domain, combination })
    }

    /// The blend from the end of `past`, and the path of [`Method::LinearAr`].
    pub fn forecast(&self, past: &Past<'_>, horizon: usize) -> Result<(Vec<Point>, Vec<f64>), Error> {
        let window = past.since(self.first);
        let scaled = self.units.apply(&window);
        let raw = scaled.view(window.days);
        let cleaned = self.cleaner.clean(&raw);
        let paths = self.members.forecast(&Past { values: &cleaned.values, ..raw.clone() }, horizon)?;

        let is_negative = |(raw, cleaned): (&f64, &f64)| *raw < 0.0 && !cleaned.is_nan();
        let floor = if raw.values.iter().zip(&cleaned.values).any(is_negative) { f64::MIN } else { 0.0 };
        let restore = |step: usize, value: f64, side: f64| {
            self.units.undo(self.cleaner.restore(&raw, &cleaned, raw.len() + step, value, side)).max(floor)
        };
        // A series may have turned negative since it was learnt.
        let domain = if range(&cleaned.values).0 < 0.0 { self.domain.signed() } else { self.domain };
        let behind = unknown_end(&cleaned.values);
        let point = |step: usize| {
            let (weights, half_width) = self.combination.at(behind + step + 1);
            let values = paths.each_ref().map(|path| domain.hold(path[step]));
            // As offsets from one of them, so that methods that agree are met exactly.
            let centre = domain.hold(values[0] + weighted(&weights, &values.map(|value| value - values[0])));
            let [lower, upper] = domain.around(centre, half_width);
            let value = restore(step, centre, 0.0);
            Point {
                value,
                lower: restore(step, lower, -1.0).min(value),
                upper: restore(step, upper, 1.0).max(value),
            }
        };
        let linear = paths[Method::LinearAr as usize].iter().enumerate();
        Ok((
            (0..horizon).map(point).collect(),
            linear.map(|(step, &value)| restore(step, value, 0.0)).collect(),
        ))
    }

    pub fn naive_period(&self) -> Option<usize> {
        self.members.naive_period
    }

    /// Steps are counted as if `skipped` more had come before what it was given.
    pub fn findings(&self, horizon: usize, skipped: usize) -> Findings {
        let Members { naive_period, adjusted, narx, simulation, .. } = &self.members;
        let terms = narx.as_ref().map_or(&adjusted.linear.terms, |narx| &narx.terms);
        let mut weights = Method::ALL.map(|method| (method, 0.0));
        for step in 1..=horizon {
            for (method, weight) in Method::ALL.into_iter().zip(self.combination.at(step).0) {
                let stands_for = match method {
                    Method::SeasonalNaive if naive_period.is_none() => Method::LastValue,
                    Method::Narx if narx.is_none() && simulation.is_none() => Method::AdjustedAr,
                    method => method,
                };
                weights[stands_for as usize].1 += weight / horizon as f64;
            }
        }
        if simulation.is_some() {
            weights[Method::Narx as usize].0 = Method::Recurrent;
        }
        let (Cleaned { values, discounted, steps, .. }, first) = (&self.cleaned, skipped + self.first);
        let peaks = self.cleaner.peaks(quantile(&mut present(values).collect::<Vec<_>>(), 0.5));
        Findings {
            steps_used: self.steps_used,
            wild_values: discounted.iter().map(Range::len).sum(),
            discounted: discounted.iter().map(|run| first + run.start..first + run.end).collect(),
            lasting_steps: steps.iter().map(|step| first + step).collect(),
            peaks: peaks
                .into_iter()
                .map(|peak| Peak { effect: self.units.undo(peak.effect), ..peak })
                .collect(),
            periods: self.form.periods.iter().map(|period| period.steps).collect(),
            naive_period: *naive_period,
            transform: adjusted.adjustment.transform,
            season_removed: !adjusted.adjustment.frequencies.is_empty(),
            trend: adjusted.adjustment.trend,
            lags: lags_of(terms, 0),
            input_lags: (1..=self.units.inputs.len()).map(|column| lags_of(terms, column)).collect(),
            units: narx
                .as_ref()
                .map(|narx| narx.units())
                .or(simulation.as_ref().map(|network| network.units())),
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

/// The steps at the end that have no value.
fn unknown_end(values: &[f64]) -> usize {
    values.iter().rev().take_while(|value| value.is_nan()).count()
}

/// The methods' errors from origins after `start`. They are fitted afresh a few times along the way.
fn try_out(
    past: &Past<'_>,
    start: usize,
    steps: usize,
    form: &Form,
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
        let members = Members::fit(&past.until(fold[0].0), form, past.len(), options)?;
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
