//! Rows in, model out.

use std::sync::Arc;

use learner::{Archive, Task};
use metacog::rows::Rows;

use super::deck::{Deck, gather};
use super::engine::{Engine, Timing};
use super::spool::Spool;
use crate::columns::census::Census;
use crate::columns::dictionary::Dictionary;
use crate::columns::encoder::Encoder;
use crate::columns::schema::Schema;
use crate::columns::screen::Lines;
use crate::model::context::{Context, Duty};
use crate::model::file::{Contents, File};
use crate::{Column, Decision, Error, Model, Options, Order, Value, registry};

/// Learns from named rows in one pass and in bounded memory.
///
/// It works out the task, the role of each column and the scales from the rows themselves.
/// Rows are shuffled in a bounded buffer; give a larger table that may be sorted to a [`DiskShuffle`](crate::DiskShuffle).
/// A row that is refused with an [`Error::is_bad_row`] changes nothing.
pub struct Trainer {
    pub(crate) context: Context,
    /// Rows that have been admitted but not yet handed to the engine.
    pub(crate) deck: Deck,
    /// Starts once the buffer has filled.
    pub(crate) engine: Option<Engine>,
    /// Every row so far, while those are a finite table and the learner has rules to count.
    pub(crate) spool: Option<Spool>,
    pub(crate) is_recurrent: bool,
    /// Tells its own staged rows from others.
    pub(crate) identity: Arc<()>,
    lines: Lines,
    /// That of the next row.
    weight: f64,
    row: Vec<f64>,
}

