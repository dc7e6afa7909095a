//! The stored form of an ensemble.
//!
//! Its structure is one list of small whole numbers. A model's weights are whole numbers of steps, each less a
//! neighbour's and with runs of 0 shortened, so that most take a byte or less. Knots are round, and so shortest as text.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, MAX_CLASSES, Reader, Shape, Task, Writer};

use super::additive::{Additive, Curve, Factor, Grouping, Measure};
use super::ensemble::Ensemble;
use super::forest::{Cut, Feature, Forest, MOST_FEATURES, MOST_LEAVES};
use super::loss::{Link, Loss};

/// The step of the logarithm of a spread.
pub(super) const NOISE_STEP: f32 = 1.0 / 64.0;

/// The most steps in a weight: as many as single precision holds exactly.
const MOST_STEPS: i64 = 1 << 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    /// For a model, whose weights have been rounded.
    Steps,
    /// For a learner.
    Singles,
}

/// A weight in steps.
pub(super) fn whole(weight: f32, step: f32) -> i64 {
    ((weight / step).round() as i64).clamp(-MOST_STEPS, MOST_STEPS)
}

fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// What is being written.
#[derive(Default)]
struct Lists {
    structure: Vec<u64>,
    numbers: Vec<String>,
    weights: Vec<f64>,
    differences: Vec<i64>,
}

impl Lists {
    fn counts(&mut self, counts: impl IntoIterator<Item = usize>) {
        self.structure.extend(counts.into_iter().map(|count| count as u64));
    }

    fn numbers(&mut self, numbers: &[f64]) {
        self.counts([numbers.len()]);
        let shortest =
            |number: &f64| [number.to_string(), format!("{number:e}")].into_iter().min_by_key(String::len);
        self.numbers.extend(numbers.iter().filter_map(shortest));
    }

    /// Each group of scores is stored less that of its `neighbour`, which comes before it.
    fn weights(&mut self, weights: &[f32], steps: &[f32], neighbour: impl Fn(usize) -> Option<usize>) {
        self.weights.extend(weights.iter().map(|&weight| f64::from(weight)));
        let whole = |group: usize, score: usize| whole(weights[group * steps.len() + score], steps[score]);
        let places = (0..weights.len()).map(|at| (at / steps.len(), at % steps.len()));
        self.differences.extend(places.map(|(group, score)| {
            whole(group, score) - neighbour(group).map_or(0, |other| whole(other, score))
        }));
    }

    fn additive(&mut self, additive: &Additive, steps: &[f32]) {
        self.weights(&additive.base, steps, |_| None);
        self.counts([additive.curves.len(), additive.factors.len()]);
        for Curve { input, measure, knots, blank, values, trends, reach } in &additive.curves {
            self.numbers(knots);
            self.counts([
                *input,
                *measure as usize,
                *blank,
                usize::from(!trends.is_empty()),
                reach[0].into(),
                reach[1].into(),
            ]);
            self.weights(values, steps, |knot| knot.checked_sub(1));
            self.weights(trends, steps, |_| None);
        }
        for Factor { input, grouping, slots, values } in &additive.factors {
            self.counts([*input, *grouping as usize, slots.len()]);
            slots.iter().fold((0, 0), |(last_key, last_slot), &(key, slot)| {
                self.structure.extend([key - last_key, i64::from(slot) - last_slot].map(zigzag));
                (key, slot.into())
            });
            self.weights(values, steps, |_| None);
        }
    }
}

impl Ensemble {
    pub(super) fn write(&self, to: &mut Writer<'_>, precision: Precision) {
        let mut lists = Lists::default();
        lists.counts([self.takes_blanks, self.loss == Loss::Classes { pinned: true }].map(usize::from));
        if let Loss::Values(links) = &self.loss {
            links.iter().for_each(|link| match *link {
                Link::Identity { origin, unit } => lists.numbers(&[origin, unit]),
                Link::Log { origin, unit, power, ceiling } => lists.numbers(&[origin, unit, power, ceiling]),
            });
        }
        lists.counts(self.steps.iter().map(|step| -step.log2() as usize));
        lists.additive(&self.additive, &self.steps);
        lists.additive(&self.noise, &vec![NOISE_STEP; self.noise.base.len()]);
        lists.counts([self.features.len()]);
        for feature in &self.features {
            match feature {
                Feature::Knot { curve } => lists.counts([0, *curve]),
                Feature::Group { factor, bins } => lists
                    .counts([1, *factor, bins.len()].into_iter().chain(bins.iter().map(|&bin| bin.into()))),
                Feature::Contrast { curves: [a, b], ratio, knots } => {
                    lists.counts([2, *a, *b]);
                    lists.numbers(&[*ratio]);
                    lists.numbers(knots);
                }
            }
        }
        lists.counts([self.forest.trees().count()]);
        for (cuts, values) in self.forest.trees() {
            lists.counts(
                [cuts.len()]
                    .into_iter()
                    .chain(cuts.iter().flat_map(|cut| [cut.leaf.into(), cut.feature.into(), cut.bin.into()])),
            );
            lists.weights(values, &self.steps, |leaf| Some(cuts[leaf.checked_sub(1)?].leaf.into()));
        }

        self.shape.save(&mut to.section("shape"));
        to.text("numbers", &lists.numbers.join(" "));
        let mut write = |name: &str, list: Vec<u64>| {
            to.count(&format!("{name}_length"), list.len());
            to.totals(name, list);
        };
        write("structure", lists.structure);
        if precision == Precision::Steps {
            let runs = lists.differences.chunk_by(|&a, &b| a == 0 && b == 0);
            write(
                "steps",
                runs.flat_map(|run| {
                    [zigzag(run[0])].into_iter().chain((run[0] == 0).then_some(run.len() as u64 - 1))
                })
                .collect(),
            );
        } else {
            to.singles("weights", &lists.weights);
        }
    }

