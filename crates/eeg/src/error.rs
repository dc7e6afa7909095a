use std::fmt::Display;

use pipeline::text::counted;

/// Why a recording, a setting or a set of trials was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message documents its variant.
pub enum Error {
    #[error("{name} must be {allowed}, but is {value}")]
    Parameter { name: &'static str, allowed: String, value: String },
    #[error("{found} values do not fit {channels} channels")]
    Shape { channels: usize, found: usize },
    #[error(
        "channel {channel} has a sample of {value:e}, which the filter would never forget; mend or cut it"
    )]
    BadSample { channel: usize, value: f64 },
    #[error("class {class} has {found} trials, and spatial filters need at least 2 of each of 2 classes")]
    TooFewTrials { class: usize, found: usize },
    #[error("every channel is flat in these trials")]
    NoSignal,
    #[error(transparent)]
    Numerics(#[from] linalg_core::Error),

    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("this is not an EDF or EDF+ recording; convert it to EDF+ first")]
    NotEdf,
    #[error("the recording's header is damaged: its {field} is {value:?}")]
    DamagedHeader { field: &'static str, value: String },
    #[error("the annotations in data record {0} are damaged")]
    DamagedAnnotations(usize),
    #[error("the recording is cut off: it has {found} bytes, and its header calls for {expected}")]
    CutOff { expected: u64, found: u64 },
    #[error("the channels must be signals of the recording that have one sampling rate")]
    UnlikeChannels,
    #[error("the recording has more {0} than the limit of {1}")]
    TooLarge(&'static str, usize),

    #[error("{place}: {error}")]
    Within { place: String, error: Box<Error> },
    #[error("a recording cannot come from standard input; give its file name")]
    StandardInput,
    #[error("this is not a file; name each recording")]
    NotAFile,
    #[error("{0} is given twice")]
    GivenTwice(String),
    #[error("{0} has no EEG channel; choose some with --channels")]
    NoEeg(String),
    #[error("there is no channel {lacking}; it has {present}")]
    NoChannel { lacking: String, present: String },
    #[error("its channels differ: the first recording lacks {0}; choose common ones with --channels")]
    MoreChannels(String),
    #[error("its sampling rate differs: `{label}` is at {found} Hz, not {expected} Hz; resample it")]
    OtherRate { label: String, found: f64, expected: f64 },
    #[error("a trigger is not EEG, and would give the class away: {0}; name only the others with --channels")]
    Trigger(String),
    #[error(
        "its scale differs: its signals are {ratio:.1e} times the size of those of {theirs}; correct the units in its header"
    )]
    OtherScale { ratio: f64, theirs: String },
    #[error("name at least two classes with --events; as for {file}, {present}")]
    TooFewClasses { file: String, present: String },
    #[error("no whole trial has the event `{event}`; as for {file}, {present}")]
    NoSuchEvent { event: String, file: String, present: String },
    #[error("it has no whole trial of {cues}; {present}")]
    NoCue { cues: String, present: String },
    #[error("there are no trials; give at least one recording")]
    NoTrials,
    #[error("there are more trials than the limit of {0} for this many channels")]
    TooManyTrials(usize),

    #[error("the trial {0} is of none of the classes; leave it out of training")]
    NotAClass(String),
    #[error(
        "`{event}` has {} to learn from{}; it needs at least 2",
        counted(*kept, "trial"),
        if kept < given { " once artifacts and flat trials are dropped" } else { "" }
    )]
    TooFewKept { event: String, given: usize, kept: usize },
    #[error("{0} has no spatial filters; make a model with `seqcog eeg train`")]
    NotADecoder(std::path::PathBuf),
    #[error(transparent)]
    Classifier(#[from] pipeline::Error),
    #[error(
        "this model was not trained to adapt, so it has no trials to go on from; train it again with `seqcog eeg train --adapt`"
    )]
    NotTrainedToAdapt,
}

impl Error {
    pub(crate) fn within(self, place: impl Display) -> Self {
        Self::Within { place: place.to_string(), error: Box::new(self) }
    }
}

pub(crate) fn ensure(holds: bool, error: impl FnOnce() -> Error) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(error()) }
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    allowed: impl ToString,
    value: impl ToString,
) -> Result<(), Error> {
    ensure(holds, || Error::Parameter { name, allowed: allowed.to_string(), value: value.to_string() })
}

pub(crate) fn require_channels(channels: usize) -> Result<(), Error> {
    let allowed = format_args!("from 1 to {}", crate::MAX_CHANNELS);
    require((1..=crate::MAX_CHANNELS).contains(&channels), "the number of channels", allowed, channels)
}

/// Checks that `frames` is whole frames of samples that can be used.
pub(crate) fn require_frames(frames: &[f64], channels: usize) -> Result<(), Error> {
    ensure(frames.len().is_multiple_of(channels), || Error::Shape { channels, found: frames.len() })?;
    match frames.iter().position(|value| value.is_nan() || value.abs() > crate::MAX_SAMPLE) {
        Some(index) => Err(Error::BadSample { channel: index % channels, value: frames[index] }),
        None => Ok(()),
    }
}
