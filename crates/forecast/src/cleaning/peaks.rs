//! Peaks and dips that come on the same occasion each time, and are too sharp or too uneven for a season's waves.

use std::collections::BTreeMap;
use std::fmt;

use pipeline::quantile::quantile;
use serde::Serialize;

use super::shocks::deviation;
use crate::series::{Day, mean, present};

/// A value is compared with so many steps on each side, or with the same time on so many days.
const NEIGHBOURS: usize = 10;

/// The least −ln of the chance that noise would agree so well. A year has about a thousand occasions.
const EVIDENCE: f64 = 9.5;

/// The least effect, in its own standard errors.
const SIZE: f64 = 5.5;

/// A period up to this long gets all its harmonics, so it needs no peaks.
const SHORT_PERIOD: f64 = 24.0;

/// A step of a period is a peak if it stands out by so many deviations. Anything less is left to the waves.
const SHARP: f64 = 4.0;

/// When a [`Peak`] comes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Occasion {
    DayOfMonth(i8),
    MonthStart,
    MonthEnd,
    Date {
        month: i8,
        day: i8,
    },
    /// `week` counts from 1, and is 0 for the last. `weekday` is 0 for Monday. With no month, it is every one.
    Weekday {
        month: Option<i8>,
        week: i8,
        weekday: i8,
    },
    IsoWeek(i8),
    Every {
        steps: usize,
        phase: usize,
    },
}

impl fmt::Display for Occasion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // 1 January 2024 was a Monday.
        let name = |month: i8, day: i8, form| {
            jiff::civil::Date::new(2024, month, day)
                .map(|date| date.strftime(form).to_string())
                .or(Err(fmt::Error))
        };
        match *self {
            Self::DayOfMonth(day) => write!(f, "day {day} of the month"),
            Self::MonthStart => f.write_str("the start of the month"),
            Self::MonthEnd => f.write_str("the end of the month"),
            Self::Date { month, day } => write!(f, "{day} {}", name(month, day, "%B")?),
            Self::Weekday { month, week, weekday } => {
                let week =
                    ["last", "first", "second", "third", "fourth"].get(week as usize).ok_or(fmt::Error)?;
                let month = month.map_or(Ok("the month".into()), |month| name(month, 1, "%B"))?;
                write!(f, "the {week} {} of {month}", name(1, weekday.saturating_add(1), "%A")?)
            }
            Self::IsoWeek(week) => write!(f, "week {week}"),
            Self::Every { steps, .. } => write!(f, "one step in {steps}"),
        }
    }
}

/// A rise or a fall that comes each time.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Peak {
    /// When it comes. If a day has several steps, each has a peak of its own.
    pub occasion: Occasion,
    /// What it adds.
    pub effect: f64,
}

/// An occasion, and the second of its day.
type Key = (Occasion, u32);

#[derive(Default)]
pub(super) struct Peaks {
    /// Each one's effect, and how much further it may stray than an ordinary value.
    effects: BTreeMap<Key, (f64, f64)>,
    periods: Vec<usize>,
}

impl Peaks {
    /// `rest` is what trend and season leave, and `pull` what the inputs explain at a step.
    pub fn find(rest: &[f64], days: &[Day], periods: &[f64], pull: impl Fn(usize) -> f64) -> Self {
        let is_wanted = |&&period: &&f64| {
            period > SHORT_PERIOD && period.fract() == 0.0 && 3.0 * period <= rest.len() as f64
        };
        let mut periods: Vec<_> = periods.iter().filter(is_wanted).map(|&period| period as usize).collect();
        periods.sort_unstable();
        periods.dedup();
        let mut peaks = Self { periods, ..Self::default() };
        let mut groups = BTreeMap::<Key, Vec<usize>>::new();
        for at in (0..rest.len()).filter(|&at| !rest[at].is_nan()) {
            peaks.keys(days, at, |key| groups.entry(key).or_default().push(at));
        }
        if groups.is_empty() {
            return peaks;
        }

        let stride = days.chunk_by(|a, b| a.date == b.date).nth(1).map_or(1, <[Day]>::len);
        let excess_at = |at: usize| {
            let sides =
                (1..=NEIGHBOURS).flat_map(|days| [at.wrapping_sub(days * stride), at + days * stride]);
            let mut near: Vec<_> =
                sides.filter_map(|at| rest.get(at).copied()).filter(|value| !value.is_nan()).collect();
            if near.len() < 3 { f64::NAN } else { rest[at] - quantile(&mut near, 0.5) - pull(at) }
        };
        let mut excess: Vec<_> = (0..rest.len()).map(excess_at).collect();
        let mut sorted: Vec<_> = present(&excess).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let noise = deviation(&mut sorted.iter().map(|excess| excess.abs()).collect::<Vec<_>>()).max(1e-9);
        let judge = Judge { sorted, noise, evidence: EVIDENCE + (stride as f64).ln() };

        let sample = |excess: &[f64], places: &[usize]| -> Vec<f64> {
            places.iter().map(|&at| excess[at]).filter(|excess| !excess.is_nan()).collect()
        };
        let strength = |(key, places): (&Key, &Vec<usize>)| {
            judge
                .effect(key.0, sample(&excess, places))
                .map(|(effect, _)| (effect.abs() * (places.len() as f64).sqrt(), *key))
        };
        let mut candidates: Vec<_> = groups.iter().filter_map(strength).collect();
        candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Occasions overlap, so each must show in what the stronger ones leave.
        for (_, key) in candidates {
            if let Some((effect, doubt)) = judge.effect(key.0, sample(&excess, &groups[&key])) {
                groups[&key].iter().for_each(|&at| excess[at] -= effect);
                peaks.effects.insert(key, (effect, doubt));
            }
        }
        peaks
    }

