//! The block projection, against direct solves by elimination.

use learner::Random;
use linalg_core::dense::{Matrix, lu_solve};
use linalg_core::kernels::{rescale, weigh};
use linalg_core::{SimdLevel, with_simd_level};
use rbf_seq::gain::{Gaussians, LeaveOneOut, Penalty, Readout};

const RIDGE: f64 = 0.3;

fn uniform(rows: usize, columns: usize, seed: u64) -> Matrix {
    let mut random = Random::new(seed);
    Matrix::from_fn(rows, columns, |_, _| random.between(-1.0, 1.0))
}

fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} against {expected}");
    }
}

/// H, with a constant first column; Y; and a full positive definite R.
struct Problem {
    design: Matrix,
    targets: Matrix,
    penalty: Matrix,
}

impl Problem {
    fn new(rows: usize, columns: usize) -> Self {
        let mut design = uniform(rows, columns, 1);
        (0..rows).for_each(|row| design[(row, 0)] = 1.0);
        let penalty = Matrix::from_fn(columns, columns, |i, j| 0.6_f64.powi(i.abs_diff(j) as i32));
        Self { design, targets: uniform(rows, 2, 2), penalty }
    }

    fn columns(&self, columns: &[usize]) -> Matrix {
        Matrix::from_fn(self.design.rows(), columns.len(), |row, at| self.design[(row, columns[at])])
    }

    /// The best weights on these columns without the row `left_out`, and their loss.
    fn direct(&self, columns: &[usize], left_out: Option<usize>) -> (Matrix, f64) {
        let (h, y, size) = (self.columns(columns), &self.targets, columns.len());
        let rows = || (0..h.rows()).filter(|&row| Some(row) != left_out);
        let mut normal = Matrix::from_fn(size, size, |i, j| {
            RIDGE * self.penalty[(columns[i], columns[j])]
                + rows().map(|r| h[(r, i)] * h[(r, j)]).sum::<f64>()
        });
        let moments = Matrix::from_fn(size, 2, |i, o| rows().map(|r| h[(r, i)] * y[(r, o)]).sum());
        let mut weights = moments.clone();
        lu_solve(normal.values_mut(), size, weights.values_mut()).unwrap();
        let loss = y.dot(y) - weights.dot(&moments);
        (weights, loss)
    }

    fn errors(&self, columns: &[usize], weights: &Matrix) -> Matrix {
        let mut errors = self.targets.clone();
        errors.add_product(-1.0, self.columns(columns).view(), weights.view());
        errors
    }

    fn slope(&self, columns: &[usize], weights: &Matrix) -> Matrix {
        self.columns(columns).t().times(self.errors(columns, weights).view())
    }

    fn penalty(&self, present: &[usize], all: &[usize], whole: bool) -> Penalty {
        let block = |rows: &[usize], columns: &[usize]| {
            Matrix::from_fn(rows.len(), columns.len(), |i, j| self.penalty[(rows[i], columns[j])])
        };
        let border = block(&all[present.len()..], all);
        Penalty { border, present: whole.then(|| block(present, present)), means: None, ridge: RIDGE }
    }

    /// Offers the columns `new`, and adds those admitted to `present`.
    fn offer(&self, fit: &mut Readout, present: &mut Vec<usize>, new: &[usize], price: f64, room: usize) {
        let all = [&present[..], new].concat();
        let mut trial = fit.trial(&self.penalty(present, &all, false));
        trial.observe(self.columns(&all).view(), self.errors(present, &fit.weights).view());
        present.extend(fit.admit(&trial, price, room).into_iter().map(|at| new[at]));
    }

    /// A solved projection on the first `size` columns.
    fn fitted(&self, size: usize) -> (Readout, Vec<usize>) {
        let (mut fit, mut present) = (Readout::new(2, RIDGE), vec![0]);
        fit.curvature.add_gram(1.0, self.columns(&present).view());
        self.offer(&mut fit, &mut present, &Vec::from_iter(1..size), 0.0, size);
        fit.solve(self.slope(&present, &fit.weights)).unwrap();
        (fit, present)
    }
}

