//! Rules in the words that the grammar reads back exactly.

use learner::theory::{
    Check, Conclusion, Form, Item, OTHERWISE_WEIGHT, Part, SURE, Side, Signal, Statement, Test,
};

use super::grammar::{CAPITALS, COMPARISONS, KEYWORDS, PARTS};
use super::tokens::is_special;
use crate::Kind;
use crate::columns::schema::Schema;
use crate::text::printable;

pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
pub(super) const TIME_UNITS: [(&str, f64); 4] =
    [("day", 86_400.0), ("hour", 3600.0), ("minute", 60.0), ("second", 1.0)];
/// A name that began with one of these would be read as something else.
const OPENERS: [&str; 12] = [
    "not",
    "blank",
    "at",
    "about",
    "above",
    "below",
    "anything",
    "if",
    "fixed",
    "start",
    "otherwise",
    "rule",
];

/// The shortest text that reads back as the same number.
pub(crate) fn exact(number: f64) -> String {
    if number == 0.0 || (1e-6..1e15).contains(&number.abs()) {
        (number + 0.0).to_string()
    } else {
        format!("{number:e}")
    }
}

/// A name, in quotes unless it is plain words.
pub(crate) fn name(text: &str) -> String {
    let is_plain = |word: &str| {
        let is_keyword = KEYWORDS
            .iter()
            .chain(COMPARISONS.iter().map(|(sign, _)| sign))
            .any(|keyword| keyword.eq_ignore_ascii_case(word));
        !(word.is_empty()
            || word.starts_with('#')
            || word.contains(is_special)
            || is_keyword
            || CAPITALS.contains(&word))
    };
    let first = text.split(' ').next().unwrap_or_default();
    let is_misleading = OPENERS.iter().any(|opener| opener.eq_ignore_ascii_case(first))
        || (first != text && first.starts_with(['+', '-', '−']));
    if text.split(' ').all(is_plain) && !is_misleading && printable(text) == text {
        return text.to_owned();
    }
    format!("\"{}\"", printable(&text.replace('\\', "\\\\").replace('"', "\\\"")))
}

/// The names behind a theory's numbers.
pub(crate) struct Wording<'a> {
    pub schema: &'a Schema,
    pub facts: &'a [String],
    pub classifies: bool,
}

