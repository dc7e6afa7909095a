//! The learners and settings that the flags ask to have scored.

use anyhow::{Result, ensure};
use seqcog::evaluation::{self, Evaluation};
use seqcog::registry::{self, Settings};
use seqcog::{Options, Task};

use super::Entrant;
use crate::args::setting_value;

const MOST_COMBINATIONS: usize = 1000;

pub struct Candidate {
    pub name: String,
    pub options: Options,
    learnt_from: Option<&'static str>,
    /// The settings that a grid varies.
    varied: Settings,
}

impl Candidate {
    pub fn is_recurrent(&self) -> bool {
        registry::find(&self.options.learner).is_ok_and(registry::Entry::is_recurrent)
    }
    pub fn entrant(&self, evaluation: Evaluation, split: &'static str) -> Entrant {
        let trained_rows =
            evaluation.folds.iter().map(|fold| fold.trained_rows).sum::<usize>() / evaluation.folds.len();
        let (name, settings) = (self.name.clone(), self.varied.clone());
        Entrant {
            name,
            learnt_from: self.learnt_from,
            settings,
            split,
            trained_rows,
            within_noise: None,
            evaluation,
        }
    }
}

pub fn is_all(learners: &str) -> bool {
    learners.trim().eq_ignore_ascii_case("all")
}

pub fn all(options: &Options, task: Task, has_rules: bool) -> Result<Vec<Candidate>> {
    let learners: Vec<_> = match is_all(&options.learner) {
        true => registry::all().filter(|entry| entry.tasks.contains(&task)).collect(),
        false => options.learner.split(',').map(registry::find).collect::<Result<_, _>>()?,
    };
    ensure!(!has_rules || learners.len() == 1, "--rules goes with one learner");
    let mut candidates: Vec<Candidate> = Vec::new();
    for point in grid(&options.settings)? {
        let settings = options.settings.clone().into_iter().chain(point.clone()).collect();
        for options in evaluation::candidates(&learners, &Options { settings, ..options.clone() }, task)? {
            let mut varied = point.clone();
            varied.retain(|name, _| options.settings.contains_key(name));
            let settings =
                varied.iter().map(|(name, value)| format!(" {name}={}", value.to_string().trim_matches('"')));
            let name = options.learner.clone() + &String::from_iter(settings);
            let ways = match has_rules {
                true => evaluation::with_and_without_rules(&options)
                    .map(|(source, options)| (Some(source), options))
                    .into(),
                false => vec![(None, options)],
            };
            for (learnt_from, options) in ways {
                let name = match learnt_from {
                    None => name.clone(),
                    Some("both") => format!("{name}: rules and data"),
                    Some(source) => format!("{name}: {source} alone"),
                };
                // A learner that lacks a setting is the same at each of its values.
                if candidates.iter().all(|known| known.name != name) {
                    candidates.push(Candidate { name, options, learnt_from, varied: varied.clone() });
                }
            }
        }
    }
    Ok(candidates)
}

/// Every combination of the values of the settings that have several.
fn grid(settings: &Settings) -> Result<Vec<Settings>> {
    let mut points = vec![Settings::new()];
    for (name, value) in settings.iter().filter(|(name, _)| *name != seqcog::GIVEN) {
        let Some(values) = value
            .as_str()
            .filter(|text| text.contains(','))
            .map(|text| Vec::from_iter(text.split(',').map(setting_value)))
        else {
            continue;
        };
        ensure!(
            points.len() * values.len() <= MOST_COMBINATIONS,
            "the values of --set make over {MOST_COMBINATIONS} combinations; give fewer"
        );
        let with = |point: &Settings, value: &serde_json::Value| {
            point.clone().into_iter().chain([(name.clone(), value.clone())]).collect()
        };
        points = points.iter().flat_map(|point| values.iter().map(|value| with(point, value))).collect();
    }
    Ok(points)
}
