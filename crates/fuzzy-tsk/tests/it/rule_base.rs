use fuzzy_tsk::reduction::{Fired, karnik_mendel, nie_tan};
use fuzzy_tsk::{FuzzySet, Interval, Reduction, RuleBase};
use learner::{Archive, Model, Predictor, Random};

use crate::assert_near;

const REDUCTIONS: [Reduction; 3] = [Reduction::Blend, Reduction::NieTan, Reduction::KarnikMendel];

fn output(base: &RuleBase, x: &[f64]) -> f64 {
    let mut outputs = vec![0.0; base.shape().outputs];
    base.predict(x, &mut outputs).unwrap();
    outputs[0]
}

/// All but the last figure are those of pyit2fls 0.9.0.
#[test]
fn a_rule_base_matches_a_peer_end_to_end() {
    let rules = [([0.0, 0.0], 0.5, 1.0), ([1.0, 0.5], 0.8, -2.0), ([-0.5, 1.0], 0.6, 0.5)];
    let builder = rules.into_iter().fold(RuleBase::builder(2, 1), |builder, (centre, width, weight)| {
        let sets = centre.map(|centre| FuzzySet::about(centre, width).give_or_take(0.1));
        builder.rule(sets.into_iter().enumerate(), [weight]).lower_share(0.3)
    });
    let (base, x) = (builder.build().unwrap(), [0.3, 0.05]);

    let mut firings = [Interval::default(); 3];
    base.memberships(&x, &mut firings).unwrap();
    let expected = [(0.694196651, 0.923116346), (0.478869039, 0.685948227), (0.070211020, 0.185624813)];
    for (firing, (low, high)) in firings.iter().zip(expected) {
        assert_near(firing.low, low, 1e-9);
        assert_near(firing.high, high, 1e-9);
    }
    let mut spread = [Interval::default()];
    base.spread(&x, &mut spread).unwrap();
    assert_near(spread[0].low, -0.443059730, 1e-9);
    assert_near(spread[0].high, 0.036652999, 1e-9);
    let under = |reduction| output(&base.clone().with_reduction(reduction), &x);
    assert_near(under(Reduction::KarnikMendel), (0.036652999 - 0.443059730) / 2.0, 1e-9);
    assert_near(under(Reduction::NieTan), -0.192366734, 1e-9);
    assert_near(under(Reduction::Blend), -0.195000845, 1e-9);
}

/// Five rules and two outputs; each rule mentions each input with probability `mentioned`.
fn random_base(inputs: usize, mentioned: f64, random: &mut Random) -> (RuleBase, Vec<[Interval; 2]>) {
    let (mut builder, mut consequents) = (RuleBase::builder(inputs, 2), Vec::new());
    for _ in 0..5 {
        let mut conditions = Vec::new();
        for input in 0..inputs {
            let set = FuzzySet::about(random.normal(), random.between(0.5, 2.0));
            if random.unit() < mentioned {
                conditions.push((input, set.give_or_take(random.between(0.0, 0.3))));
            }
        }
        let ends = [(); 2].map(|()| Interval { low: random.between(-1.0, 0.0), high: random.unit() });
        builder = builder.rule(conditions, ends);
        consequents.push(ends);
    }
    (builder.build().unwrap(), consequents)
}

#[test]
fn evaluation_matches_the_product_of_memberships_and_survives_saving() {
    let mut random = Random::new(2);
    for (inputs, mentioned) in [(1, 0.5), (4, 1.0), (7, 1.0), (9, 0.5), (3, 0.0)] {
        let (base, consequents) = random_base(inputs, mentioned, &mut random);
        let x: Vec<_> = (0..inputs).map(|_| random.normal()).collect();
        let (mut spread, mut outputs) = ([Interval::default(); 2], [0.0; 2]);
        base.spread(&x, &mut spread).unwrap();
        base.predict(&x, &mut outputs).unwrap();
        for output in 0..2 {
            let fired = base.rules().into_iter().zip(&consequents).map(|(rule, consequents)| {
                let (mut lower, mut upper) = (1.0, 1.0);
                for set in rule.conditions {
                    let at = |mean: f64| (-0.5 * ((x[set.input] - mean) / set.deviation).powi(2)).exp();
                    let (left, right) = (set.centre - set.half_interval, set.centre + set.half_interval);
                    lower *= at(left).min(at(right));
                    upper *= at(x[set.input].clamp(left, right));
                }
                Fired::new(lower..=upper, consequents[output])
            });
            let fired: Vec<_> = fired.collect();
            assert_near(outputs[output], nie_tan(&fired).unwrap(), 1e-12);
            assert_near(spread[output].low, karnik_mendel(&fired).unwrap().low, 1e-12);
            assert_near(spread[output].high, karnik_mendel(&fired).unwrap().high, 1e-12);
        }
        for base in REDUCTIONS.map(|reduction| base.clone().with_reduction(reduction)) {
            assert_eq!(RuleBase::load(&Archive::of(|to| base.save(to)).reader()), Ok(base));
        }
    }
}

