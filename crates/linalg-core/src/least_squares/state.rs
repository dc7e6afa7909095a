//! The state as one flat list, which does not depend on the layout in memory.

use super::factor::Factor;
use super::{LARGEST, LeastSquares, check_length, check_size};
use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::simd::Lanes;

impl LeastSquares {
    /// Everything learnt: the penalties, the pivots, the losses, then each row of the factor after its
    /// diagonal. The ridge, forgetting and anchor are settings, and are left out.
    ///
    /// ```
    /// # use linalg_core::LeastSquares;
    /// let mut fit = LeastSquares::new(2, 1, 0.1)?;
    /// fit.update(&[1.0, 2.0], &[3.0], 1.0)?;
    /// let mut copy = LeastSquares::new(0, 0, 0.1)?;
    /// copy.import(2, 1, &fit.export())?;
    /// assert_eq!(copy, fit);
    /// # Ok::<(), linalg_core::Error>(())
    /// ```
    pub fn export(&self) -> Vec<f64> {
        let mut state = Vec::with_capacity(state_length(self.features(), self.outputs()));
        state.extend(self.penalties.iter().chain(self.factor.pivots()).chain(&self.losses));
        let mut copy = vec![Lanes::ZERO; self.factor.width()];
        for row in 0..self.features() {
            self.factor.read_row(row, &mut copy);
            let (features, targets) = self.factor.split(&mut copy);
            state.extend(features[row + 1..].iter().chain(&*targets));
        }
        state
    }

    /// Takes the sizes given and the state that [`LeastSquares::export`] gave, and keeps its own
    /// settings. Learning then goes on bit for bit.
    pub fn import(&mut self, features: usize, outputs: usize, state: &[f64]) -> Result<(), Error> {
        check_size(features, outputs)?;
        check_length("saved values", state_length(features, outputs), state.len())?;
        let (penalties, rest) = state.split_at(features);
        let (pivots, rest) = rest.split_at(features);
        let (losses, mut rest) = rest.split_at(outputs);
        let ensure = |holds, problem| if holds { Ok(()) } else { Err(Error::State(problem)) };
        let within = |values: &[f64], least, most| values.iter().all(|value| (least..=most).contains(value));
        ensure(within(penalties, self.ridge / 2.0, self.ridge), "it was made with another ridge")?;
        ensure(within(pivots, self.ridge / 16.0, LARGEST.powi(4)), "a pivot is out of range")?;
        ensure(within(losses, 0.0, f64::MAX), "a loss is out of range")?;
        ensure(within(rest, -LARGEST.powi(2), LARGEST.powi(2)), "an entry is out of range")?;

        let mut factor = Factor::new(features, outputs, 1.0);
        factor.pivots_mut().copy_from_slice(pivots);
        let mut copy = vec![Lanes::ZERO; factor.width()];
        for row in 0..features {
            let (entries, targets) = factor.split(&mut copy);
            entries[row] = 0.0;
            for part in [&mut entries[row + 1..], targets] {
                let (values, later) = rest.split_at(part.len());
                part.copy_from_slice(values);
                rest = later;
            }
            factor.write_row(row, &copy);
        }
        (self.factor, self.penalties, self.losses) = (factor, penalties.to_vec(), losses.to_vec());
        Ok(())
    }
}

fn state_length(features: usize, outputs: usize) -> usize {
    features * (features + 3) / 2 + (features + 1) * outputs
}
