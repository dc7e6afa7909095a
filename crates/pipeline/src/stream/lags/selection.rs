//! Which lags help a linear model: forward selection by orthogonal least squares (Chen, Billings and Luo 1989).

use linalg_core::kernels::dot;

/// The most candidates that are chosen, and the rows that each needs.
const MOST_CHOSEN: usize = 24;
const ROWS_EACH: usize = 5;

/// A candidate with less than this share of its variance left only repeats those taken.
const LEAST_LEFT: f64 = 1e-4;

/// Columns of one length, from each of which all that have been taken are projected out.
#[derive(Clone)]
pub(super) struct Selection {
    rows: usize,
    candidates: Vec<f64>,
    /// Their sums of squares about their means.
    sizes: Vec<f64>,
    targets: Vec<f64>,
}

impl Selection {
    /// Each is columns of so many `rows`, one after another.
    pub fn new(rows: usize, candidates: Vec<f64>, targets: Vec<f64>) -> Self {
        let mut selection = Self { rows, candidates, sizes: Vec::new(), targets };
        selection.project_out(vec![1.0; rows]);
        selection.sizes = selection.candidates.chunks(rows).map(|column| dot(column, column)).collect();
        selection
    }

    /// What is left of the targets' sum of squares.
    pub fn squares(&self) -> f64 {
        dot(&self.targets, &self.targets)
    }

    /// The correlation of what is left of a row's targets with that of the next row's.
    pub fn serial_correlation(&self) -> f64 {
        dot(&self.targets[1..], &self.targets[..self.targets.len() - 1]) / self.squares()
    }

    fn project_out(&mut self, column: Vec<f64>) {
        let size = dot(&column, &column);
        for other in self.candidates.chunks_mut(self.rows).chain(self.targets.chunks_mut(self.rows)) {
            let share = dot(other, &column) / size;
            other.iter_mut().zip(&column).for_each(|(other, cell)| *other -= share * cell);
        }
    }

    /// A candidate, and its sum of squares, unless it only repeats others.
    fn left(&self, candidate: usize) -> Option<(&[f64], f64)> {
        let column = &self.candidates[candidate * self.rows..][..self.rows];
        Some((column, dot(column, column)))
            .filter(|&(_, size)| size > LEAST_LEFT * self.sizes[candidate] + 1e-12)
    }

    pub fn take(&mut self, candidate: usize) {
        if let Some((column, _)) = self.left(candidate) {
            self.project_out(column.to_vec());
        }
    }

    /// Takes the best of those `among` in turn, while one gains more than the best of so many useless ones would.
    pub fn choose(&mut self, among: std::ops::Range<usize>) -> Vec<usize> {
        let price = (2.0 * (among.len() as f64).ln() + 4.0) / self.rows as f64;
        let (mut chosen, exact) = (Vec::new(), 1e-8 * self.rows as f64);
        while chosen.len() < MOST_CHOSEN.min(self.rows / ROWS_EACH) && self.squares() > exact {
            let gain = |candidate: usize| {
                let (column, size) = self.left(candidate)?;
                Some((
                    self.targets.chunks(self.rows).map(|target| dot(target, column).powi(2)).sum::<f64>()
                        / size,
                    candidate,
                ))
            };
            let best = among.clone().filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, candidate)) =
                best.filter(|&(gain, _)| gain > (1.0 - (-price).exp()) * self.squares())
            else {
                break;
            };
            self.take(candidate);
            chosen.push(candidate);
        }
        chosen
    }
}
