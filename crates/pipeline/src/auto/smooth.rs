//! The Gaussians inside `auto`, for as long as they earn their place.

use std::time::Duration;

use learner::{Error, Learner, Predictor, Reader, Sample, Shape, Target, Writer};
use metacog::calibration::{RunningSharpness, fit_sharpness};
use metacog::gain::{GainConfig, GainController};
use metacog::rows::Samples;
use rbf_seq::gain::GainRbf;
use tree::gain::{LeftOut, is_held_out};

use super::model::{Weighted, mix};
use super::weight::Weighing;

/// Row by row, the weight follows about the latest half of the rows, and at most this many.
const MOST_WEIGHED: f64 = 2000.0;

#[derive(Debug, Clone)]
pub(super) struct Smooth {
    pub learner: GainController<GainRbf>,
    /// The rows that it has been given.
    pub rows: u64,
    pub weight: f64,
    weighing: Weighing,
    sharpness: RunningSharpness,
    /// Rows that the trees' next fit will hold out, and their numbers. They are kept from it until then.
    withheld: Samples,
    numbers: Vec<u64>,
    most_withheld: usize,
}

impl Smooth {
    /// It withholds rows in up to so many `bytes`.
    pub fn new(shape: Shape, config: GainConfig, bytes: usize, seed: u64) -> Result<Self, Error> {
        let most_withheld = bytes / (8 * (Samples::reals(1, shape) as usize + 2));
        Ok(Self {
            learner: rbf_seq::gain_rbf(shape, config, seed)?.with_pooled_centres(),
            rows: 0,
            weight: 0.0,
            weighing: Weighing::default(),
            sharpness: RunningSharpness::default(),
            withheld: Samples::new(shape, most_withheld),
            numbers: Vec::new(),
            most_withheld,
        })
    }

    pub fn without_rows(&self) -> Self {
        Self {
            learner: self.learner.without_rows(),
            weighing: self.weighing.clone(),
            sharpness: self.sharpness.clone(),
            withheld: Samples::new(self.learner.shape(), self.most_withheld),
            numbers: Vec::new(),
            ..*self
        }
    }

    pub fn weighted(&self) -> Weighted<&GainController<GainRbf>> {
        Weighted { network: &self.learner, weight: self.weight, sharpness: self.sharpness.value() }
    }

