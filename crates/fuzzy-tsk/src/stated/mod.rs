//! Rules that are true as read, on a table's own cells and in the user's units.
//!
//! [`Scorecard`] learns rules that add points, and [`CompetingRules`] rules that each conclude a class or a value. Both run
//! under [`metacog::revision`], can [start from](learner::Learner::start_from) given rules, and give a [`Rulebook`].
//!
//! ```
//! use fuzzy_tsk::learner::theory::{Check, Side};
//! use fuzzy_tsk::learner::{Learner, Random, Shape, Target};
//!
//! let (mut learner, mut random) = (fuzzy_tsk::scorecard(Shape::regressor(3, 1), 1)?, Random::new(2));
//! for _ in 0..500 {
//!     let x = [(); 3].map(|()| random.below(100) as f64);
//!     learner.learn_one(&x, Target::Values(&[if x[1] >= 70.0 { 25.0 } else { 10.0 } + random.normal()]))?;
//! }
//! learner.finish();
//!
//! let model = learner.model();
//! let rule = &model.theory().expect("a card has rules").rules[0];
//! let test = rule.tests().next().expect("a rule has a test");
//! assert_eq!((test.input, rule.conclusion.pairs()), (1, &[(0, 15.0)][..]));
//! assert_eq!(test.check, Check::Edge { side: Side::AtLeast, at: 70.0, width: 0.0, or_blank: false });
//! # Ok::<(), fuzzy_tsk::learner::Error>(())
//! ```

mod book;
mod card;
mod competing;
mod rounding;
mod table;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Conclusion, Statement, Theory};
use learner::{Error, Task, require};

pub use self::book::Rulebook;
pub use self::card::Scorecard;
pub use self::competing::CompetingRules;

/// The rows that are remembered by default.
pub const MEMORY: usize = 32_000;

/// The most levels in a list that is learnt.
const LONGEST_LIST: usize = 6;

/// Refuses given rules that are not flat, or whose conclusions do not suit the task.
fn check_given(task: Task, given: &Theory, takes_points: bool) -> Result<(), Error> {
    let suits = |rule: &Statement| match rule.conclusion {
        Conclusion::Points(_) => takes_points,
        Conclusion::Votes(_) => task == Task::Classify,
        Conclusion::Values(_) => task == Task::Regress,
        Conclusion::Fact(_) => false,
    };
    let bad = given.rules.iter().position(|rule| !rule.is_flat() || !suits(rule));
    let found = format_args!("not so in rule {} (counting from 0)", bad.unwrap_or(0));
    require::that(
        "given",
        found,
        bad.is_none(),
        "flat rules with conclusions that suit the learner and its task",
    )
}

/// The positions of `sizes`, the largest first.
fn ranked(sizes: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let mut sizes: Vec<_> = sizes.into_iter().enumerate().collect();
    sizes.sort_by(|a, b| b.1.total_cmp(&a.1));
    sizes.into_iter().map(|(position, _)| position).collect()
}
