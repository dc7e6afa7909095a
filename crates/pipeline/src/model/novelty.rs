//! How unlike the learnt rows an input is, whichever learner learnt them.
//!
//! It is how far the row lies from the nearest of some cluster means, against the farthest that a remembered row did; or how
//! far a number lies outside the range of its column, if that is over 1 and more. Each is 1 at the edge of what is familiar.

use learner::{Error, Reader, Writer};
use linalg_core::kernels::FARTHEST;

use crate::columns::census::Census;
use crate::columns::encoder::{Code, Encoder};
use crate::quantile::quantile;

/// The most cluster means, and the most numbers in all of them: for typical rows, and for a finer chart of what is familiar.
pub(crate) const TYPICAL: (usize, usize) = (12, 20_000);
pub(crate) const FINE: (usize, usize) = (80, 1600);
/// The fewest rows in a cluster.
const FEWEST_ROWS: usize = 8;
/// Small clusters are dropped only in the last rounds, so that they have time to grow.
const ROUNDS: [usize; 7] = [1, 1, 1, 1, 1, FEWEST_ROWS, FEWEST_ROWS];
/// Means are rounded to this, so that each fits two bytes.
const STEP: f64 = 1.0 / 256.0;

/// The share of a cluster's width that goes by its own rows, which are few. The rest goes by all.
const OWN_WIDTH: f64 = 0.3;

/// As many sums as stay in registers.
const BLOCK: usize = 16;

/// Room left beyond the learnt rows, since fresh rows of the same kind reach a little farther.
const MARGIN: f64 = 1.5;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Clusters {
    width: usize,
    means: Vec<f64>,
    /// The same in blocks, input after input, so that a row is compared with a whole block at once.
    blocks: Vec<[f64; BLOCK]>,
    /// How wide each cluster is, beside the usual one. Distances from its mean are divided by that.
    pub widths: Vec<f64>,
    /// The distance from a mean at which a row becomes novel; 0 if there were too few rows to tell.
    pub radius: f64,
}

impl Clusters {
    fn at(width: usize, means: Vec<f64>) -> Self {
        let block = |means: &[f64], input| {
            std::array::from_fn(|mean| means.get(mean * width + input).copied().unwrap_or(0.0))
        };
        let blocks = means
            .chunks(BLOCK * width)
            .flat_map(|means| (0..width).map(move |input| block(means, input)))
            .collect();
        Self { width, widths: vec![1.0; means.len() / width], means, blocks, radius: 0.0 }
    }

    /// A few rounds of k-means on encoded rows. Small clusters are dropped: their means would give rows away.
    pub fn fit(xs: &[f64], width: usize, (most_means, most_numbers): (usize, usize)) -> Self {
        let rows = xs.len() / width;
        let count = (2 * rows / (3 * FEWEST_ROWS)).min(most_means).min((most_numbers / width).max(1));
        let means =
            (0..count).flat_map(|mean| &xs[mean * rows / count * width..][..width]).copied().collect();
        let mut clusters = Self::at(width, means);
        for fewest in ROUNDS {
            let mut sums = vec![(vec![0.0; width], 0); clusters.means.len() / width];
            for (x, (mean, _)) in xs.chunks(width).filter_map(|x| Some((x, clusters.nearest(x)?))) {
                sums[mean].0.iter_mut().zip(x).for_each(|(sum, x)| *sum += x);
                sums[mean].1 += 1;
            }
            sums.retain(|&(_, members)| members >= fewest);
            let mean =
                |(sum, members): (Vec<f64>, usize)| sum.into_iter().map(move |sum| sum / members as f64);
            let means = sums
                .into_iter()
                .flat_map(mean)
                .map(|mean| f64::from(((mean / STEP).round() * STEP) as f32))
                .collect();
            clusters = Self::at(width, means);
        }
        let mut distances = vec![Vec::new(); clusters.means().count()];
        xs.chunks(width)
            .filter_map(|x| clusters.nearest(x))
            .for_each(|(mean, distance)| distances[mean].push(distance));
        let usual = quantile(&mut distances.concat(), 0.5);
        let own_width = |mut own: Vec<f64>| {
            let ratio = if usual > 0.0 && !own.is_empty() {
                (quantile(&mut own, 0.5) / usual).min(100.0)
            } else {
                1.0
            };
            ((1.0 - OWN_WIDTH + OWN_WIDTH * ratio) / STEP).round() * STEP
        };
        clusters.widths = distances.into_iter().map(own_width).collect();
        let farthest = xs.chunks(width).filter_map(|x| clusters.nearest(x)).map(|(_, distance)| distance);
        clusters.radius = MARGIN * farthest.fold(0.0, f64::max);
        clusters
    }

