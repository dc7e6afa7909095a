//! Flags that several commands share.

use anyhow::{Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use seqcog::{Options, Positive, Task, registry};
use table::{DateOrder, Decimal, Na, OutputFormat};

const MARKS: &[(&str, Decimal)] = &[("point", Decimal::Point), ("comma", Decimal::Comma)];
const DATE_ORDERS: &[(&str, DateOrder)] =
    &[("day-first", DateOrder::DayFirst), ("month-first", DateOrder::MonthFirst)];
const NAS: &[(&str, Na)] = &[("missing", Na::Missing), ("text", Na::Text)];
pub const TASKS: &[(&str, Task)] =
    &[("classify|classification", Task::Classify), ("regress|regression", Task::Regress)];
const FORMATS: &[(&str, OutputFormat)] = &[("csv", OutputFormat::Csv), ("jsonl", OutputFormat::JsonLines)];

/// Parses a flag straight into a library's enum. A name after `|` is an alias, which the help does not show.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let value = |names: &'static str| match names.split_once('|') {
        Some((name, alias)) => PossibleValue::new(name).alias(alias),
        None => PossibleValue::new(names),
    };
    PossibleValuesParser::new(choices.iter().map(|choice| value(choice.0))).try_map(move |given| {
        let choice = choices.iter().find(|choice| value(choice.0).matches(&given, false));
        choice.map(|choice| choice.1).ok_or("this is not one of the possible values")
    })
}

/// For a command that learns a table.
#[derive(clap::Args)]
pub struct TrainingArgs {
    #[command(flatten)]
    pub columns: ColumnArgs,
    #[command(flatten)]
    pub learn: LearnArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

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
    #[arg(long, value_name = "MARK", value_parser = one_of(MARKS))]
    decimal: Option<Decimal>,
    /// How to read 01/02/2024 [default: detected]
    #[arg(long, value_name = "ORDER", value_parser = one_of(DATE_ORDERS))]
    date_order: Option<DateOrder>,
    /// What NA means among text [default: missing, but text in ARFF and Parquet]
    #[arg(long, value_name = "MEANING", value_parser = one_of(NAS))]
    pub na: Option<Na>,
    /// A workbook's sheet, by name or position
    #[arg(long)]
    sheet: Option<String>,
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
            decimal: self.decimal,
            date_order: self.date_order,
            na: self.na,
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
    /// A column that says how much each row counts. It is not an input
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
}

#[derive(clap::Args, Clone, Default)]
pub struct PositiveArgs {
    /// The class that is looked for [default, of two: 1, true, yes or positive, or else the rarer]
    #[arg(long, value_name = "LABEL", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Call a row positive if its probability is at least this
    #[arg(long, value_name = "P")]
    threshold: Option<f64>,
}

impl PositiveArgs {
    pub fn asked(&self) -> Positive {
        Positive { label: self.positive.clone(), threshold: self.threshold }
    }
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
    /// One of `seqcog learners` [default: auto]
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
    /// Has the help of `--learner` name a command's own default.
    pub fn naming(default: &'static str) -> impl FnOnce(clap::Arg) -> clap::Arg {
        move |learner| learner.help(format!("One of `seqcog learners` [default: {default}]"))
    }

    /// For a command with its own default.
    pub fn options_or(&self, default: &str) -> Options {
        Options { learner: self.learner.clone().unwrap_or(default.into()), ..self.options() }
    }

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
    Ok((name.to_owned(), setting_value(value)))
}

pub fn setting_value(text: &str) -> serde_json::Value {
    let text = text.trim();
    // Rust reads spellings that JSON does not, such as `.5`.
    let number = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Into::into);
    serde_json::from_str(&text.to_lowercase()).ok().or_else(number).unwrap_or_else(|| text.into())
}

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Learning")]
pub struct LearnArgs {
    #[command(flatten)]
    pub learner: LearnerArgs,
    /// Start from the rules in this file, which `inspect --rules` can write. They choose the learner, unless it is named
    #[arg(long, value_name = "FILE", value_parser = rule_file)]
    pub rules: Option<String>,
    /// What to predict [default: text, or a few distinct whole numbers that are no count, means classes]
    #[arg(long, value_parser = one_of(TASKS))]
    task: Option<Task>,
    /// Make rare classes count as much as common ones in the choice of a label
    #[arg(long)]
    balance: bool,
    /// Keep labels and categories apart that differ only in letter case
    #[arg(long)]
    keep_case: bool,
    /// Take far values as they are: compress none, and take none for an error code
    #[arg(long)]
    no_clip: bool,
}

/// The file's text.
fn rule_file(path: &str) -> Result<String, String> {
    let text =
        table::read_text(path.as_ref(), seqcog::limits::MAX_RULE_BYTES as u64 + 4).map_err(|error| {
            match error.kind() {
                std::io::ErrorKind::InvalidData => "it is not UTF-8 text; save it as that".to_owned(),
                _ => error.to_string(),
            }
        })?;
    seqcog::RuleFile::parse(&text).map(|_| text).map_err(|error| error.to_string())
}

impl LearnArgs {
    pub fn for_task(task: Option<Task>) -> Self {
        Self { task, ..Self::default() }
    }
    pub fn options(&self) -> Options {
        let ruled = self.rules.as_deref().and_then(|text| Options::from_rules(text).ok()).unwrap_or_default();
        let mut options = self.learner.options_or(&ruled.learner);
        options.settings.extend(ruled.settings);
        Options {
            task: self.task,
            balance: self.balance,
            keep_case: self.keep_case,
            clip: !self.no_clip,
            ..options
        }
    }

    /// Refuses a flag that asks for something other than what `file` was started with.
    pub fn check_against(&self, stored: &Options, file: &std::path::Path) -> Result<()> {
        let given = self.options();
        let entry = registry::find(&stored.learner)?;
        let task = stored.task.filter(|task| entry.tasks.contains(task)).unwrap_or(entry.tasks[0]);
        let flag = if self.learner.learner.is_some() && registry::find(&given.learner)?.name != entry.name {
            "--learner"
        } else if self.rules.is_some()
            && given.settings.get(seqcog::GIVEN) != stored.settings.get(seqcog::GIVEN)
        {
            "--rules"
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
    #[arg(long, default_value = "csv", value_parser = one_of(FORMATS))]
    pub format: OutputFormat,
}
