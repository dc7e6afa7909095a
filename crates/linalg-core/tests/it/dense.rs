//! Products against triple loops, and decompositions by multiplying back.

use linalg_core::dense::{self, Cholesky, Matrix, View};

use crate::reference::*;

const SIZES: [usize; 6] = [0, 1, 3, 8, 21, 70];

fn multiply(a: &[f64], b: &[f64], rows: usize, inner: usize, columns: usize) -> Vec<f64> {
    let entry =
        |at: usize| (0..inner).map(|k| a[at / columns * inner + k] * b[k * columns + at % columns]).sum();
    (0..rows * columns).map(entry).collect()
}

fn transpose(a: &[f64], rows: usize, columns: usize) -> Vec<f64> {
    (0..rows * columns).map(|at| a[at % rows * columns + at / rows]).collect()
}

fn positive_definite(size: usize, draw: &mut Draw) -> Vec<f64> {
    let rows = 2 * size + 3;
    let a = draw.uniforms(rows * size);
    multiply(&transpose(&a, rows, size), &a, size, rows, size)
}

#[test]
fn products_match_triple_loops() {
    let mut draw = Draw::new(0);
    for (rows, inner, columns) in SIZES.into_iter().flat_map(|n| [(n, 5, 9), (4, n, 1), (17, 11, n)]) {
        let (a, b) = (draw.uniforms(rows * inner), draw.uniforms(inner * columns));
        let (expected, mut out) = (multiply(&a, &b, rows, inner, columns), vec![9.0; rows * columns]);
        let (left, flipped) = (View::new(&a, rows, inner), transpose(&b, inner, columns));
        dense::product(left, View::new(&b, inner, columns), &mut out);
        assert_close(&out, &expected, 1e-13);
        dense::add_product(-1.0, left, View::new(&flipped, columns, inner).transposed(), &mut out);
        assert_close(&out, &vec![0.0; rows * columns], 1e-13);

        assert_close(
            Matrix::gram(left).values(),
            &multiply(&transpose(&a, rows, inner), &a, inner, rows, inner),
            1e-13,
        );
    }
}

#[test]
fn solves_undo_products() {
    let mut draw = Draw::new(1);
    for (size, columns) in SIZES.into_iter().flat_map(|size| [(size, 1), (size, 5)]) {
        let (matrix, x) = (positive_definite(size, &mut draw), draw.uniforms(size * columns));
        let square = Matrix::new(size, size, matrix.clone());
        let factor = Cholesky::new(&square).unwrap();
        let lower = Matrix::from_fn(size, size, |i, j| if j <= i { factor.entry(i, j) } else { 0.0 })
            .values()
            .to_vec();
        assert_close(&multiply(&lower, &transpose(&lower, size, size), size, size, size), &matrix, 1e-12);
        let right = Matrix::new(size, columns, multiply(&matrix, &x, size, size, columns));
        let mut solution = vec![0.0; x.len()];
        Cholesky::solve_once(&square, right.view(), &mut solution).unwrap();
        assert_close(&solution, &x, 1e-11);
        assert_close(factor.solve(right).values(), &x, 1e-11);

        let mut matrix = draw.uniforms(size * size);
        if size > 1 {
            matrix[0] = 0.0;
        }
        let mut right = multiply(&matrix, &x, size, size, columns);
        dense::lu_solve(&mut matrix, size, &mut right).unwrap();
        assert_close(&right, &x, 1e-10);
    }
}

#[test]
fn eigenvectors_are_scaled_by_their_values() {
    for size in SIZES {
        let matrix = positive_definite(size, &mut Draw::new(2));
        let (values, vectors) = dense::symmetric_eigen(&matrix, size).unwrap();
        assert!(values.is_sorted());
        for (value, vector) in values.iter().zip(vectors.chunks(size.max(1))) {
            let scaled: Vec<f64> = vector.iter().map(|entry| entry * value).collect();
            assert_close(&multiply(&matrix, vector, size, size, 1), &scaled, 1e-11);
            assert_close(&[dot(vector, vector)], &[1.0], 1e-13);
        }
    }
}

#[test]
fn unusable_matrices_are_errors() {
    for matrix in [[1.0, 1.0, 1.0, 1.0], [1.0, f64::NAN, f64::NAN, 1.0]] {
        assert!(Cholesky::new(&Matrix::new(2, 2, matrix.to_vec())).is_err());
        assert!(dense::lu_solve(&mut matrix.clone(), 2, &mut [1.0, 2.0]).is_err());
    }
    assert!(dense::symmetric_eigen(&[f64::NAN], 1).is_err());
    // Damping mends what rounding has done, and no more.
    assert!(Cholesky::damped(&Matrix::new(2, 2, vec![1.0; 4])).is_ok());
    let indefinite = Matrix::new(2, 2, vec![1.0, 2.0, 2.0, 1.0]);
    assert!(Cholesky::solve_once(&indefinite, indefinite.view(), &mut [0.0; 4]).is_err());
}
