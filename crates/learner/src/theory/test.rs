//! One condition on one cell.

#[cfg(not(feature = "std"))]
use crate::prelude::*;
use serde::Serialize;

use crate::CellKind;

const DAY: f64 = 86_400.0;

/// Among rules that compete, a test that fails still fits this much, so the rule that fails fewest wins.
pub const LEAST_FIT: f64 = 0.001;

/// κ: among rules that compete, a value on an edge fits `exp(−κ)`, which is 14%. That is two deviations from the top of a bell.
pub const SHOULDER: f64 = 2.0;

/// What a test reads from its cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The number or level, or a time's seconds since 1970.
    Value,
    /// 0 for Monday, to 6.
    Weekday,
    /// 0 to 23.
    Hour,
    /// 1 to 366.
    DayOfYear,
    /// The seconds of the day's start, for a given rule that lists dates.
    Date,
}

impl Part {
    /// Every part, in the order of their numbers.
    pub const ALL: [Self; 5] = [Self::Value, Self::Weekday, Self::Hour, Self::DayOfYear, Self::Date];

    /// The parts of a cell that a learner searches for tests. A date never returns, so it is not one of them.
    pub fn searched(kind: CellKind) -> &'static [Self] {
        &Self::ALL[..if kind == CellKind::Time { Self::Date as usize } else { 1 }]
    }

    /// NaN for a blank.
    ///
    /// ```
    /// use learner::theory::Part;
    ///
    /// let last_evening_of_2024 = 1_735_675_200.0;
    /// assert_eq!(Part::ALL.map(|part| part.of(last_evening_of_2024))[1..], [1.0, 20.0, 366.0, 1_735_603_200.0]);
    /// ```
    pub fn of(self, cell: f64) -> f64 {
        let day = || (cell / DAY).floor();
        match self {
            Self::Value => cell,
            Self::Date => day() * DAY,
            Self::Weekday => (day() + 3.0).rem_euclid(7.0),
            Self::Hour => (cell.rem_euclid(DAY) / 3600.0).floor(),
            Self::DayOfYear => {
                // The calendar repeats every 400 years, and one such cycle began on 1 January 2001.
                let cycles = [(36_524.0, 3.0), (1461.0, 24.0), (365.0, 3.0)];
                let rest =
                    |day: f64, (length, most): (f64, f64)| day - length * (day / length).floor().min(most);
                cycles.into_iter().fold((day() - 11_323.0).rem_euclid(146_097.0), rest) + 1.0
            }
        }
    }
}

/// Which values an edge admits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)] // The names say it.
pub enum Side {
    AtLeast,
    Below,
    Above,
    AtMost,
}

impl Side {
    /// Every side, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::AtLeast, Self::Below, Self::Above, Self::AtMost];

    /// +1 if it admits large values, and otherwise −1.
    #[inline(always)]
    pub fn sign(self) -> f64 {
        if matches!(self, Self::AtLeast | Self::Above) { 1.0 } else { -1.0 }
    }

    /// Whether it admits the edge itself.
    #[inline(always)]
    pub fn is_closed(self) -> bool {
        matches!(self, Self::AtLeast | Self::AtMost)
    }

    /// The side that admits all other values.
    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }
}

/// The words of a test.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)] // Each variant documents its fields.
pub enum Check {
    /// `at least AT (±WIDTH)` and the like. A width of 0 is crisp.
    Edge { side: Side, at: f64, width: f64, or_blank: bool },
    /// `about CENTRE (±WIDTH)`: a bell with that deviation, which holds within one deviation.
    About { centre: f64, width: f64 },
    /// `a or b or blank`, or if `negated`, `not a nor b nor blank`. The values are levels' numbers, or plain numbers.
    Among { values: Vec<f64>, blank: bool, negated: bool },
}

/// A condition on one cell. It *holds* or not, as its words say, and *fits* by degrees.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Test {
    /// The position of the cell.
    pub input: usize,
    /// What is read from it.
    pub part: Part,
    /// What is asked of that.
    #[serde(flatten)]
    pub check: Check,
    /// The fit of the values that fit worst. It is 0 for an edge that has a width.
    pub floor: f64,
}

impl Test {
    /// What it reads from a row's cells.
    pub fn read(&self, cells: &[f64]) -> f64 {
        self.part.of(cells.get(self.input).copied().unwrap_or(f64::NAN))
    }

    /// Whether its words are true of a value, ignoring any ± on an edge.
    pub fn holds(&self, value: f64) -> bool {
        match self.check {
            Check::Edge { or_blank, .. } if value.is_nan() => or_blank,
            Check::Edge { side, at, .. } => {
                side.sign() * (value - at) > 0.0 || (side.is_closed() && value == at)
            }
            Check::About { centre, width } => (value - centre).abs() <= width,
            Check::Among { blank, negated, .. } if value.is_nan() => blank != negated,
            Check::Among { ref values, negated, .. } => values.contains(&value) != negated,
        }
    }

    /// The fit on a scorecard, where an edge is a straight ramp from `at − width` to `at + width`.
    pub fn fit(&self, value: f64) -> f64 {
        let shape = match self.check {
            _ if value.is_nan() => f64::from(self.holds(value)),
            Check::Edge { side, at, width, .. } if width > 0.0 => {
                (0.5 + 0.5 * side.sign() * (value - at) / width).clamp(0.0, 1.0)
            }
            Check::About { centre, width } => (-0.5 * ((value - centre) / width).powi(2)).exp(),
            _ => f64::from(self.holds(value)),
        };
        self.floor + (1.0 - self.floor) * shape
    }

    /// The logarithm of the fit among rules that compete, which is always finite.
    ///
    /// There an edge is the shoulder of a bell, which is full where the ramp would be: `−κ u²` with
    /// `u = max(1 ∓ (value − at) / width, 0)`. A blank that an edge or a bell does not name fits ½.
    pub fn soft_log_fit(&self, value: f64) -> f64 {
        const FARTHEST: f64 = 1e70;
        let is_graded = self.width() > 0.0;
        match self.check {
            _ if is_graded && value.is_nan() => f64::ln(if self.holds(value) { 1.0 } else { 0.5 }),
            Check::Edge { side, at, width, .. } if is_graded => {
                -SHOULDER * (1.0 - side.sign() * (value - at) / width).clamp(0.0, FARTHEST).powi(2)
            }
            Check::About { centre, width } => -0.5 * ((value - centre) / width).abs().min(FARTHEST).powi(2),
            _ if self.holds(value) => 0.0,
            _ => self.floor.max(LEAST_FIT).ln(),
        }
    }

    /// The ± of an edge or a bell, and otherwise 0.
    pub fn width(&self) -> f64 {
        match self.check {
            Check::Edge { width, .. } | Check::About { width, .. } => width,
            Check::Among { .. } => 0.0,
        }
    }
}
