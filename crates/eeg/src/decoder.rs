//! Spatial filters with a classifier behind them, and the one file that holds both.

use std::path::Path;

use pipeline::file::File;
use pipeline::learner::{self, MAX_CLASSES, Reader, Writer};
use pipeline::{Model, Options, Order, Prediction, Stream, StreamOptions, Task, Trainer, Value};

use crate::edf::Units;
use crate::error::ensure;
use crate::rejection::median;
use crate::trials::require_one_scale;
use crate::{Csp, CutterConfig, Error, Filters, MAX_CHANNELS, Setup, Trial};

/// The classifier to use when there is no reason to prefer another.
pub const DEFAULT_LEARNER: &str = "srit2nfis";

/// Tells the class of a trial.
///
/// ```
/// # mod seqcog { pub use {::eeg, pipeline::*}; }
/// # let folder = tempfile::tempdir()?;
/// # let [monday, tuesday] = ["monday.edf", "tuesday.edf"].map(|name| folder.path().join(name));
/// # let recording = |seed| testkit::recording::Recording::motor_imagery(8, 2, 30, seed).to_edf();
/// # std::fs::write(&monday, recording(1)).and(std::fs::write(&tuesday, recording(2)))?;
/// use seqcog::eeg::{DEFAULT_LEARNER, Decoder, Filters, Setup};
///
/// let (classes, note) = (["T1", "T2"], |note| eprintln!("{note}"));
/// let (setup, trials) = Setup::choose(&[monday], &classes, &[], Default::default(), note)?;
/// let filters = Filters::fit(&setup, &trials, Default::default(), Default::default())?;
/// let decoder = Decoder::train(&setup, &filters, &seqcog::Options::learner(DEFAULT_LEARNER))?;
///
/// let unseen = setup.read(&[tuesday], &classes, note)?;
/// assert_eq!(decoder.predict(&unseen, false)?[0].label.as_deref(), Some("T1"));
/// # Ok::<(), seqcog::eeg::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Decoder {
    /// How to read a recording for it.
    pub setup: Setup,
    /// The spatial filters.
    pub csp: Csp,
    /// The classifier of their features.
    pub model: Model,
    /// Each training trial's class and features. A model is frozen, so adapting learns these again first.
    /// There are none after loading a file that was not trained to adapt.
    examples: Vec<(usize, Vec<f64>)>,
    /// Whether they go into its file.
    saves_examples: bool,
}

impl Decoder {
    /// Teaches a classifier the trials that `filters` kept. The task and order in `options` are not used.
    ///
    /// [`Decoder::save`] leaves the trials' features out, so a decoder loaded from that file cannot adapt.
    pub fn train(setup: &Setup, filters: &Filters<'_>, options: &Options) -> Result<Self, Error> {
        let (_, model) = learn(&filters.examples, &setup.events, &filters.csp, options)?;
        let (csp, examples) = (filters.csp.clone(), filters.examples.clone());
        Ok(Self { setup: setup.clone(), csp, model, examples, saves_examples: false })
    }

    /// As [`Decoder::train`], but its file also holds each trial's class and features, so that it can
    /// adapt after it is loaded.
    pub fn train_to_adapt(setup: &Setup, filters: &Filters<'_>, options: &Options) -> Result<Self, Error> {
        Ok(Self { saves_examples: true, ..Self::train(setup, filters, options)? })
    }

    /// Predicts the trials in order. To `adapt` is to learn each one's class after predicting it.
    /// The filters stay as they are, since new ones would change what the classifier's inputs mean.
    ///
    /// A loaded decoder can adapt only if it came from [`Decoder::train_to_adapt`].
    pub fn predict(&self, trials: &[Trial], adapt: bool) -> Result<Vec<Prediction>, Error> {
        self.check_scale(trials)?;
        let (events, mut stream) = (&self.setup.events, None);
        if adapt {
            ensure(!self.examples.is_empty(), || Error::NotTrainedToAdapt)?;
            let (trainer, _) = learn(&self.examples, events, &self.csp, self.model.options())?;
            let options = StreamOptions { track: false, ..StreamOptions::default() };
            stream = Some(Stream::from_trainer(trainer, options)?);
        }
        let predict = |trial: &Trial| {
            let inputs = values(&self.csp.features(&trial.covariance)?);
            let class = label(events.iter().find(|event| **event == trial.event));
            Ok(match &mut stream {
                Some(stream) => stream.step(&inputs, &[class])?,
                None => self.model.predict(&inputs)?,
            })
        };
        trials.iter().map(predict).collect()
    }

