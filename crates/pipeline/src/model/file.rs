//! Model and checkpoint files.
//!
//! ```text
//! magic (8 bytes) | format version (u32) | header length (u32) | JSON header | archive | CRC-32 (u32)
//! ```
//!
//! Integers are little-endian, and the checksum covers all that is before it. The archive is a
//! [`learner::Archive`] in bincode 2's standard encoding.

use std::io::{ErrorKind, Read};
use std::path::Path;

use learner::{Archive, Reader, Task, Writer};
use serde::{Deserialize, Serialize};

pub use super::storage::{Lock, first_bytes, replace};
use crate::columns::census::Census;
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::limits::{MAX_CLASSES, MAX_FILE_BYTES};
use crate::model::context::{Context, Duty};
use crate::registry::{self, Settings};
use crate::{Column, Error, Kind, Options, Order};

/// The line end shows up a transfer that took the file for text.
const MAGIC: &[u8; 8] = b"SEQCOG\r\n";

/// The format that this release writes.
pub const VERSION: u32 = 2;

/// Stands in a header where a learner's name would.
const MONITOR: &str = "residual monitor";

const CODEC: &str = "bincode-2";

/// Which kind of file it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    /// Predicts, and holds no buffer of training rows.
    Model,
    /// Holds all that is needed to go on learning, and serves as a model too.
    Checkpoint,
}

/// A model or checkpoint, in the form that is stored.
#[derive(Debug, Clone, PartialEq)]
pub struct File {
    header: HeaderV1,
    /// The numbers. A caller may add a section of its own, and will find it again after reading.
    pub archive: Archive,
}

/// Frozen: a change needs a new [`VERSION`] and a migration from this.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct HeaderV1 {
    contents: Contents,
    codec: String,
    learner: String,
    /// The settings that the caller gave.
    overrides: Settings,
    /// Every setting for each task that is still possible, so that a later change of defaults
    /// cannot alter a stored learner.
    settings: Vec<(Task, Settings)>,
    task: Option<Task>,
    seed: u64,
    order: String,
    balance: bool,
    keep_case: bool,
    clip: bool,
    not_identifiers: Vec<String>,
    columns: Vec<ColumnV1>,
    targets: Vec<String>,
    labels: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ColumnV1 {
    name: String,
    kind: Kind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    levels: Vec<String>,
}

const ORDERS: [(&str, Order); 3] =
    [("shuffled", Order::Shuffled), ("as-given", Order::AsGiven), ("live", Order::Live)];

impl File {
    pub(crate) fn new(contents: Contents, context: &Context, mut archive: Archive) -> Self {
        let Context { options, schema, census, settings, .. } = context;
        let words =
            |dictionary: &Dictionary| dictionary.spellings().iter().map(ToString::to_string).collect();
        let column = |(input, levels): (&Column, _)| ColumnV1 {
            name: input.name.clone(),
            kind: input.kind,
            levels: words(levels),
        };
        let order = ORDERS.iter().find(|(_, order)| *order == options.order).map_or("", |(name, _)| name);
        census.save(&mut archive.writer().section("census"));
        let header = HeaderV1 {
            contents,
            codec: CODEC.into(),
            learner: options.learner.clone(),
            overrides: options.settings.clone(),
            settings: settings
                .iter()
                .filter(|(task, _)| schema.task.is_none_or(|known| known == *task))
                .cloned()
                .collect(),
            task: schema.task,
            seed: options.seed,
            order: order.into(),
            balance: options.balance,
            keep_case: options.keep_case,
            clip: options.clip,
            not_identifiers: options.not_identifiers.clone(),
            columns: schema.inputs.iter().zip(&schema.levels).map(column).collect(),
            targets: schema.targets.clone(),
            labels: words(&schema.labels),
        };
        Self { header, archive }
    }

