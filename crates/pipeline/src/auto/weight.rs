//! The Gaussians' weight in the mix, from rows that neither part had learnt.

use learner::{Error, Reader, Sample, Target, Task, Writer};

/// The weights on trial are 0, 0.1, … 1.
const STEPS: usize = 10;

/// Below this weight the Gaussians are not worth their time and bytes. Nor are they if they take under this
/// share off the loss, once there are enough rows to tell.
const LEAST_WEIGHT: f64 = 0.12;
const LEAST_GAIN: f64 = 0.01;
const ROWS_TO_TELL: f64 = 200.0;

/// No probability counts as less, so that one sure mistake does not decide.
const LEAST_PROBABILITY: f64 = 1e-6;

/// Nor does a value count as more than ten spreads off, since early spreads can be far too small.
const WORST_ROW: f64 = 100.0;

/// The loss of the mix at each weight.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Weighing {
    losses: [f64; STEPS + 1],
    rows: f64,
}

impl Weighing {
    /// Adds a row, after the earlier ones have faded by a `factor`. The parts give probabilities, or values with these `spreads`.
    pub fn observe(
        &mut self,
        [trees, gaussians]: [&[f64]; 2],
        spreads: &[f64],
        Sample { y, weight, .. }: Sample<'_>,
        factor: f64,
    ) {
        self.rows = factor * self.rows + weight;
        let losses: [f64; STEPS + 1] = std::array::from_fn(|step| {
            let mixed = |output: usize| {
                let [a, b] = [trees, gaussians].map(|outputs| outputs.get(output).copied().unwrap_or(0.0));
                a + (b - a) * step as f64 / STEPS as f64
            };
            let own = match y {
                Target::Class(class) => -mixed(class).clamp(LEAST_PROBABILITY, 1.0).ln(),
                Target::Values(values) => values
                    .iter()
                    .zip(spreads)
                    .enumerate()
                    .map(|(at, (y, spread))| ((y - mixed(at)) / spread).powi(2))
                    .sum(),
            };
            own.min(1e100)
        });
        let worst = WORST_ROW * spreads.len().max(1) as f64;
        let share = worst / losses[0].max(losses[STEPS]).max(worst);
        self.losses
            .iter_mut()
            .zip(losses)
            .for_each(|(sum, loss)| *sum = factor * *sum + weight * share * loss);
    }

    /// The posterior mean of the weight under a flat prior, or 0 if that is not worth having.
    pub fn weight(&self, task: Task) -> f64 {
        let nats = self
            .losses
            .map(|loss| if task == Task::Classify { loss } else { self.rows / 2.0 * loss.max(1e-100).ln() });
        let least = nats.into_iter().fold(f64::MAX, f64::min);
        let odds = nats.map(|nats| (least - nats).exp());
        let mean = odds.iter().enumerate().map(|(step, odds)| step as f64 * odds).sum::<f64>()
            / odds.iter().sum::<f64>();
        let gains = self.losses[mean.round() as usize] < (1.0 - LEAST_GAIN) * self.losses[0];
        let weight = mean / STEPS as f64;
        if weight >= LEAST_WEIGHT && (gains || self.rows < ROWS_TO_TELL) { weight } else { 0.0 }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("losses", &self.losses);
        to.real("rows", self.rows);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let (losses, rows) = (from.reals("losses", STEPS + 1)?, from.real("rows")?);
        from.ensure(
            "losses",
            losses.iter().chain([&rows]).all(|sum| (0.0..1e200).contains(sum)),
            "is out of range",
        )?;
        Ok(Self { losses: std::array::from_fn(|step| losses[step]), rows })
    }
}

#[test]
fn a_row_that_both_parts_are_sure_of_adds_no_loss() {
    let (mut weighing, sure) = (Weighing::default(), [1.0, 0.0]);
    weighing.observe([&sure, &sure], &[], Sample::new(&[], Target::Class(0)), 1.0);
    assert_eq!(weighing, Weighing { losses: [0.0; STEPS + 1], rows: 1.0 });
}
