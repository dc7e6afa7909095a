//! Each step of a graph, in the operators of ONNX's set 13. A vector is a tensor of rows × width.

use std::collections::HashMap;

use super::messages::{Attribute, BOOL, DOUBLE, FLOAT, Graph, INT64, Node, Tensor};
use crate::graph::{Fold, Forest, Function, Gaussians, Step, Vector, starts};

#[derive(Default)]
pub struct Writer {
    pub graph: Graph,
    /// The tensors of [`Step::Cells`], and of a 0 for each row.
    pub cells: String,
    pub zeros: String,
    /// No column's name starts with it.
    prefix: String,
    /// By [`Vector::id`]: each one's tensor, and whether that has a row for each row.
    written: HashMap<usize, (String, bool)>,
}

impl Writer {
    pub fn new(prefix: String, an_input: &str) -> Self {
        let mut writer = Self { prefix, ..Self::default() };
        let shape = writer.node("Shape", &[an_input]);
        writer.zeros = writer.node("ConstantOfShape", &[&shape]);
        writer
    }

    fn next_name(&self) -> String {
        format!("{}{}", self.prefix, self.graph.node.len() + self.graph.initializer.len())
    }

    pub fn node_of(
        &mut self,
        domain: &str,
        operator: &str,
        inputs: &[&str],
        attribute: Vec<Attribute>,
    ) -> String {
        let (output, input) = (self.next_name(), inputs.iter().map(|&name| name.into()).collect());
        self.graph.node.push(Node {
            input,
            output: output.clone(),
            op_type: operator.into(),
            attribute,
            domain: domain.into(),
        });
        output
    }

    pub fn node(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.node_of("", operator, inputs, Vec::new())
    }

    fn across(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.node_of("", operator, inputs, vec![Attribute::int("axis", 1)])
    }

    pub fn concat(&mut self, parts: &[String]) -> String {
        self.across("Concat", &Vec::from_iter(parts.iter().map(String::as_str)))
    }

    pub fn cast(&mut self, input: &str, kind: i32) -> String {
        self.node_of("", "Cast", &[input], vec![Attribute::int("to", kind)])
    }

    pub fn tensor(&mut self, tensor: Tensor, shape: &[usize]) -> String {
        let name = self.next_name();
        self.graph.initializer.push(Tensor {
            name: name.clone(),
            dims: shape.iter().map(|&size| size as i64).collect(),
            ..tensor
        });
        name
    }

    /// With no `width` it is a plain list.
    fn floats(&mut self, values: &[f32], width: Option<usize>) -> String {
        let shape = width.map_or(vec![values.len()], |width| vec![values.len() / width, width]);
        self.tensor(Tensor { data_type: FLOAT, float_data: values.to_vec(), ..Tensor::default() }, &shape)
    }

    fn counts(&mut self, values: impl IntoIterator<Item = usize>, width: Option<usize>) -> String {
        let int64_data = Vec::from_iter(values.into_iter().map(|value| value as i64));
        let shape = width.map_or(vec![int64_data.len()], |width| vec![int64_data.len() / width, width]);
        self.tensor(Tensor { data_type: INT64, int64_data, ..Tensor::default() }, &shape)
    }

    /// These counts, in each row.
    fn counts_in_rows(&mut self, values: impl IntoIterator<Item = usize>) -> String {
        let (zeros, counts) = (self.cast(&self.zeros.clone(), INT64), self.counts(values, None));
        self.node("Add", &[&zeros, &counts])
    }

    fn sum(&mut self, input: &str, axis: usize) -> String {
        let axes = self.counts([axis], None);
        self.node_of("", "ReduceSum", &[input, &axes], vec![Attribute::int("keepdims", 0)])
    }

    /// The tensor of a vector, with a row for each row even if it is constant.
    pub fn rows(&mut self, vector: &Vector) -> String {
        match self.write(vector) {
            (name, true) => name,
            (name, false) => self.node("Add", &[&self.zeros.clone(), &name]),
        }
    }

    fn write(&mut self, vector: &Vector) -> (String, bool) {
        if let Some(written) = self.written.get(&vector.id()) {
            return written.clone();
        }
        let written = match &vector.step {
            Step::Cells => (self.cells.clone(), true),
            Step::Constant(values) => {
                (self.floats(&values.repeat(vector.width / values.len()), Some(vector.width)), false)
            }
            Step::Apply(function) => {
                let (reads, in_rows): (Vec<_>, Vec<_>) =
                    vector.reads.iter().map(|read| self.write(read)).unzip();
                (self.apply(*function, reads), in_rows.contains(&true))
            }
            _ => {
                let reads = Vec::from_iter(vector.reads.iter().map(|read| self.rows(read)));
                (self.step(vector, &reads), true)
            }
        };
        self.written.insert(vector.id(), written.clone());
        written
    }

