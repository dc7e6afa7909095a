//! A fresh start takes over only when it does better.

use seqcog::file::File;
use seqcog::{Options, Stream, StreamOptions};

use crate::rows::*;

/// Waves beside a column that grows for ever, and that adds `slope` for each row.
fn with_odometer(rows: usize, slope: f64) -> Vec<Row> {
    table(rows, 1, |at, random| {
        let (mut row, shift) = (wave(random), slope * at as f64);
        row.x.push((at as f64 + random.unit()).into());
        Row { y: row.y + shift, truth: row.truth + shift, ..row }
    })
}

#[test]
fn an_odometer_costs_nothing_and_a_column_that_drifts_and_matters_is_followed() {
    let plain = stream_miss(&waves(5000, 1), 1000);
    assert_below(stream_miss(&with_odometer(5000, 0.0), 1000), plain + 0.03, "useless");
    // It adds 10 over the rows, which is three times the waves' deviation.
    assert_below(stream_miss(&with_odometer(5000, 0.002), 1000), 0.2, "it matters");
}

/// Two classes, whose rule changes at row `change`.
fn two_rules(rows: usize, change: usize) -> Vec<Row> {
    table(rows, 1, |at, random| {
        let x = [(); 3].map(|()| random.normal());
        let score = if at < change { x[0] * x[1] + x[2] } else { x[0] * x[0] - 1.0 - x[2] };
        Row::new(x.map(Into::into), f64::from(score > 0.0), 0.0)
    })
}

fn takeovers(stream: &mut Stream) -> usize {
    stream.take_notes().iter().filter(|note| note.contains("took over")).count()
}

#[test]
fn a_challenger_takes_over_when_the_rule_changes_for_good_and_only_then() {
    for (change, expected) in [(5000, 1), (usize::MAX, 0)] {
        let rows = two_rules(8000, change);
        let mut stream = stream(&rows, Options::default());
        let wrong = miss(&play(&mut stream, &rows)[7000..], &rows[7000..]).powi(2);
        assert_below(wrong, 0.03, "the last rows");
        assert_eq!(takeovers(&mut stream), expected);
    }
}

#[test]
fn a_stream_resumed_during_a_trial_gives_the_same_bytes() {
    let rows = two_rules(3000, 1500);
    let mut whole = stream(&rows, Options::learner("os-elm").set("nodes", 30));
    let (mut resumed, mut trials) = (Stream::resume(&whole.checkpoint(), Default::default()).unwrap(), 0);
    for part in rows.chunks(130) {
        play(&mut whole, part);
        play(&mut resumed, part);
        let bytes = resumed.checkpoint().to_bytes().unwrap();
        trials += usize::from(bytes.windows(10).any(|name| name == b"challenger"));
        resumed = Stream::resume(&File::from_bytes(&bytes).unwrap(), StreamOptions::default()).unwrap();
    }
    assert!(trials > 0 && resumed.checkpoint() == whole.checkpoint(), "{trials} parts ended in a trial");
}

#[test]
fn a_stream_is_no_worse_than_the_last_target_on_a_random_walk() {
    let mut height = 0.0;
    let rows = table(2000, 1, |_, random| {
        height += random.normal();
        Row::new([random.normal().into(), random.normal().into()], height, 0.0)
    });
    let last: Vec<_> = rows[299..1999].iter().map(|row| row.y).collect();
    assert_below(stream_miss(&rows, 300), 1.05 * miss(&last, &rows[300..]), "the walk");
}

#[test]
fn a_stream_of_a_thousand_inputs_learns_with_defaults() {
    let rows = table(700, 1, |_, random| {
        let common = random.normal();
        let x: Vec<_> = (0..1000).map(|_| (common + random.normal()).into()).collect();
        Row::new(x, common, 0.1 * random.normal())
    });
    assert_below(stream_miss(&rows, 500), 0.3, "the last rows");
}

#[test]
fn a_pause_calls_up_no_challenger() {
    let mut rows = waves(3000, 1);
    rows[1000..].iter_mut().for_each(|row| row.y = 0.0);
    let mut stream = stream(&rows, Options::default());
    play(&mut stream, &rows);
    assert!(!stream.take_notes().iter().any(|note| note.contains("only the latest rows")));
}
