//! The forecasters that are blended.

use std::fmt;

use serde::Serialize;

use crate::adjustment::Adjustment;
use crate::narx::Narx;
use crate::periods::{Period, Rhythm};
use crate::regression::{Design, Fence, Linear, MOST_ROWS, Term, depth, lags_of, longest_order, schwarz};
use crate::series::{Past, learnable, mean, present, range};
use crate::simulation::Simulation;
use crate::smoothing::{Slope, Smoother, Unseasonal};
use crate::transform::Transform;
use crate::{Error, Options};

/// The longest delay at which an input is tried.
const INPUT_LAGS: usize = 12;

/// A learner gets these lags even if no line can use them.
const LEARNER_LAGS: usize = 3;

/// The steps over which the errors' variance is followed. It stays level after that.
const VARIANCE_STEPS: usize = 400;

/// How far past the values seen a cubic is trusted, as a share of their range.
const CUBIC_REACH: f64 = 0.25;

/// One way to forecast. The first three are the baselines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// The last value.
    LastValue,
    /// The value one season earlier; the last value if there is no season.
    SeasonalNaive,
    /// A least-squares autoregression of the series as it is, with a constant and seasonal lags.
    LinearAr,
    /// The same with trend and season removed, and with the inputs.
    AdjustedAr,
    /// The learner, on that adjusted series.
    Narx,
    /// Exponential smoothing with a slope that fades.
    DampedTrend,
    /// Exponential smoothing with a steady slope.
    SteadyTrend,
    /// A recurrent network on inputs that are given ahead. It takes the place of [`Method::Narx`] where it runs free better.
    Recurrent,
}

impl Method {
    pub(crate) const ALL: [Self; 7] = [
        Self::LastValue,
        Self::SeasonalNaive,
        Self::LinearAr,
        Self::AdjustedAr,
        Self::Narx,
        Self::DampedTrend,
        Self::SteadyTrend,
    ];
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            "last value",
            "seasonal naive",
            "linear AR",
            "adjusted AR",
            "NARX",
            "damped trend",
            "steady trend",
            "recurrent",
        ];
        f.pad(names[*self as usize])
    }
}

/// Something for each method, in the order of [`Method::ALL`].
pub(crate) type Each<T> = [T; Method::ALL.len()];

/// An autoregression, and the adjustment under which it was fitted.
pub(crate) struct Recursion {
    pub adjustment: Adjustment,
    pub linear: Linear,
    fence: Fence,
}

impl Recursion {
    /// `choose` is given the adjusted series, and fits it.
    fn fit(values: &[f64], adjustment: Adjustment, choose: impl FnOnce(Design<'_>) -> Linear) -> Self {
        let columns = [adjustment.apply(values, values.len()).0];
        let linear = choose(Design { columns: &columns, rows: &learnable(values) });
        Self { adjustment, linear, fence: Fence::new(&columns[0]) }
    }

    /// The variance of its error at each of the first `steps`, on the transformed scale.
    ///
    /// It never passes that of the series itself, or a random walk in logarithms would have a mean that explodes.
    fn variances(&self, values: &[f64], design: Design<'_>, steps: usize) -> Vec<f64> {
        let Self { adjustment, linear, .. } = self;
        if adjustment.transform == Transform::None {
            return Vec::new();
        }
        let error =
            |&row: &usize| (design.columns[0][row] - linear.predict(design.columns, row)) * adjustment.spread;
        let first =
            mean(design.rows_after(depth(&linear.terms), MOST_ROWS).iter().map(|row| error(row).powi(2)));
        let (most, mut effect, mut variance) = (adjustment.variance(values), 0.0, 0.0);
        let add = |response: f64| {
            effect = if adjustment.trend.wanders() { effect + response } else { response };
            variance = (variance + first * effect * effect).min(most);
            variance
        };
        linear.impulse_response(steps).into_iter().map(add).collect()
    }

    /// The adjusted values from `before` steps before the end to `after` steps past it, and the last level.
    fn run(&self, values: &[f64], before: usize, after: usize) -> (Vec<f64>, f64) {
        let extra = depth(&self.linear.terms).saturating_sub(before);
        let (recent, level) = self.adjustment.apply(values, extra + before);
        let mut columns = [recent];
        self.linear.continue_for(&mut columns, after, self.fence);
        (columns[0].split_off(extra), level)
    }
}

/// What is settled before the members are fitted.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Form {
    pub periods: Vec<Period>,
    /// Whether the series is modelled as it is, with no trend, season or transform.
    pub is_plain: bool,
    /// How many of its own lags it has, and of each input that is given ahead. By default a criterion chooses.
    pub orders: Option<[usize; 2]>,
    /// Whether the recursions have the square and the cube of the last value. Unlike a learner, those extrapolate.
    pub is_cubic: bool,
    pub has_learner: bool,
    /// Whether that learner is a recurrent network.
    pub simulates: bool,
}

