//! Saved state, as a flat map from names to arrays.
//!
//! Live structs are never serialised: a binary codec cannot notice that one has changed, and would
//! skip the constructor's checks. Here every field goes by name, and every read states the length or
//! range that it expects, so a damaged or outdated state is an error and never a wrong model.
//!
//! ```
//! let mut archive = learner::Archive::default();
//! archive.writer().section("layer").reals("weights", &[0.5, -1.0]);
//! assert_eq!(archive.reader().section("layer").reals("weights", 2)?, [0.5, -1.0]);
//! assert!(archive.reader().section("layer").reals("weights", 3).is_err());
//! # Ok::<(), learner::Error>(())
//! ```

use alloc::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Error;
#[cfg(not(feature = "std"))]
use crate::prelude::*;

/// Named arrays. Any serde format can store one. Its serialised form is frozen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive(BTreeMap<Text, Field>);

/// Stored files number these variants by position: add new ones at the end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
enum Field {
    Whole(Vec<u64>),
    Reals(Vec<f64>),
    Singles(Vec<f32>),
    Text(Text),
}

/// A string that is read as a borrowed one, so that a codec checks its length before allocating.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl serde::de::Visitor<'_> for Visitor {
            type Value = Text;

            fn expecting(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.write_str("text")
            }

            fn visit_str<E>(self, text: &str) -> Result<Text, E> {
                Ok(Text(text.to_owned()))
            }
        }
        deserializer.deserialize_str(Visitor)
    }
}

impl Archive {
    /// An archive of whatever `save` writes.
    pub fn of(save: impl FnOnce(&mut Writer<'_>)) -> Self {
        let mut archive = Self::default();
        save(&mut archive.writer());
        archive
    }

    /// Writes at the top level.
    pub fn writer(&mut self) -> Writer<'_> {
        Writer { archive: self, prefix: String::new() }
    }

    /// Reads at the top level.
    pub fn reader(&self) -> Reader<'_> {
        Reader { archive: self, prefix: String::new() }
    }

    /// The size of the arrays in memory.
    pub fn bytes(&self) -> usize {
        let size = |field: &Field| match field {
            Field::Whole(values) => size_of_val(&values[..]),
            Field::Reals(values) => size_of_val(&values[..]),
            Field::Singles(values) => size_of_val(&values[..]),
            Field::Text(text) => text.0.len(),
        };
        self.0.values().map(size).sum()
    }

    /// The names of all fields, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(|name| name.0.as_str())
    }
}

/// Adds fields to an [`Archive`].
#[derive(Debug)]
pub struct Writer<'a> {
    archive: &'a mut Archive,
    prefix: String,
}

impl Writer<'_> {
    /// A writer whose names cannot clash with this one's.
    pub fn section(&mut self, name: &str) -> Writer<'_> {
        Writer { prefix: format!("{}{name}.", self.prefix), archive: self.archive }
    }

    /// Finite numbers.
    pub fn reals(&mut self, name: &str, values: &[f64]) {
        self.put(name, Field::Reals(values.to_vec()));
    }

    /// Finite numbers rounded to `f32`, at half the size. [`Reader::reals`] reads them.
    pub fn singles(&mut self, name: &str, values: &[f64]) {
        self.put(name, Field::Singles(values.iter().map(|&value| value as f32).collect()));
    }

    /// One finite number.
    pub fn real(&mut self, name: &str, value: f64) {
        self.reals(name, &[value]);
    }

    /// Sizes or indices.
    pub fn counts(&mut self, name: &str, values: impl IntoIterator<Item = usize>) {
        self.totals(name, values.into_iter().map(|value| value as u64));
    }

    /// Running totals, which may outgrow a small machine's `usize`.
    pub fn totals(&mut self, name: &str, values: impl IntoIterator<Item = u64>) {
        self.put(name, Field::Whole(values.into_iter().collect()));
    }

    /// One size or index.
    pub fn count(&mut self, name: &str, value: usize) {
        self.counts(name, [value]);
    }

    /// Any 64 bits, or a running total that [`Reader::total`] reads.
    pub fn bits(&mut self, name: &str, value: u64) {
        self.put(name, Field::Whole(vec![value]));
    }

    /// Yes or no.
    pub fn flag(&mut self, name: &str, value: bool) {
        self.bits(name, value.into());
    }

    /// Text.
    pub fn text(&mut self, name: &str, text: &str) {
        self.put(name, Field::Text(Text(text.to_owned())));
    }

    /// All of another archive, which [`Reader::to_archive`] gives back.
    pub fn archive(&mut self, archive: Archive) {
        archive.0.into_iter().for_each(|(name, field)| self.put(&name.0, field));
    }

    fn put(&mut self, name: &str, field: Field) {
        self.archive.0.insert(Text(format!("{}{name}", self.prefix)), field);
    }
}

