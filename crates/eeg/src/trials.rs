//! Recordings into trials.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::fs::File;
use std::path::Path;

use pipeline::position_of;
use pipeline::text::counted;
use pipeline::text::listed;
use serde::Serialize;

use crate::edf::{Edf, MAX_TRIAL_BYTES, MICROVOLTS, Signal, Units};
use crate::error::ensure;
use crate::rejection::median;
use crate::{Covariance, Cutter, CutterConfig, Error};

/// Signals from the eyes, heart and muscles can give the class away without the brain's help.
const NOT_EEG: [&str; 4] = ["eog", "ecg", "ekg", "emg"];

/// Units differ by a factor of 1,000, and sittings by under 10.
const MOST_GAIN: f64 = 50.0;

/// What every recording must have, and how it is cut.
#[derive(Debug, Clone, PartialEq)]
pub struct Setup {
    /// The channels' labels, in the order of a covariance's rows.
    pub channels: Vec<String>,
    /// Samples a second.
    pub rate: f64,
    /// The band and the window.
    pub cutter: CutterConfig,
    /// The classes.
    pub events: Vec<String>,
    pub(crate) units: Units,
}

/// The stretch of a recording that follows one cue. It displays and serialises as its place.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trial {
    /// The recording's name.
    pub file: String,
    /// Seconds from the start of the recording to the cue.
    pub onset: f64,
    /// The cue's label. A class is spelled as in [`Setup::events`].
    pub event: String,
    /// Of the band-passed samples.
    #[serde(skip)]
    pub covariance: Covariance,
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {} s in {}", self.event, self.onset, self.file)
    }
}

impl Setup {
    /// Reads recordings to learn from, with a class for each of `events`. The first sets the rate, and the
    /// channels if none are named. `note` hears of what is left out.
    pub fn choose<S: AsRef<str>>(
        paths: &[impl AsRef<Path>],
        events: &[S],
        channels: &[S],
        cutter: CutterConfig,
        mut note: impl FnMut(String),
    ) -> Result<(Self, Vec<Trial>), Error> {
        let (first, later) = paths.split_first().ok_or(Error::NoTrials)?;
        let (edf, file) = open(first.as_ref(), Units::Current)?;
        let (events, signals) = (classes(events, &edf), edf.signals());
        ensure(events.len() >= 2, || Error::TooFewClasses { file: file.clone(), present: events_of(&edf) })?;
        let chosen = match channels {
            [] => usual_channels(signals),
            _ => find(signals, channels).map_err(|error| error.within(&file))?,
        };
        let rate = signals[*chosen.first().ok_or_else(|| Error::NoEeg(file.clone()))?].rate;
        let label = |index: usize| signals[index].label.clone();
        let setup = Self {
            channels: chosen.iter().copied().map(label).collect(),
            rate,
            cutter,
            events,
            units: Units::Current,
        };
        if channels.is_empty() {
            if chosen.len() < signals.len() {
                let others = listed((0..signals.len()).filter(|index| !chosen.contains(index)).map(label));
                note(format!("left out as not EEG at {rate} Hz: {others}; --channels overrides that"));
            }
            later.iter().try_for_each(|path| setup.require_no_more_channels(path.as_ref()))?;
        }
        for path in paths {
            setup.require_no_trigger(path.as_ref())?;
        }
        let trials = setup.read(paths, &setup.events, note)?;
        require_one_scale(&trials, |trial| Ok(trial.covariance.norm().max(f64::MIN_POSITIVE).ln()), None)?;
        match setup.events.iter().find(|&event| trials.iter().all(|trial| trial.event != *event)) {
            Some(event) => Err(Error::NoSuchEvent { event: event.clone(), file, present: events_of(&edf) }),
            None => Ok((setup, trials)),
        }
    }

    /// For trials that are cut already, such as the epochs of another program. See [`Setup::epoch`].
    pub fn of_epochs(channels: Vec<String>, rate: f64, events: Vec<String>, cutter: CutterConfig) -> Self {
        Self { channels, rate, cutter, events, units: Units::Current }
    }

