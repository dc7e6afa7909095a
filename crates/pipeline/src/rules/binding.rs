//! Rules that go by names into rules on a schema's cells.

use learner::Task;
use learner::cells::rounded_beside;
use learner::theory::{
    Check, Conclusion, Item, OTHERWISE_WEIGHT, Origin, Part, SURE, Side, Signal, Statement, Test, Theory,
};

use super::grammar::{self, Words, number};
use super::wording::{TIME_UNITS, WEEKDAYS};
use super::{RuleFile, fault};
use crate::columns::schema::Schema;
use crate::text::{listed, shortened};
use crate::{Error, Kind, Scale, position_of};

/// The fit of the other cases under `(weakly)`.
const WEAK: f64 = 0.6;

/// What rules are bound to.
pub(crate) struct Binding<'a> {
    /// It gains the levels and labels that the rules name.
    pub schema: &'a mut Schema,
    pub task: Task,
    /// A column's middle and deviation, which say what is `high`.
    pub scale: &'a dyn Fn(usize) -> Option<Scale>,
    /// Whether so many rows have been seen that a name which none of them has is more likely a slip.
    pub is_well_known: bool,
}

impl RuleFile {
    pub(crate) fn bind(&self, binding: &mut Binding<'_>) -> Result<Theory, Error> {
        let statement = |rule: &grammar::Rule| {
            let item = |item: &grammar::Item| {
                let signal = match &item.test {
                    Some(test) => {
                        Signal::Test(binding.test(item, test).map_err(|problem| fault(item.line, problem))?)
                    }
                    None => Signal::Fact(self.fact(&item.name).unwrap_or(0)),
                };
                Ok(Item { signal, negated: item.negated, times: item.times })
            };
            Ok(Statement {
                items: rule.items.iter().map(item).collect::<Result<_, Error>>()?,
                at_least: rule.at_least,
                conclusion: binding.conclusion(self, rule).map_err(|problem| fault(rule.line, problem))?,
                weight: rule.weight.unwrap_or(if rule.items.is_empty() && !rule.adds_points() {
                    OTHERWISE_WEIGHT
                } else {
                    1.0
                }),
                is_fixed: rule.is_fixed,
                origin: Origin::New,
            })
        };
        Ok(Theory {
            form: self.form(),
            rules: self.rules.iter().map(statement).collect::<Result<_, Error>>()?,
        })
    }

    /// The position of each column that a test reads. Refuses a name that is no column's.
    pub(crate) fn columns(&self, schema: &Schema) -> Result<Vec<usize>, Error> {
        let tests = self.rules.iter().flat_map(|rule| &rule.items).filter(|item| item.test.is_some());
        tests.map(|item| Ok(column(schema, item).map_err(|problem| fault(item.line, problem))?.0)).collect()
    }

    /// The task that the conclusions leave no doubt of.
    pub(crate) fn task(&self, schema: &Schema) -> Option<Task> {
        let is_target = |name: &str| position_of(name, schema.targets.iter().map(String::as_str)).is_some();
        self.rules.iter().find_map(|rule| match &rule.conclusion {
            grammar::Conclusion::Points(points) => {
                Some(if is_target(&points[0].0) { Task::Regress } else { Task::Classify })
            }
            grammar::Conclusion::Names(_) => Some(Task::Classify),
            grammar::Conclusion::Values(values) => match number(&values[0].1) {
                Some(value) => (value.fract() != 0.0).then_some(Task::Regress),
                None => Some(Task::Classify),
            },
        })
    }
}

fn column(schema: &Schema, item: &grammar::Item) -> Result<(usize, Part), String> {
    let names = || schema.inputs.iter().map(|input| input.name.as_str());
    let (part, name) = item
        .part
        .as_ref()
        .filter(|_| position_of(&item.name, names()).is_none())
        .map_or((Part::Value, &item.name), |(part, name)| (*part, name));
    position_of(name, names()).map(|input| (input, part)).ok_or_else(|| {
        match position_of(name, schema.targets.iter().map(String::as_str)) {
            Some(_) => format!("`{name}` is the target, so a rule cannot test it"),
            None => format!(
                "there is no input column `{}`; the inputs are {}",
                shortened(name, 60),
                listed(names())
            ),
        }
    })
}

