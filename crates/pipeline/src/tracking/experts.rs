//! The short memories, and the least-squares mix of them with the learner.
//!
//! ```text
//! outputs = f₀ + Σₑ wₑ fₑ        w = argmin Σₜ λᵗ ‖y − f₀ − Σₑ wₑ fₑ‖² + δ ‖w‖²
//! ```
//!
//! `f₀` is the learner, so with no evidence the mix is the learner alone. All outputs share `w`.

use learner::{Learner, Model, Reader, Sample, Shape, Target, Task, Writer};
use linalg_core::LeastSquares;
use metacog::calibration::softmax;
use serde_json::json;

use super::alarm::Alarm;
use crate::model::blend::RECENT_LEARNER;
use crate::{Error, registry};

/// The learner, the recent model, the quick model, the last target and the learner's last error.
const EXPERTS: usize = 5;

/// The recent model's nodes, and in a machine of a fleet. Its memory goes with their square.
const NODES: [usize; 2] = [100, 32];

/// λ.
const MIX_FORGETTING: f64 = 0.999;

/// After this many rows of one class, the recent model stops learning until another comes. It would
/// otherwise forget the other classes, and a model frozen then would never predict them.
const LONGEST_RUN: u64 = 50;

/// Least squares on the inputs themselves costs their square, and a short memory cannot pin so many
/// weights down. Beyond this many, the experts do without it.
const MOST_LINKED: usize = 200;

/// The last target's lead is worth at most this many of the latest rows, or one jump would fix it for thousands.
const LONGEST_LEAD: f64 = 100.0;
/// The weight of a new row in the error of those latest rows.
const LATEST_SHARE: f64 = 0.1;

/// A mix by least squares can fall below 0. It leaves each class at least this share of the learner's own probability.
const LEAST_OF_OWN: f64 = 0.25;

/// A prediction, with what each expert said.
#[derive(Debug, Clone, PartialEq)]
pub struct Advice {
    /// Rows of equal length: the mix, then (if there are experts) the steady mix and each expert's scores.
    rows: Vec<f64>,
    outputs: usize,
}

impl Advice {
    pub(super) fn alone(outputs: Vec<f64>) -> Self {
        Self { outputs: outputs.len(), rows: outputs }
    }

    /// The value of each target, or the score of each class.
    pub fn outputs(&self) -> &[f64] {
        &self.rows[..self.outputs]
    }

    /// Whether the learner answered alone.
    pub(crate) fn is_own(&self) -> bool {
        self.experts().is_none()
    }

    /// What a frozen model would have said.
    pub(crate) fn steady(&self) -> &[f64] {
        self.rows.get(self.outputs..2 * self.outputs).unwrap_or(self.outputs())
    }

    /// What the learner alone said.
    pub(crate) fn own(&self) -> &[f64] {
        self.experts().map_or(self.outputs(), |scores| scores[0])
    }

    fn experts(&self) -> Option<[&[f64]; EXPERTS]> {
        let scores =
            self.rows.get(2 * self.outputs..(2 + EXPERTS) * self.outputs).filter(|_| self.outputs > 0)?;
        Some(std::array::from_fn(|expert| &scores[expert * self.outputs..][..self.outputs]))
    }

    pub(crate) fn parts(&self) -> (usize, &[f64]) {
        (self.outputs, &self.rows)
    }

    pub(crate) fn from_parts(outputs: usize, rows: Vec<f64>) -> Option<Self> {
        [outputs, (2 + EXPERTS) * outputs].contains(&rows.len()).then_some(Self { rows, outputs })
    }
}

pub(super) struct Experts {
    pub uses_last_label: bool,
    pub is_lean: bool,
    recent: Box<dyn Learner>,
    quick: Box<dyn Learner>,
    /// Whether those two are of the kind for many inputs.
    is_wide: bool,
    seed: u64,
    /// The last target to arrive, coded, and the learner's error on it.
    last_target: Vec<f64>,
    last_error: Vec<f64>,
    mix: LeastSquares,
    /// The share of the recent model beside the learner, when those two must do alone.
    steady: LeastSquares,
    /// The weights of both, in that order.
    weights: [f64; EXPERTS + 1],
    /// By how much each of the two has lately beaten the learner, in squared error or in mistakes.
    leads: [f64; 2],
    /// By how much the last target has lately beaten the mix, or the learner when that answered.
    last_target_lead: f64,
    /// The two's squared errors on the latest rows.
    latest_error: f64,

