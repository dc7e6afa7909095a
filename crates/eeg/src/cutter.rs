use std::collections::{BTreeMap, VecDeque};

use crate::error::require;
use crate::{BandPass, Covariance, Error, MAX_TRIAL_VALUES};

/// How a recording is filtered and cut into trials.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CutterConfig {
    /// The band to pass, in Hz. The default of 8 to 30 holds the μ and β rhythms.
    pub band: [f64; 2],
    /// The order of the [`BandPass`].
    pub order: usize,
    /// When a trial starts and ends, in seconds after its cue.
    pub window: [f64; 2],
}

impl Default for CutterConfig {
    fn default() -> Self {
        Self { band: [8.0, 30.0], order: 4, window: [0.5, 2.5] }
    }
}

/// Filters samples as they come, and gives each cued trial's [`Covariance`] as soon as the trial ends.
///
/// Each cue carries a tag of type `T`, such as its class, which comes back with the trial.
#[derive(Debug, Clone)]
pub struct Cutter<T> {
    band_pass: BandPass,
    channels: usize,
    /// Samples from a cue to just after its trial, and samples in a trial.
    lag: u64,
    length: usize,
    /// The latest filtered frames, up to a trial's worth.
    recent: VecDeque<f64>,
    /// Frames pushed so far.
    position: u64,
    /// The tags of the trials to come, by the position at which they end.
    waiting: BTreeMap<u64, Vec<T>>,
    missed: Vec<T>,
}

impl<T> Cutter<T> {
    /// A cutter for this many channels sampled at `rate` Hz.
    pub fn new(channels: usize, rate: f64, config: CutterConfig) -> Result<Self, Error> {
        let band_pass = BandPass::new(channels, rate, config.band, config.order)?;
        let [start, end] = config.window.map(|seconds| (seconds * rate).round());
        let longest = (MAX_TRIAL_VALUES / channels) as f64;
        require(
            (2.0..=longest).contains(&(end - start)) && (0.0..1e15).contains(&end),
            "the window",
            format_args!("from 2 to {longest} samples long, ending after the cue"),
            format_args!("{} to {} s", config.window[0], config.window[1]),
        )?;
        Ok(Self {
            band_pass,
            channels,
            lag: end as u64,
            length: (end - start) as usize,
            recent: VecDeque::new(),
            position: 0,
            waiting: BTreeMap::new(),
            missed: Vec::new(),
        })
    }

    /// Announces a cue at a sample, counted from 0. That may be done at any time before its trial ends.
    pub fn cue(&mut self, sample: u64, tag: T) {
        match sample.saturating_add(self.lag) {
            end if end > self.position => self.waiting.entry(end).or_default().push(tag),
            _ => self.missed.push(tag),
        }
    }

    /// Takes frames, each one sample of every channel, and returns the trials that end among them.
    /// After an error nothing has changed.
    pub fn push(&mut self, frames: &[f64]) -> Result<Vec<(T, Covariance)>, Error> {
        let (mut filtered, mut trials) = (frames.to_vec(), Vec::new());
        self.band_pass.filter(&mut filtered)?;
        let values = self.length * self.channels;
        for frame in filtered.chunks_exact(self.channels) {
            if self.recent.len() == values {
                self.recent.drain(..self.channels);
            }
            self.recent.extend(frame);
            self.position += 1;
            let Some(tags) = self.waiting.remove(&self.position) else { continue };
            if self.recent.len() == values {
                let covariance = Covariance::of_checked(self.recent.iter().copied().collect(), self.channels);
                trials.extend(tags.into_iter().map(|tag| (tag, covariance.clone())));
            } else {
                self.missed.extend(tags);
            }
        }
        Ok(trials)
    }

    /// Marks a break in the recording: the filter starts again, and no trial spans the break.
    pub fn interrupt(&mut self) {
        self.band_pass.reset();
        self.recent.clear();
    }

    /// The tags of the cues whose trials ran past an end of the recording, or over a break.
    pub fn finish(self) -> Vec<T> {
        self.missed.into_iter().chain(self.waiting.into_values().flatten()).collect()
    }
}
