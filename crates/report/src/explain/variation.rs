//! How much an input matters, for any learner: vary its cell alone, and watch the outputs.

use learner::Task;
use pipeline::{Error, Model, Value};

use super::columns::Column;

/// About the most multiplications to spend on a model's importances.
const BUDGET: f64 = 2e9;
/// A step down a tree, or the reading of a cell, takes about as long as this many multiplications.
const STEP: usize = 16;
/// Rows that are predicted together.
const BATCH: usize = 128;

/// About how many multiplications a prediction takes.
pub(super) fn cost(model: &Model) -> f64 {
    let shape = model.network().shape();
    let Some(auto) = model.auto() else {
        return shape.inputs as f64 * (model.units() + shape.outputs) as f64;
    };
    let units = auto.gaussians.as_ref().map_or(0, |_| model.units());
    let trees: usize =
        auto.trees.forest.trees().map(|(cuts, _)| STEP * cuts.len().isqrt() + shape.outputs).sum();
    shape.inputs as f64 * (STEP + units + shape.outputs) as f64 + trees as f64
}

pub(super) struct Variations<'a> {
    model: &'a Model,
    columns: Vec<Variation>,
}

/// The ordinary cells of one column, as the learner gets them.
struct Variation {
    column: usize,
    /// The positions of the learner's inputs that come from the column.
    places: Vec<usize>,
    /// Those inputs for each cell.
    values: Vec<Vec<f64>>,
    weights: Vec<f64>,
}

impl<'a> Variations<'a> {
    /// Only the columns that are `used` are varied.
    pub fn new(model: &'a Model, columns: &[Column<'_>], used: &[bool]) -> Result<Self, Error> {
        let terms: usize = columns.iter().map(|column| column.places.len()).sum();
        let reads_cells = model.network().shape().inputs > terms;
        let mut row = vec![Value::Missing; columns.len()];
        let varied = columns.iter().filter(|column| used[column.position]);
        let varied: Vec<_> = varied.map(|column| (column, column.ordinary(model))).collect();
        let variation = |(column, cells): &(&Column<'_>, Vec<(Value<'_>, f64)>)| Variation {
            column: column.position,
            places: column
                .places
                .iter()
                .copied()
                .chain(reads_cells.then_some(terms + column.position))
                .collect(),
            values: Vec::new(),
            weights: cells.iter().map(|&(_, weight)| weight).collect(),
        };
        let mut columns: Vec<_> = varied.iter().map(variation).collect();
        // Columns are encoded apart from each other, so one row serves them all.
        for at in 0..varied.iter().map(|(_, cells)| cells.len()).max().unwrap_or(0) {
            for (column, cells) in &varied {
                row[column.position] = cells.get(at).map_or(Value::Missing, |&(cell, _)| cell);
            }
            let x = model.encode(&row)?;
            for column in columns.iter_mut().filter(|column| at < column.weights.len()) {
                column.values.push(column.places.iter().map(|&place| x[place]).collect());
            }
        }
        Ok(Self { model, columns })
    }

    /// Gives `visit` each column, the weights of its ordinary cells, and the outputs at `x` for each cell in turn.
    pub fn around(&self, x: &[f64], mut visit: impl FnMut(usize, &[f64], &mut [f64])) -> Result<(), Error> {
        let width = self.model.network().shape().outputs;
        let (mut xs, mut outputs, mut first) = (Vec::new(), Vec::new(), 0);
        for (at, column) in self.columns.iter().enumerate() {
            for values in &column.values {
                let start = xs.len();
                xs.extend(x);
                column.places.iter().zip(values).for_each(|(place, &value)| xs[start + place] = value);
            }
            if xs.len() < BATCH * x.len() && at + 1 < self.columns.len() {
                continue;
            }
            outputs.resize(xs.len() / x.len() * width, 0.0);
            self.model.blend().predict_batch(&xs, &mut outputs)?;
            let mut rest = &mut outputs[..];
            for column in &self.columns[first..=at] {
                let (own, later) = rest.split_at_mut(column.values.len() * width);
                visit(column.column, &column.weights, own);
                rest = later;
            }
            xs.clear();
            first = at + 1;
        }
        Ok(())
    }

    /// For each column, its share of the outputs' mean absolute deviation around typical rows.
    ///
    /// A learner that reads cells is given the `typical` ones. Any other can take the clusters' means as they are.
    pub fn importances(&self, typical: &[Vec<Value<'_>>]) -> Result<Vec<f64>, Error> {
        let (model, shape) = (self.model, self.model.network().shape());
        let cells: usize = self.columns.iter().map(|column| column.values.len()).sum();
        let most = ((BUDGET / (cost(model) * cells as f64)) as usize).max(1);
        let rows: Vec<_> = if typical.is_empty() {
            model.typical_inputs().map(<[f64]>::to_vec).chain([vec![0.0; shape.inputs]]).take(most).collect()
        } else {
            typical.iter().take(most).map(|row| model.encode(row)).collect::<Result<_, _>>()?
        };
        let mut importances = vec![0.0; model.inputs().len()];
        for x in &rows {
            self.around(x, |column, weights, outputs| {
                // The trees' scores are logarithms, which move most for classes that stand no chance.
                if model.auto().is_some() && shape.task == Task::Classify {
                    outputs
                        .chunks_mut(shape.outputs.max(1))
                        .for_each(|scores| softmax(scores, model.sharpness()));
                }
                for output in 0..shape.outputs {
                    let values = outputs.iter().skip(output).step_by(shape.outputs);
                    // Measured from the first, so that outputs which never move give exactly 0.
                    let moves = values.map(|value| value - outputs[output]).zip(weights);
                    let mean: f64 = moves.clone().map(|(value, weight)| weight * value).sum();
                    importances[column] +=
                        moves.map(|(value, weight)| weight * (value - mean).abs().min(1e100)).sum::<f64>();
                }
            })?;
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(importances.into_iter().map(|importance| importance / total).collect())
    }
}

fn softmax(scores: &mut [f64], sharpness: f64) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (sharpness * (*score - top)).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}
