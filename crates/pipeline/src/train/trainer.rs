//! Rows in, model out.

use std::path::Path;

use learner::{Archive, Random, Task};
use metacog::rows::Rows;

use crate::columns::census::Census;
use crate::columns::dictionary::Dictionary;
use crate::columns::encoder::{Code, Encoder};
use crate::columns::schema::Schema;
use crate::limits::{SHUFFLE_BYTES, SHUFFLE_ROWS};
use crate::model::context::Context;
use crate::model::file::{Contents, File};
use crate::train::engine::Engine;
use crate::{Column, Error, Model, Options, Order, Value, registry};

/// Learns from named rows in one pass and in bounded memory.
///
/// It works out the task, the role of each column and the scales from the rows themselves.
/// A row that is refused with an [`Error::is_bad_row`] changes nothing.
pub struct Trainer {
    pub(crate) context: Context,
    /// Rows that have been admitted but not yet handed to the engine.
    pub(crate) buffer: Rows,
    random: Random,
    /// Starts once the buffer has filled.
    pub(crate) engine: Option<Engine>,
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
        entry.check(&options.settings, schema.task)?;
        let options = Options { learner: entry.name.into(), ..options };
        let settings = entry.tasks.iter().map(|&task| Ok((task, entry.resolve(task, &options.settings)?)));
        let settings = settings.collect::<Result<_, Error>>()?;
        Ok(Self::from_context(Context { entry, settings, census: Census::new(&schema), options, schema }))
    }

    /// A trainer that starts from the columns, scales, settings and seed of `model`, but from none
    /// of what it learnt. Such trainers can be [merged](Trainer::merge).
    pub fn like(model: &Model, order: Order) -> Result<Self, Error> {
        let options = Options { order, ..model.context.options.clone() };
        Self::shard(Context { options, ..model.context.clone() }, model.encoder.clone())
    }

    /// An empty trainer whose encoder never changes.
    pub(crate) fn shard(mut context: Context, encoder: Encoder) -> Result<Self, Error> {
        context.census = Census::new(&context.schema);
        let mut engine = Engine::new(&context, encoder, 0)?;
        engine.pinned = true;
        Ok(Self { engine: Some(engine), ..Self::from_context(context) })
    }

    pub(crate) fn from_context(context: Context) -> Self {
        let (buffer, random) = (Rows::new(context.schema.width()), Random::new(context.options.seed));
        Self { context, buffer, random, engine: None, row: Vec::new() }
    }

    /// Takes one row. A row with a missing target is counted and not learnt.
    pub fn learn(&mut self, inputs: &[Value<'_>], targets: &[Value<'_>]) -> Result<(), Error> {
        let mut row = std::mem::take(&mut self.row);
        if self.admit(inputs, targets, &mut row)? {
            self.context.census.count(&self.context.schema, &row);
            self.hold(&row)?;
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
        let labelled = self.context.schema.admit(inputs, targets, row)?;
        self.context.census.rows_without_target += u64::from(!labelled);
        Ok(labelled)
    }

    fn hold(&mut self, row: &[f64]) -> Result<(), Error> {
        let capacity = match self.context.options.order {
            Order::Shuffled => self.buffer.fitting(SHUFFLE_BYTES, SHUFFLE_ROWS),
            Order::AsGiven if self.engine.is_none() => self.buffer.fitting(SHUFFLE_BYTES, SHUFFLE_ROWS),
            Order::AsGiven | Order::Live => 0,
        };
        if self.buffer.len() < capacity {
            self.buffer.push(row);
        } else if self.context.options.order == Order::Shuffled {
            let slot = self.random.below(self.buffer.len());
            started(&mut self.engine, &mut self.context, &self.buffer)?
                .accept(&mut self.context, self.buffer.row(slot))?;
            self.buffer.put(slot, row);
        } else if let (Some(engine), true) = (&mut self.engine, self.buffer.is_empty()) {
            engine.accept(&mut self.context, row)?;
        } else {
            self.buffer.push(row);
            self.drain()?;
        }
        Ok(())
    }

    /// Hands every buffered row to the engine.
    pub(crate) fn drain(&mut self) -> Result<(), Error> {
        self.drain_while(&mut |_| true)
    }

    fn drain_while(&mut self, go_on: &mut dyn FnMut(f64) -> bool) -> Result<(), Error> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let engine = started(&mut self.engine, &mut self.context, &self.buffer)?;
        let rows = self.buffer.take();
        let mut order: Vec<_> = (0..rows.len()).collect();
        if self.context.options.order == Order::Shuffled {
            self.random.shuffle(&mut order);
        }
        for (done, &row) in order.iter().enumerate() {
            if done % 64 == 63 && !go_on(done as f64 / order.len() as f64) {
                order[done..].iter().for_each(|&row| self.buffer.push(rows.row(row)));
                return Err(Error::Interrupted);
            }
            engine.accept(&mut self.context, rows.row(row))?;
        }
        Ok(())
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
        engine.freeze(&self.context)
    }

    /// Learns every row taken so far, without finishing.
    pub(crate) fn catch_up(&mut self) -> Result<(), Error> {
        self.drain()?;
        self.engine.as_mut().map_or(Ok(()), |engine| engine.flush(&mut self.context, false))
    }

    /// Changes what the order of the rows to come means. A trainer that is live stays so.
    pub fn set_order(&mut self, order: Order) {
        if self.context.options.order != Order::Live {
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
        std::mem::take(&mut self.context.schema.notes)
    }

    /// All that is needed to go on learning. It holds training rows.
    pub fn checkpoint(&self) -> File {
        self.checkpoint_with(&self.buffer)
    }

    pub(crate) fn checkpoint_with(&self, buffer: &Rows) -> File {
        let archive = Archive::of(|to| {
            buffer.save(to, "buffer");
            self.random.save(&mut to.section("random"));
            to.flag("started", self.engine.is_some());
            self.engine.iter().for_each(|engine| engine.save(to));
        });
        File::new(Contents::Checkpoint, &self.context, archive)
    }

    /// Goes on from a checkpoint, exactly as the trainer that wrote it would have.
    pub fn resume(file: &File) -> Result<Self, Error> {
        if file.contents() != Contents::Checkpoint {
            return Err(Error::NotACheckpoint);
        }
        let (context, from) = (file.context()?, file.archive.reader());
        Ok(Self {
            buffer: context.schema.load_rows(&from, "buffer")?,
            random: Random::load(&from.section("random"))?,
            engine: from.flag("started")?.then(|| Engine::load(&from, &context)).transpose()?,
            ..Self::from_context(context)
        })
    }
}

impl Model {
    /// Reads a model file, or finishes a checkpoint into a model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        File::open(path, Self::from_file)
    }

    /// The model that a file of either kind stands for.
    pub fn from_file(file: &File) -> Result<Self, Error> {
        match file.contents() {
            Contents::Model => Self::read(file),
            Contents::Checkpoint => Trainer::resume(file)?.finish(),
        }
    }
}

/// The engine, started on `rows` if need be.
pub(crate) fn started<'a>(
    engine: &'a mut Option<Engine>,
    context: &mut Context,
    rows: &Rows,
) -> Result<&'a mut Engine, Error> {
    if let Some(engine) = engine {
        return Ok(engine);
    }
    let encoder = context.fit_encoder(rows, context.schema.task)?;
    if context.options.order != Order::Live {
        if encoder.codes.iter().all(|code| matches!(code, Code::Identifier | Code::Empty)) {
            return Err(Error::NoUsableInputs);
        }
        // Classes that are numbers stay in doubt: a later fraction shows them to be a quantity.
        context.schema.task =
            context.schema.task.or(Some(encoder.task).filter(|&task| task == Task::Regress));
    }
    Ok(engine.insert(Engine::new(context, encoder, rows.len() as u64)?))
}
