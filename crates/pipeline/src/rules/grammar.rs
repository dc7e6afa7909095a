//! Tokens into rules that still go by names. Nothing here knows the columns.

use learner::theory::{MAX_RULES, Part, Side};

use super::fault;
use super::tokens::Token;
use crate::Error;
use crate::text::shortened;

/// These end a name in any letter case.
pub(super) const KEYWORDS: [&str; 14] =
    ["is", "and", "then", "or", "nor", "(", ")", ",", "×", "*", "±", "=", "!=", "≠"];
/// These do so only in capitals.
pub(super) const CAPITALS: [&str; 6] = ["IF", "FIXED", "START", "OTHERWISE", "WITH", "NOT"];
pub(super) const COMPARISONS: [(&str, Side); 6] = [
    (">=", Side::AtLeast),
    ("≥", Side::AtLeast),
    ("<", Side::Below),
    (">", Side::Above),
    ("<=", Side::AtMost),
    ("≤", Side::AtMost),
];
pub(super) const PARTS: [(&str, Part); 3] =
    [("weekday", Part::Weekday), ("hour", Part::Hour), ("day_of_year", Part::DayOfYear)];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Rule {
    pub line: usize,
    pub is_fixed: bool,
    pub at_least: Option<u32>,
    pub items: Vec<Item>,
    pub conclusion: Conclusion,
    pub weight: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Item {
    pub line: usize,
    pub times: u32,
    pub negated: bool,
    /// A column if there is a test, and otherwise a fact.
    pub name: String,
    /// How `hour(when)` is read if no column has that very name.
    pub part: Option<(Part, String)>,
    pub test: Option<Test>,
}

/// Figures stay as they were written, since only the column can say whether they are numbers or dates.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Test {
    pub words: Words,
    /// The ±, with any unit of time.
    pub width: Option<String>,
    pub fading: Option<String>,
    pub floor: Option<f64>,
    pub is_weak: bool,
    pub blank: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Words {
    Edge(Side, String),
    About(String),
    /// `high` and `low` come here too, since they may be levels.
    Among {
        levels: Vec<String>,
        negated: bool,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Conclusion {
    Points(Vec<(String, f64)>),
    /// Labels with any votes; or one fact.
    Names(Vec<(String, Option<f64>)>),
    /// Each target's name and value.
    Values(Vec<(String, String)>),
}

/// A finite number, with any minus sign or per cent sign that a person might type.
pub(super) fn number(text: &str) -> Option<f64> {
    text.trim_end_matches('%').replace('−', "-").parse().ok().filter(|number: &f64| number.abs() <= 1e300)
}

fn starts_figure(token: &Token) -> bool {
    !token.is_quoted
        && token.text.trim_start_matches(['+', '-', '−', '.']).starts_with(|c: char| c.is_ascii_digit())
}

struct Parser<'a> {
    rest: &'a [Token],
    /// That of the last token taken.
    line: usize,
}

pub(super) fn rules(tokens: &[Token]) -> Result<Vec<Rule>, Error> {
    let (mut parser, mut rules) = (Parser { rest: tokens, line: 1 }, Vec::new());
    while !parser.rest.is_empty() {
        rules.push(parser.rule()?);
        if rules.len() > MAX_RULES {
            return Err(fault(parser.line, format_args!("there are over {MAX_RULES} rules")));
        }
    }
    Ok(rules)
}

impl<'a> Parser<'a> {
    fn advance(&mut self, count: usize) -> &'a [Token] {
        let taken;
        (taken, self.rest) = self.rest.split_at(count);
        self.line = taken.last().map_or(self.line, |token| token.line);
        taken
    }

    fn sees(&self, keywords: &[&str]) -> bool {
        self.rest.len() >= keywords.len()
            && self.rest.iter().zip(keywords).all(|(token, keyword)| token.is(keyword))
    }

    fn takes(&mut self, keywords: &[&str]) -> bool {
        self.sees(keywords) && !self.advance(keywords.len()).is_empty()
    }

    /// Takes the keywords only if a figure follows, and returns that.
    fn figure_after(&mut self, keywords: &[&str]) -> Option<String> {
        (self.sees(keywords) && self.rest.get(keywords.len()).is_some_and(starts_figure)).then(|| {
            self.advance(keywords.len());
            self.name().unwrap_or_default()
        })
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.first() {
            None => fault(self.line, format_args!("expected {what}, but the file ends")),
            Some(token) => {
                let hint = match self.rest.get(1) {
                    Some(next) if token.is(",") && !next.is_spaced && starts_figure(next) => {
                        "; write numbers with a decimal point and no commas"
                    }
                    _ if token.is("or") => "; write a rule for each alternative",
                    _ if token.is_any(&KEYWORDS) => {
                        "; put a name that has such a word or mark in double quotes"
                    }
                    _ => "",
                };
                fault(
                    token.line,
                    format_args!("expected {what}, but found `{}`{hint}", shortened(&token.text, 40)),
                )
            }
        }
    }

    fn require(&mut self, keyword: &str, what: &str) -> Result<(), Error> {
        if self.takes(&[keyword]) { Ok(()) } else { Err(self.expected(what)) }
    }

    /// A name in quotes, or the plain words up to a keyword or the end of the line.
    fn name(&mut self) -> Option<String> {
        let first = self.rest.first()?;
        let is_plain = |token: &&Token| {
            let is_keyword = token.is_any(&KEYWORDS)
                || CAPITALS.contains(&&*token.text)
                || COMPARISONS.iter().any(|(sign, _)| token.is(sign));
            !token.is_quoted && token.line == first.line && !is_keyword
        };
        let count = if first.is_quoted { 1 } else { self.rest.iter().take_while(is_plain).count() };
        (count > 0).then(|| Vec::from_iter(self.advance(count).iter().map(|token| &*token.text)).join(" "))
    }

    fn count(&mut self, what: &str) -> Result<u32, Error> {
        let count =
            self.rest.first().and_then(|token| token.text.parse().ok()).filter(|&count| count <= 1000);
        count.inspect(|_| _ = self.advance(1)).ok_or_else(|| self.expected(what))
    }

    /// A number from 0 to 1, or a percentage.
    fn share(&mut self, what: &str) -> Result<f64, Error> {
        let share = self.rest.first().and_then(|token| {
            Some(number(&token.text)? / if token.text.ends_with('%') { 100.0 } else { 1.0 })
        });
        share
            .filter(|share| (0.0..=1.0).contains(share))
            .inspect(|_| _ = self.advance(1))
            .ok_or_else(|| self.expected(what))
    }

    fn rule(&mut self) -> Result<Rule, Error> {
        let (line, is_fixed) = (self.rest[0].line, self.takes(&["FIXED"]));
        let (mut items, mut at_least, is_start) = (Vec::new(), None, self.takes(&["START"]));
        if !is_start && !self.takes(&["OTHERWISE"]) {
            self.require("IF", "IF, FIXED, START or OTHERWISE to begin a rule")?;
            if self.takes(&["AT", "LEAST"]) {
                at_least = Some(self.count("a whole number up to 1000 after AT LEAST")?);
                self.require("OF", "OF")?;
            }
            let joint = if at_least.is_some() { "," } else { "AND" };
            if !self.sees(&["anything", "THEN"]) || at_least.is_some() {
                items.push(self.item(at_least.is_some())?);
                while self.takes(&[joint]) && items.len() < MAX_RULES {
                    items.push(self.item(at_least.is_some())?);
                }
            } else {
                self.advance(1);
            }
            self.require("THEN", if at_least.is_some() { "a comma or THEN" } else { "AND or THEN" })?;
        }
        let total: u32 = items.iter().map(|item| item.times).sum();
        if let Some(needed) = at_least.filter(|&needed| needed > total) {
            return Err(fault(
                line,
                format_args!("AT LEAST {needed} can never hold, since its items count {total} in all"),
            ));
        }
        let conclusion = self.conclusion(is_start)?;
        let weight = match self.figure_after(&["WITH", "weight"]).or_else(|| self.figure_after(&["WITH"])) {
            Some(text) => Some(
                number(&text)
                    .filter(|weight| (1e-100..=1e100).contains(weight))
                    .ok_or_else(|| fault(self.line, "a weight must be a number above 0"))?,
            ),
            None => None,
        };
        Ok(Rule { line, is_fixed, at_least, items, conclusion, weight })
    }

    fn item(&mut self, is_counted: bool) -> Result<Item, Error> {
        let mut times = 1;
        if is_counted && self.rest.get(1).is_some_and(|sign| sign.is_any(&["×", "*"])) {
            times = self.count("a whole number up to 1000 before ×")?;
            self.advance(1);
        }
        let negated = self.rest.first().is_some_and(|token| token.is("not")) && !self.advance(1).is_empty();
        let mut name = self.name().ok_or_else(|| self.expected("a column or a fact"))?;
        let (line, mut part) = (self.line, None);
        // Brackets hold a time after a part of the calendar, or are part of a name such as `weight (kg)`.
        if let Some(space) = self
            .rest
            .first()
            .filter(|token| token.is("("))
            .map(|token| if token.is_spaced { " " } else { "" })
        {
            self.advance(1);
            let inner = self.name().ok_or_else(|| self.expected("a column"))?;
            self.require(")", "`)`")?;
            part = PARTS
                .iter()
                .find(|(word, _)| word.eq_ignore_ascii_case(&name.replace(' ', "_")))
                .map(|&(_, part)| (part, inner.clone()));
            name = format!("{name}{space}({inner})");
        }
        let is_unequal = self.takes(&["!="]) || self.takes(&["≠"]);
        let is_test = is_unequal
            || self.takes(&["is"])
            || self.takes(&["="])
            || COMPARISONS.iter().any(|(sign, _)| self.sees(&[sign]));
        Ok(Item {
            line,
            times,
            negated,
            name,
            part,
            test: is_test.then(|| self.test(is_unequal)).transpose()?,
        })
    }

    fn test(&mut self, is_unequal: bool) -> Result<Test, Error> {
        let sides: [(&[&str], _); 4] = [
            (&["at", "least"], Side::AtLeast),
            (&["below"], Side::Below),
            (&["above"], Side::Above),
            (&["at", "most"], Side::AtMost),
        ];
        let edge =
            sides.into_iter().find_map(|(words, side)| Some(Words::Edge(side, self.figure_after(words)?)));
        let edge = edge.or_else(|| {
            COMPARISONS
                .into_iter()
                .find_map(|(sign, side)| Some(Words::Edge(side, self.figure_after(&[sign])?)))
        });
        let mut blank = false;
        let words = match edge.or_else(|| self.figure_after(&["about"]).map(Words::About)) {
            Some(words) => words,
            None if self.sees(&["about"])
                && self.rest.get(1).is_some_and(|token| token.text.starts_with('[')) =>
            {
                return Err(fault(
                    self.rest[0].line,
                    "a type-2 condition cannot be given; write `about c (±d)`",
                ));
            }
            None => {
                let (negated, mut levels) = (is_unequal != self.takes(&["not"]), Vec::new());
                loop {
                    let is_bare = self.rest.first().is_some_and(|token| !token.is_quoted);
                    match self
                        .name()
                        .ok_or_else(|| self.expected("a level, or a test such as `at least 5`"))?
                    {
                        level if is_bare && level.eq_ignore_ascii_case("blank") => blank = true,
                        level => levels.push(level),
                    }
                    if levels.len() >= MAX_RULES || !(self.takes(&["or"]) || self.takes(&["nor"])) {
                        break Words::Among { levels, negated };
                    } else if self
                        .rest
                        .iter()
                        .skip(1)
                        .find(|token| token.is_any(&KEYWORDS))
                        .is_some_and(|token| token.is("is") && token.line == self.line)
                    {
                        return Err(fault(
                            self.line,
                            "`or` joins levels of one column; write a rule for each alternative",
                        ));
                    }
                }
            }
        };
        let mut test = Test { words, width: None, fading: None, floor: None, is_weak: false, blank };
        loop {
            if self.takes(&["or", "blank"]) {
                test.blank = true;
            } else if self.takes(&["("]) {
                self.remark(&mut test)?;
                self.require(")", "`)`")?;
            } else {
                return Ok(test);
            }
        }
    }

    /// What stands in brackets after a test.
    fn remark(&mut self, test: &mut Test) -> Result<(), Error> {
        let sign = self
            .rest
            .first()
            .and_then(|token| ["±", "+-", "+/-"].into_iter().find(|sign| token.text.starts_with(sign)));
        if let Some(sign) = sign {
            self.takes(&["±"]);
            let width = self.name().ok_or_else(|| self.expected("a width"))?;
            test.width = Some(width.trim_start_matches(sign).trim().to_owned());
        } else if let Some(figure) =
            ["below", "above"].into_iter().find_map(|side| self.figure_after(&["fading", side]))
        {
            test.fading = Some(figure);
        } else if self.takes(&["weakly"]) {
            test.is_weak = true;
        } else if self.takes(&["else"]) {
            test.floor = Some(self.share("a fit from 0 to 1")?);
        } else {
            return Err(
                self.expected("`±`, `else`, `weakly` or `fading` in brackets, or a level in double quotes")
            );
        }
        Ok(())
    }

    fn conclusion(&mut self, is_start: bool) -> Result<Conclusion, Error> {
        let is_points = matches!(self.rest, [figure, name, ..] if starts_figure(figure)
            && figure.text.starts_with(['+', '-', '−'])
            && figure.line == name.line
            && !name.is_any(&KEYWORDS)
            && (name.is_quoted || !CAPITALS.contains(&&*name.text)));
        if is_start || is_points {
            let mut points = Vec::new();
            loop {
                let figure = self
                    .rest
                    .first()
                    .filter(|token| !token.text.ends_with('%'))
                    .and_then(|token| number(&token.text))
                    .ok_or_else(|| self.expected("points, such as `+2.5`"))?;
                self.advance(1);
                points.push((
                    self.name()
                        .ok_or_else(|| self.expected("the label or target that the points are for"))?,
                    figure,
                ));
                if !self.takes(&[","]) {
                    return Ok(Conclusion::Points(points));
                }
            }
        }
        let (mut names, mut values) = (Vec::new(), Vec::new());
        loop {
            let name = self.name().ok_or_else(|| self.expected("a conclusion"))?;
            if names.is_empty() && (self.takes(&["is"]) || self.takes(&["="])) {
                values.push((name, self.name().ok_or_else(|| self.expected("a value"))?));
                if self.rest.get(1).is_some_and(starts_figure) || !self.takes(&[","]) {
                    return Ok(Conclusion::Values(values));
                }
                continue;
            } else if !values.is_empty() {
                return Err(self.expected("`is` and a value"));
            }
            let mut vote = None;
            if self.takes(&["("]) {
                self.takes(&["vote"]);
                vote = Some(self.share("a vote from 0 to 1, or a percentage")?);
                self.require(")", "`)`")?;
            }
            names.push((name, vote));
            if !self.takes(&["or"]) {
                return Ok(Conclusion::Names(names));
            }
        }
    }
}
