//! A few short rules, for people to read.
//!
//! Rule k has, for each input j, a centre μ and a precision a ≥ 0, where a = 0 means that the rule does
//! not mention the input. Its consequent w is a set of class shares, or of target values.
//!
//! ```text
//! sₖ = −Σⱼ aₖⱼ (xⱼ − μₖⱼ)²        h = softmax(s)        f = Σₖ hₖ wₖ
//! ```
//!
//! A steady pull towards 0 removes the conditions that do not earn their place: structural learning
//! with forgetting, after Ishikawa 1996. Inputs and targets should have mean 0 and deviation 1.
//!
//! ```
//! use fuzzy_tsk::learner::{Learner, Random, Shape, Target};
//! use fuzzy_tsk::short::{ShortRules, ShortRulesConfig};
//! use metacog::rehearsal::{Rehearsal, RehearsalConfig};
//!
//! let network = ShortRules::new(Shape::classifier(5), ShortRulesConfig::default())?;
//! let mut learner = Rehearsal::new(network, RehearsalConfig::default(), 1)?;
//! let mut random = Random::new(2);
//! for _ in 0..300 {
//!     let x = [(); 5].map(|()| random.normal());
//!     learner.learn_one(&x, Target::Class(usize::from(x[3] > 0.0)))?;
//! }
//! learner.finish();
//!
//! let rules = learner.network().rule_base().rules();
//! assert_eq!(rules.len(), 2);
//! assert!(rules.iter().flat_map(|rule| &rule.conditions).all(|condition| condition.input == 3), "{rules:?}");
//! # Ok::<(), fuzzy_tsk::learner::Error>(())
//! ```

mod batch;
mod descent;
mod structure;
mod table;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::rehearsal::{Appraisal, Lent, Pace, Parts, Prices, Rehearse};
use learner::{
    Assessment, Cognitive, Condition, Error, MAX_CLASSES, Model, Predictor, Reader, Rule, Sample, Shape,
    Target, Task, Writer, require,
};
use linalg_core::per_row::{GROUP, PerInput};
use serde::{Deserialize, Serialize};

use crate::RuleBase;
use batch::Batch;
use table::Table;

/// The settings of [`ShortRules`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShortRulesConfig {
    /// The most rules at any time. `None` is 64, or two for each class if that is more.
    pub max_rules: Option<usize>,
    /// The most conditions in a rule at any time. `None` sets no limit.
    pub max_conditions: Option<usize>,
    /// Multiplies the pull of every condition towards being forgotten.
    pub decay: f64,
    /// Multiplies the pull that makes each rule true of its own rows. At 0, rules only have to blend well.
    pub clarity: f64,
}

impl Default for ShortRulesConfig {
    fn default() -> Self {
        Self { max_rules: None, max_conditions: None, decay: 1.0, clarity: 1.0 }
    }
}

/// A zero-order TSK network whose rules each choose their own inputs.
#[derive(Debug, Clone)]
pub struct ShortRules {
    config: ShortRulesConfig,
    table: Table,
    /// v: the running mean of the squared error, which turns a regression's errors into nats.
    variance: f64,
    // The rest is working space.
    batch: Batch,
    outputs: Vec<f64>,
    for_each_input: [Vec<f64>; 2],
    decays: Vec<f64>,
    /// For each group of inputs, the least and greatest centres allowed.
    bounds: Vec<[PerInput; 2]>,
    losses: Vec<f64>,
    order: Vec<usize>,
}

impl ShortRules {
    /// A network with no rules.
    pub fn new(shape: Shape, config: ShortRulesConfig) -> Result<Self, Error> {
        shape.validate()?;
        require::within("max_rules", config.max_rules.unwrap_or(1), 1..=10_000)?;
        let conditions = config.max_conditions.unwrap_or(1);
        require::that("max_conditions", conditions, conditions >= 1, "at least 1")?;
        require::within("decay", config.decay, 0.0..=1000.0)?;
        require::within("clarity", config.clarity, 0.0..=1000.0)?;
        require::fits_in_memory("max_rules", config.max_rules.unwrap_or(64) as f64 * reals_a_rule(shape))?;
        Ok(Self {
            config,
            table: Table::new(shape),
            variance: 1.0,
            batch: Batch::new(shape),
            outputs: Vec::new(),
            for_each_input: [vec![0.0; shape.inputs], vec![0.0; shape.inputs]],
            decays: vec![0.0; shape.inputs.next_multiple_of(GROUP)],
            bounds: vec![[PerInput::ZERO; 2]; shape.inputs.div_ceil(GROUP)],
            losses: Vec::new(),
            order: Vec::new(),
        })
    }