    /// The running mean squared error of the mix.
    noise: f64,
    /// Rows since a target arrived, and the running mean of that when one does.
    silence: u64,
    usual_silence: f64,
    /// How many of the latest targets have been the same class.
    run: u64,
    alarm: Alarm,
}

impl Experts {
    pub fn new(shape: Shape, is_lean: bool, seed: u64) -> Result<Self, Error> {
        Self::of_kind(shape, shape.inputs > MOST_LINKED, is_lean, seed)
    }

    fn of_kind(shape: Shape, is_wide: bool, is_lean: bool, seed: u64) -> Result<Self, Error> {
        let build = |name, settings: serde_json::Value| {
            registry::find(name)?.build(&settings.as_object().cloned().unwrap_or_default(), shape, seed)
        };
        // Values are usually far less noisy than coded classes, so they need fewer rows and less ridge.
        let (forgetting, ridge, mix_ridge) =
            if shape.task == Task::Classify { (0.998, 1.0, 3.0) } else { (0.995, 0.01, 0.1) };
        let recent = json!({"nodes": NODES[usize::from(is_lean)], "forgetting": forgetting, "ridge": ridge, "direct_link": !is_wide});
        // A resource-allocating network with no units is normalised least mean squares.
        let quick = if is_wide {
            build("ran", json!({"max_units": 0, "link": true, "learning_rate": 0.5}))
        } else {
            build("linear", json!({"forgetting": 0.97, "ridge": 0.1}))
        };
        let mix = |experts| LeastSquares::new(experts, 1, mix_ridge)?.with_forgetting(MIX_FORGETTING);
        Ok(Self {
            uses_last_label: true,
            is_lean,
            recent: build(RECENT_LEARNER, recent)?,
            quick: quick?,
            is_wide,
            seed,
            last_target: Vec::new(),
            last_error: Vec::new(),
            mix: mix(EXPERTS)?,
            steady: mix(1)?,
            weights: [0.0; EXPERTS + 1],
            leads: [0.0; 2],
            last_target_lead: 0.0,
            latest_error: 0.0,
            noise: 1.0,
            silence: 0,
            usual_silence: 0.0,
            run: 0,
            alarm: Alarm::default(),
        })
    }

    fn classifies(&self) -> bool {
        self.recent.shape().task == Task::Classify
    }

    fn recent_share(&self) -> f64 {
        if self.leads[1] > 0.0 { self.weights[EXPERTS].clamp(0.0, 1.0) } else { 0.0 }
    }

    pub fn learner_is_behind(&self) -> bool {
        self.recent_share() > 0.5
    }

    /// Says whether the two that read the inputs had to be replaced, by the kind for many.
    pub fn widen(&mut self, inputs: usize) -> Result<bool, Error> {
        let shape = self.recent.shape();
        let outgrown = inputs > shape.inputs.max(MOST_LINKED) && !self.is_wide;
        if outgrown {
            Self { recent: self.recent, quick: self.quick, is_wide: self.is_wide, .. } =
                Self::new(Shape { inputs, ..shape }, self.is_lean, self.seed)?;
        } else if let count @ 1.. = inputs.saturating_sub(shape.inputs) {
            self.recent.add_inputs(count)?;
            self.quick.add_inputs(count)?;
        }
        Ok(outgrown)
    }

    /// Takes over what `other` knows of the last target's worth. `ratio` converts its squared errors.
    pub fn inherit(&mut self, other: &Self, ratio: f64) {
        self.last_target_lead += (other.last_target_lead.max(0.0) * ratio).min(1e100);
    }

    fn mix_into(&self, scores: [&[f64]; EXPERTS], mixed: &mut [f64]) {
        for (output, mixed) in mixed.iter_mut().enumerate() {
            *mixed =
                scores[0][output] + scores.iter().zip(&self.weights).map(|(f, w)| f[output] * w).sum::<f64>();
        }
    }

