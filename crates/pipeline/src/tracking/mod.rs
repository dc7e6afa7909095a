//! Following drift, for any learner.
//!
//! No one memory suits every stream, so several run side by side and their recent errors weigh them:
//! the learner itself, which never forgets; an OS-ELM that forgets slowly; a linear model that
//! forgets fast; the last target to arrive; and the learner's error on that target.
//!
//! ```
//! # extern crate pipeline as seqcog;
//! use seqcog::learner::{Shape, Target};
//! use seqcog::{registry, tracking::Tracker};
//!
//! let learner = registry::find("linear")?.build(&Default::default(), Shape::regressor(1, 1), 0)?;
//! let mut tracker = Tracker::new(learner, 0)?;
//! for row in 0..1000 {
//!     let x = (row as f64).sin();
//!     let y = if row < 700 { x } else { -x }; // The relation flips.
//!     tracker.learn_one(&[x], Target::Values(&[y]))?;
//! }
//! assert!((tracker.advise(&[0.5])?.outputs()[0] + 0.5).abs() < 0.1);
//! # Ok::<(), seqcog::Error>(())
//! ```

mod alarm;
mod experts;
mod paced;

use learner::{Archive, CellKind, Learner, Predictor, Reader, Sample, Shape, Step, Target, Writer};

pub use self::experts::Advice;
use self::experts::Experts;
use self::paced::Paced;
use crate::Error;
pub use crate::model::Blend;

/// What follows a chunk.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Then {
    MoreRows,
    Predict,
    Finish,
}

/// A learner, with shorter memories beside it.
pub struct Tracker {
    learner: Paced,
    experts: Option<Experts>,
    /// The cells at the end of each row, which only the learner reads.
    cells: usize,
}

impl Tracker {
    /// Wraps a learner, whose inputs and targets should be of a size near 1.
    pub fn new(learner: Box<dyn Learner>, seed: u64) -> Result<Self, Error> {
        let mut tracker = Self::idle(learner);
        tracker.set_tracking(true, true, false, seed).map(|()| tracker)
    }

    /// The learner alone.
    pub(crate) fn idle(learner: Box<dyn Learner>) -> Self {
        Self { learner: Paced::new(learner), experts: None, cells: 0 }
    }

    /// As [`Learner::read_cells`].
    pub(crate) fn read_cells(&mut self, kinds: &[CellKind], zeros: &[f64]) -> Result<(), Error> {
        self.learner_mut().read_cells(kinds, zeros)?;
        self.cells = kinds.len();
        Ok(())
    }

    /// That of the experts.
    fn shape(&self) -> Shape {
        let shape = self.predictor().shape();
        Shape { inputs: shape.inputs - self.cells, ..shape }
    }

    /// `last_label` says whether the two experts that go by the last target take part.
    pub(crate) fn set_tracking(
        &mut self,
        on: bool,
        last_label: bool,
        is_lean: bool,
        seed: u64,
    ) -> Result<(), Error> {
        if on != self.is_tracking() {
            self.experts = on.then(|| Experts::new(self.shape(), is_lean, seed)).transpose()?;
        }
        self.experts.iter_mut().for_each(|experts| experts.uses_last_label = last_label);
        Ok(())
    }

    /// Tracks, or does not, as `other` does.
    pub(crate) fn track_as(&mut self, other: &Self, seed: u64) -> Result<(), Error> {
        let is_lean = other.experts.as_ref().is_some_and(|experts| experts.is_lean);
        self.set_tracking(other.is_tracking(), other.uses_last_label(), is_lean, seed)
    }

    /// Takes the place of `other`, in whose scale an error of 1 is `unit` in this one's.
    pub(crate) fn succeed(&mut self, other: &Self, unit: f64) {
        if let (Some(ours), Some(theirs)) = (&mut self.experts, &other.experts) {
            ours.inherit(theirs, (unit * unit).min(1e100));
        }
    }

    /// It first catches up.
    pub(crate) fn learner_mut(&mut self) -> &mut dyn Learner {
        self.learner.get_mut()
    }

    /// Waits for any job, and learns the rows that it held back.
    pub(crate) fn catch_up(&mut self) {
        self.learner.get_mut();
    }

    /// The learner, or its understudy.
    pub(crate) fn predictor(&self) -> &dyn Predictor {
        self.learner.predictor()
    }

    /// Whether the learner is on a job, or has rows to catch up on.
    pub(crate) fn is_busy(&self) -> bool {
        self.learner.is_busy()
    }

    /// Gives the experts the inputs that the learner has gained, and says whether that took new experts.
    pub(crate) fn widen_experts(&mut self) -> Result<bool, Error> {
        let inputs = self.shape().inputs;
        self.experts.as_mut().map_or(Ok(false), |experts| experts.widen(inputs))
    }

    /// Whether a model of the latest rows has lately done clearly better than the learner.
    pub(crate) fn trails_experts(&self) -> bool {
        self.experts.as_ref().is_some_and(Experts::learner_is_behind)
    }

    pub(crate) fn uses_last_label(&self) -> bool {
        self.experts.as_ref().is_some_and(|experts| experts.uses_last_label)
    }

    pub(crate) fn is_tracking(&self) -> bool {
        self.experts.is_some()
    }