pub(crate) struct Members {
    pub naive_period: Option<usize>,
    plain: Recursion,
    pub adjusted: Recursion,
    /// Those of its errors at each step ahead, if it is transformed.
    variances: Vec<f64>,
    /// For each input that is used, how to continue it.
    inputs: Vec<Option<Recursion>>,
    pub narx: Option<Narx>,
    pub simulation: Option<Simulation>,
    smoothers: [Smoother; 2],
    /// The period whose profile they let change, or 1.
    smoothed_period: usize,
}

impl Members {
    /// Learns `past`, to forecast steps before `end`.
    pub fn fit(past: &Past<'_>, form: &Form, end: usize, options: &Options) -> Result<Self, Error> {
        let periods = &form.periods;
        let (values, given) = (past.values, options.lags.as_deref());
        let steps = |periods: &[Period]| periods.iter().map(|period| period.steps).collect::<Vec<_>>();

        let end = end + past.known_ahead().max().unwrap_or(0);
        let plain = Recursion::fit(values, Adjustment::centring(values, end), |design| {
            let mut terms = vec![Term::Constant];
            design.choose_lags(&mut terms, &steps(periods), given);
            design.fit(terms)
        });

        let seasons: Vec<_> =
            periods.iter().copied().filter(|period| period.rhythm != Rhythm::Free).collect();
        let adjustment = if form.is_plain {
            Adjustment::centring(values, end)
        } else {
            Adjustment::choose(values, &seasons, end)
        };
        let (mut columns, mut inputs) = (vec![adjustment.apply(values, past.len()).0], Vec::new());
        let (rows, mut terms, mut for_learner) = (learnable(values), Vec::new(), Vec::new());
        let own = form.orders.map(|[own, _]| Vec::from_iter(1..=own));
        Design { columns: &columns, rows: &rows }.choose_lags(
            &mut terms,
            &steps(&seasons),
            given.or(own.as_deref()),
        );
        for input in &past.inputs {
            let (column, is_known, input) = (columns.len(), input.len() > past.len(), &input[..past.len()]);
            let own = adjustment.alike(input);
            columns.push(own.apply(input, past.len()).0);
            // Only an input that is given ahead may explain the value of its own step.
            let lags = usize::from(!is_known)..=longest_order(past.len()).clamp(1, INPUT_LAGS);
            let design = Design { columns: &columns, rows: &rows };
            let helps =
                design.extend(&mut terms, lags.map(|lag| Term::Lag { column, lag }), schwarz(rows.len()));
            if let Some([_, order]) = form.orders.filter(|_| helps && is_known) {
                terms.retain(|term| lags_of(&[*term], column).is_empty());
                terms.extend((0..=order).map(|lag| Term::Lag { column, lag }));
            }
            // Someone took the trouble to supply it, and its effect need not be linear.
            for_learner.extend((is_known && !helps).then_some(Term::Lag { column, lag: 0 }));
            let longest = longest_order(past.len());
            inputs.push(
                (helps || is_known).then(|| Recursion::fit(input, own, |own| own.autoregression(longest))),
            );
        }

        if form.is_cubic {
            let (low, high) = range(&columns[0]);
            let limits = (low - CUBIC_REACH * (high - low), high + CUBIC_REACH * (high - low));
            terms.extend([2, 3].map(|exponent| Term::Power { exponent, limits }));
            terms.push(Term::Constant);
        }
        let first_lags = (1..=LEARNER_LAGS)
            .map(Term::own)
            .filter(|term| given.is_none() && form.orders.is_none() && !terms.contains(term));
        let for_learner = terms.iter().copied().chain(first_lags).chain(for_learner).collect();
        let design = Design { columns: &columns, rows: &rows };
        let adjusted = Recursion { adjustment, linear: design.fit(terms), fence: Fence::new(&columns[0]) };
        let naive_period = best_repeated(values, periods);
        let is_steady = |&period: &usize| seasons.iter().any(|season| season.steps == period as f64);
        let smoothed_period = naive_period.filter(is_steady).unwrap_or(1);
        let unseasonal = Unseasonal::of(values, &adjusted.adjustment, smoothed_period);
        Ok(Self {
            naive_period,
            plain,
            simulation: form.simulates.then(|| Simulation::fit(past, options.seed)).transpose()?,
            narx: if form.has_learner && !form.simulates {
                Narx::fit(design, for_learner, options)?
            } else {
                None
            },
            variances: adjusted.variances(values, design, (end - past.len()).min(VARIANCE_STEPS)),
            adjusted,
            inputs,
            smoothers: [Slope::Damped, Slope::Steady]
                .map(|slope| Smoother::fit(&unseasonal, smoothed_period, slope)),
            smoothed_period,
        })
    }

