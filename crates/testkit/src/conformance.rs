//! What every learner must do.
