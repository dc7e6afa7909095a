//! The class that is looked for, and the probability from which a row is called that.

use std::sync::Arc;

use learner::{Task, best_class, require};

use crate::columns::dictionary::Dictionary;
use crate::{Error, Model, Prediction, Value, folded};

/// Of two classes, one with such a name is the positive one.
const AFFIRMATIVE: [&str; 9] = ["1", "+1", "1.0", "true", "t", "yes", "y", "positive", "pos"];

/// The caller's choice of a positive class, and of a cut. The default leaves both open.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Positive {
    /// Its label. Of two classes, the default is one called 1, true, yes or positive, or else the rarer.
    pub label: Option<String>,
    /// A row is called positive from this probability on, and is otherwise given the likeliest of the other classes.
    pub threshold: Option<f64>,
}

impl Positive {
    /// The same, with the label as `model` spells it. It has none only if there are not two classes, and none was named.
    pub fn for_model(&self, model: &Model) -> Result<Self, Error> {
        self.among(
            model.task(),
            &Dictionary::of(model.options().keep_case, model.labels()),
            &Vec::from_iter(
                (0..model.labels().len()).map(|class| {
                    model.context.census.class_counts.get(class).map_or(0.0, |&rows| rows as f64)
                }),
            ),
        )
    }

    pub(crate) fn among(&self, task: Task, labels: &Dictionary, frequencies: &[f64]) -> Result<Self, Error> {
        let (names, threshold) = (labels.spellings(), self.threshold.unwrap_or(0.5));
        require::that(
            "the threshold",
            threshold,
            (0.0..=1.0).contains(&threshold),
            "a probability, from 0 to 1",
        )?;
        let is_affirmative = |name: &Arc<str>| AFFIRMATIVE.contains(&&*folded(name));
        let class = match &self.label {
            _ if task == Task::Regress && *self != Self::default() => return Err(Error::CutNeedsClasses),
            Some(label) => Some(labels.find(label).ok_or_else(|| Error::UnknownLabel {
                label: crate::text::shortened(label, 40),
                known: crate::text::listed(names),
            })?),
            None if task == Task::Classify && names.len() == 2 => {
                let is_second = (frequencies[1], &names[0]) < (frequencies[0], &names[1]);
                names.iter().position(is_affirmative).or(Some(is_second.into()))
            }
            None if self.threshold.is_some() => return Err(Error::CutNeedsPositive),
            None => None,
        };
        Ok(Self { label: class.map(|class| names[class].to_string()), ..*self })
    }

    /// Gives a prediction of `model` the label that the threshold calls for, if there is one.
    pub fn apply(&self, model: &Model, prediction: &mut Prediction) {
        let (Some(label), Some(threshold)) = (&self.label, self.threshold) else { return };
        let (Some(class), mut chances) =
            (model.class_of(Value::Text(label)), prediction.probabilities.clone())
        else {
            return;
        };
        if let Some(own) = chances.get_mut(class) {
            *own = if *own >= threshold { f64::MAX } else { f64::MIN };
            prediction.class = best_class(&chances);
            prediction.label = prediction.class.and_then(|class| model.labels().get(class).cloned());
        }
    }
}
