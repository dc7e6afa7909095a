use std::collections::{HashMap, VecDeque};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::error::excerpt;
use crate::format::{self, Input, Progress};
use crate::limits::{SAMPLE_BYTES, SAMPLE_ROWS};
use crate::record::Record;
use crate::row::{Dialect, Style};
use crate::source::{Opened, Source};
use crate::survey::Survey;
use crate::{Column, Error, Kind, Options, PlainRows, Row, Stretch, escape_controls};

/// A file, or a pipe, read one [`Row`] at a time.
pub struct Table {
    source: Box<dyn Source>,
    /// The rows that were sampled, with the errors among them, to be handed over first.
    sample: VecDeque<Result<Record, Error>>,
    has_ended: bool,
    survey: Survey,
    dialect: Arc<Dialect>,
    columns: Vec<Column>,
    has_header: bool,
    notes: Vec<String>,
    progress: Option<Progress>,
    is_whole: bool,
}

impl Table {
    /// Opens a file, a folder of Parquet files, or standard input for `-`, and samples its first rows.
    ///
    /// # Errors
    /// The file cannot be read, is empty, is past a [limit](crate::limits) or is not valid in its format.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        if path == Path::new("-") {
            return Self::from_reader(std::io::stdin(), "standard input", options);
        }
        let name = path.display().to_string();
        let table = if path.is_dir() {
            let mut notes = Vec::new();
            format::open_folder(path, options, &mut notes)
                .map(|opened| Self::new(opened, &name, options, notes))
        } else {
            Input::open(path).and_then(|input| Self::from_input(input, &name, options))
        };
        table.map_err(|error| error.in_file(&name))
    }

    /// As [`Table::open`], from any bytes. Messages call them `name`.
    pub fn from_reader(
        reader: impl Read + Send + 'static,
        name: &str,
        options: &Options,
    ) -> Result<Self, Error> {
        Self::from_input(Input::stream(reader), name, options).map_err(|error| error.in_file(name))
    }

    fn from_input(input: Input, name: &str, options: &Options) -> Result<Self, Error> {
        let progress = input.progress();
        let options = &Options { live: options.live && progress.is_none(), ..options.clone() };
        let mut notes = Vec::new();
        let opened = format::open(input, options, &mut notes)?;
        let table = Self::new(opened, name, options, notes);
        Ok(Self { is_whole: table.is_whole || progress.is_some(), progress, ..table })
    }

    fn new(opened: Opened, name: &str, options: &Options, mut notes: Vec<String>) -> Self {
        let names = unique_names(opened.columns.iter().map(|(name, _)| name.as_str()), &mut notes);
        let mut table = Self {
            is_whole: opened.source.progress().is_some(),
            source: opened.source,
            sample: VecDeque::new(),
            has_ended: false,
            survey: Survey::new(opened.columns.iter().map(|&(_, kind)| kind), options, opened.presume_point),
            columns: names.iter().map(|name| Column { name: name.clone(), kind: Kind::Unknown }).collect(),
            dialect: Arc::new(Dialect {
                file: name.to_owned(),
                styles: vec![Style::default(); names.len()],
                names,
                na: options.na,
            }),
            has_header: opened.has_header,
            notes,
            progress: None,
        };
        table.take_sample();
        table.settle();
        table
    }

    fn take_sample(&mut self) {
        let (mut record, mut bytes) = (Record::default(), 0);
        while !self.has_ended && bytes < SAMPLE_BYTES {
            let rows = self.sample.len();
            if rows > 0
                && (!self.source.is_ready() || rows.is_multiple_of(SAMPLE_ROWS) && !self.survey.is_in_doubt())
            {
                break;
            }
            match self.read_source(&mut record) {
                Ok(false) => {}
                Ok(true) => {
                    self.survey.observe(&record);
                    self.sample.push_back(Ok(record.clone()));
                }
                Err(error) => self.sample.push_back(Err(error)),
            }
            bytes += record.bytes();
        }
        // A lone row that may be a total is all there is to go by.
        if let (true, [Ok(only)]) = (self.has_ended, self.sample.make_contiguous())
            && only.is_doubtful
        {
            self.survey.observe(&Record { is_doubtful: false, ..only.clone() });
        }
    }

    fn settle(&mut self) {
        self.survey.settle(&mut self.columns, &mut Arc::make_mut(&mut self.dialect).styles, &mut self.notes);
        self.escape_notes(0);
    }

    fn escape_notes(&mut self, first: usize) {
        self.notes[first..].iter_mut().for_each(|note| *note = escape_controls(note).into_owned());
    }

    fn read_source(&mut self, record: &mut Record) -> Result<bool, Error> {
        let noted = self.notes.len();
        let result = self.source.read(record, &mut self.notes);
        self.escape_notes(noted);
        self.has_ended = result.as_ref().map_or_else(|error| !error.is_bad_row(), |more| !more);
        result.map_err(|error| error.in_file(&self.dialect.file))
    }

    /// Whether the next row can be read without waiting on a live input.
    pub fn is_ready(&self) -> bool {
        !self.sample.is_empty() || self.source.is_ready()
    }

    /// Reads the next row into `row`, reusing its buffers. Returns `false` at the end.
    /// Then, and after an error, `row` is left empty.
    ///
    /// # Errors
    /// After an error that [`is_bad_row`](Error::is_bad_row), reading can go on. Any other ends the table.
    pub fn read_row(&mut self, row: &mut Row) -> Result<bool, Error> {
        let result = self.fill(row);
        if !matches!(result, Ok(true)) {
            row.record.clear(0);
        }
        result
    }

    #[inline]
    fn fill(&mut self, row: &mut Row) -> Result<bool, Error> {
        if let Some(sampled) = self.sample.pop_front() {
            row.record = sampled?;
        } else if self.has_ended || !self.read_source(&mut row.record)? {
            return Ok(false);
        } else if self.survey.observe(&row.record) {
            self.settle();
        }
        if !Arc::ptr_eq(&row.dialect, &self.dialect) {
            row.dialect = Arc::clone(&self.dialect);
        }
        Ok(true)
    }

    /// Reads some of a file's rows ahead, on the threads of the caller's rayon pool if it is in one.
    ///
    /// `gather` is called once for each stretch of at most `most_rows` rows, and may give up on it. For each that is
    /// returned, [read rows](Table::read_row) while the table [is before](Table::is_before) it, and then try to [pass](Table::pass) it.
    /// Read a row before the next call. There are none for a pipe, nor for formats other than delimited text and Parquet.
    pub fn read_ahead<T: Send>(
        &mut self,
        most_rows: usize,
        gather: impl Fn(&mut PlainRows<'_>) -> Option<T> + Sync,
    ) -> Vec<Stretch<T>> {
        let (survey, can) = (&self.survey, self.is_whole && self.place().is_some());
        let Some(ahead) = can.then(|| self.source.ahead(most_rows.max(1))).flatten() else {
            return Vec::new();
        };
        ahead.then(|record| !survey.could_learn_from(record)).stretches(&self.dialect, gather)
    }

    fn place(&self) -> Option<u64> {
        self.source.place().filter(|_| self.sample.is_empty() && !self.has_ended)
    }

    /// Whether there are rows to read before the `stretch`.
    pub fn is_before<T>(&self, stretch: &Stretch<T>) -> bool {
        self.place().is_none_or(|place| place < stretch.places.start)
    }

    /// Passes over a stretch, and gives the line of its first row and what was gathered. Each further row is on the next line.
    ///
    /// It stays where it is if the rows before have reached into the stretch, or have settled how a column is written.
    pub fn pass<T>(&mut self, stretch: Stretch<T>) -> Option<(u64, T)> {
        let holds =
            self.place() == Some(stretch.places.start) && Arc::ptr_eq(&stretch.dialect, &self.dialect);
        let gathered = stretch.gathered.filter(|_| holds)?;
        Some((self.source.pass(stretch.places.end, stretch.rows), gathered))
    }

    /// Whether no row will ever have to be waited for, as on a pipe.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// The columns, in the file's order.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// Whether the names come from the file. If not, they only stand for positions.
    pub fn has_header(&self) -> bool {
        self.has_header
    }

    /// What was assumed or left out, in lines that are safe to print. Reading may add to them.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The share of a file that has been read, from 0 to 1; `None` for text from a pipe.
    pub fn progress(&self) -> Option<f64> {
        self.source.progress().or_else(|| self.progress.as_ref().map(Progress::share))
    }
}

/// Names the unnamed columns by position, and numbers the repeats of a name: `x`, `x_2`.
fn unique_names<'a>(written: impl Iterator<Item = &'a str> + Clone, notes: &mut Vec<String>) -> Vec<String> {
    // For each name in use, how many columns have asked for it.
    let mut claims: HashMap<String, usize> = written.clone().map(|name| (name.to_lowercase(), 0)).collect();
    let mut first_renamed = None;
    let name_column = |(index, written): (usize, &str)| {
        let stem = if written.is_empty() { format!("column{}", index + 1) } else { written.to_owned() };
        loop {
            let claim = claims.entry(stem.to_lowercase()).or_default();
            *claim += 1;
            if *claim == 1 {
                return stem;
            }
            let name = format!("{stem}_{claim}");
            if let std::collections::hash_map::Entry::Vacant(free) = claims.entry(name.to_lowercase()) {
                free.insert(1);
                first_renamed.get_or_insert_with(|| (excerpt(&stem), excerpt(&name)));
                return name;
            }
        }
    };
    let names = written.enumerate().map(name_column).collect();
    if let Some((stem, name)) = first_renamed {
        notes.push(format!("several columns are named `{stem}`; repeats are numbered, as in `{name}`"));
    }
    names
}
