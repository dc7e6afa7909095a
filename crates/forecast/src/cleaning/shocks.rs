//! Abrupt departures from the running level: those that come back, and those that last.
//!
//! The level follows `l ← l + α (y − l)`. A run of `m` values that lie to one side of it is a shock if
//!
//! ```text
//! |Σ (y − l)| > LIMIT · σ · √(Σⱼ (1 + α j)²)        j = 0 … m − 1
//! ```
//!
//! where the root is the deviation of that sum under the same model.

use std::ops::Range;

use pipeline::quantile::quantile;

use crate::series::{mean, present, range};

/// In deviations. Normal noise passes it once in a million values.
const LIMIT: f64 = 5.0;

/// The limit for a suspect.
const SUSPECT: f64 = 3.5;

/// The limit is higher by this many values' share, since a short series may seem steadier than it is.
const FEW: f64 = 12.0;

/// A run may start at so many deviations, and is over once the values have fallen short of it by so many.
const ONSET: f64 = 2.0;
const SHORTFALL: f64 = 3.0;

/// The gains α that are tried.
const GAINS: [f64; 7] = [0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1.0];

/// With a gain from here up, the last value says more of the next than the level does.
const WANDERS: f64 = 0.5;

/// The values on each side from which the noise at one place is measured.
const NEARBY: usize = 12;

/// Noise there counts once it is this many times the usual, which few stretches of steady noise are.
const CALM: f64 = 1.3;

/// A spike is a run of at most so many values.
const SPIKE: usize = 2;

/// A spike is the tail of the noise unless it is this many times the next smaller deviation.
const APART: f64 = 1.25;

/// Shocks that keep coming are the series itself. Each limit is a count, and a share of the values.
const MOST_SPIKES: (usize, f64) = (3, 0.04);
const MOST_OUTAGES: (usize, f64) = (5, 0.15);
const MOST_STEPS: usize = 3;

/// The greatest share of the values that is discounted.
const MOST_DISCOUNTED: f64 = 1.0 / 3.0;

#[derive(Debug, Clone)]
pub(super) struct Shock {
    /// For one that lasts, only its start matters.
    pub at: Range<usize>,
    pub size: f64,
    pub lasts: bool,
}

impl Shock {
    pub fn meets(&self, other: &Self) -> bool {
        self.at.start < other.at.end && other.at.start < self.at.end
    }

    /// Whether much the same stands a period before or after it: in `rest`, or as a peak of the season in `values`.
    pub fn recurs(&self, rest: &[f64], values: &[f64], period: f64) -> bool {
        let Range { start, end } = self.at;
        let height = |series: &[f64], start: usize| {
            let inside = series.get(start..start + self.at.len())?;
            let flanks = [start.wrapping_sub(1), start + inside.len()].map(|at| series.get(at).copied());
            let flank = mean(flanks.into_iter().flatten());
            let mut heights: Vec<_> = present(inside).map(|value| (value - flank) / self.size).collect();
            Some(quantile(&mut heights, 0.5))
        };
        let lags = [period.floor() as usize, period.ceil() as usize];
        let mut others =
            lags.into_iter().flat_map(|lag| [start.checked_sub(lag), Some(start + lag)]).flatten();
        let own = height(values, start).unwrap_or(0.0);
        let is_alike = |other: usize| {
            height(rest, other).is_some_and(|height| (0.4..2.5).contains(&height))
                || height(values, other)
                    .is_some_and(|height| (0.6..2.5).contains(&(height / own)) && own > 0.0)
        };
        let jumps_alike = |other: usize| {
            rest.get(other.saturating_sub(1)..=other)
                .is_some_and(|pair| (0.5..2.0).contains(&((pair[pair.len() - 1] - pair[0]) / self.size)))
        };
        // One that has not come back has only its start to be known by.
        let is_open = self.lasts || end == rest.len();
        let is_short = !self.lasts && period >= 2.0 * (end - start) as f64;
        others.any(|other| is_open && jumps_alike(other) || is_short && is_alike(other))
    }
}

