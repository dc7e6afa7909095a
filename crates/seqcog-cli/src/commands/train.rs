use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use seqcog::file::File;
use seqcog::learner::Action;
use seqcog::{Decision, DiskShuffle, Model, Options, Order, Staged, Trainer};
use table::{Cell, Row};

use crate::args::TrainingArgs;
use crate::checkpoint::CheckpointArgs;
use crate::layout::Layout;
use crate::output::{Product, Progress, check_destination, note, say, sheet, write_file};
use crate::seen::{self, Seen};
use crate::source::{Consumer, Familiar, ParsedRow, Reading, Source, name_of};
use crate::{summary, text};

/// The most rows that a thread stages at a time.
const STRETCH_ROWS: usize = 1024;
/// Progress and notes are shown after each stretch, or after so many single rows.
const REPORT_ROWS: u64 = 1024;

#[derive(clap::Args)]
pub struct Args {
    /// The table to learn, or `-`
    data: PathBuf,
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL", required_unless_present = "checkpoint")]
    output: Option<PathBuf>,
    #[command(flatten)]
    checkpoint: CheckpointArgs,
    /// Learn the rows in the order given, instead of shuffling them
    #[arg(long)]
    in_order: bool,
    /// Start from this model's columns, scales and hidden layer, so that `seqcog merge` can join the checkpoints
    #[arg(long, value_name = "MODEL")]
    like: Option<PathBuf>,
    /// Write what the learner did with each row, in the order of learning
    #[arg(long, value_name = "FILE.csv", conflicts_with = "checkpoint")]
    decisions: Option<PathBuf>,
    /// Find the best model that `export --format c` fits in so much flash, such as 8kB. It trains many, on rows held in memory
    #[arg(long, value_name = "SIZE", conflicts_with_all = ["checkpoint", "like", "decisions"])]
    max_bytes: Option<seqcog::ByteSize>,
    #[command(flatten)]
    training: TrainingArgs,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(output) = &args.output {
        let in_use = [Some(&*args.data), args.checkpoint.checkpoint.as_deref(), args.like.as_deref()];
        check_destination(output, Product::Model, &Vec::from_iter(in_use.into_iter().flatten()))?;
    }
    if let Some(path) = &args.decisions {
        let in_use = [Some(&*args.data), args.output.as_deref(), args.like.as_deref()];
        check_destination(path, Product::Decisions, &Vec::from_iter(in_use.into_iter().flatten()))?;
    }
    let (mut checkpoint, stored) = args.checkpoint.claim(&[&args.data])?;
    let order = if args.in_order { Order::AsGiven } else { Order::Shuffled };
    if let Some(bytes) = args.max_bytes {
        return train_within(args, order, bytes.0 as usize);
    }
    let begun = match (checkpoint.as_mut().zip(stored), &args.like) {
        (Some((checkpoint, file)), _) => {
            let trainer =
                Trainer::resume(&file).map_err(|error| anyhow!("{}: {error}", checkpoint.path.display()))?;
            let rows = checkpoint.resume(&file, trainer.rows_taken());
            checkpoint.announce(rows);
            Some((trainer, file, checkpoint.path.clone()))
        }
        (None, Some(like)) => Some(File::open(like, |file| {
            Ok((Trainer::like(&Model::from_file(file)?, order)?, file.clone(), like.clone()))
        })?),
        (None, None) => None,
    };
    let (mut trainer, mut source) = match begun {
        Some((mut trainer, file, path)) => {
            args.training.learn.check_against(trainer.options(), &path)?;
            trainer.set_order(order);
            let source = Source::to_continue(&args.data, &args.training, &trainer, &file, false)?;
            source.parser.layout.require_targets()?;
            (trainer, source)
        }
        None => {
            let (source, options) = Source::to_learn(&args.data, &args.training, false)?;
            let layout = &source.parser.layout;
            (
                Trainer::new(layout.input_columns(), layout.target_names(), Options { order, ..options })?,
                source,
            )
        }
    };

    if args.decisions.is_some() {
        trainer.record_decisions();
    }

    // A pipe may never end, so it is not written to disk.
    let disk = (args.data.is_file() || args.data.is_dir()).then(DiskShuffle::default);
    let (progress, layout) = (Progress::new(), source.parser.layout.clone());
    let seen = checkpoint.as_mut().map(|checkpoint| &mut checkpoint.seen);
    let mut intake = Intake { args, trainer: &mut trainer, disk, seen, layout, progress: &progress };
    source.feed(&mut intake)?;
    let Intake { disk, .. } = intake;
    let learning = |share| {
        progress.show(Some(share), "learning");
        true
    };
    let named = |error| anyhow!("{}: {error}", name_of(&args.data));
    disk.map(|disk| disk.deal(&mut trainer, learning)).transpose().map_err(named)?;
    if args.like.is_some() && checkpoint.is_some() && trainer.rows_taken() > 0 {
        match trainer.check_mergeable() {
            Ok(()) => trainer.compact()?,
            Err(reason) => progress.notes(vec![reason.to_string()]),
        }
    }
    // Taken before finishing, so that a run in two parts equals a run in one.
    let state = checkpoint.as_ref().map(|checkpoint| (checkpoint, trainer.checkpoint()));
    let model = trainer.finish_while(learning);
    progress.notes(trainer.take_notes());
    drop(progress);
    source.parser.report_skipped();
    let model = model.map_err(named)?;

