//! Spatial filters with a classifier behind them, and the one file that holds both.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use eeg::{Csp, CspConfig, CutterConfig, MAX_CHANNELS, Rejection};
use seqcog::file::File;
use seqcog::learner::{self, MAX_CLASSES, Reader, Writer};
use seqcog::{Model, Options, Order, Prediction, Stream, StreamOptions, Task, Trainer, Value};

use super::session::{Setup, Trial};
use crate::text::counted;

/// Filters, and what they make of the trials that they were fitted to.
pub struct Filters {
    pub csp: Csp,
    /// Positions among the trials given.
    pub dropped: Vec<usize>,
    /// A note, if there are fewer filters than were asked for.
    pub shortfall: Option<String>,
    kept: Examples,
}

/// Each trial's class, and its features one trial after another, in the order to learn them.
struct Examples {
    classes: Vec<usize>,
    features: Vec<f64>,
}

impl Filters {
    pub fn fit(
        events: &[String],
        trials: &[&Trial],
        rejection: Rejection,
        config: CspConfig,
    ) -> Result<Self> {
        let class_of =
            |trial: &Trial| events.iter().position(|event| *event == trial.event).unwrap_or_default();
        let all: Vec<_> = trials.iter().map(|trial| (class_of(trial), &trial.covariance)).collect();
        let drops = rejection.drops(&all);
        let kept: Vec<_> =
            all.iter().zip(&drops).filter(|(_, dropped)| !**dropped).map(|(&trial, _)| trial).collect();
        for (class, event) in events.iter().enumerate() {
            let [before, after] =
                [&all, &kept].map(|trials| trials.iter().filter(|trial| trial.0 == class).count());
            let cause = if after < before { " once artifacts and flat trials are dropped" } else { "" };
            anyhow::ensure!(
                after >= 2,
                "`{event}` has {} to learn from{cause}; it needs at least 2",
                counted(after, "trial")
            );
        }
        let csp = Csp::fit(&kept, config)?;
        let describe = |&(class, covariance)| Ok((class, csp.features(covariance)?));
        let kept = kept.iter().map(describe).collect::<Result<Vec<_>>>()?;
        let (classes, features): (_, Vec<_>) =
            eeg::typical_first(&kept).into_iter().map(|index| kept[index].clone()).unzip();
        let (count, sets) = (csp.shares().len(), if events.len() == 2 { 1 } else { events.len() });
        Ok(Self {
            shortfall: (count / (2 * sets) < config.pairs).then(|| {
                format!("the channels are independent enough for only {}", counted(count, "spatial filter"))
            }),
            csp,
            dropped: (0..trials.len()).filter(|&index| drops[index]).collect(),
            kept: Examples { classes, features: features.concat() },
        })
    }
}

pub fn feature_names(csp: &Csp) -> impl Iterator<Item = String> {
    (1..=csp.shares().len()).map(|filter| format!("csp{filter}"))
}

pub struct Decoder {
    pub setup: Setup,
    pub csp: Csp,
    pub model: Model,
    /// A model is frozen, so adapting starts by learning these again.
    examples: Examples,
}

impl Examples {
    fn learn(&self, events: &[String], csp: &Csp, options: Options) -> Result<(Trainer, Model)> {
        let names: Vec<String> = feature_names(csp).collect();
        let options = Options { task: Some(Task::Classify), order: Order::AsGiven, ..options };
        let mut trainer = Trainer::new(names.iter().map(String::as_str), ["event"], options)?;
        for (features, &class) in self.features.chunks_exact(names.len()).zip(&self.classes) {
            trainer.learn(&values(features), &[Value::Text(&events[class])])?;
        }
        let model = trainer.finish()?;
        Ok((trainer, model))
    }
}

fn values(features: &[f64]) -> Vec<Value<'static>> {
    features.iter().copied().map(Value::Number).collect()
}

impl Decoder {
    pub fn train(
        setup: Setup,
        Filters { csp, kept: examples, .. }: Filters,
        options: Options,
    ) -> Result<Self> {
        let (_, model) = examples.learn(&setup.events, &csp, options)?;
        Ok(Self { setup, csp, model, examples })
    }

