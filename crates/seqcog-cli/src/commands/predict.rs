use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use seqcog::evaluation::label_order;
use seqcog::{Batch, Doubts, Model, Positive, Prediction, Task};
use table::{Cell, Writer};

use crate::args::{FormatArgs, PlaceArgs, PositiveArgs, ReadArgs};
use crate::layout::{select, select_names};
use crate::output::{self, note};
use crate::source::Source;

/// Rows stop waiting for others once the cells that they keep take this much.
const MOST_KEPT_BYTES: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A model or a checkpoint
    model: PathBuf,
    /// The rows to predict, or `-`. Columns go by name, and others are ignored
    data: PathBuf,
    /// Add a column `p_LABEL` for each class
    #[arg(long)]
    probabilities: bool,
    /// Add `lower` and `upper`, which should hold this share of the true values, such as 0.9
    #[arg(long, value_name = "LEVEL")]
    interval: Option<f64>,
    /// Add `novelty`, which is above 1 for an input unlike anything learnt
    #[arg(long)]
    novelty: bool,
    /// Answer each row by itself, though the model has lags. Use this if the rows are not in time order
    #[arg(long)]
    no_lags: bool,
    /// Copy these columns of DATA to the output, separated by commas
    #[arg(long, value_name = "COLS")]
    keep: Vec<String>,
    #[command(flatten)]
    positive: PositiveArgs,
    #[command(flatten)]
    format: FormatArgs,
    #[command(flatten)]
    place: PlaceArgs,
    #[command(flatten)]
    read: ReadArgs,
}

/// `name`, or `name_TARGET` for each of several targets.
pub fn per_target(name: &str, targets: &[String]) -> Vec<String> {
    if targets.len() == 1 {
        vec![name.into()]
    } else {
        targets.iter().map(|target| format!("{name}_{target}")).collect()
    }
}

/// The label or the values: one cell for each target.
pub fn answer_cells(prediction: &Prediction, targets: usize) -> impl Iterator<Item = Cell<'_>> {
    let (label, values) = (prediction.label.as_deref(), prediction.values.iter().copied());
    let answers = label.map(Cell::Text).into_iter().chain(values.map(Cell::Number));
    answers.chain(std::iter::repeat(Cell::Empty)).take(targets)
}

/// The names over [`interval_cells`].
pub fn interval_names(targets: &[String]) -> Vec<String> {
    [per_target("lower", targets), per_target("upper", targets)].concat()
}

/// The lower ends, then the upper ends.
pub fn interval_cells(intervals: &[(f64, f64)], targets: usize) -> impl Iterator<Item = Cell<'_>> {
    let end = move |at: usize| intervals.get(at % targets).map(|&ends| <[f64; 2]>::from(ends)[at / targets]);
    (0..2 * targets).map(move |at| end(at).map_or(Cell::Empty, Cell::Number))
}

