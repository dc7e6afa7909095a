//! The network as its controller sees it.

use learner::gain::GainNetwork;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{
    Assessment, Cognitive, Error, Lent, Model, Predictor, Reader, Sample, Shape, Target, Task, Writer,
};
use linalg_core::dense::{Matrix, View, add_product};
use linalg_core::kernels::weigh;
use linalg_core::with_scratch;

use super::layer::{BIAS_PENALTY, Layer, in_batches};
use super::metric::Metric;
use super::readout::{Penalty, Readout};
use super::relevance::Columns;
use super::{GainModel, pilot, waking};

/// The ridge before any has been chosen.
const FIRST_RIDGE: f64 = pilot::PRIOR.ridge;

/// An input whose deviation has changed by this factor casts doubt on the metric. Sampling alone seldom does that.
const SCALE_DRIFT: f64 = 1.5;

/// The most units under a controller that adds them one by one and sets no budget.
const UNIT_CAP: usize = 1000;

/// Gaussian units centred on past rows, with one shared metric and output weights by projection.
///
/// The weights minimise `Σ weight · ‖e‖² + λ tr(Wᵀ R W)`, where e is the [`shortfall`](learner::gain::shortfall) and R the
/// kernel matrix of the centres. As units are added this tends to a kernel machine on all rows.
#[derive(Debug, Clone)]
pub struct GainRbf {
    shape: Shape,
    layer: Layer,
    fit: Readout,
    /// λ.
    ridge: f64,
    /// Each input's standard deviation when the metric was last chosen or checked.
    deviations: Vec<f64>,
}

impl GainRbf {
    /// A network with no units.
    pub fn new(shape: Shape) -> Result<Self, Error> {
        shape.validate()?;
        Ok(Self::empty(shape, Metric::identity(shape.inputs), FIRST_RIDGE))
    }

    fn empty(shape: Shape, metric: Metric, ridge: f64) -> Self {
        let fit = Readout::new(shape.outputs, ridge * BIAS_PENALTY);
        Self { shape, layer: Layer::new(metric, &[]), fit, ridge, deviations: vec![0.0; shape.inputs] }
    }

    /// A copy of the part that predicts.
    pub fn to_model(&self) -> GainModel {
        let weights = self.fit.weights.clone();
        GainModel { shape: self.shape, layer: self.layer.clone(), weights, ridge: self.ridge }
    }

    /// The penalty on `larger`, which is the present layer and some more units.
    fn penalty(&self, larger: &Layer, whole: bool) -> Penalty {
        let present = whole.then(|| self.layer.penalty(0));
        Penalty { border: larger.penalty(self.units() + 1), present, means: None, ridge: self.ridge }
    }
}