/// Seconds since 1970, from an ISO date or from a number that ends in `s`.
fn time(text: &str) -> Option<f64> {
    let civil = || {
        Some(text.parse::<jiff::civil::DateTime>().ok()?.to_zoned(jiff::tz::TimeZone::UTC).ok()?.timestamp())
    };
    let moment = text.parse::<jiff::Timestamp>().ok().or_else(civil);
    moment.map(|moment| moment.as_duration().as_secs_f64()).or_else(|| number(text.strip_suffix('s')?))
}

/// Whether a time is written with no time of day, and so stands for its whole day.
fn is_bare_date(text: &str) -> bool {
    text.parse::<jiff::civil::Date>().is_ok() && !text.contains([':', 'T', 't', ' '])
}

fn duration(text: &str) -> Option<f64> {
    let (figure, unit) = text.split_once(' ')?;
    let seconds =
        TIME_UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim_end_matches('s')))?.1;
    Some(number(figure)? * seconds).filter(|seconds| seconds.abs() <= 1e300)
}

impl Binding<'_> {
    fn test(&mut self, item: &grammar::Item, test: &grammar::Test) -> Result<Test, String> {
        let (input, part) = column(self.schema, item)?;
        let is_vague = |word: &str| ["high", "low"].iter().any(|vague| vague.eq_ignore_ascii_case(word));
        let vague = match &test.words {
            Words::Among { levels, negated: false } if levels.len() == 1 && is_vague(&levels[0]) => {
                Some(levels[0].eq_ignore_ascii_case("high"))
            }
            _ => None,
        };
        let column = &mut self.schema.inputs[input];
        if column.kind == Kind::Unknown {
            // No row has had a value yet.
            column.kind = match &test.words {
                _ if part != Part::Value => Kind::Time,
                Words::Edge(_, figure) | Words::About(figure) => {
                    if number(figure).is_some() {
                        Kind::Number
                    } else {
                        Kind::Time
                    }
                }
                Words::Among { levels, .. }
                    if vague.is_none() && levels.iter().any(|level| number(level).is_none()) =>
                {
                    Kind::Text
                }
                Words::Among { .. } => Kind::Unknown,
            };
        }
        let (name, kind) = (shortened(&column.name, 60), column.kind);
        let is_date = kind == Kind::Time && part == Part::Value;
        if part != Part::Value && kind != Kind::Time {
            return Err(format!("`{name}` does not hold times, so it has no parts of the calendar"));
        }
        let figure = |text: &str| {
            match part {
            _ if is_date => time(text).ok_or_else(|| format!("`{name}` holds times, so write a test such as `at least 2024-03-01` or `hour({name}) is below 9`")),
            Part::Weekday => (WEEKDAYS.iter().position(|day| text.len() >= 3 && day.to_lowercase().starts_with(&text.to_lowercase())))
                .map(|day| day as f64)
                .ok_or_else(|| format!("`{text}` is not the name of a weekday")),
            _ => number(text).ok_or_else(|| format!("`{name}` holds numbers, but `{}` is not one; write a test such as `at least 5`", shortened(text, 40))),
        }
        };
        let width = |text: &String| {
            let width = if is_date { duration(text) } else { number(text) }.filter(|&width| width >= 0.0);
            width.ok_or_else(|| {
                format!(
                    "`±{text}` is not a width; write one such as `{}`",
                    if is_date { "±30 days" } else { "±5" }
                )
            })
        };
        if let Words::Edge(_, at) | Words::About(at) = &test.words {
            let is_share = (self.scale)(input)
                .is_some_and(|scale| scale.spread > 0.0 && scale.centre.abs() + scale.spread <= 1.5);
            if at.ends_with('%') && is_share && number(at).is_some_and(|at| at.abs() > 5.0) {
                return Err(format!("`{name}` seems to hold fractions, so write {at} as one, with no %"));
            } else if !at.ends_with('%') && test.width.as_ref().is_some_and(|width| width.ends_with('%')) {
                return Err(format!("write the ± in the units of `{name}`, with no %"));
            }
        }
        let (width, or_blank) = (test.width.as_ref().map(width).transpose()?, test.blank);
        let check = match (&test.words, vague.filter(|_| kind != Kind::Text)) {
            (Words::Edge(..) | Words::About(_), _) if kind == Kind::Text => {
                return Err(format!(
                    "`{name}` holds text, so test it for levels, and put any that looks like a comparison in double quotes"
                ));
            }
            (Words::Edge(side @ (Side::AtMost | Side::Above), at), _)
                if is_date && width.is_none() && is_bare_date(at) =>
            {
                let side = if *side == Side::Above { Side::AtLeast } else { Side::Below };
                Check::Edge { side, at: figure(at)? + 86_400.0, width: 0.0, or_blank }
            }
            (Words::Edge(side, at), _) => {
                Check::Edge { side: *side, at: figure(at)?, width: width.unwrap_or(0.0), or_blank }
            }
            (Words::About(centre), _) => {
                let width = width
                    .filter(|&width| width > 0.0 && !or_blank)
                    .ok_or("write it as `about c (±d)`, with d above 0 and no blank")?;
                Check::About { centre: figure(centre)?, width }
            }
            (_, Some(is_high)) if part == Part::Value && !is_date => {
                let fading = test.fading.as_deref().map(figure).transpose()?;
                vague_edge(is_high, fading, test.is_weak, or_blank, (self.scale)(input))
            }
            (Words::Among { .. }, _) if width.is_some() || test.fading.is_some() => {
                return Err(format!(
                    "a list of values of `{name}` takes no ± and no fading; for a number, write `about c (±d)`"
                ));
            }
            (Words::Among { levels, negated }, _) if kind == Kind::Text => {
                let values = levels
                    .iter()
                    .map(|level| self.level(input, level, item.line))
                    .collect::<Result<_, _>>()?;
                Check::Among { values, blank: or_blank, negated: *negated }
            }
            (Words::Among { levels, negated }, _) => Check::Among {
                values: levels.iter().map(|level| figure(level)).collect::<Result<_, _>>()?,
                blank: or_blank,
                negated: *negated,
            },
        };
        let part = match &test.words {
            Words::Among { levels, .. } if is_date && levels.iter().any(|level| is_bare_date(level)) => {
                if !levels.iter().all(|level| is_bare_date(level)) {
                    return Err(format!(
                        "a list for `{name}` takes whole dates or times of day, but not both"
                    ));
                }
                Part::Date
            }
            _ => part,
        };
        let mut bound = Test { input, part, check, floor: 0.0 };
        if bound.width() == 0.0 {
            bound.floor = test.floor.unwrap_or(if test.is_weak { WEAK } else { 0.0 });
        } else if test.floor.is_some() {
            return Err("`else` goes with a test that has no ±".into());
        }
        Ok(bound)
    }

    fn level(&mut self, input: usize, level: &str, line: usize) -> Result<f64, String> {
        if let Some(known) = self.schema.levels[input].find(level) {
            return Ok(known as f64);
        } else if self.is_well_known {
            let note = format!(
                "line {line} of the rules: no row has `{}` in `{}`",
                shortened(level, 40),
                self.schema.inputs[input].name
            );
            self.schema.notes.push(note);
        }
        self.schema
            .add_level(input, level)
            .map(|level| level as f64)
            .ok_or_else(|| "a level is too long, or its column has too many".into())
    }

    fn target(&self, name: &str) -> Result<usize, String> {
        let targets = || self.schema.targets.iter().map(String::as_str);
        position_of(name, targets()).ok_or_else(|| {
            format!("`{}` is not the target, which is {}", shortened(name, 40), listed(targets()))
        })
    }

    /// A label that no row has is refused, unless it `is_declared` as one or the rows are few.
    fn label(&mut self, label: &str, is_declared: bool) -> Result<usize, String> {
        let (labels, target) = (&mut self.schema.labels, &self.schema.targets[0]);
        match labels.find(label) {
            Some(class) => Ok(class),
            None if self.is_well_known && !is_declared => Err(format!(
                "`{label}` is neither a label of `{target}` ({}) nor a fact that a rule uses; for a class that these rows lack, write `{target} is {label}`",
                listed(labels.spellings())
            )),
            None if self.is_well_known
                && label.split(|c: char| !c.is_alphanumeric()).any(|word| labels.find(word).is_some()) =>
            {
                Err(format!(
                    "`{label}` is not a label of `{target}` ({}), but has one in it; conclude one label, and end the rule there",
                    listed(labels.spellings())
                ))
            }
            None if labels.len() < crate::limits::MAX_CLASSES && !label.trim().is_empty() => {
                let note = || {
                    format!(
                        "no row has `{}` for `{target}`, so the rules add it as a class",
                        shortened(label, 40)
                    )
                };
                self.schema.notes.extend(self.is_well_known.then(note));
                Ok(labels.add(label))
            }
            None => Err("a label is empty, or there are too many".into()),
        }
    }

    fn conclusion(&mut self, file: &RuleFile, rule: &grammar::Rule) -> Result<Conclusion, String> {
        let classifies = self.task == Task::Classify;
        let conclusion = match &rule.conclusion {
            grammar::Conclusion::Points(points) => {
                let pair = |(name, points): &(String, f64)| {
                    if classifies && self.schema.labels.find(name).is_none() && self.target(name).is_ok() {
                        return Err(format!(
                            "`{name}` is taken to be classes, so give the points to one of its labels ({}), or name the task",
                            listed(self.schema.labels.spellings())
                        ));
                    }
                    Ok((if classifies { self.label(name, false) } else { self.target(name) }?, *points))
                };
                Conclusion::Points(points.iter().map(pair).collect::<Result<_, String>>()?)
            }
            grammar::Conclusion::Values(values) if classifies => {
                values.iter().try_for_each(|(name, _)| self.target(name).map(drop))?;
                Conclusion::Votes(vec![(self.label(&values[0].1, true)?, SURE)])
            }
            grammar::Conclusion::Values(values) => {
                let pair = |(name, value): &(String, String)| {
                    Ok((
                        self.target(name)?,
                        number(value).ok_or(format!("`{name}` is a number, but `{value}` is not"))?,
                    ))
                };
                Conclusion::Values(values.iter().map(pair).collect::<Result<_, String>>()?)
            }
            grammar::Conclusion::Names(_) if !classifies => {
                return Err(format!(
                    "the target is a number, so conclude `{0} is 5`, or add points with `+5 {0}`",
                    self.schema.targets[0]
                ));
            }
            grammar::Conclusion::Names(names) => match file.concluded(rule) {
                Some(_) if self.schema.labels.find(&names[0].0).is_some() => {
                    return Err(format!("`{}` is a label, so a rule cannot use it as a fact", names[0].0));
                }
                Some(fact) => Conclusion::Fact(fact),
                None => {
                    let (said, unsaid) = (
                        names.iter().filter_map(|name| name.1).sum::<f64>(),
                        names.iter().filter(|name| name.1.is_none()).count(),
                    );
                    let even = (SURE - said).max(0.0) / unsaid.max(1) as f64;
                    if said > 1.05 {
                        return Err("the votes add up to more than 1".into());
                    }
                    let pair = |(name, vote): &(String, Option<f64>)| {
                        Ok((self.label(name, false)?, vote.unwrap_or(even)))
                    };
                    Conclusion::Votes(names.iter().map(pair).collect::<Result<_, String>>()?)
                }
            },
        };
        let mut outputs: Vec<_> = conclusion.pairs().iter().map(|pair| pair.0).collect();
        outputs.sort_unstable();
        if outputs.is_sorted_by(|a, b| a < b) {
            Ok(conclusion)
        } else {
            Err("the conclusion names a label or a target twice".into())
        }
    }
}

/// `high` as an edge. It stands for a bell that peaks at the top of the range, and has a deviation of a quarter of the range, of all
/// of it if `is_weak`, or of the distance to where it is `fading`. The edge lies two of those from the peak. `low` mirrors it.
fn vague_edge(
    is_high: bool,
    fading: Option<f64>,
    is_weak: bool,
    or_blank: bool,
    scale: Option<Scale>,
) -> Check {
    let side = if is_high { Side::AtLeast } else { Side::Below };
    let Scale { centre, spread } = scale
        .filter(|scale| scale.spread > 0.0)
        .unwrap_or(Scale { centre: fading.unwrap_or(0.0), spread: 1.0 });
    // The range is taken to be four deviations.
    let end = centre + 2.0 * side.sign() * spread;
    let deviation = fading.map_or(if is_weak { 4.0 * spread } else { spread }, |fading| {
        (side.sign() * (end - fading)).max(spread / 4.0)
    });
    let at = fading.unwrap_or(end - side.sign() * deviation) - side.sign() * deviation;
    let [at, width] =
        [at, 2.0 * deviation].map(|figure| rounded_beside(figure, deviation).clamp(-1e300, 1e300));
    Check::Edge { side, at, width, or_blank }
}
