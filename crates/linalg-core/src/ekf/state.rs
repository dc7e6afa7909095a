//! The filter as plain slices, for saving.

use super::block::Block;
use super::triangle::lower;
use super::{Ekf, MAX_VARIANCE};
#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// Why [`Ekf::import`] refused a state. The message completes a sentence that names the field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImportError {
    /// A slice does not fit the sizes of the blocks.
    #[error("does not fit the filter's blocks")]
    Length,
    /// A value is not finite, is huge, or is a starting variance below 0.
    #[error("holds a value that no covariance has")]
    Value,
}

impl Ekf {
    /// The number of parameters in each block.
    pub fn block_sizes(&self) -> Vec<usize> {
        self.blocks.iter().map(|block| block.len()).collect()
    }

    /// Each parameter's starting variance.
    pub fn starting_variances(&self) -> Vec<f64> {
        self.blocks.iter().flat_map(|block| &block.starting_variances).copied().collect()
    }

    /// The lower triangle of each block in turn, row by row.
    pub fn covariances(&self) -> Vec<f64> {
        let blocks = self.blocks.iter();
        blocks.flat_map(|block| lower(block.len()).map(|(i, j)| block.covariance.get(i, j))).collect()
    }

    /// The filter that gave these [`block_sizes`](Self::block_sizes),
    /// [`starting_variances`](Self::starting_variances) and [`covariances`](Self::covariances).
    /// It goes on bit for bit.
    pub fn import(
        block_sizes: &[usize],
        starting_variances: &[f64],
        covariances: &[f64],
    ) -> Result<Self, ImportError> {
        // Floats, so that damaged sizes cannot overflow.
        let sizes = block_sizes.iter().map(|&size| size as f64);
        if sizes.clone().sum::<f64>() != starting_variances.len() as f64
            || sizes.map(|size| size * (size + 1.0) / 2.0).sum::<f64>() != covariances.len() as f64
        {
            return Err(ImportError::Length);
        }
        if !starting_variances.iter().all(|start| (0.0..=MAX_VARIANCE).contains(start))
            || !covariances.iter().all(|entry| entry.abs() <= 2.0 * MAX_VARIANCE)
        {
            return Err(ImportError::Value);
        }
        let mut filter = Self::default();
        let (mut starts, mut entries) = (starting_variances, covariances.iter());
        for &size in block_sizes {
            let mut block = Block::default();
            block.append(&starts[..size]);
            starts = &starts[size..];
            lower(size).zip(&mut entries).for_each(|((i, j), &entry)| block.covariance.set(i, j, entry));
            filter.blocks.push(block);
        }
        filter.renumber();
        Ok(filter)
    }
}
