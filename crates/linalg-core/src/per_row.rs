//! One number for each row of a small batch, or for each input of a small group.
//!
//! Arithmetic on a [`Pack`] inside [`vectorised`] compiles to the widest instructions that the CPU has.
//! Nothing is fused and sums have a fixed order, so every CPU gives the same bits. Stochastic descent
//! needs that to be repeatable, as it magnifies rounding.

#[cfg(not(feature = "std"))]
use crate::prelude::*;

use core::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};
use core::ops::{Add, AddAssign, Div, Mul, Sub};

/// The number of rows in a batch.
pub const LANES: usize = 32;

/// The number of inputs in a group.
pub const GROUP: usize = 8;

/// 1.5 × 2⁵²: adding it rounds a number to a whole one, which lands in the sum's low bits.
const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// Runs `work` with the CPU's widest instructions enabled. It, and all it calls, must be `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    crate::simd::arch().dispatch(work)
}

/// A few numbers. Operators work lane by lane.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(align(64))]
pub struct Pack<const N: usize>(pub [f64; N]);

/// One number for each row.
pub type PerRow = Pack<LANES>;
/// One number for each input of a group.
pub type PerInput = Pack<GROUP>;

impl PerRow {
    /// The sum over the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        let mut sums = [0.0; 8];
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum = (self.0[lane] + self.0[lane + 8]) + (self.0[lane + 16] + self.0[lane + 24]);
        }
        ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
    }
}

impl<const N: usize> Pack<N> {
    /// 0 in every lane.
    pub const ZERO: Self = Self([0.0; N]);

    /// `value(lane)` in each lane.
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> f64) -> Self {
        let mut lanes = Self::ZERO;
        for lane in 0..N {
            lanes.0[lane] = value(lane);
        }
        lanes
    }

    /// The larger of each pair, or `other` where `self` is NaN.
    #[inline(always)]
    pub fn max(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_fn(|lane| if self.0[lane] > other.0[lane] { self.0[lane] } else { other.0[lane] })
    }

    /// The smaller of each pair, or `other` where `self` is NaN.
    #[inline(always)]
    pub fn min(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self::from_fn(|lane| if self.0[lane] < other.0[lane] { self.0[lane] } else { other.0[lane] })
    }

    /// √x.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::from_fn(|lane| self.0[lane].sqrt())
    }

    /// Itself where `test` is at least `least`, and 0 elsewhere.
    #[inline(always)]
    pub fn keep_where(self, test: Self, least: f64) -> Self {
        Self::from_fn(|lane| if test.0[lane] >= least { self.0[lane] } else { 0.0 })
    }

    /// eˣ to 8 digits, for x within ±700.
    #[inline(always)]
    pub fn exp(self) -> Self {
        let shifted = self * LOG2_E + ROUNDER;
        let r = self - (shifted - ROUNDER) * LN_2;
        let tail = ((r * (1.0 / 5040.0) + 1.0 / 720.0) * r + 1.0 / 120.0) * r + 1.0 / 24.0;
        let series = (((tail * r + 1.0 / 6.0) * r + 0.5) * r + 1.0) * r + 1.0;
        Self::from_fn(|lane| {
            f64::from_bits(series.0[lane].to_bits().wrapping_add(shifted.0[lane].to_bits() << 52))
        })
    }

    /// ln x to 8 decimals, for normal x above 0.
    #[inline(always)]
    pub fn ln(self) -> Self {
        // x = 2ᵉ m with m in [1/√2, √2), and ln m = 2 atanh((m − 1) / (m + 1)).
        const LOWEST: u64 = FRAC_1_SQRT_2.to_bits();
        let above = |lane: usize| self.0[lane].to_bits().wrapping_sub(LOWEST);
        let e = Self::from_fn(|lane| f64::from((above(lane) >> 32) as i32 >> 20));
        let m = Self::from_fn(|lane| f64::from_bits((above(lane) << 12 >> 12).wrapping_add(LOWEST)));
        let s = (m - 1.0) / (m + 1.0);
        let q = s * s;
        e * LN_2 + s * ((((q * (2.0 / 9.0) + 2.0 / 7.0) * q + 2.0 / 5.0) * q + 2.0 / 3.0) * q + 2.0)
    }
}

impl<const N: usize> From<f64> for Pack<N> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([value; N])
    }
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl<const N: usize, T: Into<Self>> $operator<T> for Pack<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                let other = other.into();
                Self::from_fn(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )*};
}
lane_by_lane!(Add add, Sub sub, Mul mul, Div div);

impl<const N: usize> AddAssign for Pack<N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for step in -690..690 {
            let x = PerRow::from_fn(|lane| f64::from(step) + lane as f64 / 32.0);
            let exact = PerRow::from_fn(|lane| x.0[lane].exp());
            let (exp, ln) = (x.exp(), exact.ln());
            for lane in 0..LANES {
                assert!((exp.0[lane] / exact.0[lane] - 1.0).abs() < 1e-8, "exp({})", x.0[lane]);
                assert!((ln.0[lane] - x.0[lane]).abs() < 1e-8, "ln({})", exact.0[lane]);
            }
        }
    }

    #[test]
    fn wide_instructions_give_the_same_bits() {
        #[inline(always)]
        fn work(x: PerRow) -> f64 {
            ((x.exp() + 0.3).ln() * x / 7.0).max(-0.1).min(0.2).keep_where((x * x).sqrt(), 1.0).sum()
        }
        let x = std::hint::black_box(PerRow::from_fn(|lane| (lane as f64).sin() * 3.0));
        let wide = vectorised(
            #[inline(always)]
            || work(x),
        );
        assert_eq!(wide.to_bits(), work(x).to_bits());
        assert_eq!(PerRow::from_fn(|lane| lane as f64).sum(), 496.0);
        let squares = Pack([0.0, 4.0, 9.0]);
        assert_eq!(squares.sqrt().keep_where(squares, 9.0), Pack([0.0, 0.0, 3.0]));
    }
}