    fn apply(&mut self, function: Function, mut reads: Vec<String>) -> String {
        let operator = match function {
            Function::Add => "Add",
            Function::Subtract => "Sub",
            Function::Multiply => "Mul",
            Function::Divide => "Div",
            Function::Min => "Min",
            Function::Max => "Max",
            Function::Equals => "Equal",
            Function::AtLeast => "GreaterOrEqual",
            Function::IsBlank => "IsNaN",
            Function::Choose => "Where",
            Function::Abs => "Abs",
            Function::Floor => "Floor",
            Function::Sqrt => "Sqrt",
            Function::Exp => "Exp",
            Function::Ln => "Log",
            Function::Tanh => "Tanh",
            Function::Sin => "Sin",
        };
        if function == Function::Choose {
            reads[0] = self.cast(&reads[0], BOOL);
        }
        let result = self.node(operator, &Vec::from_iter(reads.iter().map(String::as_str)));
        if matches!(function, Function::Equals | Function::AtLeast | Function::IsBlank) {
            self.cast(&result, FLOAT)
        } else {
            result
        }
    }

    fn step(&mut self, vector: &Vector, reads: &[String]) -> String {
        let (x, width, count) = (&*reads[0], vector.width, vector.reads[0].width);
        match &vector.step {
            Step::Pick(places) => {
                let places = self.counts(places.iter().copied(), None);
                self.across("Gather", &[x, &places])
            }
            Step::Lookup(table) => {
                let (table, places) = (self.floats(table, None), self.cast(x, INT64));
                self.node("Gather", &[&table, &places])
            }
            Step::Fold(fold, lengths) => self.fold(x, count, *fold, lengths),
            Step::Product(matrix) => {
                let matrix = self.floats(matrix, Some(count));
                self.node_of("", "Gemm", &[x, &matrix], vec![Attribute::int("transB", 1)])
            }
            Step::Distances(centres) => self.distances(x, count, centres),
            Step::Search(lists, lengths) => {
                let (lists, starts) = (self.floats(lists, None), starts(lengths.iter().copied()));
                let (ends, firsts) = (
                    starts.iter().zip(lengths).map(|(start, length)| start + length),
                    self.counts(starts.clone(), None),
                );
                let end = self.search(
                    x,
                    &lists,
                    (&firsts, ends.collect()),
                    lengths.iter().copied().max().unwrap_or(0),
                );
                let reached = self.node("Sub", &[&end, &firsts]);
                self.cast(&reached, FLOAT)
            }
            Step::Among(values) => {
                let (list, one) = (self.floats(values, None), self.counts([1], None));
                let end = self.search(x, &list, (&one, vec![values.len()]), values.len());
                let last = self.node("Sub", &[&end, &one]);
                let nearest = self.node("Gather", &[&list, &last]);
                self.apply(Function::Equals, vec![x.into(), nearest])
            }
            Step::Mix(table) => {
                let (table, places, last) =
                    (self.floats(table, Some(width)), self.cast(x, INT64), self.counts([2], None));
                let (rows, weights) =
                    (self.node("Gather", &[&table, &places]), self.node("Unsqueeze", &[&reads[1], &last]));
                let weighted = self.node("Mul", &[&rows, &weights]);
                self.sum(&weighted, 1)
            }
            Step::Softmax => self.across("Softmax", &[x]),
            Step::Forest(forest) => self.forest(x, forest, width),
            Step::Gaussians(network) => self.gaussians(x, network),
            _ => self.concat(reads),
        }
    }

    fn gaussians(&mut self, x: &str, network: &Gaussians) -> String {
        let Gaussians { metric, centres, factors, weights, linear, bias } = network;
        let transposed = |rows: &[Vec<f64>]| {
            Vec::from_iter((0..rows[0].len()).map(|at| Vec::from_iter(rows.iter().map(|row| row[at]))))
        };
        let tables = [
            transposed(metric),
            centres.clone(),
            vec![factors.clone()],
            weights.clone(),
            transposed(linear),
            vec![bias.clone()],
        ];
        let [metric, centres, factors, weights, linear, bias] = tables.map(|rows| {
            let tensor = Tensor { data_type: DOUBLE, double_data: rows.concat(), ..Tensor::default() };
            self.tensor(tensor, &[rows.len(), rows[0].len()])
        });
        let (x, middle) = (self.cast(x, DOUBLE), self.counts([1], None));
        let z = self.node("MatMul", &[&x, &metric]);
        let z = self.node("Unsqueeze", &[&z, &middle]);
        let gaps = self.node("Sub", &[&z, &centres]);
        let squares = self.node("Mul", &[&gaps, &gaps]);
        let squares = self.sum(&squares, 2);
        let exponents = self.node("Mul", &[&squares, &factors]);
        let firings = self.node("Exp", &[&exponents]);
        let (bumps, line) = (self.node("MatMul", &[&firings, &weights]), self.node("MatMul", &[&x, &linear]));
        let sums = self.node("Sum", &[&bumps, &line, &bias]);
        self.cast(&sums, FLOAT)
    }

