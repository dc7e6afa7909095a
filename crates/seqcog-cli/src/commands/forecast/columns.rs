//! Which columns may be the time, the target and the inputs.

use anyhow::{Context, Result, bail, ensure};
use seqcog::forecast::{MAX_INPUTS, TimeClue};
use table::{Kind, Table};

use crate::layout::{names_in, select};
use crate::output::note;
use crate::text::listed;

#[derive(clap::Args)]
#[command(next_help_heading = "Columns")]
pub struct ColumnArgs {
    /// The column to forecast, by name or position from 1 [default: the last of numbers]
    #[arg(long, value_name = "COL")]
    target: Option<String>,
    /// The column of times; a date and a time of day, separated by a comma; or `none` [default: found]
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// Columns that may help, separated by commas, or `none` [default: the other columns of numbers]
    #[arg(long, value_name = "COLS")]
    inputs: Option<String>,
    /// Forecast a series for each value of this column, or of several separated by commas
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "COLS")]
    ignore: Vec<String>,
}

/// Positions in the file.
pub struct Columns {
    pub target: usize,
    /// The columns that may be the time, best first, each with how much it takes to believe it.
    pub times: Vec<(usize, TimeClue)>,
    /// One that turns out to be the time is no input.
    pub inputs: Vec<usize>,
    pub by: Vec<usize>,
    /// Without --by, the first columns of text, which may show that it is wanted.
    pub labels: Vec<usize>,
}

impl ColumnArgs {
    /// The names that the flags mention.
    pub fn names(&self) -> Vec<String> {
        let lists =
            self.target.iter().chain(&self.time).chain(&self.inputs).chain(&self.by).chain(&self.ignore);
        names_in(lists).filter(|name| !is_none(name)).collect()
    }

    pub fn choose(&self, table: &Table) -> Result<Columns> {
        let given = |flag: &Option<String>| {
            let positions = |list: &String| {
                if is_none(list) { Ok(vec![]) } else { select(table, std::slice::from_ref(list)) }
            };
            flag.as_ref().map(positions).transpose()
        };
        let (time, inputs, ignored) =
            (given(&self.time)?, given(&self.inputs)?, select(table, &self.ignore)?);
        let (name, kind) = (|at: usize| &table.columns()[at].name, |at: usize| table.columns()[at].kind);
        let by = select(table, self.by.as_slice())?;
        let is_given = |at: &usize| time.iter().chain(&inputs).chain([&by]).any(|given| given.contains(at));
        let free: Vec<_> =
            (0..table.columns().len()).filter(|at| !ignored.contains(at) && !is_given(at)).collect();
        let numbers = || free.iter().copied().filter(|&at| kind(at) == Kind::Number);

        let target = match select(table, self.target.as_slice())?[..] {
            [target] => target,
            [] => {
                // In `sales,year` the last column is the time, but in `date,time` it is what was measured.
                let is_time = |at: usize| {
                    kind(at) == Kind::Time || (time.is_none() && TimeClue::in_name(name(at)).is_some())
                };
                let has_other_time = free.iter().filter(|&&at| is_time(at)).count() > 1;
                // A named column that starts empty is not passed over in favour of an input.
                let is_blank = |at: usize| kind(at) == Kind::Unknown && !name(at).starts_with("column");
                let last =
                    |is_wanted: &dyn Fn(usize) -> bool| free.iter().copied().rfind(|&at| is_wanted(at));
                last(&|at| (kind(at) == Kind::Number || is_blank(at)) && (has_other_time || !is_time(at)))
                    // Reading a column of words as numbers names the first cell that is none.
                    .or_else(|| last(&|at| kind(at) != Kind::Time))
                    .context("there is no column of numbers to forecast; check --delimiter and --ignore")?
            }
            _ => bail!("--target takes one column; forecast each in turn"),
        };
        ensure!(
            kind(target) != Kind::Time,
            "the target `{}` holds dates or times; name another with --target",
            name(target)
        );
        ensure!(
            !is_given(&target),
            "the target `{}` cannot be the time, an input or the column of --by too",
            name(target)
        );

        let others = || free.iter().copied().filter(|&at| at != target);
        let mut times: Vec<_> = match &time {
            Some(given) => given.iter().map(|&at| (at, TimeClue::Given)).collect(),
            None => {
                let suspect = |at: usize| match kind(at) {
                    Kind::Time => Some(TimeClue::Dates),
                    Kind::Number => {
                        TimeClue::in_name(name(at)).or((at == 0).then_some(TimeClue::FirstColumn))
                    }
                    Kind::Text | Kind::Unknown => None,
                };
                others().filter_map(|at| Some((at, suspect(at)?))).collect()
            }
        };
        times.sort_by_key(|&(_, clue)| clue);
        ensure!(time.is_none() || times.len() <= 2, "--time takes one column, or a date and a time of day");
        times.truncate(4);

        let unread: Vec<_> = others().filter(|&at| kind(at) == Kind::Text).map(name).collect();
        if inputs.is_none() && !unread.is_empty() {
            note(format_args!("not used, as they hold neither numbers nor times: {}", listed(unread)));
        }
        let inputs = inputs.unwrap_or_else(|| {
            let mut inputs: Vec<_> = numbers().filter(|&at| at != target).collect();
            if inputs.len() > MAX_INPUTS {
                let rest = listed(inputs.drain(MAX_INPUTS..).map(name));
                note(format_args!(
                    "at most {MAX_INPUTS} inputs are tried, which --inputs chooses; left out: {rest}"
                ));
            }
            inputs
        });
        ensure!(inputs.len() <= MAX_INPUTS, "--inputs takes at most {MAX_INPUTS} columns");
        let is_text =
            |&at: &usize| by.is_empty() && kind(at) == Kind::Text && !ignored.contains(&at) && at != target;
        let labels = (0..table.columns().len()).filter(is_text).take(4).collect();
        Ok(Columns { target, times, inputs, by, labels })
    }
}

fn is_none(list: &str) -> bool {
    list.trim().eq_ignore_ascii_case("none")
}
