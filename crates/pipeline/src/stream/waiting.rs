//! Rows whose targets are being held back, with what was predicted for them.

use std::collections::VecDeque;

use learner::{Error, MAX_CLASSES, Reader, Writer};
use metacog::rows::Rows;

use crate::columns::schema::Schema;
use crate::tracking::Advice;

pub(super) struct Waiting {
    /// The row's number in the stream.
    pub arrived: u64,
    pub row: Vec<f64>,
    pub promise: Option<Promise>,
}

/// What was said about a row when it arrived.
pub(super) struct Promise {
    pub advice: Advice,
    /// That of the champion whose advice it is.
    pub generation: u64,
    /// The values, and then any spreads.
    pub values: Vec<f64>,
    pub half_widths: Vec<f64>,
}

#[derive(Default)]
pub(super) struct WaitingRows {
    queue: VecDeque<Waiting>,
    class_counts: Vec<u64>,
}

/// Whole numbers saved for each row.
const COUNTS: usize = 7;

impl WaitingRows {
    pub fn push(&mut self, waiting: Waiting) {
        let class = Schema::class(&waiting.row);
        self.class_counts.resize(self.class_counts.len().max(class + 1), 0);
        self.class_counts[class] += 1;
        self.queue.push_back(waiting);
    }

    pub fn pop_if_arrived_by(&mut self, row: u64) -> Option<Waiting> {
        let waiting = self.queue.pop_front_if(|waiting| waiting.arrived <= row)?;
        self.class_counts[Schema::class(&waiting.row)] -= 1;
        Some(waiting)
    }

    pub fn class_counts(&self) -> &[u64] {
        &self.class_counts
    }

    pub fn rows(&self, width: usize) -> Rows {
        let mut rows = Rows::new(width);
        self.queue.iter().for_each(|waiting| rows.push(&waiting.row));
        rows
    }

    /// Writes all but the [rows](WaitingRows::rows) themselves.
    pub fn save(&self, to: &mut Writer<'_>) {
        let (mut counts, mut numbers) = (Vec::new(), Vec::new());
        for Waiting { arrived, promise, .. } in &self.queue {
            counts.push(*arrived);
            counts.extend(promise.as_ref().map_or(
                [0; COUNTS - 1],
                |Promise { advice, generation, values, half_widths }| {
                    let (outputs, scores) = advice.parts();
                    numbers.extend(
                        scores
                            .iter()
                            .chain(values)
                            .chain(half_widths)
                            .map(|number| number.clamp(f64::MIN, f64::MAX)),
                    );
                    [
                        1,
                        *generation,
                        outputs as u64,
                        scores.len() as u64,
                        values.len() as u64,
                        half_widths.len() as u64,
                    ]
                },
            ));
        }
        to.totals("counts", counts);
        to.reals("numbers", &numbers);
    }

    pub fn load(from: &Reader<'_>, rows: &Rows) -> Result<Self, Error> {
        let counts = from.totals("counts", COUNTS * rows.len())?;
        let (mut numbers, mut waiting) = (from.all_reals("numbers")?.into_iter(), Self::default());
        for (row, counts) in rows.iter().zip(counts.chunks(COUNTS)) {
            let [arrived, promised, generation, outputs, lengths @ ..]: [u64; COUNTS] =
                std::array::from_fn(|at| counts[at]);
            let [scores, values, half_widths] =
                lengths.map(|length| numbers.by_ref().take(length as usize).collect::<Vec<_>>());
            let advice = Advice::from_parts((outputs as usize).min(MAX_CLASSES), scores)
                .ok_or_else(|| from.damaged("counts", "does not add up"))?;
            let promise = (promised == 1).then_some(Promise { advice, generation, values, half_widths });
            waiting.push(Waiting { arrived, row: row.to_vec(), promise });
        }
        Ok(waiting)
    }
}
