//! Scorecards, rules that compete, and decision trees: all that is made of [tests](Test).

use std::any::Any;

use learner::Task;
use learner::theory::{Check, Form, LEAST_FIT, SHOULDER, Statement, Test, Theory};
use metacog::revision::{Fit, Revised};
use pipeline::tree::decision::{self, Node};
use pipeline::{Rulebook, Scale};

use super::Cells;
use crate::graph::{Fold, Forest, Fork, Vector, each, single};
use crate::{Error, refuse};

pub fn outputs(cells: &Cells<'_>) -> Result<Vector, Error> {
    let (model, network) = (cells.model, cells.model.network() as &dyn Any);
    let (known, outputs) = if let Some(book) = network.downcast_ref::<Revised<Rulebook>>().map(Revised::fit) {
        (book.outputs(), book.theory().map(|theory| rules(theory, cells)).transpose()?)
    } else if let Some(forest) = network.downcast_ref::<Revised<decision::Forest>>().map(Revised::fit) {
        (forest.outputs(), Some(trees(forest, cells)?))
    } else {
        let links = if model.learner().name == "mlp" { " with lateral links" } else { "" };
        return refuse(format!(
            "`{}`{links} has no form in C or ONNX; choose another learner",
            model.learner().name
        ));
    };
    match outputs.filter(|_| known == model.network().shape().outputs) {
        Some(outputs) => Ok(outputs),
        None => refuse("a class came after its rules were last revised; learn it with `train`"),
    }
}

fn rules(theory: &Theory, cells: &Cells<'_>) -> Result<Vector, Error> {
    let (model, is_card) = (cells.model, theory.form == Form::Scorecard);
    let (width, lengths) =
        (model.network().shape().outputs, theory.rules.iter().map(|rule| rule.items.len()));
    let fits = fits(&Vec::from_iter(theory.rules.iter().flat_map(Statement::tests)), theory.form, cells)?;
    let firings = match is_card {
        true => fits.fold(Fold::Product, lengths),
        false => (fits.fold(Fold::Sum, lengths) + each(&theory.rules, |rule| rule.weight.ln())).softmax(),
    };
    let scale = |output: usize| {
        model.target_scales().get(output).copied().unwrap_or(Scale { centre: 0.0, spread: 1.0 })
    };
    let conclusion = |rule: &Statement| {
        let origin = |output| if is_card && !rule.items.is_empty() { 0.0 } else { scale(output).centre };
        let figures = rule.conclusion.spelt_out(width, origin).into_iter().enumerate();
        Vec::from_iter(figures.map(|(output, figure)| (figure - origin(output)) / scale(output).spread))
    };
    let outputs = firings
        .weighing(width, Vec::from_iter(theory.rules.iter().map(conclusion)).iter().map(Vec::as_slice));
    Ok(if model.task() == Task::Classify && !is_card { outputs.max(1e-30).ln() } else { outputs })
}

fn trees(own: &decision::Forest, cells: &Cells<'_>) -> Result<Vector, Error> {
    let (mut forest, mut tests, width) = (Forest::default(), Vec::<&Test>::new(), own.outputs());
    for (say, tree) in &own.trees {
        forest.sizes.push(tree.nodes.len() / 2);
        forest.says.extend(own.theory().is_none().then_some(single(*say)));
        for (at, node) in tree.nodes.iter().enumerate() {
            match node {
                Node::Fork([test, _], second) => {
                    let place = tests.iter().position(|known| *known == test).unwrap_or(tests.len());
                    tests.extend((place == tests.len()).then_some(test));
                    forest.forks.push(Fork { place, bin: 0, first: (second - at - 1) / 2 });
                }
                Node::Leaf(leaf) if own.theory().is_some() => {
                    forest.leaves.extend(
                        tree.leaves[*leaf]
                            .spelt_out(width, |_| 0.0)
                            .into_iter()
                            .map(|vote| single(vote.ln())),
                    );
                }
                Node::Leaf(leaf) => {
                    let class = tree.leaves[*leaf].pairs().first().map_or(0, |vote| vote.0);
                    forest.leaves.extend((0..width).map(|own| f32::from(own == class)));
                }
            }
        }
    }
    Ok((1.0 - fits(&tests, Form::Tree, cells)?).walk(forest, width))
}

