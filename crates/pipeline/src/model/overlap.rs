//! Whether a table is the one that a model was trained on, told without a record of any row.
//!
//! Each row adds +1 or −1 to one of some counters, as its hash says (Alon, Matias and Szegedy 1996). Two
//! tables' counters are correlated as far as they share rows.

use learner::Task;

use super::Model;
use crate::columns::sketch::Sketch;
use crate::{Error, Value};

/// Fewer counters than this can agree by chance.
const FEWEST_COUNTERS: usize = 8;
/// Student's t that their correlation must have.
const SIGNIFICANCE: f64 = 4.5;
/// The standard errors by which the counters must be too large, to show that the training rows repeat.
const REPETITION: f64 = 4.0;

/// A half, less the error of the estimate.
const MOST: f64 = 0.4;

/// Gathers a table's rows, to tell what share of them a model was trained on.
pub struct Overlap<'a> {
    model: &'a Model,
    sketch: Sketch,
    rows: u64,
    /// A model of format 1 has checksums of a few rows instead. These are the ones that have been met.
    marks: std::collections::BTreeSet<usize>,
}

impl Model {
    /// A way to tell whether its scores on a table flatter it.
    pub fn overlap(&self) -> Overlap<'_> {
        Overlap { model: self, sketch: Sketch::default(), rows: 0, marks: Default::default() }
    }
}

impl Overlap<'_> {
    /// Adds a row that has its targets.
    pub fn add(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        let model = self.model;
        if model.profile.marks() > 0 {
            let mut row = model.encode(inputs)?;
            let class = targets
                .first()
                .filter(|_| model.task() == Task::Classify)
                .and_then(|&label| model.class_of(label));
            row.extend(class.map(|class| class as f64));
            for ((&target, name), scale) in targets.iter().zip(model.targets()).zip(model.target_scales()) {
                row.push(scale.apply(target.number(name)?));
            }
            self.marks.extend(model.profile.recognise(&row));
        }
        self.sketch.add(inputs.iter().chain(targets));
        self.rows += 1;
        Ok(())
    }

    /// What to tell the user, if the model was trained on most of the rows added.
    pub fn note(&self) -> Option<&'static str> {
        (self.trained_share() > MOST)
            .then_some("the model was trained on most of these rows, so these scores flatter it")
    }

    /// About what share of the rows added were trained on. It is 0 if none were, or if that cannot be told.
    pub fn trained_share(&self) -> f64 {
        let (trained, marks) = (self.model.rows_seen() as f64, self.model.profile.marks());
        if marks > 0 {
            // A single mark may be a row that the two tables happen to share.
            let share = self.marks.len() as f64 / marks as f64 * trained / self.rows.max(1) as f64;
            return if self.marks.len() < marks.min(2) { 0.0 } else { share.min(1.0) };
        }
        let theirs = self.model.context.census.sketch.counters();
        let ours = self.sketch.folded(theirs.len()).counters();
        let (count, dot) = (theirs.len() as f64, linalg_core::kernels::dot);
        if theirs.len() < FEWEST_COUNTERS || ours.len() != theirs.len() {
            return 0.0;
        }
        let (shared, own, squares) = (dot(&theirs, &ours), dot(&ours, &ours), dot(&theirs, &theirs));
        let t = shared * ((count - 1.0) / (own * squares - shared * shared).max(1e-9)).sqrt();
        // Rows that repeat would turn up in fresh data too. Only the very same table can be told then.
        let repeats = squares > trained * (1.0 + REPETITION * (2.0 / count).sqrt());
        if t > SIGNIFICANCE && (!repeats || ours == theirs) { (shared / own).min(1.0) } else { 0.0 }
    }
}
