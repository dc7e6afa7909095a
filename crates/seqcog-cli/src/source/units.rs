//! The unit that each column was learnt in, so that `5 lb` is not taken for `5 kg`.

use anyhow::{Result, bail};
use seqcog::file::File;
use seqcog::{Column, Kind};
use table::Row;

use crate::output::note;

const FIELD: &str = "source.units";
/// Stands in a file for a column that has had no number yet.
const UNSEEN: &str = "?";

/// For the inputs and then the targets. The default checks nothing.
#[derive(Debug, Clone, Default)]
pub struct Units {
    /// Empty for bare numbers. `None` until the column's first number.
    learnt: Vec<Option<String>>,
    /// Whether a note has said that only one of the model and the data has a unit.
    is_noted: Vec<bool>,
    /// See [`Units::predate`].
    is_unrecorded: bool,
}

impl Units {
    /// To start learning.
    pub fn unseen(columns: usize) -> Self {
        Self { learnt: vec![None; columns], is_noted: vec![false; columns], is_unrecorded: false }
    }

    /// Those that [`Units::record`] noted in `file`, or else bare numbers.
    pub fn recorded_in(file: &File, inputs: &[Column], targets: usize) -> Self {
        let mut units = Self { is_unrecorded: Self::predate(file), ..Self::unseen(inputs.len() + targets) };
        let mut recorded = file.archive.reader().text(FIELD).unwrap_or_default().split(',');
        for (index, learnt) in units.learnt.iter_mut().enumerate() {
            let unit = recorded.next().unwrap_or_default();
            let is_unseen =
                unit == UNSEEN || inputs.get(index).is_some_and(|input| input.kind == Kind::Unknown);
            *learnt = (!is_unseen).then(|| unit.to_owned());
        }
        units
    }

    /// Whether the command wrote `file` before it kept units. Its data must still be read as it was then: with
    /// cells as they are stored, and with `NA` missing in every format.
    pub fn predate(file: &File) -> bool {
        let from = file.archive.reader();
        from.has("source.width") && !from.has(FIELD)
    }

    pub fn record(&self, file: &mut File) {
        if !self.is_unrecorded {
            let units: Vec<_> = self.learnt.iter().map(|unit| unit.as_deref().unwrap_or(UNSEEN)).collect();
            file.archive.writer().text(FIELD, &units.join(","));
        }
    }

    /// Checks the `number` that was read at `position` for column `index`, and gives it as the model takes it.
    #[inline]
    pub fn admit(
        &mut self,
        index: usize,
        name: &str,
        row: &Row,
        position: usize,
        number: f64,
    ) -> Result<f64> {
        let unit = row.unit(position);
        match self.learnt.get_mut(index) {
            None => Ok(number),
            Some(learnt @ None) => {
                *learnt = Some(unit.to_owned());
                Ok(number)
            }
            Some(Some(learnt)) if learnt == unit => Ok(number),
            Some(Some(learnt)) if !learnt.is_empty() && !unit.is_empty() => bail!(
                "`{name}` is in {unit} here, but was learnt in {learnt}; convert it to {learnt}, or train again"
            ),
            Some(Some(learnt)) => {
                // Whoever learnt from a sheet without its formats learnt 0.73 for 73%.
                let number = row.stored_number(position)?.unwrap_or(number);
                if !std::mem::replace(&mut self.is_noted[index], true) {
                    let written = row.raw(position).trim();
                    note(match learnt.as_str() {
                        "" => {
                            format!("the model has no unit for `{name}`, so `{written}` is read as {number}")
                        }
                        unit => format!(
                            "`{name}` was learnt in {unit}, so `{written}` is read as {number} {unit}"
                        ),
                    });
                }
                Ok(number)
            }
        }
    }
}
