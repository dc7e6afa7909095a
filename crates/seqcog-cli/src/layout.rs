//! Which column of a file is which input or target.

use anyhow::{Context, Result, bail, ensure};
use seqcog::file::File;
use seqcog::learner::Reader;
use seqcog::{Column, Kind, Model, Task, position_of};
use table::Table;

use crate::args::{ColumnArgs, PlaceArgs};
use crate::output::note;
use crate::source::Units;
use crate::text::{counted, listed};

#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// Each input, and its position in the file if it is needed.
    pub inputs: Vec<(Column, Option<usize>)>,
    /// Each target, and its position if the file has it.
    pub targets: Vec<(Column, Option<usize>)>,
    pub task: Option<Task>,
    /// The file's number of columns.
    pub width: usize,
    pub units: Units,
    /// The position and name of the column that tells machines apart.
    pub by: Option<(usize, String)>,
    /// Those of the column of weights, if the rows are to be learnt or scored by them.
    pub weight: Option<(usize, String)>,
}

/// Where a file keeps those names.
const BY: &str = "source.by";
const WEIGHT: &str = "source.weight";

/// The columns that a model or a checkpoint was trained on.
pub struct Expected<'a> {
    pub inputs: &'a [Column],
    /// Whether each input must be there.
    pub needed: Vec<bool>,
    pub targets: &'a [String],
    pub task: Option<Task>,
    /// Where [`Layout::record`] wrote, if the CLI made the file.
    pub file: &'a File,
}

impl<'a> Expected<'a> {
    /// The inputs that `model` uses, and its targets.
    pub fn of(model: &'a Model, file: &'a File) -> Self {
        let needed = model.needed_inputs();
        Self { inputs: model.inputs(), needed, targets: model.targets(), task: Some(model.task()), file }
    }
}

impl Layout {
    /// The layout that the flags ask for, to start learning. The columns named `aside` have other uses.
    pub fn choose(table: &Table, args: &ColumnArgs, task: Option<Task>, aside: &[String]) -> Result<Self> {
        let (ignored, categorical) =
            (select(table, &[&args.ignore, aside].concat())?, select(table, &args.categorical)?);
        let weight = one_column(table, args.weight.as_ref(), "--weight")?;
        let is_weight = |position: &usize| weight.as_ref().is_some_and(|(at, _)| at == position);
        let kept = || {
            (0..table.columns().len()).filter(|position| !ignored.contains(position) && !is_weight(position))
        };
        let mut targets = select(table, &args.target)?;
        ensure!(!targets.iter().any(is_weight), "--weight and --target name the same column");
        if targets.is_empty() {
            targets.extend(kept().next_back());
        }
        let column = |position: usize| {
            let table::Column { name, kind } = &table.columns()[position];
            let kind = if categorical.contains(&position) { Kind::Text } else { kind_of(*kind) };
            (Column { name: name.clone(), kind }, Some(position))
        };
        let inputs: Vec<_> = kept().filter(|position| !targets.contains(position)).map(column).collect();
        ensure!(
            !inputs.is_empty(),
            "there is no column to learn from besides the target; check --delimiter and --ignore, or use `seqcog forecast` for a single series"
        );
        let targets: Vec<_> = targets.into_iter().map(column).collect();
        if let Some((time, _)) =
            targets.iter().find(|(column, _)| column.kind == Kind::Time && task != Some(Task::Classify))
        {
            bail!(
                "the target `{}` holds dates or times; name the column to predict with --target",
                time.name
            );
        }
        let units = Units::unseen(inputs.len() + targets.len());
        Ok(Self { inputs, targets, task, width: table.columns().len(), units, by: None, weight })
    }

    /// Every column as an input, but for those `left_out`.
    pub fn without_targets(table: &Table, left_out: &[usize]) -> Self {
        let kept = table.columns().iter().enumerate().filter(|(at, _)| !left_out.contains(at));
        let inputs: Vec<_> = kept
            .map(|(at, column)| (Column { name: column.name.clone(), kind: kind_of(column.kind) }, Some(at)))
            .collect();
        Self { units: Units::unseen(inputs.len()), inputs, width: table.columns().len(), ..Self::default() }
    }

