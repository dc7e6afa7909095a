//! Learning the consequents of rules that are given.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Action, Error, Learner, Model, Predictor, Reader, Sample, Step, Task, Writer, require};
use linalg_core::{LeastSquares, with_scratch};

use crate::{Reduction, RuleBase};

/// Fits a rule base's consequents to a stream of rows, and leaves its conditions as they were written.
///
/// With h the normalised firings and W₀ the consequents at the start, the consequents always minimise
///
/// ```text
/// Σ c ‖y − Wᵀh‖² + trust · ‖W − W₀‖²
/// ```
///
/// so a rule that no row fires keeps its consequent. An interval consequent moves and keeps its length.
///
/// ```
/// use fuzzy_tsk::learner::{Learner, Target};
/// use fuzzy_tsk::{FuzzySet, RuleBase, Tuner};
///
/// let [low, high, extreme] = [0.0, 10.0, 100.0].map(|centre| [(0, FuzzySet::about(centre, 2.0))]);
/// let guess = RuleBase::builder(1, 1).rule(low, [0.0]).rule(high, [1.0]).rule(extreme, [9.0]).build()?;
/// let mut tuner = Tuner::new(guess, 0.01)?;
/// for (x, y) in [(0.0, 2.0), (1.0, 2.0), (9.0, 5.0), (10.0, 5.0)] {
///     tuner.learn_one(&[x], Target::Values(&[y]))?;
/// }
/// let learnt: Vec<_> = tuner.rule_base().rules().iter().map(|rule| rule.weights[0].round()).collect();
/// assert_eq!(learnt, [2.0, 5.0, 9.0]);
/// # Ok::<(), fuzzy_tsk::learner::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Tuner {
    base: RuleBase,
    fit: LeastSquares,
}

impl Tuner {
    /// Starts from a regression rule base. `trust` is the number of rows that each consequent is worth.
    ///
    /// Karnik-Mendel reduction is not linear in the consequents, and is refused. Tune under Nie-Tan
    /// reduction, which approximates it, and switch afterwards.
    pub fn new(base: RuleBase, trust: f64) -> Result<Self, Error> {
        let (shape, rules) = (base.shape(), base.units());
        if shape.task != Task::Regress {
            return Err(Error::UnsupportedTask(shape.task));
        }
        let is_linear = base.reduction() != Reduction::KarnikMendel;
        require::that("reduction", "`KarnikMendel`", is_linear, "`Blend` or `NieTan` while tuning")?;
        require::that("trust", trust, (1e-12..=1e12).contains(&trust), "from 1e-12 to 1e12")?;
        require::fits_in_memory("rules", rules as f64 * (rules + shape.outputs) as f64)?;
        let mut fit = LeastSquares::new(0, shape.outputs, trust).map_err(unfit)?;
        (0..rules).try_for_each(|rule| fit.append_feature(base.weights_of(rule))).map_err(unfit)?;
        Ok(Self { base, fit })
    }

    /// The rules as they stand.
    pub fn rule_base(&self) -> &RuleBase {
        &self.base
    }
}

impl Predictor for Tuner {
    learner::predict_with!(base);
}

impl Learner for Tuner {
    fn learn(&mut self, sample: Sample<'_>) -> Result<Step, Error> {
        self.shape().check(sample)?;
        with_scratch(self.units() + self.shape().outputs, |scratch| {
            let (strengths, outputs) = scratch.split_at_mut(self.units());
            self.base.strengths(sample.x, strengths);
            self.base.conclude(strengths, outputs);
            absorb(&mut self.fit, &mut self.base, strengths, sample).map_err(unfit)?;
            Ok(Step::new(Action::Updated, sample.y.error(outputs)))
        })
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.base.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        to.reals("factor", &self.fit.export());
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let imported = self.fit.import(self.units(), self.shape().outputs, &from.all_reals("factor")?);
        imported
            .and_then(|()| solve(&self.fit, &mut self.base))
            .map_err(|error| from.damaged("factor", error))
    }
}

/// Adds a row with these normalised firings to the fit, and gives the rules its solution.
pub(crate) fn absorb(
    fit: &mut LeastSquares,
    base: &mut RuleBase,
    strengths: &[f64],
    sample: Sample<'_>,
) -> Result<(), linalg_core::Error> {
    with_scratch(fit.outputs(), |targets| {
        sample.y.code(targets);
        fit.update(strengths, targets, sample.weight)
    })?;
    solve(fit, base)
}

pub(crate) fn solve(fit: &LeastSquares, base: &mut RuleBase) -> Result<(), linalg_core::Error> {
    base.set_weights(|weights| fit.weights_into(weights))
}

pub(crate) fn unfit(error: linalg_core::Error) -> Error {
    Error::Parameter {
        name: "rules",
        allowed: "within what least squares can fit".into(),
        value: error.to_string(),
    }
}
