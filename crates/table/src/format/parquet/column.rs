//! A Parquet column's values as cells.

use std::sync::{Mutex, PoisonError};

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::page::PageReader;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::period::Period;
use crate::Kind;
use crate::format::packed::{push_moment, push_number, push_real, push_text};
use crate::record::{Form, Record};

/// In nanoseconds.
pub(super) const SECOND: i128 = 1_000_000_000;
pub(super) const DAY: i128 = 86_400 * SECOND;

/// The values that are decoded before their size is looked at.
const STEP_ROWS: usize = 128;

/// What a column's stored values stand for.
#[derive(Debug, Clone)]
pub(super) enum Meaning {
    Number,
    Unsigned,
    /// An integer with this many decimals.
    Decimal(i32),
    Half,
    /// Ticks of this many nanoseconds, since 1970 or since midnight.
    Moment(i128),
    Clock(i128),
    /// Likewise since 1970 UTC, to be told as the time in a zone.
    Zoned(i128, TimeZone),
    /// Likewise, to be told in seconds.
    Duration(i128),
    Period(Period),
    Text,
}

impl Meaning {
    /// `None` for what is not one plain value in each row.
    pub fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType as Old;
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        (column.max_rep_level() == 0).then_some(())?;
        Some(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(stamp)), ..) => Self::Moment(tick(&stamp.unit)),
            (Some(LogicalType::Time(time)), ..) => Self::Clock(tick(&time.unit)),
            (Some(LogicalType::Float16), ..) => Self::Half,
            // It holds only nulls here, but another part of a folder may hold anything.
            (Some(LogicalType::Unknown), ..) => Self::Text,
            (_, Old::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (_, Old::DATE, _) => Self::Moment(DAY),
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Moment(1_000_000),
            (_, Old::TIMESTAMP_MICROS, _) => Self::Moment(1_000),
            (_, Old::TIME_MILLIS, _) => Self::Clock(1_000_000),
            (_, Old::TIME_MICROS, _) => Self::Clock(1_000),
            (_, Old::UINT_32 | Old::UINT_64, _) => Self::Unsigned,
            (.., Type::INT96) => Self::Moment(1),
            (.., Type::BOOLEAN | Type::BYTE_ARRAY) => Self::Text,
            (.., Type::FIXED_LEN_BYTE_ARRAY) => return None,
            _ => Self::Number,
        })
    }

    /// Text is left to the sample, since it may hold dates or numbers as in any CSV file.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Text => None,
            Self::Moment(_) | Self::Clock(_) | Self::Zoned(..) | Self::Period(_) => Some(Kind::Time),
            _ => Some(Kind::Number),
        }
    }

    fn push_integer(&self, record: &mut Record, value: i128) {
        let after = |tick: i128| {
            let nanoseconds = value.checked_mul(tick)?;
            Some(SignedDuration::new((nanoseconds / SECOND).try_into().ok()?, (nanoseconds % SECOND) as i32))
        };
        let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
        match *self {
            Self::Decimal(scale @ 1..=76) => {
                let digits = format!("{:01$}", value.unsigned_abs(), scale as usize + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale as usize);
                push_number(record, format_args!("{}{whole}.{fraction}", if value < 0 { "-" } else { "" }));
            }
            Self::Moment(tick)
                if let Some(moment) = after(tick).and_then(|span| epoch.checked_add(span).ok()) =>
            {
                push_moment(record, moment);
            }
            Self::Clock(tick)
                if let Some(time) = after(tick).and_then(|span| Time::midnight().checked_add(span).ok()) =>
            {
                push_text(record, time);
            }
            Self::Zoned(tick, ref zone)
                if let Some(instant) = after(tick).and_then(|span| Timestamp::from_duration(span).ok()) =>
            {
                match zone.iana_name() {
                    Some(_) => push_text(record, instant.to_zoned(zone.clone())),
                    None => push_text(record, instant.display_with_offset(zone.to_offset(instant))),
                }
            }
            Self::Duration(tick) => push_real(record, value as f64 / (SECOND / tick) as f64),
            Self::Period(period) if let Some(text) = period.spell(value) => record.push(&text),
            Self::Number if value.abs() < 1 << f64::MANTISSA_DIGITS => record.push_value(value as i64 as f64),
            _ => push_number(record, value),
        }
    }

    fn push_bytes(&self, record: &mut Record, bytes: &[u8]) {
        match (self, bytes) {
            (Self::Half, &[low, high]) => push_real(record, half::f16::from_le_bytes([low, high]).to_f64()),
            (Self::Decimal(_), [first, ..]) => {
                let sign = i128::from(first.cast_signed() >> 7);
                match bytes
                    .iter()
                    .try_fold(sign, |value, &byte| Some(value.checked_mul(256)? | i128::from(byte)))
                {
                    Some(value) => self.push_integer(record, value),
                    None => record.push("a decimal of more than 38 digits"),
                }
            }
            _ => record.push_as(&String::from_utf8_lossy(bytes), Form::Literal),
        }
    }
}

