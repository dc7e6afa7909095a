//! Constant arrays, each in the smallest type that holds it exactly.

use std::collections::HashMap;
use std::fmt::Write;

/// Each with its bytes, and its least and greatest value.
const WHOLE_TYPES: [(&str, usize, f32, f32); 4] = [
    ("unsigned char", 1, 0.0, 255.0),
    ("signed char", 1, -127.0, 127.0),
    ("short", 2, -32767.0, 32767.0),
    ("unsigned short", 2, 0.0, 65535.0),
];

pub fn literal(value: f32) -> String {
    match value {
        _ if value.is_nan() => "NAN".into(),
        _ if value.is_sign_negative() => format!("({value:?}f)"),
        _ => format!("{value:?}f"),
    }
}

#[derive(Clone)]
pub struct Table {
    name: String,
    /// The power of two that its entries are multiples of, if they are stored as whole numbers.
    step: Option<f32>,
}

impl Table {
    pub fn at(&self, place: &str) -> String {
        match self.step {
            None => format!("{}[{place}]", self.name),
            Some(1.0) => format!("(float){}[{place}]", self.name),
            Some(step) => format!("((float){}[{place}] * {})", self.name, literal(step)),
        }
    }
}

#[derive(Default)]
pub struct Tables {
    pub prefix: String,
    pub text: String,
    pub bytes: usize,
    names: HashMap<String, String>,
}

impl Tables {
    pub fn of_reals(&mut self, values: &[f32]) -> Table {
        let step = (0..=24)
            .map(|halvings| 0.5_f32.powi(halvings))
            .find(|step| values.iter().all(|value| (value / step).fract() == 0.0));
        let fits = |&(.., low, high): &(_, _, f32, f32)| {
            step.is_some_and(|step| values.iter().all(|value| (low..=high).contains(&(value / step))))
        };
        match WHOLE_TYPES.into_iter().find(fits).zip(step) {
            Some(((kind, bytes, ..), step)) => Table {
                name: self.add(kind, bytes, values.iter().map(|value| ((value / step) as i32).to_string())),
                step: Some(step),
            },
            None => Table {
                name: self.add(
                    "float",
                    4,
                    values.iter().map(|&value| literal(value).replace(['(', ')'], "")),
                ),
                step: None,
            },
        }
    }

    /// The name of a table of doubles.
    pub fn of_doubles(&mut self, values: &[f64]) -> String {
        self.add("double", 8, values.iter().map(|value| format!("{value:?}")))
    }

    /// The one of some `counts` at a `place`, as an `int`.
    pub fn count(&mut self, counts: impl IntoIterator<Item = usize>, place: &str) -> String {
        let counts = Vec::from_iter(counts);
        let (first, most) = (counts[0], counts.iter().copied().max().unwrap_or(0));
        if first == most && counts.iter().all(|&count| count == first) {
            return first.to_string();
        } else if counts.iter().copied().eq(first..first + counts.len()) {
            return format!("({first} + {place})");
        }
        let (kind, bytes) = WHOLE_TYPES
            .into_iter()
            .find(|kind| most as f32 <= kind.3)
            .map_or(("int", 4), |kind| (kind.0, kind.1));
        format!("{}[{place}]", self.add(kind, bytes, counts.iter().map(usize::to_string)))
    }

    fn add(&mut self, kind: &str, bytes: usize, entries: impl Iterator<Item = String>) -> String {
        let entries = Vec::from_iter(entries);
        let lines =
            Vec::from_iter(entries.chunks((32 / bytes).min(20)).map(|line| line.join(", "))).join(",\n    ");
        let name = format!("{}_table{}", self.prefix, self.names.len());
        let add = || {
            _ = writeln!(self.text, "static const {kind} {name}[{}] = {{\n    {lines}\n}};", entries.len());
            self.bytes += (bytes * entries.len()).next_multiple_of(4);
            name
        };
        self.names.entry(format!("{kind}{lines}")).or_insert_with(add).clone()
    }
}
