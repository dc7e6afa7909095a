//! The choice of instruction set, when the program runs.

use std::cell::Cell;
use std::sync::LazyLock;

use super::SimdLevel;

static BEST: LazyLock<SimdLevel> = LazyLock::new(|| {
    let allowed = match std::env::var("SEQCOG_SIMD").map(|name| name.to_lowercase()).as_deref() {
        Ok("portable") => SimdLevel::Portable,
        Ok("avx2") => SimdLevel::Avx2,
        _ => SimdLevel::Avx512,
    };
    allowed.min(match pulp::Arch::new() {
        pulp::Arch::Scalar => SimdLevel::Portable,
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        pulp::Arch::V4(_) => SimdLevel::Avx512,
        _ => SimdLevel::Avx2,
    })
});

thread_local! {
    static ARCH: Cell<Option<pulp::Arch>> = const { Cell::new(None) };
    static LIMIT: Cell<SimdLevel> = const { Cell::new(SimdLevel::Avx512) };
}

/// The instruction set in use: the best that the CPU has, unless the environment variable
/// `SEQCOG_SIMD` is `portable` or `avx2`. The [`dense`](crate::dense) functions always use the best.
pub fn simd_level() -> SimdLevel {
    LIMIT.get().min(*BEST)
}

/// Runs `work` with this thread held to at most `level`, to compare the paths with each other.
pub fn with_simd_level<T>(level: SimdLevel, work: impl FnOnce() -> T) -> T {
    let outer = (LIMIT.replace(level), ARCH.take());
    let result = work();
    LIMIT.set(outer.0);
    ARCH.set(outer.1);
    result
}

#[inline]
pub(crate) fn arch() -> pulp::Arch {
    ARCH.get().unwrap_or_else(choose_arch)
}

#[cold]
fn choose_arch() -> pulp::Arch {
    let arch = match simd_level() {
        SimdLevel::Portable => pulp::Arch::Scalar,
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        SimdLevel::Avx2 => pulp::x86::V3::try_new().map_or(pulp::Arch::Scalar, pulp::Arch::V3),
        _ => pulp::Arch::new(),
    };
    ARCH.set(Some(arch));
    arch
}
