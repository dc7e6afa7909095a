//! A model in the format of another program.
//!
//! ```
//! # mod seqcog { pub use {::export, pipeline::*}; }
//! use seqcog::export::{Format, export};
//! use seqcog::{Options, Trainer};
//!
//! let mut trainer = Trainer::new(["grams"], ["price"], Options::learner("scorecard"))?;
//! for grams in (0..100).map(f64::from) {
//!     trainer.learn(&[grams.into()], &[(grams / 10.0).into()])?;
//! }
//! let file = export(&trainer.finish()?, Format::Fll, "pricing")?;
//! assert!(String::from_utf8(file)?.contains("InputVariable: grams"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod budget;
mod c;
mod formula;
mod fuzzy;
mod graph;
mod names;
mod onnx;

use pipeline::Model;

pub use self::budget::{BudgetError, train_within};
use self::formula::Formula;

/// Every exported file has this near its start.
pub const MARK: &str = "Exported by seqcog";

/// What to write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One C99 header.
    C,
    /// The Open Neural Network Exchange format.
    Onnx,
    /// The FuzzyLite Language.
    Fll,
    /// The fuzzy inference system file of MATLAB and Octave.
    Fis,
}

impl Format {
    /// Each format after its name.
    pub const ALL: &[(&str, Self)] =
        &[("c", Self::C), ("onnx", Self::Onnx), ("fll", Self::Fll), ("fis", Self::Fis)];
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match Self::ALL.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(&(_, format)) => Ok(format),
            None => refuse(format!(
                "there is no format `{name}`; choose one of {}",
                pipeline::text::listed(Self::ALL.iter().map(|format| format.0))
            )),
        }
    }
}

/// Why a model cannot be written in a format.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot export this model: {0}")]
pub struct Error(String);

fn refuse<T>(reason: impl ToString) -> Result<T, Error> {
    Err(Error(reason.to_string()))
}

/// The bytes of a file that computes what `model` does, under this `name`.
pub fn export(model: &Model, format: Format, name: &str) -> Result<Vec<u8>, Error> {
    if model.lagged().is_some() {
        return refuse(
            "it has lags, which the file would lack; learn it with `train`, or with `stream --no-lags`",
        );
    } else if !model.machines().is_empty() {
        return refuse("it is a fleet, with a model for each machine; learn one machine's rows alone");
    }
    Ok(match format {
        Format::C => c::header(&Formula::of(model)?, name).into_bytes(),
        Format::Onnx => onnx::model(&Formula::of(model)?, name),
        Format::Fll => fuzzy::System::of(model, name)?.to_fll().into_bytes(),
        Format::Fis => fuzzy::System::of(model, name)?.to_fis()?.into_bytes(),
    })
}

/// About the most bytes of code and tables that [`Format::C`] compiles to, with `-Os` for a Cortex-M4. The maths library is not counted.
pub fn compiled_size(model: &Model) -> Result<usize, Error> {
    Ok(c::size(&Formula::of(model)?))
}
