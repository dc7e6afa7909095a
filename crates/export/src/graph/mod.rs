//! A prediction as a few kinds of step on vectors of single-precision numbers. C and ONNX are both written from this.

mod arithmetic;

use std::rc::Rc;

pub use self::arithmetic::Function;

/// Some numbers for each row. In arithmetic, a vector of one number stands for any width.
#[derive(Clone)]
pub struct Vector(Rc<Node>);

pub struct Node {
    pub width: usize,
    pub step: Step,
    pub reads: Vec<Vector>,
}

/// Tables are laid out row after row.
pub enum Step {
    /// Each column's cell, less its origin. A blank is NaN.
    Cells,
    /// One number for each place, or one for all.
    Constant(Vec<f32>),
    /// Place by place.
    Apply(Function),
    /// These places of what it reads.
    Pick(Vec<usize>),
    /// The entries of a table, at the places that it reads.
    Lookup(Vec<f32>),
    /// All that it reads, end to end.
    Join,
    /// One number for each run of these lengths.
    Fold(Fold, Vec<usize>),
    /// A matrix times what it reads.
    Product(Vec<f32>),
    /// The squared distance to each row of a matrix.
    Distances(Vec<f32>),
    /// For each place, how many of its own ascending list it has reached. The lists have these lengths.
    Search(Vec<f32>, Vec<usize>),
    /// Whether each number is in one ascending list.
    Among(Vec<f32>),
    /// The sum of the rows of a table that it reads the numbers of, each times the weight that it reads.
    Mix(Vec<f32>),
    Softmax,
    /// The sum of one leaf of each tree.
    Forest(Forest),
    /// The only step in double precision.
    Gaussians(Gaussians),
}

/// A whole network, whose weights are too large, and cancel too finely, for floats.
///
/// ```text
/// outputs = bias + linear · x + Σ weights · exp(factor · ‖metric · x − centre‖²)
/// ```
pub struct Gaussians {
    pub metric: Vec<Vec<f64>>,
    /// One of each for each unit.
    pub centres: Vec<Vec<f64>>,
    pub factors: Vec<f64>,
    pub weights: Vec<Vec<f64>>,
    /// One of each for each output.
    pub linear: Vec<Vec<f64>>,
    pub bias: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    Sum,
    Product,
    /// Of numbers that are not negative.
    Largest,
}

impl Fold {
    pub fn neutral(self) -> f32 {
        (self == Self::Product).into()
    }
}

/// Trees, one after another.
#[derive(Default)]
pub struct Forest {
    /// The forks in each.
    pub sizes: Vec<usize>,
    /// A fork comes before those on its first side, and they before those on its second.
    pub forks: Vec<Fork>,
    /// The scores of each leaf, in the same order.
    pub leaves: Vec<f32>,
    /// What each tree's scores are multiplied by, if they are. Votes can then be stored as bytes.
    pub says: Vec<f32>,
}

impl Forest {
    /// The leaves' scores, each times its tree's say.
    pub fn scores(&self, width: usize) -> Vec<f32> {
        let says = self.sizes.iter().zip(&self.says).flat_map(|(forks, &say)| vec![say; (forks + 1) * width]);
        self.leaves.iter().zip(says.chain(std::iter::repeat(1.0))).map(|(leaf, say)| leaf * say).collect()
    }
}

/// A row goes to the second side if the number at this `place` is over `bin`.
pub struct Fork {
    pub place: usize,
    pub bin: usize,
    /// The forks on its first side.
    pub first: usize,
}

/// The farthest that a number may lie from 0, so that sums and small multiples stay finite.
pub const FAR: f64 = 1e36;

pub fn single(value: f64) -> f32 {
    value.clamp(-FAR, FAR) as f32
}

fn singles(values: impl IntoIterator<Item = f64>) -> Vec<f32> {
    values.into_iter().map(single).collect()
}

/// One number for each item.
pub fn each<T>(items: impl IntoIterator<Item = T>, number: impl FnMut(T) -> f64) -> Vector {
    let mut values = singles(items.into_iter().map(number));
    let width = values.len();
    if values.iter().all(|value| *value == values[0]) {
        values.truncate(1);
    }
    Vector::new(width, Step::Constant(values), [])
}

/// Where each list starts, when they are laid end to end.
pub fn starts(lengths: impl IntoIterator<Item = usize>) -> Vec<usize> {
    lengths.into_iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length))).collect()
}

impl std::ops::Deref for Vector {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Vector {
    fn new<const N: usize>(width: usize, step: Step, reads: [&Self; N]) -> Self {
        match width {
            0 => Self(Rc::new(Node { width, step: Step::Constant(Vec::new()), reads: Vec::new() })),
            _ => Self(Rc::new(Node { width, step, reads: reads.map(Self::clone).into() })),
        }
    }

    /// As [`Vector::new`], but for a sum over nothing.
    fn sum_over(&self, width: usize, step: Step) -> Self {
        if self.width == 0 { each(0..width, |_| 0.0) } else { Self::new(width, step, [self]) }
    }

    /// The same for copies of a vector, and different for any other that exists.
    pub fn id(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }

    pub fn cells(width: usize) -> Self {
        Self::new(width, Step::Cells, [])
    }

