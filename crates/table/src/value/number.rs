//! Numbers as people and spreadsheets write them.

use std::fmt::{Display, LowerExp, Write};
use std::ops::Range;

use std::borrow::Cow;

use super::Readings;

/// Units that may stand beside each number of a column, or in a row below the header.
const UNITS: &str = "% ‰ $ € £ ¥ ₹ USD EUR GBP CHF ° °C °F ℃ kg g mg t lb lbs oz km m cm mm µm nm ft mi ms s sec \
                     min h l L ml mL Hz kHz MHz V mV kV mA W kW MW Wh kWh MWh Pa hPa kPa MPa bar mbar psi ppm \
                     rpm dB km/h m/s mph m² m³ kB MB GB";

pub(crate) fn is_unit(text: &str) -> bool {
    UNITS.split(' ').any(|unit| unit == text)
}

/// The one spelling of a unit that has several.
fn usual_spelling(unit: &'static str) -> &'static str {
    match unit {
        "USD" => "$",
        "EUR" => "€",
        "GBP" => "£",
        "℃" => "°C",
        "lbs" => "lb",
        "sec" => "s",
        "L" => "l",
        "mL" => "ml",
        other => other,
    }
}

/// Moves the decimal point to the right. Multiplying would make 7.000000000000001 of 0.07.
pub(crate) fn shift_point(number: f64, places: i32) -> f64 {
    let shift = |(digits, exponent): (&str, &str)| {
        format!("{digits}e{}", exponent.parse::<i32>().ok()? + places).parse().ok()
    };
    format!("{number:e}").split_once('e').and_then(shift).unwrap_or(number)
}

/// The common case, quickly: an optional minus and at most 15 digits with one `mark` among them.
/// The digits and the power of ten are then both exact, so their quotient is correctly rounded.
#[inline]
pub(crate) fn read_plain(cell: &[u8], mark: Option<u8>) -> Option<f64> {
    const POWERS_OF_TEN: [f64; 16] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    let unsigned = cell.strip_prefix(b"-").unwrap_or(cell);
    if unsigned.len() > 15 {
        return None;
    }
    let (mut digits, mut decimals) = (0_i64, None);
    for (position, &byte) in unsigned.iter().enumerate() {
        if byte.is_ascii_digit() {
            digits = digits * 10 + i64::from(byte - b'0');
        } else if Some(byte) == mark && decimals.is_none() {
            decimals = Some(unsigned.len() - position - 1);
        } else {
            return None;
        }
    }
    let size = digits as f64 / POWERS_OF_TEN[decimals.unwrap_or(0)];
    (unsigned.len() > usize::from(decimals.is_some())).then_some(if unsigned.len() < cell.len() {
        -size
    } else {
        size
    })
}

/// A cell that is a number under at least one decimal mark. It may be infinite.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Numeral {
    /// With a decimal point, and with a decimal comma.
    pub readings: Readings,
    /// The unit beside it in its usual spelling, or nothing.
    pub unit: &'static str,
}

impl Numeral {
    pub fn read(cell: &str) -> Option<Self> {
        if let Ok(value) = cell.parse::<f64>() {
            let with_comma = if cell.contains('.') { read_unsigned(cell, ',', '.') } else { Some(value) };
            let readings = Readings([Some(value), with_comma.map(|size| size.copysign(value))]);
            return (!value.is_nan()).then_some(Self { readings, unit: "" });
        }
        if cell.len() > 100 || !cell.contains(char::is_numeric) {
            return None;
        }
        let cell = plain_characters(cell);
        let (outer_minus, rest) = strip_sign(&cell);
        let (unit, rest) = strip_unit(rest)?;
        let (inner_minus, digits) = if rest.len() < cell.len() && unit.is_empty() || outer_minus {
            (false, rest)
        } else {
            strip_sign(rest)
        };
        if digits.starts_with(['+', '-']) {
            return None;
        }
        let sign = if outer_minus || inner_minus { -1.0 } else { 1.0 };
        let sizes = [read_unsigned(digits, '.', ','), read_unsigned(digits, ',', '.')];
        let readings = Readings(sizes.map(|size| size.map(|size| sign * size)));
        (sizes != [None, None]).then_some(Self { readings, unit })
    }
}

/// Replaces typographic and full-width characters by their ASCII counterparts.
fn plain_characters(cell: &str) -> Cow<'_, str> {
    if cell.is_ascii() {
        return Cow::Borrowed(cell);
    }
    let plain = |c: char| match c {
        '\u{2212}' | '\u{2013}' => '-',
        '\u{2019}' => '\'',
        '\u{ff01}'..='\u{ff5e}' => char::from((u32::from(c) - 0xfee0) as u8),
        _ if c.is_whitespace() => ' ',
        _ => c,
    };
    cell.chars().map(plain).collect()
}

