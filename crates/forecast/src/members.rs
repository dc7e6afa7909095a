//! The five forecasters that are blended.

use std::fmt;

use serde::Serialize;

use crate::adjustment::Adjustment;
use crate::narx::Narx;
use crate::periods::{Period, Rhythm};
use crate::regression::{Design, Fence, Linear, Term, depth, longest_order, schwarz};
use crate::series::{Past, learnable, mean, present};
use crate::{Error, Options};

/// The longest delay at which an input is tried.
const INPUT_LAGS: usize = 12;

/// A learner gets these lags even if no line can use them.
const LEARNER_LAGS: usize = 3;

/// One way to forecast. The first three are the baselines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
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
}

impl Method {
    pub(crate) const ALL: [Self; 5] =
        [Self::LastValue, Self::SeasonalNaive, Self::LinearAr, Self::AdjustedAr, Self::Narx];
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["last value", "seasonal naive", "linear AR", "adjusted AR", "NARX"][*self as usize])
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

    /// The adjusted values from `before` steps before the end to `after` steps past it, and the last level.
    fn run(&self, values: &[f64], before: usize, after: usize) -> (Vec<f64>, f64) {
        let extra = depth(&self.linear.terms).saturating_sub(before);
        let (recent, level) = self.adjustment.apply(values, extra + before);
        let mut columns = [recent];
        self.linear.continue_for(&mut columns, after, self.fence);
        (columns[0].split_off(extra), level)
    }
}

pub(crate) struct Members {
    pub naive_period: Option<usize>,
    plain: Recursion,
    pub adjusted: Recursion,
    /// For each input that is used, how to continue it.
    inputs: Vec<Option<Recursion>>,
    pub narx: Option<Narx>,
}

impl Members {
    /// Learns `past`, to forecast steps before `end`.
    pub fn fit(past: &Past<'_>, periods: &[Period], end: usize, options: &Options) -> Result<Self, Error> {
        let (values, given) = (past.values, options.lags.as_deref());
        let steps = |periods: &[Period]| periods.iter().map(|period| period.steps).collect::<Vec<_>>();

        let end = end + past.inputs.iter().map(|input| input.len() - past.len()).max().unwrap_or(0);
        let plain = Recursion::fit(values, Adjustment::centring(values, end), |design| {
            let mut terms = vec![Term::Constant];
            design.choose_lags(&mut terms, &steps(periods), given);
            design.fit(terms)
        });

        let seasons: Vec<_> =
            periods.iter().copied().filter(|period| period.rhythm != Rhythm::Free).collect();
        let adjustment = Adjustment::choose(values, &seasons, end);
        let (mut columns, mut inputs) = (vec![adjustment.apply(values, past.len()).0], Vec::new());
        let (rows, mut terms, mut for_learner) = (learnable(values), Vec::new(), Vec::new());
        Design { columns: &columns, rows: &rows }.choose_lags(&mut terms, &steps(&seasons), given);
        for input in &past.inputs {
            let (column, is_known, input) = (columns.len(), input.len() > past.len(), &input[..past.len()]);
            let own = adjustment.alike(input);
            columns.push(own.apply(input, past.len()).0);
            // Only an input that is given ahead may explain the value of its own step.
            let lags = usize::from(!is_known)..=longest_order(past.len()).clamp(1, INPUT_LAGS);
            let design = Design { columns: &columns, rows: &rows };
            let helps =
                design.extend(&mut terms, lags.map(|lag| Term::Lag { column, lag }), schwarz(rows.len()));
            // Someone took the trouble to supply it, and its effect need not be linear.
            for_learner.extend((is_known && !helps).then_some(Term::Lag { column, lag: 0 }));
            let longest = longest_order(past.len());
            inputs.push(
                (helps || is_known).then(|| Recursion::fit(input, own, |own| own.autoregression(longest))),
            );
        }

        let first_lags =
            (1..=LEARNER_LAGS).map(Term::own).filter(|term| given.is_none() && !terms.contains(term));
        let for_learner = terms.iter().copied().chain(first_lags).chain(for_learner).collect();
        let design = Design { columns: &columns, rows: &rows };
        Ok(Self {
            naive_period: best_repeated(values, periods),
            plain,
            narx: Narx::fit(design, for_learner, options)?,
            adjusted: Recursion { adjustment, linear: design.fit(terms), fence: Fence::new(&columns[0]) },
            inputs,
        })
    }

    /// Each method's path from the end of `past`, which may be longer than what was learnt.
    pub fn forecast(&self, past: &Past<'_>, steps: usize) -> Result<Each<Vec<f64>>, Error> {
        let (values, origin) = (past.values, past.len());
        let last = present(values).next_back().unwrap_or(0.0);
        let repeated = |step: usize| {
            let period = self.naive_period?;
            let latest = (origin + step % period).checked_sub(period)?;
            values[..=latest].iter().rev().step_by(period).copied().find(|value| !value.is_nan())
        };
        let season: Vec<_> = (0..self.naive_period.unwrap_or(1).min(steps)).map(repeated).collect();
        let seasonal = season.iter().cycle().take(steps).map(|value| value.unwrap_or(last)).collect();
        let (path, level) = self.plain.run(values, 0, steps);
        let plain = self.plain.adjustment.restore(&path, origin, level);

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
        let adjusted = adjustment.restore(&columns[0][before..], origin, level);
        if let Some(narx) = &self.narx {
            columns[0].truncate(before);
            narx.continue_for(&mut columns, steps, *fence)?;
        }
        let narx = adjustment.restore(&columns[0][before..], origin, level);
        Ok([vec![last; steps], seasonal, plain, adjusted, narx])
    }
}

/// The period over which the values have changed least.
fn best_repeated(values: &[f64], periods: &[Period]) -> Option<usize> {
    let change = |period: usize| mean(values[period..].iter().zip(values).map(|(a, b)| (a - b).powi(2)));
    let whole =
        periods.iter().map(|period| period.steps.round() as usize).filter(|&period| period < values.len());
    whole.min_by(|&a, &b| change(a).total_cmp(&change(b)))
}
