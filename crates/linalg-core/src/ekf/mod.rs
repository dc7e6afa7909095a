//! The extended Kalman filter.
