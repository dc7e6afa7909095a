//! The stored form of an encoder: one entry for each column in each of a few arrays.

use learner::{Error, Reader, Task, Writer};

use super::{Code, Cycle, Encoder, Input, Part, Scale};
use crate::columns::schema::Schema;

impl Encoder {
    pub fn save(&self, to: &mut Writer<'_>) {
        let (mut forms, mut lengths, mut lists, mut scales) = (vec![], vec![], vec![], vec![]);
        for code in &self.codes {
            let numbered = |cycles: &[Cycle]| cycles.iter().map(|&cycle| cycle as usize).collect();
            let (form, scale, list) = match code {
                Code::Identifier => (0, None, vec![]),
                Code::Empty => (1, None, vec![]),
                Code::Number(scale) => (2, Some(*scale), vec![]),
                Code::Category(levels) => (3, None, levels.clone()),
                Code::Time(None, cycles) => (4, None, numbered(cycles)),
                Code::Time(elapsed, cycles) => (5, *elapsed, numbered(cycles)),
            };
            forms.push(form);
            lengths.push(list.len());
            lists.extend(list);
            scales.push(scale.unwrap_or(Scale { centre: 0.0, spread: 0.0 }));
        }
        scales.extend(&self.targets);
        to.flag("classifies", self.task == Task::Classify);
        to.flag("clip", self.clip);
        to.real("tail", self.tail);
        if self.gives_cells {
            to.flag("cells", true);
        }
        if self.inputs != Self::first_inputs(&self.codes) {
            to.count("input_count", self.inputs.len());
            to.counts("inputs", self.inputs.iter().flat_map(Input::numbers));
        }
        to.counts("forms", forms);
        to.counts("list_lengths", lengths);
        to.counts("lists", lists);
        to.reals("scales", &scales.iter().flat_map(|scale| [scale.centre, scale.spread]).collect::<Vec<_>>());
    }

    pub fn load(from: &Reader<'_>, schema: &Schema) -> Result<Self, Error> {
        let task = if from.flag("classifies")? { Task::Classify } else { Task::Regress };
        let (columns, targets) =
            (schema.inputs.len(), if task == Task::Regress { schema.targets.len() } else { 0 });
        let lengths = from.counts("list_lengths", columns, crate::limits::MAX_CELL_LEVELS)?;
        let mut lists = from.counts("lists", lengths.iter().sum(), usize::MAX)?.into_iter();
        let scales = from.reals("scales", 2 * (columns + targets))?;
        let scales: Vec<_> =
            scales.chunks(2).map(|pair| Scale { centre: pair[0], spread: pair[1] }).collect();
        from.ensure("scales", scales.iter().all(|scale| scale.spread >= 0.0), "has a negative spread")?;

        let mut codes = Vec::with_capacity(columns);
        for (column, form) in from.counts("forms", columns, 5)?.into_iter().enumerate() {
            let list: Vec<_> = lists.by_ref().take(lengths[column]).collect();
            let choices = if form == 3 { schema.levels[column].len() } else { Cycle::ALL.len() };
            let valid = list.is_sorted_by(|a, b| a < b) && list.iter().all(|&entry| entry < choices);
            from.ensure("lists", valid, "is out of range")?;
            codes.push(match form {
                0 => Code::Identifier,
                1 => Code::Empty,
                2 => Code::Number(scales[column]),
                3 => Code::Category(list),
                _ => Code::Time(
                    (form == 5).then_some(scales[column]),
                    list.iter().map(|&at| Cycle::ALL[at]).collect(),
                ),
            });
        }
        let tail = from.real("tail")?;
        from.ensure("tail", tail == 0.0 || (1e-3..=1e3).contains(&tail), "is out of range")?;
        let mut encoder = Self::new(task, codes, scales[columns..].to_vec(), from.flag("clip")?, tail);
        encoder.gives_cells = from.has("cells");
        if from.has("inputs") {
            let numbers = from.counts(
                "inputs",
                4 * from.count("input_count", crate::limits::MAX_FEATURES)?,
                usize::MAX,
            )?;
            let inputs = numbers
                .as_chunks()
                .0
                .iter()
                .map(|&numbers| Input::of(numbers, &encoder.codes))
                .collect::<Option<_>>();
            encoder.inputs = inputs.ok_or_else(|| from.damaged("inputs", "does not fit the columns"))?;
        }
        Ok(encoder)
    }
}

impl Input {
    /// The column, the kind of part, and up to two levels or a cycle.
    fn numbers(&self) -> [usize; 4] {
        match self.part {
            Part::Nothing => [self.column, 0, 0, 0],
            Part::Value => [self.column, 1, 0, 0],
            Part::Level(level) => [self.column, 2, level, 0],
            Part::Either(first, second) => [self.column, 3, first, second],
            Part::Sine(cycle) => [self.column, 4, cycle as usize, 0],
            Part::Cosine(cycle) => [self.column, 5, cycle as usize, 0],
        }
    }

    fn of([column, kind, first, second]: [usize; 4], codes: &[Code]) -> Option<Self> {
        let part = match (kind, codes.get(column)?) {
            (0, _) => Part::Nothing,
            (1, _) => Part::Value,
            (2, Code::Category(levels)) if levels.contains(&first) => Part::Level(first),
            (3, Code::Category(levels)) if levels.contains(&first) && levels.contains(&second) => {
                Part::Either(first, second)
            }
            (4, _) => Part::Sine(*Cycle::ALL.get(first)?),
            (5, _) => Part::Cosine(*Cycle::ALL.get(first)?),
            _ => return None,
        };
        Some(Self { column, part })
    }
}