/// The loss of `weights` on `rows`, and its slope `Σ weight · h eᵀ`.
fn measure(layer: &Layer, rows: &[Sample<'_>], weights: &Matrix) -> (f64, Matrix) {
    with_scratch(weights.values().len(), |slope| {
        let mut loss = 0.0;
        layer.each_block(rows, |block| loss += block.add_slope(weights, slope));
        (loss, View::new(slope, weights.columns(), weights.rows()).transposed().to_matrix())
    })
}

impl GainNetwork for GainRbf {
    fn units_within(&self, bytes: usize, outputs: usize) -> usize {
        // Each column has its rows of A, A₀, W and B₀, and its centre twice.
        let (inputs, reals) = (self.shape.inputs as f64, bytes as f64 / 8.0);
        let each = 2.0 * (outputs as f64 + inputs + 1.0);
        // The pilot mixes no more inputs than there are units, so only if this holds.
        let may_mix = self.shape.inputs <= pilot::MOST_MIXED && 4.0 * inputs * inputs <= reals;
        let present = self.layer.metric.mixing.as_ref().map_or(0, |mixing| mixing.values().len());
        let mixing = if may_mix { inputs * inputs } else { present as f64 };
        let reals = (reals - 3.0 * inputs - mixing).max(0.0);
        ((((each * each + 8.0 * reals).sqrt() - each) / 4.0) as usize).saturating_sub(1)
    }

    fn reset(&mut self, rows: &[Sample<'_>], budget: usize) {
        // Free the sums before the pilot takes its own space.
        *self = Self::empty(self.shape, Metric::identity(self.shape.inputs), FIRST_RIDGE);
        let (metric, ridge) = pilot::choose(self.shape, rows, budget);
        *self = Self::empty(self.shape, metric, ridge);
        self.deviations = Columns::of(self.shape.inputs, rows).deviations;
    }

    fn is_stale(&mut self, rows: &[Sample<'_>], budget: usize, suspected: bool) -> bool {
        let deviations = Columns::of(self.shape.inputs, rows).deviations;
        let mut pairs = deviations.iter().zip(&self.deviations);
        if !suspected && pairs.all(|(now, then)| now.max(*then) <= SCALE_DRIFT * now.min(*then)) {
            return false;
        }
        self.deviations = deviations;
        pilot::can_beat(&self.layer.metric, self.shape, rows, budget)
    }

    /// Every centre has u = 0 along an ignored input, so its scale can change under the same units.
    fn wake_inputs(&mut self, rows: &[Sample<'_>]) {
        for (input, scale) in waking::scales(&self.layer, &self.fit.weights, rows) {
            self.layer.metric.scales[input] = scale;
        }
    }

    fn squared_distances(&self, rows: &[Sample<'_>], others: &[Sample<'_>]) -> Vec<f64> {
        self.layer.metric.squared_distances(rows, others)
    }

    fn predict_each(&self, rows: Lent<'_, '_>, work: &mut dyn FnMut(Target<'_>, &mut [f64])) {
        self.layer.predict_each(&self.fit.weights, rows, work);
    }

    fn enlist(&mut self, rows: &[Sample<'_>]) {
        self.layer.each_block(rows, |block| self.fit.curvature.add_gram(1.0, block.design()));
    }

    fn dismiss(&mut self, rows: &[Sample<'_>]) {
        self.layer.each_block(rows, |block| self.fit.curvature.add_gram(-1.0, block.design()));
    }

    fn dismiss_all(&mut self) {
        self.fit.curvature.values_mut().copy_from_slice(self.fit.retired_curvature.values());
    }

    fn retire(&mut self, rows: Lent<'_, '_>) {
        in_batches(rows, |rows| {
            self.layer.each_block(rows, |block| {
                with_scratch(rows.len() * self.shape.outputs, |targets| {
                    // The working targets t = f + e, which stay as they are from now on.
                    block.errors(&self.fit.weights, targets);
                    add_product(1.0, block.design(), self.fit.weights.view(), targets);
                    self.fit.retire(block.design(), View::new(targets, rows.len(), self.shape.outputs));
                });
            });
        });
    }

    fn grow_all(&mut self, rows: &[Sample<'_>]) {
        if !rows.is_empty() {
            let larger = self.layer.with(rows);
            self.fit.plant(&self.penalty(&larger, true));
            self.layer = larger;
        }
    }

    fn grow_best(&mut self, rows: &[Sample<'_>], candidates: &[Sample<'_>], price: f64, room: usize) {
        let (units, larger) = (self.units(), self.layer.with(candidates));
        let means =
            (self.fit.any_retired && self.shape.task == Task::Regress).then(|| larger.means(rows)).flatten();
        let means = means.filter(|means| self.fit.resembles_retired(means, rows.len()));
        let mut trial = self.fit.trial(&Penalty { means, ..self.penalty(&larger, self.fit.any_retired) });
        larger.each_block(rows, |block| {
            with_scratch(block.len() * self.shape.outputs, |errors| {
                block.errors(&self.fit.weights, errors);
                trial.observe(block.design(), View::new(errors, block.len(), self.shape.outputs));
            });
        });
        let chosen = self.fit.admit(&trial, price, room);
        self.layer = larger.keeping((0..units).chain(chosen.iter().map(|new| units + new)));
    }

    fn update_all(&mut self, rows: Lent<'_, '_>) -> bool {
        let (outputs, width) = (self.shape.outputs, self.units() + 1);
        with_scratch(outputs * width, |slope| {
            in_batches(rows, |rows| {
                self.layer.each_block(rows, |block| {
                    self.fit.curvature.add_gram(1.0, block.design());
                    block.add_slope(&self.fit.weights, slope);
                });
            });
            self.fit.step(View::new(slope, outputs, width).transposed()).is_ok()
        })
    }

    fn refit(&mut self, rows: &[Sample<'_>], passes: usize) -> bool {
        let outcome = match self.shape.task {
            Task::Regress => self.fit.solve(measure(&self.layer, rows, &self.fit.weights).1),
            Task::Classify => self.fit.descend(passes, &mut |weights| measure(&self.layer, rows, weights)),
        };
        outcome.is_ok()
    }

    fn prune_worst(&mut self, price: f64, budget: usize) {
        let kept = self.fit.prune(price, budget + 1);
        self.layer = self.layer.keeping(kept[1..].iter().map(|column| column - 1));
    }
}

impl Cognitive for GainRbf {
    fn add_class(&mut self) {
        self.fit.add_output(-1.0);
        self.shape.outputs += 1;
    }

    fn add_inputs(&mut self, count: usize) -> Result<(), Error> {
        self.shape = self.shape.widened(count)?;
        self.layer = self.layer.widened(count);
        self.deviations = [&self.deviations[..], &vec![0.0; count]].concat();
        Ok(())
    }

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        with_scratch(2 * self.shape.outputs, |scratch| {
            let (outputs, errors) = scratch.split_at_mut(self.shape.outputs);
            let familiarity = self.layer.fire([sample.x].into_iter(), |firings| {
                weigh(firings, firings.len(), &self.fit.weights, outputs);
                firings[1..].iter().fold(0.0, |most, &firing| if firing > most { firing } else { most })
            });
            Assessment::measure(sample.y, outputs, familiarity, errors)
        })
    }

    fn grow(&mut self, sample: Sample<'_>) -> bool {
        let has_room = self.units() < UNIT_CAP;
        if has_room {
            self.grow_all(&[sample]);
            self.update(sample);
        }
        has_room
    }

    fn update(&mut self, sample: Sample<'_>) {
        // Rows are only ever added to A here, which keeps it positive definite.
        _ = self.update_all(&mut [sample].into_iter());
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.to_model())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.to_model().save(to);
        to.reals("curvature", &pack(&self.fit.curvature));
        to.reals("retired_curvature", &pack(&self.fit.retired_curvature));
        to.reals("retired_moments", self.fit.retired_moments.values());
        to.reals("deviations", &self.deviations);
        to.flag("any_retired", self.fit.any_retired);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let GainModel { shape, layer, weights, ridge } = GainModel::load(from)?;
        from.ensure("shape", self.shape.admits(shape), "is not this learner's")?;
        let size = weights.rows();
        let fit = Readout {
            curvature: unpack(from, "curvature", size)?,
            retired_curvature: unpack(from, "retired_curvature", size)?,
            retired_moments: Matrix::new(
                size,
                shape.outputs,
                from.reals("retired_moments", size * shape.outputs)?,
            ),
            any_retired: from.flag("any_retired")?,
            weights,
        };
        *self = Self { shape, layer, fit, ridge, deviations: from.reals("deviations", shape.inputs)? };
        Ok(())
    }
}

impl Predictor for GainRbf {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.layer.units()
    }

    fn predict(&self, x: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_query(x, outputs).map(|()| self.layer.predict(&self.fit.weights, x, outputs))
    }

    fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.shape.check_batch(xs, outputs).map(|_| self.layer.predict(&self.fit.weights, xs, outputs))
    }
}

/// The lower triangle, row after row.
fn pack(square: &Matrix) -> Vec<f64> {
    (0..square.rows()).flat_map(|row| &square.row(row)[..=row]).copied().collect()
}

fn unpack(from: &Reader<'_>, name: &str, size: usize) -> Result<Matrix, Error> {
    let packed = from.reals(name, size * (size + 1) / 2)?;
    let entry = |row: usize, column| if column <= row { packed[row * (row + 1) / 2 + column] } else { 0.0 };
    Ok(Matrix::from_fn(size, size, entry))
}
