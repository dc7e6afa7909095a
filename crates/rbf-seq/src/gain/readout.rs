//! Output weights by projection, with the exact gain of a new column and saliency of an old one.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::{Cholesky, Matrix, View};
use linalg_core::kernels::{axpy, dot};
use linalg_core::{Error, with_scratch};

use super::descent::descend;
use super::elimination::Elimination;

/// A column is refused if the others leave less than this share of its squared length unexplained.
const INDEPENDENCE: f64 = 1e-10;
/// Two samples are alike if their means differ by under this many variances of that difference.
const LIKENESS: f64 = 4.0;

/// Weights W that minimise `Σ ‖t − Wᵀh‖² + λ tr(Wᵀ R W)`. Column 0 of every h is a constant 1.
///
/// Rows are of two kinds. The caller can show *remembered* rows again, so their targets may move and
/// new columns are exact on them. *Retired* rows live on only as sums. Rows come as matrices, each
/// row already multiplied by the root of its weight. A *slope* is `Σ h eᵀ`, for errors `e = t − Wᵀh`.
#[derive(Debug, Clone, PartialEq)]
pub struct Readout {
    /// W, with a row for each column of h.
    pub weights: Matrix,
    /// A = λR + Σ h hᵀ over all rows that count.
    pub curvature: Matrix,
    /// A₀: the same over the retired rows.
    pub retired_curvature: Matrix,
    /// B₀ = Σ h tᵀ over the retired rows.
    pub retired_moments: Matrix,
    /// Whether any row has been retired.
    pub any_retired: bool,
}

/// The penalty on the present columns and some new ones.
#[derive(Debug, Clone)]
pub struct Penalty {
    /// The new columns' rows of R: against the present columns, then against each other.
    pub border: Matrix,
    /// R for the present columns. It may be left out if no rows are known only by their sums.
    pub present: Option<Matrix>,
    /// The mean of every column, present and new, on rows like those known only by their sums.
    pub means: Option<Vec<f64>>,
    /// λ.
    pub ridge: f64,
}

/// New columns on trial: their rows of A, A₀ and B₀, and the slope of all columns.
#[derive(Debug, Clone)]
pub struct Trial {
    border: Matrix,
    retired_border: Matrix,
    retired_moments: Matrix,
    slope: Matrix,
}

impl Readout {
    /// The constant column alone, with that penalty.
    pub fn new(outputs: usize, penalty: f64) -> Self {
        let curvature = Matrix::new(1, 1, vec![penalty]);
        Self {
            weights: Matrix::zeros(1, outputs),
            retired_curvature: curvature.clone(),
            curvature,
            retired_moments: Matrix::zeros(1, outputs),
            any_retired: false,
        }
    }

    /// Adds an output that is `level` everywhere, as if that had been every retired row's target.
    pub fn add_output(&mut self, level: f64) {
        let (size, outputs) = (self.weights.rows(), self.weights.columns());
        let widen = |old: &Matrix, new: &dyn Fn(usize) -> f64| {
            Matrix::from_fn(size, outputs + 1, |row, o| if o < outputs { old[(row, o)] } else { new(row) })
        };
        self.weights = widen(&self.weights, &|row| if row == 0 { level } else { 0.0 });
        self.retired_moments = widen(&self.retired_moments, &|row| level * self.retired_curvature[(row, 0)]);
    }

    /// Adds rows to the retired sums.
    pub fn retire(&mut self, design: View<'_>, targets: View<'_>) {
        self.retired_curvature.add_gram(1.0, design);
        self.retired_moments.add_product(1.0, design.transposed(), targets);
        self.any_retired = true;
    }

    /// Whether so many `rows`, on which the columns have these `means`, could be a fair sample of the retired ones.
    pub fn resembles_retired(&self, means: &[f64], rows: usize) -> bool {
        let retired = self.retired_curvature[(0, 0)];
        let pairs = (1..self.weights.rows())
            .map(|column| self.retired_curvature[(column, 0)] / retired)
            .zip(&means[1..]);
        // A firing lies between 0 and 1, so its variance is at most m (1 − m).
        let (gaps, variances) = pairs.fold((0.0, 0.0), |(gaps, variances), (old, new)| {
            (gaps + (old - new).powi(2), variances + new * (1.0 - new))
        });
        gaps <= LIKENESS * variances * (1.0 / rows as f64 + 1.0 / retired)
    }

