//! The curves, factors and cuts of `gain-trees`.

use pipeline::tree::gain::{
    Curve, Cut, Ensemble, Factor, Feature, Grouping, Link, Loss, REACH_STEP, TREND_REACH, bin_among,
};

use super::Cells;
use crate::graph::{FAR, Forest, Fork, Vector, each, single, starts};
use crate::{Error, refuse};

/// Stands for the key of a blank level.
const BLANK: f64 = -FAR / 2.0;

/// The values or probabilities, and [`Ensemble::beyond_reach`].
pub fn outputs(trees: &Ensemble, cells: &Cells<'_>) -> Result<(Vector, Vector), Error> {
    super::detail::check_curves(trees, cells)?;
    let width = trees.additive.base.len();
    let (curves, factors) =
        (Curves::of(&trees.additive.curves, cells), Factors::of(&trees.additive.factors, cells)?);
    let (trends, beyond_reach) = curves.trends(width);
    let scores = curves.scores(width)
        + trends
        + factors.scores(width)
        + cuts(trees, &curves, &factors)
        + each(&trees.additive.base, |&base| base.into());
    let outputs = match &trees.loss {
        Loss::Classes { pinned } => Vector::join([each(0..usize::from(*pinned), |_| 0.0), scores]).softmax(),
        Loss::Values(links) => {
            Vector::join(links.iter().enumerate().map(|(at, &link)| match (link, scores.pick([at])) {
                (Link::Identity { origin, unit }, score) => score * unit + origin,
                (Link::Log { origin, unit, ceiling, .. }, score) => {
                    score.clamp(-30.0, ceiling).exp() * ((score - ceiling).max(0.0) + 1.0) * unit + origin
                }
            }))
        }
    };
    Ok((outputs, beyond_reach))
}

struct Curves<'a> {
    all: &'a [Curve],
    origins: Vec<f64>,
    /// Each one's knots, less its origin.
    knots: Vec<Vec<f64>>,
    /// Each one's number, and that kept within its knots.
    numbers: Vector,
    within: Vector,
}

impl<'a> Curves<'a> {
    fn of(all: &'a [Curve], cells: &Cells<'_>) -> Self {
        let wanted = Vec::from_iter(all.iter().map(|curve| (curve.input, curve.measure.into())));
        let origins = Vec::from_iter(wanted.iter().map(|&wanted| cells.origin(wanted)));
        let knots: Vec<Vec<_>> = all
            .iter()
            .zip(&origins)
            .map(|(curve, origin)| curve.knots.iter().map(|knot| knot - origin).collect())
            .collect();
        let numbers = cells
            .readings(&wanted)
            .or_if_blank(each(all.iter().zip(&knots), |(curve, knots)| knots[curve.blank]));
        let within =
            numbers.clamp(each(&knots, |knots| knots[0]), each(&knots, |knots| knots[knots.len() - 1]));
        Self { all, origins, knots, numbers, within }
    }

    fn scores(&self, width: usize) -> Vector {
        let Self { knots, within, .. } = self;
        let reached = within.search(knots).min(each(knots, |knots| knots.len() as f64 - 1.0));
        let above = reached + each(starts(knots.iter().map(Vec::len)), |start| start as f64);
        let below = &above - 1.0;
        let [low, high] = [&below, &above].map(|knot| knot.look_up(knots.concat()));
        let share = (within - &low) / (high - &low).max(f64::from(f32::MIN_POSITIVE));
        let values = Vec::from_iter(self.all.iter().flat_map(|curve| curve.values.iter().copied()));
        below.mix(1.0 - share.clone(), width, values.clone()) + above.mix(share, width, values)
    }

    /// What the trends add, and how far the row is beyond their reach.
    fn trends(&self, width: usize) -> (Vector, Vector) {
        let trending = Vec::from_iter((0..self.all.len()).filter(|&at| !self.all[at].trends.is_empty()));
        let beyond = self.numbers.pick(trending.clone()) - self.within.pick(trending.clone());
        let spans = (beyond.abs()
            / each(&trending, |&at| self.knots[at][self.knots[at].len() - 1] - self.knots[at][0]))
        .min(TREND_REACH);
        let end = beyond.at_least(0.0) + each(0..trending.len(), |at| 2.0 * at as f64);
        let reach = end.look_up(
            trending.iter().flat_map(|&at| self.all[at].reach).map(|steps| f64::from(steps) * REACH_STEP),
        );
        (
            end.mix(&spans, width, self.all.iter().flat_map(|curve| curve.trends.iter().copied()).collect()),
            (spans - reach).largest(),
        )
    }
}

struct Factors<'a> {
    all: &'a [Factor],
    /// Each one's row among those of all, which are the pooled cells and then the keys in order.
    rows: Vector,
    starts: Vec<usize>,
}

fn slots(factor: &Factor) -> impl Iterator<Item = usize> {
    [0].into_iter().chain(factor.slots.iter().map(|&(_, slot)| slot as usize))
}

