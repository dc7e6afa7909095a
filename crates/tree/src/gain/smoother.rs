//! One curve's posterior, under a random walk plus a line.
//!
//! ```text
//! wₖ₊₁ − wₖ ~ N(0, v δₖ)        w = walk + β z
//! ```
//!
//! The rows' sums are tridiagonal, and so is the prior, so a solve is linear in the knots.

#[cfg(not(feature = "std"))]
use learner::prelude::*;

/// `A = Σ h φ φᵀ` and `b = Σ h φ r` over the rows, for the hat functions φ and working responses r, over the dispersion.
pub(super) struct Sums {
    pub diagonal: Vec<f64>,
    /// `A[k][k + 1]`.
    pub beside: Vec<f64>,
    pub moments: Vec<f64>,
}

/// A curve's values at its knots.
pub(super) struct Posterior {
    /// Twice the log of the marginal likelihood, up to a constant.
    pub evidence: f64,
    pub values: Vec<f64>,
    /// β.
    pub slope: f64,
}

/// Keeps the level of the walk determined where there are no rows.
const JITTER: f64 = 1e-6;

impl Sums {
    /// `A w`.
    pub fn times(&self, values: &[f64]) -> Vec<f64> {
        let mut product: Vec<_> = self.diagonal.iter().zip(values).map(|(a, w)| a * w).collect();
        for (knot, beside) in self.beside.iter().enumerate() {
            product[knot] += beside * values[knot + 1];
            product[knot + 1] += beside * values[knot];
        }
        product
    }

    /// The posterior for a walk of `variance` v with `steps` δ. The slope along the `line` z is shrunk by
    /// `1 − 1/t²`, which is its own best marginal likelihood.
    pub fn solve(&self, variance: f64, steps: &[f64], line: &[f64]) -> Posterior {
        let pull = self.times(line);
        let (mut values, mut shadow) = (self.moments.clone(), pull.clone());
        // Thomas's algorithm, for b and for A z at once.
        let (mut pivots, mut ratios) = (Vec::with_capacity(line.len()), Vec::with_capacity(steps.len()));
        let (mut log_determinant, mut product, mut carried) = (0.0, 1.0, JITTER);
        for (knot, (step, beside)) in steps.iter().zip(&self.beside).enumerate() {
            let stiffness = (variance * step).recip();
            let own = self.diagonal[knot] + carried;
            let inverse = (own + stiffness).recip();
            let ratio = (beside - stiffness) * inverse;
            // The stiffness less ratio × (beside − stiffness), without the cancellation.
            carried = (stiffness * (own + 2.0 * beside) - beside * beside) * inverse;
            values[knot + 1] -= ratio * values[knot];
            shadow[knot + 1] -= ratio * shadow[knot];
            product *= 1.0 + own * variance * step;
            if product > 1e100 {
                (log_determinant, product) = (log_determinant + product.ln(), 1.0);
            }
            pivots.push(inverse);
            ratios.push(ratio);
        }
        let last = (self.diagonal[steps.len()] + carried).max(JITTER);
        log_determinant += (product * last).ln();
        values[steps.len()] /= last;
        shadow[steps.len()] /= last;
        for knot in (0..steps.len()).rev() {
            values[knot] = values[knot] * pivots[knot] - ratios[knot] * values[knot + 1];
            shadow[knot] = shadow[knot] * pivots[knot] - ratios[knot] * shadow[knot + 1];
        }

        let (mut score, mut information, mut evidence) = (0.0, 0.0, -log_determinant);
        for knot in 0..line.len() {
            score += line[knot] * self.moments[knot] - pull[knot] * values[knot];
            information += pull[knot] * (line[knot] - shadow[knot]);
            evidence += self.moments[knot] * values[knot];
        }
        let t_squared = score * score / information;
        let mut slope = 0.0;
        if information > JITTER && t_squared > 1.0 {
            slope = score / information * (1.0 - 1.0 / t_squared);
            evidence += t_squared - 1.0 - t_squared.ln();
            values
                .iter_mut()
                .zip(line.iter().zip(shadow))
                .for_each(|(value, (z, shadow))| *value += slope * (z - shadow));
        }
        Posterior { evidence, values, slope }
    }

    /// The evidence of a constant.
    pub fn flat_evidence(&self) -> f64 {
        let weight = self.diagonal.iter().sum::<f64>() + 2.0 * self.beside.iter().sum::<f64>() + JITTER;
        self.moments.iter().sum::<f64>().powi(2) / weight - weight.ln()
    }
}

#[cfg(test)]
mod tests {
    use linalg_core::dense::lu_solve;

    use super::*;

    #[test]
    fn the_posterior_is_that_of_a_dense_solve() {
        let sums = Sums {
            diagonal: vec![3.0, 5.0, 4.0, 2.0],
            beside: vec![1.0, 1.5, 0.5],
            moments: vec![-9.0, 2.0, 11.0, 12.0],
        };
        let (variance, steps, line) = (0.7, [0.2, 0.5, 0.3], [-1.0, -0.2, 0.5, 1.5]);
        let found = sums.solve(variance, &steps, &line);
        assert!(found.slope > 0.0);

        // Given the slope, w minimises ½ wᵀA w − bᵀw + ½ (w − βz)ᵀ Q (w − βz).
        let (mut system, mut right) = (vec![0.0; 16], sums.moments.clone());
        (0..4).for_each(|knot| system[5 * knot] = sums.diagonal[knot]);
        for (knot, step) in steps.iter().enumerate() {
            let (stiffness, rise) = (1.0 / (variance * step), found.slope * (line[knot + 1] - line[knot]));
            [0, 5].iter().for_each(|at| system[5 * knot + at] += stiffness);
            [1, 4].iter().for_each(|at| system[5 * knot + at] = sums.beside[knot] - stiffness);
            (right[knot], right[knot + 1]) =
                (right[knot] - stiffness * rise, right[knot + 1] + stiffness * rise);
        }
        lu_solve(&mut system, 4, &mut right).unwrap();
        assert!(found.values.iter().zip(right).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}
