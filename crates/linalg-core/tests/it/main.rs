//! The least-squares core, the kernels and the dense wrappers, against plain references.

mod dense;
mod ekf;

mod kernels;
mod least_squares;
mod reference;
mod stress;