    /// The rules as they stand. A condition's deviation is `1/√(2a)`.
    pub fn rule_base(&self) -> RuleBase {
        let condition = |(input, precision, centre): (usize, f64, f64)| Condition {
            input,
            centre,
            deviation: (0.5 / precision).sqrt(),
            half_interval: 0.0,
        };
        let rule = |rule| Rule {
            conditions: self.table.conditions(rule).map(condition).collect(),
            lower_share: 0.5,
            weights: self.table.consequent(rule).to_vec(),
        };
        // Steps and `restore` keep every value within the rule base's bounds.
        RuleBase::new(self.shape(), (0..self.units()).map(rule).collect())
            .unwrap_or_else(|_| RuleBase::empty(self.shape()))
    }

    fn max_conditions(&self) -> usize {
        self.config.max_conditions.unwrap_or(usize::MAX).min(self.shape().inputs)
    }
}

/// The memory that a rule may come to need, counting the copy that a trial removal keeps.
fn reals_a_rule(shape: Shape) -> f64 {
    let outputs = if shape.task == Task::Classify { MAX_CLASSES } else { shape.outputs };
    2.0 * (7 * shape.inputs.next_multiple_of(GROUP) + 2 * outputs + 33) as f64
}

impl Predictor for ShortRules {
    fn shape(&self) -> Shape {
        self.table.shape
    }

    fn units(&self) -> usize {
        self.table.len()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape().check_query(x, outputs)?;
        self.table.predict(x, outputs);
        Ok(())
    }
}

impl Cognitive for ShortRules {
    fn add_class(&mut self) {
        self.table.add_class();
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        let mut wider = Self::new(self.shape().widened(count)?, self.config)?;
        self.table.add_inputs(count);
        core::mem::swap(&mut wider.table, &mut self.table);
        *self = Self { variance: self.variance, ..wider };
        Ok(())
    }

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        self.outputs.resize(self.table.shape.outputs, 0.0);
        let familiarity = self.table.predict(sample.x, &mut self.outputs).exp();
        let largest_error = match sample.y {
            Target::Class(class) => 1.0 - self.outputs.get(class).unwrap_or(&0.0),
            Target::Values(y) => {
                y.iter().zip(&self.outputs).fold(0.0, |most, (y, f)| (y - f).abs().max(most))
            }
        };
        let confidence = (1.0 - largest_error).max(0.0);
        Assessment { error: sample.y.error(&self.outputs), largest_error, confidence, familiarity }
    }

    /// Adds a broad rule, with `a = 1/inputs`.
    fn grow(&mut self, sample: Sample<'_>) -> bool {
        let fits = self.units() < self.room();
        if fits {
            let even = 1.0 / self.shape().inputs as f64;
            self.for_each_input[0].fill(even);
            self.focus(sample.x);
            self.table.push(sample, &self.for_each_input[1], 1.0);
        }
        fits
    }

    fn update(&mut self, sample: Sample<'_>) {
        let evidence = self.table.ages.iter().max().map_or(1.0, |&age| age as f64 + 1.0);
        self.rehearse(&[sample], Pace { rate: 0.25, evidence, parts: Parts::Free });
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.rule_base())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.table.save(to);
        to.real("variance", self.variance);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.table.restore(from)?;
        from.ensure("rules", self.units() <= self.room(), "is over the limit")?;
        let short =
            (0..self.units()).all(|rule| self.table.conditions(rule).count() <= self.max_conditions());
        from.ensure("precisions", short, "has a rule with too many conditions")?;
        self.variance = from.real("variance")?;
        from.ensure("variance", (1e-9..1e150).contains(&self.variance), "is out of range")
    }
}

impl Rehearse for ShortRules {
    fn room(&self) -> usize {
        let shape = self.shape();
        let classes = if shape.task == Task::Classify { shape.outputs } else { 0 };
        let affordable = require::MAX_STATE_BYTES as f64 / 8.0 / reals_a_rule(shape);
        self.config.max_rules.unwrap_or((2 * classes).max(64).min(affordable as usize))
    }

    fn rehearse(&mut self, batch: &[Sample<'_>], pace: Pace) {
        if self.units() > 0 && self.batch.load(batch) {
            self.descend(pace);
        }
    }

    fn worst(&mut self, batch: &[Sample<'_>]) -> Option<(usize, f64)> {
        self.batch.load(batch).then(|| self.batch.fire(&self.table))?;
        let errors = self.batch.largest_errors().0.into_iter().take(batch.len());
        errors.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn grow_best(&mut self, candidates: &[Sample<'_>], rows: Lent<'_, '_>) -> bool {
        match self.units() {
            0 => candidates.first().is_some_and(|&first| self.grow(first)),
            rules => rules < self.room() && self.add_best_rule(candidates, rows),
        }
    }

    fn appraise(&mut self, rows: Lent<'_, '_>, units: &mut Vec<Appraisal>) -> f64 {
        self.appraise_rules(rows, units)
    }

    fn remove(&mut self, unit: usize) {
        self.table.remove(unit);
    }

    fn simplify(&mut self, rows: Lent<'_, '_>, prices: Prices) -> usize {
        self.drop_conditions(rows, prices)
    }
}
