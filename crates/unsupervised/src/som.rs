//! Kohonen's self-organising map, on a square grid.
//!
//! At step t, with b the node nearest the row and K nodes in all:
//!
//! ```text
//! σ = 2.5 × 0.28^min(t/40K, 1)        hₖ = exp(−grid distance(k, b)² / 2σ²)
//! sₖ ← (1 − 4/(t + 40)) sₖ + hₖ        mₖ += (hₖ/sₖ)(x − mₖ)
//! ```
//!
//! Each node is so a running mean of the rows near it. That needs neither a rate nor the stream's length.
//!
//! ```
//! use unsupervised::som::Map;
//!
//! let rows: Vec<_> = (0..400).flat_map(|row| [f64::from(row % 20), f64::from(row / 20)]).collect();
//! let map = Map::fit(&rows, 2, 1)?;
//! assert!(map.nearest(&[7.0, 12.0])?.1 < 1.5 && map.nearest(&[7.0, 40.0])?.1 > 20.0);
//! # Ok::<(), unsupervised::learner::Error>(())
//! ```

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, MAX_INPUT, Random, Shape, require};
use linalg_core::kernels::{axpy, dot};
use linalg_core::vectorised;

/// The nodes along a side. Node k is in row `k / SIDE` and column `k % SIDE`.
pub const SIDE: usize = 10;
/// K.
pub const NODES: usize = SIDE * SIDE;
/// The nodes, and spare places that fill the last vector.
const PLACES: usize = NODES.next_multiple_of(8);

/// The starting plane is found from so many rows.
const FIRST_ROWS: usize = 1000;
/// A small table is replayed up to so many steps.
const LEAST_STEPS: usize = 60 * NODES;

/// A map of rows whose inputs are on one scale.
#[derive(Debug, Clone, PartialEq)]
pub struct Map {
    /// For each input, its value at every node.
    planes: Vec<[f64; PLACES]>,
    /// s.
    masses: [f64; PLACES],
    steps: u64,
}

fn check(x: &[f64], inputs: usize) -> Result<(), Error> {
    Shape::classifier(inputs).check_query(x, &[])?;
    x.iter().find(|value| value.abs() > MAX_INPUT).map_or(Ok(()), |&value| Err(Error::HugeValue { value }))
}

impl Map {
    /// A map that spans ±2 deviations of the two principal axes of the first `rows`, which lie one after another.
    pub fn new(rows: &[f64], inputs: usize) -> Result<Self, Error> {
        Shape::classifier(inputs).validate()?;
        require::that("rows", 0, !rows.is_empty(), "at least one")?;
        let rows = Vec::from_iter(rows.chunks(inputs).take(FIRST_ROWS));
        rows.iter().try_for_each(|x| check(x, inputs))?;
        let mut mean = vec![0.0; inputs];
        rows.iter().for_each(|x| axpy(1.0 / rows.len() as f64, x, &mut mean));
        let mut rest: Vec<_> =
            rows.iter().flat_map(|x| x.iter().zip(&mean).map(|(x, mean)| x - mean)).collect();
        let [across, down] = [(); 2].map(|()| take_principal_axis(&mut rest, inputs));
        let offset = |place: usize| 4.0 * place as f64 / (SIDE - 1) as f64 - 2.0;
        let plane = |input: usize| {
            core::array::from_fn(|node| {
                mean[input] + offset(node % SIDE) * across[input] + offset(node / SIDE) * down[input]
            })
        };
        Ok(Self { planes: (0..inputs).map(plane).collect(), masses: [1.0; PLACES], steps: 0 })
    }

    /// A map of a whole table, whose rows it learns in a random order.
    pub fn fit(rows: &[f64], inputs: usize, seed: u64) -> Result<Self, Error> {
        let (mut rows, mut random) = (Vec::from_iter(rows.chunks(inputs.max(1))), Random::new(seed));
        random.shuffle(&mut rows);
        let mut map = Self::new(&rows[..rows.len().min(FIRST_ROWS)].concat(), inputs)?;
        while map.steps < LEAST_STEPS as u64 {
            let count = if map.steps == 0 { rows.len() } else { LEAST_STEPS - map.steps as usize };
            rows.iter().take(count).try_for_each(|x| map.learn(x))?;
            random.shuffle(&mut rows);
        }
        Ok(map)
    }

