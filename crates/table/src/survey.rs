//! Tells each column's kind and conventions from its cells.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::error::excerpt;
use crate::record::{Form, Record};
use crate::row::Style;
use crate::value::number::{Numeral, read_plain};
use crate::value::time::Stamp;
use crate::value::{Readings, is_missing};
use crate::{Column, DateOrder, Decimal, Kind, Options};

/// With no more distinct values than this, numbers may be the levels of a category.
const FEW: usize = 12;

pub(crate) struct Survey {
    profiles: Vec<Profile>,
    /// The columns whose kind or conventions a later cell could still settle.
    open: Vec<usize>,
    given: Style,
    /// `1.234` has a decimal point unless some cell shows a decimal comma.
    presume_point: bool,
}

/// What one column's cells have shown so far.
#[derive(Default)]
struct Profile {
    /// Declared by the format, or decided once and for all.
    kind: Option<Kind>,
    numbers: Count,
    words: Count,
    times: usize,
    decimal: Votes,
    /// Whether a cell that depends on the decimal mark has a comma.
    has_doubtful_comma: bool,
    date_order: Votes,
    /// Whether the dates are of a spelling in which the order matters.
    has_date_order: bool,
    /// The first unit seen, and how many numbers have it.
    unit: (&'static str, usize),
    /// How many numbers a sheet shows as percentages.
    percentages: usize,
}

/// Counts cells, and distinct cells up to just over [`FEW`].
#[derive(Default)]
struct Count {
    cells: usize,
    distinct: Vec<u64>,
}

/// The cells that make sense under only one of two conventions, and those that depend on which it is.
#[derive(Default, Clone, Copy)]
struct Votes {
    only: [usize; 2],
    doubtful: usize,
}

impl Survey {
    pub fn new(declared: impl Iterator<Item = Option<Kind>>, options: &Options, presume_point: bool) -> Self {
        let profiles: Vec<Profile> = declared.map(|kind| Profile { kind, ..Profile::default() }).collect();
        let given = Style { decimal: options.decimal, date_order: options.date_order, ..Style::default() };
        Self { open: (0..profiles.len()).collect(), profiles, given, presume_point }
    }

    /// Counts the cells of the open columns. Returns whether any was news: a first value, or a convention's.
    pub fn observe(&mut self, record: &Record) -> bool {
        if record.is_doubtful {
            return false;
        }
        let mut news = false;
        for &column in &self.open {
            if self.is_evidence(record, column) {
                news |= self.profiles[column].observe(record.cell(column), record.form(column));
            }
        }
        news
    }

    /// Whether [`Survey::observe`] would count any of the cells.
    pub fn could_learn_from(&self, record: &Record) -> bool {
        self.open.iter().any(|&column| self.is_evidence(record, column))
    }

    /// A column of whole numbers stays open for ever, as does any of Parquet's, so this is hot.
    #[inline(always)]
    fn is_evidence(&self, record: &Record, column: usize) -> bool {
        let has_mark = || {
            !matches!(record.form(column), Form::Number | Form::Percent)
                && record.raw(column).bytes().any(|byte| matches!(byte, b'.' | b','))
        };
        (self.profiles[column].kind != Some(Kind::Number) || has_mark()) && !is_missing(record.cell(column))
    }

    /// Whether more rows are worth holding back: a column has no value yet, or one that cannot be read yet.
    pub fn is_in_doubt(&self) -> bool {
        let shared = self.shared_style();
        self.profiles.iter().any(|profile| {
            let style = self.style_of(profile, shared);
            match profile.kind() {
                Kind::Unknown => true,
                Kind::Number => style.decimal.is_none() && profile.decimal.doubtful > 0,
                Kind::Time => style.date_order.is_none() && profile.date_order.doubtful > 0,
                Kind::Text => false,
            }
        })
    }

    /// Decides what can be decided and is not yet. A decision is never taken back.
    pub fn settle(&mut self, columns: &mut [Column], styles: &mut [Style], notes: &mut Vec<String>) {
        let shared = self.shared_style();
        for &index in &self.open {
            let (profile, column, style) = (&self.profiles[index], &mut columns[index], &mut styles[index]);
            let found = self.style_of(profile, shared);
            let before = *style;
            column.kind = profile.kind();
            style.decimal = before.decimal.or(found.decimal);
            style.date_order = before.date_order.or(found.date_order);
            if before.unit.is_empty() {
                (style.unit, style.shows_percent) = (found.unit, found.shows_percent);
            }

            let mut note = |text: String| notes.extend((!notes.contains(&text)).then_some(text));
            if column.kind == Kind::Number
                && style.decimal == Some(Decimal::Comma)
                && self.given.decimal.is_none()
            {
                note("numbers are read with a decimal comma".into());
            }
            if column.kind == Kind::Number && style.unit != before.unit {
                note(format!("`{}` beside a number is read as its unit", style.unit));
            }
            if let (None, Some(order), 1..) =
                (self.given.date_order, style.date_order, profile.date_order.doubtful)
            {
                let first = if order == DateOrder::DayFirst { "day" } else { "month" };
                note(format!("dates in `{}` are read with the {first} first", excerpt(&column.name)));
            }
        }
        self.open.retain(|&index| {
            let (kind, style) = (columns[index].kind, styles[index]);
            let profile = &mut self.profiles[index];
            profile.kind = Some(kind).filter(|&kind| kind != Kind::Unknown);
            match kind {
                Kind::Unknown => true,
                Kind::Number => style.decimal.is_none(),
                Kind::Time => style.date_order.is_none() && profile.has_date_order,
                Kind::Text => false,
            }
        });
    }

