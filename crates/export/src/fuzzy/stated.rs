//! A scorecard, or rules that compete.
//!
//! A level has no place on an axis, so each that is named becomes an input of 0 or 1, and so does a blank. A fit that is no
//! product of membership functions is written as a sum of such products, each a rule of its own.

use learner::Task;
use learner::theory::{Check, LEAST_FIT, Part, SHOULDER, Test, Theory};
use pipeline::Model;

use super::{FAR, Rule, Shape, System};
use crate::{Error, refuse};

const MOST_RULES: usize = 10_000;

/// Each is a weight, and the conditions to multiply it by.
type Products = Vec<(f64, Vec<(usize, usize)>)>;

fn multiply(left: &Products, right: &Products) -> Result<Products, Error> {
    if left.len() * right.len() > MOST_RULES {
        return refuse(format!(
            "its blanks would take over {MOST_RULES} rules to spell out; fill them in, or set `max_conditions`"
        ));
    }
    let pairs = left
        .iter()
        .flat_map(|(a, own)| right.iter().map(move |(b, other)| (a * b, [&own[..], other].concat())));
    Ok(pairs.filter(|(weight, _)| *weight > 0.0).collect())
}

/// On an input of 0 or 1, the term that is 1 at `full` and `fit` at the other value.
fn two_valued(full: f64, fit: f64) -> Shape {
    let run = 1.0 / (1.0 - fit).max(1e-15);
    Shape::Trapezoid(if full == 0.0 { [-1.0, -0.5, 0.0, run] } else { [1.0 - run, 1.0, 1.5, 2.0] })
}

/// The one shape that is a rising one times a falling one, if there is such.
fn joined(a: Shape, b: Shape) -> Option<Shape> {
    let both = |rising, falling| match (rising, falling) {
        (Shape::Trapezoid([a, b, FAR, _]), Shape::Trapezoid([_, low, c, d])) if low == -FAR && b <= c => {
            Some(Shape::Trapezoid([a, b, c, d]))
        }
        (Shape::Shoulders([a, b, FAR, _]), Shape::Shoulders([low, _, c, d])) if low == -FAR => {
            Some(Shape::Shoulders([a, b, c, d]))
        }
        _ => None,
    };
    both(a, b).or_else(|| both(b, a))
}

impl System {
    pub(super) fn add_stated(&mut self, model: &Model, theory: &Theory) -> Result<(), Error> {
        let (count, classifies) = (model.network().shape().outputs, model.task() == Task::Classify);
        let is_named = |output: &usize| {
            theory.rules.iter().flat_map(|rule| rule.conclusion.pairs()).any(|pair| pair.0 == *output)
        };
        let outputs: Vec<_> =
            (0..count).filter(|output| !(self.is_sum && classifies) || is_named(output)).collect();
        outputs
            .iter()
            .for_each(|&output| self.output(model, output, if self.is_sum { "points" } else { "chance" }));
        if self.is_sum && classifies {
            self.notes.push("Each class's chance is in proportion to exp(its points). A class that has no output has 0 points.".into());
        }
        self.notes.push("A column of numbers may be blank only if it has an input that says so. Any number then serves for its value.".into());
        let mut all: Vec<_> = theory.rules.iter().flat_map(|rule| rule.tests()).collect();
        all.sort_by_key(|test| (test.input, test.part as u8));
        // Inputs go in the order of their columns.
        all.iter().try_for_each(|test| self.factor(model, &[test], &all).map(drop))?;
        self.inputs.iter_mut().for_each(|input| input.terms.clear());

        for rule in &theory.rules {
            let mut tests: Vec<_> = rule.tests().collect();
            tests.sort_by_key(|test| (test.input, test.part as u8));
            let mut products = vec![(if self.is_sum { 1.0 } else { rule.weight }, Vec::new())];
            for tests in tests.chunk_by(|a, b| (a.input, a.part) == (b.input, b.part)) {
                products = multiply(&products, &self.factor(model, tests, &all)?)?;
            }
            let unnamed = |target: usize| {
                model
                    .target_scales()
                    .get(target)
                    .filter(|_| !self.is_sum || tests.is_empty())
                    .map_or(0.0, |scale| scale.centre)
            };
            let figures = rule.conclusion.spelt_out(count, unnamed);
            let values: Vec<_> = outputs.iter().map(|&output| figures[output]).collect();
            self.rules.extend(products.into_iter().map(|(weight, conditions)| Rule {
                conditions,
                weight,
                values: values.clone(),
            }));
        }
        Ok(())
    }

