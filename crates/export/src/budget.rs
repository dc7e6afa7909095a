//! The best model that fits a device's flash.

use pipeline::evaluation::{self, Dataset, Protocol, Study};
use pipeline::{Model, Options, registry};

use crate::{Error, compiled_size};

/// What is tried beside the default learner.
const RIVALS: [&str; 6] = ["gain-rbf", "gain-trees", "mgm-boost", "mlp", "scorecard", "linear"];
/// `mlp` does not choose its own size, so it starts large. It is fitted to at most so many rows.
const MLP_UNITS: usize = 64;
const MLP_ROWS: usize = 20_000;
/// A learner is shrunk by the first of these settings that it has.
const COUNTS: [&str; 6] = ["max_rules", "max_conditions", "max_units", "nodes", "units", "trees"];
/// The search runs from all of a learner's own size down to this share. It ends after so many trials, or once so much of the room is used.
const LEAST_SHARE: f64 = 1.0 / 256.0;
const TRIALS: usize = 7;
const FULL: f64 = 0.96;

/// Why no model was found.
#[derive(Debug, thiserror::Error)]
pub enum BudgetError {
    /// The rows or the options are at fault.
    #[error(transparent)]
    Training(#[from] pipeline::Error),
    /// The learner that was named cannot be exported.
    #[error(transparent)]
    Export(#[from] Error),
    /// The least that any model took.
    #[error(
        "the smallest model of these columns takes about {0} bytes; allow that many, or leave some columns out"
    )]
    TooLarge(usize),
}

/// Trains a model whose [C code](compiled_size) takes at most so many `bytes`.
///
/// It shrinks the learner in `options`. If that is the default and does not fit as it is, others are shrunk too, and
/// cross-validation chooses among them. `progress` is told the name of each learner that is tried.
/// The model comes with its [notes](pipeline::Trainer::take_notes).
pub fn train_within(
    data: &Dataset,
    options: &Options,
    bytes: usize,
    progress: impl Fn(&str),
) -> Result<(Model, Vec<String>), BudgetError> {
    let is_free = options.learner == registry::DEFAULT && options.settings.is_empty();
    let (mut fitting, mut smallest, mut refusal) = (Vec::new(), usize::MAX, None);
    let rivals = RIVALS.into_iter().filter(|_| is_free).map(|learner| rival(learner, options, data.len()));
    for candidate in [options.clone()].into_iter().chain(rivals) {
        progress(&candidate.learner);
        let is_asked_for = candidate == *options;
        match shrink(data, candidate, bytes) {
            Ok((model, own)) if own == *options => return Ok(model),
            Ok(found) => fitting.push(found),
            Err(BudgetError::TooLarge(least)) => smallest = smallest.min(least),
            Err(BudgetError::Export(error)) => refusal = refusal.or(Some(error)),
            Err(error) if is_asked_for => return Err(error),
            Err(_) => {}
        }
    }
    let (models, candidates): (Vec<_>, Vec<_>) = fitting.into_iter().unzip();
    let mut chosen = 0;
    if models.len() > 1 {
        progress("each on held-out rows");
        let is_series = evaluation::Hazards::of(data, options)?.is_series;
        let protocol = if is_series { Protocol::Forward(5) } else { Protocol::CrossValidation(5) };
        let results = Study { threads: pipeline::parallel::threads(), ..Study::new(protocol) }.run(
            data,
            &candidates,
            |_| (),
            |_| Ok(()),
        )?;
        let scored = results.iter().enumerate().filter_map(|(at, result)| Some((at, result.as_ref().ok()?)));
        let best = scored.max_by(|a, b| a.1.scores.merit().total_cmp(&b.1.scores.merit()));
        // The default is passed over only for one that is clearly better.
        let default = results[0].as_ref().ok().filter(|_| candidates[0].learner == registry::DEFAULT);
        chosen = best
            .filter(|best| !default.is_some_and(|own| own.is_within_noise_of(best.1)))
            .map_or(0, |best| best.0);
    }
    let error =
        refusal.filter(|_| smallest == usize::MAX).map_or(BudgetError::TooLarge(smallest), Into::into);
    models.into_iter().nth(chosen).ok_or(error)
}

fn rival(learner: &str, options: &Options, rows: usize) -> Options {
    let options = Options { learner: learner.into(), ..options.clone() };
    match learner {
        "mlp" => options.set("method", "bfgs").set("units", MLP_UNITS).set("memory", rows.min(MLP_ROWS)),
        _ => options,
    }
}

/// The largest model of one learner that fits, with the options that gave it.
fn shrink(
    data: &Dataset,
    options: Options,
    bytes: usize,
) -> Result<((Model, Vec<String>), Options), BudgetError> {
    let train = |options: Options| {
        let (model, notes) = evaluation::train_with_notes(data, 0..data.len(), options.clone())?;
        // Units are worth more than the cluster means that measure novelty.
        let model = if compiled_size(&model)? > bytes { model.without_clusters() } else { model };
        Ok::<_, BudgetError>((compiled_size(&model)?, (model, notes), options))
    };
    let (size, whole, _) = train(options.clone())?;
    if size <= bytes {
        return Ok((whole, options));
    }
    let (whole, _) = whole;
    let count = COUNTS.into_iter().find(|&name| whole.settings().contains_key(name));
    let Some(count) = count else { return Err(BudgetError::TooLarge(size)) };
    let most = whole
        .network()
        .theory()
        .filter(|_| count == "max_conditions")
        .map_or(whole.units(), |card| card.conditions());
    let with_share = |share: f64| {
        let fewer = options
            .clone()
            .set(count, ((share * most as f64) as usize).max(if count == "max_rules" { 2 } else { 1 }));
        // The cuts of `auto` are not among its units.
        train(if whole.learner().name == registry::DEFAULT {
            fewer.set("unit_price", share.powi(-2))
        } else {
            fewer
        })
    };
    let (mut best, mut low, mut high) = (with_share(LEAST_SHARE)?, LEAST_SHARE, (1.0, size));
    if best.0 > bytes {
        return Err(BudgetError::TooLarge(best.0.min(size)));
    }
    let aim = bytes as f64 * (1.0 + FULL) / 2.0;
    for trial in 0..TRIALS {
        if best.0 as f64 >= FULL * bytes as f64 {
            break;
        }
        // Most sizes are linear in the share. Halving its logarithm, by turns, finds the others.
        let share = match trial % 2 {
            0 => low + (high.0 - low) * (aim - best.0 as f64) / (high.1 - best.0) as f64,
            _ => f64::sqrt(low * high.0),
        };
        match with_share(share) {
            Ok(trial) if trial.0 <= bytes => (best, low) = (trial, share),
            Ok(trial) => high = (share, trial.0),
            Err(BudgetError::Export(_)) => high.0 = share,
            Err(error) => return Err(error),
        }
    }
    Ok((best.1, best.2))
}
