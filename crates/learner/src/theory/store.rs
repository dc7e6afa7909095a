//! A theory in an archive: a record of numbers for each rule, for each item, and for each test.

use super::{Check, Conclusion, Form, Item, MAX_RULES, Origin, Part, Side, Signal, Statement, Test, Theory};
#[cfg(not(feature = "std"))]
use crate::prelude::*;
use crate::{Error, MAX_CLASSES, Reader, Writer};

const FORMS: [Form; 4] = [Form::Competing, Form::Scorecard, Form::Logic, Form::Tree];
/// Sums of a few thousand such figures are finite.
const LARGEST: f64 = 1e301;
const MOST_TIMES: usize = 1000;

/// Numbers that are read in turn. `None` means that they cannot be what was written.
struct Numbers(alloc::vec::IntoIter<f64>);

impl Numbers {
    fn real(&mut self) -> Option<f64> {
        self.0.next().filter(|value| value.abs() <= LARGEST)
    }

    fn below(&mut self, end: usize) -> Option<usize> {
        self.real()
            .filter(|value| value.fract() == 0.0 && (0.0..end as f64).contains(value))
            .map(|value| value as usize)
    }

    fn flag(&mut self) -> Option<bool> {
        self.below(2).map(|flag| flag == 1)
    }

    fn list<T>(&mut self, most: usize, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.below(most + 1)?).map(|_| read(self)).collect()
    }

    fn test(&mut self, cells: usize) -> Option<Test> {
        let (input, part) = (self.below(cells)?, Part::ALL[self.below(Part::ALL.len())?]);
        let floor = self.real().filter(|floor| (0.0..=1.0).contains(floor))?;
        let check = match self.below(3)? {
            0 => Check::Edge {
                side: Side::ALL[self.below(Side::ALL.len())?],
                at: self.real()?,
                width: self.real().filter(|&width| width >= 0.0)?,
                or_blank: self.flag()?,
            },
            1 => Check::About { centre: self.real()?, width: self.real().filter(|&width| width > 0.0)? },
            _ => Check::Among {
                blank: self.flag()?,
                negated: self.flag()?,
                values: self.list(MAX_RULES, Self::real)?,
            },
        };
        Some(Test { input, part, check, floor })
    }

    fn statement(&mut self, cells: usize) -> Option<Statement> {
        let item = |from: &mut Self| {
            let (negated, times) = (from.flag()?, from.below(MOST_TIMES + 1)? as u32);
            let signal = if from.flag()? {
                Signal::Fact(from.below(MAX_RULES)?)
            } else {
                Signal::Test(from.test(cells)?)
            };
            Some(Item { signal, negated, times })
        };
        let pairs =
            |from: &mut Self| from.list(MAX_CLASSES, |from| Some((from.below(MAX_CLASSES)?, from.real()?)));
        Some(Statement {
            at_least: self.below(MOST_TIMES * MAX_RULES)?.checked_sub(1).map(|count| count as u32),
            weight: self.real().filter(|&weight| weight > 0.0)?,
            is_fixed: self.flag()?,
            origin: match (self.below(3)?, self.below(MAX_RULES)?) {
                (0, _) => Origin::New,
                (1, given) => Origin::Given(given),
                (_, given) => Origin::Changed(given),
            },
            conclusion: match self.below(4)? {
                0 => Conclusion::Points(pairs(self)?),
                1 => Conclusion::Votes(pairs(self)?),
                2 => Conclusion::Values(pairs(self)?),
                _ => Conclusion::Fact(self.below(MAX_RULES)?),
            },
            items: self.list(MAX_RULES, item)?,
        })
    }
}

fn write_test(test: &Test, to: &mut Vec<f64>) {
    to.extend([test.input as f64, f64::from(test.part as u8), test.floor]);
    match test.check {
        Check::Edge { side, at, width, or_blank } => {
            to.extend([0.0, f64::from(side as u8), at, width, or_blank.into()])
        }
        Check::About { centre, width } => to.extend([1.0, centre, width]),
        Check::Among { ref values, blank, negated } => {
            to.extend([2.0, blank.into(), negated.into(), values.len() as f64].iter().chain(values));
        }
    }
}

fn write_statement(rule: &Statement, to: &mut Vec<f64>) {
    to.extend([rule.at_least.map_or(0.0, |count| f64::from(count) + 1.0), rule.weight, rule.is_fixed.into()]);
    to.extend(match rule.origin {
        Origin::New => [0.0, 0.0],
        Origin::Given(given) => [1.0, given as f64],
        Origin::Changed(given) => [2.0, given as f64],
    });
    let pairs = rule.conclusion.pairs();
    to.extend(match rule.conclusion {
        Conclusion::Points(_) => [0.0, pairs.len() as f64],
        Conclusion::Votes(_) => [1.0, pairs.len() as f64],
        Conclusion::Values(_) => [2.0, pairs.len() as f64],
        Conclusion::Fact(fact) => [3.0, fact as f64],
    });
    to.extend(pairs.iter().flat_map(|&(output, figure)| [output as f64, figure]));
    to.push(rule.items.len() as f64);
    for item in &rule.items {
        to.extend([item.negated.into(), f64::from(item.times)]);
        match &item.signal {
            Signal::Fact(fact) => to.extend([1.0, *fact as f64]),
            Signal::Test(test) => {
                to.push(0.0);
                write_test(test, to);
            }
        }
    }
}

impl Theory {
    /// Writes it as one field.
    pub fn save(&self, to: &mut Writer<'_>, name: &str) {
        let mut numbers = vec![f64::from(self.form as u8), self.rules.len() as f64];
        self.rules.iter().for_each(|rule| write_statement(rule, &mut numbers));
        to.reals(name, &numbers);
    }

    /// Reads what [`Theory::save`] wrote, for rows of so many `cells`.
    pub fn load(from: &Reader<'_>, name: &str, cells: usize) -> Result<Self, Error> {
        let mut numbers = Numbers(from.all_reals(name)?.into_iter());
        let mut read = || {
            let form = FORMS[numbers.below(FORMS.len())?];
            // Rules that are learnt may join as many as can be given.
            let rules = numbers.list(8 * MAX_RULES, |from| from.statement(cells))?;
            numbers.0.next().is_none().then_some(Self { form, rules })
        };
        read().ok_or_else(|| from.damaged(name, "is not a list of rules"))
    }
}

impl Test {
    /// Writes some tests as one field.
    pub fn save_all(tests: &[Self], to: &mut Writer<'_>, name: &str) {
        let mut numbers = vec![tests.len() as f64];
        tests.iter().for_each(|test| write_test(test, &mut numbers));
        to.reals(name, &numbers);
    }

    /// Reads what [`Test::save_all`] wrote, for rows of so many `cells`.
    pub fn load_all(from: &Reader<'_>, name: &str, cells: usize) -> Result<Vec<Self>, Error> {
        let tests = Numbers(from.all_reals(name)?.into_iter()).list(1 << 24, |from| from.test(cells));
        tests.ok_or_else(|| from.damaged(name, "is not a list of tests"))
    }
}
