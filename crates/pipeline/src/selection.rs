//! Genetic selection of inputs, which finds columns that matter only together.
//!
//! A choice of k of the d columns is scored on n rows by the leave-one-out errors of a ridge regression on random nodes:
//!
//! ```text
//! score = ln mean (eᵢ / (1 − leverageᵢ))² + k ln(d) / n
//! ```

use std::collections::HashMap;

use learner::{Random, Task};
use linalg_core::dense::{Cholesky, Matrix};
use linalg_core::kernels::{axpy, dot, tanh};
use serde::Serialize;

use crate::evaluation::{Dataset, survey_for};
use crate::limits::MAX_TO_SELECT;
use crate::model::context::Duty;
use crate::{Error, Model, Options, parallel};

const NODES: usize = 48;
const RIDGES: [f64; 3] = [0.01, 1.0, 100.0];
/// The rows that are drawn. More would cost time in proportion.
const MOST_ROWS: usize = 2000;

/// In deviations.
const FAR_TARGET: f64 = 8.0;

const POPULATION: usize = 30;
const GENERATIONS: usize = 30;
const TOURNAMENT: usize = 3;
const ELITES: usize = 2;
/// Forward selection, which gives one of the first choices, stops after so many fits.
const MOST_FORWARD_FITS: usize = 2000;

/// Which columns to keep.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Selection {
    /// Their names, in the table's order.
    pub keep: Vec<String>,
    /// The other inputs.
    pub ignore: Vec<String>,
    /// The leave-one-out RMS error with those, over that with no column.
    pub error: f64,
    /// The same with every column.
    pub error_of_all: f64,
    /// The rows that it was judged on.
    pub rows: usize,
    /// The choices that were scored.
    pub fits: usize,
}

/// Whether each usable column is chosen.
type Mask = Vec<bool>;

/// Scores choices.
struct Judge {
    /// For each scaled input: its column among the usable ones, its value in each row, and its weight into each node.
    inputs: Vec<(usize, Vec<f64>, Vec<f64>)>,
    biases: Vec<f64>,
    /// The root of each row's weight, and its targets times that.
    roots: Vec<f64>,
    targets: Matrix,
}

impl Judge {
    fn new(data: &Dataset, model: &Model, usable: &[usize], random: &mut Random) -> Result<Self, Error> {
        let (mut rows, mut xs, mut ys, mut weights) =
            (Vec::from_iter(0..data.len()), Vec::new(), Vec::new(), Vec::new());
        random.shuffle(&mut rows);
        for &row in rows.iter().take(MOST_ROWS) {
            data.visit([row], |inputs, targets| {
                let y: Vec<_> = match model.task() {
                    Task::Classify => (0..model.labels().len())
                        .map(|class| f64::from(model.class_of(targets[0]) == Some(class)))
                        .collect(),
                    Task::Regress => (targets.iter().zip(model.target_scales()))
                        .map(|(value, scale)| Ok(scale.apply(value.number("")?)))
                        .collect::<Result<_, Error>>()?,
                };
                // A target that far out is an error code, or would decide the choice alone.
                if y.iter().all(|value| value.abs() < FAR_TARGET) {
                    xs.push(model.encode(inputs)?);
                    weights.push(data.weight(row));
                    ys.push(y);
                }
                Ok(())
            })?;
        }
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let roots = Vec::from_iter(weights.iter().map(|weight| (weight / mean).sqrt()));
        let mut draw = || Vec::from_iter((0..NODES).map(|_| random.normal()));
        let input = |(at, feature): (usize, &crate::Feature)| {
            Some((usable.binary_search(&feature.column).ok()?, xs.iter().map(|x| x[at]).collect(), draw()))
        };
        let inputs = model.features().iter().enumerate().filter_map(input).collect();
        let targets = Matrix::from_fn(ys.len(), ys.first().map_or(0, Vec::len), |row, output| {
            roots[row] * ys[row][output]
        });
        Ok(Self { inputs, biases: draw(), roots, targets })
    }

