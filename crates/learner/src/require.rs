//! Checks for settings. Each also refuses NaN.

use core::fmt::Display;
use core::ops::RangeInclusive;

use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// The most memory, in bytes, that any one learner may ask for.
pub const MAX_STATE_BYTES: u64 = 800_000_000;

/// Refuses `value` unless `holds`. `allowed` completes the sentence "`name` must be …".
pub fn that(
    name: &'static str,
    value: impl Display,
    holds: bool,
    allowed: impl Display,
) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Parameter { name, allowed: allowed.to_string(), value: value.to_string() })
    }
}

/// A finite number above 0.
pub fn positive(name: &'static str, value: f64) -> Result<(), Error> {
    that(name, value, value > 0.0 && value.is_finite(), "above 0")
}

/// A finite number, 0 or above.
pub fn non_negative(name: &'static str, value: f64) -> Result<(), Error> {
    that(name, value, value >= 0.0 && value.is_finite(), "0 or above")
}

/// A factor in (0, 1].
pub fn fraction(name: &'static str, value: f64) -> Result<(), Error> {
    that(name, value, value > 0.0 && value <= 1.0, "above 0 and at most 1")
}

/// A value in a closed range.
pub fn within<T: PartialOrd + Display>(
    name: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    that(name, &value, range.contains(&value), format_args!("from {} to {}", range.start(), range.end()))
}

/// Refuses a state of `reals` numbers if it is over [`MAX_STATE_BYTES`], and blames `setting`.
///
/// The count is a float so that the caller's products cannot overflow.
pub fn fits_in_memory(setting: &'static str, reals: f64) -> Result<(), Error> {
    match (8.0 * reals) as u64 {
        needed if needed > MAX_STATE_BYTES => {
            Err(Error::TooLarge { setting, needed, limit: MAX_STATE_BYTES })
        }
        _ => Ok(()),
    }
}
