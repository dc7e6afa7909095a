//! Continuing a time series, with any regressor of the [`registry`] as a NARX model.
//!
//! [`forecast`] finds the seasonal periods, the trend and the lags, discounts odd values, fits seven forecasters from the
//! naive to the nonlinear, and weighs them by their errors on stretches that they had not learnt.
//! The same errors give the band. [`backtest`] repeats all of that from origins in the past.
//! [`TimeColumn`] finds the time in a table, and a [`Timeline`] puts the rows on the even grid that both expect.
//! A [`History`] does that too, and adds the days of the month and the local clock.
//!
//! ```
//! # mod seqcog { pub use ::forecast; }
//! use seqcog::forecast::{Options, Series, forecast};
//!
//! let week = [5.0, 6.0, 6.0, 7.0, 9.0, 2.0, 1.0];
//! let sales = Series::new((0..70).map(|day| week[day % 7] + 0.1 * day as f64));
//! let next = forecast(&sales, 7, &Options::default())?;
//! assert_eq!(next.findings.periods, [7.0]);
//! assert!((next.points[0].value - 12.0).abs() < 0.01);
//! # Ok::<(), seqcog::forecast::Error>(())
//! ```

mod adjustment;
mod backtest;
mod cleaning;
mod combination;
mod decomposition;
mod error;
mod forecaster;
mod form;
mod history;
mod hours;
mod many;
mod members;
mod narx;
mod periods;
mod regression;
mod series;
mod simulation;
mod smoothing;
mod step;
mod time_column;
mod timeline;
mod transform;
mod units;
mod weights;
mod zone;

use std::ops::{Range, RangeInclusive};

pub use adjustment::Trend;
pub use backtest::{Backtest, Score, backtest};
pub use cleaning::{Occasion, Peak};
pub use error::Error;
pub use history::{History, Moment, Times};
pub use many::{dividing_column, groups};
pub use members::Method;
use serde::Serialize;
pub use series::Series;
pub use step::Clock;
pub use time_column::{Numbering, TimeCandidate, TimeClue, TimeColumn};
pub use timeline::{Irregularity, Timeline};
pub use transform::Transform;
pub use zone::Zone;

use forecaster::Forecaster;
use pipeline::registry::{self, Settings};

/// The fewest values that a series may have.
pub const MIN_VALUES: usize = 6;
/// The steps to forecast when nothing suggests a number.
pub const DEFAULT_HORIZON: usize = 10;

/// The learner used when none is named. A forecast is fed back, which calls for a smooth one.
pub const DEFAULT_LEARNER: &str = "gain-rbf";
/// The most steps that are forecast.
pub const MAX_HORIZON: usize = 100_000;
/// The longest seasonal period or lag, in steps.
pub const MAX_PERIOD: usize = 20_000;
/// The most periods that may be given.
pub const MAX_PERIODS: usize = 4;
/// The most lags that may be given.
pub const MAX_LAGS: usize = 200;
/// The most exogenous inputs.
pub const MAX_INPUTS: usize = 16;

/// The choices that a caller may make. The defaults suit any series.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    /// A regressor from the [`registry`].
    pub learner: String,
    /// Settings to use in place of that learner's defaults.
    pub settings: Settings,
    /// The same seed and series give the same forecast.
    pub seed: u64,
    /// The share of true values that the band should hold.
    pub interval: f64,
    /// The seasonal periods in steps, which need not be whole. By default they are found.
    pub periods: Option<Vec<f64>>,
    /// The series' own lags. By default they are found.
    pub lags: Option<Vec<usize>>,
}

impl Default for Options {
    fn default() -> Self {
        let (learner, settings) = (DEFAULT_LEARNER.into(), Settings::new());
        Self { learner, settings, seed: 0, interval: 0.9, periods: None, lags: None }
    }
}

impl Options {
    /// Refuses what no series could be forecast with, so that a caller can ask before reading one.
    pub fn check(&self, horizon: usize) -> Result<(), Error> {
        registry::find(&self.learner)?.check(&self.settings, Some(learner::Task::Regress))?;
        if !(self.interval > 0.0 && self.interval < 1.0) {
            return Err(Error::Interval(self.interval));
        }
        let within = |name, value: f64, allowed: RangeInclusive<usize>| {
            let (least, most) = allowed.into_inner();
            let fits = (least as f64..=most as f64).contains(&value);
            fits.then_some(()).ok_or(Error::Range { name, least, most, value })
        };
        within("the horizon", horizon as f64, 1..=MAX_HORIZON)?;
        if let Some(periods) = &self.periods {
            within("the number of periods", periods.len() as f64, 0..=MAX_PERIODS)?;
            periods.iter().try_for_each(|&period| within("a period", period, 2..=MAX_PERIOD))?;
        }
        if let Some(lags) = &self.lags {
            within("the number of lags", lags.len() as f64, 1..=MAX_LAGS)?;
            lags.iter().try_for_each(|&lag| within("a lag", lag as f64, 1..=MAX_PERIOD))?;
        }
        Ok(())
    }
}

/// Forecasts the `horizon` steps after the series' last value.
///
/// A longer horizon leaves the earlier steps as they were.
pub fn forecast(series: &Series, horizon: usize, options: &Options) -> Result<Forecast, Error> {
    forecast_on(series, &[], horizon, options)
}

fn forecast_on(
    series: &Series,
    days: &[series::Day],
    horizon: usize,
    options: &Options,
) -> Result<Forecast, Error> {
    options.check(horizon)?;
    let (skipped, series) = series.aligned()?;
    let past = series.view(days.get(skipped..).unwrap_or_default());
    let forecaster = Forecaster::fit(&past, 0, horizon, options)?;
    Ok(Forecast {
        points: forecaster.forecast(&past, horizon)?.0,
        findings: forecaster.findings(horizon, skipped),
    })
}

/// What is expected, and why.
#[derive(Debug, Clone, PartialEq)]
pub struct Forecast {
    /// One for each step ahead.
    pub points: Vec<Point>,
    /// What the forecast rests on.
    pub findings: Findings,
}

/// The forecast for one step, and its band. All three are finite.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs)]
pub struct Point {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

/// What was found in a series, or was given.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Findings {
    /// How many of the latest steps were learnt from.
    pub steps_used: usize,
    /// How many steps were discounted.
    pub wild_values: usize,
    /// The runs of steps whose values were odd, and so were taken as missing.
    pub discounted: Vec<Range<usize>>,
    /// The steps at which the level moved for good. What came before was brought to the new level.
    pub lasting_steps: Vec<usize>,
    /// The peaks and dips that recur.
    pub peaks: Vec<Peak>,
    /// The seasonal periods, in steps.
    pub periods: Vec<f64>,
    /// The period that the seasonal-naive forecast repeats.
    pub naive_period: Option<usize>,
    /// What is modelled in place of the values.
    pub transform: Transform,
    /// Whether a seasonal profile is removed.
    pub season_removed: bool,
    /// How the trend is removed.
    pub trend: Trend,
    /// The series' own lags in the NARX model.
    pub lags: Vec<usize>,
    /// Each input's lags, where 0 is the step being forecast. An input that does not help has none.
    pub input_lags: Vec<Vec<usize>>,
    /// The learner's units, or `None` if the series is too short, or short and linear.
    pub units: Option<usize>,
    /// Each method's weight, averaged over the horizon.
    pub weights: Vec<(Method, f64)>,
    /// How many steps ahead errors were measured. Beyond that, the band is extrapolated.
    pub steps_checked: usize,
}
