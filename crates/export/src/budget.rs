//! The best model that fits a device's flash.

use pipeline::evaluation::{self, Dataset, Protocol, Study};
use pipeline::{Model, Options, registry};

use crate::{Error, compiled_size};

/// What is tried in place of the default learner. One is passed over only for a later one that is clearly better.
const LEARNERS: [&str; 6] = ["auto", "gain-rbf", "gain-trees", "mlp", "scorecard", "linear"];
/// A learner is shrunk by the first of these settings that it has.
const COUNTS: [&str; 6] = ["max_rules", "max_conditions", "max_units", "nodes", "units", "trees"];
/// The search runs from all of a learner's own size down to this share, and halves that span, as a logarithm, so many times.
const LEAST_SHARE: f64 = 1.0 / 256.0;
const HALVINGS: usize = 7;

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
pub fn train_within(
    data: &Dataset,
    options: &Options,
    bytes: usize,
    progress: impl Fn(&str),
) -> Result<Model, BudgetError> {
    let is_free = options.learner == registry::DEFAULT && options.settings.is_empty();
    let (mut fitting, mut smallest) = (Vec::new(), usize::MAX);
    for learner in if is_free { LEARNERS.to_vec() } else { vec![&*options.learner] } {
        progress(learner);
        match shrink(data, Options { learner: learner.into(), ..options.clone() }, bytes) {
            Ok((model, own)) if own == *options => return Ok(model),
            Ok(found) => fitting.push(found),
            Err(BudgetError::TooLarge(least)) => smallest = smallest.min(least),
            Err(error) if !is_free || learner == registry::DEFAULT => return Err(error),
            Err(_) => {}
        }
    }
    let (models, candidates): (Vec<_>, Vec<_>) = fitting.into_iter().unzip();
    let mut chosen = 0;
    if models.len() > 1 {
        progress("each on held-out rows");
        let is_series = evaluation::Hazards::of(data, options)?.is_series;
        let protocol = if is_series { Protocol::Forward(5) } else { Protocol::CrossValidation(5) };
        let results = Study { threads: options.threads, ..Study::new(protocol) }.run(
            data,
            &candidates,
            |_| (),
            |_| Ok(()),
        )?;
        let best = results.iter().flatten().max_by(|a, b| a.scores.merit().total_cmp(&b.scores.merit()));
        let is_good = |result: &Result<evaluation::Evaluation, _>| {
            result.iter().zip(best).any(|(own, best)| own.is_within_noise_of(best))
        };
        chosen = results.iter().position(is_good).unwrap_or(0);
    }
    models.into_iter().nth(chosen).ok_or(BudgetError::TooLarge(smallest))
}

/// The largest model of one learner that fits, with the options that gave it.
fn shrink(data: &Dataset, options: Options, bytes: usize) -> Result<(Model, Options), BudgetError> {
    let train = |options: Options| {
        let model = evaluation::train(data, 0..data.len(), options.clone())?;
        // Units are worth more than the cluster means that measure novelty.
        let model = if compiled_size(&model)? > bytes { model.without_clusters() } else { model };
        Ok::<_, BudgetError>((compiled_size(&model)?, model, options))
    };
    let (size, whole, _) = train(options.clone())?;
    if size <= bytes {
        return Ok((whole, options));
    }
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
    let (mut best, mut low, mut high) = (with_share(LEAST_SHARE)?, LEAST_SHARE, 1.0);
    if best.0 > bytes {
        return Err(BudgetError::TooLarge(best.0.min(size)));
    }
    for _ in 0..HALVINGS {
        let share = f64::sqrt(low * high);
        match with_share(share)? {
            trial if trial.0 <= bytes => (best, low) = (trial, share),
            _ => high = share,
        }
    }
    Ok((best.1, best.2))
}