    /// `W += A⁻¹ slope`: the exact answer to new rows, once they are in A. After an error W is as it was.
    pub fn step(&mut self, slope: View<'_>) -> Result<(), Error> {
        with_scratch(self.weights.values().len(), |step| {
            Cholesky::solve_once(&self.curvature, slope, step)?;
            if !dot(step, step).is_finite() {
                return Err(Error::Singular);
            }
            axpy(1.0, step, self.weights.values_mut());
            Ok(())
        })
    }

    /// Moves W to the minimum, for a squared loss whose slope on the remembered rows is `slope`.
    pub fn solve(&mut self, mut slope: Matrix) -> Result<(), Error> {
        slope.add(1.0, &self.retired_slope(&self.weights));
        self.step(slope.view())
    }

    /// Moves W towards the minimum, for a convex loss whose curvature is roughly A.
    ///
    /// `measure` gives the loss and slope of any weights on the remembered rows.
    pub fn descend(
        &mut self,
        steps: usize,
        measure: &mut dyn FnMut(&Matrix) -> (f64, Matrix),
    ) -> Result<(), Error> {
        let root = Cholesky::damped(&self.curvature)?;
        let mut weights = self.weights.clone();
        let start = self.retired_slope(&weights);
        descend(&mut weights, &root, steps, |weights| {
            let (loss, mut slope) = measure(weights);
            let retired = self.retired_slope(weights);
            slope.add(1.0, &retired);
            // A quadratic changes by the step times its mean gradient.
            let mut step = weights.clone();
            step.add(-1.0, &self.weights);
            (loss - step.dot(&start) - step.dot(&retired), slope)
        });
        self.weights = weights;
        Ok(())
    }

    /// Starts a trial of new columns. Show it every remembered row that counts, then [`Self::admit`].
    pub fn trial(&self, penalty: &Penalty) -> Trial {
        let (size, new) = (self.weights.rows(), penalty.border.rows());
        let stand_ins = penalty.stand_ins();
        let retired_border = penalty.extend(&self.retired_curvature, stand_ins.as_ref());
        let retired_moments = match &stand_ins {
            Some(stand_ins) => stand_ins.t().times(self.retired_moments.view()),
            None => Matrix::zeros(new, self.weights.columns()),
        };
        let mut slope = retired_moments.clone();
        slope.add_product(-1.0, retired_border.view().columns(0..size), self.weights.view());
        let slope = self.retired_slope(&self.weights).stack(&slope);
        Trial { border: retired_border.clone(), retired_border, retired_moments, slope }
    }

    /// Appends, best first, up to `room` columns that each lower the loss by more than `price`.
    /// Their weights start at 0. Returns their places in the trial, in order.
    ///
    /// ```text
    /// S = A_cc − A_ck A⁻¹ A_kc        γ = slope_c − A_ck A⁻¹ slope_k        gainⱼ = ‖γⱼ‖² / Sⱼⱼ
    /// ```
    pub fn admit(&mut self, trial: &Trial, price: f64, room: usize) -> Vec<usize> {
        // The refit that follows every trial reports a curvature that cannot be factored.
        let Ok(root) = Cholesky::damped(&self.curvature) else { return Vec::new() };
        let (old, all) = (self.weights.rows(), trial.slope.rows());
        let overlap = root.forward(trial.border.view().columns(0..old).transposed().to_matrix());
        let mut schur = trial.border.view().columns(old..all).to_matrix();
        schur.add_gram(-1.0, overlap.view());
        let mut slope = trial.slope.view().rows(old..all).to_matrix();
        let pull = root.forward(trial.slope.view().rows(0..old).to_matrix());
        slope.add_product(-1.0, overlap.t(), pull.view());
        drop(root);

        let mut rest = Elimination::new(&schur, slope);
        for _ in 0..room {
            let independent = |new: usize| rest.diagonal[new] > INDEPENDENCE * trial.border[(new, old + new)];
            let worthy = rest.scores().filter(|&(new, gain)| gain > price && independent(new));
            let Some((best, _)) = worthy.max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
            rest.take(best);
        }
        let chosen: Vec<_> = (0..all - old).filter(|&new| rest.taken[new]).collect();
        self.append(trial, &chosen);
        chosen
    }

    /// Appends new columns with weight 0, without a look at any earlier row. Needs the whole penalty.
    pub fn plant(&mut self, penalty: &Penalty) {
        let border = penalty.extend(&self.curvature, penalty.stand_ins().as_ref());
        let trial = Trial { border, ..self.trial(penalty) };
        self.append(&trial, &Vec::from_iter(0..penalty.border.rows()));
    }

