use std::io::Cursor;

use eeg::edf::{Edf, Event};
use eeg::{CutterConfig, Error};
use testkit::recording::Recording;

use crate::{assert_close, trials_of};

fn open(bytes: &[u8]) -> Result<Edf<Cursor<&[u8]>>, Error> {
    Edf::open(Cursor::new(bytes))
}

fn onsets<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<(f64, String)> {
    events.into_iter().map(|event| (event.onset, event.label.clone())).collect()
}

/// Overwrites a header field.
fn with_field(mut bytes: Vec<u8>, start: usize, text: &str) -> Vec<u8> {
    bytes[start..start + 8].copy_from_slice(format!("{text:8}").as_bytes());
    bytes
}

#[test]
fn samples_and_events_come_back_as_written() {
    let recording = Recording::motor_imagery(3, 2, 4, 0);
    let bytes = recording.to_edf();
    let mut edf = open(&bytes).unwrap();
    assert!(
        edf.signals()
            .iter()
            .map(|signal| (&signal.label, signal.rate))
            .eq(recording.labels.iter().zip([100.0; 3]))
    );
    assert_eq!(onsets(edf.events()), recording.events);
    let frames: Vec<f64> =
        (0..edf.records()).flat_map(|record| edf.frames(record, &[0, 1, 2]).unwrap()).collect();
    assert_close(&frames, &recording.frames, 0.125);
    assert_eq!(edf.frames(0, &[2, 0]).unwrap()[..2], [frames[2], frames[0]]);
    assert!(edf.frames(0, &[3]).is_err() && edf.frames(12, &[0]).is_err());

    let cut = edf.cut(&[0, 1, 2], CutterConfig::default(), |event| event.label == "T2").unwrap();
    assert_eq!(cut.trials[1].1, trials_of(&Recording { frames, ..recording })[3].1);
}

#[test]
fn samples_are_scaled_to_microvolts() {
    let recording =
        Recording { frames: vec![1.0; 100], events: Vec::new(), ..Recording::motor_imagery(1, 1, 1, 0) };
    // The digital 4 lies 32004/64000 of the way from 0 to 0.64 mV.
    let bytes = with_field(with_field(with_field(recording.to_edf(), 352, "mV"), 360, "0"), 368, "0,64");
    assert_close(&open(&bytes).unwrap().frames(0, &[0]).unwrap()[..1], &[320.04], 1e-9);
}

#[test]
fn plain_edf_takes_its_events_from_a_trigger_channel() {
    let mut recording = Recording { events: Vec::new(), ..Recording::motor_imagery(2, 2, 1, 0) };
    recording.labels[1] = "Status".into();
    for (sample, frame) in recording.frames.chunks_mut(2).enumerate() {
        frame[1] = match sample {
            50..120 => 7.0,
            200..210 => 2.0,
            _ => 0.0,
        };
    }
    assert_eq!(onsets(open(&recording.to_edf()).unwrap().events()), [(0.5, "7".into()), (2.0, "2".into())]);
}

#[test]
fn a_trial_that_spans_a_break_or_the_end_is_skipped() {
    let mut recording = Recording::motor_imagery(2, 2, 4, 0);
    recording.events = [1.0, 4.0, 5.8, 50.0, 109.0, 110.0].map(|onset| (onset, "T1".into())).into();
    let bytes = recording.to_edf_at(|record| if record < 6 { record } else { record + 100 });
    let mut cut = open(&bytes).unwrap().cut(&[0, 1], CutterConfig::default(), |_| true).unwrap();
    cut.skipped.sort_by(|a, b| a.onset.total_cmp(&b.onset));
    assert!(cut.skipped.iter().map(|event| event.onset).eq([4.0, 5.8, 50.0, 110.0]));

    let after_break =
        Recording { frames: recording.frames.split_off(1200), events: vec![(3.0, "T1".into())], ..recording };
    let alone = open(&after_break.to_edf()).unwrap().cut(&[0, 1], CutterConfig::default(), |_| true).unwrap();
    assert_eq!((cut.trials[1].0.onset, &cut.trials[1].1), (109.0, &alone.trials[0].1));
}

#[test]
fn a_damaged_file_is_an_error_that_says_how() {
    let bytes = Recording::motor_imagery(2, 2, 2, 0).to_edf();
    for length in [100, 300, bytes.len() - 1] {
        assert!(matches!(open(&bytes[..length]), Err(Error::CutOff { .. })));
    }
    assert!(matches!(open(b"a,b\n1,2\n"), Err(Error::NotEdf)));
    assert!(matches!(open(&with_field(bytes.clone(), 244, "0")), Err(Error::DamagedHeader { .. })));
    assert!(matches!(open(&with_field(bytes.clone(), 256 + 3 * 216, "99999999")), Err(Error::TooLarge(..))));
    assert!(matches!(
        open(&with_field(bytes.clone(), 1024 + 400, "oops")),
        Err(Error::DamagedAnnotations(1))
    ));
    assert_eq!(open(&with_field(bytes, 236, "-1")).unwrap().records(), 6);
}
