//! One sensor: what its last two readings foretell, and how far it has strayed from that.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer};
use linalg_core::kernels::dot;
use linalg_core::{Anchor, LeastSquares};

/// The weight of the newest residual in their running mean, which so spans about ten rows.
const SMOOTHING: f64 = 0.1;

/// The predictor remembers about 500 rows, and so follows any drift that is slow beside that.
const FORGETTING: f64 = 0.998;
const RIDGE: f64 = 0.01;

/// The weights are solved for after so many readings. That saves time, and keeps the start of a fault out of them.
const SOLVED_EVERY: usize = 8;

/// The limit of a jump lies this many times as far out as the normal rows went.
const MARGIN: f64 = 1.5;

/// A jump is at least this many deviations, which normal noise reaches twice in a billion rows.
const LEAST_JUMP: f64 = 6.0;

/// The evidence that a jump has lasted starts low, so that a spike ends at once. It is capped, so that a
/// repair is seen within about six rows.
const FIRST_EVIDENCE: f64 = 0.25;
const MOST_EVIDENCE: f64 = 3.0;

/// A sensor whose two lags weigh this much returns to its mean, but slowly enough to have been far from it.
const RETURNS: core::ops::Range<f64> = 0.5..0.97;

/// The limit of one sensor's own smoothed residual: at least this, and this many times as far as the normal rows went.
/// Among hundreds of sensors, its fault would be lost in their length.
const LIMIT_ALONE: (f64, f64) = (10.0, 3.0);

/// No sensor counts as steadier than this share of its spread, or of its value if it never moved.
const RESOLUTION: f64 = 1e-3;

/// Scaled readings are limited to this, so that their squares can be summed.
const LARGEST: f64 = 1e9;

/// A sensor that has been silent for this many of its usual gaps no longer counts.
const SILENCE: f64 = 20.0;

/// A normal reading is wild if it lies this many ranges beyond the range of the middle 96%: 8 deviations of normal noise.
const WILD: f64 = 1.5;
const TAIL: usize = 50;

#[derive(Debug, Clone)]
pub(super) struct Channel {
    centre: f64,
    scale: f64,
    fit: LeastSquares,
    /// Of a constant and the two lags.
    weights: [f64; 3],
    /// Readings learnt since those were solved for.
    unsolved: usize,
    /// That of the residuals on the normal rows.
    deviation: f64,
    /// In deviations.
    least_jump: f64,
    limit: f64,
    /// The mean number of rows from one reading to the next.
    usual_gap: f64,
    pub watch: Watch,
}

/// What a reading changes, whether or not it is learnt.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Watch {
    /// The last two readings, scaled, the newer first.
    lags: [f64; 2],
    /// Rows since the last reading.
    blanks: f64,
    /// The last reading's residual, in deviations.
    pub residual: f64,
    /// The running mean of those, over the deviation that it would have if they were independent.
    pub smoothed: f64,
    /// The size of a jump that has not been taken back, or 0.
    jump: f64,
    /// What would be predicted had it not come.
    before: f64,
    /// Page's cumulative sum, for the jump's having lasted against its being over.
    evidence: f64,
}

impl Channel {
    /// Learns the normal `readings`, of which at least a few must not be NaN, and gives its state after each.
    ///
    /// Those states come from a fit to the first three quarters, so that they show its error on new rows.
    pub fn calibrate(readings: &[f64]) -> Result<(Self, Vec<Watch>), linalg_core::Error> {
        let readings = without_wild(readings);
        let present = || readings.iter().copied().filter(|reading| !reading.is_nan());
        let count = present().count();
        let centre = present().map(|reading| reading / count as f64).sum::<f64>();
        let spread =
            present().fold(0.0, |sum: f64, reading| sum.hypot(reading - centre)) / (count as f64).sqrt();
        // The mean of a constant differs from it by rounding.
        let has_moved = spread > 1e-12 * centre.abs();
        let scale = if has_moved { spread } else { centre.abs().max(RESOLUTION) };
        let mut channel =
            Self { centre, scale, usual_gap: readings.len() as f64 / count as f64, ..Self::blank()? };

        let series: Vec<_> = present().map(|reading| channel.scaled(reading)).collect();
        let mut early = channel.weights;
        for (at, window) in series.windows(3).enumerate() {
            channel.update([window[1], window[0]], window[2])?;
            early = if at <= count * 3 / 4 { channel.weights } else { early };
        }
        let latest = core::mem::replace(&mut channel.weights, early);
        let residuals = series.windows(3).map(|window| window[2] - dot(&early, &[1.0, window[1], window[0]]));
        let (squares, largest) = residuals
            .fold((0.0, 0.0), |(sum, most): (f64, f64), error| (sum + error * error, most.max(error.abs())));
        channel.deviation = (squares / count as f64).sqrt().max(RESOLUTION);

        channel.watch.lags = [series.first().copied().unwrap_or(0.0); 2];
        let follow = |&reading: &f64| {
            channel.watch = channel.assess(reading);
            channel.watch
        };
        let watches: Vec<_> = readings.iter().map(follow).collect();
        channel.limit = watches
            .iter()
            .fold(LIMIT_ALONE.0, |limit, watch| limit.max(LIMIT_ALONE.1 * watch.smoothed.abs()));
        channel.least_jump = (MARGIN * largest / channel.deviation).max(LEAST_JUMP);
        Ok((Self { weights: latest, ..channel }, watches))
    }

    fn blank() -> Result<Self, linalg_core::Error> {
        Ok(Self {
            centre: 0.0,
            scale: 1.0,
            fit: LeastSquares::new(3, 1, RIDGE)?.with_forgetting(FORGETTING)?.with_anchor(Anchor::Current),
            weights: [0.0; 3],
            unsolved: 0,
            deviation: 1.0,
            least_jump: f64::MAX,
            limit: LIMIT_ALONE.0,
            usual_gap: 1.0,
            watch: Watch::default(),
        })
    }

