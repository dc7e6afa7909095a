//! A learner with its encoder: the champion that answers, or a challenger on trial.

use std::collections::VecDeque;

use learner::{Reader, Sample, Step, Target, Task, Writer, best_class};
use metacog::rows::Rows;

use super::memory::RECENT;
use crate::columns::encoder::{Change, Encoder, Growth, Repairs, Survey};
use crate::columns::schema::Schema;
use crate::model::calibration::Evidence;
use crate::model::context::Context;
use crate::tracking::{Advice, Then, Tracker};
use crate::{Error, parallel};

/// The most bytes of stored or encoded rows in one chunk.
const CHUNK_BYTES: usize = 24_000_000;
/// The rows that one thread encodes at a time.
const PART_ROWS: usize = 1024;

/// With each row of a live stream, a challenger learns this many of those that it starts from.
const BRIEFING_PACE: usize = 8;

pub(crate) struct Contender {
    pub encoder: Encoder,
    pub tracker: Tracker,
    pub evidence: Evidence,
    growth: Growth,
    /// The learner has refused an input that the rows call for.
    pub is_cramped: bool,
    /// Its inputs have outgrown the experts, whose successors are yet to be briefed.
    pub has_new_experts: bool,
    /// Rows that wait to be learnt as one chunk.
    pub pending: Rows,
    learnt: u64,
    /// What has been done with rows and their cells since the caller last took these.
    pub steps: Vec<Step>,
    pub repairs: Repairs,
    /// While decisions are recorded, the numbers of the rows whose steps the caller has yet to take.
    pub numbers: VecDeque<u64>,
    /// Whether the learner gives [`learner::Learner::held_out`] predictions.
    judges_itself: bool,
    /// Room for one encoded row, and for the parts of a chunk.
    one: Encoded,
    parts: Vec<Encoded>,
}

/// Inputs and targets as a learner takes them, row after row.
#[derive(Default)]
struct Encoded {
    xs: Vec<f64>,
    ys: Vec<f64>,
}

impl Encoded {
    fn fill(&mut self, encoder: &Encoder, rows: &[&[f64]]) -> Repairs {
        let mut repairs = Repairs::default();
        self.xs.clear();
        self.ys.clear();
        self.xs.reserve_exact(rows.len() * encoder.length());
        for row in rows {
            repairs += encoder.encode(row, &mut self.xs);
            encoder.encode_targets(row, &mut self.ys);
        }
        repairs
    }

    fn sample(&self, encoder: &Encoder, context: &Context, at: usize, row: &[f64]) -> Sample<'_> {
        sample(encoder, context, (&self.xs, &self.ys), at, row)
    }
}

impl Contender {
    pub fn new(context: &Context, encoder: Encoder) -> Result<Self, Error> {
        let mut tracker = Tracker::idle(context.learner_for(&encoder)?);
        declare_cells(context, &encoder, &mut tracker)?;
        if encoder.gives_cells {
            context.start(tracker.learner_mut(), &encoder)?;
        }
        Ok(Self {
            evidence: Evidence::new(encoder.task),
            growth: Growth::default(),
            is_cramped: false,
            has_new_experts: false,
            pending: Rows::new(context.schema.width()),
            learnt: 0,
            steps: Vec::new(),
            numbers: VecDeque::new(),
            repairs: Repairs::default(),
            judges_itself: tracker.learner().held_out().is_some(),
            one: Encoded::default(),
            parts: Vec::new(),
            encoder,
            tracker,
        })
    }

