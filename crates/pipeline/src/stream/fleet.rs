//! A stream for each of many machines, and a learner that they share while they are new.

use std::collections::HashMap;
use std::sync::Arc;

use learner::{Task, require};

use super::council::{ADVISERS, Council, SHARED};
use super::{Reply, Stream, StreamOptions};
use crate::columns::schema::Schema;
use crate::limits::{MAX_LABEL_BYTES, MAX_MACHINES, MAX_WAITING_IN_FLEET};
use crate::model::context::Duty;
use crate::model::file::File;
use crate::text::shortened;
use crate::{Column, Error, Model, Options, Trainer, Value, folded};

/// The shared learner learns so many of each machine's first targets, and is judged on so many.
const SHARED_TARGETS: u64 = 1000;
const JUDGED_TARGETS: u64 = 20;

/// The weight of one of those in its lead.
const LATEST_SHARE: f64 = 0.01;

/// After its first targets, a machine asks the shared learner only while that has this much weight.
const LEAST_WEIGHT: f64 = 0.05;

/// A learner with lags doubles a machine's memory, so it waits for this many targets. The linear models do not.
const TARGETS_FOR_LAGS: u64 = 300;

/// The default learner's `max_memory` in each machine, unless that is set.
const MACHINE_MEMORY: &str = "4MB";

/// What passes between a machine's stream and its fleet.
#[derive(Default)]
pub(super) struct Tie {
    /// The shared learner's outputs for the row that is being asked.
    pub opinion: Vec<f64>,
    /// The stored rows whose targets have just arrived, with what [`Council::learn`] gave.
    pub arrivals: Vec<(Vec<f64>, Option<[f64; 1 + ADVISERS]>)>,
}

/// A [`Stream`] for each machine. A new one starts from what the others know, if that has served new ones better.
///
/// ```
/// # extern crate pipeline as seqcog;
/// use seqcog::{Fleet, Options, Reply, StreamOptions};
///
/// let mut fleet = Fleet::new(["load"], ["heat"], Options::learner("linear"), StreamOptions::default())?;
/// for row in 0..200 {
///     let (load, (pump, offset)) = ((row as f64).sin(), [("north", 20.0), ("south", 50.0)][row % 2]);
///     let (_, reply) = fleet.step(pump, None, &[load.into()], &[(offset + 3.0 * load).into()])?;
///     let Reply::Predicted(prediction) = reply else { unreachable!() };
///     assert!(row < 100 || (prediction.values[0] - offset - 3.0 * load).abs() < 0.5);
/// }
/// # Ok::<(), seqcog::Error>(())
/// ```
pub struct Fleet {
    shared: Stream,
    options: StreamOptions,
    has_lags: bool,
    /// In order of first appearance, and their places by their folded names.
    machines: Vec<(String, Stream)>,
    places: HashMap<String, usize>,
    /// By how much the shared learner has lately beaten new machines' own, from −1 to 1.
    lead: f64,
    rows: u64,
    notes: Vec<String>,
}

/// Its rows are not one machine's in order, so it has no use for the last of them.
const SHARING: StreamOptions = StreamOptions { track: false, last_label: false, delay: 0, interval: None };

impl Fleet {
    /// As [`Stream::new`]. A delay counts each machine's own rows.
    pub fn new(
        inputs: impl IntoIterator<Item = impl Into<Column>>,
        targets: impl IntoIterator<Item = impl Into<String>>,
        options: Options,
        stream_options: StreamOptions,
    ) -> Result<Self, Error> {
        if crate::registry::find(&options.learner)?.is_recurrent() {
            return Err(Error::Recurrent("it cannot be shared by a fleet; choose another learner"));
        }
        Self::around(Stream::new(inputs, targets, options, SHARING)?, stream_options)
    }

    fn around(shared: Stream, options: StreamOptions) -> Result<Self, Error> {
        let fleet = Self {
            shared,
            options,
            has_lags: true,
            machines: Vec::new(),
            places: HashMap::new(),
            lead: 0.0,
            rows: 0,
            notes: Vec::new(),
        };
        fleet.new_stream().map(|_| fleet)
    }

    /// As [`Stream::without_lags`].
    pub fn without_lags(self) -> Self {
        let machines =
            self.machines.into_iter().map(|(name, stream)| (name, stream.without_lags())).collect();
        Self { has_lags: false, machines, ..self }
    }

