//! The models within a model: that for rows whose past is known, and those of a fleet's machines.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use learner::{Reader, Writer};

use super::Model;
use super::file::File;
use crate::limits::{MAX_LAG, MAX_MACHINES};
use crate::{Column, Error, Kind, Prediction, Value, folded};

/// An input as it was some rows earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lag {
    /// The input's position.
    pub input: usize,
    /// How many rows back.
    pub rows: usize,
}

impl Lag {
    /// Its column, with a name such as `flow[t-3]`.
    pub(crate) fn column(self, inputs: &[Column]) -> Column {
        Column { name: format!("{}[t-{}]", inputs[self.input].name, self.rows), kind: Kind::Number }
    }

    pub(crate) fn save_all(lags: &[Self], to: &mut Writer<'_>) {
        to.count("count", lags.len());
        to.counts("inputs", lags.iter().map(|lag| lag.input));
        to.counts("rows", lags.iter().map(|lag| lag.rows));
    }

    pub(crate) fn load_all(from: &Reader<'_>, inputs: usize) -> Result<Vec<Self>, Error> {
        let count = from.count("count", inputs * (MAX_LAG + 1))?;
        let (inputs, rows) =
            (from.counts("inputs", count, inputs.saturating_sub(1))?, from.counts("rows", count, MAX_LAG)?);
        Ok(inputs.into_iter().zip(rows).map(|(input, rows)| Self { input, rows }).collect())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Inner {
    pub lagged: Option<Arc<(Vec<Lag>, Model)>>,
    /// By their folded names.
    pub machines: Arc<BTreeMap<String, Model>>,
}

impl Inner {
    pub fn save(&self, to: &mut Writer<'_>) {
        if let Some((lags, model)) = self.lagged.as_deref() {
            Lag::save_all(lags, &mut to.section("lagged"));
            model.to_file().nest(&mut to.section("lagged"));
        }
        for (place, (name, model)) in self.machines.iter().enumerate() {
            let to = &mut to.section(&format!("machine.{place}"));
            to.text("name", name);
            model.to_file().nest(to);
        }
    }

    /// Files may be nested `depth` further: a fleet holds machines, which hold lagged models.
    pub fn load(from: &Reader<'_>, outer: &Model, depth: usize) -> Result<Self, Error> {
        let read = |from: &Reader<'_>, inputs: usize| {
            from.ensure("header", depth > 0, "is nested too deeply")?;
            let model = Model::read_to_depth(&File::nested(from)?, depth - 1)?;
            let fits = model.inputs().len() == inputs && model.targets() == outer.targets();
            from.ensure("header", fits, "does not fit the columns").map(|()| model).map_err(Error::from)
        };
        let (inputs, lagged) = (outer.inputs().len(), from.section("lagged"));
        let read_lagged = || {
            let lags = Lag::load_all(&lagged, inputs)?;
            read(&lagged, inputs + lags.len()).map(|model| Arc::new((lags, model)))
        };
        let machines = (0..MAX_MACHINES)
            .map(|place| from.section(&format!("machine.{place}")))
            .take_while(|from| from.has("name"));
        let machines = machines.map(|from| Ok((from.text("name")?.to_owned(), read(&from, inputs)?)));
        Ok(Self {
            lagged: lagged.has("header").then(read_lagged).transpose()?,
            machines: Arc::new(machines.collect::<Result<_, Error>>()?),
        })
    }
}

impl Model {
    /// The lags that a [`Stream`](crate::Stream) found to help, and the model that takes them after the inputs.
    pub fn lagged(&self) -> Option<(&[Lag], &Model)> {
        self.inner.lagged.as_deref().map(|(lags, model)| (&lags[..], model))
    }

    /// If it is a [`Fleet`](crate::Fleet)'s, each machine's [folded] name and model. It serves any other machine itself.
    pub fn machines(&self) -> &BTreeMap<String, Model> {
        &self.inner.machines
    }

    /// Whether each input can affect a prediction, here or in a model within.
    pub fn needed_inputs(&self) -> Vec<bool> {
        let mut needed: Vec<_> = self.roles().into_iter().map(super::Role::is_used).collect();
        for model in self.machines().values().chain(self.lagged().map(|(_, model)| model)) {
            needed.iter_mut().zip(model.needed_inputs()).for_each(|(needed, theirs)| *needed |= theirs);
        }
        self.lagged().iter().flat_map(|(lags, _)| *lags).for_each(|lag| needed[lag.input] = true);
        needed
    }

    /// A way to predict rows that come in time order, with their lags and by their machines.
    pub fn sequence(&self) -> Sequence<'_> {
        Sequence { model: self, pasts: HashMap::new(), batch: self.batch() }
    }

    /// What a model `within` this one predicted, with the classes numbered as they are here.
    pub fn renumbered(&self, within: &Model, prediction: Prediction) -> Prediction {
        if std::ptr::eq(self, within) || prediction.probabilities.is_empty() {
            return prediction;
        }
        let place = |label: &str| self.class_of(Value::Text(label));
        let mut probabilities = vec![0.0; self.labels().len()];
        for (label, &probability) in within.labels().iter().zip(&prediction.probabilities) {
            place(label).into_iter().for_each(|class| probabilities[class] += probability);
        }
        Prediction { class: prediction.label.as_deref().and_then(place), probabilities, ..prediction }
    }
}

/// Carries lagged inputs down a table. It never sees a target.
pub struct Sequence<'a> {
    model: &'a Model,
    /// Each machine's latest rows, the newest first.
    pasts: HashMap<Option<&'a str>, VecDeque<Vec<f64>>>,
    batch: super::Batch<'a>,
}

impl<'a> Sequence<'a> {
    /// Takes a machine's next row, and gives the model that should answer it, and that model's inputs.
    ///
    /// Until enough rows have come, that is one without lags. Outside a fleet, `machine` may be anything.
    pub fn next<'v>(
        &mut self,
        machine: &str,
        inputs: &'v [Value<'v>],
    ) -> Result<(&'a Model, Cow<'v, [Value<'v>]>), Error> {
        let machines = self.model.machines();
        let own = (!machines.is_empty()).then(|| machines.get_key_value(&folded(machine))).flatten();
        let model = own.map_or(self.model, |(_, model)| model);
        let Some((lags, lagged)) = model.lagged() else { return Ok((model, inputs.into())) };
        let mut row = Vec::new();
        model.context.schema.read_inputs(inputs, &mut row)?;
        model.blank_codes(&mut row);
        let past = self.pasts.entry(own.map(|(name, _)| name.as_str())).or_default();
        past.truncate(MAX_LAG);
        past.push_front(row);
        let earlier: Option<Vec<_>> =
            lags.iter().map(|lag| Some(Value::Number(past.get(lag.rows)?[lag.input]))).collect();
        Ok(earlier.map_or((model, inputs.into()), |earlier| (lagged, [inputs, &earlier].concat().into())))
    }

    /// Predicts a machine's next row.
    pub fn predict(&mut self, machine: &str, inputs: &[Value<'_>]) -> Result<Prediction, Error> {
        let (model, inputs) = self.next(machine, inputs)?;
        if model.network().is_recurrent() {
            self.batch.push(&inputs)?;
            return Ok(self.batch.predict()?.pop().unwrap_or_default());
        }
        Ok(self.model.renumbered(model, model.predict(&inputs)?))
    }
}
