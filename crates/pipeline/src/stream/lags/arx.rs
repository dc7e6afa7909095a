//! A linear model of the inputs, some of their lags and the latest targets to arrive, at two rates of forgetting.

use learner::{Reader, Writer};
use linalg_core::LeastSquares;

use super::log::{Log, PAST_TARGETS};
use crate::{Error, Lag, Scale};

/// They remember about 200 targets and about 2,000.
const FORGETTINGS: [f64; 2] = [0.995, 0.9995];
const RIDGE: f64 = 0.01;

/// Inputs are held within so many deviations. Targets may go further, since they may have a trend.
const REACH: [f64; 2] = [8.0, 1e4];

/// A value in its deviations, with 0 for a blank.
pub(super) fn standard(value: f64, scale: Scale, is_target: bool) -> f64 {
    let reach = REACH[usize::from(is_target)];
    if value.is_nan() { 0.0 } else { scale.apply(value).clamp(-reach, reach) }
}

pub(super) struct Arx {
    /// Those of 0 rows are the present inputs.
    pub lags: Vec<Lag>,
    pub uses_targets: bool,
    /// One for each lag, and then one for each target.
    scales: Vec<Scale>,
    fits: Vec<LeastSquares>,
}

impl Arx {
    pub fn new(lags: Vec<Lag>, scales: Vec<Scale>, uses_targets: bool) -> Result<Self, Error> {
        let targets = scales.len() - lags.len();
        let features = 1 + lags.len() + PAST_TARGETS * targets;
        let fit = |forgetting| LeastSquares::new(features, targets, RIDGE)?.with_forgetting(forgetting);
        Ok(Self {
            lags,
            uses_targets,
            scales,
            fits: FORGETTINGS.into_iter().map(fit).collect::<Result<_, _>>()?,
        })
    }

    fn target_scales(&self) -> &[Scale] {
        &self.scales[self.lags.len()..]
    }

    fn features(&self, log: &Log, at: usize, now: &[f64]) -> Vec<f64> {
        let inputs = self
            .lags
            .iter()
            .zip(&self.scales)
            .map(|(&lag, &scale)| standard(log.lagged(at, now, lag), scale, false));
        let targets = log.past_targets(at).iter().zip(self.target_scales().iter().cycle());
        let targets = targets
            .map(|(&value, &scale)| if self.uses_targets { standard(value, scale, true) } else { 0.0 });
        [1.0].into_iter().chain(inputs).chain(targets).collect()
    }

    /// Each model's values for the row to come.
    pub fn predict(&self, log: &Log, now: &[f64]) -> Result<[Vec<f64>; 2], Error> {
        let (features, mut all) =
            (self.features(log, log.len(), now), [(); 2].map(|()| vec![0.0; self.target_scales().len()]));
        for (fit, values) in self.fits.iter().zip(&mut all) {
            fit.predict(&features, values)?;
            values
                .iter_mut()
                .zip(self.target_scales())
                .for_each(|(value, scale)| *value = scale.undo(*value));
        }
        Ok(all)
    }

    pub fn learn(&mut self, log: &Log, at: usize) -> Result<(), Error> {
        let (stored, scales) = (log.stored(at), self.target_scales());
        let targets = stored[stored.len() - 3 - scales.len()..].iter().zip(scales);
        let (features, targets) = (
            self.features(log, at, stored),
            Vec::from_iter(targets.map(|(&value, &scale)| standard(value, scale, true))),
        );
        Ok(self.fits.iter_mut().try_for_each(|fit| fit.update(&features, &targets, 1.0))?)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        Lag::save_all(&self.lags, to);
        to.flag("uses_targets", self.uses_targets);
        to.reals(
            "scales",
            &Vec::from_iter(self.scales.iter().flat_map(|scale| [scale.centre, scale.spread])),
        );
        self.fits.iter().enumerate().for_each(|(at, fit)| to.reals(&format!("fit.{at}"), &fit.export()));
    }

    pub fn load(from: &Reader<'_>, inputs: usize, targets: usize) -> Result<Self, Error> {
        let lags = Lag::load_all(from, inputs)?;
        let scales = from.reals("scales", 2 * (lags.len() + targets))?;
        let scales = scales.chunks(2).map(|pair| Scale { centre: pair[0], spread: pair[1] }).collect();
        let mut arx = Self::new(lags, scales, from.flag("uses_targets")?)?;
        for (at, fit) in arx.fits.iter_mut().enumerate() {
            let name = format!("fit.{at}");
            fit.import(fit.features(), targets, &from.all_reals(&name)?)
                .map_err(|problem| from.damaged(&name, problem))?;
        }
        Ok(arx)
    }
}
