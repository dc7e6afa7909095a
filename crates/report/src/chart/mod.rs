//! Small charts as SVG, which stand alone or go inside a page.
//!
//! ```
//! # mod seqcog { pub use {pipeline::*, report::*}; }
//! use seqcog::chart::{Chart, Layer};
//!
//! let svg = Chart::new("Demand")
//!     .labels("day", "MW")
//!     .with(Layer::band([(2.0, 4.0, 4.0), (3.0, 3.0, 6.0)]).named("90% interval").colour(1))
//!     .with(Layer::line([(0.0, 3.0), (1.0, 5.0), (2.0, 4.0)]).named("observed"))
//!     .with(Layer::markers([2.0]).named("today"))
//!     .to_svg();
//! assert!(svg.starts_with("<svg") && svg.contains("90% interval"));
//! ```

mod alarms;
mod axis;
mod map;
mod trace;

pub use alarms::Alarms;
use axis::Axis;
pub use map::map_to_svg;
use pipeline::text::{markup, shortened};
pub use trace::Trace;

/// Colours that most colour-blind readers can tell apart, after Okabe and Ito.
const PALETTE: [&str; 8] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31"];
/// The width of an average character, in pixels.
const CHARACTER: f64 = 6.6;

/// The colour of that number, as CSS. They repeat after eight.
pub fn colour(number: usize) -> &'static str {
    PALETTE[number % PALETTE.len()]
}

/// One series of a chart. A value that is not finite leaves a gap.
#[derive(Debug, Clone)]
pub struct Layer {
    mark: Mark,
    /// x, then the low and the high y.
    points: Vec<[f64; 3]>,
    name: String,
    colour: &'static str,
    dashed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mark {
    Line,
    Band,
    Dots,
    Markers,
}

impl Layer {
    /// A line through `(x, y)` in order of x. However many there are, it keeps a few for each pixel.
    pub fn line(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(Mark::Line, points.into_iter().map(|(x, y)| [x, y, y]))
    }

    /// A shaded band through `(x, low, high)` in order of x.
    pub fn band(points: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        Self::new(Mark::Band, points.into_iter().map(Into::into))
    }

    /// A dot at each `(x, y)`.
    pub fn dots(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { mark: Mark::Dots, ..Self::line(points) }
    }

    /// A dashed upright line at each x.
    pub fn markers(xs: impl IntoIterator<Item = f64>) -> Self {
        Self::new(Mark::Markers, xs.into_iter().map(|x| [x, f64::NAN, f64::NAN])).grey().dashed()
    }

    fn new(mark: Mark, points: impl Iterator<Item = [f64; 3]>) -> Self {
        Self { mark, points: points.collect(), name: String::new(), colour: PALETTE[0], dashed: false }
    }

    /// Puts it in the legend.
    pub fn named(self, name: &str) -> Self {
        Self { name: shortened(name, 32), ..self }
    }

    /// Draws it in [`colour`] `number`.
    pub fn colour(self, number: usize) -> Self {
        Self { colour: colour(number), ..self }
    }

    /// Draws it in grey, as background.
    pub fn grey(self) -> Self {
        Self { colour: "#858c96", ..self }
    }

    /// Dashes a line.
    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }

