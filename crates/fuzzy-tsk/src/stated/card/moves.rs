//! Changes of structure. Many are guessed at once from the loss's curvature, and the best is then fitted in earnest.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::theory::Test;
use linalg_core::dense::Matrix;
use linalg_core::kernels::dot;

use super::super::ranked;
use super::points::{Card, Rows, Rule, scaled, times};
use super::scan::Idea;
use super::{LONGEST_RULE, Search, same_side};

/// Under a parent, only so many features are scanned: those that gained most alone.
const SHORTLIST: usize = 48;
/// A round of growth scans so many parents besides the newest, and keeps so many moves for the next.
const PARENTS: usize = 8;
const POOL: usize = 24;
/// The most new moves that are guessed in a round.
const FRESH: usize = 40;
/// The most moves that are fitted in the hope of one without a fault.
const TRIALS: usize = 8;
/// A move that comes within this share of the next one's guess ends the trials.
const SLACK: f64 = 0.15;
/// The columns that are tried as rules of one test.
const ROOTS: usize = 6;
/// An exchange must save so many nats.
const WORTHWHILE: f64 = 0.5;

/// A rule to add or, in the place of the rule with this id, to have instead. With no tests it removes that rule.
#[derive(Clone, PartialEq)]
pub(super) struct Move {
    replaces: Option<usize>,
    tests: Vec<Test>,
}

fn without(tests: &[Test], at: usize) -> Vec<Test> {
    [&tests[..at], &tests[at + 1..]].concat()
}

