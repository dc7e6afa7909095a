//! Models and checkpoints as stored.

use std::path::Path;

use seqcog::file::{File, VERSION};
use seqcog::{Error, Model, Options, Order, Stream, StreamOptions, Task, Trainer, Value, registry};
use testkit::conformance::stream;
use testkit::synthetic::blobs;

use crate::{answer, answers, feed, train, trainer_for, values};

fn reloaded(file: &File) -> File {
    File::from_bytes(&file.to_bytes().unwrap()).unwrap()
}

#[test]
fn a_run_in_parts_gives_the_bytes_of_a_run_in_one() {
    // The last input is quiet for 300 rows, so that a live run tries a challenger on the way.
    let mut data = stream(Task::Regress, 640, 1);
    data.x[..300].iter_mut().for_each(|x| x[2] *= 1e-3);
    for order in [Order::Shuffled, Order::AsGiven, Order::Live] {
        for options in
            ["gain-rbf", "os-elm", "mran"].map(|learner| Options { order, ..Options::learner(learner) })
        {
            let mut trainer = trainer_for(&data, options.clone());
            for ends in [0, 0, 1, 199, 200, 201, 399, 400, 401, 640].windows(2) {
                feed(&mut trainer, &data.select(ends[0]..ends[1]));
                trainer = Trainer::resume(&reloaded(&trainer.checkpoint())).unwrap();
            }
            let unbroken = train(&data, options.clone()).to_file();
            assert!(Model::from_file(&trainer.checkpoint()).unwrap().to_file() == unbroken, "{options:?}");
        }
    }
}

#[test]
fn every_learners_model_reloads_whole() {
    for (entry, &task) in registry::all().flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task)))
    {
        let data = stream(task, 60, 1);
        let model = train(&data, Options::learner(entry.name));
        let loaded = Model::from_file(&reloaded(&model.to_file())).unwrap();
        assert!(loaded.to_file() == model.to_file(), "{}", entry.name);
        assert!(
            data.x.iter().all(|x| loaded.predict(&values(x)).unwrap() == model.predict(&values(x)).unwrap())
        );
    }
}

#[test]
fn a_file_cut_short_or_with_a_bit_flipped_is_refused() {
    let bytes = train(&stream(Task::Classify, 30, 1), Options::default()).to_file().to_bytes().unwrap();
    assert!((0..bytes.len()).all(|length| File::from_bytes(&bytes[..length]).is_err()));
    for bit in 0..8 * bytes.len() {
        let mut flipped = bytes.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        assert!(File::from_bytes(&flipped).is_err(), "bit {bit}");
    }
}

