//! Levels, columns and cycles that show themselves late.

use std::f64::consts::TAU;
use std::path::Path;

use seqcog::file::File;
use seqcog::{Options, Order, Stream, StreamOptions, Task, Trainer, Value, registry};

use crate::rows::*;

/// Waves at two sites, and from row `opens` at a third, which adds `effect`.
fn sites(rows: usize, seed: u64, opens: usize, effect: f64) -> Vec<Row> {
    table(rows, seed, |at, random| {
        let (mut row, site) = (wave(random), random.below(if at < opens { 2 } else { 3 }));
        row.x.push(level(site));
        let shift = if site == 2 { effect } else { 0.0 };
        Row { y: row.y + shift, truth: row.truth + shift, ..row }
    })
}

#[test]
fn every_learner_keeps_what_it_knows_when_a_useless_level_comes() {
    for entry in registry::all() {
        let task = if entry.tasks.contains(&Task::Regress) { Task::Regress } else { Task::Classify };
        let coded = |mut rows: Vec<Row>| {
            for row in rows.iter_mut().filter(|_| task == Task::Classify) {
                (row.y, row.truth) = (f64::from(row.y > 20.0), f64::from(row.truth > 20.0));
            }
            rows
        };
        let (rows, test) = (coded(sites(1520, 1, 1500, 0.0)), coded(sites(300, 2, 300, 0.0)));
        let options = Options { order: Order::Live, task: Some(task), ..Options::learner(entry.name) };
        let mut trainer = trainer(&rows, options);
        teach(&mut trainer, &rows[..1500]);
        let before = trainer.snapshot_while(|_| true).unwrap();
        teach(&mut trainer, &rows[1500..]);
        let after = trainer.snapshot_while(|_| true).unwrap();
        // Tests of cells keep no level that is rare and that they do not name.
        let levels = if after.network().with_tests(&mut |_| ()).is_some() { 2 } else { 3 };
        assert_eq!((after.levels(2).len(), after.tally().rows()), (levels, 1520), "{}", entry.name);
        assert_below(model_miss(&after, &test), model_miss(&before, &test) + 0.15, entry.name);
    }
}

#[test]
fn a_late_level_that_matters_is_learnt_by_a_stream_and_after_a_resume() {
    let (rows, test) = (sites(2500, 1, 1500, 4.0), sites(300, 2, 0, 4.0));
    assert_below(stream_miss(&rows, 2200), 0.3, "a stream");

    let mut first = trainer(&rows, Options::default());
    teach(&mut first, &rows[..1500]);
    first.finish().unwrap();
    let mut resumed = Trainer::resume(&first.checkpoint()).unwrap();
    teach(&mut resumed, &rows[1500..]);
    assert_below(model_miss(&resumed.finish().unwrap(), &test), 0.3, "a resumed trainer");
}

#[test]
fn a_column_that_is_added_late_is_used_and_the_others_stay_known() {
    let early = waves(1500, 1);
    let late = table(1000, 2, |_, random| {
        let (mut row, c) = (wave(random), random.normal());
        row.x.push(c.into());
        Row { y: row.y + c, truth: row.truth + c, ..row }
    });
    let mut stream = stream(&early, Options::default());
    play(&mut stream, &early);
    stream.add_inputs(["c"]).unwrap();
    let predicted = play(&mut stream, &late);
    // The new column alone accounts for 1, and a learner that knew nothing would miss by 3.
    assert_below(miss(&predicted[..30], &late[..30]), 1.3, "at once");
    assert_below(miss(&predicted[700..], &late[700..]), 0.3, "later");
}

#[test]
fn stores_that_open_later_get_effects_of_their_own() {
    let effect = |store: usize| 5.0 * (store as f64).sin();
    let rows = table(4000, 1, |at, random| {
        let (store, x) = (random.below(if at < 800 { 25 } else { 40 }), random.unit());
        Row::new([level(store), x.into()], effect(store) + x, 0.3 * random.normal())
    });
    assert_below(stream_miss(&rows, 3500), 0.3, "the last rows");
}

#[test]
fn a_daily_cycle_is_found_although_the_first_rows_span_no_day() {
    let rows = table(21 * 288, 1, |at, random| {
        let (seconds, x) = (1_704_067_200.0 + 300.0 * at as f64, random.unit());
        let truth = 10.0 * (TAU * seconds / 86_400.0).sin() + x;
        Row::new([Value::Time(seconds), x.into()], truth, 0.3 * random.normal())
    });
    let (past, future) = rows.split_at(20 * 288);
    let mut stream = stream(past, Options::default());
    play(&mut stream, past);
    assert_below(model_miss(&stream.model().unwrap(), future), 0.7, "the next day");
}

#[test]
fn a_feed_of_plain_zeros_settles_its_task_when_it_wakes() {
    let rows = table(600, 1, |at, random| {
        let [a, b, noise] = [(); 3].map(|()| if at < 400 { 0.0 } else { random.between(-1.0, 1.0) });
        Row::new([a.into(), b.into()], 2.0 * a - b, 0.05 * noise)
    });
    assert_below(stream_miss(&rows, 500), 0.1, "100 rows after waking");
}

#[test]
fn the_experts_know_the_latest_rule_after_outgrowing_their_kind() {
    // The learner's long memory cancels the two rules out, so only the experts can follow the second.
    let rows = table(1300, 1, |at, random| {
        let x: Vec<_> = (0..198).map(|input| if input < 2 { random.normal() } else { 0.0 }).collect();
        let site = level(if at < 1250 { at % 2 } else { at % 6 });
        let truth = if at < 650 { x[0] } else { -x[0] };
        Row::new(x.into_iter().map(Value::from).chain([site]), truth, 0.05 * random.normal())
    });
    let mut stream = stream(&rows, Options::learner("linear"));
    let predicted = play(&mut stream, &rows);
    assert!(stream.model().unwrap().features().len() > 200);
    assert_below(miss(&predicted[1250..1280], &rows[1250..1280]), 0.25, "as the inputs pass 200");
}

#[test]
fn a_checkpoint_of_format_1_takes_a_new_level_and_keeps_what_it_knew() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/v1/linear-regression.checkpoint");
    let options = StreamOptions { last_label: false, ..Default::default() };
    let mut stream = File::open(path, |file| Stream::resume(file, options)).unwrap();
    let row = |colour| [1.0.into(), 400.0.into(), Value::Text(colour)];
    let own = |stream: &Stream, colour| {
        let (model, mut output) = (stream.model().unwrap(), [0.0]);
        model.network().predict(&model.encode(&row(colour)).unwrap(), &mut output).unwrap();
        model.target_scales()[0].undo(output[0])
    };
    let red = own(&stream, "red");
    for _ in 0..10 {
        stream.step(&row("black"), &[3.0.into()]).unwrap();
    }
    assert_below((own(&stream, "black") - 3.0).abs(), 0.2, "the new level");
    assert_below((own(&stream, "red") - red).abs(), 0.1, "an old one");
}

#[test]
fn a_long_dead_spell_does_not_set_the_scales() {
    let rows = table(1600, 1, |at, random| match wave(random) {
        _ if at < 1000 => Row::new([0.0.into(); 2], 0.0, 0.0),
        row => Row { y: row.y + 1000.0, truth: row.truth + 1000.0, ..row },
    });
    assert_below(stream_miss(&rows, 1400), 0.2, "400 rows after waking");
}
