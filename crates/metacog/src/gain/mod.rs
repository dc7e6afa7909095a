//! The gain controller.
