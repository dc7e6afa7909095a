use learner::Random;
use seqcog::evaluation::{Prequential, StreamScores};
use seqcog::file::File;
use seqcog::{Options, Stream, StreamOptions, Task, Value};
use testkit::data::Dataset;
use testkit::synthetic::{blobs, flip, moving};

use crate::{answer, answers, error, names, values};

fn stream_for(data: &Dataset, options: Options, stream_options: StreamOptions) -> Stream {
    let options = Options { task: Some(data.task), ..options };
    Stream::new(names(data).iter().map(String::as_str), ["y"], options, stream_options).unwrap()
}

/// NaN where there was no prediction yet.
fn run(stream: &mut Stream, data: &Dataset) -> Vec<f64> {
    let step = |(x, &y): (&Vec<f64>, &f64)| match stream.step(&values(x), &[y.into()]).unwrap() {
        prediction if prediction.class.is_none() && prediction.values.is_empty() => f64::NAN,
        prediction => answer(&prediction),
    };
    data.x.iter().zip(&data.y).map(step).collect()
}

#[test]
fn drift_is_followed_and_intervals_hold_through_it() {
    for (name, data) in [("move", moving(6000, 0.05, 1)), ("flip", flip(6000, 0.05, 1))] {
        let mut stream = stream_for(
            &data,
            Options::default(),
            StreamOptions { interval: Some(0.9), ..Default::default() },
        );
        let (mut predicted, mut held) = (Vec::new(), 0.0);
        for (x, &y) in data.x.iter().zip(&data.y) {
            let half_width = stream.half_widths().next().unwrap_or(0.0);
            predicted.push(stream.step(&values(x), &[y.into()]).unwrap().values.pop().unwrap_or(0.0));
            held += f64::from((y - predicted[predicted.len() - 1]).abs() <= half_width) / 6000.0;
        }
        let rmse = error(Task::Regress, &predicted[3500..], &data.y[3500..]);
        assert!(
            rmse <= 0.12 && (0.87..=0.93).contains(&held) && stream.drifts() > 0,
            "{name}: {rmse}, {held}"
        );
    }
}

#[test]
fn a_frozen_model_knows_the_latest_concept() {
    let (data, later) = flip(5000, 0.05, 1).split_at(4500);
    let mut stream = stream_for(&data, Options::learner("os-elm"), StreamOptions::default());
    run(&mut stream, &data);
    assert!(error(Task::Regress, &answers(&stream.model().unwrap(), &later), &later.y) < 0.15);
}

#[test]
fn random_labels_score_at_chance_and_show_no_drift() {
    let mut random = Random::new(1);
    let data = Dataset::new(
        Task::Classify,
        (0..4000).map(|_| (vec![random.normal(), random.normal()], random.below(2) as f64)),
    );
    let mut stream = stream_for(&data, Options::default(), StreamOptions::default());
    assert!((error(Task::Classify, &run(&mut stream, &data), &data.y) - 0.5).abs() < 0.03);
    assert_eq!(stream.drifts(), 0);
}

#[test]
fn a_late_label_has_no_effect_until_it_arrives() {
    let data = flip(400, 0.05, 1);
    let mut altered = data.clone();
    altered.y[300] += 1.0;
    let options = StreamOptions { delay: 20, ..Default::default() };
    let [left, right] =
        [&data, &altered].map(|data| run(&mut stream_for(data, Options::learner("linear"), options), data));
    assert!(left[20].is_nan() && !left[21].is_nan());
    assert_eq!((21..400).find(|&row| left[row] != right[row]), Some(321));
}

#[test]
fn a_long_last_run_of_one_class_does_not_blind_the_model() {
    let (mixed, test) = blobs(1800, 3, 3, 0.1, 1).split_at(1500);
    let run_of_one = (0..1500).filter(|&row| mixed.y[row] == 0.0).cycle().take(3000);
    let data = mixed.select((0..1500).chain(run_of_one));
    let mut stream = stream_for(&data, Options::default(), StreamOptions::default());
    run(&mut stream, &data);
    // Neither a frozen model, nor the stream itself once its labels stop.
    let frozen = answers(&stream.model().unwrap(), &test);
    let unlabelled: Vec<_> =
        test.x.iter().map(|x| answer(&stream.step(&values(x), &[Value::Missing]).unwrap())).collect();
    assert!(
        error(Task::Classify, &frozen, &test.y) < 0.05 && error(Task::Classify, &unlabelled, &test.y) < 0.05
    );
}

