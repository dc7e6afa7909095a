//! Model and checkpoint files: whatever loads must also predict, learn and save.
#![no_main]

use seqcog::explain::Summary;
use seqcog::file::File;
use seqcog::{Column, Error, Kind, Model, Stream, StreamOptions, Task, Trainer, Value};

/// Sets the header's length and the checksum, so that changes get past them.
fn mend(input: &[u8]) -> Option<Vec<u8>> {
    let mut header = serde_json::Deserializer::from_slice(input.get(16..)?).into_iter::<serde_json::Value>();
    header.next()?.ok()?;
    let mut bytes = input[..input.len() - 4].to_vec();
    bytes.get_mut(12..16)?.copy_from_slice(&(header.byte_offset() as u32).to_le_bytes());
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    Some(bytes)
}

const SIZES: [f64; 5] = [0.0, 1.5, -3.0, f64::NAN, 1e308];

fn row(columns: &[Column], size: f64) -> Vec<Value<'static>> {
    let cell =
        |column: &Column| if column.kind == Kind::Text { Value::Text("a") } else { Value::Number(size) };
    columns.iter().map(cell).collect()
}

fn targets(trainer: &Trainer, size: f64) -> Vec<Value<'static>> {
    let label = Value::Text(if size > 0.0 { "a" } else { "new" });
    vec![
        if trainer.task() == Some(Task::Classify) { label } else { Value::Number(size) };
        trainer.targets().len()
    ]
}

fn predict(model: &Model) -> Result<(), Error> {
    for size in SIZES {
        let prediction = model.predict(&row(model.inputs(), size))?;
        _ = model.intervals(&prediction, 0.9);
    }
    Summary::of(model)?.to_string();
    model.to_file().to_bytes().map(drop)
}

fn train(file: &File) -> Result<(), Error> {
    let mut trainer = Trainer::resume(file)?;
    SIZES
        .into_iter()
        .try_for_each(|size| trainer.learn(&row(trainer.inputs(), size), &targets(&trainer, size)))?;
    predict(&trainer.finish()?)
}

fn stream(file: &File) -> Result<(), Error> {
    let mut stream = Stream::resume(file, StreamOptions::default())?;
    for size in SIZES {
        stream.step(&row(stream.trainer().inputs(), size), &targets(stream.trainer(), size))?;
    }
    stream.checkpoint().to_bytes().map(drop)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Some(Ok(file)) = mend(input).map(|bytes| File::from_bytes(&bytes)) {
        _ = Model::from_file(&file).and_then(|model| predict(&model));
        _ = train(&file);
        _ = stream(&file);
    }
});