    /// A new contender that tracks as this one does, keeps to a `share` of the memory limit, and is yet to learn `rows`.
    pub fn rival<'a>(
        &self,
        context: &Context,
        encoder: Encoder,
        share: f64,
        rows: impl Iterator<Item = &'a [f64]>,
    ) -> Result<Self, Error> {
        let mut rival = Self::new(context, encoder)?;
        rival.tracker.learner_mut().use_memory(share)?;
        rival.tracker.track_as(&self.tracker, context.options.seed)?;
        rows.for_each(|row| rival.pending.push(row));
        Ok(rival)
    }

    /// Learns all the rows that it starts from.
    pub fn brief(&mut self, context: &Context) -> Result<(), Error> {
        for row in self.pending.take().iter() {
            self.push(context, row)?;
        }
        self.flush(context, Then::Predict).map(|()| self.forget_steps())
    }

    /// Learns a few of them, and one alone while its learner is busy.
    pub fn brief_a_little(&mut self, context: &Context) -> Result<(), Error> {
        let (mut rows, mut learnt) = (self.pending.take(), 0);
        while learnt < rows.len().min(BRIEFING_PACE) && (learnt == 0 || !self.tracker.is_busy()) {
            let advice = self.tracker.advise(&self.encoded(rows.row(learnt)))?;
            self.learn_now(context, rows.row(learnt), Some(&advice))?;
            learnt += 1;
        }
        rows.drop_first(learnt);
        self.pending = rows;
        self.forget_steps();
        Ok(())
    }

    /// Whether it has rows yet to learn.
    pub fn is_behind(&self) -> bool {
        self.tracker.is_busy() || !self.pending.is_empty()
    }

    /// Only the champion's are counted.
    pub fn forget_steps(&mut self) {
        self.tracker.take_steps(&mut self.steps);
        (self.steps, self.repairs, self.numbers) = Default::default();
    }

    /// Adds the inputs that `row` calls for, and returns the constant columns that it woke.
    pub fn grow(&mut self, context: &Context, row: &[f64]) -> Result<Vec<usize>, Error> {
        let (woken, changes) =
            self.growth.observe(row, &context.schema, context.entry.inputs, &mut self.encoder);
        if !changes.is_empty() {
            // A column that was blank has shown its kind.
            declare_cells(context, &self.encoder, &mut self.tracker)?;
        }
        self.adopt(changes).map(|_| woken)
    }

    /// Adds the inputs that a survey of many rows calls for, and says whether there were any.
    pub fn review(&mut self, survey: &Survey<'_>) -> Result<bool, Error> {
        self.adopt(self.growth.review(survey, &self.encoder))
    }

    fn adopt(&mut self, changes: Vec<Change>) -> Result<bool, Error> {
        let count = changes.iter().map(Change::inputs).sum();
        if count > 0 && self.tracker.learner_mut().add_inputs(count).is_err() {
            self.is_cramped = true;
            return Ok(false);
        }
        self.has_new_experts |= self.tracker.widen_experts()?;
        changes.into_iter().for_each(|change| change.apply(&mut self.encoder));
        Ok(count > 0)
    }

    /// Takes a row, to be learnt by the next [`Contender::flush`] at the latest.
    pub fn push(&mut self, context: &Context, row: &[f64]) -> Result<(), Error> {
        // Waiting for one more row keeps the last chunk for finishing.
        if self.pending.len() >= self.chunk_rows(context) {
            self.flush(context, Then::MoreRows)?;
        }
        self.pending.push(row);
        Ok(())
    }

    /// Learns a row at once. `advice` is what it predicted when the row arrived.
    pub fn learn_now(
        &mut self,
        context: &Context,
        row: &[f64],
        advice: Option<&Advice>,
    ) -> Result<(), Error> {
        self.flush_if_waiting(context)?;
        self.repairs += self.one.fill(&self.encoder, &[row]);
        let sample = self.one.sample(&self.encoder, context, 0, row);
        if context.is_paced() {
            self.tracker.learn_paced(sample, advice, self.learnt)?;
        } else {
            self.steps.push(self.tracker.learn_advised(sample, advice)?);
        }
        self.numbers.extend(context.decisions.is_some().then(|| Schema::number(row)));
        if let Some(advice) = advice {
            let mut spreads = vec![1.0; if self.encoder.gives_cells { self.one.ys.len() } else { 0 }];
            if spreads.is_empty() || advice.own().len() != spreads.len() {
                self.evidence.record_row(advice.steady(), sample.y, &context.census, row);
            } else {
                self.tracker.predictor().spreads(sample.x, advice.own(), &mut spreads)?;
                let [outputs, targets] = [advice.steady(), &self.one.ys].map(|values| {
                    Vec::from_iter(values.iter().zip(&spreads).map(|(value, spread)| value / spread))
                });
                self.evidence.record_row(&outputs, Target::Values(&targets), &context.census, row);
            }
        }
        self.learnt += 1;
        Ok(())
    }

    pub fn flush_if_waiting(&mut self, context: &Context) -> Result<(), Error> {
        if self.pending.is_empty() { Ok(()) } else { self.flush(context, Then::Predict) }
    }

    /// Hands over the rows that are waiting.
    pub fn flush(&mut self, context: &Context, then: Then) -> Result<(), Error> {
        self.tracker.catch_up();
        let mut rows = self.pending.take();
        let (all, encoder) = (Vec::from_iter(rows.iter()), &self.encoder);
        self.parts.resize_with(all.len().div_ceil(PART_ROWS), Encoded::default);
        let repairs = parallel::map(self.parts.iter_mut().zip(all.chunks(PART_ROWS)), |(part, rows)| {
            part.fill(encoder, rows)
        });
        repairs.into_iter().for_each(|repairs| self.repairs += repairs);
        let sample = |(at, row): (usize, &&[f64])| {
            self.parts[at / PART_ROWS].sample(encoder, context, at % PART_ROWS, row)
        };
        let samples: Vec<_> = all.iter().enumerate().map(sample).collect();
        if !self.is_own_judge(context) {
            // Only the latest thousand are kept, so a long run needs to predict few of its rows.
            let stride = (self.learnt / 2000).clamp(1, 128);
            let mut outputs = vec![0.0; self.tracker.learner().shape().outputs];
            for ((sample, row), _) in
                samples.iter().zip(rows.iter()).zip(self.learnt..).filter(|(_, row)| row % stride == 0)
            {
                self.tracker.learner().predict(sample.x, &mut outputs)?;
                self.evidence.record_row(&outputs, sample.y, &context.census, row);
            }
        }
        self.tracker.learn_chunk(&samples, &mut self.steps, then)?;
        self.learnt += samples.len() as u64;
        if context.decisions.is_some() {
            self.numbers.extend(rows.iter().map(Schema::number));
        }
        rows.clear();
        self.pending = rows;
        Ok(())
    }

    /// Teaches new experts rows that the learner already knows.
    pub fn brief_experts(&mut self, context: &Context, rows: &Rows) -> Result<(), Error> {
        self.has_new_experts = false;
        for row in rows.iter() {
            self.one.fill(&self.encoder, &[row]);
            self.tracker.brief_experts(self.one.sample(&self.encoder, context, 0, row))?;
        }

        Ok(())
    }

    /// What it predicts for a row, and its [`Contender::loss`] there.
    pub fn assess(&self, context: &Context, row: &[f64], referee: &Encoder) -> Result<(Advice, f64), Error> {
        let advice = self.tracker.advise(&self.encoded(row))?;
        let loss = self.loss_of(context, row, advice.own(), referee);
        Ok((advice, loss))
    }

    /// The learner's own loss on a row: 0 or 1 for a class, and for values the squared error in the units of `referee`'s targets.
    pub fn loss(&self, context: &Context, row: &[f64], referee: &Encoder) -> Result<f64, Error> {
        let mut outputs = vec![0.0; self.tracker.predictor().shape().outputs];
        self.tracker.predictor().predict(&self.encoded(row), &mut outputs)?;
        Ok(self.loss_of(context, row, &outputs, referee))
    }

    fn encoded(&self, row: &[f64]) -> Vec<f64> {
        let mut x = Vec::with_capacity(self.encoder.length());
        self.encoder.encode(row, &mut x);
        x
    }

    fn loss_of(&self, context: &Context, row: &[f64], outputs: &[f64], referee: &Encoder) -> f64 {
        if self.encoder.task == Task::Classify {
            return context.weight_of(row) * f64::from(best_class(outputs) != Some(Schema::class(row)));
        }
        let predicted = self.encoder.targets.iter().zip(outputs).map(|(scale, &output)| scale.undo(output));
        let errors =
            predicted.zip(context.schema.target_values(row)).map(|(predicted, truth)| predicted - truth);
        context.weight_of(row)
            * errors.zip(&referee.targets).map(|(error, unit)| (error / unit.spread).powi(2)).sum::<f64>()
    }

    /// Adds `count` columns that have had no value yet.
    pub fn widen(&mut self, context: &Context, count: usize) -> Result<(), Error> {
        declare_cells(context, &self.encoder, &mut self.tracker)?;
        self.pending.widen(self.encoder.codes.len(), count, f64::NAN);
        self.encoder.add_columns(count);
        Ok(())
    }

    /// Whether to calibrate on the learner's own held-out predictions. Those have no weights, which a fitted sharpness would then undo.
    pub fn is_own_judge(&self, context: &Context) -> bool {
        let needs_weights =
            || self.encoder.task == Task::Classify && self.tracker.predictor().sharpness().is_none();
        self.judges_itself && !(context.census.is_weighted && needs_weights())
    }

    fn chunk_rows(&self, context: &Context) -> usize {
        let most = self.pending.fitting(CHUNK_BYTES, self.tracker.chunk_size());
        // Predictions before a chunk calibrate the model, so they must come from nearly as good a one.
        let rows = if self.is_own_judge(context) { most } else { most.min(1 + (self.learnt / 8) as usize) };
        if rows > RECENT { rows.min(CHUNK_BYTES / (8 * self.encoder.length())) } else { rows }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.encoder.save(&mut to.section("encoder"));
        self.tracker.save(to);
        self.evidence.save(&mut to.section("evidence"));
        self.growth.save(&mut to.section("growth"));
        self.pending.save(to, "pending");
        to.bits("learnt", self.learnt);
        to.flag("cramped", self.is_cramped);
    }

    pub fn load(from: &Reader<'_>, context: &Context) -> Result<Self, Error> {
        let mut contender = Self::new(context, Encoder::load(&from.section("encoder"), &context.schema)?)?;
        contender.tracker.restore(from, context.options.seed)?;
        contender
            .tracker
            .restore_pace(from, || Ok(Self::new(context, contender.encoder.clone())?.tracker))?;
        context.check_shape(from, contender.tracker.predictor().shape(), &contender.encoder)?;
        Ok(Self {
            evidence: Evidence::load(&from.section("evidence"), contender.encoder.task)?,
            growth: Growth::load(&from.section("growth"), &context.schema)?,
            pending: context.schema.load_rows(from, "pending")?,
            learnt: from.total("learnt")?,
            is_cramped: from.flag("cramped")?,
            ..contender
        })
    }
}

/// The sample for `row`, which was the one at position `at` when it was encoded.
pub(crate) fn sample<'a>(
    encoder: &Encoder,
    context: &Context,
    (xs, ys): (&'a [f64], &'a [f64]),
    at: usize,
    row: &[f64],
) -> Sample<'a> {
    let (inputs, outputs) = (encoder.length(), encoder.targets.len());
    let y = match encoder.task {
        Task::Regress => Target::Values(&ys[at * outputs..][..outputs]),
        Task::Classify => Target::Class(Schema::class(row)),
    };
    Sample { x: &xs[at * inputs..][..inputs], y, weight: context.weight_of(row) }
}

/// Tells a learner that reads cells what they now are.
fn declare_cells(context: &Context, encoder: &Encoder, tracker: &mut Tracker) -> Result<(), Error> {
    if !encoder.gives_cells {
        return Ok(());
    }
    let (kinds, zeros) = encoder.cells(&context.schema);
    tracker.read_cells(&kinds, &zeros)
}