    /// Reads what [`Model::save`](learner::Model::save) wrote.
    pub fn load(from: &Reader<'_>) -> Result<Self, Error> {
        let list = |name: &str| from.totals(name, from.count(&format!("{name}_length"), u32::MAX as usize)?);
        let numbers: Option<Vec<f64>> = from
            .text("numbers")?
            .split_whitespace()
            .map(|text| text.parse().ok().filter(|number: &f64| number.is_finite()))
            .collect();
        let mut source = Source {
            structure: list("structure")?.into_iter(),
            numbers: numbers.ok_or_else(|| from.damaged("numbers", "is not a list of numbers"))?.into_iter(),
            singles: from.has("weights").then(|| from.all_reals("weights")).transpose()?.map(Vec::into_iter),
            steps: if from.has("weights") { Vec::new() } else { list("steps")? }.into_iter(),
            zeros: 0,
            room: MOST_WEIGHTS,
        };
        source
            .ensemble(Shape::load(&from.section("shape"))?)
            .ok_or_else(|| from.damaged("structure", "does not describe trees"))
    }
}

/// More than any memory limit allows, which bounds what a run of zeros can make a loader allocate.
const MOST_WEIGHTS: usize = (learner::require::MAX_STATE_BYTES / 32) as usize;

/// What is being read. Each method gives `None` if the lists end early or cannot be right.
struct Source {
    structure: alloc::vec::IntoIter<u64>,
    numbers: alloc::vec::IntoIter<f64>,
    singles: Option<alloc::vec::IntoIter<f64>>,
    steps: alloc::vec::IntoIter<u64>,
    /// What is left of a run of zeros, and of [`MOST_WEIGHTS`].
    zeros: u64,
    room: usize,
}

impl Source {
    fn below(&mut self, end: usize) -> Option<usize> {
        usize::try_from(self.structure.next()?).ok().filter(|&count| count < end)
    }

    /// A number of things that each take an entry of the structure.
    fn length(&mut self) -> Option<usize> {
        self.below(self.structure.len() + 1)
    }

    fn numbers(&mut self) -> Option<Vec<f64>> {
        (0..self.below(self.numbers.len() + 1)?).map(|_| self.numbers.next()).collect()
    }

    fn knots(&mut self) -> Option<Vec<f64>> {
        let is_finite = |knots: &[f64]| (knots[knots.len() - 1] - knots[0]).is_finite();
        self.numbers().filter(|knots| {
            (2..=255).contains(&knots.len()) && knots.is_sorted_by(|a, b| a < b) && is_finite(knots)
        })
    }

    fn weights(
        &mut self,
        groups: usize,
        steps: &[f32],
        neighbour: impl Fn(usize) -> Option<usize>,
    ) -> Option<Vec<f32>> {
        let count = groups * steps.len();
        self.room = self.room.checked_sub(count)?;
        if let Some(singles) = &mut self.singles {
            return (0..count)
                .map(|_| singles.next().map(|weight| weight as f32).filter(|weight| weight.is_finite()))
                .collect();
        }
        let mut wholes: Vec<i64> = Vec::with_capacity(count);
        for (group, score) in (0..count).map(|at| (at / steps.len(), at % steps.len())) {
            let difference = if self.zeros > 0 { 0 } else { self.steps.next()? };
            self.zeros = if difference == 0 && self.zeros == 0 {
                self.steps.next()?
            } else {
                self.zeros.saturating_sub(1)
            };
            let whole = unzigzag(difference)
                + neighbour(group).map_or(0, |other| wholes[other * steps.len() + score]);
            wholes.push(Some(whole).filter(|whole| whole.abs() <= MOST_STEPS)?);
        }
        Some(wholes.into_iter().zip(steps.iter().cycle()).map(|(whole, step)| whole as f32 * step).collect())
    }

