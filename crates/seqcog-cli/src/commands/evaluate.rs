use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use seqcog::evaluation::{self, Confusion, Dataset, Evaluation, Protocol, Scorer, Scores};
use seqcog::{Options, Repairs, Task, registry};

use crate::args::{PlaceArgs, TrainingArgs};
use crate::layout::Expected;
use crate::output::{Progress, note, print, print_json, say};
use crate::source::{ParsedRow, Source, name_of};
use crate::summary;
use crate::text::{aligned, bytes, counted, figure, grouped, shortened};

#[derive(clap::Args)]
#[command(
    after_help = "--learner takes several names, as in `gain-rbf,rules`, or `all`.\nWith --rules, it scores the rules alone, the data alone, and both."
)]
pub struct Args {
    /// The table to cross-validate on, or `-`
    data: PathBuf,
    /// Train on all of DATA, and score this table
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Score this model on DATA, and train nothing
    #[arg(long, conflicts_with_all = ["test", "folds", "learner", "settings", "balance", "rules"])]
    model: Option<PathBuf>,
    /// The parts that cross-validation divides DATA into
    #[arg(long, default_value_t = 5, value_name = "N", conflicts_with = "test")]
    folds: usize,
    /// Write JSON: an object, or a list of them for several learners
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: TrainingArgs,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(model) = &args.model {
        return score_model(model, args);
    }
    let (mut source, options) = Source::to_learn(&args.data, &args.training, false)?;
    let data = hold(&mut source)?;
    let task =
        evaluation::task_of(&data, &options).map_err(|error| anyhow!("{}: {error}", name_of(&args.data)))?;
    let options = Options { task: Some(task), ..options };
    let mut candidates = evaluation::candidates(&learners(&options.learner, task)?, &options, task)?;
    let mut sources = vec![None; candidates.len()];
    if args.training.learn.rules.is_some() {
        ensure!(candidates.len() == 1, "--rules goes with one learner");
        (sources, candidates) = evaluation::with_and_without_rules(&candidates[0])
            .into_iter()
            .map(|(source, options)| (Some(source), options))
            .unzip();
    }

    // The cheapest learner is enough to show what the columns are taken to be.
    let cheapest =
        Options { learner: "ran".into(), settings: Default::default(), ..options }.set("max_units", 1);
    let mut trainer = seqcog::Trainer::new(data.inputs().to_vec(), data.targets(), cheapest)?;
    data.visit(0..data.len(), |inputs, targets| trainer.learn(inputs, targets))?;
    let surveyed = trainer.finish()?;
    trainer.take_notes().into_iter().for_each(note);
    summary::of_columns(&surveyed).into_iter().for_each(say);

    let read_test = |path: &PathBuf| {
        let mut file = surveyed.to_file();
        source.parser.layout.record(&mut file);
        let expected = Expected::of(&surveyed, &file);
        let test =
            hold(&mut Source::matching(path, &args.training.read, &expected, &PlaceArgs::default(), false)?)?;
        ensure!(!test.is_empty(), "{} has no rows with a target to score", name_of(path));
        Ok(test)
    };
    let test = args.test.as_ref().map(read_test).transpose()?;
    let (protocol, method) = match &test {
        Some(test) => (
            Protocol::Test(test),
            format!("trained on {}, scored on {}", counted(data.len(), "row"), grouped(test.len() as u64)),
        ),
        None => {
            let folds = args.folds.min(data.len());
            (
                Protocol::CrossValidation(args.folds),
                format!("{folds}-fold cross-validation on {}", counted(data.len(), "row")),
            )
        }
    };
    let progress = Progress::new();
    let outcomes =
        evaluation::evaluate(&data, protocol, &candidates, |share| progress.show(Some(share), "training"))?;
    drop(progress);

