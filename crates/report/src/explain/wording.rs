//! Conditions, conclusions and units in words. Names are as the user wrote them, control characters and all.

use learner::{Task, best_class};

use super::{Condition, Layer, Reading, Rule, Summary, Term, largest};
use pipeline::Model;
use pipeline::text::{number, percent, rounded};

/// A centre reads as "high" or "low" within a deviation of the range's end, kept between these shares of the range.
const EDGE: (f64, f64) = (0.05, 0.25);

/// A rule that covers less than this has too few rows in the sample for a score.
const FEW: f64 = 0.004;

/// Where the cosine and the sine of each cycle peak, and then where each is least.
const SEASONS: [[&str; 4]; 3] = [
    ["midnight", "06:00", "noon", "18:00"],
    ["early Thursday", "Friday evening", "Sunday noon", "Tuesday morning"],
    ["New Year", "early April", "early July", "early October"],
];

pub(super) fn condition(condition: &Condition, term: &Term) -> String {
    let &Condition { centre, deviation, half_interval, .. } = condition;
    let (name, (low, high)) = (&term.input, term.range);
    let show = |value: f64| term.show(value, deviation);
    let edge = (deviation / (high - low)).clamp(EDGE.0, EDGE.1);
    let side = match (centre - low) / (high - low) {
        position if position <= edge => Some((false, low)),
        position if position >= 1.0 - edge => Some((true, high)),
        _ => None,
    };
    // Weak means that the worst value learnt fits nearly as well as the best: as if within one deviation.
    let misfit = |value: f64| ((value - centre) / deviation).powi(2);
    let best =
        if term.two_valued { misfit(low).min(misfit(high)) } else { misfit(centre.max(low).min(high)) };
    let weakly = if misfit(low).max(misfit(high)) - best < 1.0 { " (weakly)" } else { "" };
    let bell = || {
        let width = match term.reading {
            Reading::Time if deviation >= 86_400.0 => format!("{} days", number(deviation / 86_400.0)),
            Reading::Time => format!("{} hours", number(deviation / 3600.0)),
            _ => rounded(deviation, deviation / 5.0),
        };
        if half_interval > 0.0 {
            // Enough digits to tell the ends apart, within reason.
            let end = |sign: f64| {
                term.show(
                    centre + sign * half_interval,
                    (5.0 * half_interval).max(deviation / 100.0).min(deviation),
                )
            };
            format!("about [{}, {}] (±{width})", end(-1.0), end(1.0))
        } else {
            format!("about {} (±{width})", show(centre))
        }
    };
    let upper = centre > low.midpoint(high);
    match (&term.reading, side) {
        (Reading::Level { level }, _) => {
            format!("{name} is {}{level}{weakly}", if upper { "" } else { "not " })
        }
        (Reading::Either { levels }, _) => format!("{name} is {}{weakly}", levels[usize::from(upper)]),
        _ if half_interval > 0.0 => format!("{} is {}", term.name, bell()),
        _ if term.two_valued => {
            format!("{name} is {}{weakly}", rounded(if upper { high } else { low }, (high - low) / 1e6))
        }
        (Reading::Sine { cycle } | Reading::Cosine { cycle }, Some((upper, _))) => {
            let quarter =
                usize::from(matches!(term.reading, Reading::Sine { .. })) + if upper { 0 } else { 2 };
            format!("{name} is around {}{weakly}", SEASONS[*cycle as usize][quarter])
        }
        (reading, Some((upper, end))) => {
            let words = match reading {
                Reading::Time => [("early", "after"), ("late", "before")],
                _ => [("low", "above"), ("high", "below")],
            };
            let (word, towards) = words[usize::from(upper)];
            // The fit falls from its best on the data as far as a bell's does in one deviation.
            let outside = if upper { centre - end } else { end - centre }.max(0.0);
            let fading = centre + outside.hypot(deviation) * if upper { -1.0 } else { 1.0 };
            match weakly {
                "" => format!("{name} is {word} (fading {towards} {})", show(fading)),
                _ => format!("{name} is {word}{weakly}"),
            }
        }
        (_, None) => format!("{} is {}{weakly}", term.name, bell()),
    }
}

/// A class, with its rivals if the weights are shares and it has under nine tenths; or the targets' values.
pub(super) fn conclusion(model: &Model, weights: &[f64]) -> String {
    if model.task() == Task::Regress {
        let values = model.targets().iter().zip(model.target_scales()).zip(weights);
        let values = values
            .map(|((name, scale), &value)| format!("{name} is {}", rounded(value, scale.spread / 20.0)));
        return values.collect::<Vec<_>>().join(", ");
    }
    let label = |class: usize| model.labels().get(class).map_or("", |label| label);
    let shares =
        weights.iter().all(|&weight| weight >= 0.0) && (weights.iter().sum::<f64>() - 1.0).abs() < 1e-6;
    match largest(weights.iter().copied(), 3)[..] {
        [] => "no class".into(),
        [best, ..] if !shares || weights[best] >= 0.9 => label(best).into(),
        ref leaders => {
            let leaders = leaders.iter().filter(|&&class| class == leaders[0] || weights[class] >= 0.05);
            let leaders = leaders.map(|&class| format!("{} ({})", label(class), percent(weights[class])));
            leaders.collect::<Vec<_>>().join(" or ")
        }
    }
}

