//! Feeds stored rows to a learner, and starts it again when the encoder goes stale.

use learner::{Reader, Sample, Step, Target, Task, Writer};
use metacog::rows::Rows;

use crate::columns::census::Census;
use crate::columns::encoder::{Code, Encoder};
use crate::columns::schema::Schema;
use crate::model::calibration::Evidence;
use crate::model::context::Context;
use crate::model::history::History;
use crate::tracking::{Advice, Tracker};
use crate::train::watch::{WINDOW, Watch};
use crate::{Error, Model, Order};

/// The most bytes of stored or encoded rows in one chunk.
const CHUNK_BYTES: usize = 24_000_000;

pub(crate) struct Engine {
    pub encoder: Encoder,
    pub tracker: Tracker,
    pub watch: Watch,
    pub evidence: Evidence,
    pub history: History,
    /// The encoder is shared with other shards, and must not change.
    pub pinned: bool,
    /// How many times the learner has started again.
    pub restarts: u64,
    /// Rows that wait to be learnt as one chunk.
    pending: Rows,
    /// Rows that this learner has learnt.
    learnt: u64,
    /// Whether the learner gives [`learner::Learner::held_out`] predictions.
    judges_itself: bool,
    chunk: Chunk,
}

/// Encoded rows; kept for its buffers.
#[derive(Default)]
struct Chunk {
    xs: Vec<f64>,
    ys: Vec<f64>,
    steps: Vec<Step>,
}

impl Engine {
    /// `surveyed` is the number of rows to come that `encoder` was fitted on.
    pub fn new(context: &Context, encoder: Encoder, surveyed: u64) -> Result<Self, Error> {
        let tracker = Tracker::idle(context.learner_for(&encoder)?);
        Ok(Self {
            watch: Watch::new(context.schema.width(), &encoder, surveyed, context.options.seed ^ 0x5eed),
            evidence: Evidence::new(encoder.task),
            history: History::new(tracker.learner().units()),
            pinned: false,
            restarts: 0,
            pending: Rows::new(context.schema.width()),
            learnt: 0,
            judges_itself: tracker.learner().held_out().is_some(),
            chunk: Chunk::default(),
            encoder,
            tracker,
        })
    }

    /// Takes a row, to be learnt by the next [`Engine::flush`] at the latest.
    pub fn accept(&mut self, context: &mut Context, row: &[f64]) -> Result<(), Error> {
        // Waiting for one more row keeps the last chunk for `finish`.
        if self.pending.len() >= self.chunk_rows() {
            self.flush(context, false)?;
        }
        if self.leaves_out(context, row) {
            context.census.wild_targets += 1;
        } else {
            self.pending.push(row);
        }
        self.observe(context, row)
    }

    /// Whether a target has shown the task to be other than the one being learnt.
    fn task_has_changed(&self, context: &Context) -> bool {
        context.schema.task.is_some_and(|task| task != self.encoder.task)
    }

    /// On a live stream, a second wild target running shows a real jump, and early scales prove nothing.
    fn leaves_out(&self, context: &Context, row: &[f64]) -> bool {
        let is_lone = || self.watch.latest().is_some_and(|latest| !self.encoder.is_wild(latest));
        self.encoder.is_wild(row)
            && (context.options.order != Order::Live || (self.watch.rows() >= WINDOW as u64 && is_lone()))
    }

    /// Learns a row at once. `advice` is what was predicted for it, unless the learner has started again since.
    pub fn learn_now(
        &mut self,
        context: &mut Context,
        row: &[f64],
        advice: Option<&Advice>,
    ) -> Result<(), Error> {
        if self.task_has_changed(context) || self.leaves_out(context, row) {
            return self.accept(context, row).and_then(|()| self.flush(context, false));
        }
        self.chunk.encode(&self.encoder, [row], Some(&mut context.census));
        let sample = self.chunk.sample(&self.encoder, context, 0, row);
        let step = self.tracker.learn_advised(sample, advice)?;
        if let Some(advice) = advice {
            self.evidence.record(advice.steady(), sample.y);
        }
        self.history.record(&step, self.error_unit());
        self.learnt += 1;
        self.observe(context, row)
    }

    /// Learns the rows that are waiting, and then, if `last`, finishes.
    pub fn flush(&mut self, context: &mut Context, last: bool) -> Result<(), Error> {
        let mut rows = self.pending.take();
        self.chunk.encode(&self.encoder, rows.iter(), Some(&mut context.census));
        self.learn_encoded(context, &rows, last)?;
        let unit = self.error_unit();
        self.chunk.steps.iter().for_each(|step| self.history.record(step, unit));
        self.history.resize(self.tracker.learner().units());
        rows.clear();
        self.pending = rows;
        Ok(())
    }

