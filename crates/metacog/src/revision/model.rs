//! The latest fit, as a model of whole rows.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Test, Theory};
use learner::{Description, Error, MAX_INPUT, Model, Predictor, Reader, Shape, Task, Writer};

use super::Fit;

/// A class that came after the fit has these log odds against the class that stands least chance.
const LATE_CLASS: f64 = -3.0;

/// A [`Fit`], with the shape of the rows that it is asked about.
#[derive(Debug, Clone)]
pub struct Revised<F> {
    pub(super) fit: F,
    pub(super) shape: Shape,
    /// The number of inputs before the cells, if those were declared. Only declared cells may be blank.
    pub(super) skipped: Option<usize>,
}

impl<F: Fit> Revised<F> {
    /// The fit.
    pub fn fit(&self) -> &F {
        &self.fit
    }

    /// Reads what [`Model::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let shape = Shape::load(from)?;
        let skipped = from.has("skipped").then(|| from.count("skipped", shape.inputs)).transpose()?;
        let fit = F::load(from, Shape { inputs: shape.inputs - skipped.unwrap_or(0), ..shape })?;
        let fits =
            fit.outputs() == shape.outputs || (shape.task == Task::Classify && fit.outputs() < shape.outputs);
        from.ensure("outputs", fits, "is not that of the fit").map(|()| Self { fit, shape, skipped })
    }

    /// The cells of a row, in which no number may be over `limit` in size.
    pub(super) fn cells<'a>(&self, x: &'a [f64], limit: f64) -> Result<&'a [f64], Error> {
        if x.len() != self.shape.inputs {
            return Err(Error::InputLength { expected: self.shape.inputs, found: x.len() });
        }
        let is_bad = |value: &f64| if value.is_nan() { self.skipped.is_none() } else { value.abs() > limit };
        match x.iter().position(is_bad) {
            Some(index) if x[index].is_finite() => Err(Error::HugeValue { value: x[index] }),
            Some(index) => Err(Error::NonFiniteInput { index, value: x[index] }),
            None => Ok(&x[self.skipped.unwrap_or(0)..]),
        }
    }

    pub(super) fn answer(&self, cells: &[f64], outputs: &mut [f64]) {
        let (known, late) = outputs.split_at_mut(self.fit.outputs());
        self.fit.answer(cells, known);
        known.iter_mut().for_each(|output| *output = output.clamp(-MAX_INPUT, MAX_INPUT));
        late.fill(known.iter().copied().reduce(f64::min).map_or(0.0, |least| least + LATE_CLASS));
    }
}

fn check_length(expected: usize, found: usize) -> Result<(), Error> {
    if expected == found { Ok(()) } else { Err(Error::OutputLength { expected, found }) }
}

impl<F: Fit> Predictor for Revised<F> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.fit.units()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        let cells = self.cells(x, f64::MAX)?;
        check_length(self.shape.outputs, outputs.len()).map(|()| self.answer(cells, outputs))
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        let (rows, width) = (xs.chunks(self.shape.inputs), self.shape.outputs);
        check_length(rows.len() * width, outputs.len())?;
        rows.enumerate().try_for_each(|(at, x)| self.predict(x, &mut outputs[at * width..][..width]))
    }

    fn sharpness(&self) -> Option<f64> {
        Some(1.0)
    }
}

impl<F: Fit> Model for Revised<F> {
    fn describe(&self) -> Description {
        Description { chosen: self.fit.chosen(), ..Description::default() }
    }

    fn has_other_parts(&self) -> bool {
        true
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        let cells = self.cells(x, f64::MAX)?;
        check_length(self.units(), firings.len()).map(|()| self.fit.firings(cells, firings))
    }

    fn theory(&self) -> Option<&Theory> {
        self.fit.theory()
    }

    fn with_tests(&self, edit: &mut dyn FnMut(&mut Test)) -> Option<Box<dyn Model>> {
        let mut copy = self.clone();
        copy.fit.visit_tests(edit);
        Some(Box::new(copy))
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(to);
        self.skipped.into_iter().for_each(|skipped| to.count("skipped", skipped));
        self.fit.save(to);
    }
}
