//! The network as its controller sees it.

use learner::gain::{GainNetwork, shortfall};
use learner::{Assessment, Cognitive, Error, Model, Predictor, Reader, Sample, Shape, Task, Writer};
use linalg_core::gain::{Matrix, Penalty, Projection, View};

use super::layer::{BIAS_PENALTY, Layer};
use super::metric::Metric;
use super::{GainModel, pilot};

/// The ridge before any has been chosen.
const FIRST_RIDGE: f64 = 0.2;

/// The most units under a controller that adds them one by one and sets no budget.
const UNIT_CAP: usize = 1000;

/// Gaussian units centred on past rows, with one shared metric and output weights by projection.
///
/// The weights minimise `Σ weight · ‖e‖² + λ tr(Wᵀ R W)`, where e is the [`shortfall`] and R the
/// kernel matrix of the centres. As units are added this tends to a kernel machine on all rows.
#[derive(Debug, Clone)]
pub struct GainRbf {
    shape: Shape,
    layer: Layer,
    fit: Projection,
    /// λ.
    ridge: f64,
}

impl GainRbf {
    /// A network with no units.
    pub fn new(shape: Shape) -> Result<Self, Error> {
        shape.validate()?;
        Ok(Self::empty(shape, Metric::identity(shape.inputs), FIRST_RIDGE))
    }

    fn empty(shape: Shape, metric: Metric, ridge: f64) -> Self {
        let fit = Projection::new(shape.outputs, ridge * BIAS_PENALTY);
        Self { shape, layer: Layer::new(metric, &[]), fit, ridge }
    }

    /// A copy of the part that predicts.
    pub fn to_model(&self) -> GainModel {
        let weights = self.fit.weights.clone();
        GainModel { shape: self.shape, layer: self.layer.clone(), weights, ridge: self.ridge }
    }

    /// The penalty on `larger`, which is the present layer and some more units.
    fn penalty(&self, larger: &Layer, whole: bool) -> Penalty {
        let present = whole.then(|| self.layer.penalty(0));
        Penalty { border: larger.penalty(self.units() + 1), present, ridge: self.ridge }
    }
}

