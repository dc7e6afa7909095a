//! The latest predictions that were made before their rows were learnt.

use alloc::collections::VecDeque;

use learner::gain::shortfall;
#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, HeldOut, Reader, Shape, Target, Task, Writer};

/// A queue of outputs, each followed by its class or target values. It drops its oldest when full.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    task: Task,
    outputs: usize,
    capacity: usize,
    values: VecDeque<f64>,
}

impl Predictions {
    /// An empty queue for up to `capacity` predictions, and at least one. It allocates no more later.
    pub fn new(shape: Shape, capacity: usize) -> Self {
        let capacity = capacity.max(1);
        let mut queue = Self { task: shape.task, outputs: shape.outputs, capacity, values: VecDeque::new() };
        queue.values.reserve_exact(capacity * queue.stride());
        queue
    }

    fn stride(&self) -> usize {
        self.outputs + if self.task == Task::Classify { 1 } else { self.outputs.max(1) }
    }

    /// The number of predictions.
    pub fn len(&self) -> usize {
        self.values.len() / self.stride()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The number of outputs in each.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// Adds what was predicted for a row, unless it is for another task or other outputs than the queue has.
    pub fn push(&mut self, outputs: &[f64], y: Target<'_>) {
        let fits =
            y.task() == self.task && !matches!(y, Target::Values(values) if values.len() != self.outputs);
        if outputs.len() != self.outputs || !fits {
            return;
        }
        self.keep_latest(self.capacity - 1);
        self.values.extend(outputs);
        match y {
            Target::Class(class) => self.values.push_back(class as f64),
            Target::Values(values) => self.values.extend(values),
        }
    }

    /// Drops all but the latest `count`.
    pub fn keep_latest(&mut self, count: usize) {
        self.values.drain(..self.len().saturating_sub(count) * self.stride());
    }

    fn each(&self, mut visit: impl FnMut(&mut [f64], Target<'_>)) {
        for entry in Vec::from_iter(self.values.iter().copied()).chunks_mut(self.stride()) {
            let (outputs, y) = entry.split_at_mut(self.outputs);
            visit(
                outputs,
                if self.task == Task::Classify { Target::Class(y[0] as usize) } else { Target::Values(y) },
            );
        }
    }

    /// The same predictions for more classes, which each gets its lowest score for.
    pub fn widened(&self, shape: Shape, capacity: usize) -> Self {
        let (mut wider, mut scores) = (Self::new(shape, capacity), Vec::new());
        self.each(|outputs, y| {
            outputs.clone_into(&mut scores);
            scores.resize(shape.outputs, outputs.iter().copied().fold(-1.0, f64::min));
            wider.push(&scores, y);
        });
        wider
    }

    /// The loss to expect of a new row.
    pub(crate) fn mean_loss(&self) -> f64 {
        let mut total = 0.0;
        self.each(|outputs, y| total += shortfall(y, outputs));
        total / self.len().max(1) as f64
    }

    /// The predictions, oldest first, with their coded targets.
    pub fn held_out(&self) -> HeldOut {
        let mut held_out = HeldOut::default();
        self.each(|outputs, y| {
            held_out.outputs.extend(&*outputs);
            held_out.targets.extend((0..self.outputs).map(|output| y.coded(output)));
        });
        held_out
    }

    /// Writes the queue.
    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("count", self.len());
        to.reals("entries", &Vec::from_iter(self.values.iter().copied()));
    }

    /// Reads what [`Predictions::save`] wrote.
    pub fn load(from: &Reader<'_>, shape: Shape, capacity: usize) -> Result<Self, Error> {
        let mut queue = Self::new(shape, capacity);
        queue.values.extend(from.reals("entries", from.count("count", capacity)? * queue.stride())?);
        Ok(queue)
    }
}
