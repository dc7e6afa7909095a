//! Conditions and conclusions in words. Names are as the user wrote them, control characters and all.

use learner::Task;

use super::{Measure, Reading, Term, largest};
use pipeline::Model;
use pipeline::text::{moment, number, percent, rounded};

/// A centre reads as "high" or "low" within a deviation of the range's end, kept between these shares of the range.
const EDGE: (f64, f64) = (0.05, 0.25);

/// Where the cosine and the sine of each cycle peak, and then where each is least.
const SEASONS: [[&str; 4]; 3] = [
    ["midnight", "06:00", "noon", "18:00"],
    ["early Thursday", "Friday evening", "Sunday noon", "Tuesday morning"],
    ["New Year", "early April", "early July", "early October"],
];

pub(super) fn condition(term: &Term, centre: f64, deviation: f64, half_interval: f64) -> String {
    let (name, [low, high]) = (&term.input, [term.range.0, term.range.1].map(|cell| term.value(cell)));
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
            _ => {
                let stretched = deviation * term.stretch(centre);
                rounded(stretched, stretched / 5.0)
            }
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

/// The name of what is read from a column.
pub(crate) fn measured(input: &str, measure: Measure) -> String {
    match measure {
        Measure::Value => input.to_owned(),
        Measure::Weekday => format!("{input} (weekday)"),
        Measure::TimeOfDay => format!("{input} (time of day)"),
        Measure::DayOfYear => format!("{input} (day of year)"),
    }
}

/// A value of a measure, as exactly as something of size `step` calls for.
pub(super) fn point(value: f64, measure: Measure, is_time: bool, step: f64) -> String {
    const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    let clock = |seconds: f64, format: &str| {
        let time = jiff::Timestamp::from_second(seconds.round() as i64);
        time.map_or_else(|_| number(value), |time| time.strftime(format).to_string())
    };
    match measure {
        Measure::Value if is_time => moment(value, step),
        Measure::Value => rounded(value, step),
        Measure::Weekday => WEEKDAYS[(value.round() as usize).min(WEEKDAYS.len() - 1)].to_owned(),
        Measure::TimeOfDay => clock(value, "%H:%M"),
        Measure::DayOfYear => clock(value * 86_400.0, "%-d %b"),
    }
}

/// A number that always shows its sign.
pub(super) fn signed(value: f64) -> String {
    format!("{}{}", if value < 0.0 { "" } else { "+" }, number(value))
}
