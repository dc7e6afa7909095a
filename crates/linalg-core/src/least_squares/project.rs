//! Projection-based learning: the fit to a set of rows whose features have changed.

use super::LeastSquares;
use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// Rows laid out at a time, so that their features stay in the cache.
const BLOCK: usize = 128;

impl LeastSquares {
    /// Starts again, with the same ridge and new sizes, and learns `rows`.
    ///
    /// `lay_out` writes a row's features and targets, and returns its weight.
    pub fn project<Row>(
        &mut self,
        [features, outputs]: [usize; 2],
        rows: impl Iterator<Item = Row>,
        mut lay_out: impl FnMut(Row, &mut [f64], &mut [f64]) -> f64,
    ) -> Result<(), Error> {
        let (mut fit, mut rows) = (Self::new(features, outputs, self.ridge)?, rows.peekable());
        let (mut h, mut y) = (vec![0.0; BLOCK * features], vec![0.0; BLOCK * outputs]);
        while rows.peek().is_some() {
            let weight = |(at, row)| {
                lay_out(row, &mut h[at * features..][..features], &mut y[at * outputs..][..outputs])
            };
            let weights: Vec<_> = rows.by_ref().take(BLOCK).enumerate().map(weight).collect();
            fit.update_chunk(&h[..weights.len() * features], &y[..weights.len() * outputs], &weights)?;
        }
        *self = fit;
        Ok(())
    }
}
