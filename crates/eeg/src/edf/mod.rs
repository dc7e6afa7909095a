//! EDF and EDF+ recordings, continuous or not, read one data record at a time.

mod header;

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use self::header::Header;
use crate::error::require;
use crate::{Covariance, Cutter, CutterConfig, Error};

/// The most bytes in a data record. The format recommends 61,440.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// The most annotations and trigger pulses in a recording.
pub const MAX_EVENTS: usize = 1_000_000;

/// The most bytes of covariances cut from one recording.
pub const MAX_TRIAL_BYTES: usize = 500_000_000;

/// What recorders call the signal whose steps mark events.
const TRIGGER_LABELS: [&str; 8] =
    ["status", "trigger", "trig", "stim", "sti 014", "marker", "event", "events"];

/// A signal of any other name is a trigger if it has no more values than a byte, and changes on under
/// this share of its samples. Even a coarsely sampled voltage changes far more often.
const TRIGGER_VALUES: usize = 256;
const TRIGGER_CHANGES: f64 = 0.1;

/// A dead channel may twitch: fewer than so many changes, over less than this share of its samples.
const GLITCH: (usize, f64) = (10, 0.001);

/// The unit in which voltages are read.
pub const MICROVOLTS: &str = "uV";

/// How a header's units are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Units {
    /// Any spelling of a multiple of the volt is converted, and a trigger's codes are not.
    Current,
    /// As a model of format 1 learnt them: only `V`, `mV` and `nV` are converted, in triggers too.
    Format1,
}

/// An open recording.
pub struct Edf<R> {
    input: R,
    header: Header,
    events: Vec<Event>,
    /// The first record of each unbroken stretch, and its time.
    stretches: Vec<(usize, f64)>,
}

/// One channel.
#[derive(Debug, Clone, PartialEq)]
pub struct Signal {
    /// As written, such as `EEG C3` or `C3..`.
    pub label: String,
    /// The unit of the samples as they are read. Other multiples of the volt are turned into `uV`.
    pub unit: String,
    /// Samples a second.
    pub rate: f64,
    /// Its bytes in a record.
    place: Range<usize>,
    scale: f64,
    offset: f64,
    /// What a sample is divided by to give a code.
    factor: f64,
    moves_in_steps: bool,
}

/// An annotation, or a step of a trigger channel to a value other than 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Event {
    /// Seconds from the start of the recording.
    pub onset: f64,
    /// The annotation's text, or the trigger's value.
    pub label: String,
}

/// The outcome of [`Edf::cut`].
#[derive(Debug, Clone)]
pub struct Cut {
    /// In order of time.
    pub trials: Vec<(Event, Covariance)>,
    /// The events whose trials run past an end of the recording, or over a break.
    pub skipped: Vec<Event>,
}

impl Signal {
    /// Whether the signal marks events, going by its label or its samples.
    pub fn is_trigger(&self) -> bool {
        self.moves_in_steps || self.is_labelled_trigger()
    }

    fn is_labelled_trigger(&self) -> bool {
        TRIGGER_LABELS.iter().any(|label| self.label.eq_ignore_ascii_case(label))
    }

    /// The label without the type, the padding or the case that differ between recorders: `c3` for `EEG C3..`.
    pub fn key(label: &str) -> String {
        let label = label.trim().trim_end_matches('.').to_lowercase();
        label.strip_prefix("eeg ").unwrap_or(&label).trim().to_owned()
    }

    fn samples(&self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.as_chunks().0.iter().map(|&pair| self.offset + self.scale * f64::from(i16::from_le_bytes(pair)))
    }
}

impl<R: Read + Seek> Edf<R> {
    /// Reads the header and the events, and checks that all the samples are there.
    pub fn open(input: R) -> Result<Self, Error> {
        Self::open_in(input, Units::Current)
    }

