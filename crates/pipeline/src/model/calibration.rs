//! How sure a frozen model may be, judged by predictions that did not see their own rows.

use std::collections::VecDeque;

use learner::{Error, HeldOut, Reader, Target, Task, Writer};
use metacog::calibration::fit_sharpness;

use crate::quantile::conformal_quantile;

/// Rows of evidence kept, and the most numbers that they may take.
const EVIDENCE: (usize, usize) = (1000, 100_000);

/// Error sizes kept for each target.
const MOST_QUANTILES: usize = 200;

/// The latest predictions made before learning, each followed by its coded targets.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Evidence {
    outputs: usize,
    numbers: VecDeque<f64>,
    recorded: u64,
}

impl Evidence {
    pub fn record(&mut self, outputs: &[f64], target: Target<'_>) {
        if outputs.is_empty() || matches!(target, Target::Class(class) if class >= outputs.len()) {
            return;
        }
        if outputs.len() != self.outputs {
            self.widen(outputs.len());
        }
        self.numbers
            .extend(outputs.iter().copied().chain((0..outputs.len()).map(|output| target.coded(output))));
        self.recorded += 1;
        // The older half came from a learner that knew much less than this one.
        let kept = (self.recorded.div_ceil(2) as usize).min(EVIDENCE.0).min(EVIDENCE.1 / self.outputs);
        self.numbers.drain(..self.numbers.len().saturating_sub(2 * kept * self.outputs));
    }

    /// A new class is taken to have had each earlier row's lowest score.
    fn widen(&mut self, outputs: usize) {
        let mut wider = VecDeque::new();
        if outputs > self.outputs && self.outputs > 0 {
            for half in self.numbers.make_contiguous().chunks(self.outputs) {
                let lowest = half.iter().copied().fold(-1.0, f64::min);
                wider.extend(half.iter().copied().chain(std::iter::repeat(lowest)).take(outputs));
            }
        }
        (self.outputs, self.numbers) = (outputs, wider);
    }

    pub fn held_out(&self, outputs: usize) -> HeldOut {
        let (mut evidence, mut held_out) = (self.clone(), HeldOut::default());
        if outputs != self.outputs {
            evidence.widen(outputs);
        }
        for row in evidence.numbers.make_contiguous().chunks(2 * outputs.max(1)) {
            held_out.outputs.extend(&row[..outputs]);
            held_out.targets.extend(&row[outputs..]);
        }
        held_out
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("outputs", self.outputs);
        to.reals("numbers", &self.numbers.iter().copied().collect::<Vec<_>>());
        to.bits("recorded", self.recorded);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (outputs, numbers) = (from.count("outputs", learner::MAX_CLASSES)?, from.all_reals("numbers")?);
        from.ensure("numbers", numbers.len().is_multiple_of(2 * outputs), "has the wrong length")?;
        Ok(Self { outputs, numbers: numbers.into(), recorded: from.total("recorded")? })
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Calibration {
    /// τ in `softmax(τ · scores)`.
    pub sharpness: f64,
    /// For each target in turn, evenly spaced ranks of the scaled absolute errors, the largest last.
    error_sizes: Vec<f64>,
    /// How many errors were ranked.
    errors: usize,
}

impl Calibration {
    pub fn fit(held_out: &HeldOut, task: Task, outputs: usize) -> Self {
        if task == Task::Classify {
            return Self { sharpness: fit_sharpness(held_out, outputs), error_sizes: Vec::new(), errors: 0 };
        }
        let errors = held_out.outputs.len() / outputs;
        let (kept, mut error_sizes) = (errors.min(MOST_QUANTILES), Vec::new());
        for output in 0..outputs {
            let pairs = held_out.outputs.iter().zip(&held_out.targets).skip(output).step_by(outputs);
            let mut sizes: Vec<_> = pairs.map(|(f, y)| f64::from((y - f).abs().min(1e30) as f32)).collect();
            sizes.sort_unstable_by(f64::total_cmp);
            error_sizes.extend((1..=kept).map(|rank| sizes[(rank * errors).div_ceil(kept) - 1]));
        }
        Self { sharpness: 1.0, error_sizes, errors }
    }

    /// Half the width of a conformal interval, in scaled units.
    pub fn half_width(&self, output: usize, level: f64) -> Option<f64> {
        let kept = self.errors.min(MOST_QUANTILES);
        conformal_quantile(self.error_sizes.get(output * kept..(output + 1) * kept)?, self.errors, level)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.real("sharpness", self.sharpness);
        to.singles("error_sizes", &self.error_sizes);
        to.count("errors", self.errors);
    }

    pub fn load(from: &Reader<'_>, targets: usize) -> Result<Self, Error> {
        let errors = from.count("errors", usize::MAX >> 12)?;
        let error_sizes = from.reals("error_sizes", targets * errors.min(MOST_QUANTILES))?;
        Ok(Self { sharpness: from.positives("sharpness", 1)?[0], error_sizes, errors })
    }
}
