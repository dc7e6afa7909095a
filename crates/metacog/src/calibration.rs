//! Scores into probabilities.