    /// Refuses a recording that is in other units than those that were learnt.
    pub fn check_scale(&self, trials: &[Trial]) -> Result<(), Error> {
        let inputs = 0..self.model.inputs().len();
        let (lows, highs) = inputs.filter_map(|input| self.model.range(input)).unzip();
        let usual = ([median(lows), median(highs)], "the training trials".into());
        require_one_scale(trials, |trial| Ok(median(self.csp.features(&trial.covariance)?)), Some(usual))
    }

    /// Writes a model file that also holds the setup and the filters. Returns its size in bytes.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<usize, Error> {
        Ok(self.to_file().write(path)?)
    }

    /// The form that is stored.
    pub fn to_file(&self) -> File {
        let mut file = self.model.to_file();
        let mut archive = file.archive.writer();
        let to = &mut archive.section("eeg");
        save_texts(&mut to.section("channels"), &self.setup.channels);
        save_texts(&mut to.section("events"), &self.setup.events);
        to.real("rate", self.setup.rate);
        to.flag("current_units", self.setup.units == Units::Current);
        to.reals("band", &self.setup.cutter.band);
        to.count("order", self.setup.cutter.order);
        to.reals("window", &self.setup.cutter.window);
        to.reals("filters", self.csp.filters());
        to.reals("shares", self.csp.shares());
        let examples = if self.saves_examples { &self.examples[..] } else { &[] };
        let (classes, features): (Vec<_>, Vec<_>) = examples.iter().cloned().unzip();
        to.counts("trial_classes", classes);
        to.reals("trial_features", &features.concat());
        file
    }

    /// Reads what [`Decoder::save`] wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        File::open(&path, Self::from_file)?.ok_or_else(|| Error::NotADecoder(path.as_ref().into()))
    }

    /// Reads what [`Decoder::to_file`] gave. It is `None` for the file of a plain model.
    pub fn from_file(file: &File) -> Result<Option<Self>, pipeline::Error> {
        let (model, from) = (Model::from_file(file)?, file.archive.reader().section("eeg"));
        Ok(from.has("filters").then(|| Self::read(model, &from)).transpose()?)
    }

    fn read(model: Model, from: &Reader<'_>) -> Result<Self, learner::Error> {
        let pair = |name| from.reals(name, 2).map(|ends| [ends[0], ends[1]]);
        let setup = Setup {
            channels: read_texts(&from.section("channels"), MAX_CHANNELS)?,
            events: read_texts(&from.section("events"), MAX_CLASSES)?,
            rate: from.positives("rate", 1)?[0],
            units: if from.flag("current_units").unwrap_or(false) { Units::Current } else { Units::Format1 },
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
        let examples = classes.into_iter().zip(features.chunks_exact(width).map(Vec::from)).collect();
        Ok(Self { setup, csp, model, examples, saves_examples: true })
    }
}

fn learn(
    examples: &[(usize, Vec<f64>)],
    events: &[String],
    csp: &Csp,
    options: &Options,
) -> Result<(Trainer, Model), Error> {
    let options = Options { task: Some(Task::Classify), order: Order::AsGiven, ..options.clone() };
    let mut trainer = Trainer::new(csp.feature_names().iter().map(String::as_str), ["event"], options)?;
    for (class, features) in examples {
        trainer.learn(&values(features), &[label(events.get(*class))])?;
    }
    let model = trainer.finish()?;
    Ok((trainer, model))
}

fn values(features: &[f64]) -> Vec<Value<'static>> {
    features.iter().copied().map(Value::Number).collect()
}

fn label(event: Option<&String>) -> Value<'_> {
    event.map_or(Value::Missing, |event| Value::Text(event))
}

fn save_texts(to: &mut Writer<'_>, texts: &[String]) {
    to.count("count", texts.len());
    texts.iter().enumerate().for_each(|(index, text)| to.text(&index.to_string(), text));
}

fn read_texts(from: &Reader<'_>, most: usize) -> Result<Vec<String>, learner::Error> {
    (0..from.count("count", most)?).map(|index| from.text(&index.to_string()).map(String::from)).collect()
}