    /// Finds the columns that were trained on: by name, or by position in a file with no header.
    pub fn find(table: &Table, expected: &Expected<'_>, place: &PlaceArgs) -> Result<Self> {
        let names: Vec<_> = expected.inputs.iter().map(|input| &input.name).chain(expected.targets).collect();
        let width = table.columns().len();
        let positions = if table.has_header() {
            names.iter().map(|name| position_of(name, names_of(table))).collect()
        } else if let Some(positions) = as_placed(table, expected, place)? {
            positions
        } else {
            by_position(expected, width)?
        };
        let (inputs, targets) = positions.split_at(expected.inputs.len());
        let lacking = names
            .iter()
            .zip(inputs)
            .zip(&expected.needed)
            .filter(|((_, at), needed)| at.is_none() && **needed);
        let lacking: Vec<_> = lacking.map(|((name, _), _)| format!("`{name}`")).collect();
        ensure!(
            lacking.is_empty(),
            "the data has no column {}, which the model needs; it has {}",
            listed(lacking),
            listed(names_of(table))
        );
        let input = |((column, &at), &needed): ((&Column, &Option<usize>), _)| {
            (column.clone(), at.filter(|_| needed))
        };
        let target = |(name, &at): (&String, &Option<usize>)| {
            let kind = at.map_or(Kind::Unknown, |at| kind_of(table.columns()[at].kind));
            (Column { name: name.clone(), kind }, at)
        };
        Ok(Self {
            inputs: expected.inputs.iter().zip(inputs).zip(&expected.needed).map(input).collect(),
            targets: expected.targets.iter().zip(targets).map(target).collect(),
            task: expected.task,
            width,
            weight: None,
            units: Units::recorded_in(expected.file, expected.inputs, expected.targets.len()),
            by: expected
                .file
                .archive
                .reader()
                .text(BY)
                .ok()
                .and_then(|name| Some((position_of(name, names_of(table))?, name.into()))),
        })
    }

    /// The layout that [`Layout::record`] noted in the file that `model` comes from.
    pub fn recorded_in(file: &File, model: &Model) -> Option<Self> {
        let targets = model.targets().iter().map(|name| Column::from(name.as_str()));
        let columns: Vec<_> = model.inputs().iter().cloned().chain(targets).collect();
        let (positions, width) = recorded(&file.archive.reader(), columns.len())?;
        let mut inputs: Vec<_> = columns.into_iter().zip(positions.into_iter().map(Some)).collect();
        let targets = inputs.split_off(model.inputs().len());
        let units = Units::recorded_in(file, model.inputs(), targets.len());
        Some(Self { inputs, targets, task: Some(model.task()), width, units, by: None, weight: None })
    }

    /// The name of the column of --by that `file` was made with.
    pub fn by_in(file: &File) -> Option<&str> {
        file.archive.reader().text(BY).ok()
    }

    /// Refuses to go on from `file` with another --by than it began with, or without its column.
    pub fn check_by(&self, table: &Table, given: Option<&String>, file: &File) -> Result<()> {
        let given = one_column(table, given, "--by")?;
        ensure!(
            given.is_none() || given == self.by,
            "this began with another --by, or with none; leave the flag out, or start afresh"
        );
        match Self::by_in(file).filter(|_| self.by.is_none()) {
            Some(name) => bail!("the data has no column `{name}`, which tells the machines apart"),
            None => Ok(()),
        }
    }

    /// Takes weights from the column that is `given`, or else from the one that `file` began with.
    pub fn weigh_by(&mut self, table: &Table, given: Option<&String>, file: Option<&File>) -> Result<()> {
        let earlier = file.and_then(|file| file.archive.reader().text(WEIGHT).ok()).map(String::from);
        self.weight = one_column(table, given.or(earlier.as_ref()), "--weight")
            .context("the rows need their weights")?;
        Ok(())
    }

    /// Refuses a file that lacks a target.
    pub fn require_targets(&self) -> Result<()> {
        match self.targets.iter().find(|(_, position)| position.is_none()) {
            Some((target, _)) => bail!("the data has no column `{}`, which is the target", target.name),
            None => Ok(()),
        }
    }

    pub fn input_columns(&self) -> impl Iterator<Item = Column> {
        self.inputs.iter().map(|(column, _)| column.clone())
    }

    pub fn target_names(&self) -> Vec<String> {
        self.targets.iter().map(|(column, _)| column.name.clone()).collect()
    }

    /// Notes in a model or checkpoint its columns' units, and where they stood, for files that come with no header.
    pub fn record(&self, file: &mut File) {
        self.units.record(file);
        for (field, column) in [(BY, &self.by), (WEIGHT, &self.weight)] {
            column.iter().for_each(|(_, name)| file.archive.writer().text(field, name));
        }
        let positions: Option<Vec<_>> = self.inputs.iter().chain(&self.targets).map(|(_, at)| *at).collect();
        if let Some(positions) = positions {
            let mut to = file.archive.writer();
            to.counts("source.positions", positions);
            to.count("source.width", self.width);
        }
    }
}

