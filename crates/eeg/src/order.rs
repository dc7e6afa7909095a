use std::collections::BTreeMap;

/// An order in which to teach trials: the most typical of each class first, then the next most, and so on.
///
/// A growing learner centres its first units on the first trials that it sees, and a few dozen trials are too
/// few to move a badly placed one. A trial is typical if its features are near its class's mean, with each
/// feature measured in its standard deviation over all the trials.
pub fn typical_first(trials: &[(usize, Vec<f64>)]) -> Vec<usize> {
    let mut classes: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    trials.iter().enumerate().for_each(|(index, trial)| classes.entry(trial.0).or_default().push(index));
    let mut distances = vec![0.0; trials.len()];
    for feature in 0..trials.iter().map(|trial| trial.1.len()).min().unwrap_or(0) {
        let value = |index: usize| trials[index].1[feature];
        let overall = mean((0..trials.len()).map(value));
        let variance = mean((0..trials.len()).map(|index| (value(index) - overall).powi(2)));
        for members in classes.values().filter(|_| variance > 0.0) {
            let centre = mean(members.iter().copied().map(value));
            members.iter().for_each(|&index| distances[index] += (value(index) - centre).powi(2) / variance);
        }
    }
    let mut ranked = Vec::new();
    for mut members in classes.into_values() {
        members.sort_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        ranked.extend(members.into_iter().enumerate());
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, index)| index).collect()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