impl Rule {
    /// Its first `most` conditions in words, and a count of any others.
    pub(crate) fn clauses(&self, most: usize) -> Vec<String> {
        let shown =
            if self.conditions.len() <= most.saturating_add(1) { self.conditions.len() } else { most };
        let mut clauses: Vec<_> =
            self.conditions[..shown].iter().map(|condition| condition.text.clone()).collect();
        match self.conditions.len() - shown {
            0 if shown == 0 => clauses.push("anything".into()),
            0 => {}
            rest => clauses.push(format!("{rest} weaker conditions")),
        }
        clauses
    }

    /// Its coverage and precision.
    pub(crate) fn record(&self) -> String {
        match (self.precision, self.rmse) {
            _ if self.coverage < FEW => "seldom fits a row best".into(),
            (Some(precision), _) => {
                format!("covers {}, right {}", percent(self.coverage), percent(precision))
            }
            (_, Some(rmse)) => {
                format!(
                    "covers {}, off by {}",
                    percent(self.coverage),
                    rounded(rmse, (rmse / 10.0).max(self.weights[0].abs() / 1e12))
                )
            }
            _ => format!("covers {}", percent(self.coverage)),
        }
    }
}

impl Summary {
    /// The unit at that position in a line, by its `most` telling terms.
    pub fn unit_text(&self, unit: usize, most: usize) -> String {
        let weights = self.network.weights(unit);
        let label = best_class(weights).and_then(|class| self.labels.get(class)).map_or("", |label| label);
        let effect = match self.task {
            Task::Classify => format!("favours {label}"),
            Task::Regress => format!("adds {} to {}", number(weights[0]), self.targets[0]),
        };
        let listed = |sizes: Vec<f64>, joint: &str, show: &dyn Fn(usize) -> String| {
            let count = sizes.iter().filter(|&&size| size > 0.0).count();
            let mut terms: Vec<_> = largest(sizes, most.min(count)).into_iter().map(show).collect();
            terms.extend((count > most).then(|| "…".to_owned()));
            terms.join(joint)
        };
        match &self.network.layer {
            Layer::None => String::new(),
            Layer::Rules { rules } => {
                format!("IF {} THEN {}", rules[unit].clauses(most).join(" AND "), rules[unit].conclusion)
            }
            Layer::Gaussians { gaussians, .. } => {
                let centre = &gaussians[unit].centre;
                // The terms that matter and in which the centre is unusual. Of a category, only its own level.
                let size = |(term, &value): (&Term, &f64)| match term.reading {
                    Reading::Level { .. } if value < 0.5 => 0.0,
                    _ => self.inputs[term.column].importance * (0.5 + term.rescale(value).abs()) + 1e-300,
                };
                let place = listed(self.terms.iter().zip(centre).map(size).collect(), ", ", &|at| {
                    let term = &self.terms[at];
                    match &term.reading {
                        Reading::Level { level } => format!("{} {level}", term.input),
                        Reading::Either { levels } => {
                            format!("{} {}", term.input, levels[usize::from(centre[at] > 0.0)])
                        }
                        _ => format!("{} {}", term.name, term.show(centre[at], term.scale / 2.0)),
                    }
                });
                format!("{effect} near {place}")
            }
            Layer::Neurons { neurons, .. } => {
                let links = &neurons[unit].term_weights;
                let sizes = self.terms.iter().zip(links).map(|(term, weight)| (weight * term.scale).abs());
                let sum = listed(sizes.collect(), " ", &|at| {
                    format!("{} × {}", signed(links[at]), self.terms[at].name)
                });
                if sum.is_empty() {
                    format!("{effect}, whatever the inputs")
                } else {
                    format!("{effect} where {sum} is high")
                }
            }
        }
    }

    /// The linear part of one output, by its `most` telling terms: each coefficient and its term's name.
    pub(crate) fn linear_terms(&self, output: usize, most: usize) -> Vec<(String, String)> {
        let slopes =
            self.terms.iter().zip(&self.network.coefficients[output]).filter(|(_, slope)| **slope != 0.0);
        let slopes: Vec<_> = slopes.collect();
        let sizes = slopes.iter().map(|(term, slope)| (*slope * term.scale * term.deviation).abs());
        let mut lines = vec![(signed(self.network.intercept[output]), String::new())];
        lines.extend(
            largest(sizes, most)
                .into_iter()
                .map(|at| (signed(*slopes[at].1), format!("× {}", slopes[at].0.name))),
        );
        lines.extend(
            (slopes.len() > most).then(|| ("+".into(), format!("{} smaller terms", slopes.len() - most))),
        );
        lines
    }

    /// The name of an output.
    pub(crate) fn output_name(&self, output: usize) -> String {
        match self.task {
            Task::Classify => format!("score of {}", self.labels.get(output).map_or("", |label| label)),
            Task::Regress => self.targets[output].clone(),
        }
    }
}

/// A number that always shows its sign.
pub(super) fn signed(value: f64) -> String {
    format!("{}{}", if value < 0.0 { "" } else { "+" }, number(value))
}