    /// Drops, least salient first, columns that are worth less than `price` or are over `most`, and
    /// refits the others. Returns the columns kept, of which the constant is always one.
    ///
    /// ```text
    /// saliencyₖ = ‖wₖ‖² / (A⁻¹)ₖₖ        W −= A⁻¹ eₖ wₖᵀ / (A⁻¹)ₖₖ
    /// ```
    pub fn prune(&mut self, price: f64, most: usize) -> Vec<usize> {
        let size = self.weights.rows();
        let inverse =
            Cholesky::damped(&self.curvature).map_or_else(|_| Matrix::zeros(size, size), Cholesky::inverse);
        let mut rest = Elimination::new(&inverse, self.weights.clone());
        for left in (2..=size).rev() {
            match rest.scores().skip(1).min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((least, saliency)) if saliency < price || left > most => rest.take(least),
                _ => break,
            }
        }
        let kept: Vec<_> = (0..size).filter(|&column| !rest.taken[column]).collect();
        self.weights = rest.vectors.select(&kept);
        drop(inverse);
        if kept.len() < size {
            self.retired_moments = self.retired_moments.select(&kept);
            for square in [&mut self.curvature, &mut self.retired_curvature] {
                *square = lower(kept.len(), |row| (square.row(kept[row]), &kept));
            }
        }
        kept
    }

    /// B₀ − A₀ W.
    fn retired_slope(&self, weights: &Matrix) -> Matrix {
        let mut slope = self.retired_moments.clone();
        slope.add(-1.0, &self.retired_curvature.symmetric_times(weights.view()));
        slope
    }

    fn append(&mut self, trial: &Trial, chosen: &[usize]) {
        let old = self.weights.rows();
        let columns: Vec<_> = (0..old).chain(chosen.iter().map(|new| old + new)).collect();
        for (square, border) in
            [(&mut self.curvature, &trial.border), (&mut self.retired_curvature, &trial.retired_border)]
        {
            let source = |row: usize| if row < old { square.row(row) } else { border.row(chosen[row - old]) };
            *square = lower(columns.len(), |row| (source(row), &columns));
        }
        self.retired_moments = self.retired_moments.stack(&trial.retired_moments.select(chosen));
        self.weights = self.weights.stack(&Matrix::zeros(chosen.len(), self.weights.columns()));
    }
}

impl Trial {
    /// Takes remembered rows: the present columns followed by the new ones, and their errors.
    pub fn observe(&mut self, design: View<'_>, errors: View<'_>) {
        let (new, all) = (self.border.rows(), self.border.columns());
        self.border.add_product(1.0, design.columns(all - new..all).transposed(), design);
        self.slope.add_product(1.0, design.transposed(), errors);
    }
}

impl Penalty {
    /// `a = R⁻¹ r`. Where a row is known only by its sums, `aᵀh` stands in for a new column. Its constant
    /// makes up the column's mean, if that is known, so that the fit keeps the total of those rows' targets.
    fn stand_ins(&self) -> Option<Matrix> {
        let (present, new) = (self.present.as_ref()?, self.border.rows());
        let borders = self.border.view().columns(0..present.rows()).transposed().to_matrix();
        let mut stand_ins = Cholesky::damped(present).ok()?.solve(borders);
        if let Some((present, means)) = self.means.as_ref().map(|means| means.split_at(present.rows())) {
            let explained = View::new(present, 1, present.len()).times(stand_ins.view());
            (0..new).for_each(|column| stand_ins[(0, column)] += means[column] - explained[(0, column)]);
        }
        Some(stand_ins)
    }

    /// The new columns' rows of a curvature A: `[aᵀA, aᵀA a + λ (R_cc − rᵀa)]`.
    fn extend(&self, curvature: &Matrix, stand_ins: Option<&Matrix>) -> Matrix {
        let (old, new) = (curvature.rows(), self.border.rows());
        let mut border = Matrix::zeros(new, old + new);
        border.add(self.ridge, &self.border);
        if let Some(stand_ins) = stand_ins {
            // What the rows add to the penalty's own share, since λR a = λr.
            let mut cross = curvature.symmetric_times(stand_ins.view());
            cross.add(-1.0, &border.view().columns(0..old).transposed().to_matrix());
            let own = stand_ins.t().times(cross.view());
            border.add(1.0, &cross.stack(&own).t().to_matrix());
        }
        border
    }
}

/// A lower triangle whose rows are picked from others: `source(row)` gives one, and the places to pick.
fn lower<'a>(size: usize, source: impl Fn(usize) -> (&'a [f64], &'a [usize])) -> Matrix {
    let mut matrix = Matrix::zeros(size, size);
    for row in 0..size {
        let (values, places) = source(row);
        matrix.row_mut(row)[..=row].iter_mut().zip(places).for_each(|(entry, &place)| *entry = values[place]);
    }
    matrix
}