    fn style(&self) -> String {
        let (colour, dashes) = (self.colour, if self.dashed { r#" stroke-dasharray="5 4""# } else { "" });
        match self.mark {
            Mark::Band => format!(r#"fill="{colour}" fill-opacity=".3""#),
            Mark::Dots => {
                let (size, opacity) = if self.points.len() > 100 { (4, 0.35) } else { (7, 0.8) };
                format!(
                    r#"stroke="{colour}" stroke-width="{size}" stroke-opacity="{opacity}" stroke-linecap="round""#
                )
            }
            Mark::Markers => format!(r#"stroke="{colour}"{dashes}"#),
            Mark::Line => {
                format!(r#"fill="none" stroke="{colour}" stroke-width="1.7" stroke-linejoin="round"{dashes}"#)
            }
        }
    }

    fn svg(&self, x: Axis, y: Axis) -> String {
        let runs = self.points.split(|point| point.iter().any(|value| !value.is_finite()));
        let runs = runs.filter(|run| !run.is_empty());
        let place = |point: &[f64; 3]| [x.pixel(point[0]), y.pixel(point[1]), y.pixel(point[2])];
        let paths: Vec<String> = match self.mark {
            Mark::Markers => {
                let xs = self.points.iter().filter(|point| point[0].is_finite());
                let mut xs: Vec<_> = xs.map(|point| x.pixel(point[0]).round()).collect();
                xs.dedup();
                xs.iter().map(|x| format!("M{x} {}V{}", y.pixels.0, y.pixels.1)).collect()
            }
            Mark::Dots => runs.flatten().map(place).map(|[x, y, _]| format!("M{x:.1} {y:.1}h0")).collect(),
            Mark::Line | Mark::Band => {
                vec![runs.map(|run| outline(&run.iter().map(place).collect::<Vec<_>>(), self.mark)).collect()]
            }
        };
        let paths: String = paths.iter().map(|path| format!(r#"<path d="{path}"/>"#)).collect();
        format!("<g {}>{paths}</g>", self.style())
    }
}

/// The path of an unbroken line or band. Of many points in one column of pixels, only the extremes show.
fn outline(pixels: &[[f64; 3]], mark: Mark) -> String {
    let mut kept = Vec::new();
    for column in pixels.chunk_by(|a, b| a[0].floor() == b[0].floor()) {
        let ys = column.iter().flat_map(|point| [point[1], point[2]]);
        let (x, bottom, top) = (column[0][0], ys.clone().fold(0.0, f64::max), ys.fold(f64::MAX, f64::min));
        match (column.len(), mark) {
            (..=4, _) => kept.extend(column),
            (_, Mark::Band) => kept.push([x, bottom, top]),
            (count, _) => kept.extend([column[0], [x, bottom, bottom], [x, top, top], column[count - 1]]),
        }
    }
    let back =
        kept.iter().rev().filter(|_| mark == Mark::Band || kept.len() == 1).map(|[x, _, top]| (x, top));
    let points = kept.iter().map(|[x, bottom, _]| (x, bottom)).chain(back);
    format!("M{}", points.map(|(x, y)| format!("{x:.1} {y:.1}")).collect::<Vec<_>>().join(" "))
}

/// Layers over one pair of axes, drawn in the order given.
#[derive(Debug, Clone)]
pub struct Chart {
    title: String,
    labels: (String, String),
    size: (f64, f64),
    y_range: Option<(f64, f64)>,
    times: bool,
    y_ticks: bool,
    layers: Vec<Layer>,
}

impl Chart {
    /// An empty chart of 800 by 320 pixels.
    pub fn new(title: &str) -> Self {
        let (title, labels, size) = (title.to_owned(), Default::default(), (800.0, 320.0));
        Self { title, labels, size, y_range: None, times: false, y_ticks: true, layers: Vec::new() }
    }

    /// Sets the width and height in pixels.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: (width.max(100).into(), height.max(60).into()), ..self }
    }

    /// Names the axes.
    pub fn labels(self, x: &str, y: &str) -> Self {
        Self { labels: (x.to_owned(), y.to_owned()), ..self }
    }

    /// Fixes the y axis, which otherwise fits the layers.
    pub fn y_range(self, low: f64, high: f64) -> Self {
        Self { y_range: Some((low, high)), ..self }
    }

    /// Says whether x is in seconds since 1970, to be labelled with dates.
    pub fn times(self, times: bool) -> Self {
        Self { times, ..self }
    }

    /// Leaves out the y axis.
    pub fn without_y_axis(self) -> Self {
        Self { y_ticks: false, ..self }
    }

    /// Adds a layer on top.
    pub fn with(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    /// The chart as one `<svg>` element.
    pub fn to_svg(&self) -> String {
        let (width, height) = self.size;
        let points = || self.layers.iter().flat_map(|layer| &layer.points);
        let ys = || points().flat_map(|point| [point[1], point[2]]);
        let mut x = Axis::around(points().map(|point| point[0]), 0.0);
        let mut y = match self.y_range {
            Some((low, high)) => Axis::around([low, high].into_iter(), 0.0),
            None => Axis::around(ys(), 0.04),
        };
        let fitted = |text: &str, pixels: f64| shortened(text, (pixels / CHARACTER) as usize);
        let mut body =
            text(8.0, 16.0, r##"font-weight="600" fill="#1c2430""##, &fitted(&self.title, 0.9 * width - 8.0));
        let top = self.legend(if self.title.is_empty() { 0.0 } else { 20.0 }, &mut body) + 12.0;
        y.pixels = (height - if self.labels.0.is_empty() { 22.0 } else { 38.0 }, top);

        // Counts get whole ticks.
        let least = |whole: bool| f64::from(u8::from(whole));
        let whole_ys = self.y_range.is_none() && ys().all(|y| y.is_nan() || y.fract() == 0.0);
        let y_ticks = if self.y_ticks {
            y.ticks(((y.pixels.0 - top) / 32.0).max(2.0), least(whole_ys))
        } else {
            vec![]
        };
        let y_label = if self.labels.1.is_empty() { 0.0 } else { 18.0 };
        x.pixels = (12.0 + y_label + widest(&y_ticks), width - 14.0);
        let x_ticks = |room: f64| match ((x.pixels.1 - x.pixels.0) / room).max(2.0) {
            most if self.times => x.time_ticks(most),
            most => x.ticks(most, least(points().all(|point| point[0].fract() == 0.0))),
        };
        let x_ticks = x_ticks((widest(&x_ticks(80.0)) + 16.0).max(width / 10.0).max(36.0));

        let (left, right, bottom) = (x.pixels.0, x.pixels.1, y.pixels.0);
        for (value, label) in &y_ticks {
            body += &format!(r##"<path d="M{left:.1} {:.1}H{right}" stroke="#e6e9ee"/>"##, y.pixel(*value));
            body += &text(left - 5.0, y.pixel(*value) + 4.0, r#"text-anchor="end""#, label);
        }
        body += &format!(r##"<path d="M{left:.1} {bottom}H{right}" stroke="#858c96"/>"##);
        for (value, label) in &x_ticks {
            let (at, half) = (x.pixel(*value), CHARACTER * label.len() as f64 / 2.0);
            body += &format!(r##"<path d="M{at:.1} {bottom}v4" stroke="#858c96"/>"##);
            body += &text(at.max(half).min(width - half), bottom + 16.0, MIDDLE, label);
        }
        body += &text((left + right) / 2.0, height - 5.0, MIDDLE, &fitted(&self.labels.0, right - left));
        let upright = format!(r#"{MIDDLE} transform="rotate(-90)""#);
        body += &text(-(top + bottom) / 2.0, 14.0, &upright, &fitted(&self.labels.1, bottom));
        body.extend(self.layers.iter().map(|layer| layer.svg(x, y)));
        frame(width, height, &self.title, &body)
    }

    /// Draws the legend below `top`, and returns where it ends.
    fn legend(&self, mut top: f64, body: &mut String) -> f64 {
        let mut left = f64::MAX;
        for layer in self.layers.iter().filter(|layer| !layer.name.is_empty()) {
            let length = 34.0 + CHARACTER * layer.name.chars().count() as f64;
            if left + length > self.size.0 + 12.0 {
                (left, top) = (8.0, top + 17.0);
            }
            let key = match layer.mark {
                Mark::Line => "m0-5h16",
                Mark::Band => "h16v-10h-16z",
                Mark::Dots => "m8-5h0",
                Mark::Markers => "m8 2v-14",
            };
            *body += &format!(r#"<path d="M{left:.1} {top}{key}" {}/>"#, layer.style());
            *body += &text(left + 20.0, top - 1.0, "", &layer.name);
            left += length;
        }
        top
    }
}

/// Charts one above another, as one `<svg>` element.
pub fn stacked(charts: &[Chart]) -> String {
    let (mut body, mut width, mut height) = (String::new(), 0.0, 0.0);
    for chart in charts {
        body += &format!(r#"<g transform="translate(0 {height})">{}</g>"#, chart.to_svg());
        (width, height) = (chart.size.0.max(width), height + chart.size.1);
    }
    frame(width, height, charts.first().map_or("", |chart| &chart.title), &body)
}

const MIDDLE: &str = r#"text-anchor="middle""#;

fn widest(ticks: &[(f64, String)]) -> f64 {
    CHARACTER * ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0) as f64
}

fn text(x: f64, y: f64, attributes: &str, text: &str) -> String {
    match text {
        "" => String::new(),
        _ => format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, markup(text)),
    }
}

fn frame(width: f64, height: f64, title: &str, body: &str) -> String {
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{}" font-family="system-ui, sans-serif" font-size="11" fill="#4a5361"><rect width="{width}" height="{height}" fill="#fff"/>{body}</svg>"##,
        markup(title)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_line_stays_small_and_keeps_its_spike() {
        let points = (0..200_000).map(|x| (f64::from(x), f64::from(u8::from(x == 77_777))));
        let svg = Chart::new("").y_range(0.0, 1.0).with(Layer::line(points)).to_svg();
        assert!(svg.len() < 60_000);
        assert_eq!(svg.matches(" 12.0 ").count(), 1);
    }

    #[test]
    fn odd_values_leave_only_numbers_in_the_picture() {
        for values in [&[][..], &[3.0], &[f64::NAN, 1.0, f64::INFINITY], &[-1.7e308, 1.7e308], &[5e-324, 0.0]]
        {
            for times in [false, true] {
                let chart = Chart::new("<t>").times(times).with(Layer::line(values.iter().map(|&v| (v, v))));
                let svg = chart.with(Layer::markers(values.iter().copied()).named("<m>")).to_svg();
                assert!(["NaN", "inf", "<t>", "<m>"].iter().all(|word| !svg.contains(word)), "{svg}");
            }
        }
    }

    #[test]
    fn dates_fall_on_the_calendar() {
        let ticks = Axis::around([1.58e9, 1.7e9].into_iter(), 0.0).time_ticks(5.0);
        assert_eq!(ticks[0], (1_609_459_200.0, "2021".into()));
        assert_eq!(ticks.len(), 3);
    }
}
