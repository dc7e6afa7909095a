//! The fixed-width ASCII fields at the start of a file.

use std::io::Read;
use std::ops::Range;
use std::str::FromStr;

use super::{MAX_RECORD_BYTES, MICROVOLTS, Signal, Units};
use crate::{Error, MAX_SAMPLE};

/// The size of the header's fixed part, and of each signal's part.
const BLOCK_BYTES: usize = 256;

pub(super) struct Header {
    pub bytes: u64,
    pub records: usize,
    pub record_seconds: f64,
    pub record_bytes: usize,
    /// EDF+D, whose records need not follow on from each other.
    pub may_have_breaks: bool,
    pub signals: Vec<Signal>,
    /// Where in a record the annotation signals lie.
    pub annotations: Vec<Range<usize>>,
}

impl Header {
    /// `length` is that of the whole file.
    pub fn read(input: &mut impl Read, length: u64, units: Units) -> Result<Self, Error> {
        let require_length = |expected: u64| {
            (length >= expected).then_some(()).ok_or(Error::CutOff { expected, found: length })
        };
        let mut fixed = Vec::new();
        input.take(BLOCK_BYTES as u64).read_to_end(&mut fixed)?;
        if !fixed.starts_with(b"0    ") {
            return Err(Error::NotEdf);
        }
        require_length(BLOCK_BYTES as u64)?;
        let count = number(&fixed[252..256], "number of signals", |&count: &usize| count > 0)?;
        let bytes = BLOCK_BYTES * (count + 1);
        number(&fixed[184..192], "length", |&written: &usize| written == bytes)?;
        let record_seconds =
            number(&fixed[244..252], "record duration", |seconds| (1e-9..1e9).contains(seconds))?;
        require_length(bytes as u64)?;
        let mut fields = vec![0; BLOCK_BYTES * count];
        input.read_exact(&mut fields)?;

        let (mut signals, mut annotations, mut record_bytes) = (Vec::new(), Vec::new(), 0);
        for index in 0..count {
            // Each field is given for all signals in turn.
            let field = |start: usize, width: usize| &fields[start * count + index * width..][..width];
            let samples =
                number(field(216, 8), "number of samples in a record", |&samples: &usize| samples > 0)?;
            let place = record_bytes..record_bytes + 2 * samples;
            record_bytes = place.end;
            if record_bytes > MAX_RECORD_BYTES {
                return Err(Error::TooLarge("bytes in a data record", MAX_RECORD_BYTES));
            }
            let label = text(field(0, 16));
            if label == "EDF Annotations" {
                annotations.push(place);
                continue;
            }
            let limit =
                |start, name| number(field(start, 8), name, |value: &f64| value.abs() < MAX_SAMPLE.sqrt());
            let (physical_low, physical_high) =
                (limit(104, "physical minimum")?, limit(112, "physical maximum")?);
            let digital_low = limit(120, "digital minimum")?;
            let digital_high = number(field(128, 8), "digital maximum", |high: &f64| {
                (1.0..1e9).contains(&(high - digital_low))
            })?;
            let unit = text(field(96, 8));
            let is_known = units == Units::Current || ["V", "mV", "nV"].contains(&&*unit);
            let factor = microvolts_in(&unit).filter(|_| is_known);
            let (unit, factor) = (factor.map_or(unit, |_| MICROVOLTS.into()), factor.unwrap_or(1.0));
            let scale = factor * (physical_high - physical_low) / (digital_high - digital_low);
            let offset = factor * physical_low - scale * digital_low;
            let factor = if units == Units::Current { factor } else { 1.0 };
            let rate = samples as f64 / record_seconds;
            signals.push(Signal { label, unit, rate, place, scale, offset, factor, moves_in_steps: false });
        }

        // A recorder that was not stopped properly leaves the number of records at −1.
        let records = match number(&fixed[236..244], "number of records", |&records: &i64| records >= -1)? {
            -1 => (length - bytes as u64) / record_bytes as u64,
            records => records.unsigned_abs(),
        };
        require_length(bytes as u64 + records * record_bytes as u64)?;
        let may_have_breaks = fixed[192..].starts_with(b"EDF+D");
        Ok(Self {
            bytes: bytes as u64,
            records: records as usize,
            record_seconds,
            record_bytes,
            may_have_breaks,
            signals,
            annotations,
        })
    }
}

/// `None` unless the unit is a multiple of the volt. Recorders write them in any case, since no signal is in megavolts.
fn microvolts_in(unit: &str) -> Option<f64> {
    let unit = unit.to_lowercase();
    let prefix = ["volts", "volt", "v"].iter().find_map(|name| unit.strip_suffix(name))?;
    match prefix.trim() {
        "" => Some(1e6),
        "m" | "milli" => Some(1e3),
        // The last is Latin-1's µ, read as UTF-8.
        "u" | "micro" | "µ" | "μ" | "\u{fffd}" => Some(1.0),
        "n" | "nano" => Some(1e-3),
        _ => None,
    }
}

fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field).trim_matches([' ', '\0']).to_owned()
}

/// Some recorders write a decimal comma. The format allows no separator of thousands, so it is not in doubt.
fn number<T: FromStr>(field: &[u8], name: &'static str, is_valid: impl Fn(&T) -> bool) -> Result<T, Error> {
    let value = text(field);
    value.replace(',', ".").parse().ok().filter(is_valid).ok_or(Error::DamagedHeader { field: name, value })
}
