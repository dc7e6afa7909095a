//! `irithyll-driver ROWS_FILE INPUTS 1` prints rows per CPU second.

use cpu_time::ProcessTime;
use irithyll::{RecursiveLeastSquares, StreamingLearner};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let (bytes, inputs) = (std::fs::read(&arguments[1])?, arguments[2].parse::<usize>()?);
    let values: Vec<f64> = bytes.as_chunks().0.iter().map(|&bytes| f64::from_ne_bytes(bytes)).collect();
    let mut model = RecursiveLeastSquares::with_fixed_forgetting(1.0, 10.0);
    let mut best = 0.0_f64;
    for _ in 0..5 {
        let (start, mut done) = (ProcessTime::now(), 0);
        while start.elapsed().as_secs_f64() < 0.1 {
            for row in values.chunks(inputs + 1) {
                model.train_one(&row[..inputs], row[inputs], 1.0);
                done += 1;
            }
        }
        best = best.max(f64::from(done) / start.elapsed().as_secs_f64());
    }
    std::hint::black_box(model.weights());
    println!("{best}");
    Ok(())
}
