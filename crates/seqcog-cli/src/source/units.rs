//! The unit that each column was learnt in, so that `5 lb` is not taken for `5 kg`.

use anyhow::{Result, bail, ensure};
use seqcog::file::File;
use seqcog::{Column, Kind, Model};
use table::Row;

use crate::output::note;

const FIELD: &str = "source.units";
/// Stands in a file for a column that has had no number yet.
const UNSEEN: &str = "?";

/// A percentage and its fraction are told apart by so many first numbers, each off by at least this factor.
const OFF_SCALE: (u8, f64) = (3, 30.0);
const ON_SCALE: u8 = u8::MAX;

/// For the inputs and then the targets. The default checks nothing.
#[derive(Debug, Clone, Default)]
pub struct Units {
    /// Empty for bare numbers. `None` until the column's first number.
    learnt: Vec<Option<String>>,
    /// Whether a note has said that only one of the model and the data has a unit.
    is_noted: Vec<bool>,
    /// See [`Units::predate`].
    is_unrecorded: bool,
    /// The largest size that the model saw in each input, where that is known.
    largest: Vec<f64>,
    /// How many of a column's numbers have been of another scale, with none before that was not.
    off_scale: Vec<u8>,
}

impl Units {
    /// To start learning.
    pub fn unseen(columns: usize) -> Self {
        Self {
            learnt: vec![None; columns],
            is_noted: vec![false; columns],
            off_scale: vec![0; columns],
            ..Self::default()
        }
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

    pub fn know_sizes(&mut self, model: &Model) {
        let largest = |input| model.range(input).map_or(f64::NAN, |(low, high)| low.abs().max(high.abs()));
        self.largest = (0..model.inputs().len()).map(largest).collect();
    }

    pub fn record(&self, file: &mut File) {
        if !self.is_unrecorded {
            let units: Vec<_> = self.learnt.iter().map(|unit| unit.as_deref().unwrap_or(UNSEEN)).collect();
            file.archive.writer().text(FIELD, &units.join(","));
        }
    }

    /// Whether a column's numbers need no look, since they have the unit that they were learnt in.
    #[inline]
    pub fn is_as_learnt(&self, index: usize, unit: &str) -> bool {
        self.learnt
            .get(index)
            .is_none_or(|learnt| learnt.as_ref().is_some_and(|learnt| is_same(learnt, unit)))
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
            Some(Some(learnt)) if is_same(learnt, unit) => Ok(number),
            Some(Some(learnt)) if !learnt.is_empty() && !unit.is_empty() => bail!(
                "`{name}` is in {unit} here, but was learnt in {learnt}; convert it to {learnt}, or train again"
            ),
            Some(Some(learnt)) => {
                // Whoever learnt from a sheet without its formats learnt 0.73 for 73%.
                let number = row.stored_number(position)?.unwrap_or(number);
                let off_scale = &mut self.off_scale[index];
                if (learnt == "%" || unit == "%") && number != 0.0 && *off_scale != ON_SCALE {
                    let ratio = self.largest.get(index).map_or(1.0, |largest| largest / number.abs());
                    *off_scale =
                        if ratio.max(ratio.recip()) > OFF_SCALE.1 { *off_scale + 1 } else { ON_SCALE };
                    ensure!(
                        *off_scale != OFF_SCALE.0,
                        "`{name}` seems to be a percentage on one side and a fraction on the other: it is {number} here, and the model saw up to {}; write it as it was in training",
                        self.largest[index]
                    );
                }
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

/// Most units are empty, and glibc's `memcmp` takes some 100 ns over an empty string's dangling pointer.
#[inline]
fn is_same(learnt: &str, unit: &str) -> bool {
    learnt.len() == unit.len() && (unit.is_empty() || learnt == unit)
}
