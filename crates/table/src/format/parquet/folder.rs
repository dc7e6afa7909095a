//! A folder of Parquet files as one table, as Spark, Dask and pandas write it.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use walkdir::{DirEntry, WalkDir};

use super::Parquet;
use crate::ahead::Ahead;
use crate::error::excerpt;
use crate::format::{Container, Input};
use crate::record::{Form, Record};
use crate::source::{Opened, Source};
use crate::{Error, Options, Problem};

/// What Hive names the folder of the rows whose key is null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(in crate::format) fn open(
    root: &Path,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Opened, Error> {
    let paths = parts(root)?;
    let first = paths.first().ok_or(Problem::Unsupported("the folder holds no Parquet files"))?;
    let part = Part::open(root, first, options, notes)?;
    if let Some((key, _)) = part.keys.first() {
        notes
            .push(format!("keys in the names of folders, such as `{}`, are the first columns", excerpt(key)));
    }
    let keys = part.keys.iter().map(|(key, _)| (key.clone(), None));
    let columns = keys.chain(part.file.columns()).collect();
    let names = part.names().map(str::to_owned).collect();
    let folder =
        Folder { root: root.into(), paths, options: options.clone(), names, part, done: 0, rows_before: 0 };
    Ok(Opened::named(folder, columns))
}

/// The files in the order of their numbers. Writers mark what is not data with a leading `_` or `.`.
fn parts(root: &Path) -> Result<Vec<PathBuf>, Error> {
    if root.join("_delta_log").exists() {
        let advice = "this is a Delta table, whose files also hold deleted rows; export it as plain Parquet";
        return Err(Problem::Unsupported(advice).into());
    }
    let is_data = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['_', '.']) || name.contains('=')
    };
    let walk = WalkDir::new(root)
        .follow_links(true)
        .sort_by_key(|entry| padded(&entry.file_name().to_string_lossy()));
    let mut paths = Vec::new();
    for entry in walk.into_iter().filter_entry(is_data) {
        let entry = entry.map_err(io::Error::from)?;
        paths.extend(entry.file_type().is_file().then(|| entry.into_path()));
    }
    Ok(paths)
}

/// A name that sorts `part.2` before `part.10`.
fn padded(name: &str) -> String {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let pad = |run: &[u8]| match String::from_utf8_lossy(run) {
        digits if run[0].is_ascii_digit() => format!("{digits:0>20}"),
        text => text.into_owned(),
    };
    runs.map(pad).collect()
}

struct Part {
    file: Parquet,
    /// From the folders above it that are named `key=value`.
    keys: Vec<(String, String)>,
}

impl Part {
    fn open(root: &Path, path: &Path, options: &Options, notes: &mut Vec<String>) -> Result<Self, Error> {
        let mut open = || {
            let mut input = Input::open(path)?;
            if input.unpack()? != Container::Parquet {
                let advice = "this is not Parquet, and only Parquet is read by the folder; move it out, or name one file";
                return Err(Problem::Unsupported(advice).into());
            }
            Parquet::open(input, options, notes)
        };
        let file = open().map_err(|error: Error| error.in_file(&path.display().to_string()))?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
        let keys = folders
            .filter_map(|folder| folder.to_str()?.split_once('='))
            .map(|(key, value)| {
                (decode(key), if value == NULL_PARTITION { String::new() } else { decode(value) })
            })
            .filter(|(key, _)| file.leaves.iter().all(|leaf| leaf.name != *key))
            .collect();
        Ok(Self { file, keys })
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.keys
            .iter()
            .map(|(key, _)| key.as_str())
            .chain(self.file.leaves.iter().map(|leaf| leaf.name.as_str()))
    }

    /// Puts the columns in the order of `names`, or else gives a name that stands in the way.
    fn arrange(&mut self, names: &[String]) -> Result<(), String> {
        let agrees = |part: &Self| part.names().eq(names.iter().map(String::as_str));
        if !agrees(self) {
            let places: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
            self.keys.sort_by_key(|(key, _)| places.get(key.as_str()).copied());
            self.file.leaves.sort_by_key(|leaf| places.get(leaf.name.as_str()).copied());
        }
        if agrees(self) {
            return Ok(());
        }
        let (own, wanted): (HashSet<_>, HashSet<_>) =
            (self.names().collect(), names.iter().map(String::as_str).collect());
        Err(excerpt(
            own.symmetric_difference(&wanted).min().or(own.iter().min()).copied().unwrap_or_default(),
        ))
    }
}

struct Folder {
    root: PathBuf,
    paths: Vec<PathBuf>,
    options: Options,
    /// The first part's columns.
    names: Vec<String>,
    part: Part,
    /// The parts before this one, and their rows.
    done: usize,
    rows_before: u64,
}

impl Source for Folder {
    fn read(&mut self, record: &mut Record, notes: &mut Vec<String>) -> Result<bool, Error> {
        let name = |part: usize| self.paths[part].display().to_string();
        while !self.part.file.read(record, notes).map_err(|error| error.in_file(&name(self.done)))? {
            let Some(path) = self.paths.get(self.done + 1) else { return Ok(false) };
            (self.done, self.rows_before) = (self.done + 1, self.rows_before + self.part.file.place);
            // The first part's notes stand for all.
            self.part = Part::open(&self.root, path, &self.options, &mut Vec::new())?;
            self.part.arrange(&self.names).map_err(|column| {
                Error::from(Problem::OtherColumns { first: name(0), column }).in_file(&name(self.done))
            })?;
        }
        record.line += self.rows_before;
        prepend(&self.part.keys, record);
        Ok(true)
    }

    fn progress(&self) -> Option<f64> {
        Some((self.done as f64 + self.part.file.progress()?) / self.paths.len() as f64)
    }

    fn ahead(&mut self, most_rows: usize) -> Option<Ahead<'_>> {
        let (keys, before) = (&self.part.keys, self.rows_before);
        let Ahead { bounds, read } = self.part.file.ahead(most_rows)?;
        let read = move |place: u64, record: &mut Record| {
            let (next, is_plain) = read(place - before, record);
            prepend(keys, record);
            (before + next, is_plain)
        };
        Some(Ahead { bounds: bounds.iter().map(|bound| before + bound).collect(), read: Box::new(read) })
    }

    fn place(&self) -> Option<u64> {
        Some(self.rows_before + self.part.file.place)
    }

    fn pass(&mut self, place: u64, rows: u64) -> u64 {
        self.rows_before + self.part.file.pass(place - self.rows_before, rows)
    }
}

fn prepend(keys: &[(String, String)], record: &mut Record) {
    keys.iter().for_each(|(_, value)| record.push_as(value, Form::Literal));
    record.spans.rotate_right(keys.len());
}