#[test]
fn resuming_a_stream_is_exact_with_labels_still_held_back() {
    for (data, interval) in [(flip(420, 0.05, 1), Some(0.9)), (blobs(420, 3, 3, 0.5, 1), None)] {
        let options = StreamOptions { delay: 5, interval, ..Default::default() };
        let mut unbroken = stream_for(&data, Options::default(), options);
        let expected = run(&mut unbroken, &data);
        let (mut resumed, mut found) = (stream_for(&data, Options::default(), options), Vec::new());
        for ends in [0, 0, 1, 6, 7, 133, 204, 205, 206, 420].windows(2) {
            found.extend(run(&mut resumed, &data.select(ends[0]..ends[1])));
            resumed = Stream::resume(
                &File::from_bytes(&resumed.checkpoint().to_bytes().unwrap()).unwrap(),
                options,
            )
            .unwrap();
        }
        assert_eq!(found[6..], expected[6..]);
        assert!(resumed.checkpoint() == unbroken.checkpoint());
    }
}

#[test]
fn a_checkpoint_or_a_model_taken_during_a_long_job_misses_nothing() {
    // A lag calls for reviews and a second learner, and the flip for a challenger.
    let (mut random, mut before) = (Random::new(1), 0.0);
    let row = |row: usize| {
        let [a, b] = [(); 2].map(|()| random.normal());
        (vec![a, b], if row < 500 { b } else { -b } + std::mem::replace(&mut before, a).abs())
    };
    let (data, options) = (Dataset::new(Task::Regress, (0..1100).map(row)), StreamOptions::default());
    let mut unbroken = stream_for(&data, Options::default(), options);
    let expected = run(&mut unbroken, &data);
    assert!(!unbroken.lags().0.is_empty());
    let (mut resumed, mut found) = (stream_for(&data, Options::default(), options), Vec::new());
    for end in (5..=1100).step_by(5) {
        found.extend(run(&mut resumed, &data.select(end - 5..end)));
        resumed = Stream::resume(&resumed.checkpoint(), options).unwrap();
        if end % 20 == 0 {
            assert_eq!(resumed.model().unwrap().tally().rows(), end as u64);
        }
    }
    assert_eq!(found[1..], expected[1..]);
    assert!(resumed.checkpoint() == unbroken.checkpoint());
}

#[test]
fn a_trainer_counts_every_row_after_a_stream_that_was_cut_in_mid_work() {
    let data = flip(500, 0.05, 1);
    for cut in [130, 160, 203] {
        let mut stream =
            stream_for(&data, Options::default(), StreamOptions { track: false, ..Default::default() });
        run(&mut stream, &data.select(0..cut));
        let mut trainer = seqcog::Trainer::resume(&stream.checkpoint()).unwrap();
        (cut..500).for_each(|row| trainer.learn(&values(&data.x[row]), &[data.y[row].into()]).unwrap());
        assert_eq!(trainer.finish().unwrap().tally().rows(), 500);
        stream.add_inputs(["late"]).unwrap();
        assert_eq!(stream.model().unwrap().tally().rows(), cut as u64);
    }
}

#[test]
fn fits_that_outlast_the_gaps_between_them_still_come_to_answer() {
    let mut random = Random::new(1);
    let row = |_| {
        let x = Vec::from_iter((0..300).map(|_| random.below(10) as f64));
        let y = f64::from(x[5] > 4.0);
        (x, y)
    };
    let data = Dataset::new(Task::Classify, (0..400).map(row));
    let mut stream =
        stream_for(&data, Options::learner("tree"), StreamOptions { track: false, ..Default::default() });
    assert!(error(Task::Classify, &run(&mut stream, &data)[100..], &data.y[100..]) < 0.02);
}

#[test]
fn baselines_see_the_same_late_labels() {
    let accuracies = |delay| {
        let mut stream = Stream::new(
            ["x"],
            ["y"],
            Options::learner("linear"),
            StreamOptions { delay, ..Default::default() },
        )
        .unwrap();
        let mut scores = Prequential::new(delay);
        for label in "aabaabaaba".split_inclusive(|_| true).map(Value::Text) {
            let prediction = stream.step(&[0.0.into()], &[label]).unwrap();
            scores.add(&stream, &prediction, &[label]);
        }
        let StreamScores::Classify { previous, majority, .. } = scores.scores(Task::Classify) else {
            unreachable!()
        };
        [previous.accuracy, majority.accuracy]
    };
    assert_eq!((accuracies(0), accuracies(2)), ([0.3, 0.6], [0.7, 0.5]));
}

#[test]
fn an_error_code_in_training_does_not_reach_experts_that_join_later() {
    let predictions = |code: f64| {
        let (mut data, later) = flip(3300, 0.05, 1).split_at(3000);
        data.y[2990] = code;
        let mut trainer = crate::trainer_for(
            &data,
            Options { order: seqcog::Order::AsGiven, ..Options::learner("linear") },
        );
        crate::feed(&mut trainer, &data);
        let mut stream = Stream::from_trainer(trainer, StreamOptions::default()).unwrap();
        (run(&mut stream, &later), later.y)
    };
    let (found, truths) = predictions(-9999.0);
    assert_eq!(found, predictions(-8888.0).0);
    assert!(error(Task::Regress, &found[200..], &truths[200..]) < 0.35, "the experts must be in use");
}
