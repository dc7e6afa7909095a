//! Vector kernels and dense decompositions.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion};
use linalg_core::dense::{self, Cholesky, Matrix, View};
use linalg_core::kernels::{self, Affine};

use crate::normals;

const INPUTS: usize = 19;
const POINTS: usize = 64;

/// Works in place on a buffer.
type Kernel<'a> = (&'a str, &'a dyn Fn(&mut [f64]));

pub fn bench(criterion: &mut Criterion) {
    for units in [16, 180, 1024] {
        let (vector, matrix, points) =
            (normals(units, 0), normals(units * INPUTS, 1), normals(POINTS * INPUTS, 2));
        let (x, affine) = (&points[..INPUTS], Affine::new(&matrix, &vector));
        let squares: Vec<f64> = vector.iter().map(|value| value * value).collect();
        let cases: [Kernel<'_>; 11] = [
            ("dot", &|values| values[0] = kernels::dot(values, &vector)),
            ("axpy", &|values| kernels::axpy(0.5, &vector, values)),
            ("exp", &kernels::exp),
            ("tanh", &kernels::tanh),
            ("sigmoid", &kernels::sigmoid),
            ("gaussians", &|values| kernels::gaussians(values, &squares)),
            ("normalised_firings", &|values| _ = kernels::normalised_firings(values)),
            ("affine", &|values| affine.apply(x, values)),
            ("matrix_vector", &|values| kernels::matrix_vector(&matrix, x, values)),
            ("add_weighted_rows", &|values| kernels::add_weighted_rows(x, &matrix, values)),
            ("squared_distances", &|values| kernels::squared_distances(x, &matrix, values)),
        ];
        time(criterion, "kernels", units, &squares, &cases);
        let batch = |out: &mut [f64]| kernels::squared_distances_batch(&points, &matrix, INPUTS, out);
        time(criterion, "kernels", units, &vec![0.0; POINTS * units], &[("squared_distances_batch", &batch)]);
    }
    for size in [16, 64, 256] {
        let values = normals(2 * size * size, 0);
        let tall = View::new(&values, 2 * size, size);
        let gram = Matrix::gram(tall);
        let cases: [Kernel<'_>; 5] = [
            ("product", &|out| dense::product(tall.transposed(), tall, out)),
            ("gram", &|_| _ = black_box(Matrix::gram(tall))),
            ("cholesky", &|_| _ = black_box(Cholesky::new(&gram).unwrap())),
            ("lu_solve", &|matrix| dense::lu_solve(matrix, size, &mut values[..size].to_vec()).unwrap()),
            ("symmetric_eigen", &|matrix| _ = black_box(dense::symmetric_eigen(matrix, size))),
        ];
        time(criterion, "dense", size, gram.values(), &cases);
    }
}

/// Each time includes refilling the buffer from `start`.
fn time(criterion: &mut Criterion, group: &str, size: usize, start: &[f64], cases: &[Kernel<'_>]) {
    let (mut group, mut buffer) = (criterion.benchmark_group(group), start.to_vec());
    for (name, kernel) in cases {
        group.bench_function(BenchmarkId::new(*name, size), |bencher| {
            bencher.iter(|| {
                buffer.copy_from_slice(start);
                kernel(black_box(&mut buffer));
            });
        });
    }
}
