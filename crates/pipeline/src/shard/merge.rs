//! Joining trainers that learnt different rows.
//!
//! A shard's own errors say little about the joined model: it may have seen a single class. So each
//! shard keeps back a fair sample of its rows, and a merge keeps back a fair sample of those. The joined
//! learner predicts them before it learns them, which calibrates it as any other is calibrated.

use learner::{Random, Target, Task};
use metacog::rows::Rows;

use crate::columns::encoder::Encoder;
use crate::columns::schema::Schema;
use crate::columns::value::folded;
use crate::limits::MAX_CLASSES;
use crate::model::context::Context;
use crate::train::contender::Contender;
use crate::train::engine::Engine;

use crate::{Error, Trainer};

/// Rows kept back, and the most bytes that they may take.
const KEPT_BACK: (usize, usize) = (2000, 8_000_000);

/// Rows that a shard remembers of those that it has learnt.
const REMEMBERED: usize = 1000;

impl Trainer {
    /// An empty trainer with the columns and scales that the rows taken so far call for. It is what
    /// [`Trainer::like`] would make of their model, without the cost of learning them.
    pub fn new_shard(&mut self) -> Result<Self, Error> {
        let encoder = self.encoder()?.clone();
        let (encoder, schema) = encoder.pruned(&self.context.schema);
        let codes = self.engine.as_ref().map(|engine| engine.screen.input_codes(encoder.codes.len()));
        Self::shard(Context { schema, ..self.context.clone() }, encoder, &codes.unwrap_or_default())
    }

    /// Gives the reason if this trainer could not be merged with any other.
    pub fn check_mergeable(&mut self) -> Result<(), Error> {
        let encoder = self.encoder()?.clone();
        let blank = || Contender::new(&self.context, encoder.clone()).map(|contender| contender.tracker);
        match blank()?.merge(&blank()?, &[]) {
            Err(Error::Learner(learner::Error::CannotMerge(reason))) => {
                let advice = if self.context.settings_for(encoder.task).contains_key("forgetting") {
                    "leave it at 1"
                } else {
                    "use `os-elm` or `linear`"
                };
                refuse(format!("`{}`: {reason}; {advice}", self.context.entry.name))
            }
            Err(error) => Err(error),
            Ok(()) if self.engine.as_ref().is_some_and(|engine| engine.champion.tracker.is_tracking()) => {
                refuse("a shard comes from a stream that followed drift")
            }
            Ok(()) if self.context.options.balance => {
                refuse("class weights depend on each shard's own class counts; leave them off")
            }
            Ok(()) => Ok(()),
        }
    }

    /// Learns all of a shard's rows but the few that a merge needs, so that its checkpoint is small.
    pub fn compact(&mut self) -> Result<(), Error> {
        self.check_mergeable()?;
        self.deck.rows = self.learn_all_but(self.rows_to_keep())?;
        Ok(())
    }

    /// Adds what `other` has learnt. Both must have started [like](Trainer::like) one model, and the
    /// learner must be one that merges. A refused merge adds nothing.
    ///
    /// The finished weights are those of one trainer that had taken all the rows, to rounding.
    pub fn merge(&mut self, mut other: Self) -> Result<(), Error> {
        self.check_matches(&mut other)?;
        let mut labels = self.context.schema.labels.clone();
        let their_labels = other.context.schema.labels.spellings().to_vec();
        let task = self.encoder()?.task;
        let classes: Vec<_> = (their_labels.iter().filter(|_| task == Task::Classify))
            .map(|label| labels.find(label).unwrap_or_else(|| labels.add(label)))
            .collect();
        if labels.len() > MAX_CLASSES {
            return Err(Error::TooManyClasses(self.context.schema.targets[0].clone()));
        }

        // Each side's part of the sample follows its share of the rows.
        let rows = [&*self, &other].map(|trainer| trainer.context.census.rows as f64);
        let total = rows[0] + rows[1];
        let size = total.min(self.rows_to_keep() as f64);
        let our_part = (size * rows[0] / total.max(1.0)).round() as usize;
        let their_part = size as usize - our_part;
        // A shard that was learnt in order, or finished, has only rows that it knows already.
        let unseen = self.deck.rows.len() >= our_part && other.deck.rows.len() >= their_part;
        self.deck.rows = self.learn_all_but(if unseen { our_part } else { 0 })?;
        other.deck.rows = other.learn_all_but(if unseen { their_part } else { 0 })?;

        let (Some(ours), Some(theirs)) = (&mut self.engine, &other.engine) else { return Err(Error::NoRows) };
        let known = theirs.champion.tracker.learner().shape().outputs.min(classes.len());
        ours.champion.tracker.merge(&theirs.champion.tracker, &classes[..known])?;
        ours.history.append(&theirs.history);
        ours.screen.inherit(&theirs.screen.input_codes(self.context.schema.inputs.len()));
        self.context.schema.labels = labels;
        self.context.census.merge(&other.context.census, &classes);

        let mut random = Random::new(self.context.options.seed ^ total as u64);
        let (mut sample, their_sample) = if unseen {
            (self.deck.rows.take(), other.deck.rows)
        } else {
            let mut part = |engine: &Engine, part: usize| {
                let count = (part * REMEMBERED).div_ceil(REMEMBERED.max(size as usize));
                split(&engine.remembered.to_rows(), count, &mut random).0
            };
            (part(ours, our_part), part(theirs, their_part))
        };
        let mut row = Vec::new();
        for theirs in their_sample.iter() {
            let values = other.context.schema.values_of(theirs, task);
            let (inputs, targets) = values.split_at(self.context.schema.inputs.len());
            if self.context.schema.admit(
                inputs,
                targets,
                (Schema::weight(theirs), rows[0] as u64 + Schema::number(theirs)),
                &mut row,
            )? {
                sample.push(&row);
            }
        }
        let sample = split(&sample, sample.len(), &mut random).0;

        // What was remembered and measured so far was of one shard alone.
        let shard = std::mem::replace(ours, Engine::pinned(&self.context, ours.champion.encoder.clone())?);
        (ours.champion.tracker, ours.history, ours.screen) =
            (shard.champion.tracker, shard.history, shard.screen);
        if unseen {
            self.deck.rows = sample;
            Ok(())
        } else {
            review(ours, &sample)
        }
    }

