//! Nothing that was learnt, or that the data say, is thrown away.

mod challengers;
mod codes;
mod far_values;
mod growth;
mod order;