impl Trainer {
    /// A trainer for rows with these inputs and targets. Only regression takes several targets.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Column>>,
        targets: impl IntoIterator<Item = impl Into<String>>,
        options: Options,
    ) -> Result<Self, Error> {
        let inputs: Vec<Column> = inputs.into_iter().map(Into::into).collect();
        let levels = vec![Dictionary::new(options.keep_case); inputs.len()];
        let targets = targets.into_iter().map(Into::into).collect();
        let schema = Schema::new(inputs, levels, targets, options.task, options.keep_case)?;
        let entry = registry::find(&options.learner)?;
        let schema = schema.suited_to(entry.inputs);
        entry.check(&options.settings, schema.task)?;
        let options = Options { learner: entry.name.into(), ..options };
        let settings = entry.tasks.iter().map(|&task| Ok((task, entry.resolve(task, &options.settings)?)));
        let settings = settings.collect::<Result<_, Error>>()?;
        let mut context = Context {
            entry,
            settings,
            census: Census::new(&schema),
            options,
            schema,
            duty: Duty::Whole,
            decisions: None,
        };
        context.check_given()?;
        Ok(Self::from_context(context))
    }

    /// A trainer that starts from the columns, scales, settings and seed of `model`, but from none
    /// of what it learnt. Such trainers can be [merged](Trainer::merge).
    pub fn like(model: &Model, order: Order) -> Result<Self, Error> {
        let options = Options { order, ..model.context.options.clone() };
        Self::shard(Context { options, ..model.context.clone() }, model.encoder.clone(), &model.error_codes)
    }

    /// An empty trainer whose encoder never changes, and that reads these `codes` of its inputs as blank.
    pub(crate) fn shard(
        mut context: Context,
        encoder: Encoder,
        codes: &[(usize, f64)],
    ) -> Result<Self, Error> {
        context.census = Census::new(&context.schema);
        context.admit_given(encoder.task, 0)?;
        let mut engine = Engine::pinned(&context, encoder)?;
        engine.screen.inherit(codes);
        Ok(Self { engine: Some(engine), ..Self::from_context(context) })
    }

    fn from_context(mut context: Context) -> Self {
        let is_recurrent = context.entry.is_recurrent();
        if is_recurrent && context.options.order == Order::Shuffled {
            context.options.order = Order::AsGiven;
        }
        let deck = Deck::new(context.schema.width(), context.options.seed);
        Self {
            context,
            deck,
            engine: None,
            spool: None,
            is_recurrent,
            identity: Arc::default(),
            lines: Lines::default(),
            weight: 1.0,
            row: Vec::new(),
        }
    }

    /// Says on which line of a file the next row stands, so that notes can name lines instead of rows.
    pub fn at_line(&mut self, line: u64) {
        self.lines.record(self.rows_taken() + 1, line);
    }

    /// Has the next row count so many times as much as others. It is refused if that is negative or NaN, and not learnt if it is 0.
    pub fn weigh(&mut self, weight: f64) {
        self.weight = weight;
    }

    /// Uses up the weight of the next row, and gives it with that row's number.
    pub(crate) fn next_row(&mut self) -> (f64, u64) {
        (std::mem::replace(&mut self.weight, 1.0), self.rows_taken() + 1)
    }

    /// From now on, keeps what the learner does with each row for [`Trainer::take_decisions`]. Call it before the first row.
    pub fn record_decisions(&mut self) {
        self.context.decisions = Some(Vec::new());
    }

    /// Those since the last call, in the order of learning.
    pub fn take_decisions(&mut self) -> Vec<Decision> {
        let decisions = self.context.decisions.as_mut().map(std::mem::take).unwrap_or_default();
        decisions
            .into_iter()
            .map(|decision| Decision { line: self.lines.of(decision.row), ..decision })
            .collect()
    }

    /// Takes one row. A row with a missing target is counted and not learnt.
    pub fn learn(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        let mut row = std::mem::take(&mut self.row);
        if self.admit(inputs, targets, &mut row)? {
            self.take(&mut row)?;
        }
        self.row = row;
        Ok(())
    }

    /// Stores a row in `row`, and says whether it has a target.
    pub(crate) fn admit(
        &mut self,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
        row: &mut Vec<f64>,
    ) -> Result<bool, Error> {
        let next = self.next_row();
        let labelled = self.context.schema.admit(inputs, targets, next, row)?;
        if self.is_recurrent && !labelled {
            return Err(Error::Recurrent(
                "each row needs a target, and a weight above 0; for targets that come now and then, stream with another learner",
            ));
        }
        self.context.census.rows_without_target += u64::from(!labelled);
        self.context.census.is_weighted |= next.0 == 0.0;
        if labelled {
            self.context.census.sketch.add(inputs.iter().chain(targets));
        }
        Ok(labelled)
    }

    /// Takes a stored row that has a target.
    pub(super) fn take(&mut self, row: &mut [f64]) -> Result<(), Error> {
        self.context.census.count(row);
        self.spool.take_if(|spool| !spool.push(row));
        let order = self.context.options.order;
        let buffers = order == Order::Shuffled || (order == Order::AsGiven && self.engine.is_none());
        if buffers && !self.deck.is_full() {
            self.deck.rows.push(row);
        } else if order == Order::Shuffled {
            let engine = ready(&mut self.engine, &mut self.context, &self.deck)?;
            self.deck.exchange(row);
            engine.take(&mut self.context, row, Timing::Later)?;
        } else if let (Some(engine), true) = (&mut self.engine, self.deck.rows.is_empty()) {
            engine.take(&mut self.context, row, Timing::Later)?;
        } else {
            self.deck.rows.push(row);
            self.drain_while(&mut |_| true)?;
        }
        Ok(())
    }

    /// Hands every buffered row to the engine, and gives them back for the room that they take.
    pub(crate) fn drain_while(&mut self, go_on: &mut dyn FnMut(f64) -> bool) -> Result<Rows, Error> {
        if self.deck.rows.is_empty() {
            return Ok(self.deck.rows.take());
        }
        let engine = ready(&mut self.engine, &mut self.context, &self.deck)?;
        if let Some(column) = self.deck.sorted_column(&self.context.schema, &engine.champion.encoder) {
            let name = self.context.schema.name_of(column);
            self.context.schema.notes.push(format!(
                "the rows seem to be sorted by `{name}`, and one pass could mix them only in part; a whole table, such as a file, is mixed in full"
            ));
        }
        let (rows, order) = self.deck.deal(self.context.options.order == Order::Shuffled);
        gather(&rows, &order, |first, next| {
            for (row, done) in (0..next.len()).zip(first..) {
                if done % 64 == 63 && !go_on(done as f64 / order.len() as f64) {
                    self.deck.rows = rows.select(&order[done..]);
                    return Err(Error::Interrupted);
                }
                engine.take(&mut self.context, next.place(row, 0), Timing::Later)?;
            }
            Ok(())
        })?;
        Ok(rows)
    }

    /// Learns the rows still in the buffer, lets the learner finish, and returns the model.
    ///
    /// Learning may go on afterwards. Take a [checkpoint](Trainer::checkpoint) first if a run in two
    /// parts should equal a run in one.
    pub fn finish(&mut self) -> Result<Model, Error> {
        self.finish_while(|_| true)
    }

    /// As [`Trainer::finish`], but tells `go_on` every few rows what share of the buffer is done,
    /// and stops with [`Error::Interrupted`] if it answers `false`.
    pub fn finish_while(&mut self, mut go_on: impl FnMut(f64) -> bool) -> Result<Model, Error> {
        self.freeze(&mut go_on, true)
    }

    /// As [`Trainer::finish_while`], but the learner does not finish, so it is cheap enough to call
    /// after every batch of rows.
    pub fn snapshot_while(&mut self, mut go_on: impl FnMut(f64) -> bool) -> Result<Model, Error> {
        self.freeze(&mut go_on, false)
    }

    fn freeze(&mut self, go_on: &mut dyn FnMut(f64) -> bool, last: bool) -> Result<Model, Error> {
        self.drain_while(go_on)?;
        let engine = self.engine.as_mut().filter(|_| self.context.census.rows > 0).ok_or(Error::NoRows)?;
        engine.flush(&mut self.context, last)?;
        let set_aside = engine.screen.take_notes(&self.context.schema, &self.lines, true);
        self.context.schema.notes.extend(set_aside);
        engine.freeze(&self.context, self.spool.take())
    }

    /// Learns every row taken so far, without finishing.
    pub(crate) fn catch_up(&mut self) -> Result<(), Error> {
        self.drain_while(&mut |_| true)?;
        self.engine.as_mut().map_or(Ok(()), |engine| engine.flush(&mut self.context, false))
    }

    /// Changes what the order of the rows to come means. A trainer that is live stays so, and a recurrent learner's rows are never shuffled.
    pub fn set_order(&mut self, order: Order) {
        if self.context.options.order != Order::Live && !(self.is_recurrent && order == Order::Shuffled) {
            self.context.options.order = order;
        }
    }

    /// The input columns. One of unknown kind takes the kind of its first value.
    pub fn inputs(&self) -> &[Column] {
        &self.context.schema.inputs
    }

    /// The names of the targets.
    pub fn targets(&self) -> &[String] {
        &self.context.schema.targets
    }

    /// The task, if it was given or the rows so far leave no doubt.
    pub fn task(&self) -> Option<Task> {
        self.context.schema.task
    }

    /// The options in force.
    pub fn options(&self) -> &Options {
        &self.context.options
    }

    /// Rows taken so far, with a target or without.
    pub fn rows_taken(&self) -> u64 {
        self.context.census.rows + self.context.census.rows_without_target
    }

    /// What has happened since the last call that the user should hear of.
    pub fn take_notes(&mut self) -> Vec<String> {
        let mut notes = std::mem::take(&mut self.context.schema.notes);
        notes.extend(
            self.engine
                .iter_mut()
                .flat_map(|engine| engine.screen.take_notes(&self.context.schema, &self.lines, false)),
        );
        notes
    }

    /// All that is needed to go on learning. It holds training rows.
    pub fn checkpoint(&self) -> File {
        self.checkpoint_with(&self.deck.rows)
    }

    pub(crate) fn checkpoint_with(&self, buffer: &Rows) -> File {
        let archive = Archive::of(|to| {
            self.deck.save(to, buffer);
            to.flag("started", self.engine.is_some());
            self.engine.iter().for_each(|engine| engine.save(to));
        });
        File::new(Contents::Checkpoint, &self.context, archive)
    }

    /// Goes on from a checkpoint, exactly as the trainer that wrote it would have.
    pub fn resume(file: &File) -> Result<Self, Error> {
        if file.contents() != Contents::Checkpoint {
            return Err(Error::NotACheckpoint);
        } else if file.archive.reader().has("fleet.machines") {
            return Err(Error::OtherStream("a fleet's `stream`, with a state for each machine"));
        }
        Self::resume_as(file, Duty::Whole)
    }

    /// A fleet's checkpoint gives the trainer that its machines share.
    pub(crate) fn resume_as(file: &File, duty: Duty) -> Result<Self, Error> {
        let (context, from) = (Context { duty, ..file.context()? }, file.archive.reader());
        Ok(Self {
            deck: Deck::load(&from, &context.schema)?,
            engine: from.flag("started")?.then(|| Engine::load(&from, &context)).transpose()?,
            ..Self::from_context(context)
        })
    }
}

/// The engine, started on the deck's rows or shown them, if it has not been yet.
pub(crate) fn ready<'a>(
    engine: &'a mut Option<Engine>,
    context: &mut Context,
    deck: &Deck,
) -> Result<&'a mut Engine, Error> {
    match engine {
        Some(engine) => {
            if !deck.has_overflowed() {
                engine.preview(context, &deck.rows);
            }
            Ok(engine)
        }
        None => Ok(engine.insert(Engine::start(context, &deck.rows)?)),
    }
}
