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

/// Deals the rows of each class, in a random order, round the folds. Copies of a row stay together.
pub(super) fn of(data: &Dataset, classes: &[usize], folds: usize, seed: u64) -> Result<Vec<usize>, Error> {
    let originals = originals(data)?;
    let mut order: Vec<_> = (0..classes.len()).filter(|&row| originals[row] == row).collect();
    Random::new(seed).shuffle(&mut order);
    order.sort_by_key(|&row| classes[row]);
    let mut fold_of = vec![0; classes.len()];
    order.into_iter().enumerate().for_each(|(dealt, row)| fold_of[row] = dealt % folds);
    Ok(originals.into_iter().map(|row| fold_of[row]).collect())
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
