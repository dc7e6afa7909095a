//! Rolling-origin evaluation.

use serde::Serialize;

use crate::forecaster::Forecaster;
use crate::members::{Method, naive};
use crate::series::{Day, Series, present};
use crate::{Error, Findings, MIN_VALUES, Options};

/// The most steps that are tested, unless two horizons are more.
const LONGEST: usize = 2500;

/// The most origins, and the most steps forecast from all of them.
const BUDGET: (usize, usize) = (500, 200_000);

/// How many times everything is chosen and fitted afresh.
const FITS: usize = 5;

/// How forecasts from origins in the past turned out.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Backtest {
    /// The steps forecast from each origin.
    pub horizon: usize,
    /// The number of origins.
    pub origins: usize,
    /// They lie among this many latest steps.
    pub steps_tested: usize,
    /// How many times everything was chosen and fitted afresh.
    pub fits: usize,
    /// The blend that [`forecast`](crate::forecast) gives.
    pub forecast: Score,
    /// See [`Method::LastValue`].
    pub last_value: Score,
    /// See [`Method::SeasonalNaive`].
    pub seasonal_naive: Score,
    /// See [`Method::LinearAr`].
    pub linear_ar: Score,
    /// The share of true values that the band should hold.
    pub interval: f64,
    /// The share that it held.
    pub coverage: f64,
    /// What the last fit found.
    pub findings: Findings,
}

impl Backtest {
    /// The three baselines.
    pub fn baselines(&self) -> [(Method, &Score); 3] {
        [
            (Method::LastValue, &self.last_value),
            (Method::SeasonalNaive, &self.seasonal_naive),
            (Method::LinearAr, &self.linear_ar),
        ]
    }

    /// The forecast's RMSE over that of the best baseline. Below 1 is better.
    pub fn ratio(&self) -> f64 {
        let best = self.baselines().iter().fold(f64::INFINITY, |best, (_, score)| score.rmse.min(best));
        if self.forecast.rmse == best { 1.0 } else { self.forecast.rmse / best }
    }
}

/// Errors in the series' own units.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Score {
    /// The root mean squared error over all origins and steps.
    pub rmse: f64,
    /// The mean absolute error over them.
    pub mae: f64,
    /// The root mean squared error at each step ahead; NaN if no true value fell there.
    pub rmse_by_step: Vec<f64>,
}

/// Forecasts `horizon` steps from origins in the last quarter of the series, and scores the forecasts.
///
/// Every choice and every fit behind a forecast, the periods and the band included, rests on values
/// before its origin. Only an input that is [known ahead](Series::inputs) is read past it.
pub fn backtest(series: &Series, horizon: usize, options: &Options) -> Result<Backtest, Error> {
    backtest_on(series, &[], horizon, options)
}

pub(crate) fn backtest_on(
    series: &Series,
    days: &[Day],
    horizon: usize,
    options: &Options,
) -> Result<Backtest, Error> {
    options.check(horizon)?;
    let (skipped, series) = series.aligned()?;
    let (all, steps) = (series.view(days.get(skipped..).unwrap_or_default()), series.values.len());
    let needed = horizon + horizon.max(MIN_VALUES);
    if steps < needed {
        return Err(Error::TooShortToTest { horizon, needed, steps });
    }
    let steps_tested = (steps / 4).min(LONGEST).max(2 * horizon).min(steps / 2).min(steps - MIN_VALUES);
    let most = BUDGET.0.min(BUDGET.1 / horizon);
    let mut origins = all.origins(steps - steps_tested..steps - horizon + 1, most);
    origins.sort_unstable();

    let mut methods = [(); 4].map(|()| ErrorSums::new(horizon));
    let (mut inside, mut findings) = (0.0, None);
    let folds = origins.chunks(origins.len().div_ceil(FITS).max(1));
    let fits = folds.len();
    for fold in folds {
        let forecaster = Forecaster::fit(&all.until(fold[0]), steps - fold[0], horizon, options)?;
        for &origin in fold {
            let (points, linear) = forecaster.forecast(&all.until(origin), horizon)?;
            let [last, seasonal] = naive(&all.values[..origin], forecaster.naive_period(), horizon);
            let outcomes = points.iter().zip(&all.values[origin..]).enumerate();
            for (step, (point, &truth)) in outcomes.filter(|(_, (_, truth))| !truth.is_nan()) {
                // A band of no width around an exact forecast should not miss by rounding.
                let slack = 1e-12 * truth.abs();
                inside += f64::from((point.lower - slack..=point.upper + slack).contains(&truth));
                for (sums, value) in
                    methods.iter_mut().zip([point.value, last[step], seasonal[step], linear[step]])
                {
                    sums.add(step, value - truth);
                }
            }
        }
        findings = Some(forecaster.findings(horizon, skipped));
    }
    let count = methods[0].added;
    let sparse = || Error::TooSparse {
        values: present(&all.values[steps - steps_tested..]).count(),
        steps: steps_tested,
    };
    let findings = findings.filter(|_| count > 0.0).ok_or_else(sparse)?;
    let [forecast, last_value, seasonal_naive, linear_ar] = methods.map(ErrorSums::score);
    Ok(Backtest {
        horizon,
        origins: origins.len(),
        steps_tested,
        fits,
        forecast,
        last_value,
        seasonal_naive,
        linear_ar,
        interval: options.interval,
        coverage: inside / count,
        findings,
    })
}

/// One method's errors, summed in ways that do not overflow.
struct ErrorSums {
    /// For each step ahead, the errors' Euclidean norm and their number.
    norms: Vec<f64>,
    counts: Vec<f64>,
    added: f64,
    mean_size: f64,
}

impl ErrorSums {
    fn new(horizon: usize) -> Self {
        Self { norms: vec![0.0; horizon], counts: vec![0.0; horizon], added: 0.0, mean_size: 0.0 }
    }

    fn add(&mut self, step: usize, error: f64) {
        self.norms[step] = self.norms[step].hypot(error);
        self.counts[step] += 1.0;
        self.added += 1.0;
        self.mean_size += (error.abs().min(f64::MAX) - self.mean_size) / self.added;
    }

    fn score(self) -> Score {
        Score {
            rmse: self.norms.iter().fold(0.0, |total: f64, norm| total.hypot(norm / self.added.sqrt())),
            mae: self.mean_size,
            rmse_by_step: self
                .norms
                .iter()
                .zip(&self.counts)
                .map(|(norm, count)| norm / count.sqrt())
                .collect(),
        }
    }
}