    fn keys(&self, days: &[Day], at: usize, mut visit: impl FnMut(Key)) {
        self.periods.iter().for_each(|&steps| visit((Occasion::Every { steps, phase: at % steps }, 0)));
        let Some(&Day { date, second, starts_month, ends_month, is_week }) = days.get(at) else { return };
        let mut visit = |occasion| visit((occasion, second));
        starts_month.then(|| visit(Occasion::MonthStart));
        ends_month.then(|| visit(Occasion::MonthEnd));
        if is_week {
            return visit(Occasion::IsoWeek(date.iso_week_date().week()));
        }
        let (month, day, weekday) = (date.month(), date.day(), date.weekday().to_monday_zero_offset());
        visit(Occasion::DayOfMonth(day));
        visit(Occasion::Date { month, day });
        let weeks = [(day <= 28).then_some((day + 6) / 7), (day + 7 > date.days_in_month()).then_some(0)];
        for week in weeks.into_iter().flatten() {
            [None, Some(month)]
                .into_iter()
                .for_each(|month| visit(Occasion::Weekday { month, week, weekday }));
        }
    }

    /// The effect at a step, and its doubt.
    pub fn at(&self, days: &[Day], at: usize) -> (f64, f64) {
        let mut sum = (0.0, 0.0);
        if !self.effects.is_empty() {
            self.keys(days, at, |key| {
                sum = self.effects.get(&key).map_or(sum, |(effect, doubt)| (sum.0 + effect, sum.1 + doubt));
            });
        }
        sum
    }

    pub fn all(&self) -> impl Iterator<Item = Peak> {
        self.effects.iter().map(|(&(occasion, _), &(effect, _))| Peak { occasion, effect })
    }
}

struct Judge {
    /// How far each value of the series stands above its neighbours.
    sorted: Vec<f64>,
    noise: f64,
    evidence: f64,
}

impl Judge {
    /// The effect that an occasion's excesses show, if any, and its doubt.
    ///
    /// Three quarters of them must lie further out than chance allows. That is judged by their ranks, with
    /// Chernoff's bound on the binomial tail, so skewed or intermittent noise makes no peaks.
    fn effect(&self, occasion: Occasion, mut excesses: Vec<f64>) -> Option<(f64, f64)> {
        let count = excesses.len();
        let fewest = if matches!(occasion, Occasion::Date { .. } | Occasion::IsoWeek(_)) { 2 } else { 3 };
        let side = (count >= fewest).then(|| quantile(&mut excesses, 0.5).signum())?;
        excesses.sort_unstable_by(|a, b| (side * a).total_cmp(&(side * b)));
        let (bar, median) = (excesses[count / 4], excesses[(count - 1) / 2]);
        let beyond = match side > 0.0 {
            true => self.sorted.len() - self.sorted.partition_point(|&excess| excess < bar),
            false => self.sorted.partition_point(|&excess| excess <= bar),
        };
        let (chance, share) =
            (beyond.max(1) as f64 / self.sorted.len() as f64, 1.0 - (count / 4) as f64 / count as f64);
        let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
        let evidence = count as f64 * (term(share, chance) + term(1.0 - share, 1.0 - chance));
        let least =
            if matches!(occasion, Occasion::Every { .. }) { SHARP } else { SIZE / (count as f64).sqrt() };
        if share <= chance || evidence < self.evidence || side * median < least * self.noise {
            return None;
        }
        let reach = median.abs().max(3.0 * self.noise);
        let tamed = excesses.iter().map(|excess| excess.clamp(median - reach, median + reach));
        let effect = mean(tamed.clone());
        let variance = tamed.map(|excess| (excess - effect).powi(2)).sum::<f64>() / (count - 1) as f64;
        // Two deviations of a new occurrence, less those that the band allows for already.
        Some((effect, 2.0 * ((variance * (1.0 + 1.0 / count as f64)).sqrt() - self.noise).max(0.0)))
    }
}