#[test]
fn growth_is_exact_forward_selection() {
    let problem = Problem::new(60, 19);
    let (start, mut expected) = problem.fitted(4);
    let (first, offered) = (expected.clone(), Vec::from_iter(4..19));
    for room in 1..=6 {
        let loss_with = |new: usize| problem.direct(&[&expected[..], &[new]].concat(), None).1;
        let unused = offered.iter().copied().filter(|new| !expected.contains(new));
        let best = unused.min_by(|&a, &b| loss_with(a).total_cmp(&loss_with(b))).unwrap();
        let gain = problem.direct(&expected, None).1 - loss_with(best);
        expected.push(best);
        expected.sort_unstable();

        let (mut fit, mut present) = (start.clone(), first.clone());
        problem.offer(&mut fit, &mut present, &offered, 0.0, room);
        assert_eq!(present, expected);
        fit.solve(problem.slope(&present, &fit.weights)).unwrap();
        assert_close(fit.weights.values(), problem.direct(&present, None).0.values(), 1e-11);

        for (price, admitted) in [(gain * (1.0 - 1e-9), 1), (gain * (1.0 + 1e-9), 0)] {
            let (mut fit, mut present) = (start.clone(), first.clone());
            problem.offer(&mut fit, &mut present, &offered, price, 1);
            assert!(room > 1 || present.len() == first.len() + admitted);
        }
    }
}

#[test]
fn pruning_is_exact_backward_elimination() {
    let problem = Problem::new(60, 13);
    let (start, mut expected) = problem.fitted(13);
    for most in (1..13).rev() {
        let loss_without =
            |at: usize| problem.direct(&[&expected[..at], &expected[at + 1..]].concat(), None).1;
        let least = (1..expected.len()).min_by(|&a, &b| loss_without(a).total_cmp(&loss_without(b))).unwrap();
        if most == 12 {
            let saliency = loss_without(least) - problem.direct(&expected, None).1;
            assert_eq!(start.clone().prune(saliency * 0.9999, 13).len(), 13);
            assert!(start.clone().prune(saliency * 1.0001, 13).len() < 13);
        }
        expected.remove(least);
        let mut fit = start.clone();
        assert_eq!(fit.prune(0.0, most), expected);
        assert_close(fit.weights.values(), problem.direct(&expected, None).0.values(), 1e-11);
    }
}

#[test]
fn blocks_and_retired_rows_add_up_to_the_direct_solve() {
    let (problem, columns) = (Problem::new(90, 9), Vec::from_iter(0..9));
    let expected = problem.direct(&columns, None).0;
    let (design, targets) = (problem.design.view(), problem.targets.view());
    let mut fit = Readout::new(2, RIDGE);
    fit.plant(&problem.penalty(&[0], &columns, true));
    for rows in [0..1, 1..8, 8..50, 50..90] {
        let errors = problem.errors(&columns, &fit.weights);
        fit.curvature.add_gram(1.0, design.rows(rows.clone()));
        fit.step(design.rows(rows.clone()).transposed().times(errors.view().rows(rows)).view()).unwrap();
    }
    assert_close(fit.weights.values(), expected.values(), 1e-11);

    // From a bad start and a rough curvature, with only the last rows to look at.
    fit.retire(design.rows(0..50), targets.rows(0..50));
    fit.weights = uniform(9, 2, 3);
    fit.curvature.add_gram(-1.0, design.rows(60..90));
    fit.descend(30, &mut |weights| {
        let errors = problem.errors(&columns, weights).view().rows(50..90).to_matrix();
        (errors.dot(&errors), design.rows(50..90).transposed().times(errors.view()))
    })
    .unwrap();
    assert_close(fit.weights.values(), expected.values(), 0.01);
}

