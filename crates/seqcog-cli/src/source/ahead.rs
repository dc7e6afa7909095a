//! Sharing a file's rows among threads.
//!
//! Most rows are familiar: they settle no column's kind, bring no new level and call for no note. Threads do
//! all that they can with stretches of those, and each other row is taken in its turn.

use anyhow::Result;
use seqcog::Value;
use table::{PlainRows, Row};

use super::na::Labels;
use super::parser::recycled;
use super::{ParsedRow, Parser, Reading, Source};

/// What a command does with rows, one by one or a stretch at a time.
pub trait Consumer {
    /// What a thread makes of a stretch.
    type Part: Send;

    /// As for [`Source::for_each_row`].
    fn take_row(&mut self, record: Result<ParsedRow<'_>, &Row>, reading: Reading) -> Result<()>;
    /// The most rows in a stretch, or `None` if rows can only be taken one by one.
    fn most_rows(&self) -> Option<usize>;
    /// What the threads run. With `None`, the stretch's rows are taken one by one.
    fn gatherer(&self) -> impl Fn(&mut Familiar<'_, '_>) -> Option<Self::Part> + Sync;
    /// Takes the rows that start on that `line`.
    fn take_part(&mut self, part: Self::Part, line: u64, progress: Option<f64>) -> Result<()>;
}

/// The rows from the start of a stretch on.
pub struct Familiar<'a, 'b> {
    rows: &'a mut PlainRows<'b>,
    parser: &'a Parser,
    labels: Labels,
}

impl Familiar<'_, '_> {
    /// Offers each row in turn, until one is not familiar or `take` refuses it.
    pub fn offer(&mut self, mut take: impl FnMut(ParsedRow<'_>) -> bool) {
        let (parser, mut spare, mut bare) = (self.parser, Vec::new(), None);
        self.rows.offer(|row| {
            let mut values: Vec<Value<'_>> = std::mem::take(&mut spare);
            let bare = bare.get_or_insert_with(|| parser.bare_numbers(row));
            let labels = parser.read_familiar(row, bare, &mut values);
            let is_taken = labels.is_some() && parser.parsed(row, &values).is_ok_and(&mut take);
            self.labels += labels.filter(|_| is_taken).unwrap_or_default();
            spare = recycled(values);
            is_taken
        });
    }
}

impl Source {
    /// Hands the `consumer` every row, in order.
    pub fn feed(&mut self, consumer: &mut impl Consumer) -> Result<()> {
        'rows: while self.next_row(|record, reading| consumer.take_row(record, reading))? {
            let Some(most_rows) = consumer.most_rows() else { continue };
            let stretches = {
                let (parser, gather) = (&self.parser, consumer.gatherer());
                self.table.read_ahead(most_rows, |rows| {
                    let mut familiar = Familiar { rows, parser, labels: Labels::default() };
                    gather(&mut familiar).map(|part| (part, familiar.labels))
                })
            };
            if !stretches.is_empty() {
                self.progress = self.table.progress();
            }
            for stretch in stretches {
                while self.table.is_before(&stretch) {
                    if !self.next_row(|record, reading| consumer.take_row(record, reading))? {
                        break 'rows;
                    }
                }
                if let Some((line, (part, labels))) = self.table.pass(stretch) {
                    self.parser.count_labels(labels);
                    consumer.take_part(part, line, self.progress)?;
                }
            }
        }
        self.end()
    }
}
