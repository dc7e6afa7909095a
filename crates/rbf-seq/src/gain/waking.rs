//! Taking up an input that was new or constant when the metric was chosen.

use learner::Sample;
use learner::gain::shortfall;
use linalg_core::dense::Matrix;

use super::layer::Layer;
use super::relevance::Columns;

/// Standard errors by which the errors must depend on an input. Every review tests every such input.
const SIGNIFICANCE: f64 = 3.5;
/// The variance of one mapped input, for a network with too few units to show its own.
const USUAL_VARIANCE: f64 = 0.1;

/// A scale for each ignored input that the errors on `rows` depend on: either they lean with it, or
/// they are larger wherever it has left its origin. It then counts as much as the others do on average.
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
        let mut sums = vec![(0.0, 0.0); errors.columns()];
        let offsets = rows.iter().map(|row| row.x[input] - metric.origin[input]).enumerate();
        for (row, offset) in offsets.filter(|(_, offset)| offset.abs() > 1e-6 * columns.deviations[input]) {
            let (residuals, loss) = errors.row(row).split_at(weights.columns());
            let terms =
                residuals.iter().map(|residual| residual * offset.signum()).chain([loss[0] - mean_loss]);
            sums.iter_mut()
                .zip(terms)
                .for_each(|((sum, squares), term)| (*sum, *squares) = (*sum + term, *squares + term * term));
        }
        let (leans, size) = sums.split_at(weights.columns());
        leans.iter().any(|(sum, squares)| sum.abs() > SIGNIFICANCE * squares.sqrt())
            || size[0].0 > SIGNIFICANCE * size[0].1.sqrt()
    };
    let centres = metric.mix(layer.centres.clone());
    let variance = centres.dot(&centres) / (layer.units() * (metric.inputs() - ignored.len())) as f64;
    let deviation = if variance.is_normal() { variance } else { USUAL_VARIANCE }.sqrt();
    let scale =
        |input: usize| deviation * columns.taming(input) / (columns.deviations[input] * metric.gain(input));
    let waking = ignored.iter().copied().filter(|&input| columns.deviations[input] > 0.0).filter(matters);
    waking.map(|input| (input, scale(input))).filter(|(_, scale)| scale.is_finite()).collect()
}
