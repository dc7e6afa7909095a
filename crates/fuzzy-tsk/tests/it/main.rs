//! The rule base and the published networks, through the public interface.

mod reduction;
mod rule_base;
mod tuner;

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}