    /// A row for each feature: the constant, the chosen inputs, and the nodes. The nodes' weights are divided by the root of the inputs' number.
    fn features(&self, mask: &[bool]) -> Matrix {
        let (chosen, rows) =
            (Vec::from_iter(self.inputs.iter().filter(|input| mask[input.0])), self.roots.len());
        let mut values = vec![1.0; rows];
        chosen.iter().for_each(|input| values.extend(&input.1));
        for (node, &bias) in self.biases.iter().enumerate().filter(|_| !chosen.is_empty()) {
            let mut sums = vec![bias; rows];
            chosen.iter().for_each(|(_, values, weights)| {
                axpy(weights[node] / (chosen.len() as f64).sqrt(), values, &mut sums)
            });
            tanh(&mut sums);
            values.extend(sums);
        }
        values.iter_mut().zip(self.roots.iter().cycle()).for_each(|(value, root)| *value *= root);
        Matrix::new(values.len() / rows.max(1), rows, values)
    }

    /// The least of the ridges' leave-one-out errors.
    fn error(&self, mask: &[bool]) -> f64 {
        let features = self.features(mask);
        let gram = Matrix::gram(features.t());
        RIDGES
            .into_iter()
            .filter_map(|ridge| leave_one_out(&features, gram.clone(), &self.targets, ridge))
            .fold(f64::MAX, f64::min)
    }

    fn score(&self, mask: &[bool]) -> f64 {
        let chosen = mask.iter().filter(|&&chosen| chosen).count() as f64;
        self.error(mask).max(1e-12).ln() + chosen * (mask.len().max(2) as f64).ln() / self.roots.len() as f64
    }
}

/// The mean squared error of a ridge regression on rows that are each left out in turn. With `L Lᵀ = gram + ridge` and
/// `Z = L⁻¹ features`, the fit is `Zᵀ Z targets`, and a row's leverage is its column's squared length.
fn leave_one_out(features: &Matrix, mut gram: Matrix, targets: &Matrix, ridge: f64) -> Option<f64> {
    (0..gram.rows()).for_each(|at| gram.row_mut(at)[at] += ridge);
    let whitened = Cholesky::damped(&gram).ok()?.forward(features.clone());
    let (mut errors, mut spares) = (targets.clone(), vec![1.0; targets.rows()]);
    errors.add_product(-1.0, whitened.t(), whitened.view().times(targets.view()).view());
    for feature in 0..whitened.rows() {
        spares.iter_mut().zip(whitened.row(feature)).for_each(|(spare, z)| *spare -= z * z);
    }
    let squares = spares
        .iter()
        .enumerate()
        .map(|(row, spare)| dot(errors.row(row), errors.row(row)) / spare.max(1e-9).powi(2));
    Some(squares.sum::<f64>() / targets.rows() as f64)
}

/// The scores so far.
struct Search<'a> {
    judge: &'a Judge,
    scores: HashMap<Mask, f64>,
    threads: usize,
}

impl Search<'_> {
    /// Scores those that are new, and puts the best first.
    fn rank(&mut self, masks: &mut [Mask]) {
        let mut new: Vec<_> = masks.iter().filter(|mask| !self.scores.contains_key(*mask)).collect();
        new.sort_unstable();
        new.dedup();
        let (judge, scores) = (self.judge, &mut self.scores);
        let keep = |at: usize, score| {
            scores.insert(new[at].clone(), score);
            Ok::<_, std::convert::Infallible>(())
        };
        let Ok(()) = parallel::in_order(new.len(), self.threads, |at| judge.score(new[at]), keep);
        masks.sort_by(|a, b| self.scores[a].total_cmp(&self.scores[b]));
    }

    /// Adds the best column for as long as that helps.
    fn forward(&mut self, columns: usize, progress: impl Fn(f64)) -> Mask {
        let mut best = vec![false; columns];
        loop {
            let with =
                |column: usize| Vec::from_iter((0..columns).map(|other| best[other] || other == column));
            let mut masks = Vec::from_iter([best.clone()].into_iter().chain((0..columns).map(with)));
            self.rank(&mut masks);
            progress(self.scores.len() as f64 / MOST_FORWARD_FITS as f64);
            if std::mem::replace(&mut best, masks.swap_remove(0)) == best
                || self.scores.len() >= MOST_FORWARD_FITS
            {
                return best;
            }
        }
    }
}

