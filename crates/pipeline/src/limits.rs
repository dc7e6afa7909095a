//! Bounds on what is taken and kept.

pub use learner::MAX_CLASSES;

/// Inputs to a learner, once categories have been spread over columns of their own.
pub const MAX_FEATURES: usize = 10_000;

/// Levels of a category that get an input each: the first 100, and more if they bear on the target.
/// Rarer ones count as unseen.
pub const MAX_LEVELS: usize = 400;

/// Levels of a category that `auto` and `gain-trees` tell apart.
pub const MAX_CELL_LEVELS: usize = 100_000;

/// Bytes in a class label. A category level that is longer counts as unseen.
pub const MAX_LABEL_BYTES: usize = 1000;

/// Bytes in a model or checkpoint file.
pub const MAX_FILE_BYTES: u64 = 1_000_000_000;

/// Cells in a [`Dataset`](crate::evaluation::Dataset), which is held in memory.
pub const MAX_DATASET_CELLS: usize = 20_000_000;

/// Rows by which a stream's labels may be late.
pub const MAX_DELAY: usize = 100_000;

/// Rows back that a stream looks for lags.
pub const MAX_LAG: usize = 32;

/// Rows that wait for their targets by key, in a stream and in each machine of a fleet, and their cells.
pub const MAX_WAITING: usize = 100_000;
/// See [`MAX_WAITING`].
pub const MAX_WAITING_IN_FLEET: usize = 2_000;
/// See [`MAX_WAITING`].
pub const MAX_WAITING_CELLS: usize = 10_000_000;

/// Machines in a [`Fleet`](crate::Fleet) or a [`Monitor`](crate::monitor::Monitor).
pub const MAX_MACHINES: usize = 10_000;

/// The size of the buffer through which rows are shuffled.
pub const SHUFFLE_BYTES: usize = 48_000_000;

/// The most rows in that buffer.
pub const SHUFFLE_ROWS: usize = 500_000;

/// The most bytes in a file of rules.
pub const MAX_RULE_BYTES: usize = 1_000_000;

/// The weight of a row.
pub const MAX_WEIGHT: f64 = 1e100;

/// Scaled inputs among which [`select`](crate::selection::select) chooses.
pub const MAX_TO_SELECT: usize = 500;
