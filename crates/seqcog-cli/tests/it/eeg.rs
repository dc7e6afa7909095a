//! `seqcog eeg`, on synthetic recordings.

use seqcog::learner::Random;
use testkit::recording::Recording;

use crate::{Shell, assert_says};

const CHANNELS: usize = 16;

/// Three recordings of 15 trials: `a.edf`, `b.edf` and `c.edf`.
fn session(classes: usize) -> (Shell, [Recording; 3]) {
    let shell = Shell::new();
    let recordings = [1, 2, 3].map(|seed| Recording::motor_imagery(CHANNELS, classes, 15, seed));
    ["a.edf", "b.edf", "c.edf"]
        .iter()
        .zip(&recordings)
        .for_each(|(name, recording)| shell.write(name, recording.to_edf()));
    (shell, recordings)
}

fn right(ran: &crate::Ran) -> usize {
    ran.column("event")
        .iter()
        .zip(ran.column("prediction"))
        .filter(|(event, prediction)| *event == prediction)
        .count()
}

#[test]
fn evaluate_agrees_with_train_and_predict() {
    let (shell, _) = session(2);
    let scores = shell.run("eeg evaluate a.edf b.edf c.edf --events t1,T2 --json").json();
    assert_eq!((&scores["learner"], &scores["trials"]), (&"srit2nfis".into(), &45.into()));
    assert!(scores["accuracy"].as_f64().unwrap() > 0.9, "{scores}");

    shell.run("eeg train a.edf b.edf --events T1,T2 -o model");
    let ran = shell.run("eeg predict model c.edf --probabilities");
    assert_eq!(scores["folds"][2]["correct"], right(&ran));
    assert_eq!(ran.numbers("onset")[..2], [0.0, 3.0]);
    // The classifier is an ordinary model of the features.
    shell.write("features.csv", shell.run("eeg features c.edf --model model").stdout);
    assert_eq!(shell.run("predict model features.csv --probabilities").numbers("p_T1"), ran.numbers("p_T1"));
    assert_says(&shell.run("eeg evaluate a.edf --events T1,T2").stdout, &["block 5 of 5", "accuracy"]);
}

#[test]
fn several_classes_and_any_learner_will_do() {
    let (shell, _) = session(3);
    let scores = shell.run("eeg evaluate a.edf b.edf c.edf --events T1,T2,T3 --learner linear --json").json();
    assert!(scores["accuracy"].as_f64().unwrap() > 0.9, "{scores}");
    assert_eq!(
        shell.run("eeg features a.edf --events T1,T2,T3 --pairs 1").stdout.lines().next(),
        Some("csp1,csp2,csp3,csp4,csp5,csp6,event")
    );
}

#[test]
fn held_out_labels_cannot_leak_into_the_filters() {
    let (shell, recordings) = session(2);
    let mut random = Random::new(0);
    for (name, mut recording) in ["a.edf", "b.edf", "c.edf"].into_iter().zip(recordings) {
        recording.events.iter_mut().for_each(|(_, label)| *label = format!("T{}", 1 + random.below(2)));
        shell.write(name, recording.to_edf());
    }
    let scores = shell.run("eeg evaluate a.edf b.edf c.edf --events T1,T2 --json").json();
    assert!(scores["accuracy"].as_f64().unwrap() < 0.7, "{scores}");
}

#[test]
fn trials_with_artifacts_are_dropped_and_listed() {
    let (shell, [mut first, ..]) = session(2);
    let mut random = Random::new(0);
    [6.0, 21.0, 30.0].into_iter().for_each(|onset| first.add_artifact(onset, 200.0, &mut random));
    shell.write("a.edf", first.to_edf());
    let trained = shell.run("eeg train a.edf b.edf --events T1,T2 -o robust --pairs 1");
    assert_says(&trained.stderr, &["T1 at 6 s in a.edf", "T2 at 21 s in a.edf", "T1 at 30 s in a.edf"]);
    shell.run("eeg train a.edf b.edf --events T1,T2 -o plain --pairs 1 --reject none");
    let [robust, plain] =
        ["robust", "plain"].map(|model| right(&shell.run(&format!("eeg predict {model} c.edf"))));
    assert!(robust >= 14 && plain < robust, "{robust} and {plain} of 15");
}

