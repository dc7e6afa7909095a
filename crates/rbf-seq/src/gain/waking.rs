//! Taking up an input that was new or constant when the metric was chosen.

use learner::Sample;
use learner::gain::shortfall;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::dense::Matrix;

use super::layer::Layer;
use super::relevance::Columns;

/// Standard errors by which the errors must depend on an input. Every review tests every such input.
const SIGNIFICANCE: f64 = 3.5;
/// Three like errors pass this many standard errors of their own, and two cannot.
const AGREEMENT: f64 = 1.5;
/// Its usual move is worth this many deviations of another input. Less leaves new units nothing to tell its
/// rows by, and more leaves the old units no say in them.
const STEP: f64 = 2.0;
/// The variance of one mapped input, for a network with too few units to show its own.
const USUAL_VARIANCE: f64 = 0.1;
/// An offset from the origin of under this many deviations is rounding.
const UNMOVED: f64 = 1e-6;

/// A scale for each ignored input that the errors on `rows` depend on: either they lean with it, or
/// they are larger wherever it has left its origin.
pub(super) fn scales(layer: &Layer, weights: &Matrix, rows: &[Sample<'_>]) -> Vec<(usize, f64)> {
    let metric = &layer.metric;
    let ignored: Vec<_> = (0..metric.inputs()).filter(|&input| metric.scales[input] == 0.0).collect();
    if ignored.is_empty() || weights.columns() == 0 {
        return Vec::new();
    }
    // For each row, the hinge residual of each output and then the loss.
    let mut errors = Vec::new();
    layer.predict_each(weights, &mut rows.iter().copied(), |y, outputs| {
        let loss = shortfall(y, outputs);
        errors.extend(outputs.iter().chain([&loss]));
    });
    let errors = Matrix::new(rows.len(), weights.columns() + 1, errors);
    let mean_loss =
        (0..rows.len()).map(|row| errors[(row, weights.columns())]).sum::<f64>() / rows.len() as f64;

    let columns = Columns::of(metric.inputs(), rows);
    let matters = |&input: &usize| {
        let (mut sums, mut count) = (vec![(0.0, 0.0); errors.columns()], 0.0);
        let offsets = rows.iter().map(|row| row.x[input] - metric.origin[input]).enumerate();
        for (row, offset) in offsets.filter(|(_, offset)| offset.abs() > UNMOVED * columns.deviations[input])
        {
            let (residuals, loss) = errors.row(row).split_at(weights.columns());
            let terms =
                residuals.iter().map(|residual| residual * offset.signum()).chain([loss[0] - mean_loss]);
            sums.iter_mut()
                .zip(terms)
                .for_each(|((sum, squares), term)| (*sum, *squares) = (*sum + term, *squares + term * term));
            count += 1.0;
        }
        // A few rows will do if their errors agree, and are far beyond the usual.
        let leans = |&(sum, squares): &(f64, f64)| {
            sum.abs() > (SIGNIFICANCE * squares.min(count * mean_loss).sqrt()).max(AGREEMENT * squares.sqrt())
        };
        let (residuals, size) = sums.split_at(weights.columns());
        residuals.iter().any(leans) || size[0].0 > SIGNIFICANCE * size[0].1.sqrt()
    };
    let centres = metric.mix(layer.centres.clone());
    let variance = centres.dot(&centres) / (layer.units() * (metric.inputs() - ignored.len())) as f64;
    let deviation = if variance.is_normal() { variance } else { USUAL_VARIANCE }.sqrt();
    let scale = |input: usize| {
        let squares = rows.iter().map(|row| (row.x[input] - metric.origin[input]).powi(2));
        let moved = squares.filter(|&square| square > (UNMOVED * columns.deviations[input]).powi(2));
        let (total, count) =
            moved.fold((0.0_f64, 0.0), |(total, count), square| (total + square, count + 1.0));
        STEP * deviation / ((total / count).sqrt() * metric.gain(input))
    };
    let waking = ignored.iter().copied().filter(|&input| columns.deviations[input] > 0.0).filter(matters);
    waking.map(|input| (input, scale(input))).filter(|(_, scale)| scale.is_finite()).collect()
}
