/// What the caller knows about a file. Whatever is left unset is told from the content.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A WHATWG encoding label, such as `windows-1252`. Unset means UTF-8. A byte-order mark overrides it.
    pub encoding: Option<String>,
    /// The ASCII character between cells. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// Whether a row of names comes before the data.
    pub header: Option<bool>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// How to read `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// How to read `NA` in a column of text. Unset, it is missing unless the format has a mark of its own for
    /// that, as ARFF and Parquet do.
    pub na: Option<Na>,
    /// A workbook's sheet, by name or by position from 1.
    pub sheet: Option<String>,
    /// The input is a sensor's pipe: never wait for more of it than the next row needs.
    pub live: bool,
    /// Names that the caller hopes for. They help to find the header, and give a LIBSVM file its width.
    pub expected_columns: Vec<String>,
    /// The caller answers row for row, so whatever could be a row of data is one. See
    /// [`Row::is_doubtful`](crate::Row::is_doubtful).
    pub every_row: bool,
    /// Leave out pandas' index of dates if it has no name. Otherwise it is the first column, `index`.
    pub drops_unnamed_dates: bool,
    /// Take cells as they are stored: Parquet's durations and periods are integers, ARFF's date patterns are not
    /// applied, and a merged range has its value only in its first cell.
    pub as_stored: bool,
}

/// What `NA` stands for in a column of text. Among numbers and times it is always missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Na {
    /// No value. So do `?`, `null` and the other spellings, in every format.
    Missing,
    /// Itself, as for North America or Namibia.
    Text,
}

/// The mark between a number's whole part and its fraction. The other of the two may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// The order of a date that ends with its year.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// `31/01/2024`
    DayFirst,
    /// `01/31/2024`
    MonthFirst,
}
