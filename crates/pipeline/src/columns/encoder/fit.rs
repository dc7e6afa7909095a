//! Choosing a code for each column from a sample of rows.

use learner::Task;
use learner::cells::{FEWEST_TO_SHOW, rounded_outwards};
use metacog::rows::Rows;

use super::{Code, Cycle, Encoder, FAR_INPUT, Scale, TAIL, slot};
use crate::columns::schema::{Schema, UNLISTED};
use crate::limits::{MAX_FEATURES, MAX_LEVELS};
use crate::registry::InputRange;
use crate::{Error, Kind, Options, Order, position_of};

/// More rows than this add nothing to a mean or a spread.
const SAMPLE_ROWS: usize = 10_000;

/// In a column with more levels than this, one that has come only once is left out.
pub(super) const FEW_LEVELS: usize = 12;
/// The commonest levels get an input each. Further ones do only if they bear on the target, and have this many rows.
pub(super) const LEVELS_ON_TRUST: usize = 100;
pub(super) const FEWEST_IN_FURTHER_LEVEL: u64 = 10;

/// Beside a table's own cells, only this many levels get an input, and only those too common to give a row away.
pub(super) const LEVELS_BESIDE_CELLS: usize = 32;

/// Chance alone takes χ² with 6 degrees of freedom past this once in a hundred tries.
const CYCLE_THRESHOLD: f64 = 16.8;
const CYCLE_BINS: usize = 7;
/// Standard deviations by which χ² over many levels must exceed its mean.
const LEVELS_THRESHOLD: f64 = 5.0;

/// A scale is stale if over this share of the latest values are far, or if it is this many times too wide.
const STALE_SHARE: f64 = 0.05;
const TOO_WIDE: f64 = 10.0;

impl Encoder {
    pub fn fit(survey: &Survey<'_>) -> Result<Self, Error> {
        let (schema, task) = (survey.schema, survey.task);
        let codes = linalg_core::parallel::map(0..schema.inputs.len(), |column| survey.code(column));
        let targets = (0..schema.targets.len()).filter(|_| task == Task::Regress);
        let targets = targets
            .map(|target| target_scale(survey.weighted_values(schema.inputs.len() + target), survey.range));
        let gives_cells = survey.range == InputRange::Cells;
        let encoder =
            Self { gives_cells, ..Self::new(task, codes, targets.collect(), survey.options.clip, TAIL) };
        match encoder.width() {
            width if width > MAX_FEATURES => Err(Error::TooManyFeatures(width)),
            _ => Ok(encoder),
        }
    }

    /// Fits the targets' scales to these rows alone.
    pub fn rescale_targets(&mut self, rows: &[&[f64]], range: InputRange) {
        for (scale, column) in self.targets.iter_mut().zip(self.codes.len()..) {
            *scale = target_scale(rows.iter().map(|row| (row[column], Schema::weight(row))).collect(), range);
        }
    }
}

/// Whether so many `distinct` names, among so many `cells`, label their rows.
pub(crate) fn are_identifiers(distinct: usize, cells: usize) -> bool {
    cells >= 10 && 10 * distinct >= 9 * cells
}

/// A target that has not varied yet must still be able to. Its spread is so small that any real change shows it to be stale.
fn target_scale(values: Vec<(f64, f64)>, range: InputRange) -> Scale {
    match Scale::fit_all(values, range) {
        Scale { centre, spread: 0.0 } => Scale {
            centre,
            spread: (1e-6 * centre.abs()).max(if centre.is_normal() { f64::MIN_POSITIVE } else { 1e-6 }),
        },
        scale => scale,
    }
}

/// Some rows, and what they show of the columns.
pub(crate) struct Survey<'a> {
    schema: &'a Schema,
    rows: &'a Rows,
    sample: Vec<&'a [f64]>,
    task: Task,
    range: InputRange,
    options: &'a Options,
    /// What each reading of a time must pass to get an input.
    time_threshold: f64,
}

impl<'a> Survey<'a> {
    pub fn new(
        schema: &'a Schema,
        rows: &'a Rows,
        task: Task,
        range: InputRange,
        options: &'a Options,
    ) -> Self {
        // A golden-ratio walk spreads over the rows without falling into step with any period in them.
        let walk = |step: usize| ((step as f64 * 0.618_033_988_749_895).fract() * rows.len() as f64) as usize;
        let mut picked: Vec<_> = if rows.len() <= SAMPLE_ROWS {
            (0..rows.len()).collect()
        } else {
            (0..SAMPLE_ROWS).map(walk).collect()
        };
        picked.sort_unstable();
        picked.dedup();
        Self {
            schema,
            rows,
            sample: picked.into_iter().map(|row| rows.row(row)).collect(),
            task,
            range,
            options,
            time_threshold: CYCLE_THRESHOLD,
        }
    }

    pub fn trusting_times(self, trusts: bool) -> Self {
        Self { time_threshold: if trusts { 0.0 } else { self.time_threshold }, ..self }
    }