    fn check_matches(&mut self, other: &mut Self) -> Result<(), Error> {
        let (ours, theirs) = (self.context.entry.name, other.context.entry.name);
        if ours != theirs {
            return refuse(format!("one shard is `{ours}` and another `{theirs}`"));
        }
        self.check_mergeable()?;
        other.check_mergeable()?;
        let names = |schema: &Schema| {
            let inputs: Vec<_> = schema.inputs.iter().map(|input| folded(&input.name)).collect();
            (inputs, schema.targets.iter().map(|name| folded(name)).collect::<Vec<_>>())
        };
        let coding = |trainer: &mut Self| {
            let encoder = trainer.encoder()?.clone();
            let schema = &trainer.context.schema;
            Ok::<_, Error>((encoder.features(schema), encoder.targets, encoder.clip, schema.keep_case))
        };
        let difference = if names(&self.context.schema) != names(&other.context.schema) {
            "columns"
        } else if coding(self)? != coding(other)? {
            "scales or categories"
        } else {
            return Ok(());
        };
        refuse(format!("the shards' {difference} differ; start each of them like one model"))
    }

    fn encoder(&mut self) -> Result<&Encoder, Error> {
        let engine = match &mut self.engine {
            Some(engine) => engine,
            None if self.deck.rows.is_empty() => return Err(Error::NoRows),
            engine => engine.insert(Engine::start(&mut self.context, &self.deck.rows)?),
        };
        Ok(&engine.champion.encoder)
    }

    fn rows_to_keep(&self) -> usize {
        self.deck.rows.fitting(KEPT_BACK.1, KEPT_BACK.0)
    }

    /// Learns the buffer but for `count` rows drawn at random, and returns those.
    fn learn_all_but(&mut self, count: usize) -> Result<Rows, Error> {
        let mut random = Random::new(self.context.options.seed ^ self.context.census.rows);
        let (kept, rest) = split(&self.deck.rows.take(), count, &mut random);
        self.deck.rows = rest;
        self.catch_up().map(|()| kept)
    }
}

fn refuse(reason: impl Into<String>) -> Result<(), Error> {
    Err(learner::Error::CannotMerge(reason.into()).into())
}

/// Up to `count` rows drawn at random, and the others.
fn split(rows: &Rows, count: usize, random: &mut Random) -> (Rows, Rows) {
    let mut order: Vec<_> = (0..rows.len()).collect();
    random.shuffle(&mut order);
    let (drawn, rest) = order.split_at(count.min(order.len()));
    (rows.select(drawn), rows.select(rest))
}

/// Remembers rows that the learner knows, and calibrates on them for want of any that it does not.
fn review(engine: &mut Engine, rows: &Rows) -> Result<(), Error> {
    let mut outputs = vec![0.0; engine.champion.tracker.learner().shape().outputs];
    for row in rows.iter() {
        let (mut x, mut y) = (Vec::new(), Vec::new());
        engine.champion.encoder.encode(row, &mut x);
        engine.champion.encoder.encode_targets(row, &mut y);
        engine.champion.tracker.learner().predict(&x, &mut outputs)?;
        let target = if y.is_empty() { Target::Class(Schema::class(row)) } else { Target::Values(&y) };
        engine.champion.evidence.record(&outputs, target);
        engine.remembered.add(row);
    }
    Ok(())
}