    /// Least squares does not count mistakes, so each mix must show that it makes fewer than the learner.
    fn judge(&mut self, scores: [&[f64]; EXPERTS], target: Target<'_>, weight: f64) {
        // Every error counts in full here, or a mix that misses a rare large value would keep its place.
        let (own, share) = (target.error(scores[0]).powi(2), self.weights[EXPERTS].clamp(0.0, 1.0));
        let mut mixed: Vec<_> =
            scores[0].iter().zip(scores[1]).map(|(own, recent)| own + share * (recent - own)).collect();
        if self.run < LONGEST_RUN {
            self.leads[1] = MIX_FORGETTING * self.leads[1] + weight * (own - target.error(&mixed).powi(2));
        }
        self.mix_into(scores, &mut mixed);
        let mixed = target.error(&mixed).powi(2);

        let (answered, last) =
            (if self.leads[0] > 0.0 { mixed } else { own }, target.error(scores[3]).powi(2));
        self.last_target_lead =
            MIX_FORGETTING * self.last_target_lead + (answered - last).clamp(-1e100, 1e100);
        if !self.classifies() {
            self.latest_error += LATEST_SHARE * ((answered + last).min(1e100) - self.latest_error);
            self.last_target_lead = self.last_target_lead.min(LONGEST_LEAD * self.latest_error);
        }
        self.leads[0] = MIX_FORGETTING * self.leads[0] + weight * (own - mixed);
    }

    /// `sharpness` is the learner's own, if it gives true probabilities. Then so does the mix.
    pub fn advise(&self, x: &[f64], learner: Vec<f64>, sharpness: Option<f64>) -> Result<Advice, Error> {
        let outputs = learner.len();
        if outputs == 0 || outputs != self.recent.shape().outputs {
            return Ok(Advice::alone(learner));
        }
        let (x, mut rows) = (&x[..self.recent.shape().inputs], vec![0.0; (2 + EXPERTS) * outputs]);
        let (mixes, scores) = rows.split_at_mut(2 * outputs);
        scores[..outputs].copy_from_slice(&learner);
        self.recent.predict(x, &mut scores[outputs..2 * outputs])?;
        self.quick.predict(x, &mut scores[2 * outputs..3 * outputs])?;
        if self.uses_last_label {
            scores[3 * outputs..4 * outputs]
                .iter_mut()
                .zip(&self.last_target)
                .for_each(|(score, last)| *score = *last);
            scores[4 * outputs..].iter_mut().zip(&self.last_error).for_each(|(score, last)| *score = *last);
        }
        scores.iter_mut().for_each(|score| *score = score.clamp(-1e20, 1e20));
        let (mixed, steady) = mixes.split_at_mut(outputs);
        for (output, steady) in steady.iter_mut().enumerate() {
            *steady = scores[output] + self.recent_share() * (scores[outputs + output] - scores[output]);
        }
        let sharpness = sharpness.filter(|_| self.classifies());
        if self.classifies() {
            scores[..3 * outputs].iter_mut().for_each(saturate);
            if let Some(sharpness) = sharpness {
                // The mean of a target that is coded ±1.
                scores[..outputs].copy_from_slice(&learner);
                softmax(&mut scores[..outputs], sharpness);
                scores[..outputs].iter_mut().for_each(|score| *score *= 2.0);
            }
            scores.chunks_mut(outputs).for_each(centre);
        }
        let targets_stopped = self.silence as f64 > 3.0 + 5.0 * self.usual_silence;
        if targets_stopped {
            mixed.copy_from_slice(steady);
        } else if self.uses_last_label && self.last_target_lead > 0.0 {
            mixed.copy_from_slice(&scores[3 * outputs..4 * outputs]);
        } else if self.leads[0] > 0.0 {
            self.mix_into(std::array::from_fn(|expert| &scores[expert * outputs..][..outputs]), mixed);
        } else {
            mixed.copy_from_slice(&scores[..outputs]);
        }
        if let Some(sharpness) = sharpness.filter(|_| !targets_stopped) {
            for (mixed, &own) in mixed.iter_mut().zip(&*scores) {
                let [probability, own] = [*mixed, own].map(|centred| centred / 2.0 + 1.0 / outputs as f64);
                *mixed = probability.max(LEAST_OF_OWN * own).max(1e-12).ln() / sharpness;
            }
        }
        Ok(Advice { rows, outputs })
    }