/// The loss of `weights` on a block, and its errors, weighted as the block's `design` is.
fn errors(block: &[Sample<'_>], design: View<'_>, weights: &Matrix) -> (f64, Matrix) {
    let mut errors = design.columns(0..weights.rows()).times(weights.view());
    let mut loss = 0.0;
    for (index, row) in block.iter().enumerate() {
        errors.scale_row(index, row.weight.sqrt().recip());
        loss += row.weight * shortfall(row.y, errors.row_mut(index));
        errors.scale_row(index, row.weight.sqrt());
    }
    (loss, errors)
}

/// The loss of `weights` on `rows`, and its slope `Σ weight · h eᵀ`.
fn measure(layer: &Layer, rows: &[Sample<'_>], weights: &Matrix) -> (f64, Matrix) {
    let (mut total, mut slope) = (0.0, Matrix::zeros(weights.rows(), weights.columns()));
    layer.each_block(rows, |block, design| {
        let (loss, errors) = errors(block, design, weights);
        total += loss;
        slope.add_product(1.0, design.t(), errors.view());
    });
    (total, slope)
}

impl GainNetwork for GainRbf {
    fn units_within(&self, bytes: usize, outputs: usize) -> usize {
        // Each column has its rows of A, A₀, W and B₀, its centre twice, and a share of the mixing matrix.
        let inputs = self.shape.inputs as f64;
        let each = 2.0 * outputs as f64 + 3.0 * inputs + 2.0;
        let reals = (bytes as f64 / 8.0 - 2.0 * inputs).max(0.0);
        ((((each * each + 8.0 * reals).sqrt() - each) / 4.0) as usize).saturating_sub(1)
    }

    fn reset(&mut self, rows: &[Sample<'_>], budget: usize) {
        // Free the sums before the pilot takes its own space.
        *self = Self::empty(self.shape, Metric::identity(self.shape.inputs), FIRST_RIDGE);
        let (metric, ridge) = pilot::choose(self.shape, rows, budget);
        *self = Self::empty(self.shape, metric, ridge);
    }

    fn is_stale(&self, rows: &[Sample<'_>], budget: usize) -> bool {
        pilot::can_beat(&self.layer.metric, self.shape, rows, budget)
    }

    fn enlist(&mut self, rows: &[Sample<'_>]) {
        self.layer.each_block(rows, |_, design| self.fit.curvature.add_gram(1.0, design));
    }

    fn dismiss(&mut self, rows: &[Sample<'_>]) {
        self.layer.each_block(rows, |_, design| self.fit.curvature.add_gram(-1.0, design));
    }

    fn dismiss_all(&mut self) {
        self.fit.curvature.values_mut().copy_from_slice(self.fit.retired_curvature.values());
    }

    fn retire(&mut self, rows: &[Sample<'_>]) {
        self.layer.each_block(rows, |block, design| {
            // The working targets t = f + e, which stay as they are from now on.
            let (_, mut targets) = errors(block, design, &self.fit.weights);
            targets.add_product(1.0, design, self.fit.weights.view());
            self.fit.retire(design, targets.view());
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
        let mut trial = self.fit.trial(&self.penalty(&larger, self.fit.any_retired));
        larger.each_block(rows, |block, design| {
            trial.observe(design, errors(block, design, &self.fit.weights).1.view());
        });
        let chosen = self.fit.admit(&trial, price, room);
        self.layer = larger.keeping((0..units).chain(chosen.iter().map(|new| units + new)));
    }

    fn update_all(&mut self, rows: &[Sample<'_>]) {
        let mut slope = Matrix::zeros(self.units() + 1, self.shape.outputs);
        self.layer.each_block(rows, |block, design| {
            self.fit.curvature.add_gram(1.0, design);
            slope.add_product(1.0, design.t(), errors(block, design, &self.fit.weights).1.view());
        });
        self.fit.step(slope);
    }

    fn refit(&mut self, rows: &[Sample<'_>], passes: usize) {
        match self.shape.task {
            Task::Regress => self.fit.solve(measure(&self.layer, rows, &self.fit.weights).1),
            Task::Classify => self.fit.descend(passes, &mut |weights| measure(&self.layer, rows, weights)),
        }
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

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        let mut outputs = vec![0.0; self.shape.outputs];
        let familiarity = self.layer.fire([sample.x].into_iter(), |firings| {
            View::new(1, firings.len(), firings).times_into(self.fit.weights.view(), &mut outputs);
            firings[1..].iter().fold(0.0, |most, &firing| if firing > most { firing } else { most })
        });
        let error = sample.y.error(&outputs);
        shortfall(sample.y, &mut outputs);
        let largest_error = outputs.iter().fold(0.0, |most: f64, error| most.max(error.abs()));
        Assessment { error, largest_error, confidence: (1.0 - largest_error / 2.0).max(0.0), familiarity }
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
        self.update_all(&[sample]);
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.to_model())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.to_model().save(to);
        to.reals("curvature", &pack(&self.fit.curvature));
        to.reals("retired_curvature", &pack(&self.fit.retired_curvature));
        to.reals("retired_moments", self.fit.retired_moments.values());
        to.flag("any_retired", self.fit.any_retired);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        let GainModel { shape, layer, weights, ridge } = GainModel::load(from)?;
        let fits = match shape.task {
            Task::Classify => Shape { outputs: shape.outputs, ..self.shape } == shape,
            Task::Regress => self.shape == shape,
        };
        from.ensure("shape", fits, "is not this learner's")?;
        let size = weights.rows();
        let fit = Projection {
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
        *self = Self { shape, layer, fit, ridge };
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
