//! Recordings into trials.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use eeg::edf::{Edf, MAX_TRIAL_BYTES, Signal};
use eeg::{Covariance, CutterConfig};
use seqcog::position_of;

use crate::output::note;
use crate::text::{counted, listed};

/// Signals from the eyes, heart and muscles can give the class away without the brain's help.
const NOT_EEG: [&str; 4] = ["eog", "ecg", "ekg", "emg"];

/// What every recording must have, and how it is cut.
#[derive(Clone)]
pub struct Setup {
    pub channels: Vec<String>,
    pub rate: f64,
    pub cutter: CutterConfig,
    /// The classes.
    pub events: Vec<String>,
}

pub struct Trial {
    pub file: String,
    pub onset: f64,
    /// A class is spelled as in [`Setup::events`].
    pub event: String,
    pub covariance: Covariance,
}

impl fmt::Display for Trial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at {} s in {}", self.event, self.onset, self.file)
    }
}

fn open(path: &Path) -> Result<Edf<File>> {
    let open = || {
        ensure!(path != Path::new("-"), "a recording cannot come from standard input; give its file name");
        ensure!(std::fs::metadata(path)?.is_file(), "this is not a file; name each recording");
        Ok(Edf::open(File::open(path)?)?)
    };
    open().with_context(|| path.display().to_string())
}

pub fn is_recording(path: &Path) -> bool {
    open(path).is_ok()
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

pub fn no_such_event(path: &Path, event: &str) -> anyhow::Error {
    let events = open(path).map(|edf| events_of(&edf)).unwrap_or_default();
    anyhow!("no whole trial has the event `{event}`; as for {}, {events}", path.display())
}

impl Setup {
    /// Takes the channels and the rate from a first recording.
    pub fn choose(path: &Path, given: &[String], channels: &[String], cutter: CutterConfig) -> Result<Self> {
        let (edf, name) = (open(path)?, path.display());
        let mut events: Vec<String> = Vec::new();
        for event in given.iter().map(|event| event.trim()).filter(|event| !event.is_empty()) {
            events.extend(
                position_of(event, events.iter().map(String::as_str)).is_none().then(|| event.to_owned()),
            );
        }
        ensure!(
            events.len() >= 2,
            "name at least two classes with --events; as for {name}, {}",
            events_of(&edf)
        );
        for event in &mut events {
            let labels = edf.events().iter().map(|event| event.label.as_str());
            if let Some(index) = position_of(event, labels) {
                event.clone_from(&edf.events()[index].label);
            }
        }

        let signals = edf.signals();
        let chosen = if channels.is_empty() {
            usual_channels(signals)
        } else {
            find(signals, channels).with_context(|| name.to_string())?
        };
        let rate = signals[*chosen
            .first()
            .with_context(|| format!("{name} has no EEG channel; choose some with --channels"))?]
        .rate;
        if channels.is_empty() && chosen.len() < signals.len() {
            let others =
                (0..signals.len()).filter(|index| !chosen.contains(index)).map(|index| &signals[index].label);
            note(format_args!(
                "left out as not EEG at {rate} Hz: {}; --channels overrides that",
                listed(others)
            ));
        }
        Ok(Self {
            channels: chosen.iter().map(|&index| signals[index].label.clone()).collect(),
            rate,
            cutter,
            events,
        })
    }

    /// Refuses a recording with EEG channels that the first lacks, so that the order of the files cannot matter.
    pub fn require_no_more_channels(&self, path: &Path) -> Result<()> {
        let (edf, known) =
            (open(path)?, self.channels.iter().map(|label| Signal::key(label)).collect::<Vec<_>>());
        let labels = usual_channels(edf.signals()).into_iter().map(|index| &edf.signals()[index].label);
        let extra = listed(labels.filter(|label| !known.contains(&Signal::key(label))));
        ensure!(
            extra.is_empty(),
            "{}: its channels differ: the first recording lacks {extra}; choose common ones with --channels",
            path.display()
        );
        Ok(())
    }

    /// The trials at `cues`, or at the classes if there are none, in order of file and time.
    pub fn read(&self, paths: &[PathBuf], cues: &[String]) -> Result<Vec<Trial>> {
        let cues = if cues.is_empty() { &self.events } else { cues };
        let (mut trials, mut seen) = (Vec::new(), HashSet::new());
        for path in paths {
            let (mut edf, file) = (open(path)?, path.display().to_string());
            ensure!(seen.insert(path.canonicalize()?), "{file} is given twice");
            self.cut(&mut edf, &file, cues, &mut trials).context(file)?;
            let most = MAX_TRIAL_BYTES / (8 * self.channels.len().pow(2));
            ensure!(
                trials.len() <= most,
                "there are more trials than the limit of {most} for this many channels"
            );
        }
        Ok(trials)
    }

    fn cut(&self, edf: &mut Edf<File>, file: &str, cues: &[String], trials: &mut Vec<Trial>) -> Result<()> {
        let channels = find(edf.signals(), &self.channels).context("its channels differ")?;
        let mut signals = channels.iter().map(|&index| &edf.signals()[index]);
        if let Some(Signal { label, rate, .. }) =
            signals.find(|signal| (signal.rate / self.rate - 1.0).abs() > 1e-6)
        {
            bail!("its sampling rate differs: `{label}` is at {rate} Hz, not {} Hz; resample it", self.rate);
        }
        let among = |label: &str, labels: &[String]| position_of(label, labels.iter().map(String::as_str));
        let cut = edf.cut(&channels, self.cutter, |event| among(&event.label, cues).is_some())?;
        ensure!(!cut.trials.is_empty(), "it has no whole trial of {}; {}", listed(cues), events_of(edf));
        if !cut.skipped.is_empty() {
            let which =
                listed(cut.skipped.iter().map(|event| format!("{} at {} s", event.label, event.onset)));
            note(format_args!(
                "{file}: {} skipped for running past an end or a break: {which}",
                counted(cut.skipped.len(), "trial")
            ));
        }
        trials.extend(cut.trials.into_iter().map(|(event, covariance)| Trial {
            file: file.to_owned(),
            onset: event.onset,
            event: among(&event.label, &self.events).map_or(event.label, |class| self.events[class].clone()),
            covariance,
        }));
        Ok(())
    }
}

/// The EEG signals at the commonest sampling rate.
fn usual_channels(signals: &[Signal]) -> Vec<usize> {
    let is_eeg = |signal: &Signal| {
        !signal.is_trigger() && !NOT_EEG.iter().any(|kind| signal.label.to_lowercase().contains(kind))
    };
    let mut by_rate: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    for (index, signal) in signals.iter().enumerate().filter(|(_, signal)| is_eeg(signal)) {
        by_rate.entry(signal.rate.to_bits()).or_default().push(index);
    }
    by_rate.into_values().max_by_key(Vec::len).unwrap_or_default()
}

/// The signal for each label. A label that repeats takes the next signal that has it.
fn find(signals: &[Signal], labels: &[String]) -> Result<Vec<usize>> {
    let mut keys: Vec<_> = signals.iter().map(|signal| Some(Signal::key(&signal.label))).collect();
    let (mut found, mut lacking) = (Vec::new(), Vec::new());
    for label in labels {
        let wanted = Some(Signal::key(label));
        match keys.iter().position(|key| *key == wanted) {
            Some(index) => found.extend(keys[index].take().map(|_| index)),
            None => lacking.push(format!("`{label}`")),
        }
    }
    let present = || listed(signals.iter().map(|signal| &signal.label));
    ensure!(lacking.is_empty(), "there is no channel {}; it has {}", listed(lacking), present());
    Ok(found)
}
