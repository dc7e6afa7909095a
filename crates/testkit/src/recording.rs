//! Synthetic EEG with known sources, and a writer of EDF files.

use learner::Random;

/// Samples a second in [`Recording::motor_imagery`].
pub const RATE: usize = 100;

/// Seconds from one of its cues to the next.
pub const TRIAL_SECONDS: usize = 3;

/// Samples in microvolts, with events.
#[derive(Debug, Clone)]
pub struct Recording {
    /// Each channel's label.
    pub labels: Vec<String>,
    /// Samples a second.
    pub rate: usize,
    /// One sample of each channel after another.
    pub frames: Vec<f64>,
    /// Each onset in seconds, and its label.
    pub events: Vec<(f64, String)>,
}

/// How strongly each of as many sources as channels shows on each channel. It is the same in every recording.
pub fn mixing(channels: usize) -> Vec<Vec<f64>> {
    let mut random = Random::new(7);
    (0..channels).map(|_| (0..channels).map(|_| random.normal()).collect()).collect()
}

impl Recording {
    /// Trials labelled `T1`, `T2`… in turn. During one of class k, source k has half its usual amplitude.
    pub fn motor_imagery(channels: usize, classes: usize, trials: usize, seed: u64) -> Self {
        let (mixing, mut random) = (mixing(channels), Random::new(seed));
        let mut frames = Vec::new();
        for sample in 0..trials * TRIAL_SECONDS * RATE {
            let class = sample / (TRIAL_SECONDS * RATE) % classes;
            let sources: Vec<f64> = (0..channels)
                .map(|source| random.normal() * if source == class { 5.0 } else { 10.0 })
                .collect();
            frames.extend(mixing.iter().map(|row| row.iter().zip(&sources).map(|(a, b)| a * b).sum::<f64>()));
        }
        let event = |trial| ((trial * TRIAL_SECONDS) as f64, format!("T{}", trial % classes + 1));
        let labels = (1..=channels).map(|channel| format!("E{channel}")).collect();
        Self { labels, rate: RATE, frames, events: (0..trials).map(event).collect() }
    }

    /// Adds white noise from four sources with random patterns, for three seconds from `onset`.
    /// `size` is its root mean square on an average channel.
    pub fn add_artifact(&mut self, onset: f64, size: f64, random: &mut Random) {
        let channels = self.labels.len();
        let patterns: Vec<[f64; 4]> =
            (0..channels).map(|_| std::array::from_fn(|_| random.normal() * size / 2.0)).collect();
        let frames = self.frames.chunks_exact_mut(channels).skip((onset * self.rate as f64) as usize);
        for frame in frames.take(TRIAL_SECONDS * self.rate) {
            let sources: [f64; 4] = std::array::from_fn(|_| random.normal());
            for (sample, pattern) in frame.iter_mut().zip(&patterns) {
                *sample += pattern.iter().zip(sources).map(|(a, b)| a * b).sum::<f64>();
            }
        }
    }

    /// A continuous EDF+ file with records of a second and a resolution of 0.25 µV; plain EDF if there are no events.
    pub fn to_edf(&self) -> Vec<u8> {
        self.to_edf_at(|record| record)
    }

    /// As [`Recording::to_edf`], with each record starting at the second that `time_of` gives it.
    pub fn to_edf_at(&self, time_of: impl Fn(usize) -> usize) -> Vec<u8> {
        const ANNOTATION_BYTES: usize = 120;
        let (channels, is_plus) = (self.labels.len(), !self.events.is_empty());
        let records = self.frames.chunks_exact(channels * self.rate);
        let count = channels + usize::from(is_plus);
        let is_continuous = (0..records.len()).all(|record| time_of(record) == time_of(0) + record);
        let form = match (is_plus, is_continuous) {
            (false, _) => "",
            (true, true) => "EDF+C",
            (true, false) => "EDF+D",
        };
        let (length, total) = (256 * (count + 1), records.len());
        let mut header = format!(
            "{:8}{:80}{:80}01.01.0000.00.00{length:<8}{form:44}{total:<8}{:8}{count:<4}",
            "0", "X X X X", "Startdate X X X X", "1"
        );
        for label in self.labels.iter().map(String::as_str).chain(["EDF Annotations"]).take(count) {
            header += &format!("{label:16}");
        }
        for (value, width) in
            [("", 80), ("uV", 8), ("-8000", 8), ("8000", 8), ("-32000", 8), ("32000", 8), ("", 80)]
        {
            header += &format!("{value:width$}").repeat(count);
        }
        header += &format!("{:<8}", self.rate).repeat(channels);
        header += &format!("{:<8}", ANNOTATION_BYTES / 2).repeat(count - channels);
        header += &" ".repeat(32 * count);

        let mut bytes = header.into_bytes();
        for (index, record) in records.enumerate() {
            for channel in 0..channels {
                let samples = record[channel..].iter().step_by(channels);
                bytes.extend(samples.flat_map(|sample| ((4.0 * sample).round() as i16).to_le_bytes()));
            }
            if is_plus {
                // An event may stand in any record, so they are dealt round.
                let events = self.events.iter().skip(index).step_by(total);
                let lists: String =
                    events.map(|(onset, label)| format!("{onset:+}\x151\x14{label}\x14\0")).collect();
                let text = format!("+{}\x14\x14\0{lists}", time_of(index));
                bytes.extend(text.bytes().chain(std::iter::repeat(0)).take(ANNOTATION_BYTES));
            }
        }
        bytes
    }
}