    pub fn means(&self) -> impl Iterator<Item = &[f64]> {
        self.means.chunks(self.width)
    }

    pub fn novelty(&self, x: &[f64]) -> f64 {
        self.nearest(x).filter(|_| self.radius > 0.0).map_or(0.0, |(_, distance)| distance / self.radius)
    }

    fn nearest(&self, x: &[f64]) -> Option<(usize, f64)> {
        let (mut nearest, mut least) = (None, f64::INFINITY);
        linalg_core::vectorised(
            #[inline(always)]
            || {
                for (block, (means, widths)) in
                    self.blocks.chunks(self.width).zip(self.widths.chunks(BLOCK)).enumerate()
                {
                    let mut squares = [0.0; BLOCK];
                    for (x, means) in x.iter().zip(means) {
                        squares
                            .iter_mut()
                            .zip(means)
                            .for_each(|(square, mean)| *square += (x - mean) * (x - mean));
                    }
                    for (mean, (square, width)) in squares.into_iter().zip(widths).enumerate() {
                        if square.min(FARTHEST) < least * (width * width) {
                            (nearest, least) =
                                (Some(block * BLOCK + mean), square.min(FARTHEST) / (width * width));
                        }
                    }
                }
            },
        );
        nearest.map(|mean| (mean, least.sqrt()))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.singles("means", &self.means);
        to.singles("widths", &self.widths);
        to.real("radius", self.radius);
    }

    pub fn load(from: &Reader<'_>, width: usize) -> Result<Self, Error> {
        let means = from.all_reals("means")?;
        from.ensure("means", means.len().is_multiple_of(width), "has the wrong length")?;
        let count = means.len() / width;
        let widths = if from.has("widths") { from.positives("widths", count)? } else { vec![1.0; count] };
        Ok(Self { widths, radius: from.real("radius")?, ..Self::at(width, means) })
    }
}

/// What a model's novelty is measured by. Above 1, it is the largest of these ratios.
#[derive(Debug, Clone, PartialEq)]
pub struct Familiarity {
    /// Points among the scaled inputs, if any. One ratio is the least of a row's distances from them, each over its radius.
    pub means: Vec<Vec<f64>>,
    /// Those radii.
    pub radii: Vec<f64>,
    /// Columns, each with its middle and its reach. Each has the ratio of a cell's distance from the one, over the other.
    pub ranges: Vec<(usize, f64, f64)>,
}

/// As [`Familiarity::ranges`].
pub(crate) fn ranges(encoder: &Encoder, census: &Census) -> impl Iterator<Item = (usize, f64, f64)> {
    // A handful of rows says little about how far a column reaches.
    let margin = MARGIN + 20.0 / census.rows.max(1) as f64;
    let columns = encoder.codes.iter().zip(census.lows.iter().zip(&census.highs)).enumerate();
    let numbers = columns
        .filter(|(_, (code, (low, high)))| matches!(code, Code::Number(_)) && low < high && code.is_used());
    numbers
        .map(move |(column, (_, (low, high)))| (column, low / 2.0 + high / 2.0, margin * (high - low) / 2.0))
}

/// How far the most extreme number of a stored row lies from the middle of its column's range.
pub(crate) fn beyond_range(row: &[f64], encoder: &Encoder, census: &Census) -> f64 {
    let ratios = ranges(encoder, census).map(|(column, middle, reach)| (row[column] - middle).abs() / reach);
    // A comparison with a missing cell is false.
    ratios.fold(0.0, |most: f64, ratio| if ratio > most { ratio } else { most }).min(1e12)
}

/// Moves `probabilities` towards the class `frequencies`: half way at a novelty of 3.
pub(crate) fn fall_back(probabilities: &mut [f64], novelty: f64, frequencies: impl FnOnce() -> Vec<f64>) {
    if novelty > 1.0 {
        let trust = 1.0 / (1.0 + ((novelty - 1.0) / 2.0).powi(2));
        for (probability, frequency) in probabilities.iter_mut().zip(frequencies()) {
            *probability = trust * *probability + (1.0 - trust) * frequency;
        }
    }
}