    /// Draws the nearest node and its neighbours towards a row.
    pub fn learn(&mut self, x: &[f64]) -> Result<(), Error> {
        let ((best, _), step) = (self.nearest(x)?, self.steps as f64);
        let reach = 2.5 * 0.28_f64.powf((step / (40 * NODES) as f64).min(1.0));
        // The Gaussian is a product of one along the rows and one along the columns: q^(d²) = q^((d − 1)²) q^(2d − 1).
        let (near, mut bell) = ((-0.5 / (reach * reach)).exp(), [1.0; SIDE]);
        (1..SIDE).fold(near, |factor, gap| {
            bell[gap] = bell[gap - 1] * factor;
            factor * near * near
        });
        let (across, mut pulls) =
            (core::array::from_fn::<_, SIDE, _>(|column| bell[column.abs_diff(best % SIDE)]), [0.0; PLACES]);
        for (row, pulls) in pulls.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            *pulls = across.map(|across| across * bell[row.abs_diff(best / SIDE)]);
        }
        let Self { planes, masses, .. } = self;
        vectorised(
            #[inline(always)]
            || {
                for (mass, pull) in masses.iter_mut().zip(&mut pulls) {
                    // The constant keeps a node that no row comes near from having no mass.
                    *mass = (1.0 - 4.0 / (step + 40.0)) * *mass + *pull + 1e-100;
                    *pull /= *mass;
                }
                for (plane, x) in planes.iter_mut().zip(x) {
                    plane.iter_mut().zip(&pulls).for_each(|(value, pull)| *value += pull * (x - *value));
                }
            },
        );
        self.steps += 1;
        Ok(())
    }

    /// The squared distance from a row to each node.
    pub fn squared_distances(&self, x: &[f64]) -> Result<[f64; NODES], Error> {
        check(x, self.planes.len())?;
        Ok(vectorised(
            #[inline(always)]
            || {
                let mut squares = [0.0; PLACES];
                for (plane, x) in self.planes.iter().zip(x) {
                    squares.iter_mut().zip(plane).for_each(|(sum, value)| *sum += (x - value) * (x - value));
                }
                core::array::from_fn(|node| squares[node])
            },
        ))
    }

    /// The nearest node to a row, and how far it is.
    pub fn nearest(&self, x: &[f64]) -> Result<(usize, f64), Error> {
        let squares = self.squared_distances(x)?;
        // Numbers that are not negative are in the order of their bits, whose minimum is vectorised.
        let least = vectorised(
            #[inline(always)]
            || squares.iter().fold(u64::MAX, |least, square| least.min(square.to_bits())),
        );
        Ok((
            squares.iter().position(|square| square.to_bits() == least).unwrap_or(0),
            f64::from_bits(least).sqrt(),
        ))
    }

    /// For each input, its value at every node.
    pub fn planes(&self) -> impl Iterator<Item = &[f64]> {
        self.planes.iter().map(|plane| &plane[..NODES])
    }

    /// The U-matrix: each node's mean distance from those beside, above and below it.
    pub fn gaps(&self) -> Vec<f64> {
        let distance =
            |a: usize, b: usize| self.planes().map(|plane| (plane[a] - plane[b]).powi(2)).sum::<f64>().sqrt();
        let gap = |node: usize| {
            let neighbours = (0..NODES).filter(|other| {
                (other / SIDE).abs_diff(node / SIDE) + (other % SIDE).abs_diff(node % SIDE) == 1
            });
            neighbours.clone().map(|other| distance(node, other)).sum::<f64>() / neighbours.count() as f64
        };
        (0..NODES).map(gap).collect()
    }
}

/// The principal axis of centred rows, one deviation long, by power iteration. It is taken out of them.
fn take_principal_axis(rows: &mut [f64], inputs: usize) -> Vec<f64> {
    const ROUNDS: usize = 12;
    let (mut random, mut variance) = (Random::new(0), 0.0);
    let mut axis = Vec::from_iter((0..inputs).map(|_| random.normal()));
    for _ in 0..ROUNDS {
        let mut next = vec![0.0; inputs];
        rows.chunks(inputs).for_each(|x| axpy(dot(x, &axis), x, &mut next));
        let length = dot(&next, &next).sqrt();
        variance = length * inputs as f64 / rows.len() as f64;
        axis = next.iter().map(|entry| entry / length.max(f64::MIN_POSITIVE)).collect();
    }
    rows.chunks_mut(inputs).for_each(|x| axpy(-dot(x, &axis), &axis, x));
    axis.iter().map(|entry| entry * variance.sqrt()).collect()
}