    pub(crate) fn of_monitor(columns: &[Column], archive: Archive) -> Self {
        let column =
            |Column { name, kind }: &Column| ColumnV1 { name: name.clone(), kind: *kind, levels: Vec::new() };
        let header = HeaderV1 {
            contents: Contents::Checkpoint,
            codec: CODEC.into(),
            learner: MONITOR.into(),
            overrides: Settings::new(),
            settings: Vec::new(),
            task: None,
            seed: 0,
            order: "live".into(),
            balance: false,
            keep_case: false,
            clip: false,
            not_identifiers: Vec::new(),
            columns: columns.iter().map(column).collect(),
            targets: Vec::new(),
            labels: Vec::new(),
        };
        Self { header, archive }
    }

    /// The columns of a monitor's checkpoint.
    pub(crate) fn monitored(&self) -> Result<Vec<Column>, Error> {
        let column = |ColumnV1 { name, kind, .. }: &ColumnV1| Column { name: name.clone(), kind: *kind };
        (self.header.learner == MONITOR)
            .then(|| self.header.columns.iter().map(column).collect())
            .ok_or(Error::NotAMonitor)
    }

    pub(crate) fn context(&self) -> Result<Context, Error> {
        if self.header.learner == MONITOR {
            return Err(Error::IsAMonitor);
        }
        let header = self.header.clone();
        let order = ORDERS
            .iter()
            .find(|(name, _)| *name == header.order)
            .ok_or_else(|| damaged("an unknown row order"))?
            .1;
        if header.labels.len() > MAX_CLASSES {
            return Err(damaged("too many labels"));
        }
        let levels =
            header.columns.iter().map(|column| Dictionary::of(header.keep_case, &column.levels)).collect();
        let inputs =
            header.columns.into_iter().map(|ColumnV1 { name, kind, .. }| Column { name, kind }).collect();
        let mut schema = Schema::new(inputs, levels, header.targets, header.task, header.keep_case)?;
        schema.labels = Dictionary::of(header.keep_case, &header.labels);
        let is_former = header.learner == "rules"
            && header.settings.iter().all(|(_, settings)| !settings.contains_key(crate::GIVEN));
        let entry = if is_former { registry::FORMER_RULES } else { registry::find(&header.learner)? };
        let schema = schema.suited_to(entry.inputs);
        Ok(Context {
            entry,
            census: Census::load(&self.archive.reader().section("census"), &schema)?,
            settings: header.settings,
            duty: Duty::Whole,
            decisions: None,
            schema,
            options: Options {
                learner: header.learner,
                settings: header.overrides,
                task: header.task,
                seed: header.seed,
                order,
                balance: header.balance,
                keep_case: header.keep_case,
                clip: header.clip,
                not_identifiers: header.not_identifiers,
            },
        })
    }

    /// Writes it as a section of another file.
    pub(crate) fn nest(self, to: &mut Writer<'_>) {
        to.text("header", &serde_json::to_string(&self.header).unwrap_or_default());
        to.section("file").archive(self.archive);
    }

    /// Reads what [`File::nest`] wrote.
    pub(crate) fn nested(from: &Reader<'_>) -> Result<Self, Error> {
        Ok(Self {
            header: serde_json::from_str(from.text("header")?).map_err(damaged)?,
            archive: from.section("file").to_archive(),
        })
    }

    /// Whether this is a model or a checkpoint.
    pub fn contents(&self) -> Contents {
        self.header.contents
    }

    /// The levels of each input, and then the labels.
    pub fn words(&self) -> impl Iterator<Item = &[String]> {
        self.header.columns.iter().map(|column| &column.levels[..]).chain([&self.header.labels[..]])
    }

