//! Choosing a code for each column from a sample of rows.

use learner::Task;
use metacog::rows::Rows;

use super::{Code, Cycle, Encoder, Scale};
use crate::columns::schema::{Schema, UNLISTED};
use crate::limits::{MAX_FEATURES, MAX_LEVELS};
use crate::registry::InputRange;
use crate::{Error, Kind, Options, Order, position_of};

/// More rows than this add nothing to a mean or a spread.
const SAMPLE_ROWS: usize = 10_000;

impl Encoder {
    pub fn fit(
        schema: &Schema,
        rows: &Rows,
        task: Task,
        range: InputRange,
        options: &Options,
    ) -> Result<Self, Error> {
        // A golden-ratio walk spreads over the rows without falling into step with any period in them.
        let walk = |step: usize| ((step as f64 * 0.618_033_988_749_895).fract() * rows.len() as f64) as usize;
        let mut picked: Vec<_> = if rows.len() <= SAMPLE_ROWS {
            (0..rows.len()).collect()
        } else {
            (0..SAMPLE_ROWS).map(walk).collect()
        };
        picked.sort_unstable();
        picked.dedup();
        let sample = picked.into_iter().map(|row| rows.row(row)).collect();
        let survey = Survey { schema, rows, sample, task, range, options };

        let codes = (0..schema.inputs.len()).map(|column| survey.code(column)).collect();
        let targets = (schema.inputs.len()..schema.width() - 1)
            .filter(|_| task == Task::Regress)
            .map(|column| Scale::fit(survey.values(column), range))
            // A target that has not varied yet must still be able to.
            .map(|scale| Scale {
                spread: if scale.spread > 0.0 { scale.spread } else { unit_for(scale.centre) },
                ..scale
            })
            .collect();
        let encoder = Self { task, codes, targets, clip: options.clip };
        match encoder.width() {
            width if width > MAX_FEATURES => Err(Error::TooManyFeatures(width)),
            _ => Ok(encoder),
        }
    }
}

/// A spread so small beside `centre` that any real change shows the scale to be stale.
fn unit_for(centre: f64) -> f64 {
    if centre.is_normal() { 1e-6 * centre.abs() } else { 1e-6 }
}

struct Survey<'a> {
    schema: &'a Schema,
    rows: &'a Rows,
    sample: Vec<&'a [f64]>,
    task: Task,
    range: InputRange,
    options: &'a Options,
}

impl Survey<'_> {
    fn values(&self, column: usize) -> Vec<f64> {
        self.sample.iter().map(|row| row[column]).filter(|cell| !cell.is_nan()).collect()
    }

    fn code(&self, column: usize) -> Code {
        let input = &self.schema.inputs[column];
        let wanted =
            position_of(&input.name, self.options.not_identifiers.iter().map(String::as_str)).is_some();
        let values = self.values(column);
        match input.kind {
            _ if values.is_empty() => Code::Empty,
            Kind::Text => self.category(column, wanted),
            Kind::Time => self.time(column, values),
            _ if !wanted && self.is_numbering(column, &values) => Code::Identifier,
            _ => Code::Number(Scale::fit(values, self.range)),
        }
    }

    fn category(&self, column: usize, wanted: bool) -> Code {
        let (mut counts, mut unlisted) = (vec![0; self.schema.levels[column].len()], 0);
        for cell in self.rows.iter().map(|row| row[column]).filter(|cell| !cell.is_nan()) {
            *(if cell == UNLISTED { &mut unlisted } else { &mut counts[cell as usize] }) += 1;
        }
        let mut levels: Vec<_> = (0..counts.len()).filter(|&level| counts[level] > 0).collect();
        let cells = counts.iter().sum::<usize>() + unlisted;
        if !wanted && cells >= 10 && 10 * (levels.len() + unlisted) >= 9 * cells {
            return Code::Identifier;
        }
        if levels.len() > 12 && !wanted {
            levels.retain(|&level| counts[level] > 1);
        }
        levels.sort_by_key(|&level| std::cmp::Reverse(counts[level]));
        levels.truncate(MAX_LEVELS);
        levels.sort_unstable();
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

    /// A time stamp is often only a label for its row, so each reading of it must earn its place.
    /// On a live stream elapsed time would always lie beyond what was learnt, and is left out.
    fn time(&self, column: usize, values: Vec<f64>) -> Code {
        let (first, last) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &time| (low.min(time), high.max(time)));
        let only_input = self.schema.inputs.len() == 1;
        let elapsed = last > first
            && self.options.order != Order::Live
            && (only_input || self.bears_on_target(column, |time| (time - first) / (last - first)));
        let repeats = |cycle: &Cycle| {
            last - first >= 1.5 * cycle.seconds() && self.bears_on_target(column, |time| cycle.phase(time))
        };
        let scale = Scale { centre: first / 2.0 + last / 2.0, spread: last / 2.0 - first / 2.0 };
        Code::Time(elapsed.then_some(scale), Cycle::ALL.into_iter().filter(repeats).collect())
    }

    /// A one-way analysis of variance over 7 bins of `position`, which runs from 0 to 1.
    fn bears_on_target(&self, column: usize, position: impl Fn(f64) -> f64) -> bool {
        const BINS: usize = 7;
        /// Chance alone takes χ² with 6 degrees of freedom past this once in a hundred tries.
        const THRESHOLD: f64 = 16.8;
        let rows: Vec<_> = self.sample.iter().filter(|row| !row[column].is_nan()).collect();
        let statistic = |target: &dyn Fn(&[f64]) -> f64| {
            let mean = rows.iter().map(|row| target(row)).sum::<f64>() / rows.len() as f64;
            let (mut sums, mut counts, mut squares) = ([0.0; BINS], [0.0_f64; BINS], 0.0);
            for row in &rows {
                let (bin, gap) = (
                    ((position(row[column]) * BINS as f64 + 1e-6) as usize).min(BINS - 1),
                    target(row) - mean,
                );
                sums[bin] += gap;
                counts[bin] += 1.0;
                squares += gap * gap;
            }
            let between: f64 = sums.iter().zip(counts).map(|(sum, count)| sum * sum / count.max(1.0)).sum();
            between * rows.len() as f64 / squares
        };
        let first_target = self.schema.inputs.len();
        match self.task {
            Task::Regress => (first_target..self.schema.width() - 1)
                .any(|target| statistic(&|row| row[target]) > THRESHOLD),
            Task::Classify => {
                // Trying many classes gives chance many tries.
                let classes = self.schema.labels.len();
                let threshold = THRESHOLD + 2.5 * (classes as f64 / 2.0).ln();
                (0..classes).any(|class| statistic(&|row| f64::from(Schema::class(row) == class)) > threshold)
            }
        }
    }
}
