//! Dates in a pattern of Java's `SimpleDateFormat`, which is what a date attribute declares.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

/// The pattern letters that are read.
const LETTERS: &str = "yMdDEHkhKamsSzZX";
/// A year of two digits is in the 1900s from here on. Java looks 20 years ahead of the day on which it runs,
/// but a file must read the same on any day.
const FIRST_SHORT_YEAR: i32 = 50;

pub(super) struct Pattern {
    pub written: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Literal(char),
    /// A letter, and how many times it is repeated.
    Field(char, usize),
}

/// What a cell has said so far.
#[derive(Default)]
struct Fields {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
    day_of_year: Option<i16>,
    hour: Option<i8>,
    is_afternoon: bool,
    minute: i8,
    second: i8,
    nanosecond: i32,
    offset: Option<Offset>,
}

impl Pattern {
    /// `None` if it has a letter that is not read, or cannot mean what it says: `yyyy-mm-dd` has no month.
    pub fn new(written: &str) -> Option<Self> {
        let (mut pieces, mut is_quoted, mut characters) = (Vec::new(), false, written.chars().peekable());
        while let Some(c) = characters.next() {
            if c == '\'' && characters.next_if_eq(&c).is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !c.is_ascii_alphabetic() {
                pieces.push(Piece::Literal(c));
            } else {
                LETTERS.contains(c).then_some(())?;
                pieces.push(Piece::Field(c, 1 + std::iter::from_fn(|| characters.next_if_eq(&c)).count()));
            }
        }
        let has = |letters: &str| {
            pieces.iter().any(|piece| matches!(piece, Piece::Field(c, _) if letters.contains(*c)))
        };
        let is_sound = has("yMDHkhK") && (has("M") || !has("d")) && (has("HkhK") || !has("m"));
        is_sound.then(|| Self { written: written.to_owned(), pieces })
    }

    /// The cell in ISO form, to the precision of the pattern; `None` if it does not fit.
    pub fn to_iso(&self, mut cell: &str) -> Option<String> {
        let mut fields = Fields::default();
        for (index, &piece) in self.pieces.iter().enumerate() {
            cell = match piece {
                Piece::Literal(c) => cell.strip_prefix(c)?,
                Piece::Field(letter, count) if "EazZX".contains(letter) || letter == 'M' && count > 2 => {
                    fields.read_word(letter, cell.trim_start())?
                }
                Piece::Field(letter, count) => {
                    // The count is a width only where nothing parts two numbers, as in `yyyyMMdd`.
                    let abuts = matches!(self.pieces.get(index + 1), Some(Piece::Field(next, _)) if !"EazZX".contains(*next));
                    let cell = cell.trim_start();
                    let length = cell.bytes().take_while(u8::is_ascii_digit).count();
                    let (digits, rest) = cell.split_at(if abuts { length.min(count) } else { length });
                    fields.set_number(letter, count, digits)?;
                    rest
                }
            };
        }
        cell.is_empty().then(|| fields.to_iso())?
    }
}

impl Fields {
    fn set_number(&mut self, letter: char, count: usize, digits: &str) -> Option<()> {
        let number: i32 = digits.parse().ok()?;
        let within = |least, most| i8::try_from(number).ok().filter(|number| (least..=most).contains(number));
        match letter {
            'y' if count <= 2 && digits.len() == 2 => {
                self.year = Some(number as i16 + if number < FIRST_SHORT_YEAR { 2000 } else { 1900 });
            }
            'y' => self.year = Some(number.try_into().ok()?),
            'M' => self.month = Some(within(1, 12)?),
            'd' => self.day = Some(within(1, 31)?),
            'D' => self.day_of_year = Some(number.try_into().ok()?),
            'H' => self.hour = Some(within(0, 23)?),
            'k' => self.hour = Some(within(1, 24)? % 24),
            'h' => self.hour = Some(within(1, 12)? % 12),
            'K' => self.hour = Some(within(0, 11)?),
            'm' => self.minute = within(0, 59)?,
            's' => self.second = within(0, 59)?,
            // Java counts milliseconds, but those who write `SSSSSS` mean a fraction.
            _ => {
                self.nanosecond =
                    number.checked_mul(10_i32.pow(9_usize.checked_sub(digits.len().max(3))? as u32))?
            }
        }
        Some(())
    }

    /// Reads a name or a zone, and returns what follows.
    fn read_word<'a>(&mut self, letter: char, cell: &'a str) -> Option<&'a str> {
        let formats: &[&str] = match letter {
            'M' => &["%B", "%b"],
            'E' => &["%A", "%a"],
            'a' => &["%p"],
            _ => &["GMT%:z", "%:z", "%z", "%:::z", "GMT", "UTC", "Z"],
        };
        let (read, length) =
            formats.iter().find_map(|format| BrokenDownTime::parse_prefix(format, cell).ok())?;
        match letter {
            'M' => self.month = read.month(),
            'E' => {}
            'a' => self.is_afternoon = cell.starts_with(['P', 'p']),
            _ => self.offset = read.offset().or(Some(Offset::UTC)),
        }
        cell.get(length..)
    }

    fn to_iso(&self) -> Option<String> {
        let mut date =
            Date::new(self.year.unwrap_or(1970), self.month.unwrap_or(1), self.day.unwrap_or(1)).ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day).build().ok()?;
        }
        let has_day = self.day.is_some() || self.day_of_year.is_some();
        let Some(hour) = self.hour else {
            let format = if has_day {
                "%F"
            } else if self.month.is_some() {
                "%Y-%m"
            } else {
                "%Y"
            };
            return Some(date.strftime(format).to_string());
        };
        let hour = if self.is_afternoon { hour % 12 + 12 } else { hour };
        let time = Time::new(hour, self.minute, self.second, self.nanosecond).ok()?;
        Some(match self.offset {
            None if !has_day && self.year.is_none() => time.to_string(),
            None => format!("{date}T{time}"),
            Some(offset) => {
                offset.to_timestamp(date.to_datetime(time)).ok()?.display_with_offset(offset).to_string()
            }
        })
    }
}
