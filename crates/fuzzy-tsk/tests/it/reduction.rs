use fuzzy_tsk::reduction::{Fired, blend, karnik_mendel, nie_tan};
use learner::Random;

use crate::assert_near;

/// The expected values are those of pyit2fls 0.9.0.
#[test]
fn reducers_match_a_peer() {
    // Rules as (left consequent, right consequent, lower, upper); then y_l, y_r and Nie-Tan.
    let cases: [(&[[f64; 4]], [f64; 3]); 6] = [
        (
            &[[-1.0, -0.9, 0.1, 0.4], [-0.6, -0.4, 0.3, 0.8], [0.4, 0.6, 0.2, 0.5], [0.9, 1.0, 0.05, 0.3]],
            [-0.520689655172, 0.325, -0.129245283019],
        ),
        (&[[2.0, 2.0, 0.2, 0.6], [-1.0, -1.0, 0.5, 0.9], [0.5, 0.5, 0.1, 0.7]], [-0.375, 0.625, 0.2]),
        (&[[1.0, 1.0, 0.0, 0.3], [4.0, 4.0, 0.0, 0.8], [9.0, 9.0, 0.0, 0.0]], [1.0, 4.0, 3.181818181818]),
        (&[[1.0, 1.0, 0.25, 0.25], [3.0, 3.0, 0.75, 0.75]], [2.5, 2.5, 2.5]),
        (
            &[
                [3.0, 3.0, 0.1, 0.9],
                [3.0, 3.0, 0.2, 0.4],
                [-2.0, -2.0, 0.0, 0.5],
                [7.0, 7.0, 0.3, 0.3],
                [0.0, 0.0, 0.6, 1.0],
            ],
            [0.952380952381, 2.727272727273, 1.860465116279],
        ),
        (&[[2.0, 5.0, 0.3, 0.7]], [2.0, 5.0, 3.5]),
    ];
    for (rules, [low, high, middle]) in cases {
        let rules: Vec<_> =
            rules.iter().map(|&[left, right, lo, up]| Fired::new(lo..=up, left..=right)).collect();
        let spread = karnik_mendel(&rules).unwrap();
        assert_near(spread.low, low, 1e-9);
        assert_near(spread.high, high, 1e-9);
        assert_near(nie_tan(&rules).unwrap(), middle, 1e-9);
    }
}

#[test]
fn karnik_mendel_matches_the_enumeration_of_corners() {
    let mut random = Random::new(1);
    for _ in 0..1000 {
        // Coarse values bring ties and zeros.
        let coarse = random.below(2) == 0;
        let count = 1 + random.below(8);
        let mut draw = || if coarse { random.below(3) as f64 / 2.0 } else { random.unit() };
        let rules: Vec<_> = (0..count)
            .map(|_| {
                let (upper, left) = (draw(), 4.0 * draw() - 2.0);
                Fired::new(upper * draw()..=upper, left..=left + draw())
            })
            .collect();
        let corner = |choice: usize, end: fn(&Fired) -> f64| {
            let firing =
                |k: usize| if choice >> k & 1 == 1 { rules[k].firing.high } else { rules[k].firing.low };
            let total: f64 = (0..count).map(firing).sum();
            (total > 0.0).then(|| (0..count).map(|k| firing(k) * end(&rules[k])).sum::<f64>() / total)
        };
        let corners = |end| (0..1 << count).filter_map(move |choice| corner(choice, end));
        let low = corners(|rule| rule.consequent.low).reduce(f64::min);
        let high = corners(|rule| rule.consequent.high).reduce(f64::max);
        let found = karnik_mendel(&rules);
        assert_eq!(found.is_some(), low.is_some());
        if let Some(found) = found {
            assert_near(found.low, low.unwrap(), 1e-13);
            assert_near(found.high, high.unwrap(), 1e-13);
        }
    }
}

#[test]
fn silent_rules_give_no_answer() {
    for rules in [&[][..], &[Fired::new(0.0, 3.0)]] {
        assert_eq!((karnik_mendel(rules), nie_tan(rules), blend(rules, 0.2)), (None, None, None));
    }
}
