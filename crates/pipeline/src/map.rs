//! A self-organising map of a table with no target.

pub use unsupervised::som::{Map, NODES, SIDE};

use crate::evaluation::{Dataset, survey};
use crate::{Column, Error, Model, Options, Task, Value};

/// Rows that wait to be mapped.
#[derive(Debug, Clone)]
pub struct Mapper(Dataset);

/// A map, and where each of its rows lies.
#[derive(Debug, Clone)]
pub struct TableMap {
    /// The nodes, in the scaled inputs.
    pub map: Map,
    /// It tells how those are [derived](Model::features) from the columns, and predicts nothing.
    pub columns: Model,
    /// Each row's nearest node, and its distance from that in the inputs' deviations.
    pub places: Vec<(usize, f64)>,
}

impl Mapper {
    /// For rows with these columns.
    pub fn new(inputs: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        Self(Dataset::new(inputs, [""]))
    }

    /// Takes a row.
    pub fn push(&mut self, inputs: &[Value<'_>]) -> Result<(), Error> {
        self.0.push(inputs, &[0.0.into()])
    }

    /// Scales the columns as a learner's would be, and maps the rows. The learner and the task in `options` are not used.
    pub fn fit(&self, options: &Options) -> Result<TableMap, Error> {
        let (columns, mut xs) =
            (survey(&self.0, &Options { task: Some(Task::Regress), ..options.clone() })?, Vec::new());
        if !columns.roles().iter().any(|role| role.is_used()) {
            return Err(Error::NoUsableInputs);
        }
        self.0.visit(0..self.0.len(), |inputs, _| columns.encode(inputs).map(|x| xs.extend(x)))?;
        let width = columns.network().shape().inputs;
        let map = Map::fit(&xs, width, options.seed)?;
        let places = xs.chunks(width).map(|x| map.nearest(x)).collect::<Result<_, _>>()?;
        Ok(TableMap { map, columns, places })
    }
}
