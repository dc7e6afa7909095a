//! The self-organising map and the associative memory.

use unsupervised::associative::{Bam, Storage};
use unsupervised::learner::Random;
use unsupervised::som::{Map, NODES, SIDE};

#[test]
fn a_step_of_the_map_is_its_equations() {
    let mut random = Random::new(1);
    let rows = Vec::from_iter((0..600).map(|_| random.normal()));
    let mut map = Map::new(&rows, 3).unwrap();
    let mut nodes =
        Vec::from_iter((0..NODES).map(|node| (1.0, Vec::from_iter(map.planes().map(|plane| plane[node])))));
    for (step, x) in rows.chunks(3).cycle().take(4500).enumerate() {
        let square = |node: &[f64]| node.iter().zip(x).map(|(m, x)| (m - x).powi(2)).sum::<f64>();
        let best = (0..NODES).min_by(|&a, &b| square(&nodes[a].1).total_cmp(&square(&nodes[b].1))).unwrap();
        let reach = 2.5 * 0.28_f64.powf((step as f64 / 4000.0).min(1.0));
        for (at, (mass, node)) in nodes.iter_mut().enumerate() {
            let gap = (at / SIDE).abs_diff(best / SIDE).pow(2) + (at % SIDE).abs_diff(best % SIDE).pow(2);
            let pull = (-(gap as f64) / (2.0 * reach * reach)).exp();
            *mass = (1.0 - 4.0 / (step as f64 + 40.0)) * *mass + pull;
            node.iter_mut().zip(x).for_each(|(m, x)| *m += pull / *mass * (x - *m));
        }
        map.learn(x).unwrap();
    }
    assert!(
        map.planes()
            .enumerate()
            .all(|(input, plane)| plane.iter().zip(&nodes).all(|(a, b)| (a - b.1[input]).abs() < 1e-9))
    );
}

#[test]
fn a_map_takes_flat_tables_and_refuses_bad_rows() {
    assert_eq!(Map::fit(&[2.0; 6], 2, 0).unwrap().nearest(&[2.0, 5.0]).unwrap().1, 3.0);
    assert!(
        [&[][..], &[1.0, f64::NAN], &[1.0, 2.0, 3.0], &[1e200, 0.0]]
            .iter()
            .all(|rows| Map::fit(rows, 2, 0).is_err())
    );
}

#[test]
fn least_squares_recalls_24_pairs_and_correlation_few() {
    let exact = |storage, count: usize| {
        let mut random = Random::new(1);
        let trial = |_| {
            let pairs = Vec::from_iter(
                (0..count).map(|_| [(); 2].map(|()| Vec::from_iter((0..64).map(|_| random.below(2) == 0)))),
            );
            let mut memory = Bam::new(64, 64, storage).unwrap();
            pairs.iter().for_each(|[left, right]| memory.store(left, right).unwrap());
            let is_recalled = |[left, right]: &&[Vec<bool>; 2]| {
                let cue =
                    |side: &[bool]| Vec::from_iter(side.iter().enumerate().map(|(at, &bit)| bit != (at < 6)));
                [memory.recall(&cue(left)), memory.recall_back(&cue(right))]
                    .into_iter()
                    .all(|pair| pair.unwrap() == (left.clone(), right.clone()))
            };
            pairs.iter().filter(is_recalled).count() as f64 / count as f64
        };
        (0..20).map(trial).sum::<f64>() / 20.0
    };
    assert!(
        exact(Storage::LeastSquares, 24) >= 0.98
            && exact(Storage::Correlation, 6) > 0.9
            && exact(Storage::Correlation, 24) < 0.2
    );
}
