//! The IF parts of a rule base, laid out for evaluation.

use core::f64::consts::FRAC_1_SQRT_2;
use core::ops::Range;

use learner::Condition;
#[cfg(not(feature = "std"))]
use learner::prelude::*;

use crate::Interval;

/// Distances are capped at this many deviations, so that their squares add up without overflow.
const FARTHEST: f64 = 1e140;

/// Every rule's conditions, end to end.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Antecedents {
    input_count: usize,
    /// Rule k has the conditions `starts[k]..starts[k + 1]`.
    starts: Vec<usize>,
    inputs: Vec<usize>,
    centres: Vec<f64>,
    deviations: Vec<f64>,
    /// 1 / (√2 σ).
    scales: Vec<f64>,
    half_intervals: Vec<f64>,
    /// Whether every rule mentions every input, in order, so that no look-up is needed.
    complete: bool,
}

impl Antecedents {
    pub fn new(input_count: usize) -> Self {
        Self {
            input_count,
            starts: vec![0],
            inputs: Vec::new(),
            centres: Vec::new(),
            deviations: Vec::new(),
            scales: Vec::new(),
            half_intervals: Vec::new(),
            complete: true,
        }
    }

    pub fn push(&mut self, conditions: impl IntoIterator<Item = Condition>) {
        let start = self.inputs.len();
        for condition in conditions {
            self.inputs.push(condition.input);
            self.centres.push(condition.centre);
            self.deviations.push(condition.deviation);
            self.scales.push(FRAC_1_SQRT_2 / condition.deviation);
            self.half_intervals.push(condition.half_interval);
        }
        self.starts.push(self.inputs.len());
        self.complete &= self.inputs[start..].iter().copied().eq(0..self.input_count);
    }

    /// Removes a rule. The others keep their order.
    pub fn remove(&mut self, rule: usize) {
        let span = self.span(rule);
        self.inputs.drain(span.clone());
        for values in [&mut self.centres, &mut self.deviations, &mut self.scales, &mut self.half_intervals] {
            values.drain(span.clone());
        }
        self.starts.remove(rule + 1);
        self.starts[rule + 1..].iter_mut().for_each(|start| *start -= span.len());
    }

    pub fn centre(&self, rule: usize) -> &[f64] {
        &self.centres[self.span(rule)]
    }

    pub fn centre_mut(&mut self, rule: usize) -> &mut [f64] {
        let span = self.span(rule);
        &mut self.centres[span]
    }

    /// σ and δ of the first of a rule's conditions, which it must have.
    pub fn size(&self, rule: usize) -> (f64, f64) {
        (self.deviations[self.starts[rule]], self.half_intervals[self.starts[rule]])
    }

    /// Gives all of a rule's conditions this σ and δ.
    pub fn resize(&mut self, rule: usize, deviation: f64, half_interval: f64) {
        let span = self.span(rule);
        self.deviations[span.clone()].fill(deviation);
        self.scales[span.clone()].fill(FRAC_1_SQRT_2 / deviation);
        self.half_intervals[span].fill(half_interval);
    }

    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub fn conditions(&self, rule: usize) -> impl ExactSizeIterator<Item = Condition> {
        self.span(rule).map(|at| Condition {
            input: self.inputs[at],
            centre: self.centres[at],
            deviation: self.deviations[at],
            half_interval: self.half_intervals[at],
        })
    }

    /// The logarithms of a rule's lower and upper firing. Both are finite.
    pub fn log_firing(&self, rule: usize, x: &[f64]) -> Interval {
        const LANES: usize = 4;
        let span = self.span(rule);
        let centres = &self.centres[span.clone()];
        let scales = &self.scales[span.clone()];
        let halves = &self.half_intervals[span.clone()];
        let (mut far, mut near) = ([0.0; LANES], [0.0; LANES]);
        let mut done = 0;
        if self.complete {
            // Separate sums let the compiler use vector instructions.
            let sets = centres.as_chunks::<LANES>().0.iter().zip(scales.as_chunks::<LANES>().0);
            let rest = halves.as_chunks::<LANES>().0.iter().zip(x.as_chunks::<LANES>().0);
            for ((centres, scales), (halves, x)) in sets.zip(rest) {
                for lane in 0..LANES {
                    let (outer, inner) = squares(x[lane] - centres[lane], halves[lane], scales[lane]);
                    far[lane] += outer;
                    near[lane] += inner;
                }
                done += LANES;
            }
        }
        let (mut far, mut near) = (far.iter().sum::<f64>(), near.iter().sum::<f64>());
        for (at, &input) in self.inputs[span].iter().enumerate().skip(done) {
            let (outer, inner) = squares(x[input] - centres[at], halves[at], scales[at]);
            far += outer;
            near += inner;
        }
        Interval { low: -far, high: -near }
    }

    fn span(&self, rule: usize) -> Range<usize> {
        self.starts[rule]..self.starts[rule + 1]
    }
}

/// The scaled squared distances to the farthest and the nearest mean that a set allows.
#[inline(always)]
fn squares(offset: f64, half_interval: f64, scale: f64) -> (f64, f64) {
    let square = |distance: f64| {
        let scaled = distance * scale;
        let capped = if scaled < FARTHEST { scaled } else { FARTHEST };
        capped * capped
    };
    let gap = offset.abs() - half_interval;
    (square(offset.abs() + half_interval), square(if gap > 0.0 { gap } else { 0.0 }))
}