/// Takes off a sign, which accountants also write as `(5)` or `5-`, and says whether it was a minus.
fn strip_sign(text: &str) -> (bool, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix('-').or_else(bracketed).or_else(|| text.strip_suffix('-')) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Takes off a currency before the number or a unit after it. `None` if any other word is there.
fn strip_unit(text: &str) -> Option<(&'static str, &str)> {
    let is_outside = |c: char| !c.is_ascii_digit() && !".,+-()".contains(c);
    let (after_prefix, before_suffix) =
        (text.trim_start_matches(is_outside), text.trim_end_matches(is_outside));
    let (prefix, suffix) = (&text[..text.len() - after_prefix.len()], &text[before_suffix.len()..]);
    let (written, rest) = match (prefix.trim(), suffix.trim()) {
        ("", "") => return Some(("", text)),
        ("", unit) => (unit, before_suffix),
        (currency @ ("$" | "€" | "£" | "¥" | "₹" | "USD" | "EUR" | "GBP" | "CHF"), "") => {
            (currency, after_prefix)
        }
        _ => return None,
    };
    UNITS.split(' ').find(|unit| *unit == written).map(|unit| (usual_spelling(unit), rest))
}

/// The size of a number whose decimal mark is `mark`, and whose thousands may be set off by `group`,
/// a space or an apostrophe.
fn read_unsigned(text: &str, mark: char, group: char) -> Option<f64> {
    let text = text.trim_start_matches(['+', '-']);
    let (whole, rest) = text.split_at(text.find([mark, 'e', 'E']).unwrap_or(text.len()));
    let separators = [group, ' ', '\''];
    if rest.contains(separators) || !whole.chars().all(|c| c.is_ascii_digit() || separators.contains(&c)) {
        return None;
    }
    if let Some(separator) = whole.chars().find(|c| separators.contains(c))
        && (rest.contains(['e', 'E']) || !is_grouped(whole, separator))
    {
        return None;
    }
    let digits = whole.chars().filter(char::is_ascii_digit);
    digits.chain(rest.chars().map(|c| if c == mark { '.' } else { c })).collect::<String>().parse().ok()
}

/// Whether digits are grouped in threes, or with commas as in India: 12,34,567.
fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(separator).map(str::len);
    let (first, last) = (groups.next().unwrap_or(0), groups.next_back());
    let all = |size: usize| (1..=size).contains(&first) && groups.clone().all(|length| length == size);
    whole.chars().all(|c| c.is_ascii_digit() || c == separator)
        && !whole.starts_with('0')
        && last == Some(3)
        && (all(3) || separator == ',' && all(2))
}

/// As [`read_plain`] for the `cell` of a row's `text`, but only up to eight characters after any minus. Those are
/// read as one word, with no branch on their number.
#[inline]
pub(crate) fn read_short(text: &[u8], cell: Range<usize>, mark: u8) -> Option<f64> {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    const POWERS_OF_TEN: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let is_negative = text.get(cell.start) == Some(&b'-');
    let length = cell.len().checked_sub(is_negative.into()).filter(|length| (1..=8).contains(length))?;
    // Each byte is now a digit's value, with zeros before the first.
    let word = u64::from_le_bytes(*text[..cell.end].last_chunk()?) ^ (EACH * 0x30);
    let word = word & (u64::MAX << (8 * (8 - length)));
    let others = (((word & (EACH * 0x7f)) + EACH * 0x76) | word) & (EACH * 0x80);
    let (mut digits, mut decimals) = (word, 0);
    if others != 0 {
        let at = others.trailing_zeros() as usize / 8;
        if !others.is_power_of_two() || (word >> (8 * at)) as u8 != mark ^ 0x30 || length == 1 {
            return None;
        }
        let before = (1 << (8 * at)) - 1;
        (digits, decimals) = ((word & before) << 8 | word & !(before << 8 | 0xff), 7 - at);
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let size = f64::from((fours as u32) * 10_000 + (fours >> 32) as u32) / POWERS_OF_TEN[decimals];
    Some(f64::from_bits(size.to_bits() | u64::from(is_negative) << 63))
}

/// Appends a real number in its shortest form, so that an `f32` of 0.1 stays 0.1.
pub(crate) fn spell<T: Display + LowerExp + zmij::Float + Into<f64> + Copy>(
    text: &mut String,
    real: T,
) -> std::fmt::Result {
    // Here `zmij` writes no exponent, and is several times as fast as `Display`.
    const USUAL: Range<f64> = 1e-4..1e7;
    let size = real.into().abs();
    if USUAL.contains(&size) {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format_finite(real);
        text.write_str(digits.strip_suffix(".0").unwrap_or(digits))
    } else if size == 0.0 || (1e-7..1e21).contains(&size) {
        write!(text, "{real}")
    } else {
        write!(text, "{real:e}")
    }
}

#[test]
fn short_cells_read_as_they_do_byte_by_byte() {
    let mut found = 0;
    for length in 0..=10 {
        for mut code in (0..6_usize.pow(length)).step_by(1 + 6_usize.pow(length) / 20_011) {
            let mut text = b"-1,2.3;x".to_vec();
            for _ in 0..length {
                text.push(b"097.-:"[code % 6]);
                code /= 6;
            }
            let (cell, short) = (&text[8..], read_short(&text, 8..text.len(), b'.'));
            let plain =
                read_plain(cell, Some(b'.')).filter(|_| cell.strip_prefix(b"-").unwrap_or(cell).len() <= 8);
            assert_eq!(short.map(f64::to_bits), plain.map(f64::to_bits), "{:?}", str::from_utf8(cell));
            found += usize::from(short.is_some());
        }
    }
    assert!(found > 1000);
}
