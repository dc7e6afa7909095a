//! Stamped rows on an even grid.

use std::fmt;

use crate::hours::Hours;
use crate::series::Series;
use crate::step::{Clock, DAY, Step, WEEK, YEAR};
use crate::{Error, MIN_VALUES};
use pipeline::text::counted;

/// A gap of no more steps than this is never taken for a mistake.
const SHORT_GAP: f64 = 30.0;

/// The most steps for each time, which bounds the grid.
const SPARSEST: usize = 5;

/// The greatest shares of the rows that may repeat a time, and share a step, with another value. Readings at
/// random times share a step less often than that, and those of two sensors half of the time.
const MOST_REPEATED: f64 = 0.2;
const MOST_SHARED: f64 = 0.45;

/// Where each row falls among evenly spaced steps, and what time each step is.
///
/// ```
/// # mod seqcog { pub use ::forecast; }
/// use seqcog::forecast::{Clock, Timeline};
///
/// let timeline = Timeline::new(&[30.0, 10.0, 20.0, 50.0, 60.0, 70.0], Clock::Numbers)?;
/// let series = timeline.series(&[3.0, 1.0, 2.0, 5.0, 6.0, 7.0], &[])?;
/// assert!(series.values[2] == 3.0 && series.values[3].is_nan());
/// assert_eq!(timeline.time(series.origin()), Some(80.0));
/// # Ok::<(), seqcog::forecast::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Timeline {
    rows: usize,
    /// The rows that are used, in order of time.
    stamps: Vec<Stamp>,
    step: Step,
    hours: Hours,
    irregularities: Vec<Irregularity>,
}

#[derive(Debug, Clone, Copy)]
struct Stamp {
    time: f64,
    row: usize,
    /// Steps since the first, those outside the [`Hours`] included.
    tick: usize,
}

/// Something about the times that the user should hear of. `row` is the first that it concerns, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Irregularity {
    Descending,
    Unsorted { row: usize },
    NoTime { row: usize, rows: usize },
    Stray { row: usize, rows: usize },
    BeforeGap { row: usize, rows: usize },
    Shared { row: usize, rows: usize },
    Uneven { row: usize, rows: usize },
    Gaps { row: usize, steps: usize, longest: usize },
}

impl Irregularity {
    /// The row that the message speaks of.
    pub fn row(self) -> Option<usize> {
        use Irregularity::*;
        match self {
            Descending => None,
            Unsorted { row } | NoTime { row, .. } | Stray { row, .. } | BeforeGap { row, .. } => Some(row),
            Shared { row, .. } | Uneven { row, .. } | Gaps { row, .. } => Some(row),
        }
    }
}

impl fmt::Display for Irregularity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, rows) = match *self {
            Self::Descending => return f.write_str("the newest row comes first, so the order was reversed"),
            Self::Unsorted { .. } => {
                return f.write_str("this time is out of order, so the rows were sorted");
            }
            Self::Gaps { steps, longest, .. } => {
                let [steps, longest] = [steps, longest].map(|steps| counted(steps as u64, "step"));
                return write!(
                    f,
                    "the longest gap, of {longest}, ends here; {steps} in all taken as missing"
                );
            }
            Self::NoTime { rows, .. } => ("this row has no time, so it was left out", rows),
            Self::Stray { rows, .. } => ("this time lies far from all the others, so it was left out", rows),
            Self::BeforeGap { rows, .. } => {
                ("a very long gap follows, so the rows up to here were left out", rows)
            }
            Self::Shared { rows, .. } => {
                ("this row repeats a time or shares its step, so the values were averaged", rows)
            }
            Self::Uneven { rows, .. } => ("this time falls between steps, so it counts as the nearest", rows),
        };
        if rows > 1 {
            write!(f, "{what} ({} in all)", counted(rows as u64, "row"))
        } else {
            f.write_str(what)
        }
    }
}