/// Each test's fit: its logarithm if rules compete, and in a tree whether it holds.
fn fits(tests: &[&Test], form: Form, cells: &Cells<'_>) -> Result<Vector, Error> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Sort {
        Crisp,
        Among,
        Ramp,
        Bell,
    }
    let sort = |test: &&Test| match test.check {
        Check::Edge { width, .. } if width > 0.0 && form != Form::Tree => Sort::Ramp,
        Check::Edge { .. } => Sort::Crisp,
        Check::Among { .. } => Sort::Among,
        Check::About { .. } => Sort::Bell,
    };
    let (reading, competes) = (|test: &Test| (test.input, test.part.into()), form == Form::Competing);
    super::detail::check_tests(tests, cells)?;
    Ok(Vector::by_kind(tests, sort, |sort, alike| {
        let readings = cells.readings(&Vec::from_iter(alike.iter().map(|test| reading(test))));
        let values = readings.or_if_blank(0.0);
        // Which way each faces, and where its middle is.
        let place = |test: &Test| match test.check {
            Check::Edge { side, at, .. } => (side.sign(), at),
            Check::About { centre, .. } => (1.0, centre),
            Check::Among { .. } => (1.0, 0.0),
        };
        let signed = &values * each(alike, |test| place(test).0);
        let z = || {
            (&signed - each(alike, |test| place(test).0 * (place(test).1 - cells.origin(reading(test)))))
                / each(alike, |test| test.width())
        };
        let shape = match sort {
            Sort::Crisp => signed.at_least(each(alike, |test| {
                let (sign, at) = place(test);
                Cells::threshold(sign * cells.origin(reading(test)), sign * at, |value| {
                    test.holds(sign * value)
                })
            })),
            Sort::Among => {
                let listed = |(at, test): (usize, &&&Test)| match &test.check {
                    Check::Among { values, .. } => {
                        Vec::from_iter(values.iter().map(|value| (at, value - cells.origin(reading(test)))))
                    }
                    _ => Vec::new(),
                };
                let lists = Vec::from_iter(alike.iter().enumerate().map(listed));
                let all = lists.concat();
                let is_listed =
                    values.pick(all.iter().map(|entry| entry.0)).equals(each(&all, |entry| entry.1));
                is_listed.fold(Fold::Largest, lists.iter().map(Vec::len)).equals(each(alike, |test| {
                    matches!(test.check, Check::Among { negated: false, .. }).into()
                }))
            }
            Sort::Ramp if competes => (1.0 - z()).clamp(0.0, 1e17).squared() * -SHOULDER,
            Sort::Ramp => (z() * 0.5 + 0.5).clamp(0.0, 1.0),
            Sort::Bell if competes => z().abs().min(1e17).squared() * -0.5,
            Sort::Bell => (z().squared() * -0.5).exp(),
        };
        let (fit, of_blank): (_, fn(&Test) -> f64) = match form {
            Form::Competing if sort >= Sort::Ramp => (shape, |test| test.soft_log_fit(f64::NAN)),
            Form::Competing => {
                (shape.choose(0.0, each(alike, |test| test.floor.max(LEAST_FIT).ln())), |test| {
                    test.soft_log_fit(f64::NAN)
                })
            }
            Form::Scorecard => {
                (shape * each(alike, |test| 1.0 - test.floor) + each(alike, |test| test.floor), |test| {
                    test.fit(f64::NAN)
                })
            }
            _ => (shape, |test| test.holds(f64::NAN).into()),
        };
        readings.is_blank().choose(each(alike, |test| of_blank(test)), fit)
    }))
}