    fn new_stream(&self) -> Result<Stream, Error> {
        let trainer = self.trainer();
        let mut options = Options { task: trainer.task(), ..trainer.options().clone() };
        if options.learner == crate::registry::DEFAULT {
            options.settings.entry("max_memory").or_insert(MACHINE_MEMORY.into());
        }
        let mut stream = Stream::new(trainer.inputs().to_vec(), trainer.targets(), options, self.options)?;
        stream.council = Council::new(f64::from(self.lead > 0.0))?;
        stream.lags.iter_mut().for_each(|lags| lags.next_learner = TARGETS_FOR_LAGS);
        Ok(if self.has_lags { stream } else { stream.without_lags() })
    }

    fn add(&mut self, name: &str, mut stream: Stream) -> Result<usize, Error> {
        require::within("the length of a machine's name", name.len(), 0..=MAX_LABEL_BYTES)?;
        if self.machines.len() == MAX_MACHINES {
            return Err(Error::TooManyMachines);
        }
        stream.trainer.context.duty = Duty::Machine;
        self.places.insert(folded(name), self.machines.len());
        self.machines.push((
            name.trim().into(),
            Stream { tie: Some(Tie::default()), most_waiting: MAX_WAITING_IN_FLEET, ..stream },
        ));
        Ok(self.machines.len() - 1)
    }

    /// The place of a machine among the [machines](Fleet::machines), which is added if it is new.
    ///
    /// A row with no machine belongs to the one that [awaits](Stream::awaits) its key, if any does.
    pub fn place_of(&mut self, machine: &str, key: Option<&str>) -> Result<usize, Error> {
        let awaiting =
            || self.machines.iter().position(|(_, stream)| key.is_some_and(|key| stream.awaits(key)));
        match machine
            .trim()
            .is_empty()
            .then(awaiting)
            .flatten()
            .or_else(|| self.places.get(&folded(machine)).copied())
        {
            Some(place) => Ok(place),
            None => self.add(machine, self.new_stream()?),
        }
    }

    /// [`Stream::step`] for one machine, or with a key [`Stream::step_by_key`]. Gives the machine's place too.
    pub fn step(
        &mut self,
        machine: &str,
        key: Option<&str>,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
    ) -> Result<(usize, Reply), Error> {
        let place = self.place_of(machine, key)?;
        let (name, stream) = &mut self.machines[place];
        let learnt = stream.trainer.context.census.rows;
        let asks = !stream.trainer.options().balance
            && !stream.trainer.context.census.is_weighted
            && (learnt < SHARED_TARGETS || stream.council.weight(SHARED) > LEAST_WEIGHT);
        // A column may have taken another kind there, which is no fault of this row.
        let shared = asks.then(|| self.shared.predict(inputs).ok()).flatten().unwrap_or_default();
        let mut opinion =
            if stream.task() == Some(Task::Regress) { shared.values.clone() } else { Vec::new() };
        if stream.task() == Some(Task::Classify) {
            let labels = &mut stream.trainer.context.schema.labels;
            for (label, &probability) in self.shared.labels().iter().zip(&shared.probabilities) {
                let class = labels
                    .find(label)
                    .or_else(|| (labels.len() < learner::MAX_CLASSES).then(|| labels.add(label)));
                opinion.resize(labels.len(), 0.0);
                class.into_iter().for_each(|class| opinion[class] += probability);
            }
        }
        stream.tie = Some(Tie { opinion, arrivals: Vec::new() });
        let mut reply = match key {
            Some(key) => stream.step_by_key(key, inputs, targets)?,
            None => Reply::Predicted(stream.step(inputs, targets)?),
        };
        self.rows += 1;
        self.notes.extend(stream.take_notes().iter().map(|note| format!("{}: {note}", shortened(name, 60))));
        if let Reply::Predicted(prediction) = &mut reply
            && super::outputs_of(prediction).is_empty()
            && self.lead > 0.0
        {
            // Its classes have no numbers in this machine yet, so only the label and its probability are given.
            let probabilities = Vec::from_iter(shared.class.map(|class| shared.probabilities[class]));
            *prediction = crate::Prediction { class: None, probabilities, ..shared };
        }

        for (row, errors) in
            stream.tie.iter_mut().flat_map(|tie| std::mem::take(&mut tie.arrivals)).collect::<Vec<_>>()
        {
            if let Some([own, .., theirs]) = errors.filter(|_| learnt < JUDGED_TARGETS) {
                self.lead +=
                    LATEST_SHARE * ((own - theirs) / (own + theirs).max(f64::MIN_POSITIVE) - self.lead);
            }
            if learnt < SHARED_TARGETS {
                let schema = &stream.trainer.context.schema;
                let mut values = schema.values_of(&row, schema.task.unwrap_or(Task::Regress));
                // Numbered classes keep their spelling.
                if let (None, Some(label), Some(target)) =
                    (schema.task, schema.labels.spellings().get(Schema::class(&row)), values.last_mut())
                {
                    *target = Value::Written(row[inputs.len()], label);
                }
                self.shared.weigh(Schema::weight(&row));
                match self.shared.step(&values[..inputs.len()], &values[inputs.len()..]) {
                    Err(error) if !error.is_bad_row() => return Err(error),
                    _ => drop(self.shared.take_notes()),
                }
            }
        }
        Ok((place, reply))
    }

