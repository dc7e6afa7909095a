//! The parts of the week or the day in which a series has values, such as weekdays or opening hours.

use crate::step::{Clock, DAY, Step, WEEK};

/// Ticks count every step since the first time. Slots count only those that are open.
#[derive(Debug, Clone)]
pub(crate) struct Hours {
    /// Ticks in a week or a day; 1 if every tick is open.
    cycle: usize,
    /// The open ticks of the first cycle, in ascending order from 0.
    open: Vec<usize>,
}

impl Hours {
    /// `ticks` are those with a row, in ascending order, and the first is at time `start`.
    pub fn find(ticks: &[usize], start: f64, step: Step, clock: Clock) -> Self {
        let always = Self { cycle: 1, open: vec![0] };
        let (Step::Seconds(length), Clock::Dates { offset_seconds }, Some(&last)) =
            (step, clock, ticks.last())
        else {
            return always;
        };
        let seen = |seconds: f64| {
            let cycle = (seconds / length) as usize;
            if seconds % length != 0.0 || (last as f64) < 2.5 * cycle as f64 {
                return None;
            }
            let hours = Self::of(ticks.iter().copied(), cycle);
            // Otherwise the empty ticks may be so by chance.
            let is_full = 5 * ticks.len() >= 4 * hours.slot(last);
            (hours.open.len() < cycle && is_full).then_some(hours)
        };
        // One weekend is evidence enough. Day 0 was a Thursday.
        let first_day = ((start + f64::from(offset_seconds)) / DAY).floor().rem_euclid(7.0) as usize;
        let is_weekday = |tick: &usize| (first_day + 3 + tick % 7) % 7 < 5;
        let weekdays = || {
            (length == DAY && ticks.iter().all(is_weekday)).then(|| Self::of((0..7).filter(is_weekday), 7))
        };
        seen(WEEK).or_else(|| seen(DAY)).or_else(weekdays).unwrap_or(always)
    }

    fn of(ticks: impl Iterator<Item = usize>, cycle: usize) -> Self {
        let mut open: Vec<_> = ticks.map(|tick| tick % cycle).collect();
        open.sort_unstable();
        open.dedup();
        Self { cycle, open }
    }

    pub fn slot(&self, tick: usize) -> usize {
        tick / self.cycle * self.open.len() + self.open.partition_point(|&open| open < tick % self.cycle)
    }

    pub fn tick(&self, slot: usize) -> usize {
        (slot / self.open.len()).saturating_mul(self.cycle).saturating_add(self.open[slot % self.open.len()])
    }

    /// The slots in `seconds`, on average, with ticks of that `length`.
    pub fn slots_in(&self, seconds: f64, length: f64) -> f64 {
        seconds / length * self.open.len() as f64 / self.cycle as f64
    }

    /// The slots in a day that is open.
    pub fn slots_in_day(&self, length: f64) -> f64 {
        match self.cycle {
            1 => DAY / length,
            _ => Self::of(self.open.iter().copied(), ((DAY / length) as usize).max(1)).open.len() as f64,
        }
    }

    /// Such as "5 of the 7 in each week"; `None` if every tick is open.
    pub fn describe(&self, length: f64) -> Option<String> {
        let name = if self.cycle as f64 * length > 1.5 * DAY { "week" } else { "day" };
        (self.cycle > 1).then(|| format!("{} of the {} in each {name}", self.open.len(), self.cycle))
    }
}
