//! Rows that other threads make ready for a trainer.

use std::sync::Arc;

use metacog::rows::Rows;

use crate::columns::schema::Schema;
use crate::columns::sketch::Sketch;
use crate::{Error, Trainer, Value};

/// What threads share to stage rows for one [`Trainer`]. Learning those gives the model that learning them one by one would.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::{Options, Trainer};
///
/// let mut trainer = Trainer::new(["road"], ["speed"], Options::default())?;
/// trainer.learn(&["dry".into()], &[80.5.into()])?;
/// let stager = trainer.stager();
/// let mut staged = stager.start();
/// assert!(stager.push(&mut staged, &["dry".into()], &[77.0.into()], 1.0));
/// assert!(!stager.push(&mut staged, &["wet".into()], &[60.0.into()], 1.0));
/// trainer.learn_staged(staged)?;
/// assert_eq!(trainer.rows_taken(), 2);
/// # Ok::<(), seqcog::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Stager<'a> {
    schema: &'a Schema,
    identity: &'a Arc<()>,
}

/// Rows that wait for [`Trainer::learn_staged`].
pub struct Staged {
    rows: Rows,
    sketch: Sketch,
    /// That of the trainer whose numbers for levels and labels the rows have.
    identity: Arc<()>,
    row: Vec<f64>,
}

impl Stager<'_> {
    /// No rows yet.
    pub fn start(self) -> Staged {
        let (rows, identity) = (Rows::new(self.schema.width()), self.identity.clone());
        Staged { rows, sketch: Sketch::default(), identity, row: Vec::new() }
    }

    /// Adds a row, and says whether it could. One with a new level or label, no target or a fault is for [`Trainer::learn`].
    pub fn push(self, staged: &mut Staged, inputs: &[Value<'_>], targets: &[Value<'_>], weight: f64) -> bool {
        let is_familiar = Arc::ptr_eq(self.identity, &staged.identity)
            && self.schema.read_familiar(inputs, targets, weight, &mut staged.row);
        if is_familiar {
            staged.rows.push(&staged.row);
            staged.sketch.add(inputs.iter().chain(targets));
        }
        is_familiar
    }
}

impl Trainer {
    /// Lets other threads do the work of taking rows in.
    pub fn stager(&self) -> Stager<'_> {
        Stager { schema: &self.context.schema, identity: &self.identity }
    }

    /// Takes rows that were staged for this trainer. It may have taken others since.
    pub fn learn_staged(&mut self, staged: Staged) -> Result<(), Error> {
        self.take_staged(staged, |_| Ok(()))
    }

    /// The same, calling `before_row` before each.
    pub(super) fn take_staged(
        &mut self,
        mut staged: Staged,
        mut before_row: impl FnMut(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !Arc::ptr_eq(&self.identity, &staged.identity) {
            return Err(Error::StagedForAnother);
        }
        self.context.census.sketch.merge(&staged.sketch);
        for at in 0..staged.rows.len() {
            before_row(self)?;
            let row = staged.rows.place(at, 0);
            self.context.schema.enrol(row, self.rows_taken() + 1);
            self.take(row)?;
        }
        Ok(())
    }
}
