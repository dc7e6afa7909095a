//! Networks for the threshold controller.