    let mut results = Vec::new();
    for ((candidate, outcome), learnt_from) in candidates.iter().zip(outcomes).zip(sources) {
        match outcome {
            Ok(evaluation) => results.push(Entrant { learnt_from, evaluation }),
            // One learner that is too large for these columns need not stop a survey of all.
            Err(error) if is_all(&args.training.learn.options().learner) => {
                note(format_args!("`{}` is left out: {error}", candidate.learner))
            }
            Err(error) => return Err(error.into()),
        }
    }
    if args.training.learn.rules.is_none() {
        results.sort_by(|a, b| b.evaluation.scores.merit().total_cmp(&a.evaluation.scores.merit()));
    }
    match (&results[..], args.json) {
        ([], _) => Err(anyhow!("no learner could be trained")),
        ([only], true) => print_json(only),
        (_, true) => print_json(&results),
        ([Entrant { evaluation: only, .. }], false) => {
            let size = format!("{}, {}", counted(only.units.round() as u64, "unit"), bytes(only.model_bytes));
            print_scores(vec![format!("{}, {method}: {size}", only.learner)], &only.scores)
        }
        (_, false) => print([method, String::new()].into_iter().chain(ranking(&results))),
    }
}

#[derive(serde::Serialize)]
struct Entrant {
    /// With --rules: `rules`, `data` or `both`.
    #[serde(skip_serializing_if = "Option::is_none")]
    learnt_from: Option<&'static str>,
    #[serde(flatten)]
    evaluation: Evaluation,
}

fn hold(source: &mut Source) -> Result<Dataset> {
    let layout = &source.parser.layout;
    layout.require_targets()?;
    let mut data = Dataset::new(layout.input_columns(), layout.target_names());
    source.for_each_record(|record, _| Ok(data.push(record.inputs, record.targets)?))?;
    Ok(data)
}

fn is_all(learners: &str) -> bool {
    learners.trim().eq_ignore_ascii_case("all")
}

fn learners(names: &str, task: Task) -> Result<Vec<&'static registry::Entry>, seqcog::Error> {
    if is_all(names) {
        Ok(registry::all().filter(|entry| entry.tasks.contains(&task)).collect())
    } else {
        names.split(',').map(registry::find).collect()
    }
}

fn score_model(path: &Path, args: &Args) -> Result<()> {
    let place = PlaceArgs {
        target: args.training.columns.target.clone(),
        ignore: args.training.columns.ignore.clone(),
    };
    let (model, mut source) = Source::with_model(path, &args.data, &args.training.read, &place)?;
    source.parser.layout.require_targets()?;
    let (mut scorer, mut overlap, mut repairs) = (Scorer::new(&model), model.overlap(), Repairs::default());
    let mut sequence = model.sequence();
    source.for_each_record(|ParsedRow { inputs, targets, machine, .. }, _| {
        let prediction = sequence.predict(machine, inputs)?;
        if !targets.iter().any(|target| target.is_missing()) {
            repairs += prediction.repairs;
            scorer.add(&model, &prediction, targets)?;
            overlap.add(inputs, targets)?;
        }
        Ok(())
    })?;
    repairs.note().into_iter().for_each(note);
    let (learner, rows, units, scores) =
        (model.learner().name, scorer.rows(), model.units(), scorer.scores());
    ensure!(rows > 0, "the data has no rows with a target to score");
    overlap.note().into_iter().for_each(note);
    if args.json {
        return print_json(&ModelScores { learner, rows, units, scores });
    }
    let heading = format!("{learner}, scored on {}: {}", counted(rows, "row"), counted(units, "unit"));
    print_scores(vec![heading], &scores)
}

#[derive(serde::Serialize)]
struct ModelScores {
    learner: &'static str,
    rows: u64,
    units: usize,
    #[serde(flatten)]
    scores: Scores,
}