impl Wording<'_> {
    pub fn output(&self, output: usize) -> &str {
        let label = self.schema.labels.spellings().get(output).map(|label| &**label);
        if self.classifies { label } else { self.schema.targets.get(output).map(String::as_str) }
            .unwrap_or("?")
    }

    fn fact(&self, fact: usize) -> String {
        name(self.facts.get(fact).map_or("?", String::as_str))
    }

    /// A value of what a test reads, before any quoting.
    pub fn value(&self, test: &Test, value: f64) -> String {
        // After these words, a bare date would stand for its whole day.
        let needs_clock = test.part == Part::Value
            && matches!(
                test.check,
                Check::Edge { side: Side::Above | Side::AtMost, .. } | Check::Among { .. }
            );
        let date = || {
            let moment = jiff::Timestamp::from_second(value as i64)
                .ok()
                .filter(|_| value.fract() == 0.0 && value > -6e10)?;
            Some(
                moment
                    .strftime(if value % 86_400.0 == 0.0 && !needs_clock {
                        "%Y-%m-%d"
                    } else {
                        "%Y-%m-%dT%H:%M:%S"
                    })
                    .to_string(),
            )
        };
        match (self.schema.inputs[test.input].kind, test.part) {
            (Kind::Text, _) => self.schema.levels[test.input]
                .spellings()
                .get(value as usize)
                .map_or("?", |level| level)
                .to_owned(),
            (Kind::Time, Part::Value | Part::Date) => date().unwrap_or_else(|| exact(value) + "s"),
            (_, Part::Weekday) => WEEKDAYS[(value as usize).min(WEEKDAYS.len() - 1)].to_owned(),
            _ => exact(value),
        }
    }

    fn width(&self, test: &Test) -> String {
        let width = test.width();
        let unit = TIME_UNITS.iter().find(|(_, seconds)| {
            (2.0 * width / seconds).fract() == 0.0 && width / seconds * seconds == width
        });
        match unit.unwrap_or(&TIME_UNITS[3]) {
            _ if width == 0.0 => String::new(),
            _ if self.schema.inputs[test.input].kind != Kind::Time || test.part != Part::Value => {
                format!(" (±{})", exact(width))
            }
            (unit, seconds) => {
                format!(" (±{} {unit}{})", exact(width / seconds), if width == *seconds { "" } else { "s" })
            }
        }
    }

    pub fn test(&self, test: &Test) -> String {
        let column = name(&self.schema.inputs[test.input].name);
        let subject = PARTS
            .iter()
            .find(|(_, part)| *part == test.part)
            .map_or(column.clone(), |(word, _)| format!("{word}({column})"));
        let words = match test.check {
            Check::Edge { side, at, or_blank, .. } => {
                let side = match side {
                    Side::AtLeast => "at least",
                    Side::Below => "below",
                    Side::Above => "above",
                    Side::AtMost => "at most",
                };
                format!(
                    "{side} {}{}{}",
                    self.value(test, at),
                    self.width(test),
                    if or_blank { " or blank" } else { "" }
                )
            }
            Check::About { centre, .. } => format!("about {}{}", self.value(test, centre), self.width(test)),
            Check::Among { ref values, blank, negated } => {
                let values = values
                    .iter()
                    .map(|&value| name(&self.value(test, value)))
                    .chain(blank.then(|| "blank".into()));
                format!(
                    "{}{}",
                    if negated { "not " } else { "" },
                    Vec::from_iter(values).join(if negated { " nor " } else { " or " })
                )
            }
        };
        format!(
            "{subject} is {words}{}",
            if test.floor > 0.0 { format!(" (else {})", exact(test.floor)) } else { String::new() }
        )
    }

    pub fn item(&self, item: &Item) -> String {
        let times = if item.times == 1 { String::new() } else { format!("{} × ", item.times) };
        let signal = match &item.signal {
            Signal::Test(test) => self.test(test),
            Signal::Fact(fact) => self.fact(*fact),
        };
        format!("{times}{}{signal}", if item.negated { "NOT " } else { "" })
    }

    /// With the rule's weight, if that is not the usual one.
    pub fn conclusion(&self, rule: &Statement, form: Form) -> String {
        let each = |joint: &str, show: &dyn Fn(String, f64) -> String| {
            Vec::from_iter(
                rule.conclusion
                    .pairs()
                    .iter()
                    .map(|&(output, figure)| show(name(self.output(output)), figure)),
            )
            .join(joint)
        };
        let words = match &rule.conclusion {
            Conclusion::Points(_) => each(", ", &|name, points| {
                format!("{}{} {name}", if points < 0.0 { "" } else { "+" }, exact(points))
            }),
            Conclusion::Votes(votes) if votes.len() == 1 && votes[0].1 == SURE => each("", &|name, _| name),
            Conclusion::Votes(_) => each(" or ", &|name, vote| format!("{name} (vote {})", exact(vote))),
            Conclusion::Values(_) => each(", ", &|name, value| format!("{name} is {}", exact(value))),
            Conclusion::Fact(fact) => self.fact(*fact),
        };
        let usual = if rule.items.is_empty() { OTHERWISE_WEIGHT } else { 1.0 };
        if form == Form::Competing && rule.weight != usual {
            format!("{words} WITH weight {}", exact(rule.weight))
        } else {
            words
        }
    }

    /// Each keyword of a rule with what follows it.
    pub fn clauses(&self, rule: &Statement, form: Form) -> Vec<(String, String)> {
        let (items, conclusion) =
            (rule.items.iter().map(|item| self.item(item)), self.conclusion(rule, form));
        let mut clauses: Vec<_> = match rule.at_least {
            _ if rule.items.is_empty() => {
                vec![(if form == Form::Scorecard { "START" } else { "OTHERWISE" }, conclusion)]
            }
            Some(needed) => vec![
                ("IF", format!("AT LEAST {needed} OF {}", Vec::from_iter(items).join(", "))),
                ("THEN", conclusion),
            ],
            None => ["IF"]
                .into_iter()
                .chain(std::iter::repeat("AND"))
                .zip(items)
                .chain([("THEN", conclusion)])
                .collect(),
        }
        .into_iter()
        .map(|(keyword, words)| (keyword.to_owned(), words))
        .collect();
        clauses[0].0.insert_str(0, if rule.is_fixed { "FIXED " } else { "" });
        clauses
    }
}
