//! Files into named, typed rows.
//!
//! A [`Table`] reads delimited text, ARFF, LIBSVM and JSON Lines, and with the features of those names
//! `gzip`, `xlsx` and `parquet`. The format is told from the content. The separator, the header, each
//! column's [`Kind`] and its way of writing numbers and dates are told from a bounded sample of the first
//! rows, so memory does not grow with the input. What the sample leaves open is an error, never a guess.
//!
//! ```
//! use table::{Kind, Options, Row, Table};
//!
//! let file = "Plant log\n\nDay;Flow;State\n31.01.2024;1.234,5;ok\n01.02.2024;NA;stuck\n";
//! let mut table = Table::from_reader(file.as_bytes(), "log.csv", &Options::default())?;
//! let kinds: Vec<Kind> = table.columns().iter().map(|column| column.kind).collect();
//! assert_eq!(kinds, [Kind::Time, Kind::Number, Kind::Text]);
//!
//! let (mut row, mut flows) = (Row::default(), Vec::new());
//! while table.read_row(&mut row)? {
//!     flows.push(row.number(1)?);
//! }
//! assert_eq!(flows, [Some(1234.5), None]);
//! # Ok::<(), table::Error>(())
//! ```

mod ahead;
mod column;
mod error;
mod format;
mod grid;
pub mod limits;
mod lines;
mod options;
mod reader;
mod record;
mod row;
mod source;
mod survey;
mod value;
mod writer;

pub use ahead::{PlainRows, Stretch};
pub use column::{Column, Kind};
pub use error::{Error, Problem, escape_controls};
pub use lines::read_text;
pub use options::{DateOrder, Decimal, Na, Options};
pub use reader::Table;
pub use row::Row;
pub use value::is_missing;
pub use value::time::TimeFormat;
pub use writer::{Cell, OutputFormat, Writer, WriterOptions, escape_json_controls};
