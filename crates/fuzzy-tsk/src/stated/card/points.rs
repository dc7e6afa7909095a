//! A card's points, for rules that are settled: penalised likelihood, by Newton's method.
//!
//! With B the rules' firings and W their points, the scores are `z = W B`. The loss, in nats, is the log loss of
//! `softmax(z)`, or `(n/2) ln v` for a mean squared error v. Each point adds `pull (w − centre)² / 2`.

use alloc::rc::Rc;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::Test;
use linalg_core::dense::{Cholesky, Matrix, View};
use linalg_core::kernels::{dot, exp};
use linalg_core::per_row::{LANES, Pack, PerRow, vectorised};

use super::super::table::{Cover, Table};

/// A pull that no data can resist.
pub(super) const PINNED: f64 = 1e10;
/// Newton's method stops once a step saves under so many nats.
const CONVERGED: f64 = 0.2;
/// The shares of a step that are tried.
const STEP_LENGTHS: [f64; 4] = [1.0, 0.4, 0.1, 0.02];
/// Conjugate gradients in a step.
const DIRECTIONS: usize = 6;

/// Where a rule's points for one score are drawn to, and how hard.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Prior {
    pub centre: f64,
    pub pull: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Rule {
    /// Changes when a test is added, dropped or exchanged.
    pub id: usize,
    pub tests: Vec<Test>,
    /// Its position among the given rules.
    pub given: Option<usize>,
    /// One of each for each score.
    pub points: Vec<f64>,
    pub priors: Vec<Prior>,
    pub seen: Rc<Seen>,
}

/// A rule on the rows.
#[derive(Debug, Default)]
pub(super) struct Seen {
    pub firings: Vec<f64>,
    pub cover: Cover,
    /// For each score, the sum over the rows that it covers of the target less its mean.
    pub lifts: Vec<f64>,
}

/// The first rows of a table, with a target for each score. Two classes have one score, that of class `positive`.
pub(super) struct Rows<'a> {
    pub table: &'a Table,
    pub span: usize,
    pub count: f64,
    pub positive: Option<usize>,
    targets: Matrix,
    /// Weight times target, less its mean.
    centred: Matrix,
}

/// Rules with their points, and the state of the fit. The first rule is the start.
#[derive(Clone)]
pub(super) struct Card {
    pub rules: Vec<Rule>,
    pub basis: Rc<Matrix>,
    pub scores: Matrix,
    /// The probabilities, for classes.
    chances: Matrix,
    /// g and h: minus the loss's slope in each score, and its curvature; both times v.
    pub residuals: Matrix,
    pub curvatures: Matrix,
    /// v, or 1 for classes.
    pub variance: f64,
    pub loss: f64,
}

/// `rows`, with each column times its factor.
pub(super) fn scaled(rows: &Matrix, factors: &[f64]) -> Matrix {
    let mut values = Vec::with_capacity(rows.values().len());
    for row in 0..rows.rows() {
        vectorised(
            #[inline(always)]
            || values.extend(rows.row(row).iter().zip(factors).map(|(value, factor)| value * factor)),
        );
    }
    Matrix::new(rows.rows(), rows.columns(), values)
}

/// `A diag(h) Aᵀ`, without the columns whose h is negligible. For one class among many, that is most of them.
pub(super) fn weighted_gram(rows: &Matrix, curvatures: &[f64]) -> Matrix {
    const NEGLIGIBLE: f64 = 0.02;
    let least = NEGLIGIBLE * curvatures.iter().sum::<f64>() / curvatures.len() as f64;
    let kept: Vec<_> =
        curvatures.iter().enumerate().filter(|(_, h)| **h > least).map(|(at, h)| (at, h.sqrt())).collect();
    if 4 * kept.len() > 3 * curvatures.len() || kept.is_empty() {
        return Matrix::gram(scaled(rows, &Vec::from_iter(curvatures.iter().map(|h| h.sqrt()))).t());
    }
    let mut values = Vec::with_capacity(rows.rows() * kept.len());
    (0..rows.rows())
        .map(|row| rows.row(row))
        .for_each(|row| values.extend(kept.iter().map(|&(at, root)| row[at] * root)));
    Matrix::gram(View::new(&values, rows.rows(), kept.len()).transposed())
}

/// The inverse of a symmetric matrix, or 0 if it has none, which leaves everything where it is.
pub(super) fn inverse(matrix: &Matrix) -> Matrix {
    let size = matrix.rows();
    let lower = Cholesky::damped(matrix).map_or_else(|_| Matrix::zeros(size, size), Cholesky::inverse);
    Matrix::from_fn(size, size, |row, column| lower.symmetric(row, column))
}

pub(super) fn times(matrix: &Matrix, vector: &[f64]) -> Vec<f64> {
    (0..matrix.rows()).map(|row| dot(matrix.row(row), vector)).collect()
}

/// `W B`.
fn combine(points: &Matrix, basis: &Matrix) -> Matrix {
    points.view().times(basis.view())
}