    /// The trial of that `number`, from frames that begin at its cue. A frame is one sample of each channel.
    pub fn epoch(&self, number: usize, event: &str, frames: &[f64]) -> Result<Trial, Error> {
        let channels = self.channels.len();
        let mut cutter = Cutter::new(channels, self.rate, self.cutter)?;
        cutter.cue(0, ());
        // The filter starts from rest, so an offset would make it ring.
        let levelled: Vec<_> =
            frames.iter().enumerate().map(|(at, sample)| sample - frames[at % channels]).collect();
        let (found, [start, end]) = (cutter.push(&levelled)?.pop(), self.cutter.window);
        let length = (frames.len() / channels) as f64 / self.rate;
        crate::error::require(
            found.is_some(),
            "the window",
            format_args!("within an epoch's {length} s"),
            format_args!("{start} to {end} s"),
        )?;
        let (_, covariance) = found.ok_or(Error::NoTrials)?;
        Ok(Trial { file: format!("epoch {number}"), onset: 0.0, event: event.into(), covariance })
    }

    /// Refuses a recording with EEG channels that the first lacks, so that the order of the files cannot matter.
    fn require_no_more_channels(&self, path: &Path) -> Result<(), Error> {
        let (edf, file) = open(path, self.units)?;
        let known: Vec<_> = self.channels.iter().map(|label| Signal::key(label)).collect();
        let labels = usual_channels(edf.signals()).into_iter().map(|index| &edf.signals()[index].label);
        let extra = listed(labels.filter(|label| !known.contains(&Signal::key(label))));
        ensure(extra.is_empty(), || Error::MoreChannels(extra).within(file))
    }

    /// A trigger gives the class away, so it is not learnt from even if it is asked for.
    fn require_no_trigger(&self, path: &Path) -> Result<(), Error> {
        let (edf, file) = open(path, self.units)?;
        let chosen =
            find(edf.signals(), &self.channels).into_iter().flatten().map(|index| &edf.signals()[index]);
        let triggers = listed(chosen.filter(|signal| signal.is_trigger()).map(|signal| &signal.label));
        ensure(triggers.is_empty(), || Error::Trigger(triggers).within(file))
    }

    /// The trials at `cues`, or at the classes if there are none, in order of file and time.
    /// `note` hears of those that are skipped.
    pub fn read(
        &self,
        paths: &[impl AsRef<Path>],
        cues: &[impl AsRef<str>],
        mut note: impl FnMut(String),
    ) -> Result<Vec<Trial>, Error> {
        let given: Vec<_> = cues.iter().map(|cue| cue.as_ref().to_owned()).collect();
        let cues = if given.is_empty() { &self.events } else { &given };
        let (mut trials, mut seen) = (Vec::new(), HashSet::new());
        for path in paths.iter().map(AsRef::as_ref) {
            let (edf, file) = open(path, self.units)?;
            ensure(seen.insert(path.canonicalize()?), || Error::GivenTwice(file.clone()))?;
            trials.extend(self.cut(edf, &file, cues, &mut note).map_err(|error| error.within(&file))?);
            let most = MAX_TRIAL_BYTES / (8 * self.channels.len().pow(2));
            ensure(trials.len() <= most, || Error::TooManyTrials(most))?;
        }
        Ok(trials)
    }

    fn cut(
        &self,
        mut edf: Edf<File>,
        file: &str,
        cues: &[String],
        mut note: impl FnMut(String),
    ) -> Result<Vec<Trial>, Error> {
        let channels =
            find(edf.signals(), &self.channels).map_err(|error| error.within("its channels differ"))?;
        for Signal { label, rate, .. } in channels.iter().map(|&index| &edf.signals()[index]) {
            let differs = || Error::OtherRate { label: label.clone(), found: *rate, expected: self.rate };
            ensure((rate / self.rate - 1.0).abs() <= 1e-6, differs)?;
        }
        let cut = edf.cut(&channels, self.cutter, |event| among(&event.label, cues).is_some())?;
        ensure(!cut.trials.is_empty(), || Error::NoCue { cues: listed(cues), present: events_of(&edf) })?;
        if !cut.skipped.is_empty() {
            let which = listed(cut.skipped.iter().map(|cue| format!("{} at {} s", cue.label, cue.onset)));
            let count = counted(cut.skipped.len(), "trial");
            note(format!("{file}: {count} skipped for running past an end or a break: {which}"));
        }
        let trials = cut.trials.into_iter().map(|(event, covariance)| Trial {
            file: file.to_owned(),
            onset: event.onset,
            event: among(&event.label, &self.events).map_or(event.label, |class| self.events[class].clone()),
            covariance,
        });
        Ok(trials.collect())
    }
}