    fn additive(&mut self, inputs: usize, steps: &[f32]) -> Option<Additive> {
        let (base, curves, factors) = (self.weights(1, steps, |_| None)?, self.length()?, self.length()?);
        let curves = (0..curves).map(|_| self.curve(inputs, steps)).collect::<Option<_>>()?;
        Some(Additive {
            base,
            curves,
            factors: (0..factors).map(|_| self.factor(inputs, steps)).collect::<Option<_>>()?,
        })
    }

    fn curve(&mut self, inputs: usize, steps: &[f32]) -> Option<Curve> {
        let (knots, input, measure) =
            (self.knots()?, self.below(inputs)?, Measure::ALL[self.below(Measure::ALL.len())?]);
        let (blank, ends) = (self.below(knots.len())?, 2 * self.below(2)?);
        let reach = [self.below(256)? as u8, self.below(256)? as u8];
        let values = self.weights(knots.len(), steps, |knot| knot.checked_sub(1))?;
        Some(Curve {
            input,
            measure,
            knots,
            blank,
            values,
            reach,
            trends: self.weights(ends, steps, |_| None)?,
        })
    }

    fn factor(&mut self, inputs: usize, steps: &[f32]) -> Option<Factor> {
        let (input, grouping, count) =
            (self.below(inputs)?, Grouping::ALL[self.below(Grouping::ALL.len())?], self.length()?);
        let (mut key, mut slot) = (0_i64, 0_i64);
        let next = |_| {
            key = key.checked_add(unzigzag(self.structure.next()?))?;
            slot += unzigzag(self.structure.next()?);
            (1..=count as i64).contains(&slot).then_some((key, slot as u32))
        };
        let slots = (0..count)
            .map(next)
            .collect::<Option<Vec<_>>>()
            .filter(|slots| slots.is_sorted_by(|a, b| a.0 < b.0))?;
        Some(Factor { input, grouping, slots, values: self.weights(count + 1, steps, |_| None)? })
    }

    fn feature(&mut self, additive: &Additive) -> Option<Feature> {
        let curves = additive.curves.len();
        Some(match self.below(3)? {
            0 => Feature::Knot { curve: self.below(curves)? },
            1 => {
                let (factor, count) =
                    (self.below(additive.factors.len())?, self.length().filter(|&count| count > 0)?);
                Feature::Group {
                    factor,
                    bins: (0..count).map(|_| Some(self.below(255)? as u8)).collect::<Option<_>>()?,
                }
            }
            _ => Feature::Contrast {
                curves: [self.below(curves)?, self.below(curves)?],
                ratio: self.numbers()?.pop()?,
                knots: self.knots()?,
            },
        })
    }

    fn link(&mut self) -> Option<Link> {
        let numbers = self.numbers().filter(|numbers| numbers.iter().all(|number| number.abs() < 1e100))?;
        match numbers[..] {
            [origin, unit] if unit > 0.0 => Some(Link::Identity { origin, unit }),
            [origin, unit, power @ 0.0..=2.0, ceiling @ 0.0..=100.0] if unit > 0.0 => {
                Some(Link::Log { origin, unit, power, ceiling })
            }
            _ => None,
        }
    }

    fn ensemble(&mut self, shape: Shape) -> Option<Ensemble> {
        let (takes_blanks, pinned) = (self.below(2)? == 1, self.below(2)? == 1);
        let (loss, targets) = match shape.task {
            Task::Classify => (Loss::Classes { pinned }, 0),
            Task::Regress => {
                (Loss::Values((0..shape.outputs).map(|_| self.link()).collect::<Option<_>>()?), shape.outputs)
            }
        };
        let steps = (0..loss.width(shape.outputs).min(MAX_CLASSES))
            .map(|_| Some(0.5_f32.powi(self.below(32)? as i32)));
        let steps: Vec<_> = steps.collect::<Option<_>>()?;
        let (additive, noise) = (
            self.additive(shape.inputs, &steps)?,
            self.additive(targets + shape.inputs, &vec![NOISE_STEP; targets])?,
        );
        let features: Vec<_> =
            (0..self.below(MOST_FEATURES + 1)?).map(|_| self.feature(&additive)).collect::<Option<_>>()?;
        let mut forest = Forest::default();
        for _ in 0..self.length()? {
            let count = self.below(MOST_LEAVES)?;
            let cut = |new| {
                Some(Cut {
                    leaf: self.below(new)? as u8,
                    feature: self.below(features.len())? as u16,
                    bin: self.below(256)? as u8,
                })
            };
            let cuts: Vec<_> = (1..=count).map(cut).collect::<Option<_>>()?;
            forest.push(
                &cuts,
                self.weights(count + 1, &steps, |leaf| Some(cuts[leaf.checked_sub(1)?].leaf.into()))?,
            );
        }
        Some(Ensemble {
            shape,
            takes_blanks,
            loss,
            additive,
            features,
            forest,
            noise,
            steps,
            scarce: Vec::new(),
        })
    }
}