#[test]
fn adapting_follows_a_change_and_learns_only_after_predicting() {
    let (shell, _) = session(2);
    let mut swapped = Recording::motor_imagery(CHANNELS, 2, 120, 4);
    swapped.events.iter_mut().for_each(|(_, label)| *label = if label == "T1" { "T2" } else { "T1" }.into());
    shell.write("swapped.edf", swapped.to_edf());
    shell.run("eeg train a.edf b.edf --events T1,T2 -o model --adapt");
    let before = shell.read("model");
    let [frozen, adapted] =
        ["", "--adapt"].map(|flag| shell.run(&format!("eeg predict model swapped.edf {flag}")));
    assert!(right(&frozen) < 12 && right(&adapted) > 60, "{} and {}", right(&frozen), right(&adapted));
    assert_eq!(adapted.column("prediction")[0], frozen.column("prediction")[0]);
    assert_eq!(shell.read("model"), before);
}

#[test]
fn channels_go_by_label_and_cues_need_not_be_classes() {
    let (shell, [.., last]) = session(2);
    shell.run("eeg train a.edf b.edf --events T1,T2 -o model");
    let reversed = Recording {
        labels: last.labels.iter().rev().map(|label| format!("EEG {}..", label.to_lowercase())).collect(),
        frames: last.frames.chunks(CHANNELS).flat_map(|frame| frame.iter().rev().copied()).collect(),
        events: last
            .events
            .iter()
            .map(|&(onset, _)| (onset, "go".into()))
            .chain([(44.0, "go".into())])
            .collect(),
        ..last
    };
    shell.write("reversed.edf", reversed.to_edf());
    let ran = shell.run("eeg predict model reversed.edf --events go");
    assert_eq!(ran.column("prediction"), shell.run("eeg predict model c.edf").column("prediction"));
    assert_says(&ran.stderr, &["1 trial skipped", "go at 44 s"]);
}

#[test]
fn what_does_not_fit_is_refused_with_its_cause() {
    let (shell, [first, ..]) = session(2);
    shell.run("eeg train a.edf --events T1,T2 -o model");
    shell.write("fewer.edf", Recording::motor_imagery(CHANNELS - 1, 2, 4, 0).to_edf());
    shell.write("faster.edf", Recording { rate: 125, ..first }.to_edf());
    shell.write("cut.edf", &shell.read("a.edf")[..50_000]);
    shell.case("plain.csv");
    shell.run("train plain.csv --learner linear -o table-model");
    for (command, cause) in [
        ("predict model fewer.edf", "no channel `E16`"),
        ("train fewer.edf a.edf --events T1,T2 -o model", "a.edf: its channels differ"),
        ("predict model faster.edf", "125 Hz, not 100 Hz"),
        ("evaluate a.edf cut.edf --events T1,T2", "cut.edf: the recording is cut off"),
        ("predict model b.edf --adapt", "`seqcog eeg train --adapt`"),
        ("predict model plain.csv", "not an EDF"),
        ("predict table-model a.edf", "seqcog eeg train"),
        ("evaluate a.edf b.edf", "T1 (8), T2 (7)"),
        ("evaluate a.edf b.edf --events T1,T9", "`T9`"),
        ("evaluate a.edf ./a.edf --events T1,T2", "given twice"),
        ("evaluate a.edf b.edf --events T1,T2 --band 8,60", "half the sampling rate"),
        ("train -o b.edf a.edf --events T1,T2", "b.edf: this is not a seqcog model"),
    ] {
        assert_says(&shell.refusal(&format!("eeg {command}")), &[cause]);
    }
}

/// Overwrites a field of each of these signals' headers. `start` is its place among a signal's 256 bytes.
fn with_field(mut bytes: Vec<u8>, signals: std::ops::Range<usize>, start: usize, text: &str) -> Vec<u8> {
    let count: usize = String::from_utf8_lossy(&bytes[252..256]).trim().parse().unwrap();
    for at in signals.map(|signal| 256 + start * count + 8 * signal) {
        bytes[at..at + 8].copy_from_slice(format!("{text:8}").as_bytes());
    }
    bytes
}

const UNIT: usize = 96;

