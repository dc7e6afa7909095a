//! From values to pixels, and where the ticks go.

use jiff::civil::Date;

use pipeline::text::{moment, rounded};

const DAY: f64 = 86_400.0;

#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    /// The pixels at which `low` and `high` are drawn.
    pub pixels: (f64, f64),
}

impl Axis {
    /// An axis that holds all the finite `values`, with `margin` of their range to spare at each end.
    pub fn around(values: impl Iterator<Item = f64>, margin: f64) -> Self {
        let values = values.filter(|value| value.is_finite()).map(|value| value.clamp(-1e300, 1e300));
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low, high) };
        let flat = high - low <= 1e-14 * high.abs() + 1e-300;
        let spare = if flat { (0.1 * high.abs()).max(1.0) } else { margin * (high - low) };
        Self { low: low - spare, high: high + spare, pixels: (0.0, 1.0) }
    }

    /// Values off the axis are drawn at its ends.
    pub fn pixel(self, value: f64) -> f64 {
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        self.pixels.0 + share * (self.pixels.1 - self.pixels.0)
    }

    /// At most about `most` round values at least `least` apart, with their labels.
    pub fn ticks(self, most: f64, least: f64) -> Vec<(f64, String)> {
        let step = round_step(((self.high - self.low) / most).max(least));
        self.multiples(step).map(|value| (value, rounded(value, step))).collect()
    }

    /// Ticks for an axis of seconds since 1970: at round hours, days, months or years.
    pub fn time_ticks(self, most: f64) -> Vec<(f64, String)> {
        let wanted = (self.high - self.low) / most;
        let steps = [
            1.0,
            5.0,
            15.0,
            60.0,
            300.0,
            900.0,
            3600.0,
            10_800.0,
            21_600.0,
            DAY,
            2.0 * DAY,
            7.0 * DAY,
            14.0 * DAY,
        ];
        if let Some(step) = steps.into_iter().find(|&step| step >= wanted) {
            return self.multiples(step).map(|time| (time, moment(time, step))).collect();
        }
        const MONTH: f64 = 30.436_875 * DAY;
        let months = [1.0, 2.0, 3.0, 6.0].into_iter().find(|months| months * MONTH >= wanted);
        let months = months.unwrap_or(12.0 * round_step((wanted / MONTH / 12.0).max(1.0)));
        let since_year_0 = |time: f64| time / MONTH + 1970.0 * 12.0;
        let calendar =
            Self { low: since_year_0(self.low) - 1.0, high: since_year_0(self.high) + 1.0, ..self };
        let tick = |month: f64| {
            let date = Date::new((month / 12.0).floor() as i16, month.rem_euclid(12.0) as i8 + 1, 1).ok()?;
            let time = date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64();
            let label = date.strftime(if months < 12.0 { "%Y-%m" } else { "%Y" }).to_string();
            (self.low..=self.high).contains(&time).then_some((time, label))
        };
        calendar.multiples(months).filter_map(tick).collect()
    }

    fn multiples(self, step: f64) -> impl Iterator<Item = f64> {
        let first = (self.low / step - 1e-9).ceil();
        (0..40)
            .map(move |tick| (first + f64::from(tick)) * step)
            .take_while(move |&at| at <= self.high + 1e-9 * step)
    }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `wanted`.
fn round_step(wanted: f64) -> f64 {
    let power = 10f64.powf(wanted.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|digit| digit * power)
        .find(|&step| step >= wanted)
        .unwrap_or(10.0 * power)
}
