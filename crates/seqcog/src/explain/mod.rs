//! What a model has learnt, and why it answers as it does.
