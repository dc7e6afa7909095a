//! Dealing rows into folds.

use std::collections::HashMap;

use learner::Random;

use super::Dataset;
use crate::Error;
use crate::columns::sketch::hash_of;

/// Equal rows are copies if independent columns would give fewer than this many such rows. In a table of a few
/// yes-or-no columns, rows are equal as a matter of course, and to hold all of one kind out would be unfair.
const BY_CHANCE: f64 = 0.01;
/// So they are, too, if there are more of them than this.
const MOST_COPIES: usize = 20;

/// The rows to train on, and those to score.
pub(super) type Split = (Vec<usize>, Vec<usize>);

/// Deals the rows into folds with equal shares of each class. A group's rows stay together, and so do copies of a row.
pub(super) struct Dealer<'a> {
    classes: &'a [usize],
    /// The rows that must stay together.
    bundles: Vec<Vec<usize>>,
    is_grouped: bool,
}

impl<'a> Dealer<'a> {
    pub fn new(data: &Dataset, classes: &'a [usize]) -> Result<Self, Error> {
        // Each row leads, through others, to the first of its bundle.
        let (mut leaders, mut firsts) = (originals(data)?, vec![None; data.group_count()]);
        let root = |leaders: &[usize], row| {
            std::iter::successors(Some(row), |&row| Some(leaders[row]).filter(|&next| next != row))
                .last()
                .unwrap_or(row)
        };
        for (row, group) in (0..data.len()).filter_map(|row| Some((row, data.group(row)?))) {
            let ends = [*firsts[group].get_or_insert(row), row].map(|row| root(&leaders, row));
            leaders[ends[0].max(ends[1])] = ends[0].min(ends[1]);
        }
        let mut bundles = vec![Vec::new(); data.len()];
        (0..data.len()).for_each(|row| bundles[root(&leaders, row)].push(row));
        bundles.retain(|rows| !rows.is_empty());
        match (bundles.len(), data.group_count()) {
            (count @ ..2, 0) => Err(Error::TooFewRows(count)),
            (..2, _) => Err(Error::TooFewGroups),
            (_, groups) => Ok(Self { classes, bundles, is_grouped: groups > 0 }),
        }
    }

    fn shuffled(&self, seed: u64) -> Vec<&[usize]> {
        let mut order: Vec<_> = self.bundles.iter().map(Vec::as_slice).collect();
        Random::new(seed).shuffle(&mut order);
        order
    }

    /// Each row's fold. There are fewer `folds` if there are fewer bundles.
    pub fn deal(&self, folds: usize, seed: u64) -> Vec<usize> {
        let (mut order, mut fold_of) = (self.shuffled(seed), vec![0; self.classes.len()]);
        if !self.is_grouped {
            order.sort_by_key(|rows| self.classes[rows[0]]);
            order
                .iter()
                .enumerate()
                .for_each(|(dealt, rows)| rows.iter().for_each(|&row| fold_of[row] = dealt % folds));
            return fold_of;
        }
        // Large groups go first, each to the fold that has least of its classes. Sizes within a factor of two count as equal,
        // so that repeats differ.
        order.sort_by_key(|rows| std::cmp::Reverse(rows.len().ilog2()));
        let mut totals = vec![0.0; self.classes.iter().max().map_or(0, |last| last + 1)];
        self.classes.iter().for_each(|&class| totals[class] += 1.0);
        let mut loads = vec![(vec![0.0; totals.len()], 0); folds.min(order.len())];
        for rows in order {
            let load = |fold: usize| {
                (rows.iter().map(|&row| loads[fold].0[self.classes[row]]).sum::<f64>(), loads[fold].1)
            };
            let fold = (0..loads.len())
                .map(|fold| (load(fold), fold))
                .reduce(|a, b| if b < a { b } else { a })
                .map_or(0, |best| best.1);
            for &row in rows {
                let class = self.classes[row];
                (fold_of[row], loads[fold].0[class]) =
                    (fold, loads[fold].0[class] + 1.0 / (totals[class] * totals[class]));
            }
            loads[fold].1 += rows.len();
        }
        fold_of
    }

    /// About a `share` of these `rows`, in whole bundles and with each class. A smaller share is part of a larger one.
    pub fn thin(&self, rows: &[usize], share: f64, seed: u64) -> Vec<usize> {
        let mut order = self.shuffled(!seed);
        order.retain(|bundle| rows.binary_search(&bundle[0]).is_ok());
        order.sort_by_key(|rows| self.classes[rows[0]]);
        let by_class = order.chunk_by(|a, b| self.classes[a[0]] == self.classes[b[0]]);
        let mut kept = by_class
            .flat_map(|bundles| &bundles[..(share * bundles.len() as f64).ceil() as usize])
            .flat_map(|rows| rows.iter().copied())
            .collect::<Vec<_>>();
        kept.sort_unstable();
        kept
    }
}

/// Cuts the later half of the rows, which come in `order` with their times, into so many parts. Each goes with all the rows before it.
/// Rows of one time stay together.
pub(super) fn forward(order: &[(usize, f64)], folds: usize) -> Vec<(usize, usize)> {
    let edge = |fold: usize| {
        let at = (order.len() * (folds + fold) / (2 * folds)).max(1);
        at + order[at..].iter().take_while(|(_, time)| *time == order[at - 1].1).count()
    };
    (0..folds).map(|fold| (edge(fold), edge(fold + 1))).filter(|(start, end)| start < end).collect()
}

/// For each row, the first of which it is a copy, or itself.
fn originals(data: &Dataset) -> Result<Vec<usize>, Error> {
    let mut hashes = Vec::with_capacity(data.len());
    data.visit(0..data.len(), |inputs, targets| {
        hashes.push((hash_of(inputs.iter().chain(targets)), hashes.len()));
        Ok(())
    })?;
    hashes.sort_unstable();
    let groups: Vec<_> =
        hashes.chunk_by(|a, b| a.0 == b.0).filter(|group| (2..=MOST_COPIES).contains(&group.len())).collect();
    let firsts = || groups.iter().map(|group| group[0].1);

    // How often each cell of those rows comes in its column.
    let mut counts = HashMap::new();
    let cells = |rows: &mut dyn Iterator<Item = usize>, visit: &mut dyn FnMut((usize, u64))| {
        data.visit(rows, |inputs, _| {
            inputs.iter().map(|cell| hash_of([cell])).enumerate().for_each(&mut *visit);
            Ok(())
        })
    };
    cells(&mut firsts(), &mut |cell| _ = counts.insert(cell, 0.0))?;
    cells(&mut (0..data.len()).filter(|_| !groups.is_empty()), &mut |cell| {
        counts.get_mut(&cell).into_iter().for_each(|count| *count += 1.0)
    })?;

    let (mut originals, rows) = (Vec::from_iter(0..data.len()), data.len() as f64);
    for (group, first) in groups.iter().zip(firsts()) {
        let mut expected = rows;
        cells(&mut [first].into_iter(), &mut |cell| expected *= (counts[&cell] - group.len() as f64) / rows)?;
        group.iter().filter(|_| expected < BY_CHANCE).for_each(|&(_, row)| originals[row] = first);
    }
    Ok(originals)
}
