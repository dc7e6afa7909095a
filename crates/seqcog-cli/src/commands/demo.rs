use anyhow::Result;
use seqcog::evaluation::{self, Dataset, Protocol, Scores};
use seqcog::explain::{Explainer, Summary};
use seqcog::{Options, Value, registry};

use crate::output::print;
use crate::text::{aligned, counted, figure};

#[derive(clap::Args)]
pub struct Args {
    /// The data set
    #[arg(value_enum, default_value_t = Set::Wine)]
    set: Set,
    /// Write the data set as CSV instead, to try the other commands on
    #[arg(long)]
    csv: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Set {
    /// The grape of a wine, from its chemistry
    Wine,
    /// The species of an iris, from its flower
    Iris,
    /// A car's fuel economy
    Cars,
}

pub fn run(args: &Args) -> Result<()> {
    let (name, about, text) = match args.set {
        Set::Wine => (
            "wine",
            "178 Italian wines of three cultivars (M. Forina and others; UCI, CC BY 4.0).",
            include_str!("../../../../benches/data/classification/wine.csv"),
        ),
        Set::Iris => (
            "iris",
            "150 irises of three species (E. Anderson, R. A. Fisher; UCI, CC BY 4.0).",
            include_str!("../../../../benches/data/classification/iris.csv"),
        ),
        Set::Cars => (
            "cars",
            "392 cars of 1970 to 1982 (StatLib, R. Quinlan; UCI, CC BY 4.0).",
            include_str!("../../../../benches/data/regression/auto-mpg.csv"),
        ),
    };
    if args.csv {
        return print(text.lines());
    }
    let data = dataset(text)?;
    let model = evaluation::train(&data, 0..data.len(), Options::learner("rules"))?;
    let mut page = format!("{about}\n\n{}\n", Summary::of(&model)?);
    let explainer = Explainer::new(&model)?;
    data.visit([0], |inputs, _| explainer.explain(inputs, 3).map(|why| page += &format!("Row 1: {why}")))?;

    page += "\nOn rows not learnt from (5-fold cross-validation, one pass, no tuning):\n";
    page.extend(aligned(&scores(&data)?, 3).iter().map(|line| format!("  {line}\n")));
    page += &format!(
        "\nTo do this yourself, and then with your own file:
  seqcog demo {name} --csv > {name}.csv
  seqcog train {name}.csv --learner rules -o {name}.model
  seqcog inspect {name}.model
  seqcog evaluate {name}.csv --learner all"
    );
    print(page.lines())
}

/// The embedded files are clean: numbers, then the target.
fn dataset(text: &str) -> Result<Dataset> {
    let mut lines = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let names = lines.next().unwrap_or_default();
    let inputs = names.len() - 1;
    let mut data = Dataset::new(names[..inputs].iter().copied(), [names[inputs]]);
    for cells in lines {
        let value = |cell| str::parse(cell).map_or(Value::Text(cell), |number| Value::Written(number, cell));
        let values: Vec<_> = cells.into_iter().map(value).collect();
        data.push(&values[..inputs], &values[inputs..])?;
    }
    Ok(data)
}

/// A line for the rules, the default learner and the baseline.
fn scores(data: &Dataset) -> Result<Vec<Vec<String>>> {
    let candidates = ["rules", registry::DEFAULT].map(Options::learner);
    let results = evaluation::evaluate(data, Protocol::CrossValidation(5), &candidates, |_| {})?;
    let (mut lines, mut trivial) = (Vec::new(), Vec::new());
    for (result, noun) in results.into_iter().zip(["rule", "unit"]) {
        let result = result?;
        let ([own, baseline], guess) = match result.scores {
            Scores::Classify { model, baseline, .. } => (
                [model, baseline].map(|scores| format!("accuracy {:.1}%", 100.0 * scores.accuracy)),
                "always the commonest class",
            ),
            Scores::Regress { model, baseline, .. } => {
                ([model, baseline].map(|scores| format!("RMSE {}", figure(scores.rmse))), "always the mean")
            }
        };
        lines.push(vec![result.learner.into(), own, counted(result.units.round() as u64, noun)]);
        trivial = vec!["baseline".into(), baseline, guess.into()];
    }
    lines.push(trivial);
    Ok(lines)
}
