//! Growing a tree by information gain, and pruning it.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Conclusion, SURE};

use super::forest::{Node, Tree};
use super::questions::{Column, Cut, Questions};

pub(super) const MOST_DEPTH: usize = 48;
const FEWEST_ROWS: usize = 2;
/// A leaf names up to so many classes. The others share what is left.
const MOST_NAMED: usize = 4;

/// `w log₂ w`.
fn mass(weight: f64) -> f64 {
    if weight > 0.0 { weight * weight.log2() } else { 0.0 }
}

/// The bits that it takes to give the classes of rows with this weight in each: the entropy, times their total.
fn bits(weights: &[f64]) -> f64 {
    mass(weights.iter().sum()) - weights.iter().copied().map(mass).sum::<f64>()
}

/// Some rows, and how they are split.
pub(super) struct Branch {
    weights: Vec<f64>,
    split: Option<(usize, Cut, Box<[Branch; 2]>)>,
}

impl Branch {
    /// Removes each subtree that saves under `price` bits for each leaf that it adds. Gives the leaves that are left, and their bits.
    pub fn prune(&mut self, price: f64) -> (usize, f64) {
        let own = bits(&self.weights);
        if let Some((_, _, sides)) = &mut self.split {
            let [first, second] = sides.each_mut().map(|side| side.prune(price));
            let (leaves, rest) = (first.0 + second.0, first.1 + second.1);
            if own - rest >= price * (leaves - 1) as f64 {
                return (leaves, rest);
            }
        }
        self.split = None;
        (1, own)
    }

    /// Its leaves give their classes' shares or, for a `voter`, only the commonest class.
    pub fn to_tree(&self, questions: &Questions, is_voter: bool) -> Tree {
        let mut tree = Tree::default();
        self.add_to(&mut tree, questions, is_voter);
        tree
    }

    fn add_to(&self, tree: &mut Tree, questions: &Questions, is_voter: bool) {
        let Some((column, cut, sides)) = &self.split else {
            tree.nodes.push(Node::Leaf(tree.leaves.len()));
            return tree.leaves.push(self.votes(is_voter));
        };
        // The lighter side is asked for, so that what was never seen goes the way of most rows.
        let (mut tests, mut sides, at) =
            (questions.columns[*column].tests(*cut), sides.each_ref(), tree.nodes.len());
        if sides[0].weights.iter().sum::<f64>() > sides[1].weights.iter().sum() {
            tests.swap(0, 1);
            sides.swap(0, 1);
        }
        tree.nodes.push(Node::Leaf(0));
        sides[0].add_to(tree, questions, is_voter);
        tree.nodes[at] = Node::Fork(tests, tree.nodes.len());
        sides[1].add_to(tree, questions, is_voter);
    }

    /// Shares are as if one more row had been spread over the classes, and are rounded down so that none is left with nothing.
    fn votes(&self, is_voter: bool) -> Conclusion {
        let (classes, total) = (self.weights.len(), self.weights.iter().sum::<f64>());
        let mut order = Vec::from_iter(0..classes);
        order.sort_by(|&a, &b| self.weights[b].total_cmp(&self.weights[a]));
        let present = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        order.truncate(if is_voter {
            1
        } else {
            present.min(MOST_NAMED).min(classes.saturating_sub(1)).max(1)
        });
        let share = |class: usize| {
            (1e3 * (self.weights[class] + 1.0 / classes as f64) / (total + 1.0)).floor().clamp(1.0, 999.0)
                / 1e3
        };
        Conclusion::Votes(
            order.into_iter().map(|class| (class, if is_voter { SURE } else { share(class) })).collect(),
        )
    }
}

pub(super) struct Grower<'a> {
    questions: &'a Questions,
    weights: &'a [f64],
    /// Rows that take fewer bits than this are not split.
    least_bits: f64,
    /// For each bin, its rows, and their weight in each of the classes that are present.
    counts: Vec<usize>,
    histogram: Vec<f64>,
}

impl<'a> Grower<'a> {
    pub fn new(questions: &'a Questions, weights: &'a [f64], least_bits: f64) -> Self {
        Self { questions, weights, least_bits, counts: Vec::new(), histogram: Vec::new() }
    }

    pub fn grow(&mut self, depth: usize) -> Branch {
        self.branch(Vec::from_iter(0..self.weights.len()), depth)
    }

