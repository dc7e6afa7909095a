//! What a model took its columns to be, and what it did with its rows.

use seqcog::evaluation::label_order;
use seqcog::{Model, Role, Task};

use crate::text::{aligned, counted, grouped, listed, shortened};

pub fn of(model: &Model) -> Vec<String> {
    let mut lines = columns(model);
    let tally = model.tally();
    let [learnt, reserved, skipped] = [tally.learnt, tally.reserved, tally.skipped].map(grouped);
    let rows = grouped(model.rows_seen());
    let uses = match model.network().theory() {
        Some(_) if tally.skipped > 0 => "a fair sample of them learnt, up to the setting `memory`".into(),
        _ => format!("{learnt} learnt, {reserved} reserved, {skipped} skipped as already known"),
    };
    lines.push(("rows", format!("{rows}: {uses}")));
    if model.rows_without_target() > 0 {
        let rows = counted(model.rows_without_target(), "row");
        lines.push((
            "",
            format!(
                "{rows} without a target{}, not learnt",
                if model.is_weighted() { " or a weight" } else { "" }
            ),
        ));
    }
    if model.wild_targets() > 0 {
        let wild = counted(model.wild_targets(), "row");
        lines.push((
            "",
            format!("{wild} with an error code for a target, not learnt (--no-clip learns such rows)"),
        ));
    }
    // Stated rules read cells as they are.
    lines.extend(
        model
            .repairs()
            .note()
            .filter(|_| model.network().theory().is_none())
            .map(|repairs| ("cells", repairs)),
    );
    let (units, grown, pruned) =
        (counted(model.units(), "unit"), grouped(tally.grown), grouped(tally.pruned));
    let size =
        match model.auto().map(|auto| (counted(auto.trees.forest.cuts(), "cut"), auto.gaussians.is_some())) {
            Some((cuts, true)) => format!("{cuts} and {units}"),
            Some((cuts, false)) => cuts,
            None if let Some(theory) = model.network().theory() => {
                let rules = theory
                    .rules
                    .len()
                    .saturating_sub((theory.form == seqcog::learner::theory::Form::Scorecard).into());
                format!("{} with {}", counted(rules, "rule"), counted(theory.conditions(), "condition"))
            }
            None => format!("{units} ({grown} grown, {pruned} pruned)"),
        };
    lines.push(("learner", format!("{}: {size}", model.learner().name)));
    lined_up(lines)
}

/// The target and the inputs alone.
pub fn of_columns(model: &Model) -> Vec<String> {
    lined_up(columns(model))
}

/// The inputs alone, and then any other line.
pub fn of_inputs(model: &Model, other: Option<(&'static str, String)>) -> Vec<String> {
    lined_up(columns(model).into_iter().skip(1).chain(other).collect())
}

pub fn lined_up(lines: Vec<(&str, String)>) -> Vec<String> {
    aligned(&lines.into_iter().map(|(name, text)| vec![format!("{name:8}"), text]).collect::<Vec<_>>(), 2)
}

fn columns(model: &Model) -> Vec<(&'static str, String)> {
    let task = match model.task() {
        Task::Regress => "regression".into(),
        Task::Classify => {
            let labels = label_order(model.labels()).into_iter().map(|class| &model.labels()[class]);
            format!("classification, {} ({})", counted(model.labels().len(), "class"), listed(labels))
        }
    };
    let mut lines = vec![("target", format!("{}: {task}", listed(model.targets())))];
    let roles = model.roles();
    // Learners that read cells are given every name, and leave out those that are too rare to learn from.
    let is_name = |(&role, input): (&Role, &seqcog::Column)| {
        role != Role::Identifier || input.kind == seqcog::Kind::Text
    };
    let is_final = model.learner().inputs == seqcog::registry::InputRange::Cells
        && roles.iter().zip(model.inputs()).all(is_name);
    for (role, name, what) in [
        (Role::Number, "inputs", "numeric"),
        (Role::Category, "inputs", "categorical"),
        (Role::Time, "inputs", "date or time"),
        (Role::Identifier, "left out", if is_final { "identifier" } else { "identifier (--use keeps it)" }),
        (
            Role::Stamp,
            "left out",
            if model.targets()[0].is_empty() {
                "date or time"
            } else {
                "date or time with no bearing on the target"
            },
        ),
        (Role::Constant, "left out", "constant"),
        (Role::Empty, "left out", "empty"),
    ] {
        let describe = |input: usize| match (&model.inputs()[input].name, role) {
            (name, Role::Category) => {
                format!("{} ({})", shortened(name, 27), counted(model.levels(input).len(), "level"))
            }
            (name, _) => name.clone(),
        };
        let names: Vec<_> = (0..roles.len()).filter(|&input| roles[input] == role).map(describe).collect();
        if !names.is_empty() {
            lines.push((name, format!("{} {what}: {}", names.len(), listed(&names))));
        }
    }
    lines
}
