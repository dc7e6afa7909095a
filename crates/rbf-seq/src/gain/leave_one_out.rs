//! Ridge regression for every ridge at once, with exact leave-one-out outputs.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::{Cholesky, Matrix, View, symmetric_eigen};
use linalg_core::kernels::weigh;

/// Rows are rotated and squared this many at a time, so that H is the only large matrix.
const BLOCK: usize = 64;

/// The minimisers of `‖Y − H W‖² + λ tr(Wᵀ R W)`, for any λ.
///
/// One eigendecomposition finds a basis T with `Tᵀ R T = I` and `Tᵀ Hᵀ H T = diag(s)`. Then, with
/// `P = H T`, each λ costs a single product:
///
/// ```text
/// W = T diag(1 / (s + λ)) Pᵀ Y        leverage qᵢ = Σⱼ Pᵢⱼ² / (sⱼ + λ)
/// ```
#[derive(Debug, Clone)]
pub struct LeaveOneOut<'a> {
    targets: &'a Matrix,
    basis: Matrix,
    spectrum: Vec<f64>,
    rotated: Matrix,
    moments: Matrix,
}

impl<'a> LeaveOneOut<'a> {
    /// Takes H, R and Y. Gives `None` unless R is positive definite and all is finite.
    pub fn new(mut design: Matrix, penalty: &Matrix, targets: &'a Matrix) -> Option<Self> {
        let size = design.columns();
        let root = Cholesky::damped(penalty).ok()?;
        let half = root.forward(Matrix::gram(design.view()));
        let (mut spectrum, vectors) =
            symmetric_eigen(root.forward(half.t().to_matrix()).values(), size).ok()?;
        spectrum.iter_mut().for_each(|value| *value = value.max(0.0));
        let basis = root.backward(Matrix::new(size, size, vectors).t().to_matrix());
        for block in design.values_mut().chunks_mut(BLOCK * size) {
            let rotated = View::new(block, block.len() / size, size).times(basis.view());
            block.copy_from_slice(rotated.values());
        }
        let moments = design.t().times(targets.view());
        Some(Self { targets, basis, spectrum, rotated: design, moments })
    }

    /// W.
    pub fn weights(&self, ridge: f64) -> Matrix {
        self.basis.view().times(self.shrunk(ridge).view())
    }

    /// The effective number of parameters: the sum of the leverages.
    pub fn freedom(&self, ridge: f64) -> f64 {
        self.spectrum.iter().map(|value| value / (value + ridge)).sum()
    }

    /// For each ridge, every row's outputs from a fit to the other rows: `yᵢ − (yᵢ − fᵢ) / (1 − qᵢ)`.
    pub fn left_out(&self, ridges: &[f64]) -> impl Iterator<Item = Matrix> {
        let gains =
            Matrix::from_fn(self.spectrum.len(), ridges.len(), |j, r| 1.0 / (self.spectrum[j] + ridges[r]));
        let mut leverages = Matrix::zeros(self.rotated.rows(), ridges.len());
        let (size, blocks) = (gains.rows(), leverages.values_mut().chunks_mut(BLOCK * ridges.len().max(1)));
        for (block, leverages) in self.rotated.values().chunks(BLOCK * size).zip(blocks) {
            let squares: Vec<_> = block.iter().map(|value| value * value).collect();
            weigh(&squares, size, &gains, leverages);
        }
        ridges.iter().enumerate().map(move |(index, &ridge)| {
            let mut outputs = Matrix::zeros(self.targets.rows(), self.targets.columns());
            weigh(self.rotated.values(), size, &self.shrunk(ridge), outputs.values_mut());
            for row in 0..outputs.rows() {
                let inflation = 1.0 / (1.0 - leverages[(row, index)]).max(1e-9);
                let pairs = outputs.row_mut(row).iter_mut().zip(self.targets.row(row));
                pairs.for_each(|(output, target)| *output = target - (target - *output) * inflation);
            }
            outputs
        })
    }

    fn shrunk(&self, ridge: f64) -> Matrix {
        let mut shrunk = self.moments.clone();
        self.spectrum
            .iter()
            .enumerate()
            .for_each(|(row, value)| shrunk.scale_row(row, 1.0 / (value + ridge)));
        shrunk
    }
}