impl Timeline {
    /// Finds the step of `times`, which may come in any order. NaN marks a row with no time.
    pub fn new(times: &[f64], clock: Clock) -> Result<Self, Error> {
        let (timed, untimed): (Vec<_>, Vec<_>) = (0..times.len()).partition(|&row| times[row].is_finite());
        let mut found =
            Vec::from_iter(untimed.first().map(|&row| Irregularity::NoTime { row, rows: untimed.len() }));
        let mut stamps: Vec<_> =
            timed.into_iter().map(|row| Stamp { time: times[row], row, tick: 0 }).collect();
        if clock != Clock::Numbers && stamps.iter().all(|stamp| (0.0..=DAY).contains(&stamp.time)) {
            count_midnights(&mut stamps);
        }
        let is_descending = stamps.is_sorted_by(|a, b| a.time >= b.time);
        let step_back = stamps.windows(2).find(|pair| pair[1].time < pair[0].time).map(|pair| pair[1].row);
        found.extend(step_back.map(|row| {
            if is_descending { Irregularity::Descending } else { Irregularity::Unsorted { row } }
        }));
        stamps.sort_by(|a, b| a.time.total_cmp(&b.time));

        let rough = Step::find(&distinct(&stamps)?, clock).length();
        keep_latest_stretch(&mut stamps, rough, times.len(), &mut found)?;
        let step = Step::find(&distinct(&stamps)?, clock);

        // Each time is measured from the step before, so that jitter and summer time do not add up.
        let (mut anchor, mut shared, mut uneven) = (stamps[0], Vec::new(), Vec::new());
        for stamp in &mut stamps[1..] {
            let gap = stamp.time - anchor.time;
            stamp.tick = anchor.tick.saturating_add((gap / step.length()).round() as usize);
            if stamp.tick == anchor.tick {
                shared.push(stamp.row);
            } else if step.fits(gap) {
                anchor = *stamp;
            } else {
                uneven.push(stamp.row);
                anchor =
                    Stamp { time: anchor.time + (stamp.tick - anchor.tick) as f64 * step.length(), ..*stamp };
            }
        }
        found.extend(shared.first().map(|&row| Irregularity::Shared { row, rows: shared.len() }));
        found.extend(uneven.first().map(|&row| Irregularity::Uneven { row, rows: uneven.len() }));

        let mut ticks: Vec<_> = stamps.iter().map(|stamp| stamp.tick).collect();
        ticks.dedup();
        let (values, hours) = (ticks.len(), Hours::find(&ticks, stamps[0].time, step, clock));
        let steps = hours.slot(anchor.tick).saturating_add(1);
        if steps > SPARSEST * values {
            return Err(Error::TooSparse { values, steps });
        }
        let gaps =
            stamps.windows(2).map(|pair| (hours.slot(pair[1].tick) - hours.slot(pair[0].tick), pair[1].row));
        let longest = gaps.max().filter(|&(gap, _)| gap > 1);
        found.extend(longest.map(|(gap, row)| Irregularity::Gaps {
            row,
            steps: steps - values,
            longest: gap - 1,
        }));
        Ok(Self { rows: times.len(), stamps, step, hours, irregularities: found })
    }

    /// What was done about the times, in the order that it was done.
    pub fn irregularities(&self) -> &[Irregularity] {
        &self.irregularities
    }

    /// Lays out columns that have a value, or NaN, for each row. Values that share a step are averaged.
    pub fn series(&self, values: &[f64], inputs: &[&[f64]]) -> Result<Series, Error> {
        if let Some(column) = inputs.iter().chain([&values]).find(|column| column.len() != self.rows) {
            return Err(Error::ColumnLength { expected: self.rows, found: column.len() });
        }
        let clashes = |are_together: fn(&Stamp, &Stamp) -> bool, share: f64| {
            let clash = |pair: &&[Stamp]| {
                are_together(&pair[0], &pair[1]) && (values[pair[0].row] - values[pair[1].row]).abs() > 0.0
            };
            let rows: Vec<_> = self.stamps.windows(2).filter(clash).map(|pair| pair[1].row).collect();
            match rows.len() > ((share * self.stamps.len() as f64) as usize).max(2) {
                true => Err(Error::SeveralSeries { row: rows[0], others: rows.len() - 1 }),
                false => Ok(()),
            }
        };
        clashes(|a, b| a.time == b.time, MOST_REPEATED)?;
        clashes(|a, b| a.tick == b.tick, MOST_SHARED)?;
        let arrange = |column: &[f64]| {
            let mut arranged = Vec::new();
            for rows in self.stamps.chunk_by(|a, b| a.tick == b.tick) {
                let given = rows.iter().map(|stamp| column[stamp.row]).filter(|value| !value.is_nan());
                let count = given.clone().count() as f64;
                arranged.resize(self.hours.slot(rows[0].tick), f64::NAN);
                arranged.push(given.map(|value| value / count).reduce(|a, b| a + b).unwrap_or(f64::NAN));
            }
            arranged
        };
        let inputs = inputs.iter().map(|input| arrange(input)).collect();
        Ok(Series { values: arrange(values), inputs, calendar: self.calendar() })
    }

    /// The time of a step, from 0, which may lie past the last row. `None` if no calendar goes so far.
    pub fn time(&self, step: usize) -> Option<f64> {
        let tick = self.hours.tick(step);
        let before = self.stamps[self.stamps.partition_point(|stamp| stamp.tick <= tick) - 1];
        if before.tick == tick {
            Some(before.time)
        } else {
            self.step.advance(before.time, tick - before.tick)
        }
    }