/// A child of two winners of tournaments among the `ranked`, by uniform crossover, with one mutation on average.
fn child(ranked: &[Mask], random: &mut Random) -> Mask {
    let parents =
        [(); 2].map(|()| &ranked[(0..TOURNAMENT).map(|_| random.below(ranked.len())).min().unwrap_or(0)]);
    (0..parents[0].len())
        .map(|column| parents[random.below(2)][column] != (random.below(parents[0].len()) == 0))
        .collect()
}

/// Chooses columns of `data`.
///
/// `progress` is told the share of the work that is done. The learner in `options` is not used.
pub fn select(data: &Dataset, options: &Options, progress: impl Fn(f64)) -> Result<Selection, Error> {
    let (model, mut random) = (survey_for(Duty::Selection, data, options)?, Random::new(options.seed));
    let usable = Vec::from_iter(
        model.roles().iter().enumerate().filter(|(_, role)| role.is_used()).map(|(column, _)| column),
    );
    match model.features().len() {
        _ if usable.is_empty() => return Err(Error::NoUsableInputs),
        count if count > MAX_TO_SELECT => return Err(Error::TooManyToSelect(count)),
        _ => {}
    }
    let judge = Judge::new(data, &model, &usable, &mut random)?;
    let mut search = Search { judge: &judge, scores: HashMap::new(), threads: parallel::threads() };
    let mut masks = vec![search.forward(usable.len(), |share| progress(0.3 * share.min(1.0)))];
    for density in (1..POPULATION).map(|at| 0.05 + 0.45 * at as f64 / (POPULATION - 1) as f64) {
        masks.push(usable.iter().map(|_| random.unit() < density).collect());
    }
    search.rank(&mut masks);
    for generation in 1..=GENERATIONS {
        let children = Vec::from_iter((ELITES..POPULATION).map(|_| child(&masks, &mut random)));
        masks.splice(ELITES.., children);
        search.rank(&mut masks);
        progress(0.3 + 0.7 * generation as f64 / GENERATIONS as f64);
    }

    let is_kept = |column: &usize| usable.binary_search(column).is_ok_and(|at| masks[0][at]);
    let (keep, ignore): (Vec<_>, Vec<_>) = (0..data.inputs().len()).partition(is_kept);
    let [keep, ignore] = [keep, ignore]
        .map(|columns| columns.into_iter().map(|column| data.inputs()[column].name.clone()).collect());
    let none = judge.error(&vec![false; usable.len()]).max(f64::MIN_POSITIVE);
    let [error, error_of_all] =
        [&masks[0], &vec![true; usable.len()]].map(|mask| (judge.error(mask) / none).sqrt());
    Ok(Selection { keep, ignore, error, error_of_all, rows: judge.roots.len(), fits: search.scores.len() })
}

#[cfg(test)]
mod tests {
    use linalg_core::LeastSquares;

    use super::*;

    #[test]
    fn the_formula_equals_a_refit_for_each_row() {
        let mut random = Random::new(1);
        let [rows, targets] = [5, 2].map(|width| Matrix::from_fn(30, width, |_, _| random.normal()));
        let left_out = |row: usize| {
            let (mut fit, mut guess) = (LeastSquares::new(5, 2, 0.7).unwrap(), [0.0; 2]);
            (0..30)
                .filter(|&other| other != row)
                .for_each(|other| fit.update(rows.row(other), targets.row(other), 1.0).unwrap());
            fit.predict(rows.row(row), &mut guess).unwrap();
            guess
                .iter()
                .zip(targets.row(row))
                .map(|(guess, truth)| (guess - truth).powi(2) / 30.0)
                .sum::<f64>()
        };
        let found = leave_one_out(&rows.t().to_matrix(), Matrix::gram(rows.view()), &targets, 0.7).unwrap();
        assert!((found - (0..30).map(left_out).sum::<f64>()).abs() < 1e-10);
    }
}
