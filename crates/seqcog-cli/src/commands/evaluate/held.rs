//! A table in memory, and the file of predictions for its rows.

use std::collections::HashSet;
use std::io;
use std::sync::Arc;

use anyhow::{Result, ensure};
use seqcog::evaluation::{Answer, Dataset, label_order};
use seqcog::{Model, Value, folded};
use table::{Cell, Writer};

use super::candidates::Candidate;
use crate::commands::predict::{answer_cells, per_target};
use crate::layout::one_column;
use crate::output::{self, note};
use crate::source::Source;
use crate::text::{counted, listed, shortened};

pub struct Held {
    pub data: Dataset,
    /// Each row's number in its file, from 1, and its line.
    places: Vec<[u64; 2]>,
    /// With --group, each row's cell of that column.
    groups: Vec<String>,
    is_weighted: bool,
    /// Whether a row was left out for want of a target or a weight.
    pub has_gaps: bool,
    has_stems: bool,
}

impl Held {
    pub fn read(source: &mut Source, group: Option<&String>) -> Result<Self> {
        let (layout, group) = (&source.parser.layout, one_column(&source.table, group, "--group")?);
        layout.require_targets()?;
        let (data, mut rows) = (Dataset::new(layout.input_columns(), layout.target_names()), 0);
        let mut held = Self {
            data,
            places: Vec::new(),
            groups: Vec::new(),
            is_weighted: layout.weight.is_some(),
            has_gaps: false,
            has_stems: false,
        };
        source.for_each_row(|record, _| {
            if let Ok(record) = record {
                let name = group.as_ref().map(|(at, _)| record.row.text(*at).unwrap_or_default());
                if held.data.push_with(
                    record.inputs,
                    record.targets,
                    record.weight,
                    name.unwrap_or_default(),
                )? {
                    held.places.push([rows + 1, record.row.line()]);
                    held.groups.extend(name.map(String::from));
                }
            }
            rows += 1;
            Ok(())
        })?;
        source.parser.report_skipped();
        held.has_gaps = held.data.len() < rows as usize;
        if let Some((_, name)) = group.filter(|_| !held.data.is_empty()) {
            let blanks = held.groups.iter().filter(|name| name.trim().is_empty()).count();
            ensure!(blanks < held.groups.len(), "`{name}` is blank in every row, so it makes no groups");
            if blanks > 0 {
                note(format_args!(
                    "`{name}` is blank in {}, each of which is taken as a group of its own",
                    counted(blanks, "row")
                ));
            }
        }
        Ok(held)
    }

    pub fn group_by_stems(&mut self) {
        if let Some((name, stem)) = self.data.group_by_stems() {
            let [name, stem] = [name, stem].map(|name| shortened(&name, 60));
            note(format_args!(
                "hardly any rows have the same group, so its last part is left off: `{name}` is in `{stem}`"
            ));
            self.groups.iter_mut().for_each(|name| *name = seqcog::evaluation::stem(name).into());
            self.has_stems = true;
        } else if 10 * self.data.group_count() >= 9 * self.data.len() {
            note("hardly any rows have the same group, so --group keeps next to nothing together");
        }
    }

    /// Names the groups that are in both tables.
    pub fn check_apart_from(&self, test: &Self) {
        let mut own: HashSet<_> =
            self.groups.iter().map(|name| folded(name)).filter(|name| !name.is_empty()).collect();
        let theirs =
            test.groups.iter().map(|name| if self.has_stems { seqcog::evaluation::stem(name) } else { name });
        let shared = listed(theirs.filter(|name| own.remove(&folded(name))));
        if !shared.is_empty() {
            note(format_args!("these groups are in both tables, so the scores flatter: {shared}"));
        }
    }

    /// `surveyed` has learnt all the training rows, and so knows every label.
    pub fn sheet<'a>(&'a self, surveyed: &Model, candidates: &'a [Candidate]) -> io::Result<Sheet<'a>> {
        let labels: Vec<_> = label_order(surveyed.labels())
            .into_iter()
            .map(|class| surveyed.labels()[class].clone())
            .collect();
        let optional = [
            ("learner", candidates.len() > 1),
            ("group", !self.groups.is_empty()),
            ("weight", self.is_weighted),
        ];
        let optional = optional.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name);
        let mut names: Vec<_> =
            ["row", "line", "repeat", "fold"].into_iter().chain(optional).map(String::from).collect();
        names.extend(
            ["truth", "prediction"].into_iter().flat_map(|name| per_target(name, surveyed.targets())),
        );
        names.extend(labels.iter().map(|label| format!("p_{label}")));
        Ok(Sheet { held: self, candidates, labels, writer: output::sheet(&names)? })
    }
}

pub struct Sheet<'a> {
    held: &'a Held,
    candidates: &'a [Candidate],
    labels: Vec<Arc<str>>,
    writer: Writer<Vec<u8>>,
}

impl Sheet<'_> {
    pub fn add(
        &mut self,
        Answer { candidate, repeat, fold, row, model, prediction }: Answer<'_>,
    ) -> io::Result<()> {
        let Held { data, places, groups, is_weighted, .. } = self.held;
        // A label has one spelling here, whichever its row or its model came with.
        let spelt = |label: &'_ str| {
            self.labels.iter().position(|known| **known == *label).or_else(|| {
                let class = model.class_of(Value::Text(label))?;
                self.labels.iter().position(|known| model.class_of(Value::Text(known)) == Some(class))
            })
        };
        let truth = |target: usize| match data.cell(row, data.inputs().len() + target) {
            Value::Text(label) | Value::Written(_, label) if prediction.class.is_some() => {
                Cell::Text(spelt(label).map_or(label, |at| &self.labels[at]))
            }
            value => Cell::Number(value.number("").unwrap_or(f64::NAN)),
        };
        let answer = |cell| {
            if let Cell::Text(label) = cell {
                Cell::Text(spelt(label).map_or(label, |at| &self.labels[at]))
            } else {
                cell
            }
        };
        let chance = |label: &Arc<str>| {
            Cell::Number(
                model.class_of(Value::Text(label)).map_or(0.0, |class| prediction.probabilities[class]),
            )
        };
        let cells = (places[row]
            .into_iter()
            .chain([repeat as u64, fold as u64])
            .map(|number| Cell::Number(number as f64)))
        .chain((self.candidates.len() > 1).then(|| Cell::Text(&self.candidates[candidate].name)))
        .chain(groups.get(row).map(|name| Cell::Text(name)))
        .chain(is_weighted.then(|| Cell::Number(data.weight(row))))
        .chain((0..data.targets().len()).map(truth))
        .chain(answer_cells(prediction, data.targets().len()).map(answer))
        .chain(self.labels.iter().map(chance));
        self.writer.write_row(cells)
    }

    pub fn finish(self) -> io::Result<Vec<u8>> {
        self.writer.finish()
    }
}