    /// The product of the fits of a rule's `tests` of one column. `all` are every rule's.
    fn factor(&mut self, model: &Model, tests: &[&Test], all: &[&Test]) -> Result<Products, Error> {
        let (first, is_sum) = (tests[0], self.is_sum);
        let column = &model.inputs()[first.input].name;
        let subject = match first.part {
            Part::Value => column.clone(),
            Part::Date => format!("date({column})"),
            Part::Weekday => format!("weekday({column})"),
            Part::Hour => format!("hour({column})"),
            Part::DayOfYear => format!("day_of_year({column})"),
        };
        let fit =
            |test: &Test, value: f64| if is_sum { test.fit(value) } else { test.soft_log_fit(value).exp() };
        let siblings = || all.iter().filter(|test| (test.input, test.part) == (first.input, first.part));
        let mut named: Vec<_> = siblings()
            .flat_map(|test| if let Check::Among { values, .. } = &test.check { &values[..] } else { &[] })
            .copied()
            .collect();
        named.sort_by(f64::total_cmp);
        named.dedup();
        // On a card a blank only switches rules off, so it costs little to allow for one wherever there may be any.
        let has_blank = siblings().any(|test| {
            (is_sum && model.repairs().filled > 0 && !matches!(test.check, Check::Among { .. }))
                || matches!(test.check, Check::Edge { or_blank: true, .. } | Check::Among { blank: true, .. })
        });
        let (lists, graded): (Vec<&Test>, Vec<_>) =
            tests.iter().partition(|test| matches!(test.check, Check::Among { .. }));

        let mut shapes: Vec<Shape> = Vec::new();
        let mut known: Products = vec![(1.0, Vec::new())];
        if !graded.is_empty() {
            let input = match first.part {
                Part::Value => self.number(model, first.input),
                _ => self.input(
                    &subject,
                    format!("`{subject}`, a whole number"),
                    (0.0, if first.part == Part::Hour { 23.0 } else { 366.0 }),
                ),
            };
            for test in &graded {
                let (shape, floor) = (
                    shape(test, is_sum),
                    if is_sum || test.width() > 0.0 { test.floor } else { test.floor.max(LEAST_FIT) },
                );
                if floor > 0.0 {
                    known = multiply(
                        &known,
                        &vec![(floor, Vec::new()), (1.0 - floor, vec![self.term(input, shape)])],
                    )?;
                } else if let Some((at, both)) =
                    shapes.iter().enumerate().find_map(|(at, &other)| Some((at, joined(shape, other)?)))
                {
                    shapes[at] = both;
                } else {
                    shapes.push(shape);
                }
            }
            known = multiply(
                &known,
                &vec![(1.0, shapes.into_iter().map(|shape| self.term(input, shape)).collect())],
            )?;
        }

        // Each case is a value, a blank, or infinity for any other. Just one of their inputs is 1.
        let list_fit = |value: f64| lists.iter().map(|test| fit(test, value)).product::<f64>();
        let cases = named
            .iter()
            .copied()
            .chain((has_blank && graded.is_empty()).then_some(f64::NAN))
            .chain([f64::INFINITY]);
        let cases: Vec<_> = cases.map(|value| (value, list_fit(value))).collect();
        let others = named.iter().map(|&value| format!("`{}`", model.value_of(first, value)));
        let others =
            format!("not {}", Vec::from_iter(others.chain(has_blank.then(|| "blank".into()))).join(" nor "));
        let mut flag = |value: f64, full: f64, fit: f64| {
            let input = match value {
                _ if value.is_nan() => self.flag(&subject, "blank", "blank"),
                f64::INFINITY => self.flag(&subject, "other", &others),
                _ => self.flag(
                    &subject,
                    &model.value_of(first, value),
                    &format!("`{}`", model.value_of(first, value)),
                ),
            };
            self.term(input, two_valued(full, fit))
        };
        let other = cases[cases.len() - 1].1;
        let conditions = match Vec::from_iter(cases.iter().filter(|(_, fit)| *fit != other))[..] {
            [&(value, 1.0)] => vec![flag(value, 1.0, other)],
            _ => cases
                .iter()
                .filter(|(_, fit)| *fit < 1.0)
                .map(|&(value, fit)| flag(value, 0.0, fit))
                .collect(),
        };
        known = multiply(&known, &vec![(1.0, conditions)])?;
        if has_blank && !graded.is_empty() {
            known = multiply(&known, &vec![(1.0, vec![flag(f64::NAN, 0.0, 0.0)])])?;
            known.push((
                tests.iter().map(|test| fit(test, f64::NAN)).product(),
                vec![flag(f64::NAN, 1.0, 0.0)],
            ));
        }
        Ok(known)
    }
}

/// That of an edge or a bell, before any floor.
fn shape(test: &Test, is_sum: bool) -> Shape {
    match test.check {
        Check::Edge { side, at, width, .. } if width > 0.0 && !is_sum => {
            let (knee, deviation) = (at + side.sign() * width, width / (2.0 * SHOULDER).sqrt());
            Shape::Shoulders(if side.sign() > 0.0 {
                [knee, deviation, FAR, deviation]
            } else {
                [-FAR, deviation, knee, deviation]
            })
        }
        Check::Edge { side, at, width, .. } => {
            // Both programs need a slope. fuzzylite takes numbers within 1e-6 of each other to be equal.
            let hair = side.sign() * (1e-13 * at.abs()).max(2.5e-6);
            let (none, full) = match side.is_closed() {
                _ if width > 0.0 => (at - side.sign() * width, at + side.sign() * width),
                true => (at - hair, at),
                false => (at, at + hair),
            };
            Shape::Trapezoid(if side.sign() > 0.0 {
                [none, full, FAR, 2.0 * FAR]
            } else {
                [-2.0 * FAR, -FAR, full, none]
            })
        }
        Check::About { centre, width } => Shape::Bell([centre, width]),
        Check::Among { .. } => super::ANYTHING,
    }
}