    pub(crate) fn open_in(mut input: R, units: Units) -> Result<Self, Error> {
        let length = input.seek(SeekFrom::End(0))?;
        input.rewind()?;
        let header = Header::read(&mut input, length, units)?;
        let mut edf = Self { input, header, events: Vec::new(), stretches: Vec::new() };
        edf.read_annotations()?;
        if edf.stretches.is_empty() {
            edf.stretches.push((0, 0.0));
        }
        edf.find_steps()?;
        // What only looks like a trigger may be a switch or a failing electrode, so it comes last as a source of events.
        let has_events = !edf.events.is_empty() || edf.signals().iter().any(Signal::is_labelled_trigger);
        let is_source = if has_events { Signal::is_labelled_trigger } else { Signal::is_trigger };
        let triggers: Vec<Signal> =
            edf.signals().iter().filter(|signal| is_source(signal)).cloned().collect();
        triggers.iter().try_for_each(|trigger| edf.read_pulses(trigger))?;
        edf.events.sort_by(|a, b| a.onset.total_cmp(&b.onset));
        // A converter may keep a trigger channel and also write its pulses as annotations.
        edf.events.dedup_by(|a, b| a.label == b.label && (a.onset - b.onset).abs() < 1e-4);
        Ok(edf)
    }

    /// Every signal but the annotations.
    pub fn signals(&self) -> &[Signal] {
        &self.header.signals
    }

    /// In order of time.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The number of data records.
    pub fn records(&self) -> usize {
        self.header.records
    }

    /// One data record as frames, each with one sample of each of `channels`, which index [`Edf::signals`].
    pub fn frames(&mut self, record: usize, channels: &[usize]) -> Result<Vec<f64>, Error> {
        let samples = self.first_of(channels)?.place.len() / 2;
        require(record < self.records(), "the record", format_args!("below {}", self.records()), record)?;
        let bytes = self.read(record, 0..self.header.record_bytes)?;
        let mut frames = vec![0.0; samples * channels.len()];
        for (column, signal) in channels.iter().map(|&channel| &self.header.signals[channel]).enumerate() {
            let slots = frames[column..].iter_mut().step_by(channels.len());
            slots.zip(signal.samples(&bytes[signal.place.clone()])).for_each(|(slot, sample)| *slot = sample);
        }
        Ok(frames)
    }

    /// Filters `channels`, and cuts a trial at each event that is `wanted`.
    pub fn cut(
        &mut self,
        channels: &[usize],
        config: CutterConfig,
        wanted: impl Fn(&Event) -> bool,
    ) -> Result<Cut, Error> {
        let rate = self.first_of(channels)?.rate;
        let mut cutter = Cutter::new(channels.len(), rate, config)?;
        let events: Vec<Event> = self.events.iter().filter(|event| wanted(event)).cloned().collect();
        let most = MAX_TRIAL_BYTES / (8 * channels.len().pow(2));
        if events.len() > most {
            return Err(Error::TooLarge("trials", most));
        }
        let (mut trials, mut skipped) = (Vec::new(), Vec::new());
        for event in events {
            match self.sample_at(event.onset, config.window, rate) {
                Some(sample) => cutter.cue(sample, event),
                None => skipped.push(event),
            }
        }
        for record in 0..self.records() {
            if self.stretches.binary_search_by_key(&record, |&(first, _)| first).is_ok() {
                cutter.interrupt();
            }
            trials.extend(cutter.push(&self.frames(record, channels)?)?);
        }
        skipped.extend(cutter.finish());
        Ok(Cut { trials, skipped })
    }

    /// The number of samples before a cue, unless its trial starts after the end of the cue's own stretch.
    fn sample_at(&self, onset: f64, window: [f64; 2], rate: f64) -> Option<u64> {
        let stretch = self.stretches.partition_point(|&(_, start)| start <= onset).checked_sub(1)?;
        let (first, start) = self.stretches[stretch];
        let end = self.stretches.get(stretch + 1).map_or(self.records(), |&(first, _)| first);
        let seconds = first as f64 * self.header.record_seconds + (onset - start);
        (seconds + window[0].max(0.0) < end as f64 * self.header.record_seconds)
            .then(|| (seconds * rate).round() as u64)
    }

    /// The first of `channels`, if they are all there and share its rate.
    fn first_of(&self, channels: &[usize]) -> Result<&Signal, Error> {
        let signal = |channel: &usize| self.signals().get(*channel);
        let first = channels.first().and_then(signal);
        let is_like = |first: &Signal, channel| signal(channel).is_some_and(|other| other.rate == first.rate);
        first
            .filter(|first| channels.iter().all(|channel| is_like(first, channel)))
            .ok_or(Error::UnlikeChannels)
    }

