//! Each kernel against a plain loop, on each instruction set and at awkward lengths.

use linalg_core::{SimdLevel, kernels, simd_level, with_scratch, with_simd_level};

use crate::reference::*;

const LENGTHS: [usize; 13] = [0, 1, 2, 3, 5, 7, 8, 9, 16, 17, 31, 33, 77];

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[test]
fn products_and_distances_match_plain_loops() {
    let mut draw = Draw::new(0);
    on_every_level(|| {
        for (width, rows) in LENGTHS
            .into_iter()
            .flat_map(|width| [0, 1, 6, 19, 32, 37, 44, 50, 64, 139].map(|rows| (width, rows)))
        {
            let (x, y, matrix) = (draw.uniforms(width), draw.uniforms(width), draw.uniforms(width * rows));
            let row = |index: usize| &matrix[index * width..][..width];
            assert_close(&[kernels::dot(&x, &y)], &[dot(&x, &y)], 1e-14);
            assert_close(&[kernels::squared_distance(&x, &y)], &[distance(&x, &y)], 1e-14);

            let mut out = y.clone();
            kernels::axpy(0.3, &x, &mut out);
            assert_close(&out, &x.iter().zip(&y).map(|(x, y)| y + 0.3 * x).collect::<Vec<_>>(), 1e-15);

            let (scales, mut out) = (draw.uniforms(rows), y.clone());
            kernels::add_weighted_rows(&scales, &matrix, &mut out);
            let column = |j: usize| y[j] + (0..rows).map(|k| scales[k] * row(k)[j]).sum::<f64>();
            assert_close(&out, &(0..width).map(column).collect::<Vec<_>>(), 1e-14);

            let mut out = vec![9.0; rows];
            kernels::matrix_vector(&matrix, &x, &mut out);
            assert_close(&out, &(0..rows).map(|k| dot(row(k), &x)).collect::<Vec<_>>(), 1e-14);
            let offsets = draw.uniforms(rows);
            let expected: Vec<f64> = out.iter().zip(&offsets).map(|(sum, offset)| sum + offset).collect();
            kernels::Affine::new(&matrix, &offsets).apply(&x, &mut out);
            assert_close(&out, &expected, 1e-14);
            kernels::squared_distances(&x, &matrix, &mut out);
            assert_close(&out, &(0..rows).map(|k| distance(row(k), &x)).collect::<Vec<_>>(), 1e-14);

            let (points, mut out) = ([x.clone(), y.clone(), vec![1e308; width]], vec![9.0; 3 * rows]);
            kernels::squared_distances_batch(&points.concat(), &matrix, width, &mut out);
            let expected =
                points.iter().flat_map(|x| (0..rows).map(|k| distance(row(k), x).min(kernels::FARTHEST)));
            assert_close(&out, &expected.collect::<Vec<_>>(), 1e-13);
        }
    });
}

type Kernel = fn(&mut [f64]);

#[test]
fn activations_are_within_a_few_last_places() {
    type Case = (Kernel, fn(f64) -> f64, f64);
    let cases: [Case; 3] = [
        (kernels::exp, f64::exp, 707.0),
        (kernels::tanh, f64::tanh, 30.0),
        (kernels::sigmoid, |x| 1.0 / (1.0 + (-x).exp()), 229.0),
    ];
    let mut draw = Draw::new(1);
    on_every_level(|| {
        for (kernel, plain, reach) in cases {
            for (length, scale) in
                LENGTHS.into_iter().chain([4001]).flat_map(|n| [1e-9, 1.0, reach].map(|s| (n, s)))
            {
                let arguments: Vec<f64> = draw.uniforms(length).iter().map(|x| x * scale).collect();
                let mut values = arguments.clone();
                kernel(&mut values);
                for (&x, value) in arguments.iter().zip(values) {
                    assert!((value / plain(x) - 1.0).abs() < 1e-15, "{value:e} at {x:e}");
                }
            }
        }
    });
}

#[test]
fn extreme_arguments_give_no_infinity_or_subnormal() {
    on_every_level(|| {
        let apply = |kernel: Kernel| {
            let mut values = [-f64::INFINITY, -1e308, -720.0, 0.0, 720.0, 1e308, f64::INFINITY];
            kernel(&mut values);
            values
        };
        assert_eq!(apply(kernels::tanh), [-1.0, -1.0, -1.0, 0.0, 1.0, 1.0, 1.0]);
        assert_eq!(apply(kernels::sigmoid), [0.0, 0.0, 0.0, 0.5, 1.0, 1.0, 1.0]);
        let most = 709.0_f64.exp();
        assert_eq!(apply(kernels::exp)[..4], [0.0, 0.0, 0.0, 1.0]);
        assert_close(&apply(kernels::exp)[4..], &[most; 3], 1e-15);

        let mut firings = [0.0, 2.0, 300.0, kernels::FARTHEST];
        kernels::gaussians(&mut firings, &[1e300, 0.25, 1.0, 1e300]);
        assert_close(&firings[..2], &[1.0, (-0.5_f64).exp()], 1e-15);
        assert_eq!(firings[2..], [0.0, 0.0]);
    });
}

#[test]
fn normalised_firings_sum_to_one_however_far_the_point() {
    on_every_level(|| {
        for offset in [0.0, -1e4] {
            let mut firings = [1.0_f64, 3.0, 4.0].map(|share| share.ln() + offset);
            let log_total = kernels::normalised_firings(&mut firings);
            assert_close(&firings, &[0.125, 0.375, 0.5], 1e-11);
            assert_close(&[log_total], &[8.0_f64.ln() + offset], 1e-14);
        }
        let mut firings = [-f64::INFINITY; 4];
        kernels::normalised_firings(&mut firings);
        assert_eq!(firings, [0.25; 4]);
        assert!(kernels::normalised_firings(&mut []).is_finite());
    });
}

#[test]
fn scratch_is_zeroed_and_nests() {
    for _ in 0..2 {
        with_scratch(5, |outer| {
            assert_eq!(outer, [0.0; 5]);
            outer.fill(1.0);
            with_scratch(20, |inner| inner.fill(2.0));
            assert_eq!(outer, [1.0; 5]);
        });
    }
}

#[test]
fn the_portable_level_does_not_fuse() {
    let best = simd_level();
    with_simd_level(SimdLevel::Portable, || {
        let (x, mut y) = (1.0 + f64::EPSILON, [-1.0 - 2.0 * f64::EPSILON]);
        kernels::axpy(x, &[x], &mut y);
        assert_eq!((y, simd_level()), ([0.0], SimdLevel::Portable));
    });
    assert_eq!(simd_level(), best);
}
