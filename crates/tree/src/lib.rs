//! Additive models and trees that learn row by row.

pub mod gain;

pub use gain::{GainTrees, GainTreesConfig};
pub use learner;

#[doc(hidden)]
pub fn t(name: &str, default: f64) -> f64 {
    TUNE.with_borrow(|all| all.iter().find(|(key, _)| key == name).map_or(default, |pair| pair.1))
}
thread_local! {
    #[doc(hidden)]
    pub static TUNE: std::cell::RefCell<Vec<(String, f64)>> = std::cell::RefCell::new(std::env::var("TUNE").unwrap_or_default().split(',').filter_map(|kv|kv.split_once('=')).map(|(k,v)|(k.to_string(),v.parse().unwrap())).collect());
}
