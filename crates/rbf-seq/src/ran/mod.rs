//! The resource-allocating family.