#[test]
fn a_new_column_is_its_projection_on_retired_rows() {
    let mut problem = Problem::new(50, 7);
    // For this R, every later column projects onto the last present one.
    for (row, new) in (0..30).flat_map(|row| (4..7).map(move |new| (row, new))) {
        problem.design[(row, new)] = 0.6_f64.powi(new as i32 - 3) * problem.design[(row, 3)];
    }
    let (mut fit, present) = problem.fitted(4);
    let all = Vec::from_iter(0..7);
    fit.retire(problem.columns(&present).view().rows(0..30), problem.targets.view().rows(0..30));
    let remembered = problem.design.view().rows(30..50);
    let mut trial = fit.trial(&problem.penalty(&present, &all, true));
    trial.observe(remembered, problem.errors(&present, &fit.weights).view().rows(30..50));
    assert_eq!(fit.admit(&trial, 0.0, 3), [0, 1, 2]);
    fit.solve(remembered.transposed().times(problem.errors(&all, &fit.weights).view().rows(30..50))).unwrap();
    assert_close(fit.weights.values(), problem.direct(&all, None).0.values(), 1e-11);
}

#[test]
fn the_ridge_path_equals_refitting_without_each_row() {
    let (problem, columns) = (Problem::new(70, 11), Vec::from_iter(0..11));
    let path = LeaveOneOut::new(problem.design.clone(), &problem.penalty, &problem.targets).unwrap();
    assert_close(path.weights(RIDGE).values(), problem.direct(&columns, None).0.values(), 1e-11);
    let left_out = path.left_out(&[7.0, RIDGE]).last().unwrap();
    for row in 0..70 {
        let outputs = problem.design.view().times(problem.direct(&columns, Some(row)).0.view());
        assert_close(left_out.row(row), outputs.row(row), 1e-10);
    }
}

#[test]
fn firings_equal_the_plain_formula_at_awkward_sizes() {
    for level in [SimdLevel::Portable, SimdLevel::Avx2, SimdLevel::Avx512] {
        for (rows, inputs, units) in [(1, 1, 0), (1, 7, 9), (3, 8, 1), (17, 19, 33)] {
            let (xs, centres, map) =
                (uniform(rows, inputs, 4), uniform(units, inputs, 5), uniform(2, inputs, 6));
            let z = Matrix::from_fn(rows, inputs, |r, i| {
                ((xs[(r, i)] - map[(0, i)]) * map[(1, i)]).clamp(-0.7, 0.7)
            });
            let expected = Matrix::from_fn(rows, units + 1, |row, unit| match unit {
                0 => 1.0,
                _ => {
                    (-(0..inputs).map(|i| (z[(row, i)] - centres[(unit - 1, i)]).powi(2)).sum::<f64>()).exp()
                }
            });
            let (mut points, mut firings) =
                (Matrix::zeros(rows, inputs + Gaussians::PADDING), expected.clone());
            firings.values_mut().fill(f64::NAN);
            with_simd_level(level, || {
                for row in 0..rows {
                    rescale(xs.row(row), map.row(0), map.row(1), 0.7, &mut points.row_mut(row)[..inputs]);
                }
                Gaussians::new(&centres).fire(points.values_mut(), firings.values_mut());
            });
            assert_close(firings.values(), expected.values(), 1e-14);

            for outputs in [1, 3, 4, 5, 11] {
                let (weights, mut found) =
                    (uniform(units.max(1), outputs, 7), vec![f64::NAN; rows * outputs]);
                with_simd_level(level, || weigh(firings.values(), units + 1, &weights, &mut found));
                let output = |row, o| (0..weights.rows()).map(|k| firings[(row, k)] * weights[(k, o)]).sum();
                assert_close(&found, Matrix::from_fn(rows, outputs, output).values(), 1e-13);
            }
        }
    }
}
