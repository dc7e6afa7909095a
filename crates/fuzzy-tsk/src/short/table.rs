//! The rules' parameters, and what descent remembers about each.

use core::ops::Range;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, MAX_INPUT, Reader, Sample, Shape, Target, Task, Writer, best_class};
use linalg_core::per_row::GROUP;

/// A smaller precision is 0: the condition is forgotten.
pub(super) const LEAST_PRECISION: f64 = 1e-9;
/// The sharpest condition has a deviation of 0.05.
pub(super) const MOST_PRECISION: f64 = 200.0;
/// Steps are counted no further.
pub(super) const OLDEST: usize = 1 << 30;

const MOMENTS: [&str; 4] = ["precision_means", "precision_squares", "centre_means", "centre_squares"];

/// Flat arrays, one rule after another, so that replacing a rule allocates nothing. Each rule's inputs
/// are padded to whole groups, with conditions that stay forgotten.
#[derive(Debug, Clone)]
pub(super) struct Table {
    pub shape: Shape,
    /// μ: rules × inputs.
    pub centres: Vec<f64>,
    /// a: rules × inputs.
    pub precisions: Vec<f64>,
    /// Running means of ∂a, (∂a)², ∂μ and (∂μ)²: each rules × inputs.
    pub moments: [Vec<f64>; 4],
    /// w: rules × outputs.
    pub consequents: Vec<f64>,
    /// Rules × outputs: the running share of all rows that a rule explains in a class, or the mean of (∂w)².
    pub tallies: Vec<f64>,
    /// The steps that each rule has taken.
    pub ages: Vec<usize>,
    /// The least value seen of each input, then of each target.
    pub lows: Vec<f64>,
    /// The greatest.
    pub highs: Vec<f64>,
}

impl Table {
    pub fn new(shape: Shape) -> Self {
        let columns = shape.inputs + if shape.task == Task::Regress { shape.outputs } else { 0 };
        Self {
            shape,
            centres: Vec::new(),
            precisions: Vec::new(),
            moments: Default::default(),
            consequents: Vec::new(),
            tallies: Vec::new(),
            ages: Vec::new(),
            lows: vec![MAX_INPUT; columns],
            highs: vec![-MAX_INPUT; columns],
        }
    }

    pub fn len(&self) -> usize {
        self.ages.len()
    }

