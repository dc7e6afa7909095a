//! Linear autoregressions, and the choice of their lags by information criteria.

use linalg_core::dense::{Cholesky, Matrix, View};

use crate::series::range;

/// The most rows in one fit: the latest.
pub(crate) const MOST_ROWS: usize = 10_000;

/// A mean squared error below this, on a series of variance 1, is an exact fit.
const EXACT: f64 = 1e-11;

/// An input is fitted as if this share of its variance were noise. The lags of a smooth one would otherwise get
/// huge weights of opposite signs, which a step in its future would set off.
const INPUT_RIDGE: f64 = 1e-4;

/// The price of a parameter in Akaike's criterion.
pub(crate) const AKAIKE: f64 = 2.0;

/// The price of a parameter in Schwarz's criterion, kept from falling so low on a short series that
/// a random walk would pass for a trend.
pub(crate) fn schwarz(rows: usize) -> f64 {
    (rows as f64).ln().max(4.0)
}

/// A regressor: the value of a column some steps back. Column 0 is the series itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Term {
    Constant,
    Lag {
        column: usize,
        lag: usize,
    },
    /// A power of the series' last value, which is first held within `limits` so that a recursion cannot explode.
    Power {
        exponent: i32,
        limits: (f64, f64),
    },
}

impl Term {
    pub fn own(lag: usize) -> Self {
        Self::Lag { column: 0, lag }
    }

    pub fn value(self, columns: &[Vec<f64>], at: usize) -> f64 {
        match self {
            Self::Constant => 1.0,
            Self::Lag { column, lag } => columns[column][at - lag],
            Self::Power { exponent, limits: (low, high) } => {
                columns[0][at - 1].max(low).min(high).powi(exponent)
            }
        }
    }
}

/// How far back `terms` look.
pub(crate) fn depth(terms: &[Term]) -> usize {
    let lag = |term: &Term| match *term {
        Term::Constant => 0,
        Term::Lag { lag, .. } => lag,
        Term::Power { .. } => 1,
    };
    terms.iter().map(lag).max().unwrap_or(0)
}

/// The lags of one column among `terms`, in ascending order.
pub(crate) fn lags_of(terms: &[Term], wanted: usize) -> Vec<usize> {
    let lag = |term: &Term| match *term {
        Term::Lag { column, lag } if column == wanted => Some(lag),
        _ => None,
    };
    let mut lags: Vec<_> = terms.iter().filter_map(lag).collect();
    lags.sort_unstable();
    lags
}

/// The longest run of consecutive lags that is tried on a series of this length.
pub(crate) fn longest_order(length: usize) -> usize {
    ((10.0 * (length as f64).log10()) as usize).min(length / 5).min(40)
}

/// Columns with no gaps, and the steps at which the first may be learnt.
#[derive(Clone, Copy)]
pub(crate) struct Design<'a> {
    pub columns: &'a [Vec<f64>],
    pub rows: &'a [usize],
}

