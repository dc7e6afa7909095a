//! Flags that several commands share.

use anyhow::{Result, bail};
use clap::ValueEnum;
use seqcog::{Options, Task, registry};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading")]
pub struct ReadArgs {
    /// Count and pass over rows that cannot be read, instead of stopping
    #[arg(long)]
    pub skip_bad_rows: bool,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or as a byte-order mark says]
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The character between cells, or `tab` or `space` [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The first row holds names [default: detected]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row holds data
    #[arg(long)]
    no_header: bool,
    /// The decimal mark [default: detected]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// How to read 01/02/2024 [default: detected]
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// A workbook's sheet, by name or position
    #[arg(long)]
    sheet: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DateOrder {
    DayFirst,
    MonthFirst,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character, `tab` or `space`"),
    }
}

impl ReadArgs {
    pub fn table_options(&self) -> table::Options {
        table::Options {
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            header: (self.header || self.no_header).then_some(self.header),
            decimal: self.decimal.map(|mark| match mark {
                Decimal::Point => table::Decimal::Point,
                Decimal::Comma => table::Decimal::Comma,
            }),
            date_order: self.date_order.map(|order| match order {
                DateOrder::DayFirst => table::DateOrder::DayFirst,
                DateOrder::MonthFirst => table::DateOrder::MonthFirst,
            }),
            sheet: self.sheet.clone(),
            ..table::Options::default()
        }
    }
}

/// Each takes names or positions from 1, separated by commas.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Columns")]
pub struct ColumnArgs {
    /// The column to predict, by name or position from 1; regression may have several [default: the last]
    #[arg(long, value_name = "COL")]
    pub target: Vec<String>,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "COLS")]
    pub ignore: Vec<String>,
    /// Columns of numbers that are codes for categories
    #[arg(long, value_name = "COLS")]
    pub categorical: Vec<String>,
    /// Columns to use although they look like identifiers
    #[arg(long = "use", value_name = "COLS")]
    pub not_identifiers: Vec<String>,
}

/// For a command that has a model, and so needs these only to place the columns of a file with no header.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Columns of a file with no header, if they differ from the training file's")]
pub struct PlaceArgs {
    /// The target's position from 1
    #[arg(long, value_name = "COL")]
    pub target: Vec<String>,
    /// The positions of other columns that are not inputs
    #[arg(long, value_name = "COLS")]
    pub ignore: Vec<String>,
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Learning")]
pub struct LearnerArgs {
    /// One of `seqcog learners` [default: gain-rbf]
    #[arg(long, value_name = "NAME")]
    pub learner: Option<String>,
    /// Change one of the learner's settings; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, serde_json::Value)>,
    /// The same seed and rows give the same result [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl LearnerArgs {
    pub fn options(&self) -> Options {
        Options {
            settings: self.settings.iter().cloned().collect(),
            seed: self.seed.unwrap_or(0),
            ..Options::learner(self.learner.as_deref().unwrap_or(registry::DEFAULT))
        }
    }
}

fn setting(text: &str) -> Result<(String, serde_json::Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    let value = value.trim();
    // Rust reads spellings that JSON does not, such as `.5`.
    let number = || value.parse().ok().and_then(serde_json::Number::from_f64).map(Into::into);
    let parsed = serde_json::from_str(&value.to_lowercase()).ok().or_else(number);
    Ok((name.to_owned(), parsed.unwrap_or_else(|| value.into())))
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Learning")]
pub struct LearnArgs {
    #[command(flatten)]
    pub learner: LearnerArgs,
    /// What to predict [default: text, or a few distinct whole numbers, means classes]
    #[arg(long)]
    task: Option<TaskName>,
    /// Weigh rows so that rare classes count as much as common ones
    #[arg(long)]
    balance: bool,
    /// Keep labels and categories apart that differ only in letter case
    #[arg(long)]
    keep_case: bool,
    /// Take far-out inputs and targets as they are, so that `linear` can extrapolate
    #[arg(long)]
    no_clip: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum TaskName {
    #[value(alias = "classification")]
    Classify,
    #[value(alias = "regression")]
    Regress,
}

impl LearnArgs {
    pub fn options(&self) -> Options {
        let task = self.task.map(|task| match task {
            TaskName::Classify => Task::Classify,
            TaskName::Regress => Task::Regress,
        });
        Options {
            task,
            balance: self.balance,
            keep_case: self.keep_case,
            clip: !self.no_clip,
            ..self.learner.options()
        }
    }

    /// Refuses a flag that asks for something other than what `file` was started with.
    pub fn check_against(&self, stored: &Options, file: &std::path::Path) -> Result<()> {
        let given = self.options();
        let entry = registry::find(&stored.learner)?;
        let task = stored.task.filter(|task| entry.tasks.contains(task)).unwrap_or(entry.tasks[0]);
        let flag = if self.learner.learner.is_some() && registry::find(&given.learner)?.name != entry.name {
            "--learner"
        } else if !given.settings.is_empty() && {
            let both = stored.settings.clone().into_iter().chain(given.settings).collect();
            entry.resolve(task, &both)? != entry.resolve(task, &stored.settings)?
        } {
            "--set"
        } else {
            let differences = [
                ("--seed", self.learner.seed.is_some_and(|seed| seed != stored.seed)),
                ("--task", given.task.is_some() && given.task != stored.task),
                ("--balance", given.balance && !stored.balance),
                ("--keep-case", given.keep_case && !stored.keep_case),
                ("--no-clip", !given.clip && stored.clip),
            ];
            let Some((flag, _)) = differences.into_iter().find(|&(_, differs)| differs) else {
                return Ok(());
            };
            flag
        };
        bail!("{} was started with another {flag}; leave the flag out, or start afresh", file.display())
    }
}

#[derive(clap::Args, Clone, Default)]
pub struct FormatArgs {
    /// In CSV, text that a spreadsheet would run as a formula gets an apostrophe in front
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Csv,
    Jsonl,
}