/// The distance between spikes, if most of them are evenly spaced.
pub(super) fn beat(shocks: &[Shock]) -> Option<f64> {
    let gaps = shocks.windows(2).map(|pair| (pair[1].at.start - pair[0].at.start) as f64);
    let usual = quantile(&mut gaps.clone().collect::<Vec<_>>(), 0.5);
    let even = gaps.filter(|&gap| gap == usual).count();
    (even >= 2 && 2 * even >= shocks.len()).then_some(usual)
}

/// The deviation of normal noise that has these sizes at its median or at its top tenth, whichever is more.
pub(super) fn deviation(sizes: &mut [f64]) -> f64 {
    (quantile(sizes, 0.5) / 0.6745).max(quantile(sizes, 0.9) / 1.645)
}

/// How a series moves when nothing happens to it.
pub(super) struct Noise {
    gain: f64,
    deviation: f64,
    /// The size of the change at each step, over the usual one.
    changes: Vec<f64>,
}

impl Noise {
    /// `rest` is what trend and season leave of `values`.
    pub fn of(rest: &[f64], values: &[f64]) -> Self {
        let with = |gain: f64| {
            let mut level = Level::before(rest, gain);
            let mut sizes: Vec<_> = present(rest).map(|value| level.follow(value).abs()).collect();
            let top = quantile(&mut sizes, 0.9);
            (mean(sizes.iter().map(|size| size.min(top))), gain, deviation(&mut sizes))
        };
        let [first, others @ ..] = GAINS.map(with);
        let (_, gain, deviation) =
            others.into_iter().fold(first, |best, next| if next.0 < best.0 { next } else { best });
        let all: Vec<_> = rest.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        let usual = quantile(&mut present(&all).collect::<Vec<_>>(), 0.5).max(1e-9);

        // Most of an intermittent series is zeros, and most of a coarse one does not change, which says nothing of the rest.
        let changes =
            rest.windows(2).zip(values.windows(2)).filter(|(_, pair)| (pair[1] - pair[0]).abs() > 0.0);
        let mut changes: Vec<_> = changes.map(|(pair, _)| (pair[1] - pair[0]).abs()).collect();
        let zeros = present(values).filter(|&value| value == 0.0).count();
        let spells = values.windows(2).filter(|pair| pair[0] == 0.0 && pair[1] > 0.0).count();
        let least = match changes.len() {
            _ if 4 * zeros > values.len() && spells > 2 => quantile(&mut changes, 0.75),
            count if count > 4 * SPIKE => quantile(&mut changes, 0.1) / 2.0,
            _ => 0.0,
        };
        // The values are scaled to about 1, so this much is rounding.
        Self {
            gain,
            deviation: deviation.max(least).max(1e-9),
            changes: all.iter().map(|change| change / usual).collect(),
        }
    }

    /// A wild stretch is judged by its own noise.
    fn near(&self, at: usize) -> f64 {
        let end = (at + NEARBY).min(self.changes.len());
        let mut changes: Vec<_> = present(&self.changes[end.saturating_sub(2 * NEARBY)..end]).collect();
        self.deviation * (quantile(&mut changes, 0.5) / CALM).clamp(1.0, 1e3)
    }
}

/// The mean of the values so far, until that has a lower gain than the model's.
struct Level {
    value: f64,
    count: f64,
    least_gain: f64,
}

impl Level {
    fn before(values: &[f64], least_gain: f64) -> Self {
        Self {
            value: quantile(&mut present(values).take(3).collect::<Vec<_>>(), 0.5),
            count: 1.0,
            least_gain,
        }
    }

    fn gain(&self) -> f64 {
        self.least_gain.max(1.0 / (self.count + 1.0))
    }

    /// Gives the error.
    fn follow(&mut self, value: f64) -> f64 {
        let error = value - self.value;
        (self.value, self.count) = (self.value + self.gain() * error, self.count + 1.0);
        error
    }
}

pub(super) struct Scan<'a> {
    /// What trend, season and peaks leave of the `values`.
    pub rest: &'a [f64],
    pub values: &'a [f64],
    pub noise: &'a Noise,
    /// Whether suspects are wanted, since the noise may be of their own making.
    pub is_lenient: bool,
}

