//! How far a column's ordinary values reach, and which numbers look like codes.

use learner::{Error, Reader, Writer};

/// A value is a suspect if it lies this many times as far out as any ordinary one.
pub(super) const GAP: f64 = 3.0;
/// A far group with more distinct values than this is a mode of its own, and so is ordinary.
const MOST_APART: usize = 4;
/// Fewer values than this leave wide gaps by chance.
const FEWEST_VALUES: usize = 10;
/// The outermost values from which the tail's index is estimated.
const HILL_VALUES: usize = 20;
/// No tail is taken to be thinner than this index, since rare events may lie beyond a thin one.
const LEAST_INDEX: f64 = 0.3;
/// A column with fewer distinct values than this is discrete, and its values repeat as a matter of course.
const FEWEST_TO_VARY: usize = 20;
/// The negative code nearest to 0 is −9.
const BELOW_ANY_CODE: f64 = -8.0;

/// The limits of 16- and 32-bit integers, in units and in tenths, and codes of common sensors and well logs.
const CUSTOMARY: [f64; 12] = [
    32767.0,
    -32767.0,
    -32768.0,
    65535.0,
    3276.7,
    -3276.8,
    6553.5,
    2147483647.0,
    -2147483648.0,
    4294967295.0,
    -127.0,
    -999.25,
];
/// Fill values, such as 9.97e36 and the largest `f32`, are at least this in size.
pub const FILL: f64 = 1e30;

/// Whether people choose this number for a code: 99, −9, 999.9, 8888, 997, 65535 and the like.
pub(super) fn looks_like_code(value: f64) -> bool {
    let digits: Vec<_> = value.to_string().bytes().filter(u8::is_ascii_digit).collect();
    let fewest = if digits.first() == Some(&b'9') { 2 - usize::from(value < 0.0) } else { 3 };
    let repeats_a_digit =
        digits.len() >= fewest && value.abs() >= 9.0 && digits.iter().all(|&digit| digit == digits[0]);
    // Surveys count their codes down from the nines.
    let is_near_nines = value.fract() == 0.0
        && matches!(&digits[..], [nines @ .., b'7' | b'8'] if !nines.is_empty() && nines.iter().all(|&digit| digit == b'9'));
    repeats_a_digit || is_near_nines || value.abs() >= FILL || CUSTOMARY.contains(&value)
}

/// Whether no quantity takes this value by nature, so that even a column which foretells it is only a status.
pub(crate) fn is_surely_code(value: f64) -> bool {
    value.abs() >= FILL || (value < -90.0 && looks_like_code(value))
}

/// Every negative number of up to ten digits that a model takes for a code if it lies far out, in ascending order.
pub fn negative_codes() -> Vec<f64> {
    let repeated = (1..=10)
        .flat_map(|length| (1..=9).map(move |digit| f64::from(digit) * ((10_f64.powi(length) - 1.0) / 9.0)));
    let pointed =
        repeated.flat_map(|digits| (0..9).map(move |decimals| -learner::cells::decimal(digits, -decimals)));
    let near_nines = (2..=10).flat_map(|length| [2.0, 3.0].map(|short| short - 10_f64.powi(length)));
    let mut codes =
        Vec::from_iter(pointed.chain(near_nines).chain(CUSTOMARY).filter(|&code| is_surely_code(code)));
    codes.sort_by(f64::total_cmp);
    codes
}

/// The ordinary values of a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Tail {
    /// The median of the distinct values, in which a code counts once however often it comes.
    middle: f64,
    /// How far they reach below and above that. Both are 0 if it is too early to say.
    reaches: [f64; 2],
    /// γ on each side: a value lies r times as far out as the outermost with a chance of `r^(−1/γ)`.
    indices: [f64; 2],
    pub is_varied: bool,
    is_never_negative: bool,
}

impl Tail {
    /// Of a column that has no suspects.
    pub const OPEN: Self = Self {
        middle: 0.0,
        reaches: [0.0; 2],
        indices: [1.0; 2],
        is_varied: false,
        is_never_negative: false,
    };

