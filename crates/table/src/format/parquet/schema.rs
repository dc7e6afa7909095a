//! Which of a file's columns are read, and as what: by Parquet's types, and by what Arrow and pandas add to them.

use std::collections::{HashMap, HashSet};

use jiff::fmt::temporal::DateTimeParser;
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use super::column::Meaning;
use super::period::Period;
use super::{FORMAT, arrow};
use crate::error::excerpt;
use crate::format::packed::invalid;
use crate::limits::MAX_COLUMNS;
use crate::{Error, Kind, Options, Problem};

/// A column that is read.
pub(super) struct Leaf {
    /// Its position in the file.
    pub index: usize,
    pub name: String,
    pub meaning: Meaning,
    pub kind: Option<Kind>,
}

/// By a column's dotted path.
pub(super) type Hints = HashMap<String, Hint>;

pub(super) enum Hint {
    Category,
    Zone(String),
    /// In ticks of this many nanoseconds, unless the column's own type has a unit.
    Duration(i128),
    /// With this frequency.
    Period(String),
}

/// pandas stores its index last, where it would be taken for the target. Here it comes first, as in pandas' CSV.
pub(super) fn leaves(
    file: &FileMetaData,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Leaf>, Error> {
    let schema = file.schema_descr();
    if schema.num_columns() > MAX_COLUMNS {
        return Err(Problem::TooManyColumns.into());
    }
    let stored = |key: &str| file.key_value_metadata()?.iter().find(|pair| pair.key == key)?.value.as_deref();
    let pandas: Value = stored("pandas").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let listed_index: HashSet<&str> = elements(&pandas["index_columns"]).filter_map(Value::as_str).collect();
    let mut hints: Hints = elements(&pandas["columns"]).filter_map(pandas_hint).collect();
    if let Some(encoded) = stored("ARROW:schema") {
        // pandas' account goes stale when a table is cast, but only it tells of periods.
        hints.retain(|_, hint| matches!(hint, Hint::Period(_)));
        hints.extend(arrow::hints(encoded).ok_or_else(|| invalid(FORMAT, "its Arrow schema is damaged"))?);
    }

    let (mut index, mut others, mut left_out) = (Vec::new(), Vec::new(), None);
    for (position, column) in schema.columns().iter().enumerate() {
        let path = column.path().string();
        let Some(meaning) = Meaning::of(column) else {
            left_out.get_or_insert(path);
            continue;
        };
        let mut leaf = Leaf { index: position, name: path.trim().to_owned(), kind: meaning.kind(), meaning };
        if let Some(hint) = hints.get(&path) {
            leaf.refine(hint, options, notes);
        }
        let is_unnamed = path.starts_with("__index_level_") || path == "__null_dask_index__";
        if !is_unnamed && !listed_index.contains(path.as_str()) || schema.num_columns() == 1 {
            others.push(leaf);
        } else if !is_unnamed || options.expected_columns.contains(&path) {
            index.push(leaf);
        } else if leaf.kind == Some(Kind::Time) && !options.drops_unnamed_dates {
            index.push(Leaf { name: "index".into(), ..leaf });
        }
    }
    index.append(&mut others);
    if index.is_empty() {
        return Err(Problem::Unsupported("no column holds plain numbers, times or text").into());
    }
    if let Some(first) = left_out {
        notes.push(format!(
            "columns of lists, maps or binary data are left out, such as `{}`",
            excerpt(&first)
        ));
    }
    Ok(index)
}

/// The name, start and step of an index that pandas stores only as a range, if it has a name.
pub(super) fn named_range(file: &FileMetaData) -> Option<(String, i64, i64)> {
    let pandas = file.key_value_metadata()?.iter().find(|pair| pair.key == "pandas")?.value.as_deref()?;
    let range = &serde_json::from_str::<Value>(pandas).ok()?["index_columns"][0];
    let [start, stop, step] = ["start", "stop", "step"].map(|key| range[key].as_i64());
    let (start, stop, step) = (start?, stop?, step?);
    // The range goes stale when another program filters the rows.
    let steps = (stop.checked_sub(start)? as f64 / step as f64).ceil();
    (steps == file.num_rows() as f64).then_some((range["name"].as_str()?.trim().to_owned(), start, step))
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn pandas_hint(column: &Value) -> Option<(String, Hint)> {
    let stored_as = column["numpy_type"].as_str()?;
    let hint = if let Some(frequency) = stored_as.strip_prefix("period[") {
        Hint::Period(frequency.trim_end_matches(']').into())
    } else if stored_as.starts_with("timedelta64") {
        Hint::Duration(1)
    } else if column["pandas_type"] == "categorical" {
        Hint::Category
    } else {
        Hint::Zone(column["metadata"]["timezone"].as_str()?.into())
    };
    Some((column["field_name"].as_str().or(column["name"].as_str())?.into(), hint))
}

impl Leaf {
    fn refine(&mut self, hint: &Hint, options: &Options, notes: &mut Vec<String>) {
        let name = excerpt(&self.name);
        self.meaning = match (hint, &self.meaning) {
            (Hint::Category, _) if self.kind != Some(Kind::Time) => return self.kind = Some(Kind::Text),
            (Hint::Zone(zone), &Meaning::Moment(tick)) => match DateTimeParser::new().parse_time_zone(zone) {
                Ok(zone) => Meaning::Zoned(tick, zone),
                Err(_) => {
                    return notes
                        .push(format!("`{name}` is read as UTC: its zone `{}` is unknown", excerpt(zone)));
                }
            },
            _ if options.as_stored => return,
            (Hint::Duration(_), &Meaning::Clock(tick)) | (&Hint::Duration(tick), Meaning::Number) => {
                Meaning::Duration(tick)
            }
            (Hint::Period(frequency), Meaning::Number) => match Period::meaning(frequency) {
                Some(meaning) => meaning,
                None => {
                    let frequency = excerpt(frequency);
                    return notes
                        .push(format!("`{name}` is read as a count: its period `{frequency}` is unknown"));
                }
            },
            _ => return,
        };
        self.kind = self.meaning.kind();
    }
}
