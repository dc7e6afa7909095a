//! Fitting a model's weights on more rows.
