//! What a model keeps of the remembered rows, in place of the rows themselves.

use learner::{Error, Hidden, Reader, Task, Writer, best_class};
use metacog::rows::Rows;
use serde::Serialize;

use crate::columns::encoder::Encoder;
use crate::columns::schema::Schema;
use crate::model::novelty::{Clusters, FINE, TYPICAL};

/// The most checksums in a model of format 1.
const MARKS: usize = 64;

/// How a rule fared on the rows where it fired most strongly.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Support {
    /// The share of all rows that these were.
    pub coverage: f64,
    /// The share of them that had the rule's own class or, for regression, the RMSE of its own
    /// value in the first target's units. It is 0 if there were none.
    pub score: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Profile {
    pub clusters: Clusters,
    /// More of them, if the table is long and narrow enough.
    fine: Option<Clusters>,
    /// In a model of format 1, a number's place in its range counts towards novelty even within that range.
    ranks_by_range: bool,
    pub support: Vec<Support>,
    /// In a model of format 1, checksums of a few encoded rows, in ascending order.
    marks: Vec<usize>,
}

impl Profile {
    pub fn of(rows: &Rows, encoder: &Encoder, network: &dyn learner::Model) -> Result<Self, Error> {
        let mut xs = Vec::new();
        for (at, row) in rows.iter().enumerate() {
            encoder.encode(row, &mut xs);
            xs.truncate((at + 1) * encoder.width());
        }
        let clusters = Clusters::fit(&xs, encoder.width(), TYPICAL);
        let fine = Some(Clusters::fit(&xs, encoder.width(), FINE));
        Ok(Self {
            fine: fine.filter(|fine| 2 * fine.means().count() > 3 * clusters.means().count()),
            clusters,
            ranks_by_range: false,
            support: support(rows, &xs, encoder, network)?,
            marks: Vec::new(),
        })
    }

    /// That of a row with these scaled inputs, whose most extreme number lies so far `beyond` the middle of its range.
    pub fn novelty(&self, x: &[f64], beyond: f64) -> f64 {
        let own = self.finest().novelty(x);
        if beyond > 1.0 || self.ranks_by_range || own == 0.0 { own.max(beyond) } else { own }
    }

    pub fn finest(&self) -> &Clusters {
        self.fine.as_ref().unwrap_or(&self.clusters)
    }

    /// Leaves novelty to the columns' ranges.
    pub fn ignore_clusters(&mut self) {
        (self.fine, self.clusters.radius) = (None, 0.0);
    }

    pub fn marks(&self) -> usize {
        self.marks.len()
    }

    pub fn recognise(&self, encoded: &[f64]) -> Option<usize> {
        self.marks.binary_search(&checksum(encoded)).ok()
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.clusters.save(to);
        self.fine.iter().for_each(|fine| fine.save(&mut to.section("fine")));
        to.flag("ranks_by_range", self.ranks_by_range);
        to.reals(
            "support",
            &self.support.iter().flat_map(|rule| [rule.coverage, rule.score]).collect::<Vec<_>>(),
        );
        to.count("mark_count", self.marks.len());
        to.counts("marks", self.marks.iter().copied());
    }

    pub fn load(from: &Reader<'_>, width: usize, units: usize) -> Result<Self, Error> {
        let support = from.all_reals("support")?;
        from.ensure("support", support.is_empty() || support.len() == 2 * units, "has the wrong length")?;
        Ok(Self {
            clusters: Clusters::load(from, width)?,
            fine: from.has("fine.means").then(|| Clusters::load(&from.section("fine"), width)).transpose()?,
            ranks_by_range: from.flag("ranks_by_range")?,
            support: support.chunks(2).map(|pair| Support { coverage: pair[0], score: pair[1] }).collect(),
            marks: from.counts("marks", from.count("mark_count", MARKS)?, usize::MAX)?,
        })
    }
}

fn checksum(values: &[f64]) -> usize {
    crc32fast::hash(&values.iter().flat_map(|&value| (value as f32).to_le_bytes()).collect::<Vec<_>>())
        as usize
}

fn support(
    rows: &Rows,
    xs: &[f64],
    encoder: &Encoder,
    network: &dyn learner::Model,
) -> Result<Vec<Support>, Error> {
    let Some(Hidden::Rules(rules)) = (!encoder.gives_cells).then(|| network.describe().hidden) else {
        return Ok(Vec::new());
    };
    let (mut firings, mut sums) = (vec![0.0; rules.len()], vec![(0.0_f64, 0.0); rules.len()]);
    for (row, x) in rows.iter().zip(xs.chunks(encoder.width())) {
        network.firings(x, &mut firings)?;
        let Some(winner) = best_class(&firings) else { break };
        let weights = &rules[winner].weights;
        sums[winner].0 += 1.0;
        sums[winner].1 += match encoder.targets.first() {
            None => f64::from(best_class(weights) == Some(Schema::class(row))),
            Some(scale) => (scale.undo(weights[0]) - row[encoder.codes.len()]).abs().min(1e100).powi(2),
        };
    }
    let support = |(wins, sum): (f64, f64)| {
        let mean = sum / wins.max(1.0);
        let score = if encoder.task == Task::Classify { mean } else { mean.sqrt() };
        Support { coverage: wins / rows.len().max(1) as f64, score }
    };
    Ok(sums.into_iter().map(support).collect())
}
