//! Finding one tree's cuts, best first, from histograms (Ke et al. 2017).

use core::cell::Cell;
use core::ops::Range;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use linalg_core::{parallel, vectorised};

use super::bundle::{Bundle, MOST_COMBINATIONS};
use super::features::Column;
use super::forest::{Cut, MOST_DEPTH, MOST_LEAVES};

/// A row's g in the upper half and its h in the lower, in fixed point, so that one addition sums both.
type Pair = i64;

/// Each half's sum over all rows stays within this.
const FULL_SCALE: f64 = (1 << 30) as f64;

/// A leaf with fewer rows is not cut.
const FEWEST_ROWS: usize = 4;

/// A leaf with fewer rows is counted feature by feature.
const FEWEST_TO_BUNDLE: usize = 64;

/// Fewer bins than this are counted before another thread could help.
const FEWEST_TO_SHARE: usize = 24_000;

/// Room for a search, which is kept from one to the next.
pub(super) struct Search<'a> {
    columns: &'a [Column],
    /// The number of bins in each column.
    sizes: Vec<usize>,
    bundles: Vec<Bundle>,
    /// What is counted in a large leaf: the offers that are in no bundle, and the bundles, each with the offer of each member.
    alone: Vec<usize>,
    bundled: Vec<(usize, Vec<(usize, usize)>)>,
    pairs: Vec<Pair>,
    /// What 1 stands for in each half of a pair.
    units: [f32; 2],
    /// The features on offer, and where each one's bins start in a histogram. The last start is the end.
    offered: Vec<usize>,
    starts: Vec<usize>,
    /// The rows in the search, leaf by leaf.
    pub rows: Vec<u32>,
    spare: Vec<u32>,
    histograms: Vec<Vec<Pair>>,
    running: Vec<Pair>,
    gains: Vec<f32>,
}

#[derive(Clone)]
struct Leaf {
    rows: Range<usize>,
    depth: usize,
    /// The best cut that it has, and its gain.
    gain: f32,
    feature: usize,
    bin: u8,
}