/// Values to one side of the level.
struct Run {
    length: usize,
    /// Their greatest excess, in its own deviations.
    evidence: f64,
    has_ended: bool,
}

impl Scan<'_> {
    /// In order of time.
    pub fn shocks(&self, is_explained: impl Fn(&Shock) -> bool) -> Vec<Shock> {
        let places: Vec<_> = (0..self.rest.len()).filter(|&at| !self.rest[at].is_nan()).collect();
        let rest: Vec<_> = present(self.rest).collect();
        let limit = if self.is_lenient { SUSPECT } else { LIMIT * (1.0 + FEW / rest.len() as f64) };
        let mut level = Level::before(&rest, self.noise.gain);
        // The largest ordinary errors below the level and above it.
        let (mut shocks, mut tails, mut next) = (Vec::new(), [0.0_f64; 2], 0);
        while next < rest.len() {
            let is_onset = (rest[next] - level.value).abs() > ONSET * self.noise.deviation;
            let shock =
                is_onset.then(|| self.shock_at(&rest[next..], &places[next..], &level, limit, &shocks));
            match shock.flatten().filter(|(shock, _)| !is_explained(shock)) {
                Some((shock, length)) => {
                    if shock.lasts {
                        level = Level { value: level.value + shock.size, count: length as f64, ..level };
                    }
                    shocks.push(shock);
                    next += length;
                }
                None => {
                    let error = level.follow(rest[next]);
                    let tail = &mut tails[usize::from(error > 0.0)];
                    *tail = tail.max(error.abs().min(limit * self.noise.deviation));
                    next += 1;
                }
            }
        }
        without_habits(shocks, tails, rest.len())
    }

    /// The shock that `rest` starts with, if any, and how many of its values have been dealt with.
    fn shock_at(
        &self,
        rest: &[f64],
        places: &[usize],
        level: &Level,
        limit: f64,
        earlier: &[Shock],
    ) -> Option<(Shock, usize)> {
        let (gain, deviation) = (level.gain(), self.noise.near(places[0]));
        let Run { length, evidence, has_ended } = self.trace(rest, level, deviation);
        let size = |count: usize| mean(rest[..count].iter().map(|value| value - level.value));
        let first = (rest[0] - level.value).abs();
        if evidence < limit || first < (size(length).abs() / 3.0).min(limit * deviation) {
            return None;
        }
        let odd = Shock { at: places[0]..places[length - 1] + 1, size: size(length), lasts: false };
        let is_open = !has_ended && length == rest.len();
        let is_spike = is_open && length <= if gain < WANDERS { SPIKE } else { 1 };
        if has_ended || is_open && (self.is_code(&odd) || has_precedents(&odd, earlier)) {
            Some((odd, length))
        } else if !self.is_lenient && evidence < limit * (1.0 + self.noise.gain) {
            // Nothing shows that it comes back, and the more a series wanders, the likelier it is to be wandering.
            None
        } else if is_spike {
            (self.noise.gain < WANDERS || !self.is_usual_move(places[0])).then_some((odd, length))
        } else {
            let count = length.min((2.0 / self.noise.gain) as usize - 1);
            Some((Shock { at: places[0]..places[0] + 1, size: size(count), lasts: true }, count))
        }
    }

    /// Follows the run until it falls below a third of its mean, by Page's (1954) cumulative sum.
    fn trace(&self, rest: &[f64], level: &Level, deviation: f64) -> Run {
        let (side, gain) = ((rest[0] - level.value).signum(), level.gain());
        let mut run = Run { length: 0, evidence: 0.0, has_ended: false };
        let (mut sum, mut variance, mut height, mut furthest, mut shortfall) =
            (0.0, 0.0, 0.0, 0.0_f64, 0.0_f64);
        let wander = if self.is_lenient { self.noise.gain / 4.0 } else { self.noise.gain };
        for (at, value) in rest.iter().enumerate() {
            let excess = side * (value - level.value) / deviation;
            if at > 0 && excess > height + f64::max(height, LIMIT) {
                return Run { has_ended: true, ..run }; // A greater shock starts here.
            }
            (sum, variance) = (sum + excess, variance + (1.0 + gain * at as f64).powi(2));
            shortfall = (shortfall + f64::max(height / 3.0, 0.5) - excess).max(0.0);
            if shortfall == 0.0 || at == 0 {
                (run.length, height) = (at + 1, sum / (at + 1) as f64);
            }
            // A shock is abrupt: it shows before the level would have caught up with it.
            if shortfall == 0.0 && (at + 1) as f64 * gain < 2.0 {
                run.evidence = run.evidence.max(sum / variance.sqrt());
            }
            run.has_ended = shortfall > SHORTFALL;
            // By then the level could have wandered back by itself.
            furthest = furthest.max(height);
            let is_too_long = 3.0 * wander * (run.length.saturating_sub(1) as f64).sqrt() > furthest;
            if run.has_ended || is_too_long || run.length as f64 > MOST_DISCOUNTED * self.rest.len() as f64 {
                return run;
            }
        }
        // A short run has ended if the last values are not in it. For a long one they may be noise.
        run.has_ended = run.length < rest.len()
            && (run.length <= SPIKE || 3.0 * shortfall > height / 2.0 + 1.0 && height > LIMIT);
        Run { length: if run.has_ended { run.length } else { rest.len() }, ..run }
    }

    /// Whether the series itself, season and all, often moves as far as it did at this step.
    fn is_usual_move(&self, at: usize) -> bool {
        let moves: Vec<_> = self.values[..=at].windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
        moves.last().is_some_and(|&last| last <= quantile(&mut present(&moves).collect::<Vec<_>>(), 0.9))
    }

    /// Whether the run repeats one value that is out of all proportion to the earlier ones, as −9999 does.
    fn is_code(&self, shock: &Shock) -> bool {
        let (code, other) = range(&self.values[shock.at.clone()]);
        let mut sizes: Vec<_> = present(&self.values[..shock.at.start]).map(f64::abs).collect();
        let usual = quantile(&mut sizes, 0.9);
        code == other && usual > 0.0 && code.abs() > 8.0 * usual && shock.at.len() > 1
    }
}