    /// The number of inputs, with the padding.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.shape.inputs.next_multiple_of(GROUP)
    }

    /// Where a rule lies in the arrays of rules × inputs, less the padding.
    #[inline(always)]
    pub fn inputs_of(&self, rule: usize) -> Range<usize> {
        rule * self.stride()..rule * self.stride() + self.shape.inputs
    }

    /// Where a rule lies in the arrays of rules × outputs.
    #[inline(always)]
    pub fn outputs_of(&self, rule: usize) -> Range<usize> {
        rule * self.shape.outputs..(rule + 1) * self.shape.outputs
    }

    /// The input, precision and centre of each of a rule's conditions.
    #[inline(always)]
    pub fn conditions(&self, rule: usize) -> impl Iterator<Item = (usize, f64, f64)> {
        let sets = self.precisions[self.inputs_of(rule)].iter().zip(&self.centres[self.inputs_of(rule)]);
        sets.enumerate().map(|(input, (&a, &centre))| (input, a, centre)).filter(|&(_, a, _)| a > 0.0)
    }

    #[inline(always)]
    pub fn consequent(&self, rule: usize) -> &[f64] {
        &self.consequents[self.outputs_of(rule)]
    }

    /// Writes Σₖ aₖⱼ for each input j.
    #[inline(always)]
    pub fn total_precisions(&self, totals: &mut [f64]) {
        totals.fill(0.0);
        for precisions in self.precisions.chunks_exact(self.stride()) {
            totals.iter_mut().zip(precisions).for_each(|(total, a)| *total += a);
        }
    }

    /// The class that a rule favours. The rules of a regression all count as of one class.
    pub fn class_of(&self, rule: usize) -> usize {
        best_class(self.consequent(rule)).filter(|_| self.shape.task == Task::Classify).unwrap_or(0)
    }

    /// Writes f, and returns the largest s.
    pub fn predict(&self, x: &[f64], outputs: &mut [f64]) -> f64 {
        outputs.fill(0.0);
        let (mut best, mut total) = (f64::MIN, 0.0);
        for rule in 0..self.len() {
            let sets = self.precisions[self.inputs_of(rule)].iter().zip(&self.centres[self.inputs_of(rule)]);
            let fit = -sets.zip(x).map(|((a, centre), x)| a * (x - centre).powi(2).min(1e290)).sum::<f64>();
            // The sums so far are kept relative to the best rule so far.
            let (old, new) = match fit - best {
                lead if lead < -50.0 => continue,
                lead if lead < 0.0 => (1.0, lead.exp()),
                lead => ((-lead).exp(), 1.0),
            };
            (best, total) = (best.max(fit), old * total + new);
            outputs.iter_mut().zip(self.consequent(rule)).for_each(|(f, w)| *f = old * *f + new * w);
        }
        outputs.iter_mut().for_each(|f| *f /= total.max(1.0));
        best
    }

    /// One entry of the consequent that a rule starts with when it grows at a row with target `y`.
    #[inline(always)]
    pub fn first_consequent(&self, y: Target<'_>, output: usize) -> f64 {
        match y {
            Target::Class(class) => 0.1 / self.shape.outputs as f64 + if class == output { 0.9 } else { 0.0 },
            Target::Values(_) => y.coded(output),
        }
    }

    /// Adds a rule at `sample`, with precisions `sharpness · metric`.
    pub fn push(&mut self, sample: Sample<'_>, metric: &[f64], sharpness: f64) {
        self.ages.push(0);
        self.centres.extend(sample.x);
        let precisions = metric.iter().map(|share| sharpness * share);
        self.precisions.extend(precisions.map(|a| if a < LEAST_PRECISION { 0.0 } else { a }));
        let length = self.len() * self.stride();
        self.arrays_of_inputs().for_each(|array| array.resize(length, 0.0));
        let rows = if self.shape.task == Task::Classify { 0.3 / self.len() as f64 } else { 0.0 };
        for output in 0..self.shape.outputs {
            let weight = self.first_consequent(sample.y, output);
            self.consequents.push(weight);
            self.tallies.push(rows * weight.abs());
        }
    }

    pub fn remove(&mut self, rule: usize) {
        if rule < self.len() {
            let (inputs, outputs) = (rule * self.stride()..(rule + 1) * self.stride(), self.outputs_of(rule));
            self.arrays_of_inputs().for_each(|array| drop(array.drain(inputs.clone())));
            self.consequents.drain(outputs.clone());
            self.tallies.drain(outputs);
            self.ages.remove(rule);
        }
    }

    fn arrays_of_inputs(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        [&mut self.centres, &mut self.precisions].into_iter().chain(&mut self.moments)
    }

    pub fn add_class(&mut self) {
        let old = self.shape.outputs;
        self.shape.outputs += 1;
        for array in [&mut self.consequents, &mut self.tallies] {
            let widened = |rule: usize| array[rule * old..][..old].iter().copied().chain([0.0]);
            *array = (0..self.ages.len()).flat_map(widened).collect();
        }
    }

    /// Adds last inputs, which no rule mentions and whose only value so far is 0.
    pub fn add_inputs(&mut self, count: usize) {
        let (inputs, stride) = (self.shape.inputs, self.stride());
        self.shape.inputs += count;
        let padding = vec![0.0; self.stride() - inputs];
        for array in self.arrays_of_inputs() {
            *array = array
                .chunks_exact(stride)
                .flat_map(|rule| rule[..inputs].iter().chain(&padding))
                .copied()
                .collect();
        }
        for ends in [&mut self.lows, &mut self.highs] {
            ends.splice(inputs..inputs, vec![0.0; count]);
        }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(&mut to.section("shape"));
        to.count("rules", self.len());
        let bare = |array: &[f64]| -> Vec<f64> {
            (0..self.len()).flat_map(|rule| &array[self.inputs_of(rule)]).copied().collect()
        };
        to.reals("centres", &bare(&self.centres));
        to.reals("precisions", &bare(&self.precisions));
        MOMENTS.iter().zip(&self.moments).for_each(|(name, moment)| to.reals(name, &bare(moment)));
        to.reals("consequents", &self.consequents);
        to.reals("tallies", &self.tallies);
        to.counts("ages", self.ages.iter().copied());
        to.reals("lows", &self.lows);
        to.reals("highs", &self.highs);
    }

    pub fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let shape = Shape::load(&from.section("shape"))?;
        from.ensure("shape", self.shape.admits(shape), "is not this network's")?;
        self.shape = shape;
        let rules = from.count("rules", 10_000)?;
        let read = |name: &str, length: usize, least: f64, most: f64| {
            let values = from.reals(name, length)?;
            let fit = values.iter().all(|value| (least..=most).contains(value));
            from.ensure(name, fit, "is out of range").map(|()| values)
        };
        let (sets, weights, far) = (rules * shape.inputs, rules * shape.outputs, 2.0 * MAX_INPUT);
        self.centres = read("centres", sets, -far, far)?;
        self.precisions = read("precisions", sets, 0.0, MOST_PRECISION)?;
        let faint = self.precisions.iter().any(|&a| a > 0.0 && a < LEAST_PRECISION);
        from.ensure("precisions", !faint, "is out of range")?;
        for ((name, moment), least) in MOMENTS.iter().zip(&mut self.moments).zip([-1e300, 0.0, -1e300, 0.0]) {
            *moment = read(name, sets, least, 1e300)?;
        }
        let padding = &[0.0; GROUP][..self.stride() - shape.inputs];
        for array in self.arrays_of_inputs() {
            *array = array
                .chunks_exact(shape.inputs)
                .flat_map(|rule| rule.iter().chain(padding))
                .copied()
                .collect();
        }
        let (least, most) = if shape.task == Task::Classify { (0.0, 1.0) } else { (-far, far) };
        self.consequents = read("consequents", weights, least, most)?;
        self.tallies = read("tallies", weights, 0.0, 1e300)?;
        self.ages = from.counts("ages", rules, OLDEST)?;
        self.lows = read("lows", self.lows.len(), -MAX_INPUT, MAX_INPUT)?;
        self.highs = read("highs", self.highs.len(), -MAX_INPUT, MAX_INPUT)?;
        Ok(())
    }
}
