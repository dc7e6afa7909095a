//! Class scores into probabilities: `π = softmax(τ f)`, with the sharpness τ fitted on predictions
//! that did not see their own rows.

use learner::{Error, HeldOut, Reader, Writer};

/// The bounds of τ, and its value before any evidence, for scores near ±1.
const SHARPNESS: (f64, f64) = (0.05, 60.0);
const PRIOR: f64 = 2.0;

/// Replaces `scores` by `softmax(sharpness · scores)`.
pub fn softmax(scores: &mut [f64], sharpness: f64) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (sharpness * (*score - top)).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

/// The τ of least log loss on `held_out`, whose rows have `classes` scores each.
///
/// As in Platt scaling, each label is softened by one imagined error in the whole set, so that a
/// small set with no mistakes does not give certainty.
pub fn fit_sharpness(held_out: &HeldOut, classes: usize) -> f64 {
    if classes < 2 || held_out.outputs.is_empty() {
        return PRIOR;
    }
    let doubt = 1.0 / (held_out.outputs.len() / classes + 2) as f64;
    let rows = || held_out.outputs.chunks(classes).zip(held_out.targets.chunks(classes));
    let label = |target: f64| if target > 0.0 { 1.0 - doubt } else { doubt / (classes - 1) as f64 };
    let observed: f64 = rows().flat_map(|(f, y)| f.iter().zip(y)).map(|(f, &y)| f * label(y)).sum();
    // The loss is convex in τ, and its slope is the expected score less the observed one.
    let (mut low, mut high) = SHARPNESS;
    for _ in 0..14 {
        let middle = (low * high).sqrt();
        let expected: f64 = rows().map(|(scores, _)| moments(scores, middle).0).sum();
        *(if expected > observed { &mut high } else { &mut low }) = middle;
    }
    (low * high).sqrt()
}

/// τ and an offset for each class's score, for `softmax(τ (scores + offsets))`: the τ of least log loss, with
/// offsets under which the mean probabilities on `held_out` are the classes' known `frequencies`.
///
/// One temperature cannot make a rare class both as rare as it is and as likely as it is where it is likely.
pub fn fit_with_offsets(held_out: &HeldOut, frequencies: &[f64]) -> (f64, Vec<f64>) {
    /// Rounds of iterative scaling (Darroch and Ratcliff 1972), and of bisection.
    const ROUNDS: usize = 12;
    let (classes, rows) = (frequencies.len(), (held_out.outputs.len() / frequencies.len().max(1)) as f64);
    let pairs = || held_out.outputs.chunks(classes.max(1)).zip(held_out.targets.chunks(classes.max(1)));
    // An imagined row of each class, which is like any other, keeps a few lucky ones from giving certainty.
    let label = |target: f64| (rows * f64::from(target > 0.0) + 1.0) / (rows + classes as f64);
    let mut seen = vec![0.0; classes];
    pairs().for_each(|(_, y)| seen.iter_mut().zip(y).for_each(|(seen, &y)| *seen += label(y) / rows));
    let observed: f64 = pairs().flat_map(|(f, y)| f.iter().zip(y)).map(|(f, &y)| f * label(y)).sum();
    // Returns the expected score, summed over the rows.
    let match_means = |sharpness: f64, wanted: &[f64], offsets: &mut [f64]| {
        let (mut expected, mut probabilities) = (0.0, vec![0.0; classes]);
        for _ in 0..ROUNDS {
            let mut means = vec![0.0; classes];
            expected = 0.0;
            for (scores, _) in pairs() {
                probabilities
                    .iter_mut()
                    .zip(scores.iter().zip(&*offsets))
                    .for_each(|(p, (f, offset))| *p = f + offset);
                softmax(&mut probabilities, sharpness);
                means.iter_mut().zip(&probabilities).for_each(|(mean, p)| *mean += p / rows);
                expected += scores.iter().zip(&probabilities).map(|(f, p)| f * p).sum::<f64>();
            }
            for (offset, (wanted, mean)) in offsets.iter_mut().zip(wanted.iter().zip(means)) {
                *offset += (wanted.max(1e-9) / mean.max(1e-30)).ln() / sharpness;
            }
        }
        expected
    };
    let ((mut low, mut high), mut offsets) = (SHARPNESS, vec![0.0; classes]);
    for _ in 0..ROUNDS {
        let middle = (low * high).sqrt();
        offsets.fill(0.0);
        *(if match_means(middle, &seen, &mut offsets) > observed { &mut high } else { &mut low }) = middle;
    }
    match_means(low, frequencies, &mut offsets);
    (low, offsets)
}

