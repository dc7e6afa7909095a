//! Targets that come later, and name their row by a key.

use std::collections::{BTreeMap, HashMap};

use learner::{Reader, Writer, best_class, require};

use super::Stream;
use crate::limits::{MAX_LABEL_BYTES, MAX_WAITING_CELLS};
use crate::text::shortened;
use crate::{Error, Prediction, Value};

/// Each kind of trouble with a key gets so many notes.
const MOST_NOTES: u64 = 5;

/// What became of a row.
#[derive(Debug, Clone, PartialEq)]
pub enum Reply {
    /// It was predicted.
    Predicted(Prediction),
    /// It brought an earlier row's target.
    Labelled {
        /// The earlier row's number in its stream, from 1.
        row: u64,
        /// The values or the probabilities that it was given then.
        prediction: Prediction,
    },
    /// It brought a target for no row that waits, and a note says so.
    Ignored,
}

/// The keys of the latest rows, whether they still wait or not.
#[derive(Default)]
pub(super) struct Keys {
    numbers: HashMap<String, u64>,
    by_number: BTreeMap<u64, String>,
    /// How often a key has been unknown, has waited twice, and has been labelled twice.
    troubles: [u64; 3],
}

impl Keys {
    fn insert(&mut self, key: &str, number: u64) -> Option<u64> {
        self.by_number.insert(number, key.into());
        self.numbers.insert(key.into(), number).inspect(|earlier| drop(self.by_number.remove(earlier)))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.text("keys", &serde_json::to_string(&self.by_number).unwrap_or_default());
        to.totals("troubles", self.troubles);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let by_number: BTreeMap<u64, String> =
            serde_json::from_str(from.text("keys")?).map_err(|error| from.damaged("keys", error))?;
        let numbers = by_number.iter().map(|(&number, key)| (key.clone(), number)).collect();
        Ok(Self { numbers, by_number, troubles: from.totals("troubles", 3)?.try_into().unwrap_or_default() })
    }
}

impl Stream {
    /// As [`Stream::step`], but a row with no target waits under its `key`, and a later row with that key and a
    /// target labels it. The later row's inputs are not read. An empty key is none.
    ///
    /// The [latest rows](crate::limits::MAX_WAITING) wait, and a checkpoint keeps them. A stream with a delay refuses.
    pub fn step_by_key(
        &mut self,
        key: &str,
        inputs: &[Value<'_>],
        targets: &[Value<'_>],
    ) -> Result<Reply, Error> {
        require::that("delay", self.options.delay, self.options.delay == 0, "0 where targets come by key")?;
        require::within("the length of a key", key.len(), 0..=MAX_LABEL_BYTES)?;
        let (key, number) = (key.trim(), self.trainer.rows_taken() + 1);
        if key.is_empty() {
            return self.step(inputs, targets).map(Reply::Predicted);
        }
        let has_target = !targets.iter().any(|target| target.is_missing());
        let prediction = match self.keys.numbers.get(key).copied() {
            Some(row) if has_target && self.held.contains_key(&row) => {
                let prediction = self.promised(row);
                return self.settle(row, targets).map(|_| Reply::Labelled { row, prediction });
            }
            Some(_) if has_target => {
                return Ok(self.ignore(2, key, "has had its target already, so this one is not learnt"));
            }
            None if has_target && inputs.iter().all(|input| input.is_missing()) => {
                return Ok(self.ignore(0, key, "is not that of a waiting row, so its target is not learnt"));
            }
            None if has_target => {
                let prediction = self.step(inputs, targets)?;
                self.remark(
                    0,
                    key,
                    "is not that of a waiting row, so this row is learnt with its own inputs",
                );
                prediction
            }
            _ => self.hold(Some(number), inputs)?,
        };
        if self.keys.insert(key, number).is_some_and(|earlier| self.forget(earlier)) {
            self.remark(1, key, "is repeated, so its target will go to the latest of its rows");
        }
        while self.keys.by_number.len()
            > self.most_waiting.min(MAX_WAITING_CELLS / self.trainer.context.schema.width())
        {
            if let Some((oldest, key)) = self.keys.by_number.pop_first() {
                self.keys.numbers.remove(&key);
                self.forget(oldest);
            }
        }
        Ok(Reply::Predicted(prediction))
    }

    /// Whether a row waits under this key.
    pub fn awaits(&self, key: &str) -> bool {
        self.keys.numbers.get(key.trim()).is_some_and(|number| self.held.contains_key(number))
    }

    /// Says whether that row was waiting.
    fn forget(&mut self, number: u64) -> bool {
        let was_waiting = self.held.remove(&number).is_some();
        self.lags.iter_mut().filter(|_| was_waiting).for_each(|lags| lags.forget(number));
        was_waiting
    }

    fn promised(&self, row: u64) -> Prediction {
        let Some(promise) = self.held.get(&row).and_then(|waiting| waiting.promise.as_ref()) else {
            return Prediction::default();
        };
        let answer = promise.opinions.answer().to_vec();
        if !promise.values.is_empty() {
            return Prediction { values: answer, ..Prediction::default() };
        }
        let class = best_class(&answer);
        Prediction {
            label: class.and_then(|class| self.labels().get(class).cloned()),
            class,
            probabilities: answer,
            ..Prediction::default()
        }
    }

    fn ignore(&mut self, trouble: usize, key: &str, what: &str) -> Reply {
        self.trainer.context.census.rows_without_target += 1;
        self.remark(trouble, key, what);
        Reply::Ignored
    }

    fn remark(&mut self, trouble: usize, key: &str, what: &str) {
        let count = &mut self.keys.troubles[trouble];
        *count += 1;
        // After the first few, ever more seldom.
        if *count <= MOST_NOTES || 10_u64.pow(count.ilog10()) == *count {
            let often =
                if *count > MOST_NOTES { format!(" ({count} such keys so far)") } else { String::new() };
            self.trainer.context.schema.notes.push(format!("the key `{}` {what}{often}", shortened(key, 60)));
        }
    }
}