impl Search<'_> {
    fn replaced(&self, change: &Move) -> Option<usize> {
        self.card.rules.iter().position(|rule| Some(rule.id) == change.replaces)
    }

    /// The conditions that it adds, less those that it removes.
    fn growth(&self, change: &Move) -> f64 {
        change.tests.len() as f64
            - self.replaced(change).map_or(0.0, |at| self.card.rules[at].tests.len() as f64)
    }

    /// The nats that each move would save with all points refitted, less the change in price.
    fn guess(&self, moves: &[Move]) -> Vec<f64> {
        let (card, rules) = (&self.card, self.card.rules.len());
        let mut distinct: Vec<&[Test]> = Vec::new();
        let mut place = |tests| {
            distinct
                .iter()
                .position(|known| *known == tests)
                .unwrap_or_else(|| (distinct.len(), distinct.push(tests)).0)
        };
        let places: Vec<_> = moves.iter().map(|change| place(&change.tests)).collect();
        let mut firings = Matrix::zeros(distinct.len(), self.rows.span);
        for (at, tests) in distinct.iter().enumerate().filter(|(_, tests)| !tests.is_empty()) {
            self.rows.table.fire(tests, false, firings.row_mut(at));
        }
        let (mut gains, slopes) = (vec![0.0; moves.len()], card.slopes());
        let own = firings.view().times(card.residuals.t());
        let squares = Matrix::new(
            distinct.len(),
            self.rows.span,
            firings.values().iter().map(|firing| firing * firing).collect(),
        );
        let squares = squares.view().times(card.curvatures.t());
        for score in 0..self.rows.scores() {
            let covariance = Rows::covariance(&card.rules, &card.basis, card.curvatures.row(score), score);
            let step = times(&covariance, slopes.row(score));
            let overlaps = firings.view().times(scaled(&card.basis, card.curvatures.row(score)).t());
            let shares = overlaps.view().times(covariance.view());
            for ((change, &place), gain) in moves.iter().zip(&places).zip(&mut gains) {
                let (overlap, share) = (overlaps.row(place), shares.row(place));
                let rest = (squares.row(place)[score] - dot(overlap, share)).max(0.0) + self.ridge();
                let slope = own.row(place)[score] - dot(overlap, &step);
                *gain += slope * slope / rest;
                if let Some(at) = self.replaced(change) {
                    let points = card.rules[at].points[score] + step[at] - slope / rest * share[at];
                    *gain -= points * points
                        / (covariance.values()[at * rules + at] + share[at] * share[at] / rest);
                }
            }
        }
        let net = |(change, gain): (&Move, f64)| {
            let old = self.replaced(change).map(|at| &card.rules[at]);
            let price = self.price(&change.tests, old.and_then(|old| old.given));
            gain / (2.0 * card.variance) - price + old.map_or(0.0, |old| self.price(&old.tests, old.given))
        };
        moves.iter().zip(gains).map(net).collect()
    }

    /// The card after a move, and what that saves in all.
    fn attempt(&mut self, change: &Move) -> (f64, Card) {
        let (mut rules, at) = (self.card.rules.clone(), self.replaced(change));
        let given = at.and_then(|at| rules[at].given);
        let tests = self.narrowed(change.tests.clone(), given);
        let new = self.new_rule(tests);
        match at {
            Some(at) if new.tests.is_empty() => drop(rules.remove(at)),
            Some(at) => {
                rules[at] =
                    Rule { points: rules[at].points.clone(), priors: rules[at].priors.clone(), given, ..new }
            }
            None => rules.push(new),
        }
        let card = self.rows.settle(&self.card, rules, 2);
        (self.cost(&self.card) - self.cost(&card), card)
    }

    /// Fits the moves in order of their guessed saving for each condition, and returns the best. Those tried are taken out.
    fn best(&mut self, moves: &mut Vec<Move>, enough: f64) -> Option<(f64, Card)> {
        let guesses: Vec<_> = moves
            .iter()
            .zip(self.guess(moves))
            .map(|(change, guess)| guess / self.growth(change).abs())
            .collect();
        let order = ranked(guesses.iter().copied());
        let (mut best, mut tried) = (None::<(f64, Card)>, 0);
        for &at in order.iter().take(TRIALS) {
            let promise = guesses[at] - SLACK * guesses[at].abs();
            if best.as_ref().is_some_and(|(worth, _)| *worth >= promise || guesses[at] < enough) {
                break;
            }
            let (saving, card) = self.attempt(&moves[at]);
            let worth = saving / self.growth(&moves[at]).abs();
            best = best.filter(|(most, _)| *most >= worth).or(Some((worth, card)));
            tried += 1;
        }
        *moves = order[tried..].iter().map(|&at| moves[at].clone()).collect();
        best
    }

    /// `parent` with one more test, on each of the `top` features where that gains most.
    fn children(&self, parent: &[Test], residuals: &Matrix, top: usize) -> Vec<(f64, Vec<Test>)> {
        best_of(self.scan(parent, residuals, &self.shortlist), parent, top)
    }

    /// Rules of one test. It also chooses the shortlist.
    pub(super) fn roots(&mut self) -> Vec<(f64, Vec<Test>)> {
        let table = self.rows.table;
        let ideas = self.scan(&[], &self.card.residuals, &Vec::from_iter(0..table.features.len()));
        self.shortlist = ranked(ideas.iter().map(|ideas| most_gain(ideas)));
        self.shortlist.truncate(SHORTLIST);
        self.shortlist
            .extend(self.card.rules.iter().flat_map(|rule| &rule.tests).map(|test| table.position(test)));
        self.shortlist.sort_unstable();
        self.shortlist.dedup();
        best_of(ideas, &[], ROOTS)
    }

    /// Adds a rule or a condition if one saves `enough` for each condition. A `thorough` round scans every parent.
    pub(super) fn grow(&mut self, pool: &mut Vec<Move>, enough: f64, thorough: bool) -> bool {
        let roots = self.roots();
        let mut parents: Vec<Move> = Vec::new();
        let mut rules: Vec<_> = self.card.rules[1..].iter().collect();
        rules.sort_by_key(|rule| core::cmp::Reverse(rule.id));
        let mut urgent = 0;
        let mut offer = |replaces, tests: Vec<Test>| {
            if tests.len() < LONGEST_RULE && parents.iter().all(|known| known.tests != tests) {
                parents.push(Move { replaces, tests });
            }
            parents.len()
        };
        roots.iter().take(2).for_each(|(_, tests)| urgent = offer(None, tests.clone()));
        for (age, rule) in rules.into_iter().enumerate() {
            // A given rule may be a parent, but gains no condition itself.
            let mut count = offer(Some(rule.id).filter(|_| rule.given.is_none()), rule.tests.clone());
            for at in (0..rule.tests.len()).filter(|_| rule.tests.len() > 1) {
                offer(None, vec![rule.tests[at].clone()]);
                count = offer(None, without(&rule.tests, at));
            }
            urgent = if age == 0 { count } else { urgent };
        }
        roots.iter().skip(2).take(4).for_each(|(_, tests)| _ = offer(None, tests.clone()));
        self.random.shuffle(&mut parents[urgent..]);
        parents.truncate(urgent + if thorough { 4 } else { 1 } * PARENTS);

        let mut fresh: Vec<_> = roots
            .into_iter()
            .map(|(gain, tests)| (f64::MAX.min(gain * 1e6), Move { replaces: None, tests }))
            .collect();
        for Move { replaces, tests } in &parents {
            for (gain, tests) in self.children(tests, &self.card.residuals, 2) {
                fresh.extend(replaces.map(|_| (gain, Move { replaces: *replaces, tests: tests.clone() })));
                fresh.push((gain / tests.len() as f64, Move { replaces: None, tests }));
            }
        }
        pool.retain(|change| change.replaces.is_none() || self.replaced(change).is_some());
        pool.truncate(POOL);
        let best = ranked(fresh.iter().map(|(gain, _)| *gain))
            .into_iter()
            .take(if thorough { 3 } else { 1 } * FRESH);
        pool.extend(best.map(|at| fresh[at].1.clone()));
        let better = self.best(pool, enough).filter(|(worth, _)| *worth > enough);
        better.map(|(_, card)| self.card = card).is_some()
    }

    /// Removes the condition or rule that is worth least, if it does not pay or the card is over its `budget`.
    /// What was given goes only if that saves more than the trust in it.
    pub(super) fn prune(&mut self, budget: usize) -> bool {
        for is_given in [false, true] {
            let mut moves = Vec::new();
            for rule in self.card.rules[1..]
                .iter()
                .filter(|rule| rule.given.is_some() == is_given && !self.is_fixed(rule))
            {
                let parts =
                    (0..rule.tests.len()).filter(|_| rule.tests.len() > 1).map(|at| without(&rule.tests, at));
                moves.extend(parts.chain([Vec::new()]).map(|tests| Move { replaces: Some(rule.id), tests }));
            }
            let enough = if !is_given && self.card.conditions() > budget { f64::NEG_INFINITY } else { 0.0 };
            if let Some((_, card)) = self.best(&mut moves, enough).filter(|(worth, _)| *worth > enough) {
                self.card = card;
                return true;
            }
        }
        false
    }

    /// Removes each rule that would repeat another but for a condition that does not pay, and so only hides it from the fine.
    pub(super) fn unmask(&mut self) {
        let long = self.card.rules.iter().filter(|rule| rule.given.is_none() && rule.tests.len() > 1);
        let parts = |rule: &Rule| {
            Vec::from_iter(
                (0..rule.tests.len())
                    .map(|at| Move { replaces: Some(rule.id), tests: without(&rule.tests, at) }),
            )
        };
        for change in Vec::from_iter(long.flat_map(parts)) {
            let bare = self.new_rule(change.tests.clone());
            let is_twin = |other: &Rule| Some(other.id) != change.replaces && self.are_twins(&bare, other);
            if self.replaced(&change).is_some()
                && self.card.rules[1..].iter().any(is_twin)
                && self.attempt(&change).0 + self.fine() > 0.0
            {
                self.card = self.attempt(&Move { tests: Vec::new(), ..change }).1;
            }
        }
    }

    /// Tries to exchange each condition for a better one. A given one may only move, or change its list.
    pub(super) fn swap(&mut self) {
        self.roots();
        let (mut moves, table) = (Vec::new(), self.rows.table);
        for rule in self.card.rules[1..].iter().filter(|rule| !self.is_fixed(rule)) {
            let mut residuals = self.card.residuals.clone();
            for (score, points) in rule.points.iter().enumerate() {
                let own = self.card.curvatures.row(score).iter().zip(&rule.seen.firings);
                residuals
                    .row_mut(score)
                    .iter_mut()
                    .zip(own)
                    .for_each(|(g, (h, firing))| *g += h * points * firing);
            }
            for (at, test) in rule.tests.iter().enumerate() {
                let parent = without(&rule.tests, at);
                let children = match rule.given {
                    None => self.children(&parent, &residuals, 3),
                    Some(_) => best_of(self.scan(&parent, &residuals, &[table.position(test)]), &parent, 1),
                };
                for (_, mut tests) in children
                    .into_iter()
                    .filter(|(_, new)| rule.given.is_none() || same_side(&new[parent.len()], test))
                {
                    tests[at..].rotate_right(1);
                    moves.push(Move { replaces: Some(rule.id), tests });
                }
            }
        }
        let guesses: Vec<_> = moves.chunks(2 * FRESH).flat_map(|moves| self.guess(moves)).collect();
        for at in
            ranked(guesses.iter().copied()).into_iter().take_while(|&at| guesses[at] > WORTHWHILE).take(FRESH)
        {
            if self.replaced(&moves[at]).is_some() {
                let (saving, card) = self.attempt(&moves[at]);
                if saving > WORTHWHILE {
                    self.card = card;
                }
            }
        }
    }
}

fn most_gain(ideas: &[Idea]) -> f64 {
    ideas.iter().fold(0.0, |most, idea| idea.gain.max(most))
}

fn best_of(ideas: Vec<Vec<Idea>>, parent: &[Test], top: usize) -> Vec<(f64, Vec<Test>)> {
    let best = ranked(ideas.iter().map(|ideas| most_gain(ideas)))
        .into_iter()
        .take(top)
        .flat_map(|feature| &ideas[feature]);
    best.map(|idea| (idea.gain, parent.iter().chain([&idea.test]).cloned().collect())).collect()
}