#[test]
fn far_queries_in_a_thousand_inputs_have_strengths_that_sum_to_one() {
    let (base, _) = random_base(1000, 1.0, &mut Random::new(3));
    for base in REDUCTIONS.map(|reduction| base.clone().with_reduction(reduction)) {
        for distance in [40.0, 1e12, 1e308, f64::MIN] {
            let (x, mut strengths) = (vec![distance; 1000], [0.0; 5]);
            base.firings(&x, &mut strengths).unwrap();
            assert_near(strengths.iter().sum(), 1.0, 1e-12);
            assert!(output(&base, &x).abs() <= 1.0);
        }
    }
}

#[test]
fn a_bad_rule_is_named() {
    let set = FuzzySet::about(0.0, 1.0);
    let start = || RuleBase::builder(2, 1).rule([(0, set)], [1.0]);
    let cases = [
        ("input", start().rule([(2, set)], [1.0])),
        ("centre", start().rule([(0, FuzzySet::about(f64::NAN, 1.0))], [1.0])),
        ("deviation", start().rule([(0, FuzzySet::about(0.0, 0.0))], [1.0])),
        ("half_interval", start().rule([(0, set.give_or_take(-0.1))], [1.0])),
        ("consequents", start().rule([(0, set)], [1.0, 2.0])),
        ("consequent", start().rule([(0, set)], [2.0..=1.0])),
        ("lower_share", start().rule([(0, set)], [1.0]).lower_share(1.0)),
    ];
    for (name, builder) in cases {
        let message = builder.build().unwrap_err().to_string();
        assert!(message.contains(&format!("`{name}`")) && message.contains("rule 1"), "{message}");
    }
}

fn heater() -> fuzzy_tsk::RuleBaseBuilder {
    let (cold, mild) = (
        FuzzySet::trapezoid(f64::NEG_INFINITY, f64::NEG_INFINITY, 10.0, 20.0),
        FuzzySet::triangle(10.0, 20.0, 25.0),
    );
    RuleBase::named()
        .input("room", [("cold", cold), ("mild", mild)])
        .input("wind", [("calm", FuzzySet::about(0.0, 2.0))])
        .output("power")
        .when([("room", "cold")], [8.0])
        .when([("room", "mild"), ("wind", "calm")], [2.0])
}

#[test]
fn triangles_and_trapezoids_give_the_textbooks_mean() {
    let (base, mut power) = (heater().build().unwrap(), [0.0]);
    let calm = (-0.5_f64).exp();
    // Where no rule fires, the nearest answers.
    for (x, expected) in [
        ([12.5, 2.0], (0.75 * 8.0 + 0.25 * calm * 2.0) / (0.75 + 0.25 * calm)),
        ([-1e200, 0.0], 8.0),
        ([22.0, 9.0], 2.0),
        ([26.0, 0.0], 2.0),
    ] {
        base.predict(&x, &mut power).unwrap();
        assert!((power[0] - expected).abs() < 1e-12, "{x:?}: {power:?}");
    }
    let blurred = RuleBase::builder(1, 1)
        .rule([(0, FuzzySet::triangle(0.0, 4.0, 6.0).give_or_take(1.0))], [1.0])
        .build()
        .unwrap();
    for (x, low, high) in [(2.0, 0.25, 0.75), (4.5, 0.25, 1.0), (6.5, 0.0, 0.25)] {
        let mut firing = [Interval::default()];
        blurred.memberships(&[x], &mut firing).unwrap();
        assert!((firing[0].low - low).abs() + (firing[0].high - high).abs() < 1e-12, "{x}: {firing:?}");
    }
}

#[test]
fn a_named_base_prints_and_is_stored_whole() {
    let base = heater().build().unwrap();
    let text = "room is cold: trapezoid -inf, -inf, 10, 20\nroom is mild: triangle 10, 20, 25\nwind is calm: about 0 (±2)\n\
        IF room is cold THEN power is 8\nIF room is mild AND wind is calm THEN power is 2\n";
    assert_eq!(base.to_string(), text);
    assert_eq!(
        RuleBase::load(&learner::Archive::of(|to| learner::Model::save(&base, to)).reader()).unwrap(),
        base
    );
    let json = serde_json::to_string(&base).unwrap();
    assert_eq!(serde_json::from_str::<RuleBase>(&json).unwrap(), base);

    let edits = [
        ("[10.0,20.0,20.0,25.0]", "[30.0,20.0,20.0,25.0]", "in order"),
        ("[0.0,2.0]", "[0.0,0.0]", "deviation"),
        ("\"wind\"", "\"room\"", "twice"),
        ("\"inputs\":2", "\"inputs\":1", "input"),
    ];
    for (good, bad, cause) in edits {
        assert!(
            serde_json::from_str::<RuleBase>(&json.replace(good, bad))
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{bad}"
        );
    }
    assert!(
        heater()
            .when([("room", "hot")], [0.0])
            .build()
            .unwrap_err()
            .to_string()
            .contains("one of cold, mild, but is `hot` in rule 2")
    );
}
