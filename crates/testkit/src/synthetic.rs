//! Synthetic problems from the literature. The same seed gives the same rows.
//!
//! `noise` is the standard deviation of normal noise on the target.

use std::f64::consts::{FRAC_PI_3, PI};

use learner::{Random, Task};

use crate::data::Dataset;

/// `sin‖x‖ / ‖x‖`, with two inputs uniform in ±10.
pub fn sinc(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |_, random| {
        let x = uniform(2, -10.0, 10.0, random);
        let radius = x[0].hypot(x[1]).max(f64::MIN_POSITIVE);
        (x, radius.sin() / radius)
    })
}

/// Friedman (1991): `10 sin πx₁x₂ + 20(x₃ − ½)² + 10x₄ + 5x₅`, with ten inputs uniform in [0, 1].
/// The usual noise is 1.
pub fn friedman(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |_, random| {
        let x = uniform(10, 0.0, 1.0, random);
        let y = 10.0 * (PI * x[0] * x[1]).sin() + 20.0 * (x[2] - 0.5).powi(2) + 10.0 * x[3] + 5.0 * x[4];
        (x, y)
    })
}

/// The Hermite function `1.1(1 − x + 2x²) exp(−x²/2)`, with `x` uniform in ±4.
pub fn hermite(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |_, random| hermite_row(random.between(-4.0, 4.0)))
}

/// [`hermite`] at evenly spaced points, without noise.
pub fn hermite_grid(rows: usize) -> Dataset {
    regression(rows, 0.0, 0, |row, _| hermite_row(8.0 * row as f64 / (rows.max(2) - 1) as f64 - 4.0))
}

fn hermite_row(x: f64) -> (Vec<f64>, f64) {
    (vec![x], 1.1 * (1.0 - x + 2.0 * x * x) * (-x * x / 2.0).exp())
}

/// `sin 3x₁ cos 2x₂`, with two inputs uniform in ±1.
pub fn ripple(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |_, random| {
        let x = uniform(2, -1.0, 1.0, random);
        let y = (3.0 * x[0]).sin() * (2.0 * x[1]).cos();
        (x, y)
    })
}

/// Drift in the inputs: `sin 3x₁ cos 3x₂` on a cloud that moves a sixth of a turn every 1,000 rows.
pub fn moving(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |row, random| {
        let (sin, cos) = ((row / 1000) as f64 * FRAC_PI_3).sin_cos();
        let x = [cos, sin].map(|centre| 1.5 * centre + 0.4 * random.normal());
        (x.to_vec(), (3.0 * x[0]).sin() * (3.0 * x[1]).cos())
    })
}

/// Drift in the function: `sin 2x₁ cos x₂` for the first half of the rows, then `cos x₁ sin 2x₂`.
/// The inputs are standard normal.
pub fn flip(rows: usize, noise: f64, seed: u64) -> Dataset {
    regression(rows, noise, seed, |row, random| {
        let x = vec![random.normal(), random.normal()];
        let (fast, slow) = if row < rows / 2 { (x[0], x[1]) } else { (x[1], x[0]) };
        (x, (2.0 * fast).sin() * slow.cos())
    })
}

/// Classes that take turns, each a normal cloud of deviation `spread` about a centre uniform in ±1.5.
pub fn blobs(rows: usize, inputs: usize, classes: usize, spread: f64, seed: u64) -> Dataset {
    let mut random = Random::new(seed);
    let centres: Vec<_> = (0..classes).map(|_| uniform(inputs, -1.5, 1.5, &mut random)).collect();
    let rows = centres.iter().enumerate().cycle().take(rows).map(|(class, centre)| {
        (centre.iter().map(|centre| centre + spread * random.normal()).collect(), class as f64)
    });
    Dataset::new(Task::Classify, rows)
}