impl<'a> Search<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        let sizes: Vec<_> = columns
            .iter()
            .map(|column| usize::from(column.bins.iter().copied().max().unwrap_or(0)) + 1)
            .collect();
        Self {
            bundles: Bundle::all(columns, &sizes),
            sizes,
            alone: Vec::new(),
            bundled: Vec::new(),
            columns,
            pairs: Vec::new(),
            units: [0.0; 2],
            offered: Vec::new(),
            starts: Vec::new(),
            rows: Vec::new(),
            spare: Vec::new(),
            histograms: vec![Vec::new(); MOST_LEAVES],
            running: Vec::new(),
            gains: Vec::new(),
        }
    }

    /// Takes the rows' derivatives, given bounds on `Σ |g|` and `Σ h`.
    pub fn take(&mut self, g: &[f64], h: &[f64], bounds: [f64; 2]) {
        let [g_scale, h_scale] = bounds.map(|bound| FULL_SCALE / bound);
        self.units = bounds.map(|bound| (bound / FULL_SCALE) as f32);
        self.pairs.resize(g.len(), 0);
        // Adding this leaves a number's rounded value in its low bits, which a cast would not do in vectors.
        const ROUND: f64 = 1.5 * (1_u64 << 52) as f64;
        let pairs = &mut self.pairs;
        vectorised(
            #[inline(always)]
            || {
                for (pair, (g, h)) in pairs.iter_mut().zip(g.iter().zip(h)) {
                    *pair = ((g * g_scale + ROUND).to_bits() << 32
                        | (h * h_scale + ROUND).to_bits() & 0xffff_ffff) as Pair;
                }
            },
        );
    }

    /// Up to `most` cuts of [`Search::rows`], on the `offered` features in ascending order, that each gain more than `price`:
    ///
    /// ```text
    /// gain = (Σ g φ)² / (Σ h φ² + λ)        φ = [in the parent] · ([on the right] − H_right / H_parent)
    /// ```
    pub fn grow(&mut self, offered: &[usize], ridge: f64, price: f64, most: usize) -> Vec<Cut> {
        offered.clone_into(&mut self.offered);
        self.starts.clear();
        self.starts.extend([0].into_iter().chain(offered.iter().scan(0, |end, &feature| {
            *end += self.sizes[feature];
            Some(*end)
        })));
        self.plan();
        self.spare.resize(self.rows.len(), 0);
        self.count(0, 0..self.rows.len());
        let (mut leaves, mut cuts) = (vec![self.best_cut(0, 0..self.rows.len(), 0, ridge)], Vec::new());
        let most = most.min(MOST_LEAVES - 1);

        while cuts.len() < most {
            let best = (0..leaves.len())
                .reduce(|best, leaf| if leaves[leaf].gain > leaves[best].gain { leaf } else { best });
            let Some(old) = best.filter(|&best| f64::from(leaves[best].gain) > price) else { break };
            let (Leaf { rows, depth, feature, bin, .. }, new) = (leaves[old].clone(), leaves.len());
            cuts.push(Cut { leaf: old as u8, feature: feature as u16, bin });
            leaves[old].gain = 0.0;
            leaves.push(leaves[old].clone());
            if depth + 1 < MOST_DEPTH && cuts.len() < most {
                let middle = self.part(rows.clone(), feature, bin);
                let (left, right) = (rows.start..middle, middle..rows.end);
                // Only the smaller side is counted. The other is what is left of the parent.
                self.count(new, if left.len() < right.len() { left.clone() } else { right.clone() });
                let (earlier, later) = self.histograms.split_at_mut(new);
                let (parent, smaller) = (&mut earlier[old], &mut later[0]);
                vectorised(
                    #[inline(always)]
                    || {
                        parent
                            .iter_mut()
                            .zip(&*smaller)
                            .for_each(|(rest, part)| *rest = rest.wrapping_sub(*part))
                    },
                );
                if left.len() < right.len() {
                    core::mem::swap(parent, smaller);
                }
                leaves[old] = self.best_cut(old, left, depth + 1, ridge);
                leaves[new] = self.best_cut(new, right, depth + 1, ridge);
            }
        }
        cuts
    }

    /// Moves those of the `rows` that are over `bin` behind the others, and returns where they begin.
    fn part(&mut self, rows: Range<usize>, feature: usize, bin: u8) -> usize {
        let (bins, start) = (&self.columns[feature].bins, rows.start);
        let (rows, mut left, mut right) = (&mut self.rows[rows], 0, 0);
        for at in 0..rows.len() {
            let row = rows[at];
            let is_over = bins[row as usize] > bin;
            (rows[left], self.spare[right]) = (row, row);
            (left, right) = (left + usize::from(!is_over), right + usize::from(is_over));
        }
        rows[left..].copy_from_slice(&self.spare[..right]);
        start + left
    }

    /// Finds the bundles that hold more than one offer.
    fn plan(&mut self) {
        let offers = |bundle: &Bundle| {
            Vec::from_iter(bundle.members.iter().enumerate().filter_map(|(member, (feature, _))| {
                Some((member, self.offered.binary_search(feature).ok()?))
            }))
        };
        self.bundled =
            self.bundles.iter().map(offers).enumerate().filter(|(_, offers)| offers.len() > 1).collect();
        let mut is_alone = vec![true; self.offered.len()];
        self.bundled.iter().flat_map(|(_, offers)| offers).for_each(|&(_, offer)| is_alone[offer] = false);
        self.alone = (0..is_alone.len()).filter(|&offer| is_alone[offer]).collect();
    }

    /// Fills a leaf's histogram from its `rows`.
    fn count(&mut self, leaf: usize, rows: Range<usize>) {
        let (mut histogram, rows) = (core::mem::take(&mut self.histograms[leaf]), &self.rows[rows]);
        self.share_out(&mut histogram, rows, parallel::threads());
        self.histograms[leaf] = histogram;
    }

    /// The sums are whole numbers, so they do not depend on how the rows are shared among `threads`.
    fn share_out(&self, histogram: &mut Vec<Pair>, rows: &[u32], threads: usize) {
        if threads < 2 || rows.len() * self.offered.len() < FEWEST_TO_SHARE {
            return self.count_into(histogram, rows);
        }
        let ((first, second), mut other) = (rows.split_at(rows.len() / 2), Vec::new());
        parallel::join(
            true,
            || self.share_out(histogram, first, threads / 2),
            || self.share_out(&mut other, second, threads / 2),
        );
        histogram.iter_mut().zip(other).for_each(|(sum, part)| *sum = sum.wrapping_add(part));
    }

    fn count_into(&self, histogram: &mut Vec<Pair>, rows: &[u32]) {
        let pairs = &self.pairs[..];
        let (end, bundled) = (
            self.starts[self.offered.len()],
            if rows.len() < FEWEST_TO_BUNDLE { &[] } else { &self.bundled[..] },
        );
        let start_of = |bundle: usize| end + bundle * MOST_COMBINATIONS;
        histogram.clear();
        // With room for any byte beyond each start, a bin needs no check.
        histogram.resize(start_of(bundled.len()) + 256, 0);
        let cells = Cell::from_mut(&mut histogram[..]).as_slice_of_cells();
        let alone = if bundled.is_empty() { self.offered.len() } else { self.alone.len() };
        let column = |at: usize| match at.checked_sub(alone) {
            Some(bundle) => (&self.bundles[bundled[bundle].0].codes[..], &cells[start_of(bundle)..]),
            None => {
                let offer = if bundled.is_empty() { at } else { self.alone[at] };
                (&self.columns[self.offered[offer]].bins[..], &cells[self.starts[offer]..])
            }
        };
        let (all, whole) = (alone + bundled.len(), (alone + bundled.len()) / 4 * 4);
        (0..whole)
            .step_by(4)
            .for_each(|at| add_rows::<4>(core::array::from_fn(|lane| column(at + lane)), rows, pairs));
        match all - whole {
            0 => {}
            1 => add_rows([column(whole)], rows, pairs),
            2 => add_rows([whole, whole + 1].map(column), rows, pairs),
            _ => add_rows([whole, whole + 1, whole + 2].map(column), rows, pairs),
        }
        for (at, (bundle, offers)) in bundled.iter().enumerate() {
            for &(member, offer) in offers {
                for (&bin, sum) in self.bundles[*bundle].members[member].1.iter().zip(&cells[start_of(at)..])
                {
                    let cell = &cells[self.starts[offer] + usize::from(bin)];
                    cell.set(cell.get().wrapping_add(sum.get()));
                }
            }
        }
        histogram.truncate(end);
    }

    fn best_cut(&mut self, leaf: usize, rows: Range<usize>, depth: usize, ridge: f64) -> Leaf {
        let Self { histograms, starts, running, gains, units: [g_unit, h_unit], .. } = self;
        let (end, ridge) = (starts[starts.len() - 1], ridge as f32);
        let histogram = &histograms[leaf][..end];
        if rows.len() < FEWEST_ROWS || end == 0 {
            return Leaf { rows, depth, gain: 0.0, feature: 0, bin: 0 };
        }
        running.resize(end, 0);
        gains.resize(end, 0.0);
        for span in starts.windows(2).map(|ends| ends[0]..ends[1]) {
            running[span.clone()].iter_mut().zip(&histogram[span]).fold(0, |sum: Pair, (running, &pair)| {
                *running = sum.wrapping_add(pair);
                *running
            });
        }
        let (g_unit, h_unit) = (*g_unit, *h_unit);
        let (at, gain) = vectorised(
            #[inline(always)]
            || {
                let halves = |pair: Pair| ((pair >> 32) as i32 as f32 * g_unit, pair as i32 as f32 * h_unit);
                let (g_all, h_all) = halves(running[end - 1]);
                let inverse = h_all.max(f32::MIN_POSITIVE).recip();
                let (mean, mut top) = (g_all * inverse, 0);
                for (gain, &pair) in gains.iter_mut().zip(&*running) {
                    let (g, h) = halves(pair);
                    *gain = (g - h * mean).powi(2) / ((h * (h_all - h) * inverse).abs() + ridge);
                    // Numbers that are not negative are in the order of their bits, whose maximum is vectorised.
                    top = top.max(gain.to_bits());
                }
                let has_top =
                    |gains: &[f32]| gains.iter().fold(false, |any, gain| any | (gain.to_bits() == top));
                let block = 32 * gains.chunks(32).position(has_top).unwrap_or(0);
                (
                    block + gains[block..].iter().position(|gain| gain.to_bits() == top).unwrap_or(0),
                    f32::from_bits(top),
                )
            },
        );
        let offer = starts.partition_point(|&start| start <= at) - 1;
        // The cut goes in the middle of any bins that are empty here.
        let empty = histogram[at + 1..starts[offer + 1]].iter().take_while(|&&pair| pair == 0).count();
        let bin = (at + empty / 2 - starts[offer]) as u8;
        Leaf {
            rows,
            depth,
            gain: if gain.is_finite() { gain } else { 0.0 },
            feature: self.offered[offer],
            bin,
        }
    }
}

/// Several columns at once, so that an addition seldom waits for one to the same bin.
#[inline(always)]
fn add_rows<const N: usize>(columns: [(&[u8], &[Cell<Pair>]); N], rows: &[u32], pairs: &[Pair]) {
    let columns = columns.map(|(bins, cells)| (&bins[..pairs.len()], &cells[..256]));
    for &row in rows {
        let pair = pairs[row as usize];
        for (bins, cells) in columns {
            let cell = &cells[usize::from(bins[row as usize])];
            cell.set(cell.get().wrapping_add(pair));
        }
    }
}