/// Reads and checks the fields of an [`Archive`].
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    archive: &'a Archive,
    prefix: String,
}

impl<'a> Reader<'a> {
    /// Reads what [`Writer::section`] wrote.
    pub fn section(&self, name: &str) -> Self {
        Self { archive: self.archive, prefix: format!("{}{name}.", self.prefix) }
    }

    /// Whether the field was written.
    pub fn has(&self, name: &str) -> bool {
        self.field(name).is_ok()
    }

    /// Exactly `length` finite numbers.
    pub fn reals(&self, name: &str, length: usize) -> Result<Vec<f64>, Error> {
        let values = self.all_reals(name)?;
        self.check_length(name, values.len(), length).map(|()| values)
    }

    /// A copy of this section.
    pub fn to_archive(&self) -> Archive {
        let fields = self.archive.0.range(Text(self.prefix.clone())..);
        let within = |(name, field): (&Text, &Field)| {
            Some((Text(name.0.strip_prefix(&self.prefix)?.into()), field.clone()))
        };
        Archive(fields.map_while(within).collect())
    }

    /// However many finite numbers were written.
    pub fn all_reals(&self, name: &str) -> Result<Vec<f64>, Error> {
        let values = match self.field(name)? {
            Field::Reals(values) => values.clone(),
            Field::Singles(values) => values.iter().map(|&value| value.into()).collect(),
            _ => return Err(self.damaged(name, "is not a list of real numbers")),
        };
        self.ensure(name, values.iter().all(|value| value.is_finite()), "is not finite").map(|()| values)
    }

    /// Exactly `length` finite numbers above 0.
    pub fn positives(&self, name: &str, length: usize) -> Result<Vec<f64>, Error> {
        let values = self.reals(name, length)?;
        self.ensure(name, values.iter().all(|&value| value > 0.0), "is not above 0").map(|()| values)
    }

    /// One finite number.
    pub fn real(&self, name: &str) -> Result<f64, Error> {
        Ok(self.reals(name, 1)?[0])
    }

    /// Exactly `length` sizes or indices, none above `most`.
    pub fn counts(&self, name: &str, length: usize, most: usize) -> Result<Vec<usize>, Error> {
        let values = self.whole(name, length)?;
        self.ensure(name, values.iter().all(|&value| value <= most as u64), "is out of range")?;
        Ok(values.iter().map(|&value| value as usize).collect())
    }

    /// One size or index, at most `most`.
    pub fn count(&self, name: &str, most: usize) -> Result<usize, Error> {
        Ok(self.counts(name, 1, most)?[0])
    }

    /// Any 64 bits.
    pub fn bits(&self, name: &str) -> Result<u64, Error> {
        Ok(self.whole(name, 1)?[0])
    }

    /// A running total, such as rows seen, small enough that adding to it cannot overflow.
    pub fn total(&self, name: &str) -> Result<u64, Error> {
        Ok(self.totals(name, 1)?[0])
    }

    /// Exactly `length` such totals.
    pub fn totals(&self, name: &str, length: usize) -> Result<Vec<u64>, Error> {
        let totals = self.whole(name, length)?;
        self.ensure(name, totals.iter().all(|&total| total < 1 << 53), "is out of range")
            .map(|()| totals.to_vec())
    }

    /// Yes or no.
    pub fn flag(&self, name: &str) -> Result<bool, Error> {
        Ok(self.count(name, 1)? == 1)
    }

    /// Text.
    pub fn text(&self, name: &str) -> Result<&'a str, Error> {
        match self.field(name)? {
            Field::Text(text) => Ok(&text.0),
            _ => Err(self.damaged(name, "is not text")),
        }
    }

    /// Fails with "`name` `problem`" unless `holds`.
    pub fn ensure(&self, name: &str, holds: bool, problem: &str) -> Result<(), Error> {
        if holds { Ok(()) } else { Err(self.damaged(name, problem)) }
    }

    /// The error for a field that cannot be right.
    pub fn damaged(&self, name: &str, problem: impl ToString) -> Error {
        Error::Damaged { field: format!("{}{name}", self.prefix), problem: problem.to_string() }
    }

    fn whole(&self, name: &str, length: usize) -> Result<&'a [u64], Error> {
        match self.field(name)? {
            Field::Whole(values) => self.check_length(name, values.len(), length).map(|()| &values[..]),
            _ => Err(self.damaged(name, "is not a list of whole numbers")),
        }
    }

    fn check_length(&self, name: &str, found: usize, expected: usize) -> Result<(), Error> {
        if found == expected {
            Ok(())
        } else {
            Err(self.damaged(name, format!("has {found} values, not {expected}")))
        }
    }

    fn field(&self, name: &str) -> Result<&'a Field, Error> {
        self.archive
            .0
            .get(&Text(format!("{}{name}", self.prefix)))
            .ok_or_else(|| self.damaged(name, "is missing"))
    }
}