    /// The bytes to store.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let header = serde_json::to_vec(&self.header).map_err(std::io::Error::from)?;
        let length = u32::try_from(header.len()).map_err(|_| Error::FileTooLarge)?;
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()[..], &length.to_le_bytes(), &header].concat();
        bincode::serde::encode_into_std_write(&self.archive, &mut bytes, bincode::config::standard())
            .map_err(std::io::Error::other)?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        if bytes.len() as u64 > MAX_FILE_BYTES { Err(Error::FileTooLarge) } else { Ok(bytes) }
    }

    /// Reads what [`File::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let cut_short = || damaged("it is cut short");
        let rest = bytes.strip_prefix(MAGIC).ok_or(Error::NotAModel)?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let (length, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let (rest, checksum) = rest.split_last_chunk().ok_or_else(cut_short)?;
        if crc32fast::hash(&bytes[..bytes.len() - 4]) != u32::from_le_bytes(*checksum) {
            return Err(damaged("its checksum does not match"));
        }
        let version = u32::from_le_bytes(*version);
        if !(1..=VERSION).contains(&version) {
            return Err(Error::NewerFormat(version));
        }
        let (header, body) =
            rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(cut_short)?;
        let header: HeaderV1 = serde_json::from_slice(header).map_err(damaged)?;
        // Text is borrowed and lists grow as they are read, so no claimed length is allocated on trust.
        let (mut archive, used) =
            bincode::serde::borrow_decode_from_slice(body, bincode::config::standard()).map_err(damaged)?;
        if used != body.len() || header.codec != CODEC {
            return Err(damaged("it holds data that is not understood"));
        }
        if version == 1 {
            super::migration::from_version_1(&mut archive, header.columns.len() + header.targets.len())?;
        }
        Ok(Self { header, archive })
    }

    /// Reads a file, and makes something of it with `open`. Any error names the path.
    pub fn open<T>(path: impl AsRef<Path>, open: impl FnOnce(&Self) -> Result<T, Error>) -> Result<T, Error> {
        let read = || {
            let (mut file, mut bytes) = (std::fs::File::open(&path)?, Vec::new());
            (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            if bytes != MAGIC {
                return Err(Error::NotAModel);
            }
            if file.metadata()?.len() > MAX_FILE_BYTES {
                return Err(Error::FileTooLarge);
            }
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            Self::from_bytes(&bytes)
        };
        read().and_then(|file| open(&file)).map_err(|error| at(path.as_ref(), error))
    }

    /// Writes the file atomically: after any failure, what was at `path` is still there.
    /// It replaces only an empty file, or one of [its own kind](Contents::check_replaces). Returns its size in bytes.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<usize, Error> {
        self.contents().check_replaces(&path)?;
        let write = |bytes: Vec<u8>| Ok(replace(&path, &bytes).map(|()| bytes.len())?);
        self.to_bytes().and_then(write).map_err(|error| at(path.as_ref(), error))
    }
}

impl Contents {
    /// Refuses a `path` at which there is anything to lose but a file of this kind, whole or damaged.
    pub fn check_replaces(self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        let start = first_bytes(path).map_err(|error| at(path, error.into()))?;
        let is_checkpoint =
            start.get(MAGIC.len() + 8..).is_some_and(|header| header.starts_with(br#"{"contents":"c"#));
        let problem = match self {
            _ if start.is_empty() => return Ok(()),
            Self::Model if is_checkpoint => "this is a checkpoint, which is never overwritten by a model",
            Self::Model if !start.starts_with(MAGIC) => {
                "this is not a seqcog model, so it is not replaced by one"
            }
            Self::Checkpoint if !is_checkpoint => {
                "this is not a seqcog checkpoint, so it is not replaced by one"
            }
            _ => return Ok(()),
        };
        let advice = format!("{problem}; choose another name, or delete it first");
        Err(at(path, std::io::Error::new(ErrorKind::AlreadyExists, advice).into()))
    }
}

fn damaged(problem: impl ToString) -> Error {
    Error::Damaged(problem.to_string())
}

fn at(path: &Path, error: Error) -> Error {
    Error::File { path: path.display().to_string(), error: Box::new(error) }
}
