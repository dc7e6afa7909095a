//! A graph as loops. Steps that go place by place are folded into the loop that reads them.

use std::collections::HashMap;
use std::fmt::Write;

use super::tables::{Tables, literal};
use crate::graph::{Fold, Forest, Function, Gaussians, Step, Vector};

/// The most bytes of code for each piece, as GCC 12 compiles it with `-Os` for a Cortex-M4.
const FUNCTION_BYTES: usize = 180;
const LOOP_BYTES: usize = 30;
const TERM_BYTES: usize = 3;
const TABLE_BYTES: usize = 4;

#[derive(Default)]
pub struct Body {
    pub statements: String,
    pub tables: Tables,
    /// The bytes of its arrays.
    pub stack: usize,
    terms: usize,
    /// By [`Vector::id`]: how often each vector is read, and the array of each that has one.
    uses: HashMap<usize, usize>,
    arrays: HashMap<usize, String>,
}

impl Body {
    pub fn of(outputs: &Vector, prefix: &str) -> Self {
        let mut body = Self::default();
        body.tables.prefix = prefix.into();
        body.count_uses(outputs);
        body.store(outputs, "outputs", 0);
        body
    }

    pub fn bytes(&self) -> usize {
        let [loops, tables] = ["for (", "_table"].map(|word| self.statements.matches(word).count());
        self.tables.bytes
            + FUNCTION_BYTES
            + LOOP_BYTES * loops
            + TERM_BYTES * self.terms
            + TABLE_BYTES * tables
    }

    fn count_uses(&mut self, vector: &Vector) {
        let uses = self.uses.entry(vector.id()).or_default();
        *uses += 1;
        if *uses == 1 {
            vector.reads.iter().for_each(|read| self.count_uses(read));
        }
    }

    fn store(&mut self, vector: &Vector, array: &str, start: usize) {
        let value = self.term(vector, "i");
        _ = writeln!(
            self.statements,
            "    for (int i = 0; i < {}; i++) {array}[{start} + i] = {value};",
            vector.width
        );
    }

    /// An expression for the number at a `place`, in a loop over so many.
    fn among(&mut self, vector: &Vector, place: &str, width: usize) -> String {
        match vector.step {
            _ if vector.width == width => self.term(vector, place),
            Step::Constant(_) => self.term(vector, "0"),
            _ => format!("{}[0]", self.array(vector)),
        }
    }

    /// An expression for the number at a `place`.
    fn term(&mut self, vector: &Vector, place: &str) -> String {
        let is_cheap = matches!(vector.step, Step::Constant(_) | Step::Pick(_));
        let is_inline = is_cheap || (self.uses[&vector.id()] == 1 && !self.arrays.contains_key(&vector.id()));
        match is_inline.then(|| self.expression(vector, place)).flatten() {
            Some(expression) => expression,
            None => {
                self.terms += 1;
                format!("{}[{place}]", self.array(vector))
            }
        }
    }

    /// `None` for a step that needs loops of its own.
    fn expression(&mut self, vector: &Vector, place: &str) -> Option<String> {
        let expression = match &vector.step {
            Step::Constant(values) if values.len() == 1 => literal(values[0]),
            Step::Constant(values) => self.tables.of_reals(values).at(place),
            Step::Pick(places) => format!(
                "{}[{}]",
                self.array(&vector.reads[0]),
                self.tables.count(places.iter().copied(), place)
            ),
            Step::Lookup(table) => {
                let place = self.term(&vector.reads[0], place);
                self.tables.of_reals(table).at(&format!("(int){place}"))
            }
            Step::Apply(function) => {
                let terms =
                    Vec::from_iter(vector.reads.iter().map(|read| self.among(read, place, vector.width)));
                let (a, b, prefix) =
                    (&terms[0], terms.get(1).map_or("", String::as_str), &self.tables.prefix);
                // A comparison takes three instructions more than a sum does.
                self.terms += usize::from(matches!(
                    function,
                    Function::Min
                        | Function::Max
                        | Function::Equals
                        | Function::AtLeast
                        | Function::IsBlank
                        | Function::Choose
                ));
                match function {
                    Function::Add => format!("({a} + {b})"),
                    Function::Subtract => format!("({a} - {b})"),
                    Function::Multiply => format!("({a} * {b})"),
                    Function::Divide => format!("({a} / {b})"),
                    Function::Min => format!("{prefix}_min({a}, {b})"),
                    Function::Max => format!("{prefix}_max({a}, {b})"),
                    Function::Equals => format!("(float)({a} == {b})"),
                    Function::AtLeast => format!("(float)({a} >= {b})"),
                    Function::IsBlank => format!("(float)(isnan({a}) != 0)"),
                    Function::Choose => format!("({a} != 0.0f ? {b} : {})", terms[2]),
                    Function::Abs => format!("fabsf({a})"),
                    Function::Floor => format!("floorf({a})"),
                    Function::Sqrt => format!("sqrtf({a})"),
                    Function::Exp => format!("expf({a})"),
                    Function::Ln => format!("logf({a})"),
                    Function::Tanh => format!("tanhf({a})"),
                    Function::Sin => format!("sinf({a})"),
                }
            }
            _ => return None,
        };
        self.terms += 1;
        Some(expression)
    }

