//! Setting aside what would mislead the members: odd values, past steps, and the calendar's peaks.
//!
//! Season, peaks and shocks each hide the others, so they are found in rounds, the grossest shocks first.
//! The first round only names suspects, which the next must convict by a fit that they had no part in.

mod peaks;
mod shocks;

use std::ops::Range;

use self::peaks::Peaks;
pub use self::peaks::{Occasion, Peak};
use self::shocks::{Noise, Scan, Shock};
use crate::adjustment::Adjustment;
use crate::periods::Period;
use crate::series::{Past, mean, present};
use crate::transform::Transform;

const ROUNDS: usize = 6;

/// A round admits the new shocks that are at least this share of its largest. A smaller one may be its echo.
const ECHO: f64 = 0.55;

/// The longest delay after which an input can explain a shock.
const INPUT_LAGS: usize = 12;

/// What ordinary values of a series look like.
pub(crate) struct Cleaner {
    scale: Scale,
    /// Trend and season, on that scale.
    curve: Vec<f64>,
    peaks: Peaks,
    noise: Noise,
    /// The lags after which a shock that comes again is a season.
    seasons: Vec<f64>,
    /// An input, a lag, and how far the series moves for each unit that the input did.
    pulls: Vec<(usize, usize, f64)>,
    /// The step whose level all others are brought to.
    anchor: usize,
}

/// A series as the members get it.
pub(crate) struct Cleaned {
    pub values: Vec<f64>,
    /// The runs of odd values, which are now missing.
    pub discounted: Vec<Range<usize>>,
    /// Where the level moved for good.
    pub steps: Vec<usize>,
    /// How far it has moved since the anchor.
    shift: f64,
}

impl Cleaner {
    /// For use up to step `end`. Also gives the periods that `find_periods` sees in the cleaned values.
    pub fn fit(
        past: &Past<'_>,
        end: usize,
        find_periods: impl Fn(&[f64]) -> Vec<Period>,
    ) -> (Self, Vec<Period>) {
        let (mut values, mut known) = (past.values.to_vec(), Vec::<Shock>::new());
        let (mut occasions, mut beats) = (Vec::new(), Vec::new());
        let mut round = 1;
        loop {
            let periods = find_periods(&values);
            let cleaner = Self::learn(past, &values, &periods, &beats, end);
            let mut shocks = cleaner.shocks(past, round == 1);
            let is_known = |shock: &Shock| known.iter().any(|known| known.meets(shock));
            let is_same = shocks.len() == known.len()
                && shocks.iter().zip(&known).all(|(new, old)| (&new.at, new.lasts) == (&old.at, old.lasts));
            let is_settled = (is_same || shocks.is_empty() && known.iter().all(|known| !known.lasts))
                && cleaner.peaks.all().map(|peak| peak.occasion).eq(occasions.iter().copied());
            if is_settled || round == ROUNDS {
                let anchor = shocks.last().filter(|last| !last.lasts && last.at.end == past.len());
                let anchor = anchor.map_or(past.len(), |last| last.at.start).saturating_sub(1);
                return (Self { anchor, ..cleaner }, periods);
            }
            let new = shocks.iter().filter(|shock| !is_known(shock));
            let largest = new.fold(0.0, |most, shock| shock.size.abs().max(most));
            shocks.retain(|shock| is_known(shock) || shock.size.abs() >= ECHO * largest);
            beats.extend(shocks::beat(&shocks).filter(|beat| !beats.contains(beat)));
            values = cleaner.without(past, &shocks).values;
            // Waves that were fitted to a part of a peak would keep that part.
            let peaks = (0..past.len()).filter(|&at| cleaner.peaks.at(past.days, at).0 != 0.0);
            if 4 * peaks.clone().count() < past.len() {
                peaks.for_each(|at| values[at] = f64::NAN);
            }
            occasions = cleaner.peaks.all().map(|peak| peak.occasion).collect();
            (known, round) = (shocks, round + 1);
        }
    }

    /// `cleaned` is what the round before made of `past`.
    fn learn(past: &Past<'_>, cleaned: &[f64], periods: &[Period], beats: &[f64], end: usize) -> Self {
        let Adjustment { transform, curve, .. } = Adjustment::choose(cleaned, periods, end);
        let least = present(cleaned).filter(|&value| value > 0.0).fold(f64::MAX, f64::min);
        let scale = Scale { transform, least };
        let rest = |values: &[f64]| -> Vec<f64> {
            values.iter().zip(&curve).map(|(&value, curve)| scale.apply(value) - curve).collect()
        };
        let ordinary = rest(cleaned);
        let seasons: Vec<_> =
            periods.iter().map(|period| period.steps).chain(past.calendar.iter().copied()).collect();
        let pulls = pulls(past, &ordinary);
        let peaks = Peaks::find(&rest(past.values), past.days, &[&seasons, beats].concat(), |at| {
            pull(&pulls, past, at)
        });
        let noise = Noise::of(&ordinary, cleaned);
        Self { scale, curve, peaks, noise, seasons, pulls, anchor: past.len() - 1 }
    }