fn recorded(from: &Reader<'_>, columns: usize) -> Option<(Vec<usize>, usize)> {
    let width = from.count("source.width", table::limits::MAX_COLUMNS).ok()?;
    Some((from.counts("source.positions", columns, width.checked_sub(1)?).ok()?, width))
}

/// The positions of the inputs and then the targets, if the flags leave just as many columns as there are inputs.
fn as_placed(
    table: &Table,
    expected: &Expected<'_>,
    place: &PlaceArgs,
) -> Result<Option<Vec<Option<usize>>>> {
    let (targets, ignored) = (select(table, &place.target)?, select(table, &place.ignore)?);
    let is_input = |at: &usize| !targets.contains(at) && !ignored.contains(at);
    let mut positions: Vec<_> = (0..table.columns().len()).filter(is_input).map(Some).collect();
    let fits = positions.len() == expected.inputs.len() && positions.len() < table.columns().len();
    positions.extend((0..expected.targets.len()).map(|target| targets.get(target).copied()));
    Ok(fits.then_some(positions))
}

/// A file with no header may have the training file's columns, those without the targets, or the inputs alone.
fn by_position(expected: &Expected<'_>, width: usize) -> Result<Vec<Option<usize>>> {
    let (inputs, columns) = (expected.inputs.len(), expected.inputs.len() + expected.targets.len());
    let (trained, trained_width) =
        recorded(&expected.file.archive.reader(), columns).unwrap_or(((0..columns).collect(), columns));
    let mut positions: Vec<_> = if width == trained_width {
        trained.iter().copied().map(Some).collect()
    } else if width + expected.targets.len() == trained_width {
        let shifted =
            |&at: &usize| at.checked_sub(trained[inputs..].iter().filter(|&&target| target < at).count());
        trained[..inputs].iter().map(|at| shifted(at).filter(|&at| at < width)).collect()
    } else if width == inputs {
        (0..inputs).map(Some).collect()
    } else {
        bail!(
            "the data has no header and {}, but the model was trained on {trained_width}; add a header, or name the columns that are not inputs with --target and --ignore",
            counted(width, "column")
        );
    };
    positions.resize(columns, None);
    if expected.inputs.iter().any(|input| !input.name.starts_with("column")) {
        note("the data has no header, so its columns are taken in the order of the training file");
    }
    Ok(positions)
}

fn names_of(table: &Table) -> impl Iterator<Item = &str> + Clone {
    table.columns().iter().map(|column| column.name.as_str())
}

fn kind_of(kind: table::Kind) -> Kind {
    match kind {
        table::Kind::Number => Kind::Number,
        table::Kind::Time => Kind::Time,
        table::Kind::Text => Kind::Text,
        table::Kind::Unknown => Kind::Unknown,
    }
}

/// What flags mention that is not a position.
pub fn names_in<'a>(lists: impl Iterator<Item = &'a String>) -> impl Iterator<Item = String> {
    lists
        .flat_map(|list| list.split(','))
        .filter(|name| name.trim().parse::<usize>().is_err())
        .map(String::from)
}

/// The positions of the columns that a flag names, each once. A name wins over a position or a comma.
pub fn select(table: &Table, lists: &[String]) -> Result<Vec<usize>> {
    let named = |name: &str| position_of(name, names_of(table));
    let width = table.columns().len();
    let numbered = |name: &str| name.trim().parse::<usize>().ok()?.checked_sub(1).filter(|&at| at < width);
    let mut positions = Vec::new();
    for list in lists {
        let names = if named(list).is_some() { vec![list.as_str()] } else { list.split(',').collect() };
        for name in names.into_iter().filter(|name| !name.trim().is_empty()) {
            let Some(position) = named(name).or_else(|| numbered(name)) else {
                let advice = match table.has_header() {
                    true => format!("the columns are {}", listed(names_of(table))),
                    false => format!("the data has no header, so give a position from 1 to {width}"),
                };
                bail!("there is no column `{}`; {advice}", name.trim());
            };
            if !positions.contains(&position) {
                positions.push(position);
            }
        }
    }
    Ok(positions)
}

/// The position and name of the column that a `flag` names, if it was given.
pub fn one_column(table: &Table, given: Option<&String>, flag: &str) -> Result<Option<(usize, String)>> {
    let positions = select(table, given.map_or(&[], std::slice::from_ref))?;
    ensure!(positions.len() < 2, "{flag} takes one column");
    Ok(positions.first().map(|&at| (at, table.columns()[at].name.clone())))
}

/// The names of those columns.
pub fn select_names(table: &Table, lists: &[String]) -> Result<Vec<String>> {
    Ok(select(table, lists)?.into_iter().map(|position| table.columns()[position].name.clone()).collect())
}
