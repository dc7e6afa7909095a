//! Levels, blanks, codes and dates.

use seqcog::{Options, Role, Value};

use crate::rows::*;

/// Rows of `levels` groups, each with an effect of about 10 on its `cell`, and noise of 1.
fn by_group(rows: usize, seed: u64, levels: usize, size: f64, cell: fn(usize) -> Value<'static>) -> Vec<Row> {
    table(rows, seed, |_, random| {
        let (group, x) = (random.below(levels), random.normal());
        let effect = size * learner::Random::new(group as u64).normal();
        Row::new([cell(group), x.into()], effect + 3.0 * x, random.normal())
    })
}

#[test]
fn each_of_many_levels_or_codes_gets_its_effect() {
    let code: fn(usize) -> Value<'static> = |group| (10_000.0 + 37.0 * group as f64).into();
    for (case, levels, cell) in
        [("names", 300, level as fn(_) -> _), ("few codes", 40, code), ("many codes", 300, code)]
    {
        let model = fit(&by_group(6000, 1, levels, 10.0, cell), Options::default());
        assert_below(model_miss(&model, &by_group(1000, 2, levels, 10.0, cell)), 0.6, case);
    }
}

#[test]
fn levels_beyond_those_of_the_other_learners_are_told_apart() {
    let model = fit(&by_group(60_000, 1, 5000, 10.0, level), Options::learner("gain-trees"));
    assert!(model.levels(0).len() > 4900);
    assert_below(model_miss(&model, &by_group(2000, 2, 5000, 10.0, level)), 1.5, "5,000 levels");
}

#[test]
fn thousands_of_useless_levels_do_not_leak() {
    let model = fit(&by_group(12_000, 1, 2000, 0.0, level), Options::default());
    assert_below(model_miss(&model, &by_group(1000, 2, 2000, 0.0, level)), 0.12, "the error");
    assert_below(model.levels(0).len() as f64, 33.0, "the names kept");
}

#[test]
fn a_blank_has_a_value_of_its_own() {
    let rows = |seed| {
        table(1000, seed, |_, random| match random.normal() {
            _ if random.unit() < 0.25 => Row::new([Value::Missing], 10.0, random.normal()),
            x => Row::new([x.into()], x, random.normal()),
        })
    };
    assert_below(model_miss(&fit(&rows(1), Options::default()), &rows(2)), 0.25, "blanks");
}

#[test]
fn hundreds_of_weak_inputs_are_learnt_nearly_as_a_line_learns_them() {
    let rows = table(1200, 1, |_, random| {
        let x = [(); 200].map(|()| random.normal());
        let truth = x.iter().enumerate().map(|(at, x)| x * (at as f64).sin() / 10.0).sum();
        Row::new(x.map(Into::into), truth, 0.3 * random.normal())
    });
    let [default, linear] = [Options::default(), Options::learner("linear")]
        .map(|options| model_miss(&fit(&rows[..900], options), &rows[900..]));
    assert_below(default, 1.35 * linear, "beside `linear`");
}

#[test]
fn a_steady_trend_goes_on_and_a_plateau_stays_flat() {
    type Shape = fn(f64) -> f64;
    let cases: [(&str, Shape, f64); 3] = [
        ("a trend", |day| 0.3 * day, 3.0),
        ("a plateau", |day| 0.3 * day.min(500.0), 3.0),
        ("a trend and a season", |day| 0.3 * day + 20.0 * (day / 58.13).sin(), 7.0),
    ];
    for (case, shape, limit) in cases {
        let rows = table(910, 1, |day, random| {
            let promo = random.below(2) as f64;
            let date = Value::Time(1_640_995_200.0 + 86_400.0 * day as f64);
            Row::new([date, promo.into()], 100.0 + shape(day as f64) + 20.0 * promo, 3.0 * random.normal())
        });
        assert_below(model_miss(&fit(&rows[..730], Options::default()), &rows[730..]), limit, case);
    }
}

#[test]
fn a_time_that_tells_nothing_is_not_needed() {
    let mut rows = waves(600, 1);
    rows.iter_mut().enumerate().for_each(|(at, row)| row.x.push(Value::Time(1.7e9 + 3600.0 * at as f64)));
    assert_eq!(fit(&rows, Options::default()).roles()[2], Role::Stamp);
}
