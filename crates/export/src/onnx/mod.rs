//! An ONNX model: an input for each column, and then the [operators](operators) of each step.

mod messages;
mod operators;

use std::collections::{BTreeMap, HashSet};

use pipeline::Kind;
use prost::Message;

use self::messages::{Attribute, DOUBLE, Entry, FLOAT, OperatorSet, STRING, Tensor, ValueInfo};
use self::operators::Writer;
use crate::formula::Formula;

const OUTPUT: &str = "prediction";
/// The standard's own operators for tables.
const ML: &str = "ai.onnx.ml";

pub fn model(formula: &Formula<'_>, name: &str) -> Vec<u8> {
    let (model, mut taken) = (formula.model, HashSet::from([OUTPUT.to_owned(), String::new()]));
    let unique = |column: &pipeline::Column| {
        let mut name = column.name.clone();
        while !taken.insert(name.clone()) {
            name.push('_');
        }
        name
    };
    let names = Vec::from_iter(model.inputs().iter().map(unique));
    let hashes = names.iter().map(|name| name.len() - name.trim_start_matches('#').len()).max().unwrap_or(0);
    let mut writer = Writer::new("#".repeat(hashes + 1), &names[0]);

    let (mut cells, roles) = (Vec::new(), model.roles());
    for (at, (name, column)) in names.iter().zip(model.inputs()).enumerate() {
        let kind = match column.kind {
            Kind::Text => STRING,
            _ if column.kind == Kind::Time || formula.origins[at] != 0.0 => DOUBLE,
            _ => FLOAT,
        };
        writer.graph.input.push(ValueInfo::rows(name, kind, 1));
        cells.push(match kind {
            _ if !roles[at].is_used() => writer.zeros.clone(),
            STRING => {
                let (keys, values) = spellings(model, at).into_iter().unzip();
                let table = [
                    Attribute::strings("keys_strings", keys),
                    Attribute::floats("values_floats", values),
                    Attribute::float("default_float", -1.0),
                ];
                writer.node_of(ML, "LabelEncoder", &[name], table.into())
            }
            DOUBLE => {
                let origin = writer.tensor(
                    Tensor { data_type: DOUBLE, double_data: vec![formula.origins[at]], ..Tensor::default() },
                    &[1],
                );
                let rest = writer.node("Sub", &[name, &origin]);
                writer.cast(&rest, FLOAT)
            }
            _ => name.clone(),
        });
    }
    writer.cells = writer.concat(&cells);
    let outputs = writer.rows(&formula.outputs);
    writer.node("Identity", &[&outputs]);
    let mut graph = writer.graph;
    graph.node.last_mut().into_iter().for_each(|node| node.output = OUTPUT.into());
    graph.output.push(ValueInfo::rows(OUTPUT, FLOAT, formula.outputs.width));
    graph.name = crate::names::Identifiers::without([]).next(name);

    let has_levels = graph.node.iter().any(|node| node.domain == ML);
    let sets = [("", 13)].into_iter().chain(has_levels.then_some((ML, 2)));
    messages::Model {
        ir_version: 7,
        producer_name: "seqcog".into(),
        doc_string: formula.notes().join("\n"),
        opset_import: sets.map(|(domain, version)| OperatorSet { domain: domain.into(), version }).collect(),
        metadata_props: vec![Entry {
            key: "outputs".into(),
            value: serde_json::Value::from(formula.names()).to_string(),
        }],
        graph: Some(graph),
    }
    .encode_to_vec()
}

/// The number of each level, under its own spelling and the usual other cases of it. Empty text is a blank.
fn spellings(model: &pipeline::Model, column: usize) -> BTreeMap<String, f32> {
    let mut numbers = BTreeMap::from([(String::new(), f32::NAN)]);
    for (number, level) in model.levels(column).iter().enumerate() {
        let (lower, upper) = (level.to_lowercase(), level.to_uppercase());
        let capital = upper.chars().take(1).chain(lower.chars().skip(1)).collect();
        let is_same =
            |other: &String| !model.options().keep_case && pipeline::folded(other) == pipeline::folded(level);
        let all = [lower, upper, capital].into_iter().filter(is_same).chain([level.to_string()]);
        numbers.extend(all.map(|spelling| (spelling, number as f32)));
    }
    numbers
}
