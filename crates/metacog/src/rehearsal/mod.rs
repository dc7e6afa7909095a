//! The rehearsal controller.