    /// Predicts the trials in order. To `adapt` is to learn each one's class after predicting it.
    /// The filters stay as they are, since new ones would change what the classifier's inputs mean.
    pub fn predict(&self, trials: &[&Trial], adapt: bool) -> Result<Vec<Prediction>> {
        let mut stream = None;
        if adapt {
            let (trainer, _) =
                self.examples.learn(&self.setup.events, &self.csp, self.model.options().clone())?;
            stream = Some(Stream::from_trainer(
                trainer,
                StreamOptions { track: false, ..StreamOptions::default() },
            )?);
        }
        let predict = |trial: &&Trial| {
            let inputs = values(&self.csp.features(&trial.covariance)?);
            let class = if self.setup.events.contains(&trial.event) {
                Value::Text(&trial.event)
            } else {
                Value::Missing
            };
            Ok(match &mut stream {
                Some(stream) => stream.step(&inputs, &[class])?,
                None => self.model.predict(&inputs)?,
            })
        };
        trials.iter().map(predict).collect()
    }

    /// Returns the file's size in bytes.
    pub fn save(&self, path: &Path) -> Result<usize> {
        let mut file = self.model.to_file();
        let mut archive = file.archive.writer();
        let to = &mut archive.section("eeg");
        save_texts(&mut to.section("channels"), &self.setup.channels);
        save_texts(&mut to.section("events"), &self.setup.events);
        to.real("rate", self.setup.rate);
        to.reals("band", &self.setup.cutter.band);
        to.count("order", self.setup.cutter.order);
        to.reals("window", &self.setup.cutter.window);
        to.reals("filters", self.csp.filters());
        to.reals("shares", self.csp.shares());
        to.counts("trial_classes", self.examples.classes.iter().copied());
        to.reals("trial_features", &self.examples.features);
        Ok(file.write(path)?)
    }

    pub fn load(path: &Path) -> Result<Self> {
        let (model, file) = File::open(path, |file| Ok((Model::from_file(file)?, file.clone())))?;
        let from = file.archive.reader().section("eeg");
        if !from.has("filters") {
            return Err(anyhow!(
                "{} has no spatial filters; make a model with `seqcog eeg train`",
                path.display()
            ));
        }
        Self::read(model, &from).with_context(|| path.display().to_string())
    }

    fn read(model: Model, from: &Reader<'_>) -> Result<Self, learner::Error> {
        let pair = |name| from.reals(name, 2).map(|ends| [ends[0], ends[1]]);
        let setup = Setup {
            channels: read_texts(&from.section("channels"), MAX_CHANNELS)?,
            events: read_texts(&from.section("events"), MAX_CLASSES)?,
            rate: from.positives("rate", 1)?[0],
            cutter: CutterConfig {
                band: pair("band")?,
                order: from.count("order", usize::MAX)?,
                window: pair("window")?,
            },
        };
        let width = model.inputs().len();
        let csp =
            Csp::from_parts(setup.channels.len(), from.all_reals("filters")?, from.reals("shares", width)?);
        let csp = csp.map_err(|error| from.damaged("filters", error))?;
        let has_labels = !setup.events.is_empty()
            && setup.events.iter().map(String::as_str).eq(model.labels().iter().map(|label| &**label));
        from.ensure("events", has_labels, "are not the model's labels")?;
        let features = from.all_reals("trial_features")?;
        let classes = from.counts("trial_classes", features.len() / width, setup.events.len() - 1)?;
        Ok(Self { setup, csp, model, examples: Examples { classes, features } })
    }
}

fn save_texts(to: &mut Writer<'_>, texts: &[String]) {
    to.count("count", texts.len());
    texts.iter().enumerate().for_each(|(index, text)| to.text(&index.to_string(), text));
}

fn read_texts(from: &Reader<'_>, most: usize) -> Result<Vec<String>, learner::Error> {
    (0..from.count("count", most)?).map(|index| from.text(&index.to_string()).map(String::from)).collect()
}
