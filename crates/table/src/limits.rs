//! What the readers refuse. Each limit is far above real use, and bounds the memory that a file can claim.

/// Columns in a table, and so the largest index in a sparse file.
pub const MAX_COLUMNS: usize = 100_000;
/// Bytes in a line of text, or in a row of any format.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Lines that the quoted cells of one row may span before a quote is taken to be unclosed.
pub const MAX_QUOTED_LINES: usize = 1_000;
/// Blank or comment lines in a row: twice what a spreadsheet can leave below its data.
pub const MAX_BLANK_LINES: u64 = 2 << 20;
/// Bytes in such a run of lines.
pub const MAX_BLANK_BYTES: usize = 64 << 20;
/// Bytes that must be unpacked at once: a workbook, one page of each column of a Parquet file, or either
/// kind of file from a pipe.
pub const MAX_UNPACKED_BYTES: u64 = 256 << 20;
/// How many times its packed size a large part of a workbook may unpack to. Real ones stay below 50.
pub const MAX_EXPANSION: u64 = 200;

/// Rows from which the layout and the columns' kinds are told.
pub const SAMPLE_ROWS: usize = 1_000;
/// Bytes of rows held while looking further for the cell that settles a decimal mark or a date order.
pub const SAMPLE_BYTES: usize = 16 << 20;
