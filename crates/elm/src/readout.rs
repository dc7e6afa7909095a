//! The output weights, and the choice of their ridge.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Writer};
use linalg_core::{Anchor, LeastSquares};

use crate::{Config, FadeTo};

/// δ₀: the least ridge that can be chosen.
const LEAST_RIDGE: f64 = 1e-8;
/// The ridge until there are rows enough to choose one.
const FIRST_RIDGE: f64 = 1.0;
/// Counting each degree of freedom as 1.4 offsets the tendency of cross-validation to smooth too little.
const FREEDOM_COST: f64 = 1.4;

type Outcome = Result<(), linalg_core::Error>;

#[derive(Debug, Clone)]
pub(crate) struct Readout {
    /// The fit that predicts.
    pub fit: LeastSquares,
    /// The same rows at δ₀, from which the fit at any ridge follows. `None` when the ridge is fixed.
    base: Option<LeastSquares>,
    pub rows: u64,
    /// Their total weight. N is this or their number, whichever is more, so a weight of 2 counts as the row given twice.
    weight: f64,
}

impl Readout {
    pub fn new(features: usize, outputs: usize, config: &Config) -> Result<Self, linalg_core::Error> {
        let fixed = config.fixed_ridge();
        let anchor = match config.fade_to {
            FadeTo::Zero => Anchor::Zero,
            FadeTo::Current => Anchor::Current,
        };
        let fit = LeastSquares::new(features, outputs, fixed.unwrap_or(FIRST_RIDGE))?;
        let base = fixed.is_none().then(|| LeastSquares::new(features, outputs, LEAST_RIDGE)).transpose()?;
        Ok(Self {
            fit: fit.with_forgetting(config.forgetting)?.with_anchor(anchor),
            base,
            rows: 0,
            weight: 0.0,
        })
    }

    pub fn grow_outputs(&mut self, outputs: usize) -> Outcome {
        for fit in self.base.iter_mut().chain([&mut self.fit]) {
            (fit.outputs()..outputs).try_for_each(|_| fit.append_output())?;
        }
        Ok(())
    }

    pub fn insert_features(&mut self, at: usize, count: usize) -> Outcome {
        self.base.iter_mut().chain([&mut self.fit]).try_for_each(|fit| fit.insert_features(at, count))
    }

    /// Learns a row, and writes the prediction from before it.
    pub fn learn(&mut self, features: &[f64], targets: &[f64], weight: f64, before: &mut [f64]) -> Outcome {
        self.fit.predict_and_update(features, targets, weight, before)?;
        let due = self.rows_until_choice() == 1;
        (self.rows, self.weight) = (self.rows + 1, self.weight + weight);
        if let Some(base) = &mut self.base {
            base.update(features, targets, weight)?;
        }
        if due { self.choose_ridge() } else { Ok(()) }
    }

    /// Learns rows. If `defer` is set the fit falls behind, until [`Readout::catch_up`] or
    /// [`Readout::choose_ridge`] rebuilds it.
    pub fn learn_block(
        &mut self,
        features: &[f64],
        targets: &[f64],
        weights: &[f64],
        defer: bool,
    ) -> Outcome {
        self.rows += weights.len() as u64;
        weights.iter().for_each(|weight| self.weight += weight);
        let fit = (!defer || self.base.is_none()).then_some(&mut self.fit);
        self.base.iter_mut().chain(fit).try_for_each(|fit| fit.update_chunk(features, targets, weights))
    }

    pub fn catch_up(&mut self) -> Outcome {
        self.rebuild(self.fit.ridge())
    }

    /// The ridge is chosen at N = 16, 32, 64, … so that chunking changes nothing. A choice costs as
    /// much as learning a few rows for each feature, so a wide model begins later.
    pub fn rows_until_choice(&self) -> u64 {
        let first = (self.fit.features() as u64 / 16).max(16);
        match self.base {
            Some(_) => (self.rows + 1).max(first).next_power_of_two() - self.rows,
            None => u64::MAX,
        }
    }

