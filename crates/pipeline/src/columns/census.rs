//! Running counts and ranges of the rows given to a trainer.

use learner::{Error, Reader, Writer};
use metacog::rows::Rows;

use crate::columns::encoder::{Encoder, Repairs};
use crate::columns::schema::Schema;
use crate::columns::sketch::Sketch;
use learner::cells::{FEWEST_TO_SHOW, rounded_beside, rounded_outwards};

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Census {
    /// Rows that had a target.
    pub rows: u64,
    pub rows_without_target: u64,
    pub repairs: Repairs,
    /// Rows set aside because a target was an error code.
    pub wild_targets: u64,
    pub class_counts: Vec<u64>,
    /// The weight of the rows in each class. A regression's are all in the first, once it is known to be one.
    class_weights: Vec<f64>,
    /// Whether any row has had a weight other than 1.
    pub is_weighted: bool,
    /// The weight of the rows behind the means and ranges.
    measured: f64,
    pub target_means: Vec<f64>,
    pub target_deviations: Vec<f64>,
    /// Whether each target has been below 0.
    pub negatives: Vec<bool>,
    /// The least and greatest value of each input; the wrong way round until it has had one.
    pub lows: Vec<f64>,
    pub highs: Vec<f64>,
    pub sketch: Sketch,
}

impl Census {
    pub fn new(schema: &Schema) -> Self {
        Self {
            rows: 0,
            rows_without_target: 0,
            repairs: Repairs::default(),
            wild_targets: 0,
            class_counts: Vec::new(),
            class_weights: Vec::new(),
            is_weighted: false,
            measured: 0.0,
            target_means: vec![0.0; schema.targets.len()],
            target_deviations: vec![0.0; schema.targets.len()],
            negatives: vec![false; schema.targets.len()],
            sketch: Sketch::default(),
            lows: vec![f64::MAX; schema.inputs.len()],
            highs: vec![f64::MIN; schema.inputs.len()],
        }
    }

    /// Counts a row as it arrives.
    pub fn count(&mut self, row: &[f64]) {
        self.rows += 1;
        self.is_weighted |= Schema::weight(row) != 1.0;
        self.add_to_class(Schema::class(row), 1, Schema::weight(row));
    }

    /// Takes the means and ranges of these rows alone.
    pub fn measure_afresh(&mut self, schema: &Schema, rows: &Rows) {
        Self { measured: self.measured, negatives: self.negatives, lows: self.lows, highs: self.highs, .. } =
            Self::new(schema);
        rows.iter().for_each(|row| self.measure(schema, row));
    }

    /// Adds a row that has passed the screen to the means and ranges.
    pub fn measure(&mut self, schema: &Schema, row: &[f64]) {
        self.measured += Schema::weight(row);
        let share = Schema::weight(row) / self.measured;
        for ((mean, deviation), &value) in
            self.target_means.iter_mut().zip(&mut self.target_deviations).zip(schema.target_values(row))
        {
            (*mean, *deviation) = pooled((*mean, *deviation), (value, 0.0), share);
        }
        self.negatives
            .iter_mut()
            .zip(schema.target_values(row))
            .for_each(|(any, &value)| *any |= value < 0.0);
        // A comparison with a missing cell is false, which leaves the range alone.
        for ((low, high), &cell) in self.lows.iter_mut().zip(&mut self.highs).zip(row) {
            *low = if cell < *low { cell } else { *low };
            *high = if cell > *high { cell } else { *high };
        }
    }

    fn add_to_class(&mut self, class: usize, rows: u64, weight: f64) {
        if class >= self.class_counts.len() {
            self.class_counts.resize(class + 1, 0);
            self.class_weights.resize(class + 1, 0.0);
        }
        self.class_counts[class] += rows;
        self.class_weights[class] += weight;
    }

    /// Leaves what others may see, in a model with this `encoder`.
    pub fn publish(&mut self, encoder: &Encoder) {
        for ((low, high), code) in self.lows.iter_mut().zip(&mut self.highs).zip(&encoder.codes) {
            if code.is_private() || (encoder.gives_cells && low == high) {
                (*low, *high) = (f64::MAX, f64::MIN);
            } else if encoder.gives_cells && low < high {
                (*low, *high) = rounded_outwards(*low, *high);
            }
        }
        for (mean, deviation) in
            self.target_means.iter_mut().zip(&mut self.target_deviations).filter(|_| encoder.gives_cells)
        {
            // The mean is a baseline, and so keeps a digit more.
            (*mean, *deviation) =
                (rounded_beside(*mean, *deviation / 10.0), rounded_beside(*deviation, *deviation));
        }
        // Each counter stands for several rows.
        let counters =
            (self.rows / FEWEST_TO_SHOW as u64).checked_ilog2().map_or(0, |bits| 1 << bits.min(16));
        self.sketch = self.sketch.folded(counters);
    }

