//! From recordings to predictions.

use std::path::PathBuf;

use eeg::{DEFAULT_LEARNER, Decoder, Error, Filters, Setup, Trial, cross_validate};
use pipeline::Options;
use tempfile::TempDir;
use testkit::recording::Recording;

const CLASSES: [&str; 2] = ["T1", "T2"];

/// Three recordings of 15 trials, each with a last cue whose trial runs past the end.
fn recordings() -> (TempDir, [PathBuf; 3]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = [1, 2, 3].map(|seed| {
        let mut recording = Recording::motor_imagery(16, 2, 15, seed);
        recording.events.push((44.0, "T1".into()));
        let path = folder.path().join(format!("{seed}.edf"));
        std::fs::write(&path, recording.to_edf()).unwrap();
        path
    });
    (folder, paths)
}

fn choose(paths: &[PathBuf], events: &[&str]) -> Result<(Setup, Vec<Trial>), Error> {
    Setup::choose(paths, events, &[], Default::default(), drop)
}

fn train(setup: &Setup, trials: &[Trial]) -> Result<Decoder, Error> {
    let filters = Filters::fit(setup, trials, Default::default(), Default::default())?;
    Decoder::train(setup, &filters, &Options::learner(DEFAULT_LEARNER))
}

#[test]
fn a_saved_decoder_predicts_and_adapts_as_it_did() -> Result<(), Error> {
    let (folder, paths) = recordings();
    let (setup, trials) = choose(&paths[..2], &CLASSES)?;
    let (decoder, path) = (train(&setup, &trials)?, folder.path().join("model"));
    decoder.save(&path)?;
    let (loaded, mut notes) = (Decoder::load(&path)?, Vec::new());
    let unseen = loaded.setup.read(&paths[2..], &CLASSES, |note| notes.push(note))?;
    assert!(matches!(&notes[..], [note] if note.ends_with("T1 at 44 s")), "{notes:?}");
    for adapt in [false, true] {
        assert_eq!(loaded.predict(&unseen, adapt)?, decoder.predict(&unseen, adapt)?);
    }
    decoder.model.save(&path)?;
    assert!(matches!(Decoder::load(&path), Err(Error::NotADecoder(_))));
    Ok(())
}

#[test]
fn a_fold_scores_as_a_decoder_of_the_other_recordings() -> Result<(), Error> {
    let (_folder, paths) = recordings();
    let (setup, trials) = choose(&paths, &CLASSES)?;
    let options = Options::learner(DEFAULT_LEARNER);
    let score =
        |trials| cross_validate(&setup, trials, Default::default(), Default::default(), &options, false);
    let (seen, unseen) = trials.split_at(30);
    let predictions = train(&setup, seen)?.predict(unseen, false)?;
    let pairs = unseen.iter().zip(predictions);
    let right = pairs.filter(|(trial, guess)| guess.label.as_deref() == Some(&trial.event)).count();
    assert!(right >= 13, "{right} of 15");
    assert_eq!(score(&trials)?.folds[2].correct, right);
    assert_eq!(score(unseen)?.folds[4].held_out, "block 5 of 5");
    assert!(matches!(score(&[]), Err(Error::NoTrials)));
    Ok(())
}

#[test]
fn what_cannot_be_learnt_is_refused_with_its_cause() -> Result<(), Error> {
    let (_folder, paths) = recordings();
    assert!(matches!(choose(&[], &CLASSES), Err(Error::NoTrials)));
    assert!(matches!(choose(&paths, &["T1", "t1"]), Err(Error::TooFewClasses { .. })));
    assert!(matches!(choose(&paths, &["T1", "T9"]), Err(Error::NoSuchEvent { event, .. }) if event == "T9"));
    let (setup, mut trials) = choose(&paths, &CLASSES)?;
    assert!(matches!(train(&setup, &trials[..3]), Err(Error::TooFewKept { kept: 1, .. })));
    trials[0].event = "rest".into();
    assert!(matches!(train(&setup, &trials), Err(Error::NotAClass(_))));
    Ok(())
}
