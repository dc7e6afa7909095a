//! Rounds of boosting, in which a cut is admitted only if its gain pays a price.

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Random, Task};
use linalg_core::kernels::dot;
use linalg_core::{parallel, vectorised};

use super::features::Column;
use super::forest::{Cut, Forest, MOST_LEAVES};
use super::loss::{Residuals, sum};
use super::search::Search;

/// The most rounds, and the most running that admit nothing.
const MOST_ROUNDS: usize = 400;
const MOST_EMPTY_ROUNDS: usize = 20;

/// It also stops when this many rounds have not lowered the error on the rows held out, if there are this many of those.
const PATIENCE: usize = 70;
const FEWEST_TO_STOP: usize = 15;

/// The most rows, and the shares of the rows and of the features, that a search sees.
const MOST_SEARCHED: f64 = 30_000.0;
const ROW_SHARE: f64 = 0.75;
const FEATURE_SHARE: f64 = 0.65;

/// With fewer scores in all, a round is over before another thread could help.
const FEWEST_TO_SHARE: usize = 20_000;

/// A cut must gain this many times what noise would, while none of the loss has gone. The price falls with the loss.
const PRICE: f64 = 8.5;
/// A search goes on to cuts that gain this share of the price, since one may lead to a better one.
const SEARCH_DISCOUNT: f64 = 0.75;

/// λ, in units of h. A row's h is 1 for a value, and at most a quarter for a class.
const VALUE_RIDGE: f64 = 4.0;
const CLASS_RIDGE: f64 = 0.5;

/// The share of each Newton step that is taken at so many rows, and at most. More rows afford longer steps, and
/// more scores share the rounds, so it grows as these powers of each.
const RATE: (f64, f64) = (0.06, 5000.0);
const HIGHEST_RATE: f64 = 0.5;
const RATE_POWERS: [f64; 2] = [0.4, 0.25];

pub(super) fn ridge(task: Task) -> f64 {
    if task == Task::Classify { CLASS_RIDGE } else { VALUE_RIDGE }
}

fn rate(rows: usize, width: usize) -> f64 {
    (RATE.0 * (rows as f64 / RATE.1).powf(RATE_POWERS[0]) * (width as f64).powf(RATE_POWERS[1]))
        .min(HIGHEST_RATE)
}

/// How large the forest may be, and how dear a cut.
#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    /// About its size in a model file.
    pub bytes: usize,
    pub leaves: usize,
    pub cuts: usize,
    pub price: f64,
}

pub(super) struct Boosted {
    pub forest: Forest,
    /// What rounds with no cut added to each score.
    pub constants: Vec<f64>,
    /// `Σ h` for each weight of the forest.
    pub curvatures: Vec<f32>,
}

/// `Σ g`, `Σ h` and `Σ g²` for each leaf.
type Sums = [[f64; 4]; MOST_LEAVES];