    fn read(&mut self, record: usize, place: Range<usize>) -> Result<Vec<u8>, Error> {
        let start = self.header.bytes + record as u64 * self.header.record_bytes as u64 + place.start as u64;
        let mut bytes = vec![0; place.len()];
        self.input.seek(SeekFrom::Start(start))?;
        self.input.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Each list is `+onset [0x15 duration] 0x14 (label 0x14)* 0x00`. A record's first gives the record's time.
    fn read_annotations(&mut self) -> Result<(), Error> {
        for (signal, place) in self.header.annotations.clone().into_iter().enumerate() {
            for record in 0..self.records() {
                let bytes = self.read(record, place.clone())?;
                for (index, list) in
                    bytes.split(|&byte| byte == 0).filter(|list| !list.is_empty()).enumerate()
                {
                    let list = String::from_utf8_lossy(list);
                    let (timing, labels) =
                        list.split_once('\x14').ok_or(Error::DamagedAnnotations(record + 1))?;
                    let onset = timing.split('\x15').next().and_then(|onset| onset.parse::<f64>().ok());
                    let onset = onset
                        .filter(|onset| onset.abs() < 1e12)
                        .ok_or(Error::DamagedAnnotations(record + 1))?;
                    if (signal, index) == (0, 0) && labels.starts_with('\x14') {
                        self.note_time(record, onset)?;
                    }
                    for label in labels.split('\x14').map(str::trim).filter(|label| !label.is_empty()) {
                        self.add_event(onset, label.to_owned())?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Starts a stretch at `record` unless its time follows on from the last.
    fn note_time(&mut self, record: usize, time: f64) -> Result<(), Error> {
        let fastest = self.signals().iter().map(|signal| signal.rate).fold(1.0, f64::max);
        if self.stretches.is_empty() {
            self.stretches.push((0, time - record as f64 * self.header.record_seconds));
        } else if self.header.may_have_breaks {
            match (time - self.time_of(record)) * fastest {
                0.5.. => self.stretches.push((record, time)),
                ..-0.5 => return Err(Error::DamagedAnnotations(record + 1)),
                _ => {}
            }
        }
        Ok(())
    }

    fn time_of(&self, record: usize) -> f64 {
        let (first, start) =
            self.stretches[self.stretches.partition_point(|&(first, _)| first <= record) - 1];
        start + (record - first) as f64 * self.header.record_seconds
    }

    /// Marks the signals that hold a few values, each for a while. One that never changes is a dead channel.
    fn find_steps(&mut self) -> Result<(), Error> {
        let mut tallies = vec![(BTreeMap::new(), None, 0_usize); self.signals().len()];
        for record in 0..self.records() {
            if tallies.iter().all(|(values, ..)| values.len() > TRIGGER_VALUES) {
                break;
            }
            let bytes = self.read(record, 0..self.header.record_bytes)?;
            for (signal, (values, last, changes)) in self.signals().iter().zip(&mut tallies) {
                for &sample in bytes[signal.place.clone()].as_chunks::<2>().0 {
                    if values.len() > TRIGGER_VALUES {
                        break;
                    }
                    *values.entry(sample).or_insert(0_u64) += 1;
                    *changes += usize::from(last.replace(sample) != Some(sample));
                }
            }
        }
        for (signal, (values, _, changes)) in self.header.signals.iter_mut().zip(tallies) {
            let samples = (signal.place.len() / 2) as f64 * self.header.records as f64;
            let at_rest = values.values().max().map_or(0.0, |&count| count as f64 / samples);
            let is_glitch = changes < GLITCH.0 && at_rest > 1.0 - GLITCH.1;
            signal.moves_in_steps = !is_glitch
                && (2..=TRIGGER_VALUES).contains(&values.len())
                && (changes as f64) < TRIGGER_CHANGES * samples;
        }
        Ok(())
    }

    fn read_pulses(&mut self, trigger: &Signal) -> Result<(), Error> {
        let mut last = 0;
        for record in 0..self.records() {
            let bytes = self.read(record, trigger.place.clone())?;
            // A code is no voltage, whatever unit it is given.
            let codes = trigger.samples(&bytes).map(|value| (value / trigger.factor).round() as i64);
            for (sample, value) in codes.enumerate() {
                if std::mem::replace(&mut last, value) != value && value != 0 {
                    self.add_event(self.time_of(record) + sample as f64 / trigger.rate, value.to_string())?;
                }
            }
        }
        Ok(())
    }

    fn add_event(&mut self, onset: f64, label: String) -> Result<(), Error> {
        self.events.push(Event { onset, label });
        if self.events.len() > MAX_EVENTS { Err(Error::TooLarge("events", MAX_EVENTS)) } else { Ok(()) }
    }
}