    pub fn learn(&mut self, sample: Sample<'_>, advice: Option<&Advice>) -> Result<(), Error> {
        let sample = Sample { x: &sample.x[..self.recent.shape().inputs.min(sample.x.len())], ..sample };
        let repeats =
            matches!(sample.y, Target::Class(class) if self.last_target.get(class).is_some_and(|&y| y > 0.0));
        self.run = if repeats { self.run + 1 } else { 0 };
        self.usual_silence += 0.05 * (self.silence as f64 - self.usual_silence);
        self.silence = 0;
        self.quick.learn(sample)?;
        if self.run < LONGEST_RUN {
            self.recent.learn(sample)?;
        }

        self.last_target.clear();
        self.last_target.extend((0..self.recent.shape().outputs).map(|output| sample.y.coded(output)));
        if self.classifies() {
            centre(&mut self.last_target);
        }
        self.last_error.clear();
        let judged = advice.and_then(|advice| Some((advice.outputs(), advice.experts()?)));
        let Some((mixed, scores)) = judged.filter(|(mixed, _)| mixed.len() == self.last_target.len()) else {
            return Ok(());
        };

        self.last_error.extend(self.last_target.iter().zip(scores[0]).map(|(y, f)| y - f));
        self.alarm.observe(sample.y.error(scores[0]).min(1e6));
        // The answer for a class may be on another scale.
        let mixed = if self.classifies() { scores[0] } else { mixed };
        let squares = self.last_target.iter().zip(mixed).map(|(y, f)| (y - f).powi(2)).sum::<f64>()
            / mixed.len() as f64;
        // An error far beyond the usual counts only as a large one, so that a wild row cannot set the mix.
        let weight = sample.weight * self.noise / self.noise.max(squares / 25.0);
        self.noise = (self.noise + 0.01 * (squares.min(25.0 * self.noise) - self.noise)).max(1e-8);
        self.judge(scores, sample.y, sample.weight);
        for (output, &error) in self.last_error.iter().enumerate() {
            let f = scores.map(|scores| scores[output]);
            self.mix.update(&f, &[error], weight)?;
            if self.run < LONGEST_RUN {
                self.steady.update(&[f[1] - f[0]], &[error], weight)?;
            }
        }
        self.solve()
    }

    fn solve(&mut self) -> Result<(), Error> {
        self.mix.weights_into(&mut self.weights[..EXPERTS])?;
        Ok(self.steady.weights_into(&mut self.weights[EXPERTS..])?)
    }

    pub fn pass(&mut self) {
        self.silence += 1;
    }

    pub fn drifts(&self) -> u64 {
        self.alarm.count
    }

    pub fn freeze(&self) -> (f64, Box<dyn Model>) {
        (self.recent_share(), self.recent.model())
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.flag("uses_last_label", self.uses_last_label);
        self.recent.save(&mut to.section("recent"));
        self.quick.save(&mut to.section("quick"));
        to.flag("wide", self.is_wide);
        self.is_lean.then(|| to.flag("lean", true));
        to.reals("last_target", &self.last_target);
        to.reals("last_error", &self.last_error);
        to.reals("mix", &self.mix.export());
        to.reals("steady", &self.steady.export());
        to.reals("leads", &self.leads);
        to.real("last_target_lead", self.last_target_lead);
        to.real("latest_error", self.latest_error);
        to.real("noise", self.noise);
        to.bits("silence", self.silence);
        to.real("usual_silence", self.usual_silence);
        to.bits("run", self.run);
        self.alarm.save(&mut to.section("alarm"));
    }

    pub fn load(from: &Reader<'_>, shape: Shape, seed: u64) -> Result<Self, Error> {
        let mut experts = Self {
            uses_last_label: from.flag("uses_last_label")?,
            last_target: from.all_reals("last_target")?,
            last_error: from.all_reals("last_error")?,
            leads: from.reals("leads", 2)?.try_into().unwrap_or_default(),
            last_target_lead: from.real("last_target_lead")?,
            latest_error: from.real("latest_error")?,
            noise: from.positives("noise", 1)?[0],
            silence: from.total("silence")?,
            usual_silence: from.real("usual_silence")?,
            run: from.total("run")?,
            alarm: Alarm::load(&from.section("alarm"))?,
            ..Self::of_kind(shape, from.flag("wide")?, from.has("lean"), seed)?
        };
        experts.recent.restore(&from.section("recent"))?;
        experts.quick.restore(&from.section("quick"))?;
        for (name, fit, features) in [("mix", &mut experts.mix, EXPERTS), ("steady", &mut experts.steady, 1)]
        {
            fit.import(features, 1, &from.all_reals(name)?).map_err(|problem| from.damaged(name, problem))?;
        }
        experts.solve().map(|()| experts)
    }
}

/// Only differences between class scores mean anything, and learners differ in the common part.
fn centre(scores: &mut [f64]) {
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    scores.iter_mut().for_each(|score| *score -= mean);
}

/// A class score past ±1 is no error, so squared error must not count it as one. A trace of the excess keeps the order.
fn saturate(score: &mut f64) {
    *score = score.clamp(-1.0, 1.0) + 0.01 * score.clamp(-3.0, 3.0);
}
