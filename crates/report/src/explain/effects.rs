//! How much an input matters, for any learner: vary it alone, and watch the outputs.

use super::{Reading, Term};
use pipeline::{Error, Model};

/// About the most multiplications to spend on a model's importances.
const BUDGET: f64 = 2e9;

pub(super) struct Effects<'a> {
    model: &'a Model,
    columns: Vec<Variation>,
}

/// Ordinary values of one column.
struct Variation {
    column: usize,
    /// The positions of its terms. One that was added late lies apart from the others.
    places: Vec<usize>,
    /// Scaled values for its terms: each level of a category, or three points with a number's mean and variance.
    values: Vec<Vec<f64>>,
}

impl<'a> Effects<'a> {
    /// Only the columns that are `used` are varied.
    pub fn new(model: &'a Model, terms: &[Term], used: &[bool]) -> Self {
        let (mut columns, mut places) = (Vec::new(), Vec::from_iter(0..terms.len()));
        places.sort_by_key(|&place| terms[place].column);
        for places in places.chunk_by(|&a, &b| terms[a].column == terms[b].column) {
            let terms: Vec<_> = places.iter().map(|&place| &terms[place]).collect();
            let (first, count) = (terms[0], terms.len());
            let alone =
                |at: usize, value: f64| (0..count).map(|term| if term == at { value } else { 0.0 }).collect();
            let spread = |(at, term): (usize, &Term)| {
                [-1.0, 0.0, 1.0].map(|side| alone(at, side * 1.5f64.sqrt() * term.deviation))
            };
            let levels = |(at, term): (usize, &Term)| match term.reading {
                Reading::Level { .. } => vec![alone(at, 1.0)],
                Reading::Either { .. } => vec![alone(at, -1.0), alone(at, 1.0)],
                _ => vec![],
            };
            let values = match first.reading {
                _ if !model.levels(first.column).is_empty() => {
                    terms.iter().copied().enumerate().flat_map(levels).collect()
                }
                _ if first.two_valued => {
                    vec![vec![first.rescale(first.range.0)], vec![first.rescale(first.range.1)]]
                }
                _ => terms.iter().copied().enumerate().flat_map(spread).collect(),
            };
            columns.extend(used[first.column].then_some(Variation {
                column: first.column,
                places: places.to_vec(),
                values,
            }));
        }
        Self { model, columns }
    }

    /// Gives `visit` each column, with the outputs at `x` for each of its ordinary values, one after another.
    pub fn around(&self, x: &[f64], mut visit: impl FnMut(usize, &[f64])) -> Result<(), Error> {
        let width = self.model.network().shape().outputs;
        let (mut xs, mut outputs) = (Vec::new(), Vec::new());
        for columns in self.columns.chunks(32) {
            xs.clear();
            for (column, values) in
                columns.iter().flat_map(|c| c.values.iter().map(move |values| (c, values)))
            {
                let start = xs.len();
                xs.extend(x);
                column.places.iter().zip(values).for_each(|(place, &value)| xs[start + place] = value);
            }
            outputs.resize(xs.len() / x.len() * width, 0.0);
            self.model.blend().predict_batch(&xs, &mut outputs)?;
            let mut rest = &outputs[..];
            for column in columns {
                let (own, later) = rest.split_at(column.values.len() * width);
                visit(column.column, own);
                rest = later;
            }
        }
        Ok(())
    }

    /// For each column, its share of the outputs' mean absolute deviation around typical rows.
    pub fn importances(&self) -> Result<Vec<f64>, Error> {
        let shape = self.model.network().shape();
        let cost = 3.0 * (shape.inputs as f64).powi(2) * (self.model.units() + shape.outputs) as f64;
        let middle = vec![0.0; shape.inputs];
        let rows = self.model.typical_inputs().chain([&middle[..]]).take(((BUDGET / cost) as usize).max(1));
        let mut importances = vec![0.0; self.model.inputs().len()];
        for x in rows {
            self.around(x, |column, outputs| {
                for output in 0..shape.outputs {
                    let values = outputs[output..].iter().step_by(shape.outputs);
                    let count = values.len() as f64;
                    let mean = values.clone().sum::<f64>() / count;
                    importances[column] +=
                        values.map(|value| (value - mean).abs().min(1e100)).sum::<f64>() / count;
                }
            })?;
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Ok(importances.into_iter().map(|importance| importance / total).collect())
    }
}