    pub fn fit(values: Vec<f64>) -> Self {
        let (count, mut values) = (values.len(), crate::quantile::sorted(values));
        values.dedup();
        let codes = |outermost: &mut dyn Iterator<Item = &f64>| {
            outermost.take(MOST_APART).take_while(|&&value| looks_like_code(value)).count()
        };
        let values = &values[codes(&mut values.iter())..];
        let values = &values[..values.len() - codes(&mut values.iter().rev())];
        let Some(&middle) = values.get(values.len() / 2) else { return Self::OPEN };
        let (below, above) = values.split_at(values.len() / 2);
        let sides: [Vec<f64>; 2] = [
            below.iter().map(|value| middle - value).collect(),
            above.iter().skip(1).rev().map(|value| value - middle).collect(),
        ];
        // A short side must not make the ordinary distances of the other look far.
        let usual = sides
            .iter()
            .filter_map(|side| side.get(side.len() / 2))
            .fold(0.0, |most: f64, &far| most.max(far));
        let ordinary = sides.each_ref().map(|side| {
            let is_gap = |&apart: &usize| side[apart - 1] > GAP * side[apart].max(usual);
            &side[(1..side.len().min(MOST_APART + 1)).rfind(is_gap).unwrap_or(0)..]
        });
        let reach = |side: &[f64]| {
            if count < FEWEST_VALUES { 0.0 } else { side.first().map_or(usual, |far| far.max(usual)) }
        };
        let index = |side: &[f64]| hill(side).max(LEAST_INDEX) + 3.0 / values.len() as f64;
        Self {
            middle,
            reaches: ordinary.map(reach),
            indices: ordinary.map(index),
            is_varied: values.len() >= FEWEST_TO_VARY,
            is_never_negative: middle - ordinary[0].first().unwrap_or(&0.0) >= 0.0,
        }
    }

    /// The bounds beyond which a value is a suspect, if those from `real[0]` to `real[1]` are ordinary too.
    pub fn fences(&self, real: [f64; 2]) -> [f64; 2] {
        let width = |reach: f64, known: f64| if reach > 0.0 { GAP * reach.max(known) } else { f64::INFINITY };
        let low = self.middle - width(self.reaches[0], self.middle - real[0]);
        let high = self.middle + width(self.reaches[1], real[1] - self.middle);
        [if self.is_never_negative && real[0] >= 0.0 { low.max(BELOW_ANY_CODE) } else { low }, high]
    }

    /// −ln of the chance that an ordinary value lies this far out.
    pub fn surprise(&self, value: f64) -> f64 {
        let side = usize::from(value > self.middle);
        let ratio =
            if self.reaches[side] > 0.0 { (value - self.middle).abs() / self.reaches[side] } else { 1.0 };
        ratio.max(1.0).ln() / self.indices[side]
    }

    pub fn has_foreign_sign(&self, value: f64) -> bool {
        self.is_never_negative && value < 0.0
    }

    /// Whether two far values lie on one side with no gap between them.
    pub fn are_neighbours(&self, a: f64, b: f64) -> bool {
        (1.0 / GAP..GAP).contains(&((a - self.middle) / (b - self.middle)))
    }

    pub fn save(tails: &[Self], to: &mut Writer<'_>) {
        let numbers = |tail: &Self| {
            let Self { middle, reaches: [below, above], indices: [low, high], is_varied, is_never_negative } =
                *tail;
            [middle, below, above, low, high, is_varied.into(), is_never_negative.into()]
        };
        to.reals("tails", &tails.iter().flat_map(numbers).collect::<Vec<_>>());
    }

    pub fn load(from: &Reader<'_>, count: usize) -> Result<Vec<Self>, Error> {
        let tail = |&[middle, below, above, low, high, varied, never_negative]: &[f64; 7]| Self {
            middle,
            reaches: [below, above],
            indices: [low, high],
            is_varied: varied == 1.0,
            is_never_negative: never_negative == 1.0,
        };
        Ok(from.reals("tails", 7 * count)?.as_chunks().0.iter().map(tail).collect())
    }
}

/// Hill's (1975) estimate of γ from the outer quarter of `distances`, which descend.
fn hill(distances: &[f64]) -> f64 {
    let count = (distances.len() / 4).min(HILL_VALUES);
    distances[..count].iter().map(|far| (far / distances[count]).min(1e100).ln()).sum::<f64>()
        / count.max(1) as f64
}