    fn scaled(&self, reading: f64) -> f64 {
        ((reading - self.centre) / self.scale).clamp(-LARGEST, LARGEST)
    }

    /// What its state would be after this reading.
    pub fn assess(&self, reading: f64) -> Watch {
        let last = self.watch;
        if reading.is_nan() {
            let is_silent = last.blanks >= SILENCE * self.usual_gap;
            let smoothed = if is_silent { 0.0 } else { last.smoothed };
            return Watch { blanks: last.blanks + 1.0, residual: 0.0, smoothed, ..last };
        }
        let value = self.scaled(reading);
        let prediction = self.weights[0] + self.weights[1] * last.lags[0] + self.weights[2] * last.lags[1];
        // Over a longer gap than usual, a sensor may have wandered further.
        let gaps = ((last.blanks + 1.0) / self.usual_gap).max(1.0);
        let mut residual = (value - prediction) / (self.deviation * gaps.sqrt());
        let mut next =
            Watch { lags: [value, if gaps > 2.0 { value } else { last.lags[0] }], blanks: 0.0, ..last };
        // A predictor that leans on the last reading is content again one row after a jump, so that is tracked apart.
        if last.jump != 0.0 {
            // Without the jump, a sensor that returns to its mean would have done so by now.
            let persistence = self.weights[1] + self.weights[2];
            if RETURNS.contains(&persistence) {
                next.before = self.weights[0] + persistence * last.before;
            }

            next.evidence = (last.evidence + (value - last.before) / last.jump - 0.5).min(MOST_EVIDENCE);
            if next.evidence <= 0.0 {
                (next.jump, next.lags, residual) = (0.0, [value; 2], 0.0);
            }
        } else if residual.abs() > self.least_jump {
            (next.jump, next.before, next.evidence) = (value - prediction, prediction, FIRST_EVIDENCE);
            residual = 0.0;
        }
        next.residual = residual.clamp(-self.least_jump, self.least_jump);
        let unit = (SMOOTHING / (2.0 - SMOOTHING)).sqrt();
        next.smoothed += SMOOTHING * (next.residual / unit - last.smoothed);
        next
    }

    /// The size of any jump, or of its smoothed residual, over the limit of that.
    pub fn score(&self, watch: &Watch) -> f64 {
        (watch.jump.abs() / (self.deviation * self.least_jump)).max(watch.smoothed.abs() / self.limit)
    }

    /// Takes the state that [`Channel::assess`] gave, and learns its reading if it `is_normal`.
    pub fn advance(&mut self, next: Watch, is_normal: bool) -> Result<(), linalg_core::Error> {
        let last = core::mem::replace(&mut self.watch, next);
        // The row after a spike has the spike for a lag.
        if is_normal && next.blanks == 0.0 && last.jump == 0.0 && last.blanks < 2.0 * self.usual_gap {
            self.fit.update(&[1.0, last.lags[0], last.lags[1]], &[next.lags[0]], 1.0)?;
            self.unsolved = (self.unsolved + 1) % SOLVED_EVERY;
            if self.unsolved == 0 {
                self.fit.weights_into(&mut self.weights)?;
            }
        }
        Ok(())
    }

    fn update(&mut self, [newer, older]: [f64; 2], value: f64) -> Result<(), linalg_core::Error> {
        self.fit.update(&[1.0, newer, older], &[value], 1.0)?;
        self.fit.weights_into(&mut self.weights)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        let Watch { lags: [newer, older], blanks, residual, smoothed, jump, before, evidence } = self.watch;
        to.real("centre", self.centre);
        to.reals("sizes", &[self.scale, self.deviation, self.least_jump, self.limit, self.usual_gap]);
        to.reals("watch", &[newer, older, blanks, residual, smoothed, jump, before, evidence]);
        to.reals("fit", &self.fit.export());
        to.reals("weights", &self.weights);
        to.count("unsolved", self.unsolved);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (sizes, watch, fit) =
            (from.positives("sizes", 5)?, from.reals("watch", 8)?, from.all_reals("fit")?);
        let [scale, deviation, least_jump, limit, usual_gap] = core::array::from_fn(|at| sizes[at]);
        let [newer, older, blanks, residual, smoothed, jump, before, evidence] =
            core::array::from_fn(|at| watch[at]);
        let watch = Watch { lags: [newer, older], blanks, residual, smoothed, jump, before, evidence };
        let restore = |mut channel: Self| channel.fit.import(3, 1, &fit).map(|()| channel);
        let mut channel = Self::blank().and_then(restore).map_err(|error| from.damaged("fit", error))?;
        channel.weights.copy_from_slice(&from.reals("weights", 3)?);
        channel.unsolved = from.count("unsolved", SOLVED_EVERY)?;
        Ok(Self {
            centre: from.real("centre")?,
            scale,
            deviation,
            least_jump,
            limit,
            usual_gap,
            watch,
            ..channel
        })
    }
}

/// The readings with any spike or error code made blank, since it would set every limit too wide.
fn without_wild(readings: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<_> = readings.iter().copied().filter(|reading| !reading.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let tail = sorted.len().div_ceil(TAIL);
    let [low, .., high] = sorted[tail..sorted.len() - tail] else { return readings.to_vec() };
    let reach = if low < high { WILD * (high - low) } else { f64::INFINITY };
    readings
        .iter()
        .map(|&reading| if (low - reading).max(reading - high) > reach { f64::NAN } else { reading })
        .collect()
}
