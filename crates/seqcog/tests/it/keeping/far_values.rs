//! Far values that are real.

use seqcog::Options;

use crate::rows::*;

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

#[test]
fn a_rare_large_target_that_an_input_explains_is_learnt() {
    for (case, spread) in [("varied", 0.2), ("a fixed fee", 0.0)] {
        let rows = table(1500, 1, |_, random| {
            let (age, is_surgery) = (random.between(20.0, 80.0), random.unit() < 0.04);
            let (truth, spread) = if is_surgery { (30_000.0, spread) } else { (50.0 + age, 0.2) };
            let care = if is_surgery { "surgery" } else { ["visit", "test", "drug"][random.below(3)] };
            Row::new([age.into(), care.into()], truth, truth * spread * random.normal())
        });
        let model = fit(&rows, Options::default());
        let surgeries: Vec<_> = rows.iter().filter(|row| row.truth > 1000.0).cloned().collect();
        assert_eq!(model.wild_targets(), 0, "{case}");
        assert_below((mean(predictions(&model, &surgeries)) / 30_000.0 - 1.0).abs(), 0.1, case);
    }
}

#[test]
fn a_heavy_tail_keeps_its_total() {
    let rows = table(6000, 1, |_, random| {
        let claim = f64::from(random.unit() < 0.05) * (7.0 + 1.8 * random.normal()).exp();
        Row::new([random.between(18.0, 80.0).into()], claim, 0.0)
    });
    let total = mean(predictions(&fit(&rows, Options::default()), &rows));
    assert_below((total / mean(rows.iter().map(|row| row.y)) - 1.0).abs(), 0.1, "the total");
}

#[test]
fn a_heater_that_first_fires_after_a_long_idle_is_learnt() {
    let rows = table(1500, 1, |at, random| {
        let is_on = at >= 300 && at % 9 == 0;
        let watts = if is_on { 1500.0 } else { 2.0 };
        Row::new([f64::from(is_on).into(), random.normal().into()], watts, 0.03 * watts * random.normal())
    });
    assert_below(stream_miss(&rows, 1000), 20.0, "watts");
}

#[test]
fn a_jump_to_one_exact_value_is_followed_and_in_time_learnt() {
    let mut rows = waves(900, 1);
    rows[600..].iter_mut().for_each(|row| (row.y, row.truth) = (5000.0, 5000.0));
    let mut stream = stream(&rows, Options::default());
    assert_below(miss(&play(&mut stream, &rows)[603..], &rows[603..]), 250.0, "after three rows");
    assert_eq!(stream.model().unwrap().wild_targets(), 0);
}

#[test]
fn far_inputs_keep_their_order() {
    let model = fit(&waves(300, 1), Options::learner("linear"));
    let fed = [10.0, 100.0, 1e4, 1e8].map(|b| model.encode(&[0.0.into(), b.into()]).unwrap()[1]);
    assert!(fed.is_sorted_by(|a, b| a + 1.0 < *b) && fed[3] < 50.0, "{fed:?}");
}

#[test]
fn the_largest_amounts_can_be_the_signal() {
    let payments = |seed| {
        table(20_000, seed, |_, random| {
            let amount = (3.5 + 1.6 * random.normal()).exp();
            Row::new([amount.into(), random.between(0.0, 24.0).into()], f64::from(amount > 2500.0), 0.0)
        })
    };
    let frauds: Vec<_> = payments(2).into_iter().filter(|row| row.truth == 1.0).collect();
    let caught = mean(predictions(&fit(&payments(1), Options::default()), &frauds));
    assert_below(1.0 - caught, 0.2, "frauds missed");
}

#[test]
fn an_input_that_is_nearly_always_zero_keeps_its_meaning() {
    let row = |rain: f64, x: f64| Row::new([rain.into(), x.into()], rain + 10.0 * x, 0.0);
    let rows = table(8000, 1, |at, random| {
        row(f64::from(at % 200 == 7) * random.between(10.0, 100.0), random.unit())
    });
    let wet = [20.0, 40.0, 60.0, 80.0].map(|rain| row(rain, 0.5));
    assert_below(model_miss(&fit(&rows, Options::default()), &wet), 4.0, "wet rows");
}

#[test]
fn a_fee_is_explained_in_a_file_that_is_sorted_by_its_cause() {
    let rows = table(1000, 1, |at, random| {
        let mut row = wave(random);
        row.x.push(if (500..540).contains(&at) { "surgery" } else { "visit" }.into());
        if (500..540).contains(&at) { Row::new(row.x, 30_000.0, 0.0) } else { row }
    });
    assert_eq!(fit(&rows, Options::learner("linear")).wild_targets(), 0);
}

#[test]
fn a_common_far_value_stays_real_over_many_batches() {
    let rows = table(6000, 1, |_, random| {
        let row = wave(random);
        if random.unit() < 0.3 { Row::new(row.x, 5000.0, 0.0) } else { row }
    });
    let mut trainer = trainer(&rows, Options::learner("linear"));
    for batch in rows.chunks(1000) {
        teach(&mut trainer, batch);
        assert_eq!(trainer.snapshot_while(|_| true).unwrap().wild_targets(), 0);
    }
}

#[test]
fn a_stream_stops_repeating_the_last_target_once_it_has_learnt_a_jump() {
    let mut rows = waves(3500, 1);
    rows[1000..].iter_mut().for_each(|row| (row.y, row.truth) = (row.y + 3000.0, row.truth + 3000.0));
    assert_below(stream_miss(&rows, 3000), 0.5, "the last rows");
}