    /// The conventions on which all the columns that show one agree.
    fn shared_style(&self) -> Style {
        let unanimous = |kind: Kind, votes: fn(&Profile) -> Votes| {
            let of_kind = self.profiles.iter().filter(|profile| profile.kind() == kind);
            let mut winners = of_kind.filter_map(|profile| votes(profile).winner());
            winners.next().filter(|&first| winners.all(|winner| winner == first))
        };
        Style {
            decimal: unanimous(Kind::Number, |profile| profile.decimal).map(|winner| DECIMALS[winner]),
            date_order: unanimous(Kind::Time, |profile| profile.date_order).map(|winner| ORDERS[winner]),
            ..Style::default()
        }
    }

    fn style_of(&self, profile: &Profile, shared: Style) -> Style {
        let presumed = self.presume_point && profile.decimal.doubtful > 0 && !profile.has_doubtful_comma;
        let decimal = profile.decimal.winner().map(|winner| DECIMALS[winner]);
        let date_order = profile.date_order.winner().map(|winner| ORDERS[winner]);
        let is_most = |count: usize| 2 * count > profile.numbers.cells;
        let shows_percent = is_most(profile.percentages);
        Style {
            decimal: self.given.decimal.or(decimal).or(shared.decimal).or(presumed.then_some(Decimal::Point)),
            date_order: self.given.date_order.or(date_order).or(shared.date_order),
            unit: if shows_percent {
                "%"
            } else if is_most(profile.unit.1) {
                profile.unit.0
            } else {
                ""
            },
            shows_percent,
        }
    }
}

/// In the order of [`Readings`].
const DECIMALS: [Decimal; 2] = [Decimal::Point, Decimal::Comma];
const ORDERS: [DateOrder; 2] = [DateOrder::DayFirst, DateOrder::MonthFirst];

impl Profile {
    fn observe(&mut self, cell: &str, form: Form) -> bool {
        let is_undecided = self.kind.is_none();
        let news =
            if matches!(form, Form::Number | Form::Percent) || read_plain(cell.as_bytes(), None).is_some() {
                self.percentages += usize::from(form == Form::Percent);
                self.numbers.add(cell);
                false
            } else if let Some(numeral) = Numeral::read(cell) {
                self.numbers.add(cell);
                if self.unit.1 == 0 || self.unit.0 == numeral.unit {
                    self.unit = (numeral.unit, self.unit.1 + usize::from(!numeral.unit.is_empty()));
                }
                self.has_doubtful_comma |= numeral.readings.agreed().is_none() && cell.contains(',');
                self.decimal.add(numeral.readings)
            } else if let Some(stamp) = Stamp::read(cell) {
                self.times += 1;
                self.has_date_order |= stamp.has_order() && !stamp.is_dotted;
                !stamp.is_dotted && self.date_order.add(stamp.readings())
            } else {
                self.words.add(cell);
                false
            };
        news || is_undecided
    }

    fn kind(&self) -> Kind {
        let (numbers, words) = (&self.numbers, &self.words);
        let cells = numbers.cells + words.cells + self.times;
        // Doors of 2, 3, 4 and "5more" are levels, and tickets of 1601 and "PC 17599" are names.
        let are_levels = numbers.is_few() && words.cells >= 3 && 10 * words.cells > cells;
        let are_names = !words.is_few() && 5 * words.cells > cells;
        // However often a sensor says "ERR", its readings are numbers.
        let are_readings = !numbers.is_few() && words.distinct.len() <= 2;
        match self.kind {
            Some(kind) => kind,
            None if cells == 0 => Kind::Unknown,
            None if 2 * self.times > cells => Kind::Time,
            None if are_readings || 2 * numbers.cells >= cells && !are_levels && !are_names => Kind::Number,
            None => Kind::Text,
        }
    }
}

impl Count {
    fn add(&mut self, cell: &str) {
        self.cells += 1;
        if self.distinct.len() <= FEW {
            let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(cell);
            self.distinct.extend((!self.distinct.contains(&hash)).then_some(hash));
        }
    }

    fn is_few(&self) -> bool {
        self.distinct.len() <= FEW
    }
}

impl Votes {
    /// Returns whether the cell is the first of its sort.
    fn add(&mut self, readings: Readings) -> bool {
        let count = match readings.evidence() {
            Some(convention) => &mut self.only[convention],
            None if readings.agreed().is_none() => &mut self.doubtful,
            None => return false,
        };
        *count += 1;
        *count == 1
    }

    fn winner(self) -> Option<usize> {
        (self.only != [0, 0]).then_some(usize::from(self.only[1] > self.only[0]))
    }
}
