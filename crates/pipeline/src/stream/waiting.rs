//! Rows whose targets have not arrived, with what was predicted for them.

use std::collections::BTreeMap;

use learner::{Error, MAX_CLASSES, Reader, Writer};
use metacog::rows::Rows;

use crate::tracking::Advice;

pub(super) struct Waiting {
    /// A stored row, or only its inputs if its targets are not known.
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
    pub opinions: Opinions,
}

/// The values or probabilities that were answered, and then those of each member of the council.
#[derive(Default)]
pub(super) struct Opinions {
    pub outputs: usize,
    pub all: Vec<f64>,
}

impl Opinions {
    pub fn answer(&self) -> &[f64] {
        &self.all[..self.outputs]
    }
}

/// By each row's number in the stream.
pub(super) type WaitingRows = BTreeMap<u64, Waiting>;

/// Whole numbers saved for each row.
const COUNTS: usize = 7;

pub(super) fn rows_of(waiting: &WaitingRows, width: usize) -> Rows {
    let mut rows = Rows::new(width);
    waiting.values().for_each(|waiting| rows.push(&waiting.row));
    rows
}

/// Writes all but the [rows](rows_of) themselves.
pub(super) fn save(waiting: &WaitingRows, to: &mut Writer<'_>) {
    let (mut counts, mut numbers, mut sizes, mut all) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (&arrived, Waiting { promise, .. }) in waiting {
        let Some(Promise { advice, generation, values, half_widths, opinions }) = promise else {
            counts.extend([arrived, 0, 0, 0, 0, 0, 0]);
            sizes.extend([0, 0]);
            continue;
        };
        let (outputs, scores) = advice.parts();
        numbers.extend(
            scores.iter().chain(values).chain(half_widths).map(|number| number.clamp(f64::MIN, f64::MAX)),
        );
        counts.extend([arrived, 1, *generation]);
        counts.extend([outputs, scores.len(), values.len(), half_widths.len()].map(|length| length as u64));
        sizes.extend([opinions.outputs, opinions.all.len()]);
        all.extend(&opinions.all);
    }
    to.totals("counts", counts);
    to.reals("numbers", &numbers);
    to.counts("opinion_sizes", sizes);
    to.reals("opinions", &all);
}

pub(super) fn load(from: &Reader<'_>, rows: &Rows) -> Result<WaitingRows, Error> {
    let counts = from.totals("counts", COUNTS * rows.len())?;
    // A checkpoint of format 1 has no opinions.
    let sizes = from.totals("opinion_sizes", 2 * rows.len()).unwrap_or(vec![0; 2 * rows.len()]);
    let mut opinions = from.all_reals("opinions").unwrap_or_default().into_iter();
    let mut numbers = from.all_reals("numbers")?.into_iter();
    let read = |((row, counts), sizes): ((&[f64], &[u64]), &[u64])| {
        let [arrived, promised, generation, outputs, lengths @ ..]: [u64; COUNTS] =
            std::array::from_fn(|at| counts[at]);
        let [scores, values, half_widths] =
            lengths.map(|length| numbers.by_ref().take(length as usize).collect::<Vec<_>>());
        let advice = Advice::from_parts((outputs as usize).min(MAX_CLASSES), scores)
            .ok_or_else(|| from.damaged("counts", "does not add up"))?;
        let all: Vec<_> = opinions.by_ref().take(sizes[1] as usize).collect();
        let opinions = Opinions { outputs: all.len().min(sizes[0] as usize), all };
        let promise =
            (promised == 1).then_some(Promise { advice, generation, values, half_widths, opinions });
        Ok((arrived, Waiting { row: row.to_vec(), promise }))
    };
    rows.iter().zip(counts.chunks(COUNTS)).zip(sizes.chunks(2)).map(read).collect()
}