    /// Each machine's name and stream, in order of first appearance.
    pub fn machines(&self) -> &[(String, Stream)] {
        &self.machines
    }

    /// As [`Trainer::at_line`], for the machine at that place.
    pub fn at_line(&mut self, place: usize, line: u64) {
        self.machines.get_mut(place).into_iter().for_each(|(_, stream)| stream.at_line(line));
    }

    /// As [`Stream::weigh`], for the machine at that place.
    pub fn weigh(&mut self, place: usize, weight: f64) {
        self.machines.get_mut(place).into_iter().for_each(|(_, stream)| stream.weigh(weight));
    }

    /// The columns and the options.
    pub fn trainer(&self) -> &Trainer {
        self.shared.trainer()
    }

    /// Rows taken so far, over all machines.
    pub fn rows_taken(&self) -> u64 {
        self.rows
    }

    /// As [`Trainer::take_notes`]. Each names its machine.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    /// As [`Stream::finish`]. The model is the shared one, with [each machine's](Model::machines) within it.
    pub fn finish(mut self) -> Result<(Model, Vec<String>), Error> {
        let mut machines = std::collections::BTreeMap::new();
        for (name, stream) in
            self.machines.into_iter().filter(|(_, stream)| stream.trainer.context.census.rows > 0)
        {
            // One that still leans on the shared learner is served best by that.
            if stream.council.weight(SHARED) < 0.5 {
                let (model, notes) = stream.finish()?;
                self.notes.extend(notes.iter().map(|note| format!("{}: {note}", shortened(&name, 60))));
                machines.insert(folded(&name), model);
            }
        }
        let mut model = match self.shared.finish() {
            Err(Error::NoRows) => machines.values().next().cloned().ok_or(Error::NoRows)?,
            finished => finished?.0,
        };
        machines.retain(|_, own| own.task() == model.task());
        model.inner.machines = Arc::new(machines);
        Ok((model, self.notes))
    }

    /// All that is needed to go on. It holds training rows.
    pub fn checkpoint(&self) -> File {
        let mut file = self.shared.checkpoint();
        let mut writer = file.archive.writer();
        let mut to = writer.section("fleet");
        to.count("machines", self.machines.len());
        to.flag("track", self.options.track);
        to.flag("lags", self.has_lags);
        to.real("lead", self.lead);
        to.bits("rows", self.rows);
        for (place, (name, stream)) in self.machines.iter().enumerate() {
            let to = &mut to.section(&place.to_string());
            to.text("name", name);
            stream.checkpoint().nest(to);
        }
        file
    }

    /// Whether a file is a fleet's checkpoint.
    pub fn is_in(file: &File) -> bool {
        file.archive.reader().has("fleet.machines")
    }

    /// Goes on from a checkpoint. With the same options, it does exactly as the fleet that wrote it would have.
    pub fn resume(file: &File, options: StreamOptions) -> Result<Self, Error> {
        if !Self::is_in(file) {
            return Err(Error::OtherStream("one stream, and not of a fleet"));
        }
        let from = file.archive.reader().section("fleet");
        let mut fleet = Self {
            has_lags: from.flag("lags")?,
            lead: from.real("lead")?,
            rows: from.total("rows")?,
            ..Self::around(Stream::resume_plain(file, SHARING, Duty::Whole)?, options)?
        };
        for place in 0..from.count("machines", MAX_MACHINES)? {
            let from = from.section(&place.to_string());
            let stream = Stream::resume(&File::nested(&from)?, options)?;
            let (theirs, ours) = (stream.trainer(), fleet.trainer());
            from.ensure(
                "header",
                theirs.inputs().len() == ours.inputs().len() && theirs.targets() == ours.targets(),
                "does not fit the columns",
            )?;
            fleet.add(from.text("name")?, stream)?;
        }
        Ok(fleet)
    }
}
