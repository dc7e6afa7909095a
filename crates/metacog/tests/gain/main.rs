//! The parts of the gain controller that need no network. It is tested whole in `rbf-seq`.

use learner::gain::{MARGIN, shortfall, slack};
use learner::{Random, Target};
use metacog::contest::{Contest, Winner};
use metacog::gain::ByteSize;

#[test]
fn sizes_read_as_people_write_them() {
    let sizes = [
        ("100kB", 100_000),
        (" 1.5 mb", 1_500_000),
        ("64MiB", 64 << 20),
        ("2e4", 20_000),
        ("1e3kB", 1_000_000),
        ("1M", 1_000_000),
        ("512B", 512),
    ];
    for (text, bytes) in sizes {
        assert_eq!(text.parse(), Ok(ByteSize(bytes)));
        assert_eq!(ByteSize(bytes).to_string().parse(), Ok(ByteSize(bytes)));
    }
    for text in ["", "MB", "-1kB", "lots", "NaN", "inf", "1 parsec", "1,5MB"] {
        assert!(text.parse::<ByteSize>().is_err(), "{text}");
    }
}

/// The nearest point of a convex set is the one from which no other point of it leads back.
#[test]
fn the_shortfall_leads_to_the_nearest_right_scores() {
    let mut random = Random::new(1);
    for classes in (1..9).cycle().take(400) {
        let y = Target::Class(random.below(classes));
        let [scores, mut other] =
            [(); 2].map(|()| Vec::from_iter((0..classes).map(|_| 2.0 * random.normal())));
        let mut errors = scores.clone();
        let loss = shortfall(y, &mut errors);
        let nearest = Vec::from_iter(scores.iter().zip(&errors).map(|(f, e)| f + e));
        assert!(slack(y, &nearest) > -1e-12);
        assert_eq!(loss > 0.0, slack(y, &scores) < 0.0);

        let lift = MARGIN * random.unit() - slack(y, &other).min(0.0);
        (0..classes).for_each(|class| other[class] += lift * y.coded(class).max(0.0));
        assert!((0..classes).map(|j| errors[j] * (other[j] - nearest[j])).sum::<f64>() > -1e-12);
        // Nor does sliding along the margin.
        assert!((0..classes).map(|j| errors[j] * (nearest[j] - y.coded(j))).sum::<f64>().abs() < 1e-11);
    }
}

#[test]
fn a_contest_goes_to_a_clearly_better_challenger_and_to_no_other() {
    let winner = |seed, challenger: &dyn Fn(usize, f64) -> f64| {
        let (mut contest, mut random) = (Contest::new(8000, 0.05), Random::new(seed));
        (0..)
            .find_map(|row| contest.record(random.normal().powi(2), challenger(row, random.normal()).powi(2)))
            .unwrap()
    };
    for seed in 0..20 {
        assert_eq!(winner(seed, &|_, error| 0.6 * error), Winner::Challenger);
        assert_eq!(
            winner(seed, &|row, error| (0.3 + 400.0 / (row + 100) as f64) * error),
            Winner::Challenger
        );
        assert_eq!(winner(seed, &|_, error| error), Winner::Champion);
        // One good round is a spell, not a change.
        assert_eq!(winner(seed, &|row, error| if row < 200 { 0.0 } else { 2.0 * error }), Winner::Champion);
    }
}