    /// Whether a scale of `encoder` suits the `latest` few rows much less than a new one would. It does not
    /// if the column merely has a long tail.
    pub fn finds_stale(&self, encoder: &Encoder, latest: usize) -> bool {
        let latest = &self.sample[self.sample.len().saturating_sub(latest)..];
        let is_stale = |column: usize, old: Scale, new: Scale| {
            let far = |scale: Scale| {
                latest.iter().filter(|row| scale.apply(row[column]).abs() > FAR_INPUT).count() as f64
            };
            (far(old) > STALE_SHARE * latest.len() as f64 && 2.0 * far(new) < far(old))
                || (new.spread > 0.0 && old.spread > TOO_WIDE * new.spread)
        };
        let input = |(column, code): (usize, &Code)| matches!(code, Code::Number(old) if encoder.clip && is_stale(column, *old, Scale::fit_weighted(self.weighted_values(column), self.range)));
        let target = |(old, column): (&Scale, usize)| {
            is_stale(column, *old, Scale::fit_all(self.weighted_values(column), self.range))
        };
        encoder.codes.iter().enumerate().any(input)
            || encoder.targets.iter().zip(encoder.codes.len()..).any(target)
    }

    /// The cycles of a time that bear on the target. This is asked again and again, so it wants twice the evidence.
    pub(super) fn late_cycles(&self, column: usize) -> Vec<Cycle> {
        self.cycles(column, 2.0 * CYCLE_THRESHOLD)
    }

    /// The code for a column of text that was taken for an identifier.
    pub(super) fn repeated_names(&self, column: usize) -> Option<Code> {
        (self.schema.inputs[column].kind == Kind::Text).then(|| self.category(column, false))
    }

    /// Whether the target differs between the levels that are not `known`.
    pub(super) fn levels_bear_on_target(&self, column: usize, known: &[usize]) -> bool {
        let bin = |cell: f64| (cell >= 0.0 && slot(known, cell).is_none()).then_some(cell as usize);
        let threshold = |freedom: f64| freedom + LEVELS_THRESHOLD * (2.0 * freedom).sqrt();
        self.bears_on_target(column, self.schema.levels[column].len(), bin, threshold)
    }

    /// A column that is nearly always blank or one value may be so throughout the sample, so then all rows are read.
    fn weighted_values(&self, column: usize) -> Vec<(f64, f64)> {
        let read = |row: &[f64]| (!row[column].is_nan()).then(|| (row[column], Schema::weight(row)));
        let values: Vec<_> = self.sample.iter().copied().filter_map(read).collect();
        if self.sample.len() < self.rows.len() && values.iter().all(|value| value.0 == values[0].0) {
            return self.rows.iter().filter_map(read).collect();
        }
        values
    }

    fn values(&self, column: usize) -> Vec<f64> {
        self.weighted_values(column).into_iter().map(|(value, _)| value).collect()
    }

    fn code(&self, column: usize) -> Code {
        let input = &self.schema.inputs[column];
        let wanted =
            position_of(&input.name, self.options.not_identifiers.iter().map(String::as_str)).is_some();
        let values = self.values(column);
        match input.kind {
            _ if values.is_empty() => Code::Empty,
            Kind::Text => self.category(column, wanted),
            Kind::Time => self.time(column, self.time_threshold),
            _ if !wanted && self.is_numbering(column, &values) => Code::Identifier,
            _ => Code::Number(Scale::fit_weighted(self.weighted_values(column), self.range)),
        }
    }

    fn category(&self, column: usize, wanted: bool) -> Code {
        let (mut counts, mut unlisted) = (vec![0; self.schema.levels[column].len()], 0);
        for cell in self.rows.iter().map(|row| row[column]).filter(|cell| !cell.is_nan()) {
            *(if cell == UNLISTED { &mut unlisted } else { &mut counts[cell as usize] }) += 1;
        }
        let mut levels: Vec<_> = (0..counts.len()).filter(|&level| counts[level] > 0).collect();
        let cells = counts.iter().sum::<usize>() + unlisted;
        if self.range == InputRange::Cells {
            levels.retain(|&level| counts[level] >= FEWEST_TO_SHOW);
            levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
            levels.truncate(LEVELS_BESIDE_CELLS);
            levels.sort_unstable();
            return Code::Category(levels);
        }
        if !wanted && are_identifiers(levels.len() + unlisted, cells) {
            return Code::Identifier;
        }
        if levels.len() > FEW_LEVELS && !wanted {
            levels.retain(|&level| counts[level] > 1);
        }
        levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
        let further = levels.split_off(levels.len().min(LEVELS_ON_TRUST));
        levels.sort_unstable();
        if !further.is_empty() && self.levels_bear_on_target(column, &levels) {
            let common = further.into_iter().filter(|&level| counts[level] as u64 >= FEWEST_IN_FURTHER_LEVEL);
            levels.extend(common.take(MAX_LEVELS - LEVELS_ON_TRUST));
            levels.sort_unstable();
        }
        Code::Category(levels)
    }

