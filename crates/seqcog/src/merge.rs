//! Joining trainers that learnt different rows.

use learner::Task;

use crate::context::Context;
use crate::engine::Engine;
use crate::{Error, Trainer};

impl Trainer {
    /// Adds what `other` has learnt. Both must have started [like](Trainer::like) one model, and the
    /// learner must be one that merges.
    pub fn merge(&mut self, mut other: Self) -> Result<(), Error> {
        let refuse = |reason: String| Err(learner::Error::CannotMerge(reason).into());
        self.catch_up()?;
        other.catch_up()?;
        let (Some(ours), Some(theirs)) = (&mut self.engine, &other.engine) else { return Err(Error::NoRows) };
        let (context, their_context) = (&mut self.context, &other.context);
        if context.entry.name != their_context.entry.name {
            return refuse(format!(
                "one shard is `{}` and another `{}`",
                context.entry.name, their_context.entry.name
            ));
        }
        if ours.tracker.is_tracking() || theirs.tracker.is_tracking() {
            return refuse("a shard comes from a stream that followed drift".into());
        }
        // An empty learner of the same kind shows whether it merges at all, which is the better reason to give.
        let blank = || Engine::new(context, ours.encoder.clone(), 0).map(|engine| engine.tracker);
        blank()?.merge(&blank()?, &[])?;
        let layout = |context: &Context, engine: &Engine| {
            let names: Vec<_> =
                context.schema.inputs.iter().map(|input| crate::value::folded(&input.name)).collect();
            let encoder = &engine.encoder;
            (
                names,
                context.schema.targets.clone(),
                encoder.features(&context.schema),
                encoder.targets.clone(),
                encoder.clip,
            )
        };
        if layout(context, ours) != layout(their_context, theirs) {
            return refuse("the shards' columns or scales differ; start each of them like one model".into());
        }

        let mut schema = context.schema.clone();
        let labels =
            their_context.schema.labels.spellings().iter().filter(|_| ours.encoder.task == Task::Classify);
        let classes: Vec<_> = labels
            .map(|label| schema.labels.find(label).unwrap_or_else(|| schema.labels.add(label)))
            .collect();
        ours.tracker.merge(
            &theirs.tracker,
            &classes[..theirs.tracker.learner().shape().outputs.min(classes.len())],
        )?;
        context.schema = schema;
        context.census.merge(&their_context.census, &classes);
        ours.history.append(&theirs.history);
        ours.pinned = true;
        // The remembered rows describe the data to `inspect` and to the novelty measure.
        let mut row = Vec::new();
        for remembered in theirs.watch.remembered().iter() {
            let values = their_context.schema.values_of(remembered, theirs.encoder.task);
            let (inputs, targets) = values.split_at(context.schema.inputs.len());
            if context.schema.admit(inputs, targets, &mut row)? {
                ours.watch.remember(&row);
            }
        }
        Ok(())
    }
}
