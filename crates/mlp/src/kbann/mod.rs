//! A knowledge-based network, after Towell, Shavlik and Noordewier 1990: built from rules, refined on rows, and read back as rules.
//!
//! Each rule is a sigmoid unit. With ω the strength of a link, k the times that an item counts and m the count that is needed:
//!
//! ```text
//! weight = ±k ω        bias = −(m − ½) ω + ω Σ (k of negated items)
//! ```
//!
//! ```
//! use mlp::learner::theory::{Check, Conclusion, Form, Part, Statement, Test, Theory};
//! use mlp::learner::{Learner, Predictor, Shape};
//!
//! let is_set = |input| Test { input, part: Part::Value, check: Check::Among { values: vec![1.0], blank: false, negated: false }, floor: 0.0 };
//! let class = |class| Conclusion::Votes(vec![(class, 1.0)]);
//! let rules = vec![Statement::new([is_set(0), is_set(1)], class(1)), Statement::new([], class(0))];
//!
//! let mut network = mlp::kbann(Shape::classifier(2), 0)?;
//! network.start_from(&Theory { form: Form::Logic, rules }, &[])?;
//! let mut scores = [0.0; 2];
//! network.predict(&[1.0, 1.0], &mut scores)?;
//! assert!(scores[1] > scores[0]);
//! # Ok::<(), mlp::learner::Error>(())
//! ```

mod extraction;
mod network;
mod training;

use learner::theory::{Conclusion, Theory};
use learner::{Error, Task, require};
use metacog::revision::{Evidence, Revise};
use serde::{Deserialize, Serialize};

pub use self::network::RuleNetwork;
use self::network::Wiring;

/// The rows that are remembered by default.
pub const MEMORY: usize = 8000;
/// Every unit that reads a column is linked to every signal, so time grows with both.
const MOST_RULES: usize = 200;
/// ω. The usual 4 leaves the units too saturated to learn from a hundred rows.
const STRENGTH: f64 = 2.0;
/// ω for rules that answer alone, which makes the network their logic; and the log odds of such an answer.
const RIGID: (f64, f64) = (20.0, 3.0);

/// How the weights are fitted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KbannMethod {
    /// Recursive prediction error, with a diagonal covariance.
    #[default]
    Rpe,
    /// Backpropagation at a fixed rate.
    Sgd,
}

/// The settings of a knowledge-based network.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kbann {
    /// How the weights are fitted.
    pub method: KbannMethod,
    /// Whether to learn at all. If not, the given rules answer alone.
    pub refine: bool,
}

impl Default for Kbann {
    fn default() -> Self {
        Self { method: KbannMethod::default(), refine: true }
    }
}

impl Revise for Kbann {
    type Fit = RuleNetwork;

    fn check(&self, task: Task, given: &Theory) -> Result<(), Error> {
        if task != Task::Classify {
            return Err(Error::UnsupportedTask(task));
        }
        require::within("given rules", given.rules.len(), 0..=MOST_RULES)?;
        let is_logic = given.rules.iter().all(|rule| match &rule.conclusion {
            Conclusion::Votes(votes) => !votes.is_empty(),
            other => matches!(other, Conclusion::Fact(_)) && !rule.items.is_empty(),
        });
        require::that(
            "given",
            "not so",
            is_logic && Wiring::is_ordered(given),
            "rules for classes or facts, with each fact before its use",
        )
    }

    fn revise(&self, evidence: Evidence<'_>) -> RuleNetwork {
        if !self.refine {
            let network = Wiring::new(Evidence { rows: &[], ..evidence }, RIGID.0).network;
            return RuleNetwork { sharpness: 2.0 * RIGID.1 / RIGID.0, ..network };
        }
        let (wiring, rows) = (Wiring::new(evidence, STRENGTH), evidence.rows);
        let sharpness = evidence.sharpness(|rows| training::fit(&wiring, rows, self.method, evidence.seed));
        // A few rows cannot show that the network should be surer than it is.
        let sharpness = sharpness.map_or(1.0, |sharpness| sharpness.clamp(0.2, 1.5));
        RuleNetwork { sharpness, ..training::fit(&wiring, rows, self.method, evidence.seed) }
    }

    fn publish(&self, fit: &RuleNetwork, evidence: Evidence<'_>) -> RuleNetwork {
        RuleNetwork { reading: Some(extraction::read(fit, evidence, self.refine)), ..fit.clone() }
    }
}