    /// Takes the δ among 1e-8, 10^−7.5, … 1e4 with the least `GCV = N · RSS / (N − 1.4 df)²`.
    pub fn choose_ridge(&mut self) -> Outcome {
        let Some(base) = self.base.as_ref().filter(|_| self.rows > 0) else { return Ok(()) };
        let (path, rows) = (base.ridge_path(), self.weight.max(self.rows as f64));
        // An exact fit leaves only rounding in RSS, which must not make the choice.
        let least_error = 1e-12 * path.at(1e100).squared_error;
        let (mut best, mut best_score) = (1e4, f64::INFINITY);
        for half_decades in (-16..=8).rev() {
            let ridge = 10.0_f64.powf(f64::from(half_decades) / 2.0).max(LEAST_RIDGE);
            let fit = path.at(ridge);
            let spare_rows = rows - FREEDOM_COST * fit.degrees_of_freedom;
            let score = rows * fit.squared_error.max(least_error) / (spare_rows * spare_rows);
            // Nor must rounding break a tie: that goes to the larger ridge.
            if spare_rows >= 1.0 && score < best_score * (1.0 - 1e-9) {
                (best, best_score) = (ridge, score);
            }
        }
        self.rebuild(best)
    }

    fn rebuild(&mut self, ridge: f64) -> Outcome {
        let Some(base) = &self.base else { return Ok(()) };
        self.fit.clone_from(base);
        self.fit.raise_ridge(ridge)
    }

    /// `outputs[i]` is the output here for the other's output `i`.
    pub fn merge(&mut self, other: &Self, outputs: &[usize]) -> Outcome {
        match (&mut self.base, &other.base) {
            (Some(base), Some(other)) => base.merge(other, outputs)?,
            _ => self.fit.merge(&other.fit, outputs)?,
        }
        (self.rows, self.weight) = (self.rows + other.rows, self.weight + other.weight);
        self.choose_ridge()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.bits("rows", self.rows);
        to.real("weight", self.weight);
        to.real("ridge", self.fit.ridge());
        to.real("forgetting", self.fit.forgetting());
        to.reals("fit", &self.fit.export());
        if let Some(base) = &self.base {
            to.reals("base_fit", &base.export());
        }
    }

    /// Why a saved readout was not made with this one's settings, if it was not.
    pub fn mismatch(&self, saved: &Reader<'_>) -> Result<Option<String>, Error> {
        let (ours, theirs) = (self.fit.forgetting(), saved.real("forgetting")?);
        if ours != theirs {
            return Ok(Some(format!("`forgetting` is {ours} in one learner and {theirs} in the other")));
        }
        let setting = |chosen, ridge: f64| if chosen { "automatic".to_owned() } else { format!("{ridge:?}") };
        let ours = setting(self.base.is_some(), self.fit.ridge());
        let theirs = setting(saved.has("base_fit"), saved.real("ridge")?);
        Ok((ours != theirs).then(|| format!("`ridge` is {ours} in one learner and {theirs} in the other")))
    }

    pub fn load(from: &Reader<'_>, features: usize, outputs: usize, config: &Config) -> Result<Self, Error> {
        let mut readout = Self::new(0, 0, config).map_err(|error| from.damaged("fit", error))?;
        if let Some(problem) = readout.mismatch(from)? {
            return Err(from.damaged("fit", format!("was made with other settings: {problem}")));
        }
        let import = |fit: &mut LeastSquares, name| {
            fit.import(features, outputs, &from.all_reals(name)?).map_err(|error| from.damaged(name, error))
        };
        if let Some(base) = &mut readout.base {
            import(base, "base_fit")?;
            let ridge = from.real("ridge")?;
            from.ensure("ridge", ridge >= LEAST_RIDGE, "is out of range")?;
            readout.fit = LeastSquares::new(0, 0, ridge).map_err(|error| from.damaged("ridge", error))?;
        }
        import(&mut readout.fit, "fit")?;
        readout.rows = from.total("rows")?;
        // A checkpoint of format 1 has no weight.
        readout.weight = if from.has("weight") { from.real("weight")? } else { readout.rows as f64 };
        from.ensure("weight", readout.weight >= 0.0, "is negative")?;
        Ok(readout)
    }
}
