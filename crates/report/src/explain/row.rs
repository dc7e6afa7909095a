//! Why one row got its prediction.

use std::fmt;

use learner::Task;

use serde::Serialize;

use super::effects::Dependence;
use super::variation::Variations;
use super::wording::signed;
use super::{Place, Summary, largest};
use pipeline::text::{moment, number, percent, printable, rounded, shortened};
use pipeline::{Error, Model, Value};

/// A unit or an input with less than this share of the whole is not worth naming.
pub(super) const NEGLIGIBLE: f64 = 0.005;

/// Explains rows for one model.
pub struct Explainer<'a> {
    model: &'a Model,
    summary: Summary,
    variations: Variations<'a>,
    dependence: Dependence<'a>,
}

/// Why a row got its prediction. With several targets, shares and effects are those on the first.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Explanation {
    /// The label, the value, or a list of values.
    pub prediction: serde_json::Value,
    /// The label's probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// Above 1, the row is unlike any that was learnt.
    pub novelty: f64,
    /// The rules or units that had most say, the greatest first.
    pub units: Vec<UnitShare>,
    /// On a scorecard, how the points of those rules add up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<super::Points>,
    /// The inputs that had most effect, the greatest first.
    pub inputs: Vec<InputEffect>,
    #[serde(skip)]
    headline: String,
    #[serde(skip)]
    unit_noun: &'static str,
}

/// One rule's or unit's part in a prediction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UnitShare {
    /// Its number in the [`Summary`], from 1.
    pub number: usize,
    /// A rule's share of the firing. For another unit, its push on the prediction over the sum of
    /// the sizes of all units' pushes, which is negative if it pushed against the class, or down.
    /// Beside trees, that is multiplied by the Gaussians' weight.
    pub share: f64,
    /// The rule or unit in words.
    pub text: String,
    /// On a scorecard, how well the rule fits, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<f64>,
    /// On a scorecard, the points that it adds: its own times that fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<f64>,
}

/// One input's part in a prediction.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct InputEffect {
    /// The column's name.
    pub name: String,
    /// The row's cell.
    pub value: String,
    /// The answer less its mean over ordinary values of this input. For classes, the answer is the log odds
    /// of the predicted class against its nearest rival.
    pub effect: f64,
    /// That over the sum of the sizes of all inputs' effects.
    pub share: f64,
    /// Where the cell lies on the column's [`Effect`](super::Effect), if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
}

