//! A recurrent network that simulates a plant from inputs that are all given ahead. It never sees the latest values.

use learner::{Model, Sample, Shape, Target};
use pipeline::{Scale, registry};

use crate::Error;
use crate::series::Past;

/// The fewest steps that it is tried on and the most that it learns, which are the latest; and the most inputs, as its time grows with their square.
const STEPS: (usize, usize) = (400, 6000);
const MOST_INPUTS: usize = 3;
/// The steps before an origin that set its state.
const RUN_UP: usize = 300;

pub(crate) struct Simulation {
    model: Box<dyn Model>,
    input_scales: Vec<Scale>,
    target_scale: Scale,
}

/// The scaled inputs at a step. One that is not given so far stays as it last was.
fn inputs_at(past: &Past<'_>, scales: &[Scale], step: usize) -> Vec<f64> {
    let latest = |input: &[f64]| {
        input[..input.len().min(step + 1)].iter().rev().take(RUN_UP).copied().find(|value| !value.is_nan())
    };
    past.inputs
        .iter()
        .zip(scales)
        .map(|(input, scale)| latest(input).map_or(0.0, |value| scale.apply(value).clamp(-8.0, 8.0)))
        .collect()
}

impl Simulation {
    pub fn suits(past: &Past<'_>) -> bool {
        past.len() >= STEPS.0
            && (1..=MOST_INPUTS).contains(&past.inputs.len())
            && past.known_ahead().all(|steps| steps > 0)
    }

    pub fn fit(past: &Past<'_>, seed: u64) -> Result<Self, Error> {
        let (entry, steps) = (registry::find("recurrent")?, past.len().saturating_sub(STEPS.1)..past.len());
        let scale_of = |values: &[f64]| {
            Scale::fit(crate::series::present(&values[steps.clone()]).collect(), entry.inputs)
        };
        let (input_scales, target_scale) =
            (Vec::from_iter(past.inputs.iter().map(|input| scale_of(input))), scale_of(past.values));
        let mut learner = entry.build(&Default::default(), Shape::regressor(input_scales.len(), 1), seed)?;
        for step in steps.clone() {
            // A missing value teaches next to nothing, but its inputs still move the state.
            let (value, x) = (past.values[step], inputs_at(past, &input_scales, step));
            let y = [target_scale.apply(value).clamp(-1e6, 1e6)];
            learner.learn(Sample {
                x: &x,
                y: Target::Values(&y),
                weight: if value.is_nan() { 1e-9 } else { 1.0 },
            })?;
        }
        learner.finish();
        Ok(Self { model: learner.model(), input_scales, target_scale })
    }

    pub fn units(&self) -> usize {
        self.model.units()
    }

    pub fn forecast(&self, past: &Past<'_>, steps: usize) -> Result<Vec<f64>, Error> {
        let (mut state, mut output, mut path) = (Vec::new(), [0.0], Vec::new());
        for step in past.len().saturating_sub(RUN_UP)..past.len() + steps {
            self.model.advance(&inputs_at(past, &self.input_scales, step), &mut state, &mut output)?;
            path.extend((step >= past.len()).then(|| self.target_scale.undo(output[0].clamp(-8.0, 8.0))));
        }
        Ok(path)
    }
}
