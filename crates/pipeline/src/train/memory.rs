//! Notices when the encoder no longer suits the rows, and keeps enough rows to start again.

use learner::{Error, Random, Reader, Writer};
use metacog::rows::Rows;

use crate::columns::encoder::{CLIP, Code, Encoder};
use crate::columns::schema::Schema;
use crate::quantile::quantile;

/// The rows on which a live stream's scales are fixed, and the length of a window.
pub(crate) const WINDOW: usize = 200;

/// Older rows kept, and the most bytes that they may take.
const RESERVOIR: (usize, usize) = (800, 8_000_000);

/// Values that must differ from a constant column's constant before it is given a scale.
const WAKE_VALUES: usize = 20;

#[derive(Debug, Clone)]
pub(crate) struct Watch {
    /// The last [`WINDOW`] rows, as a ring.
    recent: Rows,
    /// A fair sample of the rows before those.
    older: Rows,
    random: Random,
    rows: u64,
    /// The row at which the present window starts. Rows that the encoder was fitted on are not watched.
    window_start: u64,
    /// Cells lost in this window, for each input and then each target.
    lost: Vec<u64>,
    /// For each constant column, how far the differing values have been from its constant.
    stirrings: Vec<(usize, Vec<f64>)>,
}

impl Watch {
    pub fn new(width: usize, encoder: &Encoder, surveyed: u64, seed: u64) -> Self {
        let (recent, older, random) = (Rows::new(width), Rows::new(width), Random::new(seed));
        let mut watch =
            Self { recent, older, random, rows: 0, window_start: 0, lost: vec![], stirrings: vec![] };
        watch.follow(encoder);
        watch.window_start = surveyed;
        watch
    }

    /// Starts watching a new encoder.
    pub fn follow(&mut self, encoder: &Encoder) {
        let asleep = |(column, code): (usize, &Code)| {
            matches!(code, Code::Number(scale) if scale.spread == 0.0).then(|| (column, Vec::new()))
        };
        self.stirrings = encoder.codes.iter().enumerate().filter_map(asleep).collect();
        self.lost = vec![0; encoder.codes.len() + encoder.targets.len()];
        self.window_start = self.rows;
    }

    /// Makes room for `count` more inputs after the first `at`.
    pub fn widen(&mut self, at: usize, count: usize) {
        self.recent.widen(at, count, f64::NAN);
        self.older.widen(at, count, f64::NAN);
        self.lost.splice(at..at, vec![0; count]);
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn remember(&mut self, row: &[f64]) {
        let slot = (self.rows % WINDOW as u64) as usize;
        if let Some(earlier) = self.rows.checked_sub(WINDOW as u64) {
            let capacity = self.older.fitting(RESERVOIR.1, RESERVOIR.0);
            if let Some(kept) = self.random.reservoir_slot(earlier, capacity) {
                self.older.put(kept, self.recent.row(slot));
            }
        }
        self.recent.put(slot, row);
        self.rows += 1;
    }

    pub fn latest(&self) -> Option<&[f64]> {
        Some(self.recent.row((self.rows.checked_sub(1)? % WINDOW as u64) as usize))
    }

    /// Every row kept, ending with the latest in their order.
    pub fn remembered(&self) -> Rows {
        let mut rows = self.older.clone();
        let oldest = if self.recent.len() < WINDOW { 0 } else { (self.rows % WINDOW as u64) as usize };
        (0..self.recent.len()).for_each(|age| rows.push(self.recent.row((oldest + age) % WINDOW)));
        rows
    }

    /// Gives a scale to a column that has begun to vary, and returns it. The earlier rows were fed
    /// as 0, which they are under any scale, so nothing learnt is invalidated.
    pub fn wake(&mut self, row: &[f64], encoder: &mut Encoder) -> Vec<usize> {
        let mut woken = Vec::new();
        self.stirrings.retain_mut(|(column, distances)| {
            let Code::Number(scale) = &mut encoder.codes[*column] else { return false };
            distances.extend(Some((row[*column] - scale.centre).abs()).filter(|&distance| distance > 0.0));
            if distances.len() >= WAKE_VALUES {
                scale.spread = 1.5 * quantile(distances, 0.5);
                woken.push(*column);
            }
            distances.len() < WAKE_VALUES
        });
        woken
    }

    /// Counts the row's lost cells. At the end of a window, returns the columns that lost over 5%.
    ///
    /// Starting again forgets most of what was learnt, so the window lengthens with the stream.
    pub fn stale_columns(&mut self, row: &[f64], encoder: &Encoder) -> Vec<usize> {
        let Some(watched @ 1..) = self.rows.checked_sub(self.window_start) else { return Vec::new() };
        for (column, lost) in self.lost.iter_mut().enumerate() {
            *lost += u64::from(loses(encoder, column, row));
        }
        if watched < (WINDOW as u64).max(self.rows / 20) {
            return Vec::new();
        }
        let stale = (0..self.lost.len()).filter(|&column| 20 * self.lost[column] > watched).collect();
        self.lost.fill(0);
        self.window_start = self.rows;
        stale
    }

    /// Whether `new` loses far fewer of a column's recent cells than `old`. It does not if the
    /// column merely has a long tail of rare levels or wild values.
    pub fn is_mended(&self, column: usize, old: &Encoder, new: &Encoder) -> bool {
        let lost = |encoder| self.recent.iter().filter(|row| loses(encoder, column, row)).count();
        let many_levels = matches!(&old.codes.get(column), Some(Code::Category(levels)) if levels.len() > 30);
        let enough = if many_levels { WINDOW / 2 } else { WINDOW / 20 };
        lost(old) > enough && 2 * lost(new) < lost(old)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.recent.save(to, "recent");
        self.older.save(to, "older");
        self.random.save(&mut to.section("random"));
        to.bits("rows", self.rows);
        to.bits("window_start", self.window_start);
        to.totals("lost", self.lost.iter().copied());
        for (column, distances) in self.stirrings.iter().filter(|(_, distances)| !distances.is_empty()) {
            to.reals(&format!("stirrings.{column}"), distances);
        }
    }

    pub fn load(from: &Reader<'_>, schema: &Schema, encoder: &Encoder) -> Result<Self, Error> {
        let mut watch = Self::new(schema.width(), encoder, from.total("window_start")?, 0);
        watch.recent = schema.load_rows(from, "recent")?;
        watch.older = schema.load_rows(from, "older")?;
        watch.random = Random::load(&from.section("random"))?;
        watch.rows = from.total("rows")?;
        watch.lost = from.totals("lost", watch.lost.len())?;
        from.ensure(
            "recent",
            watch.recent.len() as u64 == watch.rows.min(WINDOW as u64),
            "has the wrong length",
        )?;
        for (column, distances) in &mut watch.stirrings {
            let name = format!("stirrings.{column}");
            if from.has(&name) {
                *distances = from.positives(&name, from.all_reals(&name)?.len())?;
            }
        }
        Ok(watch)
    }
}

/// `column` counts the inputs, then the targets. A target is not clipped, but a learner's thresholds
/// still assume its scale.
fn loses(encoder: &Encoder, column: usize, row: &[f64]) -> bool {
    match encoder.codes.get(column) {
        Some(Code::Number(_)) if !encoder.clip => false,
        Some(code) => code.loses(row[column]),
        None => encoder.targets[column - encoder.codes.len()].apply(row[column]).abs() > CLIP,
    }
}