    if let Some((checkpoint, file)) = state {
        checkpoint.write(file, &source.parser.layout, source.parser.skipped)?;
    }
    if let Some(path) = &args.decisions {
        write_file(path, decisions(&trainer.take_decisions())?)?;
    }
    save(&model, Some(&source.parser.layout), args.output.as_deref())
}

/// Hands a table's rows to a trainer.
struct Intake<'a> {
    args: &'a Args,
    trainer: &'a mut Trainer,
    disk: Option<DiskShuffle>,
    seen: Option<&'a mut Seen>,
    layout: Layout,
    progress: &'a Progress,
}

impl Intake<'_> {
    fn report(&mut self, share: Option<f64>) {
        self.progress.show(share, format_args!("{} read", text::counted(self.trainer.rows_taken(), "row")));
        self.progress.notes(self.trainer.take_notes());
    }
}

impl Consumer for Intake<'_> {
    /// With their hashes, if there is a checkpoint.
    type Part = (Staged, Vec<u32>);

    fn take_row(&mut self, record: Result<ParsedRow<'_>, &Row>, reading: Reading) -> Result<()> {
        if let Ok(record) = &record {
            self.trainer.at_line(record.row.line());
            self.trainer.weigh(record.weight);
            match &mut self.disk {
                Some(disk) => disk.learn(self.trainer, record.inputs, record.targets)?,
                None => self.trainer.learn(record.inputs, record.targets)?,
            }
        }
        let row = record.map_or_else(|row| row, |record| record.row);
        self.seen.iter_mut().for_each(|seen| seen.add(seen::hash(row, &self.layout)));
        if self.trainer.rows_taken().is_multiple_of(REPORT_ROWS) {
            self.report(reading.progress);
        }
        Ok(())
    }

    fn most_rows(&self) -> Option<usize> {
        Some(STRETCH_ROWS)
    }

    fn gatherer(&self) -> impl Fn(&mut Familiar<'_, '_>) -> Option<Self::Part> + Sync {
        let (stager, layout) = (self.trainer.stager(), self.seen.as_ref().map(|_| &self.layout));
        move |rows| {
            let (mut staged, mut hashes) = (stager.start(), Vec::new());
            rows.offer(|ParsedRow { inputs, targets, weight, row, .. }| {
                let is_staged = stager.push(&mut staged, inputs, targets, weight);
                hashes.extend(layout.filter(|_| is_staged).map(|layout| seen::hash(row, layout)));
                is_staged
            });
            Some((staged, hashes))
        }
    }

    fn take_part(&mut self, (staged, hashes): Self::Part, line: u64, progress: Option<f64>) -> Result<()> {
        self.trainer.at_line(line);
        let first = self.trainer.rows_taken();
        let outcome = match &mut self.disk {
            Some(disk) => disk.learn_staged(self.trainer, staged),
            None => self.trainer.learn_staged(staged),
        };
        let last = line + (self.trainer.rows_taken() - first).saturating_sub(1);
        outcome.map_err(|error| anyhow!("{}, line {last}: {error}", name_of(&self.args.data)))?;
        self.seen.iter_mut().for_each(|seen| hashes.iter().for_each(|&hash| seen.add(hash)));
        self.report(progress);
        Ok(())
    }
}

fn train_within(args: &Args, order: Order, bytes: usize) -> Result<()> {
    let (mut source, options) = Source::to_learn(&args.data, &args.training, false)?;
    let ((data, left_out), progress) = (source.read_all()?, Progress::new());
    let trying = |learner: &str| progress.show(None, format_args!("trying {learner}"));
    let model = seqcog::export::train_within(&data, &Options { order, ..options }, bytes, trying);
    drop(progress);
    let (model, notes) = model.map_err(|error| anyhow!("{}: {error}", name_of(&args.data)))?;
    notes.into_iter().for_each(note);
    if left_out > 0 {
        note(format_args!("{} without a target or a weight, not learnt", text::counted(left_out, "row")));
    }
    save(&model, Some(&source.parser.layout), args.output.as_deref())?;
    let size = text::bytes(seqcog::export::compiled_size(&model)? as f64);
    summary::lined_up(vec![("as C", format!("about {size}"))]).into_iter().for_each(say);
    Ok(())
}

fn decisions(decisions: &[Decision]) -> Result<Vec<u8>> {
    let mut sheet =
        sheet(&["row", "line", "decision", "grown", "pruned", "units", "error"].map(String::from))?;
    for &Decision { row, line, step, units } in decisions {
        let decision = match step.action {
            Action::Grew => "grown",
            _ if step.pruned > 0 => "pruned",
            Action::Updated => "learnt",
            Action::Reserved => "reserved",
            Action::Skipped => "skipped",
        };
        let place = [row as f64, line.map_or(f64::NAN, |line| line as f64)].map(Cell::Number);
        let figures = [step.grown as f64, step.pruned as f64, units as f64, step.error].map(Cell::Number);
        sheet.write_row(place.into_iter().chain([Cell::Text(decision)]).chain(figures))?;
    }
    Ok(sheet.finish()?)
}

/// Writes the model, if there is a place for it, and shows its summary.
pub fn save(model: &Model, layout: Option<&Layout>, path: Option<&Path>) -> Result<()> {
    let mut lines = summary::of(model);
    if let Some(path) = path {
        let mut file = model.to_file();
        layout.into_iter().for_each(|layout| layout.record(&mut file));
        let size = text::bytes(file.write(path)? as f64);
        lines.extend(summary::lined_up(vec![("model", format!("{}, {size}", path.display()))]));
    }
    lines.into_iter().for_each(say);
    Ok(())
}