/// Boosts from the present scores. Only the first `searched` rows have a say in where the cuts go; the others are
/// held out of that, and the `shadow` weighs the same cuts without them. `first_squares` is each score's `Σ g²` under a constant.
pub(super) fn boost(
    [residuals, shadow]: [&mut Residuals; 2],
    columns: &[Column],
    searched: usize,
    first_squares: &[f64],
    budget: Budget,
    random: &mut Random,
) -> Boosted {
    let (rows, width) = (residuals.rows, residuals.width);
    let (ridge, rate) = (ridge(residuals.loss.task()), rate(rows, width));
    let share = ROW_SHARE.min(MOST_SEARCHED / searched as f64);
    let offers = ((FEATURE_SHARE * columns.len() as f64).ceil() as usize).max(3).min(columns.len());
    let lots: Vec<_> = (0..2 * searched).map(|_| (random.unit() < share) as u8).collect();
    let mut boosted =
        Boosted { forest: Forest::default(), constants: vec![0.0; width], curvatures: Vec::new() };
    let (mut search, mut features, mut leaves) =
        (Search::new(columns), Vec::from_iter(0..columns.len()), vec![0; rows]);
    let (mut bytes, mut empty_rounds) = (0, 0);
    let mut best = (f64::MAX, 0);
    let is_large = rows * width >= FEWEST_TO_SHARE;
    residuals.refresh();
    shadow.refresh();
    for round in 0..MOST_ROUNDS {
        let room = budget
            .cuts
            .saturating_sub(boosted.forest.cuts())
            .min(budget.leaves.saturating_sub(boosted.forest.leaves() + 1));
        if room == 0 || bytes >= budget.bytes || empty_rounds == MOST_EMPTY_ROUNDS {
            break;
        }
        let unseen: f64 = shadow.g.chunks(rows).map(|g| dot(&g[searched..], &g[searched..])).sum();
        best = if unseen < best.0 { (unseen, round) } else { best };
        if rows - searched >= FEWEST_TO_STOP && round - best.1 >= PATIENCE {
            break;
        }
        let squares: Vec<_> = residuals.g.chunks(rows).map(|g| dot(g, g) + 1e-20).collect();
        let weights: Vec<_> = residuals.h.chunks(rows).map(sum).collect();
        let price = |score: usize| budget.price * PRICE * (squares[score] / first_squares[score]).min(1.0);
        let variance = |score: usize| squares[score] / weights[score];

        let leader = draw(&squares, random);
        let (g, h, _) = residuals.of(leader);
        let (mut picked, lots) =
            (core::mem::take(&mut search.rows), &lots[random.below(searched)..][..searched]);
        let bounds = [(squares[leader] * rows as f64).sqrt(), weights[leader]];
        parallel::join(
            is_large,
            || search.take(&g[..searched], &h[..searched], bounds),
            || pick(lots, &mut picked),
        );
        search.rows = picked;
        random.shuffle(&mut features);
        features[..offers].sort_unstable();
        let discount = SEARCH_DISCOUNT * search.rows.len() as f64 / rows as f64;
        let cuts = search.grow(
            &features[..offers],
            ridge,
            (discount * price(leader)).max(1e-6) * variance(leader),
            room,
        );

        route(columns, &cuts, &mut leaves);
        let (mut values, mut curvatures, mut is_kept) = (Vec::new(), Vec::new(), [false; MOST_LEAVES]);
        let test = |score: usize, longest: f64| Test {
            price: price(score),
            floor: ridge * variance(score),
            ridge,
            rate,
            longest,
        };
        let move_shadow = || {
            for score in 0..width {
                let (test, (g, h, scores)) = (test(score, shadow.longest_step(score)), shadow.of(score));
                let without =
                    test.values(&cuts, add_up(&leaves[..searched], g, h), &mut [false; MOST_LEAVES]).0;
                add_values(&without, &leaves, scores);
            }
            shadow.refresh();
        };
        let move_scores = || {
            for score in 0..width {
                let (test, (g, h, scores)) =
                    (test(score, residuals.longest_step(score)), residuals.of(score));
                let sums = add_up(&leaves, g, h);
                let (with, weighted) = test.values(&cuts, sums, &mut is_kept);
                add_values(&with, &leaves, scores);
                bytes += weighted * if width > 1 { 2 } else { 1 };
                values.push(with);
                curvatures.push(sums.map(|sums| sums[1]));
            }
            residuals.refresh();
        };
        parallel::join(is_large, move_scores, move_shadow);
        let kept = boosted.keep(&cuts, &is_kept, &values, &curvatures);
        (bytes, empty_rounds) =
            (bytes + size_of::<[u8; 3]>() * kept, if kept == 0 { empty_rounds + 1 } else { 0 });
    }
    boosted
}

/// A score, with a chance in proportion to the root of its `squares`.
fn draw(squares: &[f64], random: &mut Random) -> usize {
    let mut left = random.unit() * squares.iter().map(|square| square.sqrt()).sum::<f64>();
    let is_drawn = |square: &f64| {
        left -= square.sqrt();
        left < 0.0
    };
    squares.iter().position(is_drawn).unwrap_or(0)
}

/// The rows whose lot is 1.
fn pick(lots: &[u8], rows: &mut Vec<u32>) {
    rows.resize(lots.len(), 0);
    let count = (0..).zip(lots).fold(0, |count, (row, &lot)| {
        rows[count] = row;
        count + usize::from(lot)
    });
    rows.truncate(count);
}

/// Finds each row's leaf.
fn route(columns: &[Column], cuts: &[Cut], leaves: &mut [u8]) {
    /// Rows whose leaves stay in the cache from one cut to the next.
    const BLOCK: usize = 8192;
    parallel::map(leaves.chunks_mut(BLOCK).enumerate(), |(block, leaves)| {
        leaves.fill(0);
        vectorised(
            #[inline(always)]
            || {
                for (new, &Cut { leaf: old, feature, bin }) in (1..).zip(cuts) {
                    for (leaf, &own) in
                        leaves.iter_mut().zip(&columns[usize::from(feature)].bins[block * BLOCK..])
                    {
                        *leaf = if (*leaf == old) & (own > bin) { new } else { *leaf };
                    }
                }
            },
        )
    });
}