    /// Switches drift tracking on or off. New experts begin on the remembered rows.
    pub fn set_tracking(&mut self, context: &Context, track: bool, last_label: bool) -> Result<(), Error> {
        let begins = track && !self.tracker.is_tracking();
        self.tracker.set_tracking(track, last_label, context.options.seed)?;
        let remembered = begins.then(|| self.watch.remembered());
        for row in remembered.iter().flat_map(Rows::iter).filter(|row| !self.encoder.is_wild(row)) {
            self.chunk.encode(&self.encoder, [row], None);
            self.tracker.brief_experts(self.chunk.sample(&self.encoder, context, 0, row))?;
        }
        Ok(())
    }

    /// Adds `count` inputs that have had no value yet, and so do not reach the learner.
    pub fn widen(&mut self, count: usize) {
        let at = self.encoder.codes.len();
        self.encoder.codes.resize(at + count, Code::Empty);
        self.watch.widen(at, count);
        self.pending.widen(at, count, f64::NAN);
    }

    /// A model of what has been learnt.
    pub fn freeze(&self, context: &Context) -> Result<Model, Error> {
        let blend = self.tracker.freeze();
        let own = self.tracker.learner().held_out().filter(|_| !self.tracker.is_tracking());
        let held_out = own.unwrap_or_else(|| self.evidence.held_out(blend.main().shape().outputs));
        Model::new(context, &self.encoder, blend, &held_out, &self.watch.remembered(), self.history.clone())
    }

    fn chunk_rows(&self) -> usize {
        let most = self.pending.fitting(CHUNK_BYTES, self.tracker.chunk_size());
        // Predictions before a chunk calibrate the model, so they must come from nearly as good a one.
        let rows = if self.judges_itself { most } else { most.min(1 + (self.learnt / 8) as usize) };
        if rows > WINDOW { rows.min(CHUNK_BYTES / (8 * self.encoder.width())) } else { rows }
    }

    fn learn_encoded(&mut self, context: &Context, rows: &Rows, last: bool) -> Result<(), Error> {
        let mut steps = std::mem::take(&mut self.chunk.steps);
        let samples: Vec<_> = rows
            .iter()
            .enumerate()
            .map(|(at, row)| self.chunk.sample(&self.encoder, context, at, row))
            .collect();
        if !self.judges_itself {
            // Only the latest thousand are kept, so a long run needs to predict few of its rows.
            let stride = (self.learnt / 2000).clamp(1, 128);
            let mut outputs = vec![0.0; self.tracker.learner().shape().outputs];
            for (sample, _) in samples.iter().zip(self.learnt..).filter(|(_, row)| row % stride == 0) {
                self.tracker.learner().predict(sample.x, &mut outputs)?;
                self.evidence.record(&outputs, sample.y);
            }
        }
        steps.clear();
        self.tracker.learn_chunk(&samples, &mut steps, last)?;
        self.learnt += samples.len() as u64;
        self.chunk.steps = steps;
        Ok(())
    }

    fn error_unit(&self) -> f64 {
        self.encoder.targets.first().map_or(1.0, |scale| scale.spread)
    }

    /// Lets the encoder follow the rows.
    fn observe(&mut self, context: &mut Context, row: &[f64]) -> Result<(), Error> {
        self.watch.remember(row);
        if self.pinned {
            return Ok(());
        }
        let rows = self.watch.rows();
        let task_changed = self.task_has_changed(context);
        if context.options.order == Order::Live && rows <= WINDOW as u64 {
            let due = task_changed || (rows > 1 && rows.is_power_of_two()) || rows == WINDOW as u64;
            return if due { self.restart(context, |_, _| true).map(drop) } else { Ok(()) };
        }
        if task_changed {
            let target = &context.schema.targets[0];
            let note =
                format!("at row {rows}, `{target}` proved not to be what it seemed; learning started again");
            context.schema.notes.push(note);
            return self.restart(context, |_, _| true).map(drop);
        }
        for column in self.watch.wake(row, &mut self.encoder) {
            let name = &context.schema.inputs[column].name;
            context.schema.notes.push(format!("`{name}` was constant, and is used from row {rows} on"));
        }
        let stale = self.watch.stale_columns(row, &self.encoder);
        let mended = |engine: &Self, new: &Encoder| {
            stale.iter().any(|&at| engine.watch.is_mended(at, &engine.encoder, new))
        };
        if !stale.is_empty()
            && let Some(kept) = self.restart(context, mended)?
        {
            let name = context
                .schema
                .inputs
                .iter()
                .map(|input| &input.name)
                .chain(&context.schema.targets)
                .nth(stale[0]);
            context.schema.notes.push(format!(
                "by row {rows}, `{}` had left the range it was scaled on; rescaled, and learnt again from {kept} remembered rows",
                name.map_or("", String::as_str)
            ));
        }
        Ok(())
    }

