use pipeline::monitor::Verdict;

use super::{Chart, Layer};

const MOST_POINTS: usize = 1600;

/// Higher scores are drawn at this, so that the threshold stays in sight.
const HIGHEST: f64 = 5.0;

/// A monitor's scores, in a bounded number of points. Each point has the highest score of its rows.
#[derive(Debug, Clone, Default)]
pub struct Alarms {
    /// Each one's first row, and its score.
    points: Vec<(f64, f64)>,
    /// Each point covers 2 to this power of rows.
    doublings: u32,
    rows: u64,
    alarms: u64,
}

impl Alarms {
    /// Notes the verdict on the row of this number.
    pub fn add(&mut self, row: u64, verdict: &Verdict) {
        let score = verdict.score.min(HIGHEST);
        match self.points.last_mut() {
            Some((_, highest)) if !self.rows.is_multiple_of(1 << self.doublings) => {
                *highest = highest.max(score)
            }
            _ => {
                if self.points.len() == MOST_POINTS {
                    self.points =
                        self.points.chunks(2).map(|pair| (pair[0].0, pair[0].1.max(pair[1].1))).collect();
                    self.doublings += 1;
                }
                self.points.push((row as f64, score));
            }
        }
        self.rows += 1;
        self.alarms += u64::from(verdict.is_alarm());
    }

    /// The alarms, and the rows.
    pub fn counts(&self) -> (u64, u64) {
        (self.alarms, self.rows)
    }

    /// The score, the threshold and the alarms, as one `<svg>` element.
    pub fn to_svg(&self) -> String {
        let points = || self.points.iter().copied();
        Chart::new("How unlike the normal rows each row is")
            .labels("row", &format!("score, up to {HIGHEST}"))
            .with(Layer::line(points()).named("score"))
            .with(Layer::line(points().map(|(row, _)| (row, 1.0))).named("threshold").grey().dashed())
            .with(Layer::dots(points().filter(|(_, score)| *score > 1.0)).named("alarm").colour(1))
            .to_svg()
    }
}