/// One column of a row group.
pub(super) trait Values: Send + Sync {
    /// Drops the first `used` rows, and decodes more until it has those `wanted` or so many `bytes`.
    fn decode(&mut self, used: usize, wanted: usize, bytes: usize) -> Result<()>;
    /// How many it has. An error leaves it those before the fault.
    fn rows(&self) -> usize;
    /// Appends the value of one of those to its row.
    fn push(&self, row: usize, record: &mut Record);
}

pub(super) fn values(column: ColumnDescPtr, pages: Box<dyn PageReader>, meaning: Meaning) -> Box<dyn Values> {
    let is_unsigned = matches!(meaning, Meaning::Unsigned);
    let (stored, chunk) = (column.physical_type(), (column, pages));
    match stored {
        Type::BOOLEAN => batch::<BoolType>(chunk, |row, truth| push_text(row, truth)),
        Type::FLOAT => batch::<FloatType>(chunk, |row, &real| push_real(row, real)),
        Type::DOUBLE => batch::<DoubleType>(chunk, |row, &real| {
            if real.is_finite() { row.push_value(real) } else { push_real(row, real) }
        }),
        Type::INT32 if is_unsigned => batch::<Int32Type>(chunk, |row, n| push_number(row, n.cast_unsigned())),
        Type::INT64 if is_unsigned => batch::<Int64Type>(chunk, |row, n| push_number(row, n.cast_unsigned())),
        Type::INT32 => batch::<Int32Type>(chunk, move |row, &n| meaning.push_integer(row, n.into())),
        Type::INT64 => batch::<Int64Type>(chunk, move |row, &n| meaning.push_integer(row, n.into())),
        Type::INT96 => batch::<Int96Type>(chunk, move |row, time| {
            meaning.push_integer(row, i128::from(time.to_micros()) * 1_000)
        }),
        Type::BYTE_ARRAY => {
            batch::<ByteArrayType>(chunk, move |row, value| meaning.push_bytes(row, value.data()))
        }
        Type::FIXED_LEN_BYTE_ARRAY => {
            batch::<FixedLenByteArrayType>(chunk, move |row, value| meaning.push_bytes(row, value.data()))
        }
    }
}

struct Batch<T: DataType, P> {
    /// The lock is never taken. It only lets threads share the cells.
    reader: Mutex<ColumnReaderImpl<T>>,
    /// The definition level of a row that has a value.
    present: i16,
    cells: Vec<Option<T::T>>,
    /// Appends one value to a row.
    push: P,
}

fn batch<T: DataType<T: Sync>>(
    (column, pages): (ColumnDescPtr, Box<dyn PageReader>),
    push: impl Fn(&mut Record, &T::T) + Send + Sync + 'static,
) -> Box<dyn Values> {
    let (present, reader) = (column.max_def_level(), ColumnReaderImpl::<T>::new(column, pages));
    Box::new(Batch { reader: Mutex::new(reader), present, cells: Vec::new(), push })
}

impl<T: DataType<T: Sync>, P: Fn(&mut Record, &T::T) + Send + Sync> Values for Batch<T, P> {
    fn decode(&mut self, used: usize, wanted: usize, bytes: usize) -> Result<()> {
        let size = |value: &T::T| value.as_bytes().len();
        let reader = self.reader.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.cells.drain(..used);
        let mut held: usize = self.cells.iter().flatten().map(size).sum();
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        while self.cells.len() < wanted && held < bytes {
            let rows = STEP_ROWS.min(wanted - self.cells.len());
            if reader.read_records(rows, Some(&mut levels), None, &mut values)?.0 < rows {
                return Err(ParquetError::EOF("a column is shorter than its row group".into()));
            }
            held += values.iter().map(size).sum::<usize>();
            if values.len() == rows {
                self.cells.extend(values.drain(..).map(Some));
            } else {
                let mut values = values.drain(..);
                self.cells
                    .extend(levels.iter().map(|&level| (level == self.present).then(|| values.next())?));
            }
            levels.clear();
        }
        Ok(())
    }

    fn rows(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    fn push(&self, row: usize, record: &mut Record) {
        match &self.cells[row] {
            Some(value) => (self.push)(record, value),
            None => record.push(""),
        }
    }
}