    /// Fits a new encoder on the remembered rows and, if it is `wanted`, a new learner too.
    /// Returns how many rows that learnt.
    fn restart(
        &mut self,
        context: &mut Context,
        wanted: impl Fn(&Self, &Encoder) -> bool,
    ) -> Result<Option<usize>, Error> {
        let remembered = self.watch.remembered();
        let settled = self.watch.rows() > WINDOW as u64;
        let task = context.schema.task.or(settled.then_some(self.encoder.task));
        let encoder = context.fit_encoder(&remembered, task)?;
        if !wanted(self, &encoder) {
            return Ok(None);
        }
        self.tracker = self.tracker.around(context.learner_for(&encoder)?, context.options.seed)?;
        self.watch.follow(&encoder);
        (self.evidence, self.encoder, self.learnt) = (Evidence::new(encoder.task), encoder, 0);
        self.restarts += 1;

        // Rows that are still waiting are the latest, and will be learnt in their turn.
        let kept = remembered.len() - self.pending.len().min(WINDOW).min(remembered.len());
        for row in self.pending.take().iter() {
            let is_wild = self.watch.rows() >= WINDOW as u64 && self.encoder.is_wild(row);
            if is_wild { context.census.wild_targets += 1 } else { self.pending.push(row) }
        }
        let tame: Vec<_> = remembered.iter().take(kept).filter(|row| !self.encoder.is_wild(row)).collect();
        let (mut rest, mut rows) = (tame.into_iter().peekable(), Rows::new(context.schema.width()));
        while rest.peek().is_some() {
            rows.clear();
            rest.by_ref().take(self.chunk_rows()).for_each(|row| rows.push(row));
            self.chunk.encode(&self.encoder, rows.iter(), None);
            self.learn_encoded(context, &rows, false)?;
        }
        self.history.resize(self.tracker.learner().units());
        Ok(Some(remembered.len()))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.encoder.save(&mut to.section("encoder"));
        self.tracker.save(to);
        self.watch.save(&mut to.section("watch"));
        self.evidence.save(&mut to.section("evidence"));
        self.history.save(&mut to.section("history"));
        self.pending.save(to, "pending");
        to.flag("pinned", self.pinned);
        to.bits("restarts", self.restarts);
        to.bits("learnt", self.learnt);
    }

    pub fn load(from: &Reader<'_>, context: &Context) -> Result<Self, Error> {
        let encoder = Encoder::load(&from.section("encoder"), &context.schema)?;
        let mut engine = Self::new(context, encoder, 0)?;
        engine.tracker.restore(from, context.options.seed)?;
        context.check_shape(from, engine.tracker.learner().shape(), &engine.encoder)?;
        engine.watch = Watch::load(&from.section("watch"), &context.schema, &engine.encoder)?;
        engine.evidence = Evidence::load(&from.section("evidence"), engine.encoder.task)?;
        engine.history = History::load(&from.section("history"))?;
        engine.pending = context.schema.load_rows(from, "pending")?;
        engine.pinned = from.flag("pinned")?;
        engine.restarts = from.total("restarts")?;
        engine.learnt = from.total("learnt")?;
        Ok(engine)
    }
}

impl Chunk {
    fn encode<'a>(
        &mut self,
        encoder: &Encoder,
        rows: impl IntoIterator<Item = &'a [f64]>,
        census: Option<&mut Census>,
    ) {
        self.xs.clear();
        self.ys.clear();
        let mut repairs = crate::Repairs::default();
        for row in rows {
            repairs += encoder.encode(row, &mut self.xs);
            encoder.encode_targets(row, &mut self.ys);
        }
        if let Some(census) = census {
            census.repairs += repairs;
        }
    }

    /// The sample for `row`, which was the one at position `at` when encoded.
    fn sample(&self, encoder: &Encoder, context: &Context, at: usize, row: &[f64]) -> Sample<'_> {
        let (inputs, outputs) = (encoder.width(), encoder.targets.len());
        let x = &self.xs[at * inputs..][..inputs];
        match encoder.task {
            Task::Regress => Sample::new(x, Target::Values(&self.ys[at * outputs..][..outputs])),
            Task::Classify => {
                let class = Schema::class(row);
                let weight =
                    if context.options.balance { context.census.balancing_weight(class) } else { 1.0 };
                Sample { x, y: Target::Class(class), weight }
            }
        }
    }
}
