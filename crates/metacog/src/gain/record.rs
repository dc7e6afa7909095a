//! The latest predictions that were made before their rows were learnt.

use std::collections::VecDeque;

use learner::gain::shortfall;
use learner::{Error, HeldOut, Reader, Shape, Target, Task, Writer};

/// A queue of outputs, each followed by its class or target values.
#[derive(Debug, Clone)]
pub(super) struct Record {
    task: Task,
    outputs: usize,
    capacity: usize,
    values: VecDeque<f64>,
}

impl Record {
    pub fn new(shape: Shape, capacity: usize) -> Self {
        let mut record = Self { task: shape.task, outputs: shape.outputs, capacity, values: VecDeque::new() };
        record.values.reserve_exact(capacity * record.stride());
        record
    }

    fn stride(&self) -> usize {
        self.outputs + if self.task == Task::Classify { 1 } else { self.outputs }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.stride()
    }

    pub fn push(&mut self, outputs: &[f64], y: Target<'_>) {
        self.keep_latest(self.capacity - 1);
        self.values.extend(outputs);
        match y {
            Target::Class(class) => self.values.push_back(class as f64),
            Target::Values(values) => self.values.extend(values),
        }
    }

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
    pub fn mean_loss(&self) -> f64 {
        let mut total = 0.0;
        self.each(|outputs, y| total += shortfall(y, outputs));
        total / self.len().max(1) as f64
    }

    pub fn held_out(&self) -> HeldOut {
        let mut held_out = HeldOut::default();
        self.each(|outputs, y| {
            held_out.outputs.extend(&*outputs);
            held_out.targets.extend((0..self.outputs).map(|output| y.coded(output)));
        });
        held_out
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.count("count", self.len());
        to.reals("entries", &Vec::from_iter(self.values.iter().copied()));
    }

    pub fn load(from: &Reader<'_>, shape: Shape, capacity: usize) -> Result<Self, Error> {
        let mut record = Self::new(shape, capacity);
        record.values.extend(from.reals("entries", from.count("count", capacity)? * record.stride())?);
        Ok(record)
    }
}
