//! A learner as a nonlinear autoregression with exogenous inputs.
//!
//! ```text
//! z(t) = linear(z(t − 1), z(t − 2), seasonal lags, inputs) + learner(all lags, inputs) + e(t)
//! e(t) = Σₖ aₖ e(t − k) + noise
//! ```
//!
//! The linear part extrapolates, which a local learner cannot. It is kept short on purpose: what a long
//! autoregression leaves is rough, and its large weights magnify the learner's errors when they are fed
//! back. The long linear memory goes into the errors' own autoregression instead.

use learner::{Model, Random, Sample, Shape, Target};

use crate::regression::{Design, Fence, Linear, Term, depth, longest_order};
use crate::{Error, Options};
use pipeline::{Scale, registry};

/// The fewest rows that a learner is given, and the most: the latest.
const ROWS: (usize, usize) = (30, 6000);

/// The highest order of the errors' autoregression.
const ERROR_LAGS: usize = 16;

/// Inputs are limited to so many deviations, as they are for tables.
const CLIP: f64 = 8.0;

pub(crate) struct Narx {
    base: Linear,
    /// The learner's inputs.
    pub terms: Vec<Term>,
    input_scales: Vec<Scale>,
    target_scale: Scale,
    model: Box<dyn Model>,
    errors: Linear,
}

impl Narx {
    /// `None` if there are too few rows.
    pub fn fit(design: Design<'_>, mut terms: Vec<Term>, options: &Options) -> Result<Option<Self>, Error> {
        let (columns, rows) = (design.columns, design.rows_after(depth(&terms), ROWS.1));
        if rows.len() < ROWS.0 {
            return Ok(None);
        }
        let run = (1..).take_while(|&lag| terms.contains(&Term::own(lag))).count();
        let is_short = |term: &Term| !matches!(term, Term::Lag { column: 0, lag } if (3..=run).contains(lag));
        let base = design.fit(terms.iter().copied().filter(is_short).collect());

        terms.retain(|term| matches!(term, Term::Lag { .. }));

        let entry = registry::find(&options.learner)?;
        let scale_of = |term: &Term| {
            Scale::fit(rows.iter().map(|&row| term.value(columns, row)).collect(), entry.inputs)
        };
        let input_scales: Vec<_> = terms.iter().map(scale_of).collect();
        let left: Vec<_> = rows.iter().map(|&row| columns[0][row] - base.predict(columns, row)).collect();
        let target_scale = Scale::fit(left.clone(), entry.inputs);
        let xs: Vec<_> = rows.iter().flat_map(|&row| encode(&terms, &input_scales, columns, row)).collect();
        let ys: Vec<_> = left.iter().map(|&left| [target_scale.apply(left).clamp(-CLIP, CLIP)]).collect();

        // Neighbours in time are alike, and a learner that met them in order would take that for drift.
        let mut samples: Vec<_> =
            xs.chunks(terms.len()).zip(&ys).map(|(x, y)| Sample::new(x, Target::Values(y))).collect();
        Random::new(options.seed).shuffle(&mut samples);
        let mut learner = entry.build(&options.settings, Shape::regressor(terms.len(), 1), options.seed)?;
        learner.finish_with(&samples, &mut Vec::new())?;
        let model = learner.model();

        let (mut outputs, mut errors) = (vec![0.0; rows.len()], vec![0.0; columns[0].len() - rows[0]]);
        model.predict_batch(&xs, &mut outputs)?;
        let places: Vec<_> = rows.iter().map(|row| row - rows[0]).collect();
        for ((&place, left), output) in places.iter().zip(left).zip(outputs) {
            errors[place] = left - target_scale.undo(output);
        }
        let longest = longest_order(rows.len()).min(ERROR_LAGS);
        let errors = Design { columns: &[errors], rows: &places }.autoregression(longest);
        Ok(Some(Self { base, terms, input_scales, target_scale, model, errors }))
    }

    pub fn units(&self) -> usize {
        self.model.units()
    }

    /// How many steps before an origin are needed.
    pub fn depth(&self) -> usize {
        depth(&self.terms).max(depth(&self.base.terms)) + depth(&self.errors.terms)
    }

    /// Lengthens the first column by `steps`, feeding each prediction back.
    pub fn continue_for(&self, columns: &mut [Vec<f64>], steps: usize, fence: Fence) -> Result<(), Error> {
        let (origin, fence) = (columns[0].len(), fence.around(&columns[0]));
        let (mut x, mut errors) = (Vec::new(), [Vec::new()]);
        for at in origin - depth(&self.errors.terms)..origin + steps {
            let mut output = [0.0];
            x.clear();
            x.extend(encode(&self.terms, &self.input_scales, columns, at));
            self.model.predict(&x, &mut output)?;
            let expected =
                self.base.predict(columns, at) + self.target_scale.undo(output[0].clamp(-CLIP, CLIP));
            if at < origin {
                errors[0].push(columns[0][at] - expected);
            } else {
                let next = fence.hold(expected + self.errors.predict(&errors, errors[0].len()));
                errors[0].push(next - expected);
                columns[0].push(next);
            }
        }
        Ok(())
    }
}

fn encode(terms: &[Term], scales: &[Scale], columns: &[Vec<f64>], at: usize) -> impl Iterator<Item = f64> {
    terms.iter().zip(scales).map(move |(term, scale)| scale.apply(term.value(columns, at)).clamp(-CLIP, CLIP))
}