impl<'a> Factors<'a> {
    fn of(all: &'a [Factor], cells: &Cells<'_>) -> Result<Self, Error> {
        let keys = |factor: &Factor| {
            let key = |&(key, _): &(i64, u32)| match factor.grouping {
                Grouping::Level if key < 0 => BLANK,
                Grouping::Code => key as f64 - cells.origins[factor.input],
                _ => key as f64,
            };
            let keys = Vec::from_iter([-FAR].into_iter().chain(factor.slots.iter().map(key)));
            match keys.is_sorted_by(|&a, &b| single(a) < single(b)) {
                true => Ok(keys),
                false => refuse(format!(
                    "`{}` holds codes too long for a float to tell apart; train with it as a category",
                    cells.model.inputs()[factor.input].name
                )),
            }
        };
        let keys = all.iter().map(keys).collect::<Result<Vec<_>, _>>()?;
        let (own, starts) =
            (cells.read(all.iter().map(|factor| factor.input)), starts(keys.iter().map(Vec::len)));
        let key = each(all, |factor| (factor.grouping == Grouping::Blank).into())
            .choose(own.is_blank(), own.or_if_blank(BLANK).max(BLANK));
        let first = each(&starts, |&start| start as f64);
        let row = key.search(&keys) - 1.0 + &first;
        Ok(Self { all, rows: row.look_up(keys.concat()).equals(key).choose(row, first), starts })
    }

    fn scores(&self, width: usize) -> Vector {
        let values = self
            .all
            .iter()
            .flat_map(|factor| slots(factor).flat_map(|slot| &factor.values[slot * width..][..width]));
        self.rows.mix(1.0, width, values.copied().collect())
    }
}

fn cuts(trees: &Ensemble, curves: &Curves<'_>, factors: &Factors<'_>) -> Vector {
    // A feature's bins are numbered anew, by the cuts that ask for it.
    let mut asked = vec![Vec::new(); trees.features.len()];
    trees
        .forest
        .trees()
        .flat_map(|(cuts, _)| cuts)
        .for_each(|cut| asked[usize::from(cut.feature)].push(cut.bin));
    for bins in &mut asked {
        bins.sort_unstable();
        bins.dedup();
    }
    let renumbered = |feature: usize, bin: u8| asked[feature].partition_point(|&own| own < bin);
    let edges = |feature: usize, knots: &[f64], origin: f64| {
        let edge = |&bin: &u8| match knots.get(usize::from(bin)..usize::from(bin) + 2) {
            Some(pair) => {
                Cells::threshold(origin, pair[0].midpoint(pair[1]), |value| bin_among(knots, value) > bin)
            }
            None => FAR,
        };
        Vec::from_iter(asked[feature].iter().map(edge))
    };
    let (mut knots, mut contrasts, mut groups) = (Vec::new(), Vec::new(), Vec::new());
    let mut sorts = Vec::new();
    for (at, feature) in trees.features.iter().enumerate() {
        sorts.push(match *feature {
            Feature::Knot { curve } => {
                knots.push((curve, edges(at, &curves.all[curve].knots, curves.origins[curve])));
                (0, knots.len() - 1)
            }
            Feature::Contrast { curves: [a, b], ratio, ref knots } => {
                contrasts.push((
                    [a, b],
                    ratio,
                    edges(at, knots, curves.origins[a] - ratio * curves.origins[b]),
                ));
                (1, contrasts.len() - 1)
            }
            Feature::Group { factor, ref bins } => {
                let bin = |slot: usize| renumbered(at, *bins.get(slot).unwrap_or(&bins[0])) as f64;
                groups.push((factor, Vec::from_iter(slots(&factors.all[factor]).map(bin))));
                (2, groups.len() - 1)
            }
        });
    }
    let [a, b] = [0, 1].map(|side| curves.within.pick(contrasts.iter().map(|contrast| contrast.0[side])));
    let shifts = starts(groups.iter().map(|group| group.1.len())).into_iter().zip(&groups);
    let rows = factors.rows.pick(groups.iter().map(|group| group.0))
        + each(shifts, |(start, group)| start as f64 - factors.starts[group.0] as f64);
    let bins = [
        curves
            .within
            .pick(knots.iter().map(|knot| knot.0))
            .search(&Vec::from_iter(knots.into_iter().map(|knot| knot.1))),
        (a - b * each(&contrasts, |contrast| contrast.1))
            .search(&Vec::from_iter(contrasts.into_iter().map(|contrast| contrast.2))),
        rows.look_up(groups.into_iter().flat_map(|group| group.1)),
    ];
    let firsts = starts(bins.iter().map(|bins| bins.width));

    let (mut forest, width) = (Forest::default(), trees.additive.base.len());
    let fork = |cut: Cut| {
        let (feature, (sort, place)) = (usize::from(cut.feature), sorts[usize::from(cut.feature)]);
        Fork { place: firsts[sort] + place, bin: renumbered(feature, cut.bin), first: 0 }
    };
    for (cuts, values) in trees.forest.trees() {
        forest.sizes.push(cuts.len());
        add_under(&mut forest, cuts, (0, 0), &fork, &|leaf| &values[leaf * width..][..width]);
    }
    Vector::join(bins).walk(forest, width)
}

/// Adds what becomes of a `leaf`, once so many of the `cuts` are `made`.
fn add_under<'a>(
    forest: &mut Forest,
    cuts: &[Cut],
    (leaf, made): (usize, usize),
    fork: &dyn Fn(Cut) -> Fork,
    scores: &dyn Fn(usize) -> &'a [f32],
) {
    let Some(cut) = (made..cuts.len()).find(|&cut| usize::from(cuts[cut].leaf) == leaf) else {
        return forest.leaves.extend(scores(leaf));
    };
    let at = forest.forks.len();
    forest.forks.push(fork(cuts[cut]));
    add_under(forest, cuts, (leaf, cut + 1), fork, scores);
    forest.forks[at].first = forest.forks.len() - at - 1;
    add_under(forest, cuts, (cut + 1, cut + 1), fork, scores);
}