fn add_up(leaves: &[u8], g: &[f64], h: &[f64]) -> Sums {
    let mut sums = [[0.0; 4]; MOST_LEAVES];
    vectorised(
        #[inline(always)]
        || {
            for ((&leaf, &g), &h) in leaves.iter().zip(g).zip(h) {
                let (sums, terms) = (&mut sums[usize::from(leaf)], [g, h, g * g, 0.0]);
                *sums = core::array::from_fn(|at| sums[at] + terms[at]);
            }
        },
    );
    sums
}

fn add_values(values: &[f64; MOST_LEAVES], leaves: &[u8], scores: &mut [f64]) {
    scores.iter_mut().zip(leaves).for_each(|(score, &leaf)| *score += values[usize::from(leaf)]);
}

/// How one score's cuts are admitted and weighted.
struct Test {
    price: f64,
    floor: f64,
    ridge: f64,
    rate: f64,
    longest: f64,
}

impl Test {
    /// The value of each leaf, and the number of cuts admitted. It marks those, and the cuts above them, as kept.
    ///
    /// ```text
    /// admit if (Σ g φ)² > price · (Σ (g φ)² + λ v)        weight = rate · Σ g φ / (Σ h φ² + λ)
    /// ```
    fn values(
        &self,
        cuts: &[Cut],
        mut sums: Sums,
        is_kept: &mut [bool; MOST_LEAVES],
    ) -> ([f64; MOST_LEAVES], usize) {
        let step = |g: f64, h: f64| self.rate * (g / (h + self.ridge)).clamp(-self.longest, self.longest);
        let (mut weights, mut is_live, mut admitted) = ([(0.0, 0.0); MOST_LEAVES], [false; MOST_LEAVES], 0);
        for (new, cut) in cuts.iter().enumerate().map(|(at, cut)| (at + 1, cut)).rev() {
            let old = usize::from(cut.leaf);
            let ([g_left, h_left, squares_left, _], [g_right, h_right, squares_right, _]) =
                (sums[old], sums[new]);
            let right = h_right / (h_left + h_right).max(f64::MIN_POSITIVE);
            let g = (1.0 - right) * g_right - right * g_left;
            let pays = g * g
                > self.price
                    * ((1.0 - right).powi(2) * squares_right + right * right * squares_left + self.floor);
            if pays {
                (weights[new], admitted) = ((step(g, right * h_left), right), admitted + 1);
            }
            is_live[old] |= pays | is_live[new];
            is_kept[new] |= is_live[old];
            sums[old] = core::array::from_fn(|at| sums[old][at] + sums[new][at]);
        }
        let mut values = [step(sums[0][0], sums[0][1]); MOST_LEAVES];
        for (new, cut) in (1..).zip(cuts) {
            let (old, (weight, right)) = (usize::from(cut.leaf), weights[new]);
            (values[old], values[new]) = (values[old] - weight * right, values[old] + weight * (1.0 - right));
        }
        (values, admitted)
    }
}

impl Boosted {
    /// Adds a tree of the cuts that are kept, and returns their number. `values` and `curvatures` are by score and then by leaf.
    fn keep(
        &mut self,
        cuts: &[Cut],
        is_kept: &[bool],
        values: &[[f64; MOST_LEAVES]],
        curvatures: &[[f64; MOST_LEAVES]],
    ) -> usize {
        // The leaf that each has become, and the first of those that became each.
        let (mut renumbered, mut firsts, mut kept) = (vec![0], vec![0], Vec::new());
        for (new, cut) in (1..).zip(cuts) {
            let leaf = renumbered[usize::from(cut.leaf)];
            if is_kept[new] {
                kept.push(Cut { leaf, ..*cut });
                firsts.push(new);
            }
            renumbered.push(if is_kept[new] { kept.len() as u8 } else { leaf });
        }
        if kept.is_empty() {
            self.constants.iter_mut().zip(values).for_each(|(constant, values)| *constant += values[0]);
            return 0;
        }
        self.forest.push(
            &kept,
            firsts.iter().flat_map(|&leaf| values.iter().map(move |values| values[leaf] as f32)),
        );
        let start = self.curvatures.len();
        self.curvatures.resize(self.forest.values.len(), 0.0);
        for (old, &leaf) in renumbered.iter().enumerate() {
            let sums = &mut self.curvatures[start + usize::from(leaf) * values.len()..];
            sums.iter_mut().zip(curvatures).for_each(|(sum, curvatures)| *sum += curvatures[old] as f32);
        }
        kept.len()
    }
}
