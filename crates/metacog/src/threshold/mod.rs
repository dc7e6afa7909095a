//! The self-regulatory threshold controller.
