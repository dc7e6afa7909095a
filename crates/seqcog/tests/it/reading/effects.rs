//! Each column's effect, against a known truth.

use seqcog::explain::{Effect, EffectCurve, Explainer, Measure, Summary};
use seqcog::learner::Random;
use seqcog::report::Report;
use seqcog::{Options, Value};

use super::{SOILS, train};

const DAY: f64 = 86_400.0;
/// Midnight before a Monday.
const MONDAY: f64 = 1_699_833_600.0;

fn effect<'a>(summary: &'a Summary, input: &str) -> &'a Effect {
    summary
        .effects
        .iter()
        .find(|effect| effect.input == input)
        .unwrap_or_else(|| panic!("{input}: {summary}"))
}

/// The RMS gap between a curve and the truth, once both have the same mean.
fn misfit(curve: &EffectCurve, truth: impl Fn(f64) -> f64) -> f64 {
    let gaps = curve.points.iter().zip(&curve.answers).map(|(&point, answer)| answer[0] - truth(point));
    let count = gaps.len() as f64;
    let mean = gaps.clone().sum::<f64>() / count;
    (gaps.map(|gap| (gap - mean).powi(2)).sum::<f64>() / count).sqrt()
}

#[test]
fn curves_and_bars_follow_the_truth_in_the_users_units() {
    let bend = |depth: f64| 20.0 * ((depth - 1000.0) / 100.0).sin();
    let weekend = |weekday: f64| if weekday >= 5.0 { 15.0 } else { 0.0 };
    let row = |random: &mut Random| {
        let (depth, soil, rain) =
            (random.between(1000.0, 1600.0), random.below(3), random.between(0.0, 10.0));
        let (day, dry) = (random.below(280) as f64, random.below(8) == 0);
        let crop = 500.0 + bend(depth) + [0.0, 30.0, -10.0][soil] + if dry { -25.0 } else { rain };
        let rain = if dry { Value::Missing } else { rain.into() };
        let cells = vec![
            depth.into(),
            SOILS[soil].into(),
            rain,
            Value::Time(MONDAY + DAY * day),
            random.normal().into(),
        ];
        (cells, vec![(crop + weekend(day % 7.0) + 0.05 * day + random.normal()).into()])
    };
    for learner in ["auto", "gain-trees"] {
        let model = train(
            Options::learner(learner),
            &["depth", "soil", "rain", "when", "noise"],
            &["crop"],
            2500,
            row,
        );
        let summary = Summary::of(&model).unwrap();
        let text = summary.to_string();
        let [depth, soil, rain, when] = ["depth", "soil", "rain", "when"].map(|name| effect(&summary, name));
        assert!((depth.usual[0] - model.target_means()[0]).abs() < 10.0, "{text}");
        assert!(misfit(&depth.curves[0], bend) < 1.5 && depth.blank.is_none(), "{text}");
        let level = |name: &str| soil.levels.iter().find(|bar| bar.level == name).unwrap().answer[0];
        assert!(
            (level("loam") - level("sand") - 40.0).abs() < 2.0 && soil.levels[0].level == "loam",
            "{text}"
        );
        assert!(
            (rain.curves[0].answers[0][0] - rain.blank.as_ref().unwrap()[0] - 25.0).abs() < 3.0,
            "{text}"
        );
        let curve = |measure| when.curves.iter().find(|curve| curve.measure == measure).unwrap();
        assert!(misfit(curve(Measure::Weekday), weekend) < 1.5, "{text}");
        assert!(misfit(curve(Measure::Value), |time| 0.05 * time / DAY) < 1.5, "{text}");
        assert!(summary.inputs[4].importance < 0.02 && summary.inputs[0].importance > 0.2, "{text}");
        assert!(
            ["level effects", "when (weekday)", "Sun", "(blank)"].iter().all(|words| text.contains(words)),
            "{text}"
        );

        let cells =
            [1157.0.into(), "sand".into(), Value::Missing, Value::Time(MONDAY + 139.0 * DAY), 0.0.into()];
        let why = Explainer::new(&model).unwrap().explain(&cells, 4).unwrap();
        let input = |name: &str| why.inputs.iter().find(|input| input.name == name).unwrap();
        assert!((input("depth").effect - 20.0).abs() < 5.0 && input("rain").effect < -20.0, "{why}");
        let (peak, worst) = (input("depth").place.as_ref().unwrap(), input("soil").place.as_ref().unwrap());
        assert!(peak.range.1 - peak.answer < 2.0 && worst.answer == worst.range.0, "{why}");
        assert!(why.to_string().contains("[█]") && why.to_string().contains("[▁]"), "{why}");

        let (mut report, (inputs, targets)) = (Report::new(&model).unwrap(), row(&mut Random::new(2)));
        report.add(&inputs, &targets).unwrap();
        assert!(report.to_html("rows.csv").contains(r#"aria-label="when (weekday)""#));
    }
}

#[test]
fn a_class_is_shown_as_a_probability() {
    let risk = |dose: f64| 0.05 + 0.06 * dose;
    let model = train(Options::default(), &["dose", "noise"], &["outcome"], 4000, |random| {
        let dose = random.between(0.0, 10.0);
        let outcome = if random.between(0.0, 1.0) < risk(dose) { "ill" } else { "well" };
        (vec![dose.into(), random.normal().into()], vec![outcome.into()])
    });
    let summary = Summary::of(&model).unwrap();
    let (curve, ill) = (&summary.effects[0].curves[0], model.class_of("ill".into()).unwrap());
    let mut points = curve.points.iter().zip(&curve.answers);
    assert!(points.all(|(&dose, answer)| (answer[ill] - risk(dose)).abs() < 0.1), "{summary}");
    assert!(summary.to_string().contains("\n    ill "), "{summary}");
}

#[test]
fn of_many_levels_the_strongest_are_shown_and_no_rare_one_is_named() {
    let (shops, mut rows): (Vec<_>, _) = ((0..1000).map(|shop| format!("shop{shop}")).collect(), 0);
    let model = train(Options::learner("gain-trees"), &["shop", "size"], &["sales"], 12_000, |random| {
        let (shop, size) = (rows % 1000, random.normal());
        rows += 1;
        let name = if rows % 4000 == 7 { "secret" } else { &shops[shop] };
        let sales = if shop == 777 { 40.0 } else { (shop % 7) as f64 } + size * (shop % 2) as f64;
        (vec![name.into(), size.into()], vec![(sales + 0.3 * random.normal()).into()])
    });
    let summary = Summary::of(&model).unwrap();
    let shop = effect(&summary, "shop");
    assert!(shop.levels[0].level == "shop777" && shop.levels.len() <= 48, "{summary}");
    assert_eq!(shop.levels.len() + shop.more_levels, model.levels(0).len());
    assert!(!format!("{summary:#}{}", serde_json::to_string(&summary).unwrap()).contains("secret"));
}

#[test]
fn cuts_are_put_in_words() {
    let model = train(Options::learner("gain-trees"), &["depth", "soil"], &["crop"], 600, |random| {
        let (depth, soil) = (random.below(4) as f64, SOILS[random.below(3)]);
        let crop = 9.0 * f64::from(depth >= 2.0 && soil == "sand") + random.normal();
        (vec![depth.into(), soil.into()], vec![crop.into()])
    });
    let summary = Summary::of(&model).unwrap();
    let cuts: Vec<_> = (0..summary.units).map(|cut| summary.unit_text(cut, 4)).collect();
    assert!(cuts.iter().all(|cut| cut.starts_with("tree ")) && summary.unit_text(cuts.len(), 4).is_empty());
    assert!(cuts.iter().any(|cut| cut.contains("depth ≥ 1.5") && cut.contains("soil is sand")), "{cuts:#?}");
}

#[test]
fn a_model_of_next_to_nothing_can_be_read() {
    for (learner, rows, size) in
        [("auto", 1, 1.0), ("auto", 12, 1e300), ("gain-trees", 90, 1e-300), ("auto", 90, 0.0)]
    {
        for classifies in [false, true] {
            let row = |random: &mut Random| {
                let x = size * random.normal();
                let y = if classifies { ["a", "b"][usize::from(x > 0.0)].into() } else { x.into() };
                (vec![x.into(), Value::Missing, Value::Time(x), "same".into()], vec![y])
            };
            let model = train(Options::learner(learner), &["x", "empty", "when", "word"], &["y"], rows, row);
            let (inputs, targets) = row(&mut Random::new(2));
            let (explainer, mut report) = (Explainer::new(&model).unwrap(), Report::new(&model).unwrap());
            report.add(&inputs, &targets).unwrap();
            let mut text = format!("{:#}{}", Summary::of(&model).unwrap(), report.to_html(""));
            for cells in [inputs, vec![Value::Missing; 4]] {
                text += &explainer.explain(&cells, 9).unwrap().to_string();
            }
            assert!(!text.contains("NaN"), "{text}");
        }
    }
}