impl<'a> Explainer<'a> {
    /// Prepares to explain the model's predictions.
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        if model.network().is_recurrent() {
            return Err(Error::Recurrent(
                "its answer for a row cannot be explained by that row; `inspect` ranks its inputs",
            ));
        }
        let (summary, variations, dependence) = Summary::with_probes(model)?;
        Ok(Self { model, summary, variations, dependence })
    }

    /// Explains a row by up to `most` units and `most` inputs. It costs a few predictions an input, or with trees a dozen or more.
    pub fn explain(&self, inputs: &[Value<'_>], most: usize) -> Result<Explanation, Error> {
        let (model, prediction) = (self.model, self.model.predict(inputs)?);
        let (x, output) = (model.encode(inputs)?, prediction.class.unwrap_or(0));
        let (value, headline) = match (&prediction.label, &prediction.values[..]) {
            (Some(label), _) => {
                (label.to_string().into(), format!("{label} ({})", percent(prediction.probabilities[output])))
            }
            (None, values) => {
                let json = if let [value] = values { (*value).into() } else { values.into() };
                (json, super::wording::conclusion(model, values))
            }
        };
        let (units, points) = match self.summary.stated {
            Some(_) => super::stated::explain(model, &self.summary, &x, output, most)?,
            None => (self.units(&x, output, most)?, None),
        };
        Ok(Explanation {
            prediction: value,
            probability: prediction.probabilities.get(output).copied(),
            novelty: prediction.novelty,
            units,
            points,
            inputs: self.inputs(inputs, &x, output, most)?,
            headline,
            unit_noun: if self.summary.rules().is_empty() { "unit" } else { "rule" },
        })
    }

    fn units(&self, x: &[f64], output: usize, most: usize) -> Result<Vec<UnitShare>, Error> {
        let network = &self.summary.network;
        if network.order.is_empty() {
            return Ok(Vec::new());
        }
        let mut firings = vec![0.0; self.model.units()];
        self.model.network().firings(x, &mut firings)?;
        let push = |(unit, &position): (usize, &usize)| {
            let weights = network.weights(unit);
            // A unit that raises every class's score alike decides nothing.
            firings[position]
                * match self.model.task() {
                    _ if !self.summary.rules().is_empty() => 1.0,
                    Task::Classify => {
                        weights.get(output).unwrap_or(&0.0)
                            - weights.iter().sum::<f64>() / weights.len().max(1) as f64
                    }
                    Task::Regress => weights[0].clamp(-1e300, 1e300),
                }
        };
        let pushes: Vec<_> = network.order.iter().enumerate().map(push).collect();
        let total: f64 = pushes.iter().map(|push| push.abs()).sum();
        let leaders = largest(pushes.iter().map(|push| push.abs()), most).into_iter();
        let say = self.summary.mix.map_or(1.0, |mix| mix.weight);
        let share = |unit: usize| UnitShare {
            number: unit + 1,
            share: say * pushes[unit] / total,
            text: self.summary.unit_text(unit, 4),
            fit: None,
            points: None,
        };
        Ok(leaders.filter(|&unit| say * pushes[unit].abs() > NEGLIGIBLE * total).map(share).collect())
    }

    fn inputs(
        &self,
        cells: &[Value<'_>],
        x: &[f64],
        output: usize,
        most: usize,
    ) -> Result<Vec<InputEffect>, Error> {
        let model = self.model;
        let floor = model.floors().first().copied().unwrap_or(f64::MIN);
        let answer = |outputs: &[f64]| match model.target_scales().first() {
            Some(scale) => (scale.spread * outputs[0]).max(floor - scale.centre).clamp(-1e300, 1e300),
            None => {
                let rivals =
                    outputs.iter().enumerate().filter(|&(class, _)| class != output).map(|(_, &score)| score);
                rivals.reduce(f64::max).map_or(0.0, |rival| model.sharpness() * (outputs[output] - rival))
            }
        };
        let mut outputs = vec![0.0; model.network().shape().outputs];
        model.blend().predict_batch(x, &mut outputs)?;
        let (own, mut effects) = (answer(&outputs), vec![0.0; cells.len()]);
        self.variations.around(x, |column, weights, varied| {
            let answers = varied.chunks(outputs.len().max(1)).map(answer);
            effects[column] = answers.zip(weights).map(|(answer, weight)| weight * (own - answer)).sum();
        })?;
        let total: f64 = effects.iter().map(|effect| effect.abs()).sum();
        let place = |column: usize| {
            let effect = self.summary.effects.iter().find(|effect| effect.column == column)?;
            Some(Place::new(&self.summary, &self.dependence, effect, cells[column], output))
        };
        let effect = |column: usize| {
            Ok(InputEffect {
                name: model.inputs()[column].name.clone(),
                value: match cells[column] {
                    Value::Written(_, text) | Value::Text(text) if !cells[column].is_missing() => {
                        text.to_owned()
                    }
                    Value::Number(value) if !value.is_nan() => rounded(value, value / 1e14),
                    Value::Time(time) if !time.is_nan() => {
                        moment(time, if time % 86_400.0 == 0.0 { 86_400.0 } else { 1.0 })
                    }
                    _ => "missing".into(),
                },
                effect: effects[column],
                share: effects[column] / total,
                place: place(column).transpose()?,
            })
        };
        let leaders = largest(effects.iter().map(|effect| effect.abs()), most).into_iter();
        leaders.filter(|&column| effects[column].abs() > NEGLIGIBLE * total).map(effect).collect()
    }
}

impl Explanation {
    /// A sum, with every figure to the same decimal place.
    fn write_points(&self, f: &mut fmt::Formatter<'_>, sum: &super::Points) -> fmt::Result {
        let largest = self
            .units
            .iter()
            .filter_map(|unit| unit.points)
            .map(f64::abs)
            .reduce(f64::max)
            .unwrap_or(sum.start.abs());
        let decimals =
            if largest > 0.0 { (2.0 - largest.log10().floor()).clamp(0.0, 20.0) as usize } else { 0 };
        let figure =
            |points: f64| if points.abs() < 1e15 { format!("{points:+.decimals$}") } else { signed(points) };
        let rule = |unit: &UnitShare| {
            let fit = unit
                .fit
                .filter(|&fit| fit < 1.0)
                .map_or(String::new(), |fit| format!("{} of ", percent(fit)));
            (unit.points.unwrap_or(0.0), format!("{fit}rule {}: {}", unit.number, unit.text))
        };
        let total = format!("in all, {}{}", if self.probability.is_some() { "for " } else { "the " }, sum.of);
        let lines: Vec<_> = [(sum.start, "to start".into())]
            .into_iter()
            .chain(self.units.iter().map(rule))
            .chain([(sum.total, total)])
            .collect();
        let width = lines.iter().map(|(points, _)| figure(*points).len()).max().unwrap_or(0);
        lines.iter().try_for_each(|(points, words)| {
            writeln!(f, "  {:>width$}  {}", figure(*points), printable(words))
        })
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", printable(&self.headline))?;
        if self.novelty > 1.0 {
            writeln!(f, "  This row is unlike any that was learnt (novelty {}).", number(self.novelty))?;
        }
        if let Some(points) = &self.points {
            self.write_points(f, points)?;
        }
        for UnitShare { number, share, text, .. } in self.units.iter().filter(|_| self.points.is_none()) {
            let share = if *share == 0.0 {
                "and".into()
            } else {
                format!("{}{}", if *share < 0.0 { "-" } else { "" }, percent(share.abs()))
            };
            writeln!(f, "  {share:>4} {} {number}: {}", self.unit_noun, printable(text))?;
        }
        let effect = |InputEffect { name, value, effect, share, .. }: &InputEffect| {
            let effect = match self.probability {
                Some(_) => {
                    format!("{} {}", percent(share.abs()), if *share < 0.0 { "against" } else { "for" })
                }
                None => signed(*effect),
            };
            format!("{name} = {} ({effect})", shortened(value, 40))
        };
        match self.inputs.iter().map(effect).collect::<Vec<_>>().join(", ") {
            inputs if inputs.is_empty() => writeln!(f, "  No one input decided it."),
            inputs => writeln!(f, "  Inputs: {}", printable(&inputs)),
        }?;
        let mut places = self.inputs.iter().filter_map(|input| input.place.as_ref());
        places.try_for_each(|place| writeln!(f, "    {}", printable(&place.text)))
    }
}