    /// `classes[i]` is this census's number for the other's class `i`.
    pub fn merge(&mut self, other: &Self, classes: &[usize]) {
        self.rows += other.rows;
        self.measured += other.measured;
        self.rows_without_target += other.rows_without_target;
        self.repairs += other.repairs;
        self.sketch.merge(&other.sketch);
        self.negatives.iter_mut().zip(&other.negatives).for_each(|(any, theirs)| *any |= theirs);
        self.wild_targets += other.wild_targets;
        self.is_weighted |= other.is_weighted;
        for (&class, (&rows, &weight)) in
            classes.iter().zip(other.class_counts.iter().zip(&other.class_weights))
        {
            self.add_to_class(class, rows, weight);
        }
        let share = other.measured / self.measured.max(f64::MIN_POSITIVE);
        let theirs = other.target_means.iter().copied().zip(other.target_deviations.iter().copied());
        for ((mean, deviation), theirs) in
            self.target_means.iter_mut().zip(&mut self.target_deviations).zip(theirs)
        {
            (*mean, *deviation) = pooled((*mean, *deviation), theirs, share);
        }
        self.lows.iter_mut().zip(&other.lows).for_each(|(low, theirs)| *low = low.min(*theirs));
        self.highs.iter_mut().zip(&other.highs).for_each(|(high, theirs)| *high = high.max(*theirs));
    }

    /// The share of the weight in each of the first `classes` classes, but for what is `withheld`.
    pub fn frequencies(&self, classes: usize, withheld: &[f64]) -> Vec<f64> {
        let of = |weights: &[f64], class: usize| weights.get(class).copied().unwrap_or(0.0);
        let weights =
            (0..classes).map(|class| (of(&self.class_weights, class) - of(withheld, class)).max(0.0));
        let total = weights.clone().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.map(|weight| weight / total).collect()
    }

    /// The mean weight of a row.
    pub fn mean_weight(&self) -> f64 {
        if self.is_weighted { self.class_weights.iter().sum::<f64>() / self.rows.max(1) as f64 } else { 1.0 }
    }

    /// A stored row's weight over the mean.
    pub fn relative_weight(&self, row: &[f64]) -> f64 {
        Schema::weight(row) / self.mean_weight().max(f64::MIN_POSITIVE)
    }

    /// The factor that makes a class count as much as each other one, within reason.
    pub fn balancing_weight(&self, class: usize) -> f64 {
        let own = self.class_weights.get(class).map_or(1.0, |weight| weight / self.mean_weight());
        let own = if own > 0.0 { own } else { 1.0 };
        (self.rows as f64 / (self.class_counts.len().max(1) as f64 * own)).clamp(1e-3, 1e3)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.bits("rows", self.rows);
        to.bits("rows_without_target", self.rows_without_target);
        to.bits("filled", self.repairs.filled);
        to.bits("clipped", self.repairs.clipped);
        to.bits("unseen", self.repairs.unseen);
        to.bits("wild_targets", self.wild_targets);
        to.count("classes", self.class_counts.len());
        to.totals("class_counts", self.class_counts.iter().copied());
        if self.is_weighted {
            to.reals("class_weights", &self.class_weights);
        }
        to.real("measured", self.measured);
        to.reals("target_means", &self.target_means);
        to.reals("target_deviations", &self.target_deviations);
        to.counts("negatives", self.negatives.iter().map(|&any| any.into()));
        self.sketch.save(to);
        to.reals("lows", &self.lows);
        to.reals("highs", &self.highs);
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let target_means = from.reals("target_means", schema.targets.len())?;
        from.ensure("target_means", target_means.iter().all(|mean| mean.abs() < 1e301), "is out of range")?;
        let class_counts = from.totals("class_counts", from.count("classes", learner::MAX_CLASSES)?)?;
        let (is_weighted, measured) = (from.has("class_weights"), from.real("measured")?);
        let class_weights = match is_weighted {
            true => from.reals("class_weights", class_counts.len())?,
            false => class_counts.iter().map(|&count| count as f64).collect(),
        };
        let are_weights = class_weights.iter().chain([&measured]).all(|weight| (0.0..1e200).contains(weight));
        from.ensure("class_weights", are_weights, "is out of range")?;
        Ok(Self {
            rows: from.total("rows")?,
            rows_without_target: from.total("rows_without_target")?,
            repairs: Repairs {
                filled: from.total("filled")?,
                clipped: from.total("clipped")?,
                unseen: from.total("unseen")?,
            },
            wild_targets: from.total("wild_targets")?,
            measured,
            class_counts,
            class_weights,
            is_weighted,
            target_means,
            target_deviations: from.reals("target_deviations", schema.targets.len())?,
            negatives: from
                .counts("negatives", schema.targets.len(), 1)?
                .into_iter()
                .map(|any| any == 1)
                .collect(),
            sketch: Sketch::load(from)?,
            lows: from.reals("lows", schema.inputs.len())?,
            highs: from.reals("highs", schema.inputs.len())?,
        })
    }
}

/// The mean and deviation of two groups together, of which the second has this `share` of the rows.
fn pooled(first: (f64, f64), second: (f64, f64), share: f64) -> (f64, f64) {
    let gap = (second.0 - first.0).clamp(-1e150, 1e150);
    let variance = (1.0 - share) * (first.1.min(1e150).powi(2) + share * gap * gap)
        + share * second.1.min(1e150).powi(2);
    (if share == 1.0 { second.0 } else { first.0 + share * (second.0 - first.0) }, variance.sqrt())
}
