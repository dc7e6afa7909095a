use linalg_core::dense::{View, product, symmetric_eigen};
use linalg_core::kernels::axpy;

use crate::error::{require, require_channels};
use crate::{Covariance, Error};

/// Directions with a smaller share than this of the strongest one's variance hold only rounding errors.
const RANK_TOLERANCE: f64 = 1e-10;

/// The range of a filtered variance. On the training trials it is below 1 on average.
const VARIANCE_RANGE: (f64, f64) = (1e-12, 1e100);

/// How spatial filters are fitted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CspConfig {
    /// m: how many filters to keep from each end of the spectrum.
    pub pairs: usize,
    /// Divide each trial's covariance by its trace before averaging, so that loud trials count no more.
    pub normalise_trace: bool,
    /// α: each class's covariance `S` becomes `(1 − α) S + α (tr S / channels) I`.
    pub shrinkage: f64,
}

impl Default for CspConfig {
    fn default() -> Self {
        Self { pairs: 3, normalise_trace: false, shrinkage: 0.0 }
    }
}

/// Common spatial patterns: the mixtures of channels whose variance differs most between classes.
///
/// With `A` and `B` the mean covariances of two classes,
///
/// ```text
/// A + B = U diag(d) Uᵀ      P = diag(d)^−½ Uᵀ      P A Pᵀ = V diag(λ) Vᵀ      W = Vᵀ P
/// ```
///
/// The filters are the rows of `W` with the m largest and the m smallest λ. Directions in which `d` vanishes
/// are left out, so an average reference or a dead or repeated channel does no harm, though it may leave
/// fewer than 2m filters. With more than two classes, each is fitted against the rest.
/// After Ramoser, Müller-Gerking and Pfurtscheller (2000).
#[derive(Debug, Clone, PartialEq)]
pub struct Csp {
    channels: usize,
    filters: Vec<f64>,
    shares: Vec<f64>,
}

impl Csp {
    /// Fits filters to trials, each given with its class. Classes count from 0, and each needs two trials.
    pub fn fit(trials: &[(usize, &Covariance)], config: CspConfig) -> Result<Self, Error> {
        require(config.pairs >= 1, "the number of filter pairs", "at least 1", config.pairs)?;
        require((0.0..=1.0).contains(&config.shrinkage), "the shrinkage", "from 0 to 1", config.shrinkage)?;
        let last_class = trials.iter().map(|&(class, _)| class).fold(1, usize::max);
        for class in 0..=last_class {
            let found = trials.iter().filter(|trial| trial.0 == class).count();
            if found < 2 {
                return Err(Error::TooFewTrials { class, found });
            }
        }
        let mut csp = Self { channels: trials[0].1.channels(), filters: Vec::new(), shares: Vec::new() };
        trials.iter().try_for_each(|(_, covariance)| csp.require_fit(covariance))?;

        // The second of two classes would only give the first one's filters again.
        for class in 0..=if last_class == 1 { 0 } else { last_class } {
            let [own, rest] = [true, false].map(|is_own| {
                let members = trials.iter().filter(|trial| (trial.0 == class) == is_own);
                csp.mean(members.map(|&(_, covariance)| covariance), config)
            });
            csp.add_filters(&own, rest, config.pairs)?;
        }
        Ok(csp)
    }

    fn mean<'a>(&self, trials: impl Iterator<Item = &'a Covariance> + Clone, config: CspConfig) -> Vec<f64> {
        let channels = self.channels;
        let trace = |matrix: &[f64]| matrix.iter().step_by(channels + 1).sum::<f64>();
        let (mut mean, count) = (vec![0.0; channels * channels], trials.clone().count() as f64);
        for trial in trials {
            let size =
                if config.normalise_trace { trace(trial.values()).max(f64::MIN_POSITIVE) } else { 1.0 };
            axpy(1.0 / (size * count), trial.values(), &mut mean);
        }
        let added = config.shrinkage * trace(&mean) / channels as f64;
        mean.iter_mut().for_each(|value| *value *= 1.0 - config.shrinkage);
        mean.iter_mut().step_by(channels + 1).for_each(|value| *value += added);
        mean
    }

    /// `own` is A, and `total` comes in as B.
    fn add_filters(&mut self, own: &[f64], mut total: Vec<f64>, pairs: usize) -> Result<(), Error> {
        let channels = self.channels;
        axpy(1.0, own, &mut total);
        let (variances, directions) = symmetric_eigen(&total, channels)?;
        let least = (RANK_TOLERANCE * variances[channels - 1]).max(f64::MIN_POSITIVE);
        let kept =
            directions.chunks_exact(channels).zip(&variances).filter(|&(_, &variance)| variance > least);
        let whitening: Vec<f64> = kept
            .flat_map(|(direction, variance)| direction.iter().map(|value| value / variance.sqrt()))
            .collect();
        let rank = whitening.len() / channels;
        if rank == 0 {
            return Err(Error::NoSignal);
        }

        let whitening = View::new(&whitening, rank, channels);
        let (mut rows, mut whitened) = (vec![0.0; rank * channels], vec![0.0; rank * rank]);
        product(whitening, View::new(own, channels, channels), &mut rows);
        product(View::new(&rows, rank, channels), whitening.transposed(), &mut whitened);
        let (shares, rotation) = symmetric_eigen(&whitened, rank)?;
        product(View::new(&rotation, rank, rank), whitening, &mut rows);

        let pairs = pairs.min(rank / 2).max(1);
        for index in (0..rank).rev().filter(|&index| index < pairs || index >= rank - pairs) {
            let filter = &rows[index * channels..][..channels];
            // An eigenvector's sign is arbitrary; fixing it makes saved models repeat.
            let largest = filter.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(1.0);
            self.filters.extend(filter.iter().map(|weight| weight * largest.signum()));
            self.shares.push(shares[index].clamp(0.0, 1.0));
        }
        Ok(())
    }

    /// Rebuilds what [`Csp::filters`] and [`Csp::shares`] gave.
    pub fn from_parts(channels: usize, filters: Vec<f64>, shares: Vec<f64>) -> Result<Self, Error> {
        require_channels(channels)?;
        if shares.is_empty() || filters.len() != shares.len() * channels {
            return Err(Error::Shape { channels, found: filters.len() });
        }
        let mut values = filters.iter().chain(&shares);
        values.try_for_each(|value| require(value.is_finite(), "a filter", "finite", value))?;
        Ok(Self { channels, filters, shares })
    }

    /// The filters, one after another, each with a weight for every channel.
    pub fn filters(&self) -> &[f64] {
        &self.filters
    }

    /// λ for each filter: the share of its variance that belongs to the class it was fitted for.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// `ln(wᵀ C w)` for each filter `w`. It is finite even for a flat trial.
    pub fn features(&self, trial: &Covariance) -> Result<Vec<f64>, Error> {
        self.require_fit(trial)?;
        let (least, most) = VARIANCE_RANGE;
        // Unlike `clamp`, `max` and `min` also put a NaN from overflow in range.
        let feature = |filter| trial.variance_along(filter).min(most).max(least).ln();
        Ok(self.filters.chunks_exact(self.channels).map(feature).collect())
    }

    /// `csp1`, `csp2`…: a name for each of the [`Csp::features`].
    pub fn feature_names(&self) -> Vec<String> {
        (1..=self.shares.len()).map(|filter| format!("csp{filter}")).collect()
    }

    fn require_fit(&self, trial: &Covariance) -> Result<(), Error> {
        let (channels, found) = (self.channels, trial.channels());
        if found == channels { Ok(()) } else { Err(Error::Shape { channels, found }) }
    }
}