/// τ followed on a stream, by one Newton step on the log loss of each prediction.
#[derive(Debug, Clone, PartialEq)]
pub struct RunningSharpness {
    sharpness: f64,
    /// The loss's second derivative, summed over about the last 500 rows.
    curvature: f64,
}

impl Default for RunningSharpness {
    fn default() -> Self {
        Self { sharpness: PRIOR, curvature: 1.0 }
    }
}

impl RunningSharpness {
    /// Goes on from a τ that was fitted to some hundreds of rows.
    pub fn starting_at(sharpness: f64) -> Self {
        Self { sharpness, curvature: 20.0 }
    }

    /// The present τ.
    pub fn value(&self) -> f64 {
        self.sharpness
    }

    /// Learns from `scores` that were given before the true `class` was known.
    pub fn observe(&mut self, scores: &[f64], class: usize) {
        let (mean, variance) = moments(scores, self.sharpness);
        if let Some(score) = scores.get(class).filter(|_| variance.is_finite()) {
            self.curvature = 0.998 * self.curvature + variance + 0.002;
            let step = ((score - mean) / self.curvature).clamp(-0.25, 0.25);
            self.sharpness = (self.sharpness + step).clamp(SHARPNESS.0, SHARPNESS.1);
        }
    }

    /// Writes the state.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.reals("sharpness_and_curvature", &[self.sharpness, self.curvature]);
    }

    /// Reads what [`RunningSharpness::save`] wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let values = from.positives("sharpness_and_curvature", 2)?;
        Ok(Self { sharpness: values[0], curvature: values[1] })
    }
}

/// The mean and variance of the scores under their own softmax.
fn moments(scores: &[f64], sharpness: f64) -> (f64, f64) {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    let (mut total, mut first, mut second) = (0.0, 0.0, 0.0);
    for gap in scores.iter().map(|score| score - top) {
        let share = (sharpness * gap).exp();
        total += share;
        first += share * gap;
        second += share * gap * gap;
    }
    (top + first / total, (second / total - (first / total).powi(2)).max(0.0))
}

#[cfg(test)]
mod tests {
    use learner::{Random, Target};

    use super::*;

    #[test]
    fn both_fits_recover_the_sharpness_that_drew_the_labels() {
        let mut random = Random::new(1);
        let (mut held_out, mut running) = (HeldOut::default(), RunningSharpness::default());
        for _ in 0..5000 {
            let scores = [(); 3].map(|()| random.between(-1.0, 1.0));
            let odds = scores.map(|score| (4.0 * score).exp());
            let draw = random.unit() * odds.iter().sum::<f64>();
            let class = usize::from(draw > odds[0]) + usize::from(draw > odds[0] + odds[1]);
            running.observe(&scores, class);
            held_out.outputs.extend(scores);
            held_out.targets.extend((0..3).map(|output| Target::Class(class).coded(output)));
        }
        assert!((fit_sharpness(&held_out, 3) - 4.0).abs() < 0.2);
        assert!((running.value() - 4.0).abs() < 0.6);
    }

    #[test]
    fn a_few_right_answers_do_not_give_certainty() {
        let scores = [1.0, -1.0, -1.0, 1.0].repeat(4);
        let mut probabilities = [1.0, -1.0];
        softmax(&mut probabilities, fit_sharpness(&HeldOut { outputs: scores.clone(), targets: scores }, 2));
        assert!((probabilities[0] - 0.9).abs() < 1e-3, "the rule of succession gives 9 in 10");
    }
}