    fn branch(&mut self, rows: Vec<usize>, depth: usize) -> Branch {
        let (Questions { columns, classes, outputs, .. }, row_weights) = (self.questions, self.weights);
        let mut weights = vec![0.0; *outputs];
        rows.iter().for_each(|&row| weights[classes[row]] += row_weights[row]);
        let present = Vec::from_iter((0..*outputs).filter(|&class| weights[class] > 0.0));
        if depth == 0 || present.len() < 2 || bits(&weights) < self.least_bits {
            return Branch { weights, split: None };
        }
        let totals = Vec::from_iter(present.iter().map(|&class| weights[class]));
        let entries = Vec::from_iter(
            rows.iter()
                .map(|&row| (row, present.partition_point(|&class| class < classes[row]), row_weights[row])),
        );
        let cuts = columns
            .iter()
            .enumerate()
            .filter_map(|(at, column)| Some((at, self.best_cut(column, &entries, &totals)?)));
        let best = cuts.reduce(|best, other| if other.1.0 < best.1.0 - 1e-9 { other } else { best });
        let split = best.map(|(at, (_, cut))| {
            let (first, second) =
                rows.iter().partition(|&&row| columns[at].is_first(cut, columns[at].bins[row].into()));
            (at, cut, Box::new([first, second].map(|rows| self.branch(rows, depth - 1))))
        });
        Branch { weights, split }
    }

    /// The cut that leaves the fewest bits, after those. Each entry is a row, its class's place among the `totals`, and its weight.
    fn best_cut(
        &mut self,
        column: &Column,
        entries: &[(usize, usize, f64)],
        totals: &[f64],
    ) -> Option<(f64, Cut)> {
        let (Self { counts, histogram, .. }, width, blank) = (self, totals.len(), column.marks.len());
        counts.clear();
        counts.resize(blank + 2, 0);
        histogram.clear();
        histogram.resize((blank + 2) * width, 0.0);
        for &(row, class, weight) in entries {
            let bin = usize::from(column.bins[row]);
            counts[bin] += 1;
            histogram[bin * width + class] += weight;
        }

        let (mut best, empty) = (None::<(f64, Cut)>, Sides::new(totals));
        let mut offer = |sides: &Sides<'_>, cut: Cut| {
            if sides.rows.min(entries.len() - sides.rows) >= FEWEST_ROWS
                && best.is_none_or(|(least, _)| sides.bits() < least)
            {
                best = Some((sides.bits(), cut));
            }
        };
        let moved =
            |sides: &mut Sides<'_>, bin: usize| sides.take(&histogram[bin * width..][..width], counts[bin]);
        for bin in (if column.is_ordered { blank } else { 0 }..=blank).filter(|&bin| counts[bin] > 0) {
            let mut sides = empty.clone();
            moved(&mut sides, bin);
            offer(&sides, Cut::Only(bin));
        }
        for with_blanks in
            [false, true].into_iter().filter(|&with| column.is_ordered && (!with || counts[blank] > 0))
        {
            let (mut sides, mut last) = (empty.clone(), None);
            if with_blanks {
                moved(&mut sides, blank);
            }
            for bin in (0..blank).filter(|&bin| counts[bin] > 0) {
                // The cut goes in the middle of any bins that are empty here.
                last.replace(bin)
                    .into_iter()
                    .for_each(|last| offer(&sides, Cut::UpTo((last + bin - 1) / 2, with_blanks)));
                moved(&mut sides, bin);
            }
        }
        best
    }
}

/// The two sides of a cut, as rows move to the first.
#[derive(Clone)]
struct Sides<'a> {
    totals: &'a [f64],
    /// For each class, its weight on the first side, and its [`mass`] on both.
    classes: Vec<(f64, f64)>,
    masses: f64,
    weights: [f64; 2],
    rows: usize,
}

impl<'a> Sides<'a> {
    fn new(totals: &'a [f64]) -> Self {
        let classes = Vec::from_iter(totals.iter().map(|&total| (0.0, mass(total))));
        Self {
            masses: classes.iter().map(|class| class.1).sum(),
            totals,
            classes,
            weights: [0.0, totals.iter().sum()],
            rows: 0,
        }
    }

    fn take(&mut self, weights: &[f64], rows: usize) {
        self.rows += rows;
        for (((first, both), total), &weight) in
            self.classes.iter_mut().zip(self.totals).zip(weights).filter(|(_, weight)| **weight > 0.0)
        {
            *first += weight;
            self.masses -= core::mem::replace(both, mass(*first) + mass(total - *first));
            self.masses += *both;
            self.weights = [self.weights[0] + weight, self.weights[1] - weight];
        }
    }

    fn bits(&self) -> f64 {
        mass(self.weights[0]) + mass(self.weights[1]) - self.masses
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quinlans_outlook_gains_what_he_says() {
        let gain = (bits(&[9.0, 5.0]) - bits(&[2.0, 3.0]) - bits(&[4.0, 0.0]) - bits(&[3.0, 2.0])) / 14.0;
        assert!((gain - 0.2467).abs() < 1e-4);
        let mut sides = Sides::new(&[9.0, 5.0]);
        sides.take(&[2.0, 3.0], 5);
        sides.take(&[4.0, 0.0], 4);
        assert!((sides.bits() - bits(&[6.0, 3.0]) - bits(&[3.0, 2.0])).abs() < 1e-12);
    }
}
