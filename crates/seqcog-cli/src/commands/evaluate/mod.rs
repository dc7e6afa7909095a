mod candidates;
mod held;
pub mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use seqcog::evaluation::{self, Evaluation, Hazards, Protocol, Scorer, Scores, Study};
use seqcog::registry::Settings;
use seqcog::{Model, Options, Repairs};

use self::held::Held;
use crate::args::{PlaceArgs, PositiveArgs, TrainingArgs, one_of};
use crate::layout::Expected;
use crate::output::{Product, Progress, check_destination, note, print, print_json, say, write_file};
use crate::source::{ParsedRow, Source, name_of};
use crate::summary;
use crate::text::{bytes, counted, grouped, listed};

/// The shares of the training rows on a learning curve.
const CURVE: [f64; 5] = [0.0625, 0.125, 0.25, 0.5, 1.0];

#[derive(clap::Args)]
#[command(after_help = "--learner takes several names, as in `gain-rbf,rules`, or `all`.\n\
        --set takes several values, as in `nodes=32,128`, and every combination is scored.\n\
        With --rules, it scores the rules alone, the data alone, and both.")]
pub struct Args {
    /// The table to cross-validate on, or `-`
    data: PathBuf,
    /// Train on all of DATA, and score this table
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Score this model on DATA, and train nothing
    #[arg(long, conflicts_with_all = ["test", "folds", "learner", "settings", "balance", "rules", "group", "split", "repeats", "curve", "predictions"])]
    model: Option<PathBuf>,
    /// The parts that cross-validation divides DATA into
    #[arg(long, default_value_t = 5, value_name = "N", conflicts_with = "test")]
    folds: usize,
    /// Keep the rows that share a value of this column, such as one patient's, in one fold. It is not an input
    #[arg(long, value_name = "COL")]
    group: Option<String>,
    /// Score later rows with models of earlier ones, or deal the rows at random [default: by time if DATA is plainly a series]
    #[arg(long, value_name = "HOW", value_parser = one_of(&[("time", true), ("random", false)]), conflicts_with = "test")]
    split: Option<bool>,
    /// Do it all so many times, with other folds and seeds
    #[arg(long, default_value_t = 1, value_name = "N")]
    repeats: usize,
    /// Score a learning curve: models of 1/16, 1/8, 1/4, 1/2 and all of the training rows
    #[arg(long)]
    curve: bool,
    /// Write each row's prediction by a model that had not seen it
    #[arg(long, value_name = "FILE.csv", conflicts_with = "curve")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    positive: PositiveArgs,
    /// Write JSON: an object, or a list of them for several results
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    training: TrainingArgs,
}

#[derive(serde::Serialize)]
pub struct Entrant {
    /// What the tables call it.
    #[serde(skip)]
    name: String,
    /// With --rules: `rules`, `data` or `both`.
    #[serde(skip_serializing_if = "Option::is_none")]
    learnt_from: Option<&'static str>,
    /// Those that a grid varies.
    #[serde(skip_serializing_if = "Settings::is_empty")]
    settings: Settings,
    /// `random`, `group`, `time` or `test`.
    split: &'static str,
    /// The mean over the folds.
    trained_rows: usize,
    /// Among several: whether chance could explain its gap to the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    within_noise: Option<bool>,
    #[serde(flatten)]
    evaluation: Evaluation,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(model) = &args.model {
        return score_model(model, args);
    }
    ensure!(
        args.group.is_none() || args.split != Some(true),
        "--group and --split time are two ways to make the folds; give one"
    );
    if let Some(path) = &args.predictions {
        check_destination(
            path,
            Product::Predictions,
            &Vec::from_iter([&args.data].into_iter().chain(&args.test).map(|path| &**path)),
        )?;
    }
    let (mut source, options) =
        Source::to_learn_without(&args.data, &args.training, false, args.group.as_slice())?;
    let mut held = Held::read(&mut source, args.group.as_ref())?;
    let task = evaluation::task_of(&held.data, &options)
        .map_err(|error| anyhow!("{}: {error}", name_of(&args.data)))?;
    let options = Options { task: Some(task), ..options };
    let mut candidates = candidates::all(&options, task, args.training.learn.rules.is_some())?;
    let surveyed = survey(&held, &options)?;