    /// The name of an array that holds it, which is filled if this is the first call.
    fn array(&mut self, vector: &Vector) -> String {
        if let Step::Cells = vector.step {
            return "inputs".into();
        } else if let Some(name) = self.arrays.get(&vector.id()) {
            return name.clone();
        }
        let (out, width) = (format!("v{}", self.arrays.len()), vector.width);
        self.arrays.insert(vector.id(), out.clone());
        self.stack += 4 * width;
        _ = writeln!(self.statements, "    float {out}[{width}];");
        let loops = match self.expression(vector, "i") {
            Some(value) => format!("for (int i = 0; i < {width}; i++) {out}[i] = {value};"),
            None => self.loops(vector, &out),
        };
        loops.lines().for_each(|line| _ = writeln!(self.statements, "    {line}"));
        out
    }

    fn loops(&mut self, vector: &Vector, out: &str) -> String {
        let (width, read, count) = (vector.width, &vector.reads[0], vector.reads[0].width);
        self.terms += 4;
        match &vector.step {
            Step::Fold(fold, lengths) => {
                let (value, length) = (self.term(read, "j"), self.tables.count(lengths.iter().copied(), "i"));
                let next = match fold {
                    Fold::Sum => format!("all + {value}"),
                    Fold::Product => format!("all * {value}"),
                    Fold::Largest => format!("{}_max(all, {value})", self.tables.prefix),
                };
                format!(
                    "for (int i = 0, j = 0; i < {width}; i++) {{
    float all = {};
    for (int end = j + {length}; j < end; j++) all = {next};
    {out}[i] = all;
}}",
                    literal(fold.neutral())
                )
            }
            Step::Product(matrix) | Step::Distances(matrix) => {
                let (x, entry) =
                    (self.array(read), self.tables.of_reals(matrix).at(&format!("i * {count} + j")));
                let step = match vector.step {
                    Step::Product(_) => format!("sum += {entry} * {x}[j];"),
                    _ => format!("{{ float gap = {x}[j] - {entry}; sum += gap * gap; }}"),
                };
                format!(
                    "for (int i = 0; i < {width}; i++) {{
    float sum = 0.0f;
    for (int j = 0; j < {count}; j++) {step}
    {out}[i] = sum;
}}"
                )
            }
            Step::Search(lists, lengths) => {
                let (value, length) = (self.term(read, "i"), self.tables.count(lengths.iter().copied(), "i"));
                let entry = self.tables.of_reals(lists).at("start + middle");
                self.terms += 4;
                format!(
                    "for (int i = 0, start = 0; i < {width}; start += {length}, i++) {{
    float value = {value};
    int low = 0;
    for (int high = {length}; low < high;) {{
        int middle = (low + high) / 2;
        if ({entry} <= value) low = middle + 1; else high = middle;
    }}
    {out}[i] = (float)low;
}}"
                )
            }
            Step::Among(values) => {
                let (value, entry) = (self.term(read, "i"), self.tables.of_reals(values).at("j"));
                self.terms += 3;
                format!(
                    "for (int i = 0; i < {width}; i++) {{
    float value = {value};
    int j = {};
    for (; j >= 0 && {entry} > value;) j--;
    {out}[i] = (float)(j >= 0 && {entry} == value);
}}",
                    values.len() - 1
                )
            }
            Step::Mix(table) => {
                let (row, weight) = (self.term(read, "i"), self.among(&vector.reads[1], "i", count));
                let entry = self.tables.of_reals(table).at("row + j");
                format!(
                    "for (int j = 0; j < {width}; j++) {out}[j] = 0.0f;
for (int i = 0; i < {count}; i++) {{
    int row = (int){row} * {width};
    float weight = {weight};
    for (int j = 0; j < {width}; j++) {out}[j] += weight * {entry};
}}"
                )
            }
            Step::Softmax => {
                let (value, prefix) = (self.term(read, "i"), &self.tables.prefix);
                self.terms += 4;
                format!(
                    "{{
    float top = -3e38f, sum = 0.0f;
    for (int i = 0; i < {width}; i++) {{ {out}[i] = {value}; top = {prefix}_max(top, {out}[i]); }}
    for (int i = 0; i < {width}; i++) {{ {out}[i] = expf({out}[i] - top); sum += {out}[i]; }}
    for (int i = 0; i < {width}; i++) {out}[i] /= sum;
}}"
                )
            }
            Step::Gaussians(Gaussians { metric, centres, factors, weights, linear, bias }) => {
                let (x, rank, units) = (self.array(read), metric.len(), factors.len());
                let [metric, centres, weights, linear] =
                    [metric, centres, weights, linear].map(|rows| self.tables.of_doubles(&rows.concat()));
                let [factors, bias] = [factors, bias].map(|list| self.tables.of_doubles(list));
                self.terms += 80;
                self.stack += 8 * (rank + width);
                format!(
                    "{{
    double z[{rank}] = {{0}}, sums[{width}];
    for (int i = 0; i < {rank}; i++)
        for (int j = 0; j < {count}; j++) z[i] += {metric}[i * {count} + j] * (double){x}[j];
    for (int i = 0; i < {width}; i++) {{
        sums[i] = {bias}[i];
        for (int j = 0; j < {count}; j++) sums[i] += {linear}[i * {count} + j] * (double){x}[j];
    }}
    for (int i = 0; i < {units}; i++) {{
        double square = 0.0;
        for (int j = 0; j < {rank}; j++) {{ double gap = z[j] - {centres}[i * {rank} + j]; square += gap * gap; }}
        double firing = exp({factors}[i] * square);
        for (int j = 0; j < {width}; j++) sums[j] += firing * {weights}[i * {width} + j];
    }}
    for (int i = 0; i < {width}; i++) {out}[i] = (float)sums[i];
}}"
                )
            }
            Step::Forest(Forest { sizes, forks, leaves, says }) => {
                let (bins, size) = (self.array(read), self.tables.count(sizes.iter().copied(), "i"));
                let place = self.tables.count(forks.iter().map(|fork| fork.place), "fork");
                let bin = self.tables.count(forks.iter().map(|fork| fork.bin), "fork");
                let first = self.tables.count(forks.iter().map(|fork| fork.first), "fork");
                let mut entry = self.tables.of_reals(leaves).at(&format!("leaf * {width} + j"));
                if !says.is_empty() {
                    entry = format!("{} * {entry}", self.tables.of_reals(says).at("i"));
                }
                self.terms += 8;
                format!(
                    "for (int j = 0; j < {width}; j++) {out}[j] = 0.0f;
for (int i = 0, root = 0; i < {}; root += {size}, i++) {{
    int leaf = root + i;
    for (int fork = root, left = {size}; left > 0;) {{
        int first = {first}, skipped = {bins}[{place}] > (float){bin} ? first + 1 : 0;
        left = skipped ? left - skipped : first;
        fork += skipped ? skipped : 1;
        leaf += skipped;
    }}
    for (int j = 0; j < {width}; j++) {out}[j] += {entry};
}}",
                    sizes.len()
                )
            }
            _ => {
                let starts = crate::graph::starts(vector.reads.iter().map(|part| part.width));
                vector.reads.iter().zip(starts).for_each(|(part, start)| self.store(part, out, start));
                String::new()
            }
        }
    }
}