    /// The rows that fell on a step, from 0.
    pub fn rows_at(&self, step: usize) -> impl Iterator<Item = usize> {
        let tick = self.hours.tick(step);
        let later = &self.stamps[self.stamps.partition_point(|stamp| stamp.tick < tick)..];
        later.iter().take_while(move |stamp| stamp.tick == tick).map(|stamp| stamp.row)
    }

    pub(crate) fn spacing(&self) -> Step {
        self.step
    }

    /// The step in words, such as "30 minutes" or "1 day, 5 of the 7 in each week".
    pub fn step(&self) -> String {
        match self.hours.describe(self.step.length()) {
            Some(hours) => format!("{}, {hours}", self.step),
            None => self.step.to_string(),
        }
    }

    /// The steps in an hour, a day, a week and a year.
    fn calendar(&self) -> Vec<f64> {
        let periods = match self.step {
            Step::Number(_) => vec![],
            Step::Months { count, .. } => vec![12.0 / count as f64],
            Step::Seconds(length) => {
                let [week, year] = [WEEK, YEAR].map(|seconds| self.hours.slots_in(seconds, length));
                vec![3600.0 / length, self.hours.slots_in_day(length), week, year]
            }
        };
        // Two half hours make an hour, but that is no season.
        let hour_is_short = matches!(self.step, Step::Seconds(length) if length > 900.0);
        periods.into_iter().skip(hour_is_short.into()).filter(|&period| period >= 2.0).collect()
    }
}

/// Times of day with no date start again at each midnight.
fn count_midnights(stamps: &mut [Stamp]) {
    let rises = stamps.windows(2).filter(|pair| pair[1].time > pair[0].time).count();
    let falls = stamps.windows(2).filter(|pair| pair[1].time < pair[0].time).count();
    if 3 * rises.min(falls) > rises.max(falls) {
        return; // The rows are in no order, so they can only be of one day.
    }
    let (direction, mut days, mut previous) = (if falls > rises { -1.0 } else { 1.0 }, 0.0, f64::NAN);
    let (earliest, latest) =
        stamps.iter().fold((DAY, 0.0), |(low, high), stamp| (stamp.time.min(low), stamp.time.max(high)));
    for stamp in stamps {
        days += direction * f64::from(direction * (previous - stamp.time) > (latest - earliest) / 2.0);
        previous = stamp.time;
        stamp.time += days * DAY;
    }
}

fn distinct(stamps: &[Stamp]) -> Result<Vec<f64>, Error> {
    let mut times: Vec<_> = stamps.iter().map(|stamp| stamp.time).collect();
    times.dedup();
    if times.len() < MIN_VALUES { Err(Error::TooFewTimes(times.len())) } else { Ok(times) }
}

/// Drops mistyped times, and all that comes before a gap longer than the series.
fn keep_latest_stretch(
    stamps: &mut Vec<Stamp>,
    step: f64,
    rows: usize,
    found: &mut Vec<Irregularity>,
) -> Result<(), Error> {
    let is_gap = |a: &Stamp, b: &Stamp, steps: f64| b.time - a.time > steps * step;
    let long = SHORT_GAP.max(stamps.len() as f64);
    let mut stretches: Vec<_> = stamps.chunk_by(|a, b| !is_gap(a, b, long)).collect();
    let mut strays: Vec<_> = stretches
        .extract_if(.., |stretch| stretch.len() <= 2 || stretch[0].time == stretch[stretch.len() - 1].time)
        .flatten()
        .map(|stamp| stamp.row)
        .collect();
    let mut latest = stretches.pop().unwrap_or_default();
    // A newest time in the middle of the rows is a slip, though its gap be shorter than the series.
    if let [.., before, last] = latest
        && is_gap(before, last, SHORT_GAP)
        && (1..rows - 1).contains(&last.row)
    {
        strays.push(last.row);
        latest = &latest[..latest.len() - 1];
    }
    found.extend(strays.first().map(|&row| Irregularity::Stray { row, rows: strays.len() }));
    if let Some(last) = stretches.last().and_then(|stretch| stretch.last()) {
        if latest.len() < MIN_VALUES {
            return Err(Error::CutOff { row: latest[0].row, times: latest.len() });
        }
        found.push(Irregularity::BeforeGap {
            row: last.row,
            rows: stretches.iter().map(|stretch| stretch.len()).sum(),
        });
    }
    *stamps = latest.to_vec();
    Ok(())
}