    fn shocks(&self, past: &Past<'_>, is_lenient: bool) -> Vec<Shock> {
        let scaled: Vec<_> = past.values.iter().map(|&value| self.scale.apply(value)).collect();
        let rest = |(at, value): (usize, &f64)| value - self.curve[at] - self.peaks.at(past.days, at).0;
        let rest: Vec<_> = scaled.iter().enumerate().map(rest).collect();
        let is_explained = |shock: &Shock| {
            pull(&self.pulls, past, shock.at.start) / shock.size > 0.25
                || self.seasons.iter().any(|&period| shock.recurs(&rest, &scaled, period))
        };
        Scan { rest: &rest, values: past.values, noise: &self.noise, is_lenient }.shocks(is_explained)
    }

    /// `past` may be longer than what was learnt.
    pub fn clean(&self, past: &Past<'_>) -> Cleaned {
        self.without(past, &self.shocks(past, false))
    }

    fn without(&self, past: &Past<'_>, shocks: &[Shock]) -> Cleaned {
        let (steps, odd): (Vec<_>, Vec<_>) = shocks.iter().partition(|shock| shock.lasts);
        let level =
            |at: usize| steps.iter().filter(|step| step.at.start <= at).map(|step| step.size).sum::<f64>();
        let anchor = level(self.anchor);
        let ordinary = |(at, &value): (usize, &f64)| {
            self.scale.shifted(value, anchor - level(at) - self.peaks.at(past.days, at).0)
        };
        let mut values: Vec<_> = past.values.iter().enumerate().map(ordinary).collect();
        odd.iter().for_each(|shock| values[shock.at.clone()].fill(f64::NAN));
        // A peak that is a little higher or lower than usual is nothing to remark on.
        let is_remarkable =
            |shock: &&Shock| 2.0 * shock.size.abs() > self.peaks.at(past.days, shock.at.start).0.abs();
        Cleaned {
            values,
            discounted: odd.into_iter().filter(is_remarkable).map(|shock| shock.at.clone()).collect(),
            steps: steps.iter().map(|step| step.at.start).collect(),
            shift: level(past.len()) - anchor,
        }
    }

    /// Undoes the cleaning for a forecast of step `at`. `side` is −1 or 1 for an end of the band, and otherwise 0.
    pub fn restore(&self, past: &Past<'_>, cleaned: &Cleaned, at: usize, value: f64, side: f64) -> f64 {
        let (effect, doubt) = self.peaks.at(past.days, at);
        self.scale.shifted(value, cleaned.shift + effect + side * doubt)
    }

    /// Each with its effect on `usual`.
    pub fn peaks(&self, usual: f64) -> Vec<Peak> {
        let in_units = |peak: Peak| Peak { effect: self.scale.shifted(usual, peak.effect) - usual, ..peak };
        self.peaks.all().map(in_units).collect()
    }
}

/// A transform, continued as a straight line below the least ordinary value, so that it takes an outage too.
#[derive(Clone, Copy)]
struct Scale {
    transform: Transform,
    least: f64,
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        let Self { transform, least } = self;
        if value < least && transform != Transform::None {
            transform.apply(least) + (value - least) / transform.stretch(least)
        } else {
            transform.apply(value)
        }
    }

    /// `value`, moved `by` so much on this scale.
    fn shifted(self, value: f64, by: f64) -> f64 {
        let Self { transform, least } = self;
        if by == 0.0 || value.is_nan() {
            return value;
        }
        match self.apply(value) + by {
            moved if transform != Transform::None && moved < transform.apply(least) => {
                least + (moved - transform.apply(least)) * transform.stretch(least)
            }
            moved => transform.undo(moved),
        }
    }
}

fn change(column: &[f64], at: usize, lag: usize) -> f64 {
    at.checked_sub(lag + 1).map_or(f64::NAN, |before| column[before + 1] - column[before])
}

/// The slope of the changes of `rest` on each input's, at each lag where it is over four standard errors.
fn pulls(past: &Past<'_>, rest: &[f64]) -> Vec<(usize, usize, f64)> {
    let slope = |(input, lag): (usize, usize)| {
        let pairs = (0..rest.len()).map(|at| (change(past.inputs[input], at, lag), change(rest, at, 0)));
        let pairs = pairs.filter(|(x, y)| !(x + y).is_nan());
        let moment = |term: fn((f64, f64)) -> f64| mean(pairs.clone().map(term));
        let (xx, xy, yy) = (moment(|(x, _)| x * x), moment(|(x, y)| x * y), moment(|(_, y)| y * y));
        (xy * xy * pairs.count() as f64 > 16.0 * (xx * yy - xy * xy).max(0.0)).then(|| (input, lag, xy / xx))
    };
    (0..past.inputs.len())
        .flat_map(|input| (0..=INPUT_LAGS).map(move |lag| (input, lag)))
        .filter_map(slope)
        .collect()
}

/// How far the inputs would move the series at a step.
fn pull(pulls: &[(usize, usize, f64)], past: &Past<'_>, at: usize) -> f64 {
    let each = pulls.iter().map(|&(input, lag, slope)| slope * change(past.inputs[input], at, lag));
    each.filter(|pull| !pull.is_nan()).sum()
}
