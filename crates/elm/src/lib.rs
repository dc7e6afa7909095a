//! The online sequential extreme learning machine.
