/// A column's name and what it holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    /// Trimmed, and unique ignoring case. An unnamed column is `column1`, `column2`… by its position.
    pub name: String,
    /// Only [`Kind::Unknown`] ever changes, when the column's first value is read.
    pub kind: Kind,
}

/// What a column's cells are, by the format's declaration or by the first rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Numbers. A stray word among them is an error in that cell.
    Number,
    /// Dates, times of day, or both.
    Time,
    /// Anything else.
    Text,
    /// Nothing but missing cells so far.
    Unknown,
}
