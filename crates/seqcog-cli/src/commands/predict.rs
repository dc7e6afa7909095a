use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use seqcog::evaluation::label_order;
use seqcog::{Batch, Doubts, Model, Positive, Prediction, Sequence, Task, Value};
use table::{Cell, Row, Writer};

use crate::args::{FormatArgs, PlaceArgs, PositiveArgs, ReadArgs};
use crate::layout::{select, select_names};
use crate::output::{self, note};
use crate::source::{Consumer, Familiar, ParsedRow, Reading, Source};

/// Rows stop waiting for others once the cells that they keep take this much.
const MOST_KEPT_BYTES: usize = 8 << 20;
/// The most rows that a thread answers at a time, and the most numbers that they may take.
const STRETCH_ROWS: usize = 512;
const STRETCH_CELLS: usize = 1 << 16;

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

    let job = Job { args, model: &model, kept, classes, positive };
    let answers = Answers::new(&job, output::rows(&names, &args.format)?);
    let mut run = Run { answers, sequence: model.sequence(), columns: names.len() };
    let outcome = source.feed(&mut run);
    let Run { mut answers, .. } = run;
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

/// What is to be written for each row.
struct Job<'a> {
    args: &'a Args,
    model: &'a Model,
    /// The positions of the cells that are copied.
    kept: Vec<usize>,
    /// The classes whose probabilities are written.
    classes: Vec<usize>,
    positive: Positive,
}

struct Run<'a, W: Write> {
    answers: Answers<'a, W>,
    sequence: Sequence<'a>,
    /// Those of the output.
    columns: usize,
}

impl<W: Write> Consumer for Run<'_, W> {
    type Part = (Writer<Vec<u8>>, Doubts);

    fn take_row(&mut self, record: Result<ParsedRow<'_>, &Row>, reading: Reading) -> Result<()> {
        let Self { answers, sequence, .. } = self;
        if answers.job.args.no_lags {
            *sequence = answers.job.model.sequence();
        }
        match record {
            Ok(record) => {
                let (answering, inputs) = sequence.next(record.machine, record.inputs)?;
                if !std::ptr::eq(answering, answers.answering) {
                    answers.write()?;
                    (answers.answering, answers.batch) = (answering, answering.batch());
                }
                answers.push(record.row, Some(&inputs))?;
            }
            Err(row) => answers.push(row, None)?,
        }
        let is_full = answers.waiting.len() >= answers.rows_together || answers.kept_bytes > MOST_KEPT_BYTES;
        if is_full || !reading.is_ready {
            answers.write()?;
        }
        Ok(if reading.is_ready { Ok(()) } else { answers.writer.flush() }?)
    }

    fn most_rows(&self) -> Option<usize> {
        let Job { model, args, .. } = self.answers.job;
        let has_past = model.lagged().is_some() || model.network().is_recurrent();
        let cells = self.columns + model.labels().len() + model.network().shape().inputs;
        (model.machines().is_empty() && (args.no_lags || !has_past))
            .then(|| (STRETCH_CELLS / cells).clamp(1, STRETCH_ROWS))
    }

    fn gatherer(&self) -> impl Fn(&mut Familiar<'_, '_>) -> Option<Self::Part> + Sync {
        let (job, draft) = (self.answers.job, self.answers.writer.drafts());
        move |rows| {
            let mut answers = Answers::new(job, draft());
            rows.offer(|record| answers.push(record.row, Some(record.inputs)).is_ok());
            answers.write().ok().map(|()| (answers.writer, answers.doubts))
        }
    }

    fn take_part(&mut self, (draft, doubts): Self::Part, _: u64, _: Option<f64>) -> Result<()> {
        self.answers.write()?;
        self.answers.doubts.repairs += doubts.repairs;
        self.answers.doubts.novel += doubts.novel;
        Ok(self.answers.writer.append(draft)?)
    }
}

struct Answers<'a, W: Write> {
    job: &'a Job<'a>,
    /// That whose batch it is: the job's model, or one within it.
    answering: &'a Model,
    batch: Batch<'a>,
    rows_together: usize,
    /// For each row not yet written: whether it is in the batch, and its kept cells.
    waiting: Vec<(bool, Vec<String>)>,
    kept_bytes: usize,
    writer: Writer<W>,
    doubts: Doubts,
}

impl<'a, W: Write> Answers<'a, W> {
    fn new(job: &'a Job<'a>, writer: Writer<W>) -> Self {
        let batch = job.model.batch();
        Self {
            job,
            answering: job.model,
            rows_together: batch.rows_wanted(),
            batch,
            waiting: Vec::new(),
            kept_bytes: 0,
            writer,
            doubts: Doubts::default(),
        }
    }

    /// Adds a row, which has no `inputs` if it was skipped. After an error it has not.
    fn push(&mut self, row: &Row, inputs: Option<&[Value<'_>]>) -> Result<(), seqcog::Error> {
        inputs.map(|inputs| self.batch.push(inputs)).transpose()?;
        let kept = Vec::from_iter(self.job.kept.iter().map(|&column| row.raw(column).to_owned()));
        self.kept_bytes += kept.iter().map(|cell| cell.len() + size_of::<String>()).sum::<usize>();
        self.waiting.push((inputs.is_some(), kept));
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        let Job { args, model, classes, positive, .. } = self.job;
        let (mut predictions, targets) = (
            if args.no_lags { self.batch.predict_apart()? } else { self.batch.predict()? }.into_iter(),
            model.targets().len(),
        );
        self.kept_bytes = 0;
        for (answered, kept) in self.waiting.drain(..) {
            let kept = kept.iter().map(|cell| Cell::Text(cell));
            let Some(prediction) = answered.then(|| predictions.next()).flatten() else {
                self.writer.write_row(kept)?;
                continue;
            };
            let mut prediction = model.renumbered(self.answering, prediction);
            positive.apply(model, &mut prediction);
            self.doubts.add(&prediction);
            let intervals =
                args.interval.map(|level| self.answering.intervals(&prediction, level)).transpose()?;
            let cells = (kept.chain(answer_cells(&prediction, targets)))
                .chain(classes.iter().map(|&class| Cell::Number(prediction.probabilities[class])))
                .chain(intervals.iter().flat_map(|intervals| interval_cells(intervals, targets)))
                .chain([Cell::Number(prediction.novelty)]);
            self.writer.write_row(cells)?;
        }
        Ok(())
    }
}
