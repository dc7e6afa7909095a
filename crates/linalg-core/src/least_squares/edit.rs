//! Changes to the problem itself: its features, outputs and ridge, and the sum of two problems.

use super::factor::Factor;
use super::reflect::strip_stride;
use super::{LARGEST, LeastSquares, check_index, check_length, check_range, check_size, check_values};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::scratch::with_dirty_lanes;
use crate::simd::{LANES, Lanes};
use crate::{Error, with_scratch};

impl LeastSquares {
    /// Adds a last feature, as if it had been 0 on every row so far.
    ///
    /// Its weights start at `prior`, one for each output, and the ridge pulls them there. An empty
    /// `prior` means zeros.
    pub fn append_feature(&mut self, prior: &[f64]) -> Result<(), Error> {
        let (feature, outputs) = (self.features(), self.outputs());
        if !prior.is_empty() {
            check_length("prior weights", outputs, prior.len())?;
        }
        check_values("prior weights", prior)?;
        check_size(feature + 1, outputs)?;
        self.resize(feature + 1, outputs);
        self.factor.pivots_mut()[feature] = self.ridge;
        for (group, prior) in self.factor.row_mut(feature).skip(1).zip(prior.chunks(LANES)) {
            group.0[..prior.len()].copy_from_slice(prior);
        }
        Ok(())
    }

    /// Adds `count` features before the one numbered `at`, as if they had been 0 on every row so far.
    pub fn insert_features(&mut self, at: usize, count: usize) -> Result<(), Error> {
        let (features, outputs) = (self.features(), self.outputs());
        check_index("feature", at, features + 1)?;
        check_size(features.saturating_add(count), outputs)?;
        let mut wider = Factor::new(features + count, outputs, self.ridge);
        let (mut old, mut new) = (vec![Lanes::ZERO; self.factor.width()], vec![Lanes::ZERO; wider.width()]);
        for row in 0..features {
            self.factor.read_row(row, &mut old);
            new.fill(Lanes::ZERO);
            let ((old_entries, old_targets), (entries, targets)) =
                (self.factor.split(&mut old), wider.split(&mut new));
            entries[..at].copy_from_slice(&old_entries[..at]);
            entries[at + count..].copy_from_slice(&old_entries[at..]);
            targets.copy_from_slice(old_targets);
            let moved = if row < at { row } else { row + count };
            wider.write_row(moved, &new);
            wider.pivots_mut()[moved] = self.factor.pivots()[row];
        }
        self.factor = wider;
        self.penalties.splice(at..at, vec![self.ridge; count]);
        Ok(())
    }

    /// Removes a feature and refits the others, as if it had never been there. Later ones move down.
    pub fn delete_feature(&mut self, feature: usize) -> Result<(), Error> {
        check_index("feature", feature, self.features())?;
        let last = self.features() - 1;
        let factor = &mut self.factor;
        let weight = factor.pivots()[feature];
        with_dirty_lanes(2 * factor.width(), |rows| {
            let (lifted, moved) = rows.split_at_mut(factor.width());
            for row in 0..=last {
                let copy = if row == feature { &mut *lifted } else { &mut *moved };
                factor.read_row(row, copy);
                let entries = factor.split(copy).0;
                entries.copy_within(feature + 1.., feature);
                entries[last] = 0.0;
                if row != feature {
                    factor.write_row(row - usize::from(row > feature), moved);
                }
            }
            factor.row_mut(last).for_each(|group| *group = Lanes::ZERO);
            factor.pivots_mut().copy_within(feature + 1.., feature);
            factor.pivots_mut()[last] = 1.0;
            // What the lifted row knew about the later features goes back in as data.
            let t = factor.rotate_in(lifted, weight, feature / LANES);
            let errors = factor.split(lifted).1;
            self.losses.iter_mut().zip(errors).for_each(|(loss, error)| *loss += *error * (*error / t));
        });
        self.penalties.remove(feature);
        self.resize(last, self.outputs());
        Ok(())
    }

    /// How much [`LeastSquares::delete_feature`] would add to [`LeastSquares::loss`]:
    /// `‖wⱼ‖² / (A⁻¹)ⱼⱼ`. O(features²).
    pub fn deletion_loss(&self, feature: usize) -> Result<f64, Error> {
        check_index("feature", feature, self.features())?;
        Ok(with_scratch(self.outputs(), |weights| {
            let variance = self.probe(feature, weights, |h| h[feature] = 1.0);
            weights.iter().map(|weight| weight * weight).sum::<f64>() / variance
        }))
    }