    let test = args.test.as_ref().map(|path| read_test(path, args, &source, &surveyed)).transpose()?;
    held.group_by_stems();
    let has_gaps = held.has_gaps || test.as_ref().is_some_and(|test| test.has_gaps);
    let needs_order =
        !candidates::is_all(&options.learner) && candidates.iter().any(|candidate| candidate.is_recurrent());
    ensure!(
        !needs_order || (args.group.is_none() && !has_gaps),
        "`recurrent` takes the rows as one unbroken record, so it cannot be scored with --group, or on rows without a target"
    );
    let hazards = Hazards::of(&held.data, &options)?;
    name_leaks(args, &hazards, &held, &surveyed);
    let (protocol, split) = match &test {
        Some(test) => {
            held.check_apart_from(test);
            (Protocol::Test(&test.data), "test")
        }
        None => choose_protocol(args, args.split.or(needs_order.then_some(true)), &hazards, &held),
    };
    if candidates::is_all(&options.learner) && (has_gaps || matches!(protocol, Protocol::CrossValidation(_)))
    {
        candidates.retain(|candidate| !candidate.is_recurrent());
    }
    let scored = test.as_ref().unwrap_or(&held);
    let mut sheet = args.predictions.as_ref().map(|_| scored.sheet(&surveyed, &candidates)).transpose()?;
    let (all, mut results) =
        (Vec::from_iter(candidates.iter().map(|candidate| candidate.options.clone())), Vec::new());
    for &share in if args.curve { &CURVE[..] } else { &[1.0] } {
        let (study, progress) = (
            Study {
                protocol,
                repeats: args.repeats,
                share,
                positive: args.positive.asked(),
                threads: seqcog::parallel::threads(),
            },
            Progress::new(),
        );
        let observe =
            |answer: evaluation::Answer<'_>| Ok(sheet.iter_mut().try_for_each(|sheet| sheet.add(answer))?);
        let outcomes =
            study.run(&held.data, &all, |share| progress.show(Some(share), "training"), observe)?;
        drop(progress);
        for (candidate, outcome) in candidates.iter().zip(outcomes) {
            match outcome {
                Ok(evaluation) => results.push(candidate.entrant(evaluation, split)),
                // One learner that is too large for these columns need not stop a survey of all.
                Err(error) if candidates::is_all(&options.learner) => {
                    note(format_args!("`{}` is left out: {error}", candidate.name))
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
    if let Some((path, sheet)) = args.predictions.as_ref().zip(sheet) {
        write_file(path, sheet.finish()?)?;
    }
    if args.curve {
        results.sort_by_key(|result| candidates.iter().position(|candidate| candidate.name == result.name));
    } else {
        rank(&mut results, args.training.learn.rules.is_none());
    }

    let first = &results.first().ok_or_else(|| anyhow!("no learner could be trained"))?.evaluation;
    let method = method(args, &held, first, split);
    match (&results[..], args.json) {
        ([only], true) => print_json(only),
        (_, true) => print_json(&results),
        ([only], false) => {
            let size =
                format!("{}, {}", counted(first.units.round() as u64, "unit"), bytes(first.model_bytes));
            print(tables::scores(
                vec![format!("{}, {method}: {size}", only.name)],
                &first.scores,
                first.positive.as_deref(),
                &first.spread,
            ))
        }
        (_, false) => print([method, String::new()].into_iter().chain(tables::ranking(&results, args.curve))),
    }
}

/// Shows what the columns are taken to be. The cheapest learner is enough for that.
fn survey(Held { data, .. }: &Held, options: &Options) -> Result<Model> {
    let cheapest = Options { learner: "ran".into(), settings: Default::default(), ..options.clone() }
        .set("max_units", 1);
    let mut trainer = seqcog::Trainer::new(data.inputs().to_vec(), data.targets(), cheapest)?;
    data.visit(0..data.len(), |inputs, targets| trainer.learn(inputs, targets))?;
    let surveyed = trainer.finish()?;
    trainer.take_notes().into_iter().for_each(note);
    summary::of_columns(&surveyed).into_iter().for_each(say);
    Ok(surveyed)
}

fn read_test(path: &Path, args: &Args, training: &Source, surveyed: &Model) -> Result<Held> {
    let mut file = surveyed.to_file();
    training.parser.layout.record(&mut file);
    let mut source = Source::matching(
        path,
        &args.training.read,
        &Expected::of(surveyed, &file),
        &PlaceArgs::default(),
        false,
    )?;
    if source.parser.layout.weigh_by(&source.table, None, Some(&file)).is_err() {
        note(format_args!("{} has no column of weights, so its rows count alike", name_of(path)));
    }
    let test = Held::read(&mut source, args.group.as_ref())?;
    ensure!(!test.data.is_empty(), "{} has no rows with a target to score", name_of(path));
    Ok(test)
}

/// Says what in the table could make the scores flatter.
fn name_leaks(args: &Args, hazards: &Hazards, Held { data, .. }: &Held, surveyed: &Model) {
    let name = |column: usize| format!("`{}`", data.inputs()[column].name);
    for &(column, subjects) in hazards.subjects.iter().filter(|_| args.group.is_none()).take(3) {
        note(format_args!(
            "{} seems to name {}, whose rows may be on both sides of a split; to score on new ones, give that column to --group",
            name(column),
            counted(subjects, "subject")
        ));
    }
    // A number for each row is left out, so it cannot leak. Trees are given every name.
    let is_read = |&column: &usize| {
        surveyed.roles()[column].is_used() || data.inputs()[column].kind != seqcog::Kind::Number
    };
    let giveaways = listed(hazards.giveaways.iter().copied().filter(is_read).map(name));
    if !giveaways.is_empty() {
        note(format_args!(
            "{giveaways} alone gives the target away; if it is not known at the time of a prediction, --ignore it"
        ));
    }
}

fn choose_protocol(
    args: &Args,
    by_time: Option<bool>,
    hazards: &Hazards,
    Held { data, .. }: &Held,
) -> (Protocol<'static>, &'static str) {
    let (is_open, name) = (by_time.is_none() && args.group.is_none(), |column: usize| {
        format!("`{}`", data.inputs()[column].name)
    });
    if is_open && hazards.is_series {
        let order = hazards
            .clock
            .map_or("seem to be in time order".into(), |clock| format!("are in order of {}", name(clock)));
        note(format_args!(
            "the rows {order} and depend on their neighbours, so later rows are scored by models of earlier ones; --split random mixes them"
        ));
    } else if is_open && hazards.may_be_series {
        note(
            "neighbouring rows have similar targets; if they are in time order, pass --split time, and if they come in groups, --group",
        );
    }
    match (by_time.unwrap_or(is_open && hazards.is_series), &args.group) {
        (true, _) => (Protocol::Forward(args.folds), "time"),
        (false, group) => {
            (Protocol::CrossValidation(args.folds), if group.is_some() { "group" } else { "random" })
        }
    }
}

/// Compares each with the best, and puts that first if they may be `sorted`.
fn rank(results: &mut [Entrant], sorted: bool) {
    let merit = |result: &Entrant| match &result.evaluation.scores {
        Scores::Regress { model, .. } if model.r2.is_nan() => -model.rmse,
        scores => scores.merit(),
    };
    let order = |a: &Entrant, b: &Entrant| merit(b).total_cmp(&merit(a));
    if sorted {
        results.sort_by(order);
    }
    if let Some(best) = results
        .iter()
        .min_by(|a, b| order(a, b))
        .filter(|_| results.len() > 1)
        .map(|best| best.evaluation.clone())
    {
        results
            .iter_mut()
            .for_each(|result| result.within_noise = Some(result.evaluation.is_within_noise_of(&best)));
    }
}

fn method(args: &Args, Held { data, .. }: &Held, result: &Evaluation, split: &str) -> String {
    let (folds, rows) = (result.folds.len() / args.repeats, counted(data.len(), "row"));
    let method = match split {
        "test" => format!("trained on {rows}, scored on {}", grouped(result.rows)),
        "time" => format!(
            "scored in time order on the last {} of {rows}, in {}",
            grouped(result.rows),
            counted(folds, "part")
        ),
        "group" => {
            format!("{folds}-fold cross-validation on {rows} in {}", counted(data.group_count(), "group"))
        }
        _ => format!("{folds}-fold cross-validation on {rows}"),
    };
    if args.repeats > 1 { format!("{method}, {} times", args.repeats) } else { method }
}

fn score_model(path: &Path, args: &Args) -> Result<()> {
    let place = PlaceArgs {
        target: args.training.columns.target.clone(),
        ignore: args.training.columns.ignore.clone(),
    };
    let (model, mut source) = Source::with_model(path, &args.data, &args.training.read, &place)?;
    source.parser.layout.require_targets()?;
    source.parser.layout.weigh_by(&source.table, args.training.columns.weight.as_ref(), None)?;
    let positive = args.positive.asked().for_model(&model)?;
    let (mut scorer, mut overlap, mut repairs) =
        (Scorer::with_positive(&model, &positive), model.overlap(), Repairs::default());
    let mut sequence = model.sequence();
    source.for_each_record(|ParsedRow { inputs, targets, machine, weight, .. }, _| {
        let mut prediction = sequence.predict(machine, inputs)?;
        positive.apply(&model, &mut prediction);
        if !targets.iter().any(|target| target.is_missing()) {
            repairs += prediction.repairs;
            scorer.add_weighted(&model, &prediction, targets, weight)?;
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
        return print_json(&ModelScores { learner, rows, units, positive: positive.label, scores });
    }
    let heading = format!("{learner}, scored on {}: {}", counted(rows, "row"), counted(units, "unit"));
    print(tables::scores(vec![heading], &scores, scorer.positive(), &Default::default()))
}

#[derive(serde::Serialize)]
struct ModelScores {
    learner: &'static str,
    rows: u64,
    units: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    positive: Option<String>,
    #[serde(flatten)]
    scores: Scores,
}