pub fn run(args: &Args) -> Result<()> {
    let (model, mut source) = Source::to_answer(&args.model, &args.data, &args.read, &args.place)?;
    ensure!(
        !args.probabilities || model.task() == Task::Classify,
        "probabilities are for classes, but this model predicts numbers; ask for --interval"
    );
    args.interval.map(|level| model.intervals(&Prediction::default(), level)).transpose()?;

    let (asked, positive) = (args.positive.asked(), args.positive.asked().for_model(&model)?);
    ensure!(
        asked.label.is_none() || asked.threshold.is_some(),
        "--positive changes a prediction only with --threshold"
    );
    if let (None, Some(label), Some(threshold)) = (asked.label, &positive.label, asked.threshold) {
        note(format_args!(
            "a row is called `{label}` from a probability of {threshold}; --positive names another class"
        ));
    }

    let kept = select(&source.table, &args.keep)?;
    let classes = if args.probabilities { label_order(model.labels()) } else { Vec::new() };
    let mut names =
        [select_names(&source.table, &args.keep)?, per_target("prediction", model.targets())].concat();
    names.extend(classes.iter().map(|&class| format!("p_{}", model.labels()[class])));
    names.extend(args.interval.iter().flat_map(|_| interval_names(model.targets())));
    names.extend(args.novelty.then(|| "novelty".into()));

    let writer = output::rows(&names, &args.format)?;
    let (batch, waiting) = (model.batch(), Vec::new());
    let mut answers = Answers {
        args,
        model: &model,
        answering: &model,
        classes,
        positive,
        batch,
        waiting,
        kept_bytes: 0,
        writer,
        doubts: Doubts::default(),
    };
    let (mut sequence, rows_together) = (model.sequence(), model.batch().rows_wanted());
    let outcome = source.for_each_row(|record, reading| {
        if args.no_lags {
            sequence = model.sequence();
        }
        let row = match &record {
            Ok(record) => {
                let (answering, inputs) = sequence.next(record.machine, record.inputs)?;
                if !std::ptr::eq(answering, answers.answering) {
                    answers.write()?;
                    (answers.answering, answers.batch) = (answering, answering.batch());
                }
                answers.batch.push(&inputs).map(|()| record.row)?
            }
            Err(row) => row,
        };
        answers
            .waiting
            .push((record.is_ok(), kept.iter().map(|&column| row.raw(column).to_owned()).collect()));
        if !reading.is_ready {
            answers.write()?;
            answers.writer.flush()?;
        }
        answers.kept_bytes +=
            kept.iter().map(|&column| row.raw(column).len() + size_of::<String>()).sum::<usize>();
        let is_full = answers.waiting.len() >= rows_together || answers.kept_bytes > MOST_KEPT_BYTES;
        if is_full { answers.write() } else { Ok(()) }
    });
    // The rows before a bad one are still answered.
    answers.write()?;
    answers.writer.flush()?;
    outcome?;

    source.parser.report_skipped();
    let mut notes = answers.doubts.notes();
    if let Some(last) = notes.last_mut().filter(|_| answers.doubts.novel > 0 && !args.novelty) {
        last.push_str("; --novelty shows which");
    }
    notes.into_iter().for_each(note);
    Ok(())
}

struct Answers<'a, W: Write> {
    args: &'a Args,
    model: &'a Model,
    /// That whose batch it is: the same, or one within it.
    answering: &'a Model,
    /// The classes whose probabilities are written.
    classes: Vec<usize>,
    positive: Positive,
    batch: Batch<'a>,
    /// For each row not yet written: whether it is in the batch, and its kept cells.
    waiting: Vec<(bool, Vec<String>)>,
    kept_bytes: usize,
    writer: Writer<W>,
    doubts: Doubts,
}

impl<W: Write> Answers<'_, W> {
    fn write(&mut self) -> Result<()> {
        let (mut predictions, targets) = (
            if self.args.no_lags { self.batch.predict_apart()? } else { self.batch.predict()? }.into_iter(),
            self.model.targets().len(),
        );
        self.kept_bytes = 0;
        for (answered, kept) in self.waiting.drain(..) {
            let kept = kept.iter().map(|cell| Cell::Text(cell));
            let Some(prediction) = answered.then(|| predictions.next()).flatten() else {
                self.writer.write_row(kept)?;
                continue;
            };
            let mut prediction = self.model.renumbered(self.answering, prediction);
            self.positive.apply(self.model, &mut prediction);
            self.doubts.add(&prediction);
            let intervals =
                self.args.interval.map(|level| self.answering.intervals(&prediction, level)).transpose()?;
            let cells = (kept.chain(answer_cells(&prediction, targets)))
                .chain(self.classes.iter().map(|&class| Cell::Number(prediction.probabilities[class])))
                .chain(intervals.iter().flat_map(|intervals| interval_cells(intervals, targets)))
                .chain([Cell::Number(prediction.novelty)]);
            self.writer.write_row(cells)?;
        }
        Ok(())
    }
}
