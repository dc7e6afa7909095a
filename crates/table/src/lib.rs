//! Files into named, typed rows.
