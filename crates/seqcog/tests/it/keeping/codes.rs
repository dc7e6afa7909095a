//! Far values that are error codes.

use seqcog::{Model, Options, Order, Trainer, Value};

use crate::rows::*;

#[test]
fn codes_for_a_target_are_set_aside_wherever_they_stand() {
    let cases: [(&str, f64, Vec<usize>); 6] = [
        ("two running", -9999.0, vec![600, 601]),
        ("the first row", -9999.0, vec![0]),
        ("positive", 9999.0, vec![300, 700]),
        ("a short integer's limit", 32767.0, vec![450]),
        ("scattered, and not far out", -99.0, (50..1200).step_by(190).collect()),
        ("a long outage", -9999.0, (500..800).collect()),
    ];
    for (case, code, spoilt) in cases {
        let mut rows = waves(1200, 1);
        spoilt.iter().for_each(|&row| rows[row].y = code);
        let model = fit(&rows, Options::default());
        assert_eq!(model.wild_targets(), spoilt.len() as u64, "{case}");
        assert_below(model_miss(&model, &waves(200, 2)), 0.1, case);
        assert_below(stream_miss(&rows, 900), 0.15, case);
    }
}

#[test]
fn an_input_that_is_offline_is_read_as_blank() {
    let mut rows = waves(1500, 1);
    rows[700..1000].iter_mut().for_each(|row| row.x[1] = (-9999.0).into());
    assert_below(stream_miss(&rows, 1100), 0.3, "after the outage");

    let model = Model::from_file(&fit(&rows, Options::default()).to_file()).unwrap();
    assert_eq!((Vec::from_iter(model.error_codes(1)), model.error_codes(0).count()), (vec![-9999.0], 0));
}

#[test]
fn a_model_blanks_a_sure_code_that_it_never_met_but_no_other_far_value() {
    let rows = waves(300, 1);
    let at = |model: &Model, b: Value<'_>| model.predict(&[0.5.into(), b]).unwrap().values[0];
    let model = fit(&rows, Options::learner("linear"));
    assert_eq!(at(&model, (-9999.0).into()), at(&model, Value::Missing));
    assert!(at(&model, (-9876.0).into()) < at(&model, (-100.0).into()));
    let literal = fit(&rows, Options { clip: false, ..Options::learner("linear") });
    assert!((at(&literal, (-9999.0).into()) / (2.0 * -9999.0) - 1.0).abs() < 0.1);
}

#[test]
fn the_lines_that_are_set_aside_are_named() {
    let mut rows = waves(600, 1);
    [100, 400, 401].into_iter().for_each(|row| rows[row].y = -9999.0);
    let mut trainer = trainer(&rows, Options::learner("linear"));
    trainer.at_line(2);
    teach(&mut trainer, &rows);
    trainer.finish().unwrap();
    assert_eq!(
        trainer.take_notes(),
        ["lines 102, 402 to 403: -9999 in `y` was taken for an error code, and not learnt"]
    );
}

#[test]
fn shards_keep_the_codes_of_their_template_and_of_each_other() {
    let spoilt = |seed, column: usize, code: f64| {
        let mut rows = waves(400, seed);
        rows.iter_mut().step_by(50).for_each(|row| row.x[column] = code.into());
        rows
    };
    let template = fit(&spoilt(1, 0, 999.0), Options::learner("linear"));
    let shard = |rows: Vec<Row>| {
        let mut shard = Trainer::like(&template, Order::AsGiven).unwrap();
        teach(&mut shard, &rows);
        Trainer::resume(&shard.checkpoint()).unwrap()
    };
    let mut merged = shard(waves(400, 2));
    merged.merge(shard(spoilt(3, 1, 65535.0))).unwrap();
    let merged = merged.finish().unwrap();
    assert_eq!([0, 1].map(|input| Vec::from_iter(merged.error_codes(input))), [[999.0], [65535.0]]);
}

#[test]
fn far_values_do_not_vouch_for_each_other_if_they_are_two_slips_or_all_codes() {
    let cases: [(&str, &[(usize, f64)]); 2] = [
        ("two slips", &[(100, 22_310.0), (700, 17_120.0)]),
        ("a family", &[(100, -9999.0), (300, -9999.0), (500, -9998.0), (700, -9997.0)]),
    ];
    for (case, spoilt) in cases {
        let mut rows = waves(1000, 1);
        spoilt.iter().for_each(|&(row, value)| rows[row].y = value);
        assert_eq!(fit(&rows, Options::learner("linear")).wild_targets(), spoilt.len() as u64, "{case}");
    }
    let mut rows = waves(1000, 1);
    rows.iter_mut().step_by(50).for_each(|row| (row.x[0], row.y) = (999.0.into(), 9999.0));
    assert_eq!(fit(&rows, Options::learner("linear")).wild_targets(), 20, "codes in two columns");
}
