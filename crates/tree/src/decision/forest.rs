//! Fitted trees.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::{Check, Conclusion, Form, Statement, Test, Theory};
use learner::{Error, Reader, Shape, Task, Writer};
use metacog::revision::Fit;

use super::growth::MOST_DEPTH;

pub(super) const MOST_TREES: usize = 1000;

/// A place in a [`Tree`].
#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    /// If the first test holds, go to the next node, and otherwise to that of this number. The second test only puts that into words.
    Fork([Test; 2], usize),
    /// The leaf of this number.
    Leaf(usize),
}

/// One tree.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tree {
    /// Each comes before those under it.
    pub nodes: Vec<Node>,
    /// Each leaf's votes, the largest first.
    pub leaves: Vec<Conclusion>,
}

impl Tree {
    fn leaf_of(&self, cells: &[f64]) -> usize {
        let mut at = 0;
        loop {
            at = match &self.nodes[at] {
                Node::Fork([test, _], other) => {
                    if test.holds(test.read(cells)) {
                        at + 1
                    } else {
                        *other
                    }
                }
                Node::Leaf(leaf) => return *leaf,
            };
        }
    }

    pub(super) fn class_of(&self, cells: &[f64]) -> usize {
        self.leaves[self.leaf_of(cells)].pairs().first().map_or(0, |vote| vote.0)
    }

    /// Adds a rule for each leaf under a node, which is reached by `path`.
    fn add_rules(&self, at: usize, path: Vec<Test>, rules: &mut Vec<Statement>) {
        match &self.nodes[at] {
            Node::Leaf(leaf) => rules.push(Statement::new(path, self.leaves[*leaf].clone())),
            Node::Fork(tests, other) => {
                tests
                    .iter()
                    .zip([at + 1, *other])
                    .for_each(|(test, next)| self.add_rules(next, extended(path.clone(), test), rules));
            }
        }
    }

    fn save(&self, to: &mut Writer<'_>) {
        let tests =
            self.nodes.iter().flat_map(|node| if let Node::Fork(tests, _) = node { &tests[..] } else { &[] });
        Test::save_all(&Vec::from_iter(tests.cloned()), to, "tests");
        to.counts("forks", self.nodes.iter().map(|node| matches!(node, Node::Fork(..)).into()));
        let rules = self.leaves.iter().map(|votes| Statement::new([], votes.clone())).collect();
        Theory { form: Form::Tree, rules }.save(to, "leaves");
    }

    fn load(from: &Reader<'_>, cells: usize, classes: usize) -> Result<Self, Error> {
        let (tests, leaves) = (Test::load_all(from, "tests", cells)?, Theory::load(from, "leaves", cells)?);
        let are_votes = leaves.rules.iter().all(|rule| matches!(rule.conclusion, Conclusion::Votes(_)));
        from.ensure("leaves", are_votes && leaves.outputs() <= classes, "are not votes for these classes")?;
        // The forks above the next node, each with whether it is still on its first side.
        let (mut nodes, mut above, mut pairs, mut leaf) =
            (Vec::new(), Vec::new(), tests.as_chunks().0.iter(), 0);
        for is_fork in from.counts("forks", tests.len() + 1, 1)? {
            from.ensure(
                "forks",
                above.is_empty() == nodes.is_empty() && above.len() <= MOST_DEPTH,
                "is not a tree",
            )?;
            if is_fork == 1 {
                above.push((nodes.len(), true));
                nodes.push(Node::Fork(
                    pairs.next().cloned().ok_or_else(|| from.damaged("forks", "is not a tree"))?,
                    0,
                ));
                continue;
            }
            nodes.push(Node::Leaf(leaf));
            leaf += 1;
            while above.pop_if(|(_, is_first)| !*is_first).is_some() {}
            let next = nodes.len();
            if let Some((fork, is_first)) = above.last_mut()
                && let Node::Fork(_, other) = &mut nodes[*fork]
            {
                (*other, *is_first) = (next, false);
            }
        }
        from.ensure("forks", above.is_empty() && leaf == leaves.rules.len(), "is not a tree")?;
        Ok(Self { nodes, leaves: leaves.rules.into_iter().map(|rule| rule.conclusion).collect() })
    }
}

/// A path with one more test, and without what that makes needless.
fn extended(mut path: Vec<Test>, test: &Test) -> Vec<Test> {
    let (mut new, is_own) = (test.clone(), |old: &Test| (old.input, old.part) == (test.input, test.part));
    let admits_blanks = path.iter().filter(|old| is_own(old)).chain([test]).all(|old| old.holds(f64::NAN));
    let is_needless = |old: &mut Test| match (&old.check, &mut new.check) {
        _ if !is_own(old) => false,
        (
            Check::Among { values, blank, negated: true },
            Check::Among { values: more, blank: also, negated: true },
        ) => {
            (*more, *also) = ([&values[..], more].concat(), *blank || *also);
            true
        }
        (Check::Edge { side, .. }, Check::Edge { side: other, .. }) => side == other,
        (Check::Edge { .. }, Check::Among { negated, .. }) => !*negated,
        (Check::Among { .. }, _) => true,
        _ => false,
    };
    path.extract_if(.., is_needless).for_each(drop);
    path.push(new);
    for own in path.iter_mut().filter(|own| is_own(own)) {
        if let Check::Edge { or_blank, .. } = &mut own.check {
            *or_blank = admits_blanks;
        }
    }
    path
}