/// Whether two earlier runs of about this size came back, and one of them took as long.
fn has_precedents(run: &Shock, earlier: &[Shock]) -> bool {
    let mut alike =
        earlier.iter().filter(|other| !other.lasts && (0.5..2.0).contains(&(other.size / run.size)));
    alike.clone().count() >= 2 && alike.any(|other| other.at.len() >= run.at.len())
}

/// Drops the shocks of each kind that are too common to be odd. To discount those would lose their total.
fn without_habits(mut shocks: Vec<Shock>, tails: [f64; 2], values: usize) -> Vec<Shock> {
    let is_spike = |shock: &Shock| !shock.lasts && shock.at.len() <= SPIKE;
    for (side, mut tail) in [-1.0, 1.0].into_iter().zip(tails) {
        let sizes = shocks.iter().filter(|shock| is_spike(shock)).map(|shock| side * shock.size);
        let mut sizes: Vec<_> = sizes.filter(|&size| size > 0.0).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let most = MOST_SPIKES.0.max((MOST_SPIKES.1 * values as f64) as usize);
        for (rank, &size) in sizes.iter().enumerate() {
            if size > APART * tail && sizes.len() - rank <= most {
                break;
            }
            tail = tail.max(size);
        }
        shocks.retain(|shock| !is_spike(shock) || !(0.0..=tail).contains(&(side * shock.size)));
    }
    let is_outage = |shock: &Shock| !shock.lasts && !is_spike(shock);
    let outages = || shocks.iter().filter(|shock| is_outage(shock)).map(|shock| shock.at.len());
    let share = outages().sum::<usize>() as f64 / values as f64;
    let keeps_outages =
        share <= MOST_DISCOUNTED && (outages().count() <= MOST_OUTAGES.0 || share <= MOST_OUTAGES.1);
    let keeps_steps = shocks.iter().filter(|shock| shock.lasts).count() <= MOST_STEPS;
    shocks.retain(|shock| if shock.lasts { keeps_steps } else { keeps_outages || !is_outage(shock) });
    shocks
}