/// A recording, and what messages call it.
fn open(path: &Path, units: Units) -> Result<(Edf<File>, String), Error> {
    let open = || {
        ensure(path != Path::new("-"), || Error::StandardInput)?;
        ensure(std::fs::metadata(path)?.is_file(), || Error::NotAFile)?;
        Ok((Edf::open_in(File::open(path)?, units)?, path.display().to_string()))
    };
    open().map_err(|error: Error| error.within(path.display()))
}

/// Refuses a recording whose trials are of quite another size than `usual`, as after a change of unit that
/// its header does not tell. `log_variance` gives a trial's size, and `usual` its range and whose that is.
/// With none, the first recording sets it.
pub(crate) fn require_one_scale(
    trials: &[Trial],
    log_variance: impl Fn(&Trial) -> Result<f64, Error>,
    mut usual: Option<([f64; 2], String)>,
) -> Result<(), Error> {
    for trials in trials.chunk_by(|a, b| a.file == b.file) {
        let (own, file) =
            (median(trials.iter().map(&log_variance).collect::<Result<_, _>>()?), &trials[0].file);
        let ([low, high], theirs) = usual.get_or_insert_with(|| ([own; 2], file.clone()));
        let ratio = ((own - own.max(*low).min(*high)) / 2.0).exp();
        let differs = || Error::OtherScale { ratio, theirs: theirs.clone() }.within(file);
        ensure(ratio.max(1.0 / ratio) < MOST_GAIN, differs)?;
    }
    Ok(())
}

fn among(label: &str, labels: &[String]) -> Option<usize> {
    position_of(label, labels.iter().map(String::as_str))
}

/// Each of `events` once, spelled as the recording spells it.
fn classes(events: &[impl AsRef<str>], edf: &Edf<File>) -> Vec<String> {
    let mut classes = Vec::new();
    for event in events.iter().map(|event| event.as_ref().trim()) {
        if !event.is_empty() && among(event, &classes).is_none() {
            let written = position_of(event, edf.events().iter().map(|event| event.label.as_str()));
            classes.push(written.map_or(event, |index| &edf.events()[index].label).to_owned());
        }
    }
    classes
}

/// "its events are T0 (15), T1 (7), T2 (8)".
fn events_of(edf: &Edf<File>) -> String {
    let mut counts = BTreeMap::new();
    edf.events().iter().for_each(|event| *counts.entry(&event.label).or_insert(0) += 1);
    match listed(counts.iter().map(|(label, count)| format!("{label} ({count})"))) {
        list if list.is_empty() => "it has no annotations and no trigger pulses".into(),
        list => format!("its events are {list}"),
    }
}

/// The EEG signals at the commonest sampling rate.
fn usual_channels(signals: &[Signal]) -> Vec<usize> {
    let has_volts = signals.iter().any(|signal| signal.unit == MICROVOLTS && !signal.is_trigger());
    let is_eeg = |signal: &Signal| {
        let is_voltage = !has_volts || [MICROVOLTS, ""].contains(&signal.unit.as_str());
        is_voltage
            && !signal.is_trigger()
            && !NOT_EEG.iter().any(|kind| signal.label.to_lowercase().contains(kind))
    };
    let mut by_rate: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (index, signal) in signals.iter().enumerate().filter(|(_, signal)| is_eeg(signal)) {
        by_rate.entry(signal.rate.to_bits()).or_default().push(index);
    }
    by_rate.into_values().max_by_key(Vec::len).unwrap_or_default()
}

/// The signal for each label. A label that repeats takes the next signal that has it.
fn find(signals: &[Signal], labels: &[impl AsRef<str>]) -> Result<Vec<usize>, Error> {
    let mut keys: Vec<_> = signals.iter().map(|signal| Some(Signal::key(&signal.label))).collect();
    let (mut found, mut lacking) = (Vec::new(), Vec::new());
    for label in labels.iter().map(AsRef::as_ref) {
        let wanted = Some(Signal::key(label));
        match keys.iter().position(|key| *key == wanted) {
            Some(index) => found.extend(keys[index].take().map(|_| index)),
            None => lacking.push(format!("`{label}`")),
        }
    }
    let present = || listed(signals.iter().map(|signal| &signal.label));
    ensure(lacking.is_empty(), || Error::NoChannel { lacking: listed(&lacking), present: present() })?;
    Ok(found)
}