impl Design<'_> {
    /// The latest rows, up to `most`, that have `depth` steps before them.
    pub fn rows_after(&self, depth: usize, most: usize) -> &[usize] {
        &self.rows[self.rows.partition_point(|&row| row < depth).max(self.rows.len().saturating_sub(most))..]
    }

    /// `L` with `L Lᵀ = [X y]ᵀ[X y]`. Its last row `l` holds every nested fit: the first `k` terms
    /// leave a sum of squares of `Σ_{j ≥ k} l_j²`.
    fn factor(&self, terms: &[Term], rows: &[usize]) -> Option<Cholesky> {
        let size = terms.len() + 1;
        let mut cells = Vec::with_capacity(rows.len() * size);
        for &row in rows {
            cells.extend(terms.iter().map(|term| term.value(self.columns, row)));
            cells.push(self.columns[0][row]);
        }
        let mut gram = Matrix::gram(View::new(&cells, rows.len(), size));
        for (at, square) in gram.values_mut().iter_mut().step_by(size + 1).enumerate() {
            // The series' own lags get just enough ridge for those that repeat one another.
            let is_input = matches!(terms.get(at), Some(Term::Lag { column: 1.., .. }));
            *square += if is_input { INPUT_RIDGE } else { 1e-12 } * *square + 1e-14;
        }
        Cholesky::new(&gram).ok()
    }

    /// How many of `candidates`, taken in order after `terms`, give the least value of
    /// `n ln(RSS / n) + price · k + 2k(k + 1) / (n − k − 1)`, and that value.
    ///
    /// `k` counts `spent` parameters too. The last term corrects for few rows, after Hurvich and Tsai (1989).
    pub fn best(&self, terms: &[Term], candidates: &[Term], price: f64, spent: f64) -> (usize, f64) {
        let all = [terms, candidates].concat();
        let rows = self.rows_after(depth(&all), MOST_ROWS);
        let Some(lower) = self.factor(&all, rows) else { return (0, f64::INFINITY) };
        let n = rows.len() as f64;
        let criterion = |taken: usize| {
            let squares: f64 =
                (terms.len() + taken..=all.len()).map(|j| lower.entry(all.len(), j).powi(2)).sum();
            let k = (terms.len() + taken) as f64 + spent;
            let value = n * (squares / n + EXACT).ln() + price * k + 2.0 * k * (k + 1.0) / (n - k - 1.0);
            (taken, if n > k + 1.0 { value } else { f64::INFINITY })
        };
        (0..=candidates.len()).map(criterion).min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, f64::INFINITY))
    }

    /// Adds as many of `candidates` as are worth their price, and says whether there were any.
    pub fn extend(&self, terms: &mut Vec<Term>, candidates: impl Iterator<Item = Term>, price: f64) -> bool {
        let candidates: Vec<_> = candidates.filter(|term| !terms.contains(term)).collect();
        let taken = self.best(terms, &candidates, price, 0.0).0;
        terms.extend(&candidates[..taken]);
        taken > 0
    }

    /// Adds the lags that were given, or else the best run from 1 and those around whole seasons.
    pub fn choose_lags(&self, terms: &mut Vec<Term>, periods: &[f64], given: Option<&[usize]>) {
        if let Some(lags) = given {
            for &lag in lags {
                terms.extend(Some(Term::own(lag)).filter(|term| !terms.contains(term)));
            }
            return;
        }
        let length = self.columns[0].len();
        self.extend(terms, (1..=longest_order(length)).map(Term::own), AKAIKE);
        for period in periods {
            for lag in [1.0, 2.0].map(|seasons| (seasons * period).round() as usize) {
                let around = [lag, lag + 1, lag - 1, lag + 2].into_iter().map(Term::own);
                if 5 * lag > 2 * length || !self.extend(terms, around, schwarz(length)) {
                    break;
                }
            }
        }
    }

    /// The least-squares fit of the first column.
    pub fn fit(&self, terms: Vec<Term>) -> Linear {
        let size = terms.len() + 1;
        let mut weights = vec![0.0; size];
        if let Some(lower) = self.factor(&terms, self.rows_after(depth(&terms), MOST_ROWS)) {
            let last =
                Matrix::from_fn(
                    size,
                    1,
                    |j, _| if j < terms.len() { lower.entry(terms.len(), j) } else { 0.0 },
                );
            weights.copy_from_slice(lower.backward(last).values());
        }
        Linear { terms, weights }
    }

    /// The autoregression of the best order up to `longest`.
    pub fn autoregression(&self, longest: usize) -> Linear {
        let mut terms = Vec::new();
        self.extend(&mut terms, (1..=longest).map(Term::own), schwarz(self.rows.len()));
        self.fit(terms)
    }
}

/// A weighted sum of terms.
#[derive(Debug, Clone)]
pub(crate) struct Linear {
    pub terms: Vec<Term>,
    weights: Vec<f64>,
}

impl Linear {
    pub fn predict(&self, columns: &[Vec<f64>], at: usize) -> f64 {
        self.terms.iter().zip(&self.weights).map(|(term, weight)| weight * term.value(columns, at)).sum()
    }

    /// What a unit error adds to the first `steps` values from its own on.
    pub fn impulse_response(&self, steps: usize) -> Vec<f64> {
        let mut response = vec![1.0];
        for at in 1..steps {
            let echo = |(term, weight): (&Term, &f64)| match *term {
                Term::Lag { column: 0, lag } if lag <= at => weight * response[at - lag],
                _ => 0.0,
            };
            response.push(self.terms.iter().zip(&self.weights).map(echo).sum());
        }
        response
    }

    /// Lengthens the first column by `steps`, feeding each prediction back.
    pub fn continue_for(&self, columns: &mut [Vec<f64>], steps: usize, fence: Fence) {
        let fence = fence.around(&columns[0]);
        for _ in 0..steps {
            let next = fence.hold(self.predict(columns, columns[0].len()));
            columns[0].push(next);
        }
    }
}

/// Keeps a recursion that is slightly unstable from running away.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fence {
    low: f64,
    high: f64,
}

impl Fence {
    pub fn new(values: &[f64]) -> Self {
        Self { low: 0.0, high: 0.0 }.around(values)
    }

    /// Widened to take in `values`.
    pub fn around(self, values: &[f64]) -> Self {
        let (low, high) = range(values);
        Self { low: low.min(self.low), high: high.max(self.high) }
    }

    /// At most twice the range of what was seen away from it.
    pub fn hold(self, value: f64) -> f64 {
        let margin = 2.0 * (self.high - self.low);
        value.max(self.low - margin).min(self.high + margin)
    }
}
