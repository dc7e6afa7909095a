//! Marks the moments at which a learner's loss jumps. Nothing is reset on them: they are for people.

use learner::{Error, Reader, Writer};

/// The steps of the quick and the slow running mean.
const QUICK: f64 = 0.02;
const SLOW: f64 = 0.001;

/// Standard errors of the quick mean by which it must exceed the slow one.
const THRESHOLD: f64 = 6.0;

/// Without a floor, two mistakes by a learner that seldom errs would count as a jump.
const LEAST_DEVIATION: f64 = 0.2;

const QUIET_ROWS: u64 = 200;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Alarm {
    pub count: u64,
    rows: u64,
    raised: bool,
    quick: f64,
    slow: f64,
    variance: f64,
}

impl Alarm {
    pub fn observe(&mut self, loss: f64) {
        self.rows += 1;
        let deviation = self.variance.sqrt().max(LEAST_DEVIATION);
        // One wild row is not a drift.
        let gap =
            if self.rows > QUIET_ROWS { (loss - self.slow).min(5.0 * deviation) } else { loss - self.slow };
        let step = |least: f64| least.max(1.0 / self.rows as f64);
        self.quick += step(QUICK) * (self.slow + gap - self.quick);
        self.slow += step(SLOW) * gap;
        self.variance += step(SLOW) * (gap * gap - self.variance);

        let excess = self.quick - self.slow;
        let jumped = self.rows > QUIET_ROWS && excess > THRESHOLD * deviation * (QUICK / 2.0).sqrt();
        self.count += u64::from(jumped && !self.raised);
        self.raised = jumped || (self.raised && excess > 0.0);
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.bits("count", self.count);
        to.bits("rows", self.rows);
        to.flag("raised", self.raised);
        to.reals("quick_slow_variance", &[self.quick, self.slow, self.variance]);
    }

    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let means = from.reals("quick_slow_variance", 3)?;
        let (count, rows, raised) = (from.total("count")?, from.total("rows")?, from.flag("raised")?);
        Ok(Self { count, rows, raised, quick: means[0], slow: means[1], variance: means[2] })
    }
}
