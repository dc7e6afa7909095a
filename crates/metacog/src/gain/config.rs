//! The settings, and how a limit in bytes is shared out.

use core::fmt;
use core::str::FromStr;

use learner::gain::GainNetwork;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Shape, Task, require};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Settings of the [`GainController`](super::GainController).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GainConfig {
    /// A hard limit on the state that is kept between rows.
    pub max_memory: ByteSize,
    /// The most units, if `max_memory` allows as many.
    pub max_units: usize,
    /// The most rows remembered, if `max_memory` allows as many.
    pub max_rows: usize,
    /// θ: scales the gain that a unit must bring. Higher gives a smaller network.
    pub unit_price: f64,
}

impl Default for GainConfig {
    fn default() -> Self {
        Self { max_memory: ByteSize(40_000_000), max_units: 1000, max_rows: 20_000, unit_price: 1.0 }
    }
}

/// The fewest rows and units worth running with.
const FEWEST_ROWS: usize = 16;
const FEWEST_UNITS: usize = 1;

/// A block holds at most one part in this many of the rows seen or remembered, so that the weights never lag far.
pub(super) const BLOCK_SHARE: usize = 16;

/// The most predictions kept for calibration: enough for a 95% interval to have 50 beyond it.
const MOST_RECORDS: usize = 1000;

/// Set aside for the structs themselves and the names in a saved state.
const OVERHEAD: usize = 1000;

/// The twentieths of `max_memory` that each part may take.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Shares {
    pub rows: f64,
    pub network: f64,
    pub predictions: f64,
}

impl Shares {
    pub const WHOLE: Self = Self { rows: 8.0, network: 11.0, predictions: 1.0 };

    /// The usual shares of a part of the limit.
    pub fn of_part(part: f64) -> Self {
        let Self { rows, network, predictions } = Self::WHOLE;
        Self { rows: part * rows, network: part * network, predictions: part * predictions }
    }

    /// The twentieths that are left over.
    pub fn spare(self) -> f64 {
        20.0 - self.rows - self.network - self.predictions
    }
}

/// So many twentieths of a limit, in bytes.
pub(super) fn twentieths(count: f64, limit: u64) -> usize {
    (count * ((limit as usize).saturating_sub(OVERHEAD) / 20) as f64) as usize
}

/// What the settings allow, for a network of some shape.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Limits {
    /// Rows remembered. Adding a class does not change it.
    pub rows: usize,
    /// Rows waiting to be learnt, beside those. Nor does it change this.
    pub block: usize,
    pub units: usize,
    /// Predictions kept for calibration.
    pub records: usize,
}

impl GainConfig {
    /// Checks the settings, and shares out the bytes.
    pub(super) fn limits(
        &self,
        network: &impl GainNetwork,
        outputs: usize,
        shares: Shares,
    ) -> Result<Limits, Error> {
        let most = require::MAX_STATE_BYTES;
        require::that(
            "max_memory",
            self.max_memory,
            self.max_memory.0 <= most,
            format_args!("at most {}", ByteSize(most)),
        )?;
        require::within("max_units", self.max_units, FEWEST_UNITS..=100_000)?;
        require::within("max_rows", self.max_rows, FEWEST_ROWS..=100_000_000)?;
        require::within("unit_price", self.unit_price, 1e-6..=1e6)?;

        let Shape { task, inputs, .. } = network.shape();
        let target = if task == Task::Classify { 1 } else { outputs };
        let within = |bytes: u64| {
            // The last word of a slot covers its flag, and its share of a block's lists of slots.
            let slots = twentieths(shares.rows, bytes) / (8 * (inputs + target + 2));
            let rows = (slots - slots.div_ceil(BLOCK_SHARE + 1)).min(self.max_rows);
            let units = network.units_within(twentieths(shares.network, bytes), outputs).min(self.max_units);
            // The records share with a row of outputs and the size of each class.
            let records = (twentieths(shares.predictions, bytes).saturating_sub(24 * outputs)
                / (8 * (outputs + target)))
                .min(MOST_RECORDS);
            (rows >= FEWEST_ROWS && units >= FEWEST_UNITS && records > 0).then_some(Limits {
                rows,
                block: rows / BLOCK_SHARE,
                units,
                records,
            })
        };
        within(self.max_memory.0).ok_or_else(|| {
            let mut sizes = (3..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
            let enough = ByteSize(sizes.find(|&bytes| within(bytes).is_some()).unwrap_or(u64::MAX));
            let allowed = format!("about {enough} or more for {inputs} inputs and {outputs} outputs");
            Error::Parameter { name: "max_memory", allowed, value: self.max_memory.to_string() }
        })
    }
}

/// A number of bytes. It reads from a plain number, or from text such as `100kB`, `1.5 MB` or `64MiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The number may have an exponent, which `bytesize` would take for the start of a unit.
        let number = text.trim().trim_end_matches(char::is_alphabetic);
        let unit = format!("1{}", &text.trim()[number.len()..]).parse::<bytesize::ByteSize>();
        match (number.trim().parse::<f64>(), unit) {
            (Ok(number @ 0.0..), Ok(unit)) => Ok(Self((number * unit.as_u64() as f64).round() as u64)),
            _ => Err("expected a size such as 100kB or 1MB, or a number of bytes".into()),
        }
    }
}

/// Exact, unlike `bytesize`, since a stored setting must read back the same.
impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(1_000_000_000, "GB"), (1_000_000, "MB"), (1000, "kB")];
        let (size, name) = units
            .into_iter()
            .find(|&(size, _)| self.0 >= size && self.0.is_multiple_of(size))
            .unwrap_or((1, "B"));
        write!(f, "{}{name}", self.0 / size)
    }
}

impl Serialize for ByteSize {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ByteSize {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a size such as 100kB or 1MB, or a number of bytes")]
        enum Written {
            Number(f64),
            Text(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(bytes) => bytes.to_string().parse(),
            Written::Text(text) => text.parse(),
        }
        .map_err(de::Error::custom)
    }
}
