use learner::{Error, Task, require};
use serde::{Deserialize, Serialize};

/// The policy of a [`ThresholdController`](super::ThresholdController). Values suit targets within [−1, 1].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThresholdConfig {
    /// β_d: a row of the right class is skipped from this confidence on, if it is set.
    pub skip_confidence: Option<f64>,
    /// A row that is not misclassified is skipped if E is below this.
    pub skip_error: f64,
    /// β_a at the start: the E that counts as large.
    pub grow_error: f64,
    /// Whether a row must be both misclassified and far off to add a unit. Otherwise either will do.
    pub grow_needs_both: bool,
    /// A misclassified row counts as far off if no unit has this share of the firing.
    pub grow_share: f64,
    /// β_c: a row adds a unit only if its familiarity ψ is at most this.
    pub novelty: f64,
    /// β_u at the start: the least E that updates the network.
    pub update_error: f64,
    /// How β_u moves.
    pub update_trend: Trend,
    /// Whether misclassified rows may update the network.
    pub update_mistakes: bool,
    /// δ: the share of a threshold that it keeps each time it is met; 1 holds it still.
    pub inertia: f64,
    /// Whether each class has its own β_a and β_u.
    pub per_class: bool,
    /// The most rows in reserve. The oldest makes way.
    pub reserve: usize,
    /// How many times finishing goes through the reserve.
    pub reserve_passes: usize,
}

/// How the update threshold β_u moves when a row meets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    /// `β_u ← δ β_u + (1 − δ) E`, for a row that is not misclassified: ever fewer rows are learnt.
    Rising,
    /// `β_u ← max(skip_error, δ β_u − (1 − δ) E)`: coarse errors are learnt first, fine ones later.
    Falling,
    /// It stays.
    Fixed,
}

impl ThresholdConfig {
    /// For McNN (after Babu and Suresh 2012). This is the default.
    pub fn mcnn() -> Self {
        Self {
            skip_confidence: Some(0.9),
            skip_error: 0.0,
            grow_error: 1.3,
            grow_needs_both: false,
            grow_share: 0.0,
            novelty: 0.7,
            update_error: 0.4,
            update_trend: Trend::Rising,
            update_mistakes: false,
            inertia: 0.99,
            per_class: false,
            reserve: 1000,
            reserve_passes: 2,
        }
    }

    /// For PBL-McRBFN (after Babu and Suresh 2013).
    ///
    /// Departure: mistakes update the weights, or a class that once led at some input would lead there for ever.
    pub fn pbl_mcrbfn() -> Self {
        Self { update_mistakes: true, ..Self::mcnn() }
    }

    /// For PBL-McFIS (after Subramanian and Suresh), with the same departure.
    pub fn pbl_mcfis() -> Self {
        Self { per_class: true, ..Self::pbl_mcrbfn() }
    }

    /// For McFIS, on either task.
    pub fn mcfis(task: Task) -> Self {
        if task == Task::Classify { Self::mcfis_classifier() } else { Self::mcfis_regressor() }
    }

    /// For the McFIS classifier (after Subramanian, Suresh and Sundararajan 2013).
    pub fn mcfis_classifier() -> Self {
        Self { per_class: true, ..Self::mcnn() }
    }

    /// For McFIS regression (after Subramanian and Suresh 2012).
    ///
    /// The thresholds are held still: β_u can only rise, and would soon shut out most rows.
    pub fn mcfis_regressor() -> Self {
        Self {
            skip_confidence: None,
            skip_error: 0.005,
            grow_error: 0.2,
            novelty: 0.3,
            update_error: 0.01,
            inertia: 1.0,
            reserve: 0,
            reserve_passes: 0,
            ..Self::mcnn()
        }
    }

    /// For SRIT2NFIS (after Das, Suresh and Sundararajan 2016).
    pub fn srit2nfis() -> Self {
        Self {
            skip_confidence: None,
            skip_error: 0.04,
            grow_error: 1.1,
            grow_needs_both: true,
            grow_share: 0.1,
            novelty: 1.0,
            update_error: 0.3,
            update_trend: Trend::Falling,
            ..Self::pbl_mcrbfn()
        }
    }

    /// For McIT2FIS (after Das, Subramanian and Suresh 2015).
    pub fn mcit2fis() -> Self {
        Self {
            skip_error: 0.001,
            grow_error: 0.1,
            novelty: 0.5,
            update_error: 0.0,
            update_trend: Trend::Fixed,
            inertia: 0.99,
            ..Self::mcfis_regressor()
        }
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        require::within("skip_confidence", self.skip_confidence.unwrap_or(1.0), 0.0..=1.0)?;
        require::non_negative("skip_error", self.skip_error)?;
        require::non_negative("grow_error", self.grow_error)?;
        require::within("grow_share", self.grow_share, 0.0..=1.0)?;
        require::within("novelty", self.novelty, 0.0..=1.0)?;
        require::non_negative("update_error", self.update_error)?;
        require::within("inertia", self.inertia, 0.0..=1.0)?;
        require::within("reserve_passes", self.reserve_passes, 0..=100)
    }
}

impl Default for ThresholdConfig {
    fn default() -> Self {
        Self::mcnn()
    }
}
