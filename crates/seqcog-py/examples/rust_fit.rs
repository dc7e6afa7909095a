//! What `fit` does, with no Python: the yardstick of `benches/python/speed.py`.
//!
//! `rust_fit ROWS_FILE INPUTS classify|regress LEARNER REPEATS`, where the file holds rows of native doubles.

use seqcog::{Options, Task, Trainer, Value};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [path, inputs, task, learner, repeats] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: rust_fit ROWS_FILE INPUTS classify|regress LEARNER REPEATS".into());
    };
    let cells: Vec<_> = std::fs::read(path)?.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let names: Vec<_> = (0..inputs.parse::<usize>()?).map(|input| format!("x{input}")).collect();
    let task = Some(if task == "classify" { Task::Classify } else { Task::Regress });
    for _ in 0..repeats.parse::<u32>()? {
        let options = Options { task, keep_case: true, ..Options::learner(learner) };
        let (mut trainer, mut values) =
            (Trainer::new(names.iter().map(String::as_str), ["y"], options)?, vec![]);
        for row in cells.chunks_exact(names.len() + 1) {
            values.clear();
            values.extend(row.iter().copied().map(Value::Number));
            trainer.learn(&values[..names.len()], &values[names.len()..])?;
        }
        println!("{}", trainer.finish()?.units());
    }
    Ok(())
}