    /// The runs are filled out to one length with a neutral number.
    fn fold(&mut self, x: &str, count: usize, fold: Fold, lengths: &[usize]) -> String {
        let (neutral, longest) =
            (self.floats(&[fold.neutral()], None), lengths.iter().copied().max().unwrap_or(1));
        let neutral = self.node("Add", &[&self.zeros.clone(), &neutral]);
        let runs = starts(lengths.iter().copied()).into_iter().zip(lengths);
        let places = runs.flat_map(|(start, &length)| {
            (0..longest).map(move |at| if at < length { start + at } else { count })
        });
        let (padded, places) = (self.across("Concat", &[x, &neutral]), self.counts(places, Some(longest)));
        let (runs, last) = (
            self.across("Gather", &[&padded, &places]),
            vec![Attribute::ints("axes", vec![2]), Attribute::int("keepdims", 0)],
        );
        match fold {
            Fold::Sum => self.sum(&runs, 2),
            Fold::Product => self.node_of("", "ReduceProd", &[&runs], last),
            Fold::Largest => self.node_of("", "ReduceMax", &[&runs], last),
        }
    }

    /// `‖x‖² + ‖c‖² − 2 x·c`, which needs double precision, but no tensor of rows × centres × inputs.
    fn distances(&mut self, x: &str, count: usize, centres: &[f32]) -> String {
        let centres = self.floats(centres, Some(count));
        let [x, centres] = [x, &centres].map(|tensor| self.cast(tensor, DOUBLE));
        let [own, theirs] = [(&x, 1), (&centres, 0)].map(|(tensor, kept)| {
            self.node_of(
                "",
                "ReduceSumSquare",
                &[tensor],
                vec![Attribute::ints("axes", vec![1]), Attribute::int("keepdims", kept)],
            )
        });
        let squares = self.node("Add", &[&own, &theirs]);
        let all = self.node_of(
            "",
            "Gemm",
            &[&x, &centres, &squares],
            vec![Attribute::int("transB", 1), Attribute::float("alpha", -2.0)],
        );
        self.cast(&all, FLOAT)
    }

    /// Binary search, written out: the place after the last entry that each number has reached, between two bounds.
    fn search(&mut self, x: &str, lists: &str, (starts, ends): (&str, Vec<usize>), longest: usize) -> String {
        let (mut place, ends, one) = (starts.to_owned(), self.counts(ends, None), self.counts([1], None));
        for power in (0..=longest.ilog2()).rev() {
            let step = self.counts([1 << power], None);
            let further = self.node("Add", &[&place, &step]);
            let further = self.node("Min", &[&further, &ends]);
            let last = self.node("Sub", &[&further, &one]);
            let entry = self.node("Gather", &[lists, &last]);
            let is_reached = self.node("GreaterOrEqual", &[x, &entry]);
            place = self.node("Where", &[&is_reached, &further, &place]);
        }
        place
    }

    /// All trees are walked a level at a time. The leaves are numbered first, and each leads to itself.
    fn forest(&mut self, bins: &str, forest: &Forest, width: usize) -> String {
        let (Forest { sizes, forks, .. }, leaves) = (forest, &forest.scores(width));
        let count = leaves.len() / width;
        let node = |(fork, leaf, size): (usize, usize, usize)| if size > 0 { count + fork } else { leaf };
        let roots = starts(sizes.iter().copied())
            .into_iter()
            .zip(sizes)
            .enumerate()
            .map(|(tree, (fork, &size))| (fork, fork + tree, size));
        let (mut level, mut depth) = (Vec::from_iter(roots), 0);
        let mut at = self.counts_in_rows(level.iter().copied().map(node));
        let mut next = [(); 2].map(|()| Vec::from_iter(0..count + forks.len()));
        while level.iter().any(|under| under.2 > 0) {
            for (fork, leaf, size) in std::mem::take(&mut level).into_iter().filter(|under| under.2 > 0) {
                let first = forks[fork].first;
                let sides = [(fork + 1, leaf, first), (fork + 1 + first, leaf + 1 + first, size - 1 - first)];
                next.iter_mut().zip(sides).for_each(|(next, side)| next[count + fork] = node(side));
                level.extend(sides);
            }
            depth += 1;
        }
        let none = || std::iter::repeat_n(0, count);
        let places = self.counts(none().chain(forks.iter().map(|fork| fork.place)), None);
        let limits = self.counts(none().chain(forks.iter().map(|fork| fork.bin)), None);
        let ([firsts, seconds], bins) = (next.map(|next| self.counts(next, None)), self.cast(bins, INT64));
        for _ in 0..depth {
            let [place, limit, first, second] =
                [&places, &limits, &firsts, &seconds].map(|table| self.node("Gather", &[table, &at]));
            let bin = self.across("GatherElements", &[&bins, &place]);
            let is_over = self.node("Greater", &[&bin, &limit]);
            at = self.node("Where", &[&is_over, &second, &first]);
        }
        let leaves = self.floats(leaves, Some(width));
        let scores = self.node("Gather", &[&leaves, &at]);
        self.sum(&scores, 1)
    }
}
