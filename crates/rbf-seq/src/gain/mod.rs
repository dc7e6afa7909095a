//! The network of the default learner.
