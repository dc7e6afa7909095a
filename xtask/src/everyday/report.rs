//! The results, as Markdown tables.

use learner::Task;

use super::answers::FIFTHS;
use super::{Fit, Outcome};

/// `programs` names each outcome's fits.
pub fn print(programs: &[&str], outcomes: &[Outcome<'_>]) {
    for (task, title) in [
        (Task::Classify, "Classes: the log loss, over that of the training rows' class frequencies"),
        (Task::Regress, "Numbers: the RMSE, over the test targets' deviation"),
    ] {
        print_losses(title, programs, &Vec::from_iter(outcomes.iter().filter(|one| one.set.task == task)));
    }
    print_costs(programs, &Vec::from_iter(outcomes));
    print_coverage(&Vec::from_iter(outcomes.iter().filter(|one| one.coverage.is_some())));
}

fn print_losses(title: &str, programs: &[&str], outcomes: &[&Outcome<'_>]) {
    let losses = |heading: &str, values| Column::new(heading, values, mean, |loss| format!("{loss:.4}"));
    let rows = outcomes.iter().map(|one| one.set.training_rows as f64).collect();
    let mut columns = vec![Column { summary: None, ..Column::new("Training rows", rows, mean, whole) }];
    for (at, program) in programs.iter().enumerate() {
        columns.push(losses(program, of_each(outcomes, at, |fit| fit.loss)));
    }
    if let Some(values) = outcomes.iter().map(|one| one.row_by_row).collect() {
        columns.insert(2, losses("Row by row", values));
    }
    print_table(title, outcomes, &columns, "mean");
}

fn print_costs(programs: &[&str], outcomes: &[&Outcome<'_>]) {
    let (mut times, mut ratios, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
    for (at, program) in programs.iter().enumerate() {
        let seconds = of_each(outcomes, at, |fit| fit.cpu_seconds);
        times.push(Column::new(program, seconds, geometric_mean, |seconds| format!("{seconds:.2}")));
        sizes.push(Column::new(program, of_each(outcomes, at, |fit| fit.bytes / 1e3), median, whole));
        if at > 0 {
            let values = outcomes.iter().map(|one| one.fits[0].cpu_seconds / one.fits[at].cpu_seconds);
            let heading = format!("Ours over {program}'s");
            ratios.push(Column::new(&heading, values.collect(), geometric_mean, |ratio| {
                format!("{ratio:.2}×")
            }));
        }
    }
    times.extend(ratios);
    let title = "CPU seconds to train: the whole of `seqcog train`, and only the `fit` of a peer";
    print_table(title, outcomes, &times, "geometric mean");
    let conditions: Option<_> = outcomes.iter().map(|one| one.conditions).collect();
    sizes.extend(conditions.map(|counts| Column::new("Conditions", counts, median, whole)));
    print_table("The size of the model, in kB", outcomes, &sizes, "median");
}

fn print_coverage(outcomes: &[&Outcome<'_>]) {
    let headings: [_; FIFTHS] = ["Lowest", "Second", "Middle", "Fourth", "Highest"];
    let column = |(fifth, heading)| {
        let shares = outcomes.iter().filter_map(|one| one.coverage).map(|shares| shares[fifth]);
        Column::new(heading, shares.collect(), mean, |share| format!("{:.1}%", 100.0 * share))
    };
    let title = "The test rows that 90% intervals hold, in each fifth of the predictions";
    print_table(title, outcomes, &Vec::from_iter(headings.into_iter().enumerate().map(column)), "mean");
}

fn of_each(outcomes: &[&Outcome<'_>], program: usize, figure: fn(Fit) -> f64) -> Vec<f64> {
    outcomes.iter().map(|one| figure(one.fits[program])).collect()
}

/// A figure for each set.
struct Column {
    heading: String,
    values: Vec<f64>,
    summary: Option<fn(&[f64]) -> f64>,
    show: fn(f64) -> String,
}

impl Column {
    fn new(heading: &str, values: Vec<f64>, summary: fn(&[f64]) -> f64, show: fn(f64) -> String) -> Self {
        Self { heading: heading.into(), values, summary: Some(summary), show }
    }
}

fn print_table(title: &str, outcomes: &[&Outcome<'_>], columns: &[Column], summary: &str) {
    if outcomes.is_empty() {
        return;
    }
    let line = |name: &str, cell: &dyn Fn(&Column) -> String| {
        println!("| {name} | {} |", Vec::from_iter(columns.iter().map(cell)).join(" | "));
    };
    println!("{title}.\n");
    line("Set", &|column| column.heading.clone());
    println!("|---|{}", "--:|".repeat(columns.len()));
    for (at, one) in outcomes.iter().enumerate() {
        line(&one.set.name, &|column| (column.show)(column.values[at]));
    }
    line(&format!("**{summary}**"), &|column| {
        column.summary.map(|summary| summary(&column.values)).map(column.show).unwrap_or_default()
    });
    println!();
}

fn whole(value: f64) -> String {
    format!("{value:.0}")
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn geometric_mean(values: &[f64]) -> f64 {
    mean(&Vec::from_iter(values.iter().map(|value| value.ln()))).exp()
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    mean(&sorted[(sorted.len() - 1) / 2..=sorted.len() / 2])
}