    /// The wrapped learner.
    pub fn learner(&self) -> &dyn Learner {
        self.learner.get()
    }

    /// Predicts a row. Keep the advice until its target arrives.
    pub fn advise(&self, x: &[f64]) -> Result<Advice, Error> {
        let predictor = self.predictor();
        let mut outputs = vec![0.0; predictor.shape().outputs];
        predictor.predict(x, &mut outputs)?;
        match &self.experts {
            Some(experts) => experts.advise(x, outputs, predictor.sharpness()),
            None => Ok(Advice::alone(outputs)),
        }
    }

    /// Predicts a row and learns it, for targets that arrive at once.
    pub fn learn_one(&mut self, x: &[f64], y: Target<'_>) -> Result<Step, Error> {
        let advice = self.advise(x)?;
        self.learn_advised(Sample::new(x, y), Some(&advice))
    }

    /// Learns a row whose target has arrived, however late. The mix is judged on the `advice` that
    /// was given for the row, and so learns what each expert is worth at that delay.
    pub fn learn_advised(&mut self, sample: Sample<'_>, advice: Option<&Advice>) -> Result<Step, Error> {
        let step = self.learner_mut().learn(sample)?;
        self.experts.as_mut().map_or(Ok(()), |experts| experts.learn(sample, advice))?;
        Ok(step)
    }

    /// As [`Tracker::learn_advised`], but a long job that the row sets off is spread over the rows to come.
    pub(crate) fn learn_paced(
        &mut self,
        sample: Sample<'_>,
        advice: Option<&Advice>,
        rows_before: u64,
    ) -> Result<(), Error> {
        self.learner.learn(sample, rows_before)?;
        self.experts.as_mut().map_or(Ok(()), |experts| experts.learn(sample, advice))
    }

    /// Moves out the steps of the rows that have since been learnt.
    pub(crate) fn take_steps(&mut self, steps: &mut Vec<Step>) {
        steps.append(&mut self.learner.steps);
    }

    /// Teaches the experts a row that the learner already knows.
    pub(crate) fn brief_experts(&mut self, sample: Sample<'_>) -> Result<(), Error> {
        self.experts.as_mut().map_or(Ok(()), |experts| experts.learn(sample, None))
    }

    /// Notes that a row went by and no target arrived. When targets stop, the experts that lean on
    /// the latest ones are dropped from the mix.
    pub fn pass(&mut self) {
        self.experts.iter_mut().for_each(Experts::pass);
    }

    /// How many times the learner's error has jumped.
    pub fn drifts(&self) -> u64 {
        self.experts.as_ref().map_or(0, Experts::drifts)
    }

    /// A model for when no more targets will arrive.
    pub fn freeze(&self) -> Blend {
        Blend::new(self.learner().model(), self.experts.as_ref().map(Experts::freeze))
    }

    pub(crate) fn chunk_size(&self) -> usize {
        if self.is_tracking() { 1 } else { self.learner().chunk_size() }
    }

    /// Learns rows in order, as far as `then` calls for.
    pub(crate) fn learn_chunk(
        &mut self,
        chunk: &[Sample<'_>],
        steps: &mut Vec<Step>,
        then: Then,
    ) -> Result<(), Error> {
        self.catch_up();
        self.take_steps(steps);
        let mut rest = chunk;
        while let (true, Some((&sample, later))) = (self.is_tracking(), rest.split_first()) {
            steps.push(self.learn_advised(sample, Some(&self.advise(sample.x)?))?);
            rest = later;
        }
        let learner = self.learner.get_mut();
        match (then, rest) {
            (Then::Finish, _) => learner.finish_with(rest, steps)?,
            (_, []) => {}
            (_, &[sample]) if self.cells == 0 => steps.push(learner.learn(sample)?),
            _ => learner.defer(rest, steps)?,
        }
        if then == Then::Predict && self.cells > 0 {
            learner.learn_chunk(&[], steps)?;
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: &Self, classes: &[usize]) -> Result<(), Error> {
        Ok(self.learner_mut().merge(&Archive::of(|to| other.learner().save(to)).reader(), classes)?)
    }

    /// Writes all that is needed to go on.
    pub fn save(&self, to: &mut Writer<'_>) {
        self.learner().save(&mut to.section("learner"));
        self.learner.save(&mut to.section("pace"));
        to.flag("tracking", self.is_tracking());
        self.experts.iter().for_each(|experts| experts.save(&mut to.section("experts")));
    }

    /// Takes the state that [`Tracker::save`] wrote. The learner must be new, with the same settings.
    pub fn restore(&mut self, from: &Reader<'_>, seed: u64) -> Result<(), Error> {
        self.learner_mut().restore(&from.section("learner"))?;
        let load = || Experts::load(&from.section("experts"), self.shape(), seed);
        self.experts = from.flag("tracking")?.then(load).transpose()?;
        Ok(())
    }

    /// After [`Tracker::restore`], takes what [`Tracker::learn_paced`] had left undone. `new` builds another like it.
    pub(crate) fn restore_pace(
        &mut self,
        from: &Reader<'_>,
        new: impl FnOnce() -> Result<Self, Error>,
    ) -> Result<(), Error> {
        self.learner.restore(&from.section("pace"), || Ok(new()?.learner))
    }
}
