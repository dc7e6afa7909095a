//! Rows that are learnt or predicted together, against the same rows one by one.

use tree::learner::{CellKind, Learner, Predictor, Random, Sample, Shape, Target};
use tree::{GainTrees, GainTreesConfig};

/// Two numbers of which one may be blank, a level, and a target. Rows after `turn` follow the opposite rule.
fn rows(count: usize, turn: usize, seed: u64) -> Vec<[f64; 4]> {
    let mut random = Random::new(seed);
    let row = |row: usize| {
        let (a, b, level) = (random.normal(), random.normal(), random.below(300));
        let y = a * f64::from(b > 0.0) + 0.5 * b + (level % 7) as f64 / 3.0 - 1.0 + 0.3 * random.normal();
        [a, if row.is_multiple_of(11) { f64::NAN } else { b }, level as f64, if row < turn { y } else { -y }]
    };
    (0..count).map(row).collect()
}

/// With no `classes`, the target is a value.
fn sample(row: &[f64; 4], classes: usize) -> Sample<'_> {
    let class = ((row[3] + classes as f64 / 2.0) as usize).min(classes.saturating_sub(1));
    Sample {
        x: &row[..3],
        y: if classes > 0 { Target::Class(class) } else { Target::Values(&row[3..]) },
        weight: 1.0,
    }
}

fn learnt(rows: &[[f64; 4]], classes: usize, in_blocks: bool) -> GainTrees {
    let shape = if classes > 0 { Shape::classifier(3) } else { Shape::regressor(3, 1) };
    let mut learner =
        GainTrees::new(shape, GainTreesConfig { max_rows: 2000, ..Default::default() }, 0).unwrap();
    learner
        .read_cells(
            &[CellKind::Number, CellKind::Number, CellKind::Level],
            &[0.0][..usize::from(classes == 0)],
        )
        .unwrap();
    let (samples, mut steps) = (Vec::from_iter(rows.iter().map(|row| sample(row, classes))), Vec::new());
    if in_blocks {
        learner.finish_with(&samples, &mut steps)
    } else {
        learner.learn_chunk(&samples, &mut steps)
    }
    .unwrap();
    assert_eq!(steps.len(), rows.len());
    assert!(rows.len() <= 2000 || learner.would_absorb(&samples) > 0);
    learner
}

/// The mean log loss or squared error, once a batch's outputs are seen to be those of its rows.
fn loss(learner: &GainTrees, rows: &[[f64; 4]], classes: usize) -> f64 {
    let width = learner.shape().outputs;
    let (mut all, mut own) = (vec![0.0; rows.len() * width], vec![0.0; width]);
    learner.predict_batch(&Vec::from_iter(rows.iter().flat_map(|row| &row[..3]).copied()), &mut all).unwrap();
    let loss = |(row, outputs): (&[f64; 4], &[f64])| {
        learner.predict(&row[..3], &mut own).unwrap();
        assert!(own.iter().zip(outputs).all(|(a, b)| (a - b).abs() < 1e-12));
        if let Target::Class(class) = sample(row, classes).y {
            -outputs[class]
        } else {
            (outputs[0] - row[3]).powi(2)
        }
    };
    rows.iter().zip(all.chunks(width)).map(loss).sum::<f64>() / rows.len() as f64
}

#[test]
fn blocks_beyond_the_memory_teach_as_much_as_single_rows() {
    let (train, test) = (rows(30_000, usize::MAX, 1), rows(3000, usize::MAX, 2));
    for classes in [0, 2, 4] {
        let [few, singly, together] = [(2000, true), (30_000, false), (30_000, true)]
            .map(|(count, in_blocks)| loss(&learnt(&train[..count], classes, in_blocks), &test, classes));
        assert!(together < 0.9 * few && together < 1.03 * singly, "{classes}: {few}, {singly}, {together}");
    }
}

#[test]
fn blocks_follow_a_rule_that_changes() {
    let (train, test) = (rows(40_000, 6000, 1), rows(3000, 0, 2));
    for classes in [0, 2] {
        let [singly, together] =
            [false, true].map(|in_blocks| loss(&learnt(&train, classes, in_blocks), &test, classes));
        assert!(together < 1.1 * singly, "{classes}: {singly}, {together}");
    }
}

#[test]
fn rows_that_are_sorted_by_their_level_lose_nothing_by_blocks() {
    let (mut train, test) = (rows(20_000, usize::MAX, 1), rows(3000, usize::MAX, 2));
    train.sort_by_key(|row| row[2] as usize);
    let [singly, together] = [false, true].map(|in_blocks| loss(&learnt(&train, 0, in_blocks), &test, 0));
    assert!(together < 1.1 * singly, "{singly}, {together}");
}