/// The Mackey-Glass series `x′ = 0.2 x(t−17) / (1 + x(t−17)¹⁰) − 0.1 x` at t = 0, 1, …, from x(0) = 1.2
/// and 0 before. Fourth-order Runge-Kutta with step 0.1, and cubic interpolation of the delayed value.
pub fn mackey_glass(length: usize) -> Vec<f64> {
    const STEPS: usize = 10;
    const STEP: f64 = 0.1;
    let slope = |x: f64, delayed: f64| 0.2 * feedback(delayed) - 0.1 * x;
    let mut x = 1.2;
    // The value at the start, middle and end of each step.
    let mut history: Vec<[f64; 3]> = Vec::new();
    for step in 0..length * STEPS {
        let [start, middle, end] = step.checked_sub(17 * STEPS).map_or([0.0; 3], |past| history[past]);
        let k1 = slope(x, start);
        let k2 = slope(x + STEP / 2.0 * k1, middle);
        let k3 = slope(x + STEP / 2.0 * k2, middle);
        let k4 = slope(x + STEP * k3, end);
        let next = x + STEP / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4);
        history.push([x, (x + next) / 2.0 + STEP / 8.0 * (k1 - slope(next, end)), next]);
        x = next;
    }
    history.iter().step_by(STEPS).map(|values| values[0]).collect()
}

/// The same system as Liang, Huang, Saratchandran and Sundararajan (2006) step it: by the trapezoidal
/// rule with step 1, after a history of 0.3. Their task is `lagged(series, &[50, 56, 62, 68])`.
pub fn mackey_glass_trapezoidal(length: usize) -> Vec<f64> {
    let mut x = vec![0.3; 18];
    for t in 17..17 + length {
        x.push((1.9 * x[t] + 0.2 * (feedback(x[t - 16]) + feedback(x[t - 17]))) / 2.1);
    }
    x.split_off(18)
}

fn feedback(delayed: f64) -> f64 {
    delayed / (1.0 + delayed.powi(10))
}

/// One row for each `t` from the longest lag on: the target is `series[t]`, and the inputs `series[t − lag]`.
pub fn lagged(series: &[f64], lags: &[usize]) -> Dataset {
    let times = lags.iter().copied().max().unwrap_or(0)..series.len();
    Dataset::new(Task::Regress, times.map(|t| (lags.iter().map(|lag| series[t - lag]).collect(), series[t])))
}

fn uniform(inputs: usize, low: f64, high: f64, random: &mut Random) -> Vec<f64> {
    (0..inputs).map(|_| random.between(low, high)).collect()
}

fn regression(
    rows: usize,
    noise: f64,
    seed: u64,
    clean: impl Fn(usize, &mut Random) -> (Vec<f64>, f64),
) -> Dataset {
    let mut random = Random::new(seed);
    let rows = (0..rows).map(|row| {
        let (x, y) = clean(row, &mut random);
        (x, y + noise * random.normal())
    });
    Dataset::new(Task::Regress, rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mackey_glass_decays_until_the_delay_has_passed_and_then_stays_on_its_attractor() {
        let series = mackey_glass(3000);
        assert!((0..=17).all(|t| (series[t] - 1.2 * (-0.1 * t as f64).exp()).abs() < 1e-9));
        assert!(series[200..].iter().all(|x| (0.4..1.35).contains(x)));
    }

    #[test]
    fn the_trapezoidal_series_starts_with_its_known_values() {
        let known = [0.32857109, 0.35442113, 0.37780925];
        assert!(mackey_glass_trapezoidal(3).iter().zip(known).all(|(x, known)| (x - known).abs() < 1e-8));
    }

    #[test]
    fn lags_count_back_from_the_target() {
        let rows = lagged(&[0.0, 1.0, 2.0, 3.0, 4.0], &[3, 1]);
        assert_eq!((rows.x, rows.y), (vec![vec![0.0, 2.0], vec![1.0, 3.0]], vec![3.0, 4.0]));
    }
}
