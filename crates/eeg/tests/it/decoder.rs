//! From recordings to predictions.

use std::path::PathBuf;

use eeg::{DEFAULT_LEARNER, Decoder, Error, Filters, Rejection, Setup, Trial, cross_validate};
use pipeline::Options;
use pipeline::file::File;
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
    let filters = Filters::fit(&setup, &trials, Default::default(), Default::default())?;
    let decoder = Decoder::train_to_adapt(&setup, &filters, &Options::learner(DEFAULT_LEARNER))?;
    let path = folder.path().join("model");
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
fn a_file_holds_the_trials_only_if_it_was_trained_to_adapt() -> Result<(), Error> {
    let (folder, paths) = recordings();
    let (setup, trials) = choose(&paths, &CLASSES)?;
    let (seen, unseen) = trials.split_at(30);
    let filters = Filters::fit(&setup, seen, Rejection::None, Default::default())?;
    let (options, path) = (Options::learner(DEFAULT_LEARNER), folder.path().join("model"));
    let stored_features = |decoder: &Decoder| -> Result<usize, Error> {
        decoder.save(&path)?;
        Ok(File::open(&path, |file| {
            Ok(file.archive.reader().section("eeg").all_reals("trial_features")?.len())
        })?)
    };

    let adaptive = Decoder::train_to_adapt(&setup, &filters, &options)?;
    assert_eq!(stored_features(&adaptive)?, 30 * 6);
    assert_eq!(stored_features(&Decoder::load(&path)?)?, 30 * 6);

    let plain = Decoder::train(&setup, &filters, &options)?;
    assert_eq!(stored_features(&plain)?, 0);
    let loaded = Decoder::load(&path)?;
    assert_eq!(loaded.predict(unseen, false)?, adaptive.predict(unseen, false)?);
    assert!(matches!(loaded.predict(unseen, true), Err(Error::NotTrainedToAdapt)));
    // Before it is saved, it still has the trials.
    assert_eq!(plain.predict(unseen, true)?, adaptive.predict(unseen, true)?);
    Ok(())
}

/// The model is of the first two [`recordings`], from a release that always kept the trials. The table has
/// what that release predicted for the third, with its events swapped: frozen, and then adapting.
#[test]
fn a_file_of_format_1_predicts_and_adapts_as_it_did() -> Result<(), Error> {
    let (_folder, paths) = recordings();
    let files = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/files");
    let decoder = Decoder::load(files.join("v1.model"))?;
    let mut trials = decoder.setup.read(&paths[2..], &CLASSES, drop)?;
    trials.iter_mut().for_each(|trial| trial.event = if trial.event == "T1" { "T2" } else { "T1" }.into());
    let table = std::fs::read_to_string(files.join("v1.csv"))?;
    for (column, adapt) in [false, true].into_iter().enumerate() {
        let cells = table.lines().skip(1).map(|line| line.split(',').nth(column).unwrap());
        let expected: Vec<f64> = cells.map(|cell| cell.parse().unwrap()).collect();
        let found: Vec<_> =
            decoder.predict(&trials, adapt)?.iter().map(|guess| guess.probabilities[0]).collect();
        crate::assert_close(&found, &expected, 1e-5);
    }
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