impl<'a> Rows<'a> {
    pub fn new(table: &'a Table, most: usize, positive: Option<usize>) -> Self {
        let (span, scores) = (table.span(most), positive.map_or(table.outputs, |_| 1));
        let targets = Matrix::from_fn(scores, span, |score, row| match table.classifies {
            true => f64::from(table.classes[row] == positive.unwrap_or(score)),
            false => table.targets[score][row],
        });
        let weights = &table.weights[..span];
        let means: Vec<_> =
            times(&targets, weights).iter().map(|sum| sum / weights.iter().sum::<f64>()).collect();
        let centred = Matrix::from_fn(scores, span, |score, row| {
            weights[row] * (targets.row(score)[row] - means[score])
        });
        Self { table, span, count: span.min(table.rows) as f64, positive, targets, centred }
    }

    pub fn scores(&self) -> usize {
        self.targets.rows()
    }

    pub fn see(&self, tests: &[Test]) -> Rc<Seen> {
        let [firings, holds] = [false, true].map(|crisp| self.table.firings(tests, crisp, self.span));
        Rc::new(Seen { firings, cover: Cover::of(&holds), lifts: times(&self.centred, &holds) })
    }

    /// The card of these rules, with the points that they have.
    pub fn card(&self, rules: Vec<Rule>) -> Card {
        let basis = self.basis(&rules);
        let points = Matrix::from_fn(self.scores(), rules.len(), |score, rule| rules[rule].points[score]);
        self.with_points(rules, basis, &points)
    }

    fn basis(&self, rules: &[Rule]) -> Rc<Matrix> {
        let firings: Vec<_> = rules.iter().map(|rule| &rule.seen.firings[..]).collect();
        Rc::new(Matrix::new(rules.len(), self.span, firings.concat()))
    }

    fn with_points(&self, mut rules: Vec<Rule>, basis: Rc<Matrix>, points: &Matrix) -> Card {
        let mut penalty = 0.0;
        for (at, rule) in rules.iter_mut().enumerate() {
            for (score, (own, prior)) in rule.points.iter_mut().zip(&rule.priors).enumerate() {
                *own = points.row(score)[at];
                penalty += prior.pull * (*own - prior.centre).powi(2);
            }
        }
        let (scores, weights) = (combine(points, &basis), &self.table.weights[..self.span]);
        let (chances, log_loss) =
            if self.table.classifies { self.link(&scores) } else { (Matrix::zeros(0, 0), 0.0) };
        let mut errors = self.targets.clone();
        errors.add(-1.0, if self.table.classifies { &chances } else { &scores });
        let residuals = scaled(&errors, weights);
        let (curvatures, variance, loss);
        if self.table.classifies {
            let own = chances.values().iter().map(|p| p * (1.0 - p) + 1e-6).collect();
            (curvatures, variance) = (scaled(&Matrix::new(self.scores(), self.span, own), weights), 1.0);
            loss = log_loss + penalty / 2.0;
        } else {
            let cells = self.count * self.scores() as f64;
            curvatures = Matrix::new(self.scores(), self.span, weights.repeat(self.scores()));
            // An exact fit is worth no more than one to a thousandth of the deviation.
            variance = (residuals.dot(&errors) + penalty) / cells + 1e-6;
            loss = cells / 2.0 * variance.ln();
        }
        Card { rules, basis, scores, chances, residuals, curvatures, variance, loss }
    }

    /// The probabilities, and their log loss.
    fn link(&self, scores: &Matrix) -> (Matrix, f64) {
        let mut chances = scores.clone();
        chances.values_mut().iter_mut().for_each(|score| *score = score.clamp(-200.0, 200.0));
        exp(chances.values_mut());
        let mut totals = vec![f64::from(self.positive.is_some()); self.span];
        (0..self.scores()).for_each(|score| linalg_core::kernels::axpy(1.0, chances.row(score), &mut totals));
        totals.iter_mut().for_each(|total| *total = total.recip());
        let chances = scaled(&chances, &totals);
        let right = |row: usize| match (self.positive, self.table.classes[row]) {
            (Some(positive), class) if class != positive => totals[row],
            (Some(_), _) => chances.values()[row],
            (None, class) => chances.values()[class * self.span + row],
        };
        let mut loss = PerRow::ZERO;
        vectorised(
            #[inline(always)]
            || {
                for (batch, &weights) in self.table.weights[..self.span].as_chunks().0.iter().enumerate() {
                    loss +=
                        (PerRow::from_fn(|lane| right(batch * LANES + lane)) + 1e-12).ln() * Pack(weights);
                }
            },
        );
        (chances, -loss.sum())
    }

    /// For one score, `(B diag(h) Bᵀ + pulls)⁻¹`.
    pub fn covariance(rules: &[Rule], basis: &Matrix, curvatures: &[f64], score: usize) -> Matrix {
        let mut gram = weighted_gram(basis, curvatures);
        rules.iter().enumerate().for_each(|(at, rule)| gram.row_mut(at)[at] += rule.priors[score].pull);
        inverse(&gram)
    }

