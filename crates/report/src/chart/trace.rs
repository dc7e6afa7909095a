use pipeline::{Model, Stream, Task};

use super::{Chart, Layer, stacked};

const MOST_POINTS: usize = 400;

/// The fewest rows that a plotted score is taken over, where there are that many.
const SMOOTHING_ROWS: f64 = 100.0;

/// The running score and size of a stream, in a bounded number of points.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    points: Vec<Point>,
    /// Each point covers 2 to this power of rows.
    doublings: u32,
    drifts: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Point {
    last_row: u64,
    rows: u64,
    scored: f64,
    squared_errors: f64,
    units: usize,
    drifted: bool,
}

impl Trace {
    /// Notes the row that `stream` has just taken, with the error that `Prequential::add` gave for it.
    pub fn add(&mut self, stream: &Stream, error: Option<f64>) {
        self.add_counts(stream.trainer().rows_taken(), stream.units(), stream.drifts(), error);
    }

    /// The same from the numbers of rows, units and drifts so far, which may be a fleet's.
    pub fn add_counts(&mut self, rows: u64, units: usize, drifts: u64, error: Option<f64>) {
        let row = Point {
            last_row: rows,
            rows: 1,
            scored: f64::from(error.is_some()),
            squared_errors: error.map_or(0.0, |error| error * error),
            units,
            drifted: self.drifts.replace(drifts).is_some_and(|before| drifts > before),
        };
        match self.points.last_mut() {
            Some(last) if last.rows < 1 << self.doublings => *last = joined(&[*last, row]),
            _ => {
                if self.points.len() == MOST_POINTS {
                    self.points = self.points.chunks(2).map(joined).collect();
                    self.doublings += 1;
                }
                self.points.push(row);
            }
        }
    }

    /// The score, the moments of drift and the units, as one `<svg>` element. `model` gives the names.
    pub fn to_svg(&self, model: &Model) -> String {
        let classifies = model.task() == Task::Classify;
        let score_over = |span: usize| {
            (0..self.points.len()).map(move |last| {
                let stretch = joined(&self.points[last.saturating_sub(span - 1)..=last]);
                let mean = stretch.squared_errors / stretch.scored;
                (stretch.last_row as f64, if classifies { 1.0 - mean } else { mean.sqrt() })
            })
        };
        let span = (SMOOTHING_ROWS / f64::from(self.doublings).exp2()).ceil() as usize;
        let drifts = self.points.iter().filter(|point| point.drifted).map(|point| point.last_row as f64);
        let score =
            Chart::new(&format!("{}: each row predicted before it was learnt", model.targets().join(", ")))
                .labels("row", if classifies { "accuracy" } else { "RMSE" })
                .with(Layer::markers(drifts).named("drift noticed"))
                .with(Layer::line(score_over(span)).named(&format!("last {} rows", span << self.doublings)))
                .with(Layer::line(score_over(MOST_POINTS)).named("all rows so far").colour(1));
        let units = self.points.iter().map(|point| (point.last_row as f64, point.units as f64));
        let size =
            Chart::new(&format!("Size of {}", model.learner().name)).size(800, 200).labels("row", "units");
        stacked(&[score, size.with(Layer::line(units).colour(2))])
    }
}

fn joined(points: &[Point]) -> Point {
    points.iter().fold(Point::default(), |sum, next| Point {
        rows: sum.rows + next.rows,
        scored: sum.scored + next.scored,
        squared_errors: sum.squared_errors + next.squared_errors,
        drifted: sum.drifted || next.drifted,
        ..*next
    })
}
