//! How sure a frozen model may be, judged by predictions that did not see their own rows.

use learner::{Error, HeldOut, Reader, Shape, Target, Task, Writer, best_class};
use metacog::calibration::{copies, fit_sharpness, fit_with_offsets};
use metacog::predictions::Predictions;

use crate::columns::census::Census;
use crate::columns::schema::Schema;
use crate::quantile::conformal_quantile;

/// Rows of evidence kept, and the most numbers that they may take.
const EVIDENCE: (usize, usize) = (1000, 100_000);

/// Error sizes kept for each target.
const MOST_QUANTILES: usize = 200;

/// A class is rare if it has under this share of an even share of the rows.
const RARE: f64 = 0.2;
/// Up to this many classes get offsets, given this many rows held out for each.
const MOST_OFFSETS: usize = 20;
const ROWS_FOR_OFFSET: usize = 50;

/// The latest predictions made before learning.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Evidence {
    task: Task,
    queue: Predictions,
    recorded: u64,
}

impl Evidence {
    pub fn new(task: Task) -> Self {
        Self { task, queue: Predictions::new(Shape::classifier(0), 0), recorded: 0 }
    }

    /// Records a stored `row` as often as its weight says, on average, since those who read the evidence know no weights.
    pub fn record_row(&mut self, outputs: &[f64], target: Target<'_>, census: &Census, row: &[f64]) {
        (0..copies(census.relative_weight(row), Schema::number(row)))
            .for_each(|_| self.record(outputs, target));
    }

    pub fn record(&mut self, outputs: &[f64], target: Target<'_>) {
        if outputs.is_empty() || matches!(target, Target::Class(class) if class >= outputs.len()) {
            return;
        }
        if outputs.len() != self.queue.outputs() {
            self.queue = self.queue_for(outputs.len());
        }
        self.queue.push(outputs, target);
        self.recorded += 1;
        // The older half came from a learner that knew much less than this one.
        self.queue.keep_latest(self.recorded.div_ceil(2).min(EVIDENCE.0 as u64) as usize);
    }

    fn queue_for(&self, outputs: usize) -> Predictions {
        let capacity = EVIDENCE.0.min(EVIDENCE.1 / outputs.max(1));
        let shape = Shape { task: self.task, inputs: 0, outputs };
        if outputs < self.queue.outputs() {
            Predictions::new(shape, capacity)
        } else {
            self.queue.widened(shape, capacity)
        }
    }

    pub fn held_out(&self, outputs: usize) -> HeldOut {
        self.queue_for(outputs).held_out()
    }

    /// Writes each row's outputs, followed by its coded targets.
    pub fn save(&self, to: &mut Writer<'_>) {
        let (HeldOut { outputs, targets }, width) = (self.queue.held_out(), self.queue.outputs());
        let rows = outputs.chunks(width.max(1)).zip(targets.chunks(width.max(1)));
        to.count("outputs", width);
        to.reals("numbers", &rows.flat_map(|(f, y)| f.iter().chain(y)).copied().collect::<Vec<_>>());
        to.bits("recorded", self.recorded);
    }

    pub fn load(from: &Reader<'_>, task: Task) -> Result<Self, Error> {
        let (outputs, numbers) = (from.count("outputs", learner::MAX_CLASSES)?, from.all_reals("numbers")?);
        from.ensure("numbers", numbers.len().is_multiple_of(2 * outputs), "has the wrong length")?;
        let mut queue = Self::new(task).queue_for(outputs);
        for (f, y) in numbers.chunks(2 * outputs.max(1)).map(|row| row.split_at(outputs)) {
            queue.push(
                f,
                best_class(y).filter(|_| task == Task::Classify).map_or(Target::Values(y), Target::Class),
            );
        }
        Ok(Self { task, queue, recorded: from.total("recorded")? })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Calibration {
    /// τ in `softmax(τ · scores)`.
    pub sharpness: f64,
    /// For each target in turn, evenly spaced ranks of the scaled absolute errors, the largest last.
    error_sizes: Vec<f64>,
    /// How many errors were ranked.
    errors: u64,
}

impl Calibration {
    /// Also sets the blend's offsets, where a class is rare or the learner was told otherwise.
    /// `typical` are the blend's scores on a fair sample of the rows. A `known` sharpness is kept.
    pub fn fit(
        held_out: &HeldOut,
        blend: &mut super::Blend,
        context: &super::Context,
        typical: &[f64],
        known: Option<f64>,
    ) -> Self {
        let Shape { task, outputs, .. } = blend.main().shape();
        if task == Task::Classify {
            let frequencies = context.census.frequencies(outputs, &[]);
            let is_skewed = context.options.balance
                || frequencies.iter().any(|frequency| frequency * (outputs as f64) < RARE);
            // The rows held out must be many, and like all the others.
            let is_sampled = context.options.order == crate::Order::Shuffled
                && !context.census.is_weighted
                && !typical.is_empty()
                && (2..=MOST_OFFSETS).contains(&outputs)
                && held_out.outputs.len() >= ROWS_FOR_OFFSET * outputs * outputs;
            let sharpness = known.unwrap_or_else(|| {
                let sharpness;
                (sharpness, blend.offsets) = if is_skewed && is_sampled {
                    fit_with_offsets(held_out, typical, &frequencies)
                } else {
                    (fit_sharpness(held_out, outputs), Vec::new())
                };
                sharpness
            });
            return Self { sharpness, error_sizes: Vec::new(), errors: 0 };
        }
        let errors = held_out.outputs.len() / outputs;
        let (kept, mut error_sizes) = (errors.min(MOST_QUANTILES), Vec::new());
        for output in 0..outputs {
            let pairs = held_out.outputs.iter().zip(&held_out.targets).skip(output).step_by(outputs);
            let mut sizes: Vec<_> = pairs.map(|(f, y)| f64::from((y - f).abs().min(1e30) as f32)).collect();
            sizes.sort_unstable_by(f64::total_cmp);
            error_sizes.extend((1..=kept).map(|rank| sizes[(rank * errors).div_ceil(kept) - 1]));
        }
        Self { sharpness: 1.0, error_sizes, errors: errors as u64 }
    }

    /// Half the width of a conformal interval, in scaled units and for a spread of 1.
    pub fn half_width(&self, output: usize, level: f64) -> Option<f64> {
        let kept = self.errors.min(MOST_QUANTILES as u64) as usize;
        conformal_quantile(
            self.error_sizes.get(output * kept..(output + 1) * kept)?,
            usize::try_from(self.errors).unwrap_or(usize::MAX - 1),
            level,
        )
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.real("sharpness", self.sharpness);
        to.singles("error_sizes", &self.error_sizes);
        to.bits("errors", self.errors);
    }

    pub fn load(from: &Reader<'_>, targets: usize) -> Result<Self, Error> {
        let errors = from.total("errors")?;
        let error_sizes = from.reals("error_sizes", targets * errors.min(MOST_QUANTILES as u64) as usize)?;
        Ok(Self { sharpness: from.positives("sharpness", 1)?[0], error_sizes, errors })
    }
}