    fn covariances(&self, rules: &[Rule], basis: &Matrix, curvatures: &Matrix) -> Vec<Matrix> {
        (0..self.scores()).map(|score| Self::covariance(rules, basis, curvatures.row(score), score)).collect()
    }

    /// Fits the points of `rules`, starting from the predictions of `old`, in up to so many Newton `steps`.
    pub fn settle(&self, old: &Card, rules: Vec<Rule>, steps: usize) -> Card {
        let basis = self.basis(&rules);
        let mut covariances = self.covariances(&rules, &basis, &old.curvatures);
        // One step on the old card's quadratic model of the loss, from the points that the rules have.
        let mut points = Matrix::from_fn(self.scores(), rules.len(), |score, rule| rules[rule].points[score]);
        let mut residuals = combine(&points, &basis);
        let old_rows = old.curvatures.values().iter().zip(old.scores.values()).zip(old.residuals.values());
        residuals
            .values_mut()
            .iter_mut()
            .zip(old_rows)
            .for_each(|(own, ((h, z), g))| *own = g + h * (z - *own));
        points.add(1.0, &by_score(&covariances, &slopes(&rules, &basis, &residuals)));
        let mut card = self.with_points(rules.clone(), basis, &points);
        if !self.table.classifies {
            return card;
        }
        if card.loss > old.loss + CONVERGED {
            let unmoved = self.card(rules);
            card = if unmoved.loss < card.loss { unmoved } else { card };
        }
        for step in 0..steps {
            if step % 3 == 2 {
                covariances = self.covariances(&card.rules, &card.basis, &card.curvatures);
            }
            let Some(change) = self.newton(&card, &covariances) else { break };
            let tried = STEP_LENGTHS.into_iter().map(|length| {
                let mut points = card.points();
                points.add(length, &change);
                self.with_points(card.rules.clone(), card.basis.clone(), &points)
            });
            let Some(better) = { tried }.find(|new| new.loss < card.loss) else { break };
            if core::mem::replace(&mut card, better).loss - card.loss < CONVERGED {
                break;
            }
        }
        card
    }

    /// Newton's step by conjugate gradients, with each score's own covariance as the preconditioner. `None` at the optimum.
    fn newton(&self, card: &Card, covariances: &[Matrix]) -> Option<Matrix> {
        let mut rest = card.slopes();
        let (mut step, mut last) = (Matrix::zeros(rest.rows(), rest.columns()), f64::INFINITY);
        let mut direction = step.clone();
        for _ in 0..DIRECTIONS {
            let mut next = by_score(covariances, &rest);
            let promise = rest.dot(&next);
            if promise.is_nan() || promise < CONVERGED / 2.0 {
                break;
            }
            next.add(promise / last, &direction);
            (direction, last) = (next, promise);
            let mut moved = combine(&direction, &card.basis);
            moved.values_mut().iter_mut().zip(card.chances.values()).for_each(|(z, p)| *z *= p);
            let mut totals = vec![0.0; self.span];
            (0..self.scores())
                .for_each(|score| linalg_core::kernels::axpy(1.0, moved.row(score), &mut totals));
            moved.add(-1.0, &scaled(&card.chances, &totals));
            let mut bent = scaled(&moved, &self.table.weights).view().times(card.basis.t());
            for (at, rule) in card.rules.iter().enumerate() {
                for (score, prior) in rule.priors.iter().enumerate() {
                    bent.row_mut(score)[at] += prior.pull * direction.row(score)[at];
                }
            }
            let length = promise / direction.dot(&bent).max(f64::MIN_POSITIVE);
            step.add(length, &direction);
            rest.add(-length, &bent);
        }
        last.is_finite().then_some(step)
    }
}

/// Each score's row of `right`, times that score's matrix.
fn by_score(matrices: &[Matrix], right: &Matrix) -> Matrix {
    let rows = matrices.iter().enumerate().flat_map(|(score, matrix)| times(matrix, right.row(score)));
    Matrix::new(right.rows(), right.columns(), rows.collect())
}

fn slopes(rules: &[Rule], basis: &Matrix, residuals: &Matrix) -> Matrix {
    let mut slopes = residuals.view().times(basis.t());
    for (at, rule) in rules.iter().enumerate() {
        for (score, (points, prior)) in rule.points.iter().zip(&rule.priors).enumerate() {
            slopes.row_mut(score)[at] -= prior.pull * (points - prior.centre);
        }
    }
    slopes
}

impl Card {
    /// W.
    pub fn points(&self) -> Matrix {
        Matrix::from_fn(self.scores.rows(), self.rules.len(), |score, rule| self.rules[rule].points[score])
    }

    /// Minus the slope of the loss in W, times v.
    pub fn slopes(&self) -> Matrix {
        slopes(&self.rules, &self.basis, &self.residuals)
    }

    pub fn conditions(&self) -> usize {
        self.rules.iter().map(|rule| rule.tests.len()).sum()
    }
}
