//! The methods' weights at one step ahead, from their errors and from what usually works.

use learner::Random;

use crate::adjustment::Trend;
use crate::members::{Each, Method};

/// Resamplings of the errors, whose best weights are averaged.
const RESAMPLINGS: usize = 48;

/// The pull towards weights in inverse proportion to the squared errors, in independent errors' worth.
const CAUTION: f64 = 2.0;

/// The methods that are stacked. The smoothers, which come after them, are for short series, and on a long one
/// would only add weight to the last value.
const STACKED: usize = 5;

/// The weights for a series too short to tell, chosen on 2,000 business series. Stacking does 7% worse on yearly ones.
const PRIOR: Each<f64> = [0.04, 0.04, 0.02, 0.035, 0.035, 0.25, 0.58];

/// Stacking and the prior count equally after so many steps of errors: the first if the series is rich, or has strong dynamics.
const EVEN_SPAN: (f64, f64) = (60.0, 250.0);

/// With so few steps of errors, the autoregressions have half their prior, and a hopeless method twice the grace.
const SHORT_SPAN: f64 = 40.0;

/// A method with this many times the least squared error loses half its weight, and a worse one soon all of it.
const HOPELESS: f64 = 4.0;

/// With an [`Evidence::edge`] above this, nothing is to be had from a series' dynamics.
const NO_EDGE: f64 = 0.9;

/// After so many independent errors, a random walk's other methods have half the weight that they seem to earn.
const WALK_ERRORS: f64 = 10.0;

/// How like a series is to those on which the [`PRIOR`] was chosen.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Likeness {
    /// Short, and linear but for its season.
    Brief,
    /// Long, cyclic or nonlinear.
    Rich,
    /// An input helps, which the smoothers know nothing of.
    Driven,
}

pub(crate) struct Evidence {
    /// `Σ e eᵀ` for each stretch of time.
    pub blocks: Vec<Each<Each<f64>>>,
    /// How many of those errors do not overlap, and the number of steps among which they start.
    pub independent: usize,
    pub span: usize,
    pub trend: Trend,
    pub likeness: Likeness,
    /// The adjusted autoregression's squared error one step ahead, over a smoother's.
    pub edge: f64,
}

impl Evidence {
    pub fn weights(&self) -> Each<f64> {
        let squares: Each<f64> = std::array::from_fn(|method| {
            self.blocks.iter().map(|block| block[method][method]).sum::<f64>() + f64::MIN_POSITIVE
        });
        let least = squares.into_iter().fold(f64::MAX, f64::min);
        let ratios = squares.map(|squares| (squares / least).min(1e30));
        let brevity = 1.0 + SHORT_SPAN / self.span as f64;
        let prior = normalised(Method::ALL.map(|method| {
            let is_regression = matches!(method, Method::LinearAr | Method::AdjustedAr | Method::Narx);
            PRIOR[method as usize]
                / ratios[method as usize].sqrt()
                / if is_regression { brevity } else { 1.0 }
        }));

        let even_span = match self.likeness {
            Likeness::Driven => 0.0,
            Likeness::Rich => EVEN_SPAN.0,
            Likeness::Brief => (EVEN_SPAN.1 * self.edge).clamp(EVEN_SPAN.0, EVEN_SPAN.1),
        };
        let trust = 1.0 / (1.0 + (even_span / self.span as f64).powi(3));
        let stacked = self.stacked();
        let mixed = |method: usize| {
            let weight = trust * stacked.get(method).unwrap_or(&0.0) + (1.0 - trust) * prior[method];
            // However sure the stacking is, a method that it leaves out may be the only one that is exact.
            (weight + 1e-9) / (1.0 + (ratios[method] / (HOPELESS * brevity)).powi(4))
        };
        // Far ahead, a few lucky stretches would outvote thousands of single steps.
        let pull = if self.trend == Trend::Walk && self.edge > NO_EDGE {
            trust / (1.0 + self.independent as f64 / WALK_ERRORS)
        } else {
            0.0
        };
        let mut weights = normalised(std::array::from_fn(mixed)).map(|weight| (1.0 - pull) * weight);
        weights[Method::LastValue as usize] += pull;
        weights
    }

    /// Bagged stacking, after Breiman (1996): the mean of the best convex weights under Bayesian-bootstrap
    /// resamplings of whole stretches. A method that is only luckily ahead gains little, while one that is
    /// ahead throughout takes all.
    fn stacked(&self) -> [f64; STACKED] {
        let (mut random, mut weights) = (Random::new(0), [0.0; STACKED]);
        for _ in 0..RESAMPLINGS {
            let mut sums = [[0.0; STACKED]; STACKED];
            for block in &self.blocks {
                let share = -(1.0 - random.unit()).ln();
                for (sums, products) in sums.iter_mut().zip(block) {
                    sums.iter_mut().zip(products).for_each(|(sum, product)| *sum += share * product);
                }
            }
            for (method, row) in sums.iter_mut().enumerate() {
                row[method] *= 1.0 + CAUTION / self.independent as f64;
            }
            weights
                .iter_mut()
                .zip(best_weights(&sums))
                .for_each(|(sum, weight)| *sum += weight / RESAMPLINGS as f64);
        }
        weights
    }
}

fn normalised(shares: Each<f64>) -> Each<f64> {
    shares.map(|share| share / shares.iter().sum::<f64>())
}

pub(crate) fn weighted(weights: &[f64], values: &[f64]) -> f64 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// The `w ≥ 0` with `Σ w = 1` that minimises `wᵀ C w`, by moving weight within one pair at a time.
fn best_weights(products: &[[f64; STACKED]; STACKED]) -> [f64; STACKED] {
    let mut weights = [0.0; STACKED];
    let methods = 0..weights.len();
    let best = methods.clone().min_by(|&a, &b| products[a][a].total_cmp(&products[b][b]));
    weights[best.unwrap_or(0)] = 1.0;
    for _ in 0..30 {
        let before = weights;
        for (i, j) in methods.clone().flat_map(|i| (0..i).map(move |j| (i, j))) {
            let curvature = products[i][i] + products[j][j] - 2.0 * products[i][j];
            if curvature > 0.0 && weights[i] + weights[j] > 0.0 {
                let slope = weighted(&weights, &products[i]) - weighted(&weights, &products[j]);
                let moved = (slope / curvature).min(weights[i]).max(-weights[j]);
                (weights[i], weights[j]) = (weights[i] - moved, weights[j] + moved);
            }
        }
        if methods.clone().all(|method| (weights[method] - before[method]).abs() < 1e-4) {
            break;
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn independent_errors_are_weighed_by_their_precision() {
        let variances = [1.0, 2.0, 4.0, 8.0, 8.0];
        let products = std::array::from_fn(|i| std::array::from_fn(|j| f64::from(i == j) * variances[i]));
        for (weight, variance) in best_weights(&products).into_iter().zip(variances) {
            assert!((weight - 0.5 / variance).abs() < 1e-3);
        }
    }
}
