//! A stream's latest rows in order, with or without their targets.

use learner::{Reader, Writer};
use metacog::rows::Rows;

use crate::columns::schema::Schema;
use crate::limits::MAX_LAG;
use crate::{Error, Lag};

/// How many of the targets that had arrived are kept with each row.
pub(super) const PAST_TARGETS: usize = 3;

/// It keeps so many rows with targets, if they lie within so many rows and cells.
const MOST_LABELLED: usize = 5000;
const MOST_ROWS: usize = 20_000;
const MOST_CELLS: usize = 250_000;

/// What stands for a row's arrival if it has no target, and if that may yet come.
const NEVER: f64 = 0.0;
const AWAITED: f64 = -1.0;

/// Each row is a stored row, the targets that had arrived before it, and the number of the row at which its own did.
#[derive(Clone)]
pub(super) struct Log {
    rows: Rows,
    /// The inputs and the targets of a stored row.
    inputs: usize,
    targets: usize,
    /// The latest targets to arrive, the newest first.
    latest: Vec<f64>,
}

impl Log {
    pub fn new(schema: &Schema) -> Self {
        let (inputs, targets) = (schema.inputs.len(), schema.targets.len());
        let latest = vec![f64::NAN; PAST_TARGETS * targets];
        Self { rows: Rows::new(schema.width() + latest.len() + 1), inputs, targets, latest }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    fn stored_width(&self) -> usize {
        self.inputs + self.targets + 3
    }

    pub fn stored(&self, at: usize) -> &[f64] {
        &self.rows.row(at)[..self.stored_width()]
    }

    pub fn number(&self, at: usize) -> u64 {
        Schema::number(self.stored(at))
    }

    pub fn latest_number(&self) -> u64 {
        self.len().checked_sub(1).map_or(0, |at| self.number(at))
    }

    /// Where the targets are in a stored row.
    pub fn target_columns(&self) -> std::ops::Range<usize> {
        self.inputs..self.inputs + self.targets
    }

    /// The targets that had arrived before a row, which may be the one to come.
    pub fn past_targets(&self, at: usize) -> &[f64] {
        if at == self.len() {
            &self.latest
        } else {
            &self.rows.row(at)[self.stored_width()..][..self.latest.len()]
        }
    }

    fn mark(&self, at: usize) -> f64 {
        self.rows.row(at)[self.stored_width() + self.latest.len()]
    }

    /// The number of the latest row when this one's target arrived.
    pub fn arrival(&self, at: usize) -> Option<u64> {
        Some(self.mark(at) as u64).filter(|&number| number > 0)
    }

    pub fn is_awaited(&self, at: usize) -> bool {
        self.mark(at) == AWAITED
    }

    pub fn labelled(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.len()).filter(|&at| self.arrival(at).is_some())
    }

    /// An input of the row so many before `at`, whose own inputs are `now`. The first row stands for all before it.
    pub fn lagged(&self, at: usize, now: &[f64], lag: Lag) -> f64 {
        if lag.rows == 0 || at == 0 {
            now[lag.input]
        } else {
            self.rows.row(at.saturating_sub(lag.rows))[lag.input]
        }
    }

    pub fn push(&mut self, inputs: &[f64], number: u64, is_awaited: bool) {
        let (width, most) =
            (self.stored_width(), MOST_ROWS.min(MOST_CELLS / self.stored_width()).max(4 * MAX_LAG));
        // Dropping rows moves all the others, so it is seldom done.
        if self.len() >= most || self.len() > MOST_LABELLED && number.is_multiple_of(256) {
            let first =
                self.labelled().nth_back(MOST_LABELLED).map_or(0, |first| first.saturating_sub(MAX_LAG));
            let dropped = if self.len() >= most { first.max(most / 8) } else { first };
            self.rows.drop_first(dropped);
        }
        let room = self.len() + self.len() / 4 + 8;
        let row = self.rows.place(self.rows.len(), room);
        row[..inputs.len()].copy_from_slice(inputs);
        row[width - 2] = number as f64;
        row[width..][..self.latest.len()].copy_from_slice(&self.latest);
        row[width + self.latest.len()] = if is_awaited { AWAITED } else { NEVER };
    }

    /// The place of the first row with at least that number.
    pub fn place_of(&self, number: u64) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.number(middle) < number { (middle + 1, high) } else { (low, middle) };
        }
        low
    }

    /// Takes the targets of a `stored` row for the row of that `number`, or notes that none will come.
    /// Gives the row's place, if it is still here.
    pub fn settle(&mut self, number: u64, stored: Option<&[f64]>) -> Option<usize> {
        let (inputs, width, past) = (self.inputs, self.stored_width(), self.latest.len());
        if let Some(stored) = stored {
            self.latest.rotate_right(self.targets);
            self.latest[..self.targets].copy_from_slice(&stored[inputs..width - 3]);
        }
        let at = Some(self.place_of(number)).filter(|&at| at < self.len() && self.number(at) == number)?;
        let now = self.latest_number() as f64;
        let row = self.rows.place(at, 0);
        row[width + past] = stored.map_or(NEVER, |stored| {
            row[inputs..width - 3].copy_from_slice(&stored[inputs..width - 3]);
            row[width - 1] = stored[width - 1];
            now
        });
        Some(at)
    }

    pub fn widen(&mut self, count: usize) {
        self.rows.widen(self.inputs, count, f64::NAN);
        self.inputs += count;
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        let mut latest = Rows::new(self.latest.len());
        latest.push(&self.latest);
        latest.save(to, "latest");
        self.rows.save(to, "rows");
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let new = Self::new(schema);
        let (width, past) = (new.stored_width(), new.latest.len());
        let is_valid = |row: &[f64]| {
            schema.could_store(row) && Schema::class(&row[..width]) < schema.labels.len().max(1)
        };
        let latest = Rows::load(from, "latest", past, |_| true)?
            .iter()
            .next()
            .map_or(new.latest.clone(), <[f64]>::to_vec);
        Ok(Self { rows: Rows::load(from, "rows", width + past + 1, is_valid)?, latest, ..new })
    }
}