    /// Whether the column numbers the rows: distinct whole numbers under a name that says so, or
    /// counting up in the first column. A named counter may be a trend, so regression keeps that.
    fn is_numbering(&self, column: usize, values: &[f64]) -> bool {
        if self.schema.inputs.len() == 1
            || values.len() < 10
            || values.iter().any(|value| value.fract() != 0.0)
        {
            return false;
        }
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        if sorted.len() < values.len() {
            return false;
        }
        let name = self.schema.inputs[column].name.trim();
        let lower = name.to_lowercase();
        let last_word =
            lower.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or("");
        let named_so = ["id", "key", "rowid", "rownames", "uid"].contains(&last_word)
            || ["index", "idx", "row", "no", "no.", "nr", "#", "unnamed: 0", ""].contains(&&*lower)
            || name.ends_with("Id")
            || (name.ends_with("ID") && name.contains(char::is_lowercase));
        // Held-out rows leave gaps in the count.
        let counts_up =
            values.len() >= 30 && sorted[sorted.len() - 1] - sorted[0] < 2.0 * self.rows.len() as f64;
        named_so || (column == 0 && counts_up && (lower == "column1" || self.task == Task::Classify))
    }

    /// A time stamp is often only a label for its row, so each reading of it must pass a `threshold` to earn its place.
    /// On a live stream elapsed time would always lie beyond what was learnt, and is left out.
    fn time(&self, column: usize, threshold: f64) -> Code {
        let (first, last) = self.span(column);
        let trends = || self.varies_with(column, |time| (time - first) / (last - first), threshold);
        let elapsed =
            last > first && self.options.order != Order::Live && (self.schema.inputs.len() == 1 || trends());
        let (first, last) =
            if self.range == InputRange::Cells { rounded_outwards(first, last) } else { (first, last) };
        let scale = Scale { centre: first / 2.0 + last / 2.0, spread: last / 2.0 - first / 2.0 };
        Code::Time(elapsed.then_some(scale), self.cycles(column, threshold))
    }

    fn span(&self, column: usize) -> (f64, f64) {
        self.values(column)
            .into_iter()
            .fold((f64::MAX, f64::MIN), |(low, high), time| (low.min(time), high.max(time)))
    }

    fn cycles(&self, column: usize, threshold: f64) -> Vec<Cycle> {
        let (first, last) = self.span(column);
        let repeats = |cycle: &Cycle| {
            last - first >= 1.5 * cycle.seconds()
                && self.varies_with(column, |time| cycle.phase(time), threshold)
        };
        Cycle::ALL.into_iter().filter(repeats).collect()
    }

    /// Whether the target varies with a time's `position`, which runs from 0 to 1.
    fn varies_with(&self, column: usize, position: impl Fn(f64) -> f64, threshold: f64) -> bool {
        let bin = |time: f64| {
            (!time.is_nan())
                .then(|| ((position(time) * CYCLE_BINS as f64 + 1e-6) as usize).min(CYCLE_BINS - 1))
        };
        self.bears_on_target(column, CYCLE_BINS, bin, |_| threshold)
    }

    /// A one-way analysis of variance over the rows that have a `bin`: whether χ² passes the `threshold`
    /// for its degrees of freedom.
    fn bears_on_target(
        &self,
        column: usize,
        bins: usize,
        bin: impl Fn(f64) -> Option<usize>,
        threshold: impl Fn(f64) -> f64,
    ) -> bool {
        let rows: Vec<_> = self.sample.iter().filter_map(|&row| Some((bin(row[column])?, row))).collect();
        let mut counts = vec![0.0_f64; bins];
        rows.iter().for_each(|&(bin, _)| counts[bin] += 1.0);
        let threshold = threshold(counts.iter().filter(|&&count| count > 0.0).count() as f64);
        let statistic = |target: &dyn Fn(&[f64]) -> f64| {
            let mean = rows.iter().map(|(_, row)| target(row)).sum::<f64>() / rows.len() as f64;
            let (mut sums, mut squares) = (vec![0.0; bins], 0.0);
            for (bin, gap) in rows.iter().map(|&(bin, row)| (bin, target(row) - mean)) {
                sums[bin] += gap;
                squares += gap * gap;
            }
            let between: f64 = sums.iter().zip(&counts).map(|(sum, count)| sum * sum / count.max(1.0)).sum();
            between * rows.len() as f64 / squares
        };
        let first_target = self.schema.inputs.len();
        match self.task {
            Task::Regress => (first_target..first_target + self.schema.targets.len())
                .any(|target| statistic(&|row| row[target]) > threshold),
            Task::Classify => {
                // Trying many classes gives chance many tries.
                let classes = self.schema.labels.len();
                let threshold = threshold + 2.5 * (classes as f64 / 2.0).ln();
                (0..classes).any(|class| statistic(&|row| f64::from(Schema::class(row) == class)) > threshold)
            }
        }
    }
}