fn resealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 4);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[test]
fn damage_under_a_good_checksum_is_refused_or_harmless() {
    let data = stream(Task::Classify, 30, 1);
    let bytes = train(&data, Options::default()).to_file().to_bytes().unwrap();
    let mut refused = 0;
    // 253 announces a 64-bit length.
    for (at, byte) in (0..bytes.len()).flat_map(|at| [0, 127, 253].map(|byte| (at, byte))) {
        let mut damaged = bytes.clone();
        damaged[at] = byte;
        match File::from_bytes(&resealed(damaged)).and_then(|file| Model::from_file(&file)) {
            Ok(model) => drop(model.predict(&values(&data.x[0]))),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > bytes.len());

    let mut newer = bytes;
    newer[8] += 1;
    assert!(
        matches!(File::from_bytes(&resealed(newer)), Err(Error::NewerFormat(version)) if version == VERSION + 1)
    );
}

#[test]
fn a_model_does_not_grow_with_its_rows() {
    let size = |rows| {
        train(&stream(Task::Regress, rows, 1), Options::learner("linear")).to_file().to_bytes().unwrap().len()
    };
    let (few, many) = (size(2000), size(20_000));
    assert!(many < few + 500 && few < 5500, "{few} and {many} bytes");
}

/// The rows behind the golden files. They must never change, so they use no generator.
fn golden_row(task: Task, row: usize) -> ([Value<'static>; 3], f64) {
    let [a, b] = [(row * 37 % 101) as f64 / 50.0, (row * 53 % 89) as f64 * 10.0];
    let y = a * a - b / 400.0 + (row % 3) as f64 / 2.0;
    let inputs = [a.into(), b.into(), ["red", "green", "blue"][row % 3].into()];
    (inputs, if task == Task::Classify { f64::from(y > 0.5) } else { y })
}

/// A model and a checkpoint of each learner and format version, with what they predicted when
/// written. `WRITE_GOLDEN=1` adds those that are lacking; none may ever be rewritten.
#[test]
fn golden_files_load_and_predict_as_they_did() {
    let golden = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let probe = |model: &Model| -> Vec<f64> {
        let predictions = (100..104).map(|row| model.predict(&golden_row(model.task(), row).0).unwrap());
        predictions.flat_map(|prediction| [prediction.values, prediction.probabilities].concat()).collect()
    };
    for (entry, &task) in registry::all().flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task)))
    {
        let stem = golden.join(format!("v{VERSION}/{}-{task}", entry.name));
        if std::env::var_os("WRITE_GOLDEN").is_some() && !stem.with_extension("json").exists() {
            let mut options = Options { task: Some(task), ..Options::learner(entry.name) };
            let caps =
                ["max_units", "nodes"].into_iter().filter(|&name| (entry.defaults)(task).contains_key(name));
            options.settings.extend(caps.map(|name| (name.to_owned(), 4.into())));
            // The tracker's state is large and the same for every learner, so only one file has it.
            let track = entry.name == "linear" && task == Task::Regress;
            let stream_options = StreamOptions {
                track,
                delay: if entry.is_recurrent() { 0 } else { 2 },
                ..Default::default()
            };
            let mut stream = Stream::new(["a", "b", "colour"], ["y"], options, stream_options).unwrap();
            for (inputs, y) in (0..40).map(|row| golden_row(task, row)) {
                stream.step(&inputs, &[y.into()]).unwrap();
            }
            std::fs::create_dir_all(stem.parent().unwrap()).unwrap();
            stream.checkpoint().write(stem.with_extension("checkpoint")).unwrap();
            let model = stream.model().unwrap();
            model.save(stem.with_extension("model")).unwrap();
            std::fs::write(stem.with_extension("json"), serde_json::to_string(&probe(&model)).unwrap())
                .unwrap();
        }
        assert!(stem.with_extension("json").exists(), "run `WRITE_GOLDEN=1 cargo test` for {}", entry.name);
    }

    let files = golden.read_dir().unwrap().flat_map(|version| version.unwrap().path().read_dir().unwrap());
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "json") {
        let expected: Vec<f64> = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let model = Model::load(path.with_extension("model")).unwrap();
        let options = StreamOptions {
            track: model.learner().name == "linear" && model.task() == Task::Regress,
            ..Default::default()
        };
        let mut stream =
            File::open(path.with_extension("checkpoint"), |file| Stream::resume(file, options)).unwrap();
        for found in [probe(&model), probe(&stream.model().unwrap())] {
            let same = found.len() == expected.len()
                && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5);
            assert!(same, "{}: {found:?}", path.display());
        }
        let (inputs, y) = golden_row(model.task(), 40);
        assert!(
            answer(&stream.step(&inputs, &[y.into()]).unwrap()).is_finite()
                && stream.trainer().rows_taken() == 41
        );
    }
}

#[test]
fn a_failed_write_leaves_the_old_model() {
    let (folder, data) = (tempfile::tempdir().unwrap(), stream(Task::Regress, 30, 1));
    let (path, model) = (folder.path().join("model"), train(&data, Options::learner("linear")));
    model.save(&path).unwrap();
    assert!(model.save(path.join("inside")).is_err() && model.save(folder.path()).is_err());
    assert_eq!(answers(&Model::load(&path).unwrap(), &data), answers(&model, &data));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

/// On a 32-bit machine, a bound that follows `usize` would refuse a model of a few million rows.
#[test]
fn saved_totals_do_not_depend_on_the_machine() {
    const MANY: u64 = 3 << 51;
    let mut file = train(&blobs(40, 2, 2, 0.5, 1), Options::learner("linear")).to_file();
    let stretches = file.archive.reader().section("history").all_reals("squared_errors").unwrap().len();
    let mut to = file.archive.writer();
    to.section("census").totals("class_counts", [MANY, MANY / 3]);
    to.section("history").totals("counts", [0, 0, MANY, 0, 0, 0].repeat(stretches));
    to.section("calibration").bits("errors", MANY);
    let model = Model::from_file(&file).unwrap();
    assert_eq!(model.class_frequencies(), [0.75, 0.25]);
    assert_eq!(model.tally().learnt, MANY * stretches as u64);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_keeps_its_permissions_and_its_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [path, link] = ["file", "link"].map(|name| folder.path().join(name));
    std::fs::write(&path, "old").unwrap();
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    seqcog::file::replace(&link, b"new").unwrap();
    assert!(link.is_symlink() && std::fs::read(&path).unwrap() == b"new");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