    /// Each method's path from the end of `past`, which may be longer than what was learnt.
    pub fn forecast(&self, past: &Past<'_>, steps: usize) -> Result<Each<Vec<f64>>, Error> {
        let (values, origin) = (past.values, past.len());
        let [last, seasonal] = naive(values, self.naive_period, steps);
        let (path, level) = self.plain.run(values, 0, steps);
        let plain = self.plain.adjustment.restore(&path, origin, level, &[]);

        let Recursion { adjustment, linear, fence } = &self.adjusted;
        let before = self.narx.as_ref().map_or(depth(&linear.terms), Narx::depth);
        let (recent, level) = adjustment.apply(values, before);
        let mut columns = vec![recent];
        columns.extend(self.inputs.iter().zip(&past.inputs).map(|(recursion, input)| {
            let known = (input.len() - origin).min(steps);
            let run = |recursion: &Recursion| {
                recursion.run(&input[..origin + known], before + known, steps - known).0
            };
            recursion.as_ref().map(run).unwrap_or_default()
        }));
        linear.continue_for(&mut columns, steps, *fence);
        let adjusted = adjustment.restore(&columns[0][before..], origin, level, &self.variances);
        if let Some(narx) = &self.narx {
            columns[0].truncate(before);
            narx.continue_for(&mut columns, steps, *fence)?;
        }
        let narx = match &self.simulation {
            Some(simulation) => simulation.forecast(past, steps)?,
            None => adjustment.restore(&columns[0][before..], origin, level, &self.variances),
        };
        let unseasonal = Unseasonal::of(values, adjustment, self.smoothed_period);
        let [damped, steady] = self.smoothers.each_ref().map(|smoother| {
            let path = (origin..).zip(smoother.forecast(&unseasonal, steps));
            path.map(|(at, value)| adjustment.with_season(value, at, 1.0)).collect()
        });
        Ok([last, seasonal, plain, adjusted, narx, damped, steady])
    }
}

/// The paths of [`Method::LastValue`] and [`Method::SeasonalNaive`].
pub(crate) fn naive(values: &[f64], period: Option<usize>, steps: usize) -> [Vec<f64>; 2] {
    let last = present(values).next_back().unwrap_or(0.0);
    let repeated = |step: usize| {
        let latest = (values.len() + step % period?).checked_sub(period?)?;
        values[..=latest].iter().rev().step_by(period?).copied().find(|value| !value.is_nan())
    };
    let season: Vec<_> = (0..period.unwrap_or(1).min(steps)).map(repeated).collect();
    [vec![last; steps], season.iter().cycle().take(steps).map(|value| value.unwrap_or(last)).collect()]
}

/// The period over which the values have changed least.
fn best_repeated(values: &[f64], periods: &[Period]) -> Option<usize> {
    let change = |period: usize| mean(values[period..].iter().zip(values).map(|(a, b)| (a - b).powi(2)));
    let whole =
        periods.iter().map(|period| period.steps.round() as usize).filter(|&period| period < values.len());
    whole.min_by(|&a, &b| change(a).total_cmp(&change(b)))
}