/// One tree, whose leaves' votes are the probabilities; or trees that each add their say to the score of one class.
#[derive(Debug, Clone, PartialEq)]
pub struct Forest {
    /// Each tree after its say.
    pub trees: Vec<(f64, Tree)>,
    classes: usize,
    /// If it is one tree: its paths as rules, and the logarithms of each leaf's probabilities.
    rules: Option<(Theory, Vec<f64>)>,
}

impl Forest {
    pub(super) fn of_one(tree: Tree, classes: usize) -> Self {
        let mut rules = Vec::new();
        tree.add_rules(0, Vec::new(), &mut rules);
        let scores =
            tree.leaves.iter().flat_map(|votes| votes.spelt_out(classes, |_| 0.0)).map(f64::ln).collect();
        rules.retain(|_| classes > 0);
        Self { trees: vec![(1.0, tree)], classes, rules: Some((Theory { form: Form::Tree, rules }, scores)) }
    }

    /// The says are scaled to add up to 1.
    pub(super) fn of_voters(trees: Vec<(f64, Tree)>, classes: usize) -> Self {
        let total: f64 = trees.iter().map(|(say, _)| say).sum();
        Self { trees, classes, rules: None }.sharpened(total.recip())
    }

    pub(super) fn sharpened(mut self, factor: f64) -> Self {
        self.trees.iter_mut().for_each(|(say, _)| *say *= factor);
        self
    }
}

impl Fit for Forest {
    fn outputs(&self) -> usize {
        self.classes
    }

    /// The leaves of one tree, or else the trees.
    fn units(&self) -> usize {
        match &self.rules {
            Some((theory, _)) => theory.rules.len(),
            None => self.trees.len() * usize::from(self.classes > 0),
        }
    }

    fn freedom(&self) -> f64 {
        self.trees.iter().map(|(_, tree)| tree.nodes.len() as f64).sum()
    }

    fn answer(&self, cells: &[f64], outputs: &mut [f64]) {
        if let Some((_, scores)) = &self.rules {
            return outputs
                .copy_from_slice(&scores[self.trees[0].1.leaf_of(cells) * self.classes..][..self.classes]);
        }
        outputs.fill(0.0);
        for (say, tree) in &self.trees {
            outputs.get_mut(tree.class_of(cells)).into_iter().for_each(|score| *score += say);
        }
    }

    fn firings(&self, cells: &[f64], firings: &mut [f64]) {
        firings.fill(f64::from(self.rules.is_none()));
        firings.get_mut(self.trees[0].1.leaf_of(cells)).into_iter().for_each(|firing| *firing = 1.0);
    }

    fn theory(&self) -> Option<&Theory> {
        self.rules.as_ref().map(|(theory, _)| theory)
    }

    fn visit_tests(&mut self, visit: &mut dyn FnMut(&mut Test)) {
        for node in self.trees.iter_mut().flat_map(|(_, tree)| &mut tree.nodes) {
            if let Node::Fork(tests, _) = node {
                tests.iter_mut().for_each(&mut *visit);
            }
        }
        self.rules.iter_mut().for_each(|(theory, _)| theory.visit_tests(visit));
    }

    fn save(&self, to: &mut Writer<'_>) {
        to.count("known", self.classes);
        to.flag("votes", self.rules.is_none());
        to.reals("says", &Vec::from_iter(self.trees.iter().map(|(say, _)| *say)));
        self.trees.iter().enumerate().for_each(|(at, (_, tree))| tree.save(&mut to.section(&at.to_string())));
    }

    fn load(from: &Reader<'_>, shape: Shape) -> Result<Self, Error> {
        let (classes, says) = (from.count("known", shape.outputs)?, from.all_reals("says")?);
        let fits = shape.task == Task::Classify
            && (1..=MOST_TREES).contains(&says.len())
            && says.iter().all(|say| say.abs() < 1e9);
        from.ensure("says", fits, "is out of range")?;
        let tree = |(at, say): (usize, f64)| {
            Ok((say, Tree::load(&from.section(&at.to_string()), shape.inputs, classes)?))
        };
        let mut trees = says.into_iter().enumerate().map(tree).collect::<Result<Vec<_>, Error>>()?;
        Ok(if from.flag("votes")? {
            Self { trees, classes, rules: None }
        } else {
            Self::of_one(trees.swap_remove(0).1, classes)
        })
    }
}