/// Each measure's name, with the model's figure and the baseline's.
fn measures(scores: &Scores) -> Vec<(&'static str, [String; 2])> {
    let fixed = |value: f64| format!("{value:.4}");
    match scores {
        Scores::Classify { model, baseline, .. } => vec![
            ("accuracy", [model, baseline].map(|scores| fixed(scores.accuracy))),
            ("balanced accuracy", [model, baseline].map(|scores| fixed(scores.balanced_accuracy))),
            ("geometric mean", [model, baseline].map(|scores| fixed(scores.geometric_mean))),
            ("log loss", [model, baseline].map(|scores| fixed(scores.log_loss))),
        ],
        Scores::Regress { model, baseline, .. } => vec![
            ("RMSE", [model, baseline].map(|scores| figure(scores.rmse))),
            ("MAE", [model, baseline].map(|scores| figure(scores.mae))),
            (
                "R²",
                [model, baseline]
                    .map(|scores| if scores.r2 > -100.0 { fixed(scores.r2) } else { figure(scores.r2) }),
            ),
        ],
    }
}

fn baseline_name(scores: &Scores) -> &'static str {
    match scores {
        Scores::Classify { .. } => "baseline (majority)",
        Scores::Regress { .. } => "baseline (mean)",
    }
}

/// Prints `heading`, every score beside the baseline's, and the confusion matrix.
pub fn print_scores(heading: Vec<String>, scores: &Scores) -> Result<()> {
    let mut rows = vec![["", "model", baseline_name(scores)].map(String::from).to_vec()];
    rows.extend(measures(scores).into_iter().map(|(name, [own, baseline])| vec![name.into(), own, baseline]));
    let mut blocks = vec![heading, aligned(&rows, 1)];
    if let Scores::Classify { confusion, .. } = scores {
        blocks.push(confusion_lines(confusion));
    }
    print(blocks.join(&String::new()))
}

fn confusion_lines(Confusion { labels, matrix }: &Confusion) -> Vec<String> {
    const MOST_CLASSES: usize = 30;
    if labels.len() > MOST_CLASSES {
        return vec![format!(
            "The confusion matrix of {} classes is too wide to show; --json has it.",
            labels.len()
        )];
    }
    // Long labels would not fit above their columns, and cut short they might look alike.
    let numbered = labels.iter().map(|label| label.chars().count() + 2).sum::<usize>() > 80;
    let heading = |(class, label): (usize, &String)| {
        if numbered { format!("({})", class + 1) } else { shortened(label, 80) }
    };
    let mut rows = vec![
        std::iter::once("true \\ predicted".into()).chain(labels.iter().enumerate().map(heading)).collect(),
    ];
    for (class, (label, counts)) in labels.iter().zip(matrix).enumerate() {
        let number = if numbered { format!("({}) ", class + 1) } else { String::new() };
        rows.push(
            std::iter::once(number + &shortened(label, 40))
                .chain(counts.iter().map(u64::to_string))
                .collect(),
        );
    }
    aligned(&rows, 1)
}

fn ranking(results: &[Entrant]) -> Vec<String> {
    let first = &results[0].evaluation.scores;
    let names = measures(first).into_iter().map(|(name, _)| name);
    let mut rows = vec![
        ["learner"].into_iter().chain(names).chain(["units", "size", "rows/s"]).map(String::from).collect(),
    ];
    let figures =
        |scores, side: usize| measures(scores).into_iter().map(move |(_, figures)| figures[side].clone());
    for Entrant { learnt_from, evaluation: result } in results {
        let name = match *learnt_from {
            None => result.learner.into(),
            Some("both") => format!("{}: rules and data", result.learner),
            Some(source) => format!("{}: {source} alone", result.learner),
        };
        let costs = [
            grouped(result.units.round() as u64),
            bytes(result.model_bytes),
            grouped(result.rows_per_second as u64),
        ];
        rows.push([name].into_iter().chain(figures(&result.scores, 0)).chain(costs).collect());
    }
    rows.push([baseline_name(first).into()].into_iter().chain(figures(first, 1)).collect());
    aligned(&rows, 1)
}
