//! Mixing a stream's own answer with those of advisers that know something that it does not.
//!
//! ```text
//! answer = own + Σₐ wₐ (adviserₐ − own)        w = argmin Σₜ λᵗ ‖y − answer‖² / σₜ² + δ ‖w − w₀‖²
//! ```

use learner::{Reader, Writer};
use linalg_core::LeastSquares;

use super::waiting::Opinions;
use crate::Error;

/// The learner with lags, two linear models with past targets, and the fleet's shared learner.
pub(super) const ADVISERS: usize = 4;
pub(super) const SHARED: usize = 3;

/// λ and δ.
const FORGETTING: f64 = 0.998;
const RIDGE: f64 = 1.0;

/// The weight of a new row in σ², and in the lead.
const LATEST_SHARE: f64 = 0.02;

/// A squared error counts as at most this many times σ², so that a wild row cannot set the mix.
const WILD: f64 = 25.0;

pub(super) struct Council {
    fit: LeastSquares,
    weights: [f64; ADVISERS],
    /// w₀ for the shared learner: 1 if it has served the fleet's other new machines better than their own.
    trust: f64,
    /// σ², the running mean squared error of the answers.
    noise: f64,
    /// By how much the mix has lately beaten the stream's own answer, in σ².
    lead: f64,
}

impl Council {
    pub fn new(trust: f64) -> Result<Self, Error> {
        let fit = LeastSquares::new(ADVISERS, 1, RIDGE)?.with_forgetting(FORGETTING)?;
        Ok(Self { fit, weights: [0.0; ADVISERS], trust, noise: 0.0, lead: trust })
    }

    pub fn weight(&self, adviser: usize) -> f64 {
        self.weights[adviser] + if adviser == SHARED { self.trust } else { 0.0 }
    }

    /// Whether each adviser now moves the answer by a tenth of its difference or more.
    pub fn has_voice(&self) -> [bool; ADVISERS] {
        std::array::from_fn(|adviser| self.lead > 0.0 && self.weight(adviser).abs() >= 0.1)
    }

    /// `said` is the stream's own outputs, and then each adviser's.
    fn mixed(&self, said: &[f64], output: usize) -> f64 {
        let outputs = said.len() / (1 + ADVISERS);
        let pull =
            |adviser: usize| self.weight(adviser) * (said[(1 + adviser) * outputs + output] - said[output]);
        (said[output] + (0..ADVISERS).map(pull).sum::<f64>()).clamp(-1e150, 1e150)
    }

    /// An adviser with nothing to say agrees with `own`.
    pub fn hear(&self, own: &[f64], advisers: &[Vec<f64>; ADVISERS]) -> Opinions {
        let (outputs, mut all) = (own.len(), own.to_vec());
        if advisers.iter().any(|said| !said.is_empty()) {
            let said = advisers.iter().flat_map(|said| if said.len() == outputs { said } else { own });
            all.extend(own.iter().chain(said).map(|value| value.clamp(-1e100, 1e100)));
            for output in (0..outputs).filter(|_| self.lead > 0.0) {
                all[output] = self.mixed(&all[outputs..], output);
            }
        }
        Opinions { outputs, all }
    }

    /// Gives the squared errors of the stream's own answer and of each adviser's, if any adviser spoke.
    pub fn learn(
        &mut self,
        opinions: &Opinions,
        truth: impl Fn(usize) -> f64,
    ) -> Result<Option<[f64; 1 + ADVISERS]>, Error> {
        let (outputs, said) = (opinions.outputs, &opinions.all[opinions.outputs..]);
        if outputs == 0 || said.len() != (1 + ADVISERS) * outputs {
            return Ok(None);
        }
        let truth = |output: usize| truth(output).clamp(-1e100, 1e100);
        let squares = |guess: &dyn Fn(usize) -> f64| {
            (0..outputs).map(|at| (truth(at) - guess(at)).powi(2)).sum::<f64>().min(1e250)
        };
        let errors = std::array::from_fn(|member| squares(&|at| said[member * outputs + at]));
        let (own, mixed) = (errors[0], squares(&|at| self.mixed(said, at)));
        let answered = squares(&|at| opinions.answer()[at]);
        self.noise = match self.noise > 1e-200 {
            true => self.noise + LATEST_SHARE * (answered.min(WILD * self.noise) - self.noise),
            false => own.max(answered),
        };
        let unit = self
            .noise
            .max(errors.into_iter().fold(0.0, f64::max) / (WILD * WILD))
            .max(answered / WILD)
            .max(1e-200);
        self.lead += LATEST_SHARE * (((own - mixed) / unit).clamp(-WILD * WILD, WILD) - self.lead);
        for output in 0..outputs {
            let pulls: [f64; ADVISERS] = std::array::from_fn(|adviser| {
                (said[(1 + adviser) * outputs + output] - said[output]) / unit.sqrt()
            });
            let error = (truth(output) - said[output]) / unit.sqrt() - self.trust * pulls[SHARED];
            self.fit.update(&pulls, &[error], 1.0)?;
        }
        self.fit.weights_into(&mut self.weights)?;
        Ok(Some(errors))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("fit", &self.fit.export());
        to.reals("state", &[self.trust, self.noise, self.lead]);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let state = from.reals("state", 3)?;
        let mut council = Self { noise: state[1], lead: state[2], ..Self::new(state[0].clamp(0.0, 1.0))? };
        council
            .fit
            .import(ADVISERS, 1, &from.all_reals("fit")?)
            .map_err(|problem| from.damaged("fit", problem))?;
        council.fit.weights_into(&mut council.weights)?;
        Ok(council)
    }
}
