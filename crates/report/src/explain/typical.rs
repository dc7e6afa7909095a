//! Rows of cells that are like the training rows, made up from the means of their clusters.

use learner::Random;
use pipeline::{Kind, Model, Value};

use super::columns::{Column, FARTHEST};

/// Each cluster gives its mean, and a row on each side of it.
const SIDES: [f64; 3] = [0.0, 1.0, -1.0];
/// Levels that no term reads are drawn from the first so many.
const LEVELS_DRAWN: usize = 256;

/// At least one row. The first few already come from all the clusters.
pub(super) fn rows<'a>(model: &Model, columns: &[Column<'a>]) -> Vec<Vec<Value<'a>>> {
    let middle = vec![0.0; columns.iter().map(|column| column.places.len()).sum()];
    let mut means: Vec<_> = model.typical_inputs().collect();
    if means.is_empty() {
        means.push(&middle);
    }
    let (mut rows, mut random) = (vec![Vec::new(); SIDES.len() * means.len()], Random::new(0));
    for column in columns {
        // Spread evenly from 0 to 1, in an order of the column's own.
        let mut draws: Vec<_> = (0..rows.len()).map(|row| (row as f64 + 0.5) / rows.len() as f64).collect();
        (1..draws.len()).for_each(|at| draws.swap(at, random.below(at + 1)));
        let cells = match column.kind {
            Kind::Text => levels(column, &means, &draws, &mut random),
            Kind::Time => {
                let times = column.times(draws.len());
                let time = |draw: &f64| times.get((draw * draws.len() as f64) as usize).copied();
                draws.iter().map(|draw| time(draw).map_or(Value::Missing, Value::Time)).collect()
            }
            Kind::Number | Kind::Unknown => numbers(column, &means, &draws),
        };
        rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
    }
    rows
}

fn levels<'a>(column: &Column<'a>, means: &[&[f64]], draws: &[f64], random: &mut Random) -> Vec<Value<'a>> {
    let others: Vec<_> = column.unflagged().take(LEVELS_DRAWN).collect();
    let level = |(&draw, mean): (&f64, &&[f64])| {
        let mut left = draw;
        let flag = column.flags.iter().find(|flag| {
            left -= flag.share(mean);
            left < 0.0
        });
        let other = || others.get(random.below(others.len().max(1))).copied();
        flag.map(|flag| flag.level).or_else(other).map_or(Value::Missing, Value::Text)
    };
    draws.iter().zip(means.iter().cycle()).map(level).collect()
}

fn numbers<'a>(column: &Column<'a>, means: &[&[f64]], draws: &[f64]) -> Vec<Value<'a>> {
    let (low, high) = column.range.unwrap_or((-FARTHEST, FARTHEST));
    let Some((place, term)) = &column.number else {
        let cell = |draw: &f64| column.range.map_or(Value::Missing, |_| (low + draw * (high - low)).into());
        return draws.iter().map(cell).collect();
    };
    // In a wide table all the means lie near the middle, so the variance that they lack is put back.
    let between = means.iter().map(|mean| mean[*place].powi(2)).sum::<f64>() / means.len() as f64;
    let within = (SIDES.len() as f64 / 2.0 * (term.deviation.powi(2) - between).max(0.0)).sqrt();
    let number = |(row, &draw): (usize, &f64)| {
        let (side, cluster) = (SIDES[row / means.len()], row % means.len());
        let mean = term.cell(term.unscale(means[cluster][*place]));
        if term.two_valued {
            return if low + draw * (high - low) < mean { high } else { low };
        }
        // Both sides stay within the range, so that they still average to the mean.
        let step = (within * term.scale).min(mean - low).min(high - mean).max(0.0);
        (mean + side * step.copysign(draws[cluster] - 0.5)).max(low).min(high)
    };
    draws.iter().enumerate().map(number).map(Value::Number).collect()
}
