//! Kosko's bidirectional associative memory, for pairs of ±1 vectors. `true` is +1.
//!
//! Recall repeats `y = sign(x F)` and `x = sign(y B)` until nothing changes. A sum of 0 keeps the old sign.
//!
//! ```
//! use unsupervised::associative::{Bam, Storage};
//!
//! let signs = |text: &str| Vec::from_iter(text.chars().map(|sign| sign == '+'));
//! let mut memory = Bam::new(6, 4, Storage::Correlation)?;
//! memory.store(&signs("+-+-+-"), &signs("++--"))?;
//! memory.store(&signs("+++---"), &signs("+-+-"))?;
//! assert_eq!(memory.recall(&signs("-++---"))?, (signs("+++---"), signs("+-+-")));
//! # Ok::<(), unsupervised::learner::Error>(())
//! ```

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, require};
use linalg_core::LeastSquares;
use linalg_core::kernels::{add_weighted_rows, axpy};

const MOST_BITS: usize = 4096;
const MOST_ROUNDS: usize = 20;
/// The ridge of a least-squares direction, for each of its inputs.
const RIDGE: f64 = 0.125;

/// How F and B are made.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Storage {
    /// Each direction is a ridge regression. It holds about four times as many pairs.
    #[default]
    LeastSquares,
    /// `F = Σ xᵀy` and `B = Fᵀ`, as in Kosko 1988.
    Correlation,
}

/// From one side to the other.
#[derive(Debug, Clone)]
struct Direction {
    inputs: usize,
    fit: Option<LeastSquares>,
    /// A row for each input.
    weights: Vec<f64>,
}

/// A memory of pairs, either of which recalls the other though some of its signs are wrong.
#[derive(Debug, Clone)]
pub struct Bam([Direction; 2]);

impl Direction {
    fn signs(&self, bits: &[bool]) -> Result<Vec<f64>, Error> {
        if bits.len() != self.inputs {
            return Err(Error::InputLength { expected: self.inputs, found: bits.len() });
        }
        Ok(bits.iter().map(|&bit| if bit { 1.0 } else { -1.0 }).collect())
    }

    fn store(&mut self, from: &[f64], to: &[f64]) {
        match &mut self.fit {
            // Signs of the right length are never refused.
            Some(fit) => _ = fit.update(from, to, 1.0).and_then(|()| fit.weights_into(&mut self.weights)),
            None => self.weights.chunks_mut(to.len()).zip(from).for_each(|(row, &sign)| axpy(sign, to, row)),
        }
    }

    /// Says whether `to` has changed.
    fn drive(&self, from: &[f64], to: &mut [f64]) -> bool {
        let mut sums = vec![0.0; to.len()];
        add_weighted_rows(from, &self.weights, &mut sums);
        let changes = to.iter_mut().zip(sums).filter(|(sign, sum)| sum * **sign < 0.0);
        changes.map(|(sign, _)| *sign = -*sign).count() > 0
    }
}

impl Bam {
    /// An empty memory for pairs with so many signs on the left and on the right.
    pub fn new(left: usize, right: usize, storage: Storage) -> Result<Self, Error> {
        require::within("left", left, 1..=MOST_BITS)?;
        require::within("right", right, 1..=MOST_BITS)?;
        Ok(Self([(left, right), (right, left)].map(|(inputs, outputs)| {
            Direction {
                inputs,
                fit: (storage == Storage::LeastSquares)
                    .then(|| LeastSquares::new(inputs, outputs, RIDGE * inputs as f64).ok())
                    .flatten(),
                weights: vec![0.0; inputs * outputs],
            }
        })))
    }

    /// Adds a pair.
    pub fn store(&mut self, left: &[bool], right: &[bool]) -> Result<(), Error> {
        let (left, right) = (self.0[0].signs(left)?, self.0[1].signs(right)?);
        self.0[0].store(&left, &right);
        self.0[1].store(&right, &left);
        Ok(())
    }

    /// The pair that a left side leads to.
    pub fn recall(&self, left: &[bool]) -> Result<(Vec<bool>, Vec<bool>), Error> {
        settle(&self.0[0], &self.0[1], left)
    }

    /// The pair that a right side leads to.
    pub fn recall_back(&self, right: &[bool]) -> Result<(Vec<bool>, Vec<bool>), Error> {
        settle(&self.0[1], &self.0[0], right).map(|(right, left)| (left, right))
    }
}

fn settle(forth: &Direction, back: &Direction, cue: &[bool]) -> Result<(Vec<bool>, Vec<bool>), Error> {
    let (mut own, mut other) = (forth.signs(cue)?, vec![1.0; back.inputs]);
    for _ in 0..MOST_ROUNDS {
        forth.drive(&own, &mut other);
        if !back.drive(&other, &mut own) {
            break;
        }
    }
    Ok([own, other].map(|signs| signs.iter().map(|&sign| sign > 0.0).collect()).into())
}