    /// Adds a last output, as if its target had been 0 on every row so far.
    ///
    /// For classes coded ±1, learn 0/1 targets and report `2 fₖ − Σⱼ fⱼ`, which is the same fit.
    pub fn append_output(&mut self) -> Result<(), Error> {
        check_size(self.features(), self.outputs() + 1)?;
        self.resize(self.features(), self.outputs() + 1);
        Ok(())
    }

    /// Adds a last output, as if its target had been that of output `source` on every row so far.
    pub fn duplicate_output(&mut self, source: usize) -> Result<(), Error> {
        check_index("output", source, self.outputs())?;
        let new = self.outputs();
        self.append_output()?;
        self.losses[new] = self.losses[source];
        with_dirty_lanes(self.factor.width(), |copy| {
            for row in 0..self.features() {
                self.factor.read_row(row, copy);
                self.factor.split(copy).1.copy_within(source..=source, new);
                self.factor.write_row(row, copy);
            }
        });
        Ok(())
    }

    /// Raises δ, as if the fit had begun with it. O(features³).
    pub fn raise_ridge(&mut self, ridge: f64) -> Result<(), Error> {
        check_range("ridge", ridge, self.ridge, LARGEST)?;
        // Short blocks, since most of a long one would be the zeros below a diagonal.
        const ROWS: usize = 32;
        let (stride, penalties) = (strip_stride(ROWS), core::mem::take(&mut self.penalties));
        for (first, block) in (0..).step_by(ROWS).zip(penalties.chunks(ROWS)) {
            if block.iter().any(|&penalty| penalty < ridge) {
                self.absorb_block(ROWS, first, |strips| {
                    let strips = &mut strips[first / LANES * stride..];
                    strips.fill(Lanes::ZERO);
                    for (row, penalty) in block.iter().enumerate() {
                        strips[row / LANES * stride + row].0[row % LANES] = (ridge - penalty).sqrt();
                    }
                });
            }
        }
        (self.ridge, self.penalties) = (ridge, penalties);
        self.penalties.fill(ridge);
        Ok(())
    }

    /// Adds another fit's rows to this one's. O(features³).
    ///
    /// The result is the single fit to both sets of rows with this one's ridge: the other's is taken
    /// out again. `outputs[i]` is the output here that the other's output `i` belongs to; those not
    /// named had targets of 0 there. Refuses fits that forget, or whose features or ridge differ.
    pub fn merge(&mut self, other: &Self, outputs: &[usize]) -> Result<(), Error> {
        check_length("features", self.features(), other.features())?;
        check_length("outputs", other.outputs(), outputs.len())?;
        for (position, &output) in outputs.iter().enumerate() {
            check_index("output", output, self.outputs())?;
            if outputs[..position].contains(&output) {
                return Err(Error::CannotMerge("two outputs are mapped to the same one"));
            }
        }
        if self.forgetting < 1.0 || other.forgetting < 1.0 {
            return Err(Error::CannotMerge("a fit that forgets depends on the order of its rows"));
        }
        if self.ridge != other.ridge {
            return Err(Error::CannotMerge("the ridges differ"));
        }
        let mut copy = vec![Lanes::ZERO; other.factor.width()];
        for (row, &pivot) in other.factor.pivots().iter().enumerate() {
            other.factor.read_row(row, &mut copy);
            let (features, targets) = other.factor.split(&mut copy);
            self.absorb(row, pivot, |h, y| {
                h.copy_from_slice(features);
                h[row] = 1.0;
                outputs.iter().zip(targets).for_each(|(&output, target)| y[output] = *target);
            });
        }
        outputs.iter().zip(&other.losses).for_each(|(&output, loss)| self.losses[output] += loss);
        for (feature, &spare) in other.penalties.iter().enumerate() {
            // With both ridges in, this row's leverage is at most 1/2, so taking it out is stable.
            // More means that rounding has swallowed the ridge, and then it is better left in.
            if spare * self.probe(feature, &mut [], |h| h[feature] = 1.0) < 0.75 {
                self.absorb(feature, -spare, |h, _| h[feature] = 1.0);
            }
        }
        Ok(())
    }

    /// Within the padding, only the counts need to change.
    fn resize(&mut self, features: usize, outputs: usize) {
        let groups = |features: usize, outputs: usize| (features.div_ceil(LANES), outputs.div_ceil(LANES));
        if groups(features, outputs) == groups(self.features(), self.outputs()) {
            (self.factor.features, self.factor.outputs) = (features, outputs);
        } else {
            self.factor = self.factor.resized(features, outputs);
        }
        self.penalties.resize(features, self.ridge);
        self.losses.resize(outputs, 0.0);
    }
}
