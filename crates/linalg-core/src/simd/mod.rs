//! Eight-lane arithmetic, on whichever instruction set was chosen.
//!
//! Data is laid out in groups of eight whatever the register width, so one source serves every CPU.

pub(crate) use pulp::Simd;
use pulp::bytemuck::{self, Pod, Zeroable};

/// An instruction set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SimdLevel {
    /// Plain Rust, with no fused multiply-add.
    Portable,
    /// 256-bit vectors: AVX2 with FMA, or on ARM, pairs of NEON's.
    Avx2,
    /// AVX-512.
    Avx512,
}

#[cfg(feature = "std")]
mod choice;
#[cfg(feature = "std")]
pub(crate) use choice::arch;
#[cfg(feature = "std")]
pub use choice::{simd_level, with_simd_level};

/// The best that the program was compiled for.
#[cfg(not(feature = "std"))]
#[inline]
pub(crate) fn arch() -> pulp::Arch {
    pulp::Arch::new()
}

/// `dispatch!(|simd| body)` compiles `body` once for each instruction set and runs the chosen one.
///
/// `simd` is a [`Simd`]. Only what is inlined into `body` gets the wider instructions, so mark every
/// function and closure that it calls `#[inline(always)]`. Plain loops are vectorised too.
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {
        match $crate::simd::arch() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V4($simd) => $crate::simd::dispatch!(@on $simd, $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            pulp::Arch::V3($simd) => $crate::simd::dispatch!(@on $simd, $body),
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon($simd) => $crate::simd::dispatch!(@on $simd, $body),
            _ => {
                let $simd = pulp::Scalar;
                $crate::simd::outlined(|| $body)
            }
        }
    };
    (@on $simd:ident, $body:expr) => {
        pulp::Simd::vectorize($simd, $crate::simd::once(#[inline(always)] || $body))
    };
}
pub(crate) use dispatch;

/// Runs plain loops that are compiled for the instruction set in use. Only what is inlined gets it, so mark
/// the closure and all that it calls `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    dispatch!(|_simd| work())
}

/// Makes a closure `FnOnce`. Any other kind is called through a shim that need not be inlined, and
/// then every vector instruction in it becomes a call.
#[inline(always)]
#[cfg(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) fn once<T, F: FnOnce() -> T>(work: F) -> F {
    work
}

/// Keeps the portable path's stack frame out of the caller, which would pay for it on every path.
#[inline(never)]
pub(crate) fn outlined<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// A loop of up to eight turns, written out. An array stays in registers only if every index into it
/// is a constant, and the compiler does not unroll a long body by itself.
#[cfg(not(target_arch = "arm"))]
macro_rules! unrolled {
    ($index:ident < $end:expr, $body:block) => {
        $crate::simd::unrolled!($index < $end, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident < $end:expr, $body:block, $($turn:literal)*) => {$(
        let $index: usize = $turn;
        if $index < $end $body
    )*};
}
#[cfg(target_arch = "arm")]
macro_rules! unrolled {
    ($index:ident < $end:expr, $body:block) => {
        for $index in 0..$end $body
    };
}
pub(crate) use unrolled;

pub(crate) const LANES: usize = 8;

/// Eight numbers on one cache line.
#[derive(Debug, Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f64; LANES]);

#[allow(unsafe_code)]
// SAFETY: all zero bits are eight `0.0`s.
unsafe impl Zeroable for Lanes {}
#[allow(unsafe_code)]
// SAFETY: `repr(C)` around 64 bytes of `f64` at an alignment of 64, so there is no padding, and every
// bit pattern is valid.
unsafe impl Pod for Lanes {}

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);
}

#[inline(always)]
pub(crate) fn flat(lanes: &[Lanes]) -> &[f64] {
    bytemuck::cast_slice(lanes)
}

#[inline(always)]
pub(crate) fn flat_mut(lanes: &mut [Lanes]) -> &mut [f64] {
    bytemuck::cast_slice_mut(lanes)
}

/// The native vectors that make up `lanes`.
#[inline(always)]
fn parts<S: Simd>(lanes: &Lanes) -> &[S::f64s] {
    S::as_simd_f64s(&lanes.0).0
}

/// Applies an operation on native vectors to each part of some [`Lanes`].
macro_rules! each_part {
    ($($name:ident),* => $result:expr) => {{
        let mut out = Lanes::ZERO;
        for (_index, part) in Self::as_mut_simd_f64s(&mut out.0).0.iter_mut().enumerate() {
            $(let $name = parts::<Self>(&$name)[_index];)*
            *part = $result;
        }
        out
    }};
}

/// Arithmetic on [`Lanes`]. A microcontroller has no vectors and little flash, so there it is not inlined.
pub(crate) trait Wide: Simd {
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn splat(self, value: f64) -> Lanes {
        each_part!(=> self.splat_f64s(value))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn add(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.add_f64s(a, b))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn sub(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.sub_f64s(a, b))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn mul(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.mul_f64s(a, b))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn div(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.div_f64s(a, b))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn min(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.min_f64s(a, b))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn max(self, a: Lanes, b: Lanes) -> Lanes {
        each_part!(a, b => self.max_f64s(a, b))
    }

    /// `a b + c`, fused where the CPU can.
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn mul_add(self, a: Lanes, b: Lanes, c: Lanes) -> Lanes {
        each_part!(a, b, c => self.mul_add_e_f64s(a, b, c))
    }

    /// `c − a b`, fused where the CPU can.
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn neg_mul_add(self, a: Lanes, b: Lanes, c: Lanes) -> Lanes {
        each_part!(a, b, c => self.negate_mul_add_e_f64s(a, b, c))
    }

    /// `value` where `a ≥ b`, and 0 elsewhere.
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn keep_if_at_least(self, a: Lanes, b: Lanes, value: Lanes) -> Lanes {
        each_part!(a, b, value => self.select_f64s(self.less_than_or_equal_f64s(b, a), value, self.splat_f64s(0.0)))
    }

    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn sum(self, a: Lanes) -> f64 {
        let parts = parts::<Self>(&a);
        let mut total = parts[0];
        for &part in &parts[1..] {
            total = self.add_f64s(total, part);
        }
        self.reduce_sum_f64s(total)
    }

    /// Up to eight values, then zeros.
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn load(self, values: &[f64]) -> Lanes {
        let mut out = Lanes::ZERO;
        for (index, part) in Self::as_mut_simd_f64s(&mut out.0).0.iter_mut().enumerate() {
            *part = self.partial_load_f64s(&values[values.len().min(index * Self::F64_LANES)..]);
        }
        out
    }

    /// Writes as many lanes as `values` has room for.
    #[cfg_attr(not(target_arch = "arm"), inline(always))]
    fn store(self, values: &mut [f64], lanes: Lanes) {
        for (index, &part) in parts::<Self>(&lanes).iter().enumerate() {
            let start = values.len().min(index * Self::F64_LANES);
            self.partial_store_f64s(&mut values[start..], part);
        }
    }
}

impl<S: Simd> Wide for S {}