    pub fn join(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut reads = Vec::from_iter(parts.into_iter().filter(|part| part.width > 0));
        match reads.len() {
            0 => each([], |()| 0.0),
            1 => reads.swap_remove(0),
            _ => Self(Rc::new(Node {
                width: reads.iter().map(|part| part.width).sum(),
                step: Step::Join,
                reads,
            })),
        }
    }

    /// One number for each item, where those of one `kind` are worked out together.
    pub fn by_kind<T, K: Ord + Copy>(
        items: &[T],
        kind: impl Fn(&T) -> K,
        mut work: impl FnMut(K, &[&T]) -> Self,
    ) -> Self {
        let mut order = Vec::from_iter(0..items.len());
        order.sort_by_key(|&at| kind(&items[at]));
        let sorted = Vec::from_iter(order.iter().map(|&at| &items[at]));
        let all =
            Self::join(sorted.chunk_by(|a, b| kind(a) == kind(b)).map(|alike| work(kind(alike[0]), alike)));
        let mut places = vec![0; items.len()];
        order.into_iter().enumerate().for_each(|(place, at)| places[at] = place);
        all.pick(places)
    }

    pub fn pick(&self, places: impl IntoIterator<Item = usize>) -> Self {
        let places = Vec::from_iter(places);
        match &self.step {
            _ if places.iter().copied().eq(0..self.width) => self.clone(),
            Step::Constant(values) => each(places, |place| values[place % values.len()].into()),
            Step::Pick(own) => self.reads[0].pick(Vec::from_iter(places.into_iter().map(|place| own[place]))),
            _ => Self::new(places.len(), Step::Pick(places), [self]),
        }
    }

    pub fn look_up(&self, table: impl IntoIterator<Item = f64>) -> Self {
        Self::new(self.width, Step::Lookup(singles(table)), [self])
    }

    pub fn fold(&self, fold: Fold, lengths: impl IntoIterator<Item = usize>) -> Self {
        match Vec::from_iter(lengths) {
            lengths if lengths.iter().all(|&length| length == 1) => self.clone(),
            lengths if self.width == 0 => each(lengths, |_| fold.neutral().into()),
            lengths => Self::new(lengths.len(), Step::Fold(fold, lengths), [self]),
        }
    }

    /// The largest of its numbers and 0.
    pub fn largest(&self) -> Self {
        self.max(0.0).fold(Fold::Largest, [self.width])
    }

    /// The product of a matrix, given by its `rows`, and this. A sparse one keeps only its entries that are not 0.
    pub fn through(&self, rows: &[Vec<f64>]) -> Self {
        let entries =
            |row: &Vec<f64>| Vec::from_iter(row.iter().copied().enumerate().filter(|entry| entry.1 != 0.0));
        let sparse = Vec::from_iter(rows.iter().map(entries));
        let all = sparse.concat();
        if 3 * all.len() <= 2 * rows.len() * self.width {
            let terms = self.pick(all.iter().map(|entry| entry.0)) * each(&all, |entry| entry.1);
            return terms.fold(Fold::Sum, sparse.iter().map(Vec::len));
        }
        self.sum_over(rows.len(), Step::Product(singles(rows.concat())))
    }

    /// The sum of some lists of this `width`, each times one of its numbers.
    pub fn weighing<'a>(&self, width: usize, lists: impl Iterator<Item = &'a [f64]> + Clone) -> Self {
        self.through(&Vec::from_iter((0..width).map(|at| lists.clone().map(|list| list[at]).collect())))
    }

    pub fn distances(&self, centres: &[Vec<f64>]) -> Self {
        self.sum_over(centres.len(), Step::Distances(singles(centres.concat())))
    }

    pub fn in_doubles(&self, network: Gaussians) -> Self {
        Self::new(network.bias.len(), Step::Gaussians(network), [self])
    }

    pub fn search(&self, lists: &[Vec<f64>]) -> Self {
        match singles(lists.concat()) {
            all if all.is_empty() => each(lists, |_| 0.0),
            all => Self::new(self.width, Step::Search(all, lists.iter().map(Vec::len).collect()), [self]),
        }
    }

    pub fn is_among(&self, ascending: Vec<f64>) -> Self {
        Self::new(self.width, Step::Among(singles(ascending)), [self])
    }

    pub fn mix(&self, weights: impl Into<Self>, width: usize, table: Vec<f32>) -> Self {
        if self.width == 0 {
            each(0..width, |_| 0.0)
        } else {
            Self::new(width, Step::Mix(table), [self, &weights.into()])
        }
    }

    pub fn softmax(&self) -> Self {
        Self::new(self.width, Step::Softmax, [self])
    }

    pub fn walk(&self, forest: Forest, width: usize) -> Self {
        if forest.forks.is_empty() {
            return each(0..width, |at| {
                forest.scores(width).into_iter().skip(at).step_by(width).map(f64::from).sum()
            });
        }
        Self::new(width, Step::Forest(forest), [self])
    }

    /// This, and then zeros up to a `width`.
    pub fn padded(&self, width: usize) -> Self {
        Self::join([self.clone(), each(self.width..width, |_| 0.0)])
    }
}
