//! Signed counts of rows by their hash, for [`Overlap`](crate::Overlap).

use std::borrow::Borrow;

use learner::{Error, Reader, Writer};

use crate::Value;

const COUNTERS: usize = 256;

/// Each counter wraps, and is read as signed. There are none until a row is added.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Sketch(Vec<u32>);

/// One step of a hash that is the same on every machine.
fn stir(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

/// The hash of some cells, however their numbers are spelled. It is the same on every machine and in every release.
pub fn hash_of<'a>(cells: impl IntoIterator<Item = impl Borrow<Value<'a>>>) -> u64 {
    let mut hash = 0;
    for value in cells {
        hash = match *value.borrow() {
            Value::Number(number) | Value::Written(number, _) | Value::Time(number) if !number.is_nan() => {
                stir(hash, (number + 0.0).to_bits())
            }
            Value::Text(text) => stir_text(hash, text.trim()),
            _ => hash,
        };
        hash = stir(hash, 1);
    }
    hash
}

fn stir_text(hash: u64, text: &str) -> u64 {
    match text.parse::<f64>() {
        Ok(number) => stir(hash, (number + 0.0).to_bits()),
        Err(_) => text.bytes().fold(hash, |hash, byte| stir(hash, byte.into())),
    }
}

impl Sketch {
    pub fn add<'a>(&mut self, cells: impl IntoIterator<Item = &'a Value<'a>>) {
        let hash = hash_of(cells);
        self.0.resize(COUNTERS, 0);
        let counter = &mut self.0[hash as usize % COUNTERS];
        *counter = counter.wrapping_add_signed(if hash >> 63 == 0 { 1 } else { -1 });
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours = ours.wrapping_add(*theirs));
    }

    /// The same with no more than `count` counters, which is 0 or a power of two.
    pub fn folded(&self, count: usize) -> Self {
        let mut folded = Self::default();
        self.0.chunks(count.max(1)).filter(|_| count > 0).for_each(|part| folded.merge(&Self(part.to_vec())));
        folded
    }

    pub fn counters(&self) -> Vec<f64> {
        self.0.iter().map(|&counter| f64::from(counter as i32)).collect()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.singles("sketch", &self.counters());
    }

    /// A file of format 1 has none.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let counters = if from.has("sketch") { from.all_reals("sketch")? } else { Vec::new() };
        from.ensure("sketch", counters.len() <= COUNTERS, "is too long")?;
        Ok(Self(counters.into_iter().map(|counter| counter as i32 as u32).collect()))
    }
}