/// Noise, but for a last channel that holds each trial's class.
fn noise_with_trigger(label: &str) -> Recording {
    let (mut recording, mut random) = (Recording::motor_imagery(5, 2, 60, 1), Random::new(2));
    recording.labels[4] = label.into();
    recording.events.iter_mut().for_each(|(_, label)| *label = label[1..].into());
    for (sample, frame) in recording.frames.chunks_mut(5).enumerate() {
        frame.fill_with(|| 10.0 * random.normal());
        frame[4] = if sample % 300 < 100 { (1 + sample / 300 % 2) as f64 } else { 0.0 };
    }
    recording
}

#[test]
fn a_trigger_is_no_eeg_whatever_its_label() {
    let (shell, recording) = (Shell::new(), noise_with_trigger("DC7"));
    shell.write("annotated.edf", recording.to_edf());
    shell.write("plain.edf", Recording { events: Vec::new(), ..recording }.to_edf());
    for file in ["annotated.edf", "plain.edf"] {
        let ran = shell.run(&format!("eeg evaluate {file} --events 1,2 --json"));
        assert_says(&ran.stderr, &["left out", "DC7"]);
        assert!(ran.json()["trials"] == 60 && ran.json()["accuracy"].as_f64().unwrap() < 0.7);
    }
    let asked = "eeg train plain.edf --events 1,2 --channels E1,E2,DC7 -o model";
    assert_says(&shell.refusal(asked), &["trigger", "DC7"]);
}

#[test]
fn a_dead_or_coarse_channel_is_still_eeg_and_an_accelerometer_is_not() {
    let (shell, [mut recording, ..]) = session(2);
    for frame in recording.frames.chunks_mut(CHANNELS) {
        (frame[0], frame[1]) = (0.0, 20.0 * (frame[1] / 20.0).round());
    }
    recording.frames[100 * CHANNELS] = 50.0;
    shell.write("a.edf", with_field(recording.to_edf(), 2..3, UNIT, "g"));
    assert_says(&shell.run("eeg train a.edf --events T1,T2 -o model").stderr, &["Hz: E3;", "15 channels"]);
}

#[test]
fn a_triggers_codes_are_not_turned_into_microvolts() {
    let (shell, recording) =
        (Shell::new(), Recording { events: Vec::new(), ..noise_with_trigger("Trigger") });
    shell.write("a.edf", with_field(recording.to_edf(), 4..5, UNIT, "mV"));
    assert_says(&shell.run("eeg train a.edf --events 1,2 -o model").stderr, &["30 1, 30 2"]);

    // A model of format 1 learnt them as thousands.
    let mut annotated = noise_with_trigger("Trigger");
    annotated.events.iter_mut().for_each(|(_, label)| *label += "000");
    shell.write("b.edf", annotated.to_edf());
    shell.run("eeg train b.edf --events 1000,2000 -o model");
    let mut file = seqcog::file::File::open(shell.path("model"), |file| Ok(file.clone())).unwrap();
    file.archive.writer().flag("eeg.current_units", false);
    file.write(shell.path("model")).unwrap();
    assert_eq!(shell.run("eeg predict model a.edf").column("event")[..2], ["1000", "2000"]);
}

#[test]
fn a_recording_in_another_unit_is_converted_or_refused() {
    let (shell, [.., recording]) = session(2);
    shell.run("eeg train a.edf b.edf --events T1,T2 -o model");
    let expected = shell.run("eeg predict model c.edf").column("prediction");
    let scaled = |unit: &str, end: &str| {
        let fields = [(UNIT, unit), (104, &format!("-{end}")), (112, end)];
        let edit = |bytes, (start, text)| with_field(bytes, 0..CHANNELS, start, text);
        shell.write("c.edf", fields.into_iter().fold(recording.to_edf(), edit));
    };
    for (unit, end) in [("mV", "8"), ("MV", "8"), ("Volts", "0.008"), ("", "8000")] {
        scaled(unit, end);
        assert_eq!(shell.run("eeg predict model c.edf").column("prediction"), expected, "{unit}");
    }
    scaled("uV", "24000");
    shell.run("eeg predict model c.edf");
    scaled("", "0.008");
    for command in
        ["predict model c.edf", "features c.edf --model model", "train a.edf c.edf --events T1,T2 -o model"]
    {
        assert_says(&shell.refusal(&format!("eeg {command}")), &["c.edf", "scale", "units"]);
    }
}