    fn own<'a>(&self, sample: Sample<'a>) -> Sample<'a> {
        Sample { x: &sample.x[..self.learner.shape().inputs], ..sample }
    }

    /// [Begins](Learner::begin) a row, for which the trees gave these probabilities or values, and mixes its own into those.
    pub fn begin(
        &mut self,
        sample: Sample<'_>,
        trees: &mut [f64],
        spreads: &[f64],
    ) -> Result<Duration, Error> {
        let (sample, shape) = (self.own(sample), self.learner.shape());
        self.rows += 1;
        linalg_core::with_scratch(shape.outputs, |own| {
            self.learner.predict(sample.x, own)?;
            let sharpness = self.sharpness.value();
            if let Target::Class(class) = sample.y {
                self.sharpness.observe_weighted(own, class, sample.weight);
                metacog::calibration::softmax(own, sharpness);
            }
            let factor = 1.0 - (self.rows as f64 / 2.0).clamp(1.0, MOST_WEIGHED).recip();
            self.weighing.observe([trees, own], spreads, sample, factor);
            mix(trees, own, std::mem::replace(&mut self.weight, self.weighing.weight(shape.task)));
            self.learner.begin(sample).map(|(_, effort)| effort)
        })
    }

    /// Learns those rows of a chunk that the trees will not hold out. The `first` has this number.
    pub fn defer(&mut self, chunk: &[Sample<'_>], first: u64) -> Result<(), Error> {
        let (earlier, numbers) = (self.take_withheld(), std::mem::take(&mut self.numbers));
        let (all, mut learnt) = (first + chunk.len() as u64, Vec::new());
        for (sample, number) in earlier.iter().zip(numbers).chain(chunk.iter().copied().zip(first..)) {
            if is_held_out(number, all) && self.numbers.len() < self.most_withheld {
                self.withheld.push(self.own(sample));
                self.numbers.push(number);
            } else {
                learnt.push(self.own(sample));
            }
        }
        let is_first = self.rows == 0;
        self.rows += chunk.len() as u64;
        if is_first {
            self.learner.finish_with(&learnt, &mut Vec::new())
        } else {
            self.learner.learn_chunk(&learnt, &mut Vec::new())
        }
    }

    fn take_withheld(&mut self) -> Samples {
        std::mem::replace(&mut self.withheld, Samples::new(self.learner.shape(), self.most_withheld))
    }

    /// Finds the weight from the rows that both parts have held out, and mixes its own answers into the `trees`',
    /// which are probabilities or values. Rows that it has no answer for are dropped from those.
    pub fn weigh(&mut self, trees: &mut LeftOut) -> Result<(), Error> {
        self.fit_sharpness();
        let (width, mut pairs) = (trees.outputs.len() / trees.numbers.len().max(1), Vec::new());
        let spreads = |row: usize| trees.spreads.get(row * width..(row + 1) * width).unwrap_or_default();
        let mut weighing = Weighing::default();
        for (row, number) in trees.numbers.iter().enumerate() {
            if let Some(sample) = self.numbers.binary_search(number).ok().and_then(|at| self.withheld.get(at))
            {
                let own = self.weighted().answer(sample.x, <[f64]>::to_vec)?;
                weighing.observe([&trees.outputs[row * width..][..width], &own], spreads(row), sample, 1.0);
                pairs.push((row, own));
            }
        }
        (self.weight, self.weighing) = (weighing.weight(self.learner.shape().task), weighing);
        if self.weight > 0.0 && !pairs.is_empty() {
            pairs
                .iter()
                .for_each(|(row, own)| mix(&mut trees.outputs[row * width..][..width], own, self.weight));
            for list in [&mut trees.outputs, &mut trees.targets, &mut trees.spreads]
                .into_iter()
                .filter(|list| !list.is_empty())
            {
                *list = pairs.iter().flat_map(|(row, _)| &list[row * width..][..width]).copied().collect();
            }
        }
        Ok(())
    }

    /// Learns the rows that were withheld, and finishes.
    pub fn finish(&mut self) -> Result<(), Error> {
        let rows = self.take_withheld();
        self.numbers = Vec::new();
        self.learner.finish_with(&Vec::from_iter(rows.iter()), &mut Vec::new()).map(|()| self.fit_sharpness())
    }

    fn fit_sharpness(&mut self) {
        if let Some(held_out) =
            self.learner.held_out().filter(|_| self.learner.shape().task == learner::Task::Classify)
        {
            self.sharpness =
                RunningSharpness::starting_at(fit_sharpness(&held_out, self.learner.shape().outputs));
        }
    }

    pub fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.learner.add_inputs(count).map(|()| self.withheld.add_inputs(count))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.learner.save(&mut to.section("learner"));
        self.weighing.save(&mut to.section("weighing"));
        self.sharpness.save(to);
        self.withheld.save(&mut to.section("withheld"));
        to.totals("numbers", self.numbers.iter().copied());
        to.totals("counts", [self.rows, self.most_withheld as u64]);
        to.real("weight", self.weight);
    }

    /// The trees know so many `outputs`.
    pub fn restore(&mut self, from: &Reader<'_>, outputs: usize) -> Result<(), Error> {
        self.learner.restore(&from.section("learner"))?;
        let (shape, counts) = (self.learner.shape(), from.totals("counts", 2)?);
        (self.rows, self.most_withheld, self.weight) = (counts[0], counts[1] as usize, from.real("weight")?);
        from.ensure(
            "weight",
            (0.0..=1.0).contains(&self.weight) && shape.outputs <= outputs,
            "does not fit the trees",
        )?;
        self.take_withheld();
        self.withheld.restore(&from.section("withheld"), Shape { outputs, ..shape })?;
        self.numbers = from.totals("numbers", self.withheld.len())?;
        (self.weighing, self.sharpness) =
            (Weighing::load(&from.section("weighing"))?, RunningSharpness::load(from)?);
        Ok(())
    }
}
