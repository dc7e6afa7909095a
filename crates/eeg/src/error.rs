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
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    allowed: impl ToString,
    value: impl ToString,
) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Parameter { name, allowed: allowed.to_string(), value: value.to_string() })
    }
}

pub(crate) fn require_channels(channels: usize) -> Result<(), Error> {
    let allowed = 1..=crate::MAX_CHANNELS;
    require(
        allowed.contains(&channels),
        "the number of channels",
        format_args!("from 1 to {}", allowed.end()),
        channels,
    )
}

/// Checks that `frames` is whole frames of samples that can be used.
pub(crate) fn require_frames(frames: &[f64], channels: usize) -> Result<(), Error> {
    if !frames.len().is_multiple_of(channels) {
        return Err(Error::Shape { channels, found: frames.len() });
    }
    match frames.iter().position(|value| value.is_nan() || value.abs() > crate::MAX_SAMPLE) {
        Some(index) => Err(Error::BadSample { channel: index % channels, value: frames[index] }),
        None => Ok(()),
    }
}
