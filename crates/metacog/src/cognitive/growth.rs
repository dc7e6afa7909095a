//! Where a new unit goes and how novel an input is, for any network of round units.

use serde::{Deserialize, Serialize};

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Error, Reader, Sample, Shape, Target, require};

/// The narrowest unit. An input nearer than this to a centre repeats it.
const NARROWEST: f64 = 1e-3;

/// Settings for adding units, suited to inputs scaled to [−1, 1].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Growth {
    /// The most units.
    pub max_units: usize,
    /// The most units of any one class, if there is such a limit.
    pub max_units_per_class: Option<usize>,
    /// How a new unit's centre and width are chosen.
    pub placement: Placement,
    /// κ: a new unit's width, as a multiple of the distance to its neighbour.
    pub overlap: f64,
    /// η: the same under [`Placement::Nearest`], when the neighbour has another class.
    pub rival_overlap: f64,
    /// The distance, over √inputs, that stands in when a unit has no neighbour to go by.
    pub first_distance: f64,
    /// ζ: how far [`Placement::ClassOverlap`] moves a centre away from another class.
    pub shift: f64,
    /// How ψ sums up the firings of the units of the row's class.
    pub familiarity: Familiarity,
}

/// How a new unit is placed. A first unit sits at x, with width `κ · first_distance · √inputs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Placement {
    /// At x, with κ times the distance to the nearest centre as its width; η times, if that has another class.
    Nearest,
    /// By how the classes overlap at x (after Babu and Suresh 2012). With the nearest centre of the
    /// row's class μ_S at distance d_S, and the nearest of another class μ_I at d_I:
    ///
    /// ```text
    /// either is missing, or both are over 3 widths away     as a first unit
    /// d_S < d_I            μ = x                            σ = κ d_S
    /// d_S ≤ 1.5 d_I        μ = x + ζ (μ_S − μ_I)            σ = κ ‖μ − μ_S‖
    /// otherwise            μ = x − ζ (μ_I − x)              σ = κ ‖μ − μ_I‖
    /// ```
    ///
    /// Regression has no classes, and is placed as by [`Placement::Nearest`].
    ClassOverlap,
}

/// How ψ sums up firings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Familiarity {
    /// Their mean: the spherical potential, or class-wise significance.
    Mean,
    /// The largest.
    Largest,
}

/// A unit that a network already has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit<'a> {
    /// μ.
    pub centre: &'a [f64],
    /// σ.
    pub width: f64,
    /// The [`Growth::class_of`] the row that added it.
    pub class: usize,
}

impl Default for Growth {
    fn default() -> Self {
        Self {
            max_units: 300,
            max_units_per_class: None,
            placement: Placement::ClassOverlap,
            overlap: 0.7,
            rival_overlap: 0.7,
            first_distance: 0.4,
            shift: 0.1,
            familiarity: Familiarity::Mean,
        }
    }
}

impl Growth {
    /// Refuses settings that are out of range.
    pub fn validate(&self) -> Result<(), Error> {
        require::within("max_units", self.max_units, 1..=100_000)?;
        require::within("max_units_per_class", self.max_units_per_class.unwrap_or(1), 1..=100_000)?;
        require::positive("overlap", self.overlap)?;
        require::positive("rival_overlap", self.rival_overlap)?;
        require::positive("first_distance", self.first_distance)?;
        require::within("shift", self.shift, 0.0..=1.0)
    }

    /// A row's class. In regression all rows and units count as class 0.
    pub fn class_of(sample: Sample<'_>) -> usize {
        match sample.y {
            Target::Class(class) => class,
            Target::Values(_) => 0,
        }
    }

    /// The nearest width to `width` that a unit may have. A repeated input would otherwise give 0.
    pub fn bounded_width(width: f64, inputs: usize) -> f64 {
        width.max(NARROWEST).min(10.0 * (inputs.max(1) as f64).sqrt())
    }

    /// ψ, from each unit's class and unnormalised firing. It is 0 for a class with no unit.
    pub fn familiarity(&self, sample: Sample<'_>, classes: &[usize], firings: &[f64]) -> f64 {
        let own = classes.iter().zip(firings).filter(|(class, _)| **class == Self::class_of(sample));
        let (count, sum, largest) = own.fold((0.0, 0.0, 0.0), |(count, sum, largest), (_, &firing)| {
            (count + 1.0, sum + firing, firing.max(largest))
        });
        match self.familiarity {
            Familiarity::Mean => sum / f64::max(count, 1.0),
            Familiarity::Largest => largest,
        }
    }

    /// The centre and width of a unit for the sample; `None` if there is no room, or if a unit of
    /// its class is already there.
    pub fn place<'a>(
        &self,
        sample: Sample<'_>,
        units: impl ExactSizeIterator<Item = Unit<'a>> + Clone,
    ) -> Option<(Vec<f64>, f64)> {
        let (x, class) = (sample.x, Self::class_of(sample));
        let of_class = units.clone().filter(|unit| unit.class == class).count();
        if units.len() >= self.max_units || self.max_units_per_class.is_some_and(|most| of_class >= most) {
            return None;
        }
        let (own, rival) =
            (nearest(x, units.clone(), |other| other == class), nearest(x, units, |other| other != class));
        if own.is_some_and(|own| own.distance < NARROWEST) {
            return None;
        }
        let first_width = self.overlap * self.first_distance * (x.len() as f64).sqrt();
        let by_overlap = self.placement == Placement::ClassOverlap && matches!(sample.y, Target::Class(_));
        let (centre, width) = match (own, rival) {
            (Some(own), Some(rival)) if by_overlap && !(own.is_remote() && rival.is_remote()) => {
                self.between_classes(x, own, rival)
            }
            _ if by_overlap => (x.to_vec(), first_width),
            (_, Some(rival)) if own.is_none_or(|own| rival.distance < own.distance) => {
                (x.to_vec(), self.rival_overlap * rival.distance)
            }
            (own, _) => (x.to_vec(), own.map_or(first_width, |own| self.overlap * own.distance)),
        };
        Some((centre, Self::bounded_width(width, x.len())))
    }

    /// The index of the nearest unit of the sample's class; failing that, of the nearest unit.
    pub fn winner<'a>(sample: Sample<'_>, units: impl Iterator<Item = Unit<'a>> + Clone) -> Option<usize> {
        let own = nearest(sample.x, units.clone(), |class| class == Self::class_of(sample));
        own.or_else(|| nearest(sample.x, units, |_| true)).map(|neighbour| neighbour.index)
    }

    /// Reads the class of each of `units` units, saved as `unit_classes`, for a network that was
    /// `built` with one shape and has `loaded` another. Checks that the two can be the same network.
    pub fn load_classes(
        &self,
        from: &Reader<'_>,
        [built, loaded]: [Shape; 2],
        units: usize,
    ) -> Result<Vec<usize>, Error> {
        let outputs = loaded.outputs;
        from.ensure("inputs", built.admits(loaded), "belongs to a network of another shape")?;
        from.ensure("unit_classes", units <= self.max_units, "has more units than `max_units`")?;
        let classes = from.counts("unit_classes", units, outputs)?;
        from.ensure("unit_classes", !classes.contains(&outputs), "is out of range").map(|()| classes)
    }

    fn between_classes(&self, x: &[f64], own: Neighbour<'_>, rival: Neighbour<'_>) -> (Vec<f64>, f64) {
        let (towards, reference) = match own.distance / rival.distance {
            ..1.0 => return (x.to_vec(), self.overlap * own.distance),
            ..=1.5 => (own.unit.centre, own.unit.centre),
            _ => (x, rival.unit.centre),
        };
        let steps = towards.iter().zip(rival.unit.centre).map(|(to, from)| self.shift * (to - from));
        let centre: Vec<f64> = x.iter().zip(steps).map(|(x, step)| x + step).collect();
        let width = self.overlap * squared_distance(&centre, reference).sqrt();
        (centre, width)
    }
}

#[derive(Clone, Copy)]
struct Neighbour<'a> {
    index: usize,
    unit: Unit<'a>,
    distance: f64,
}

impl Neighbour<'_> {
    fn is_remote(self) -> bool {
        self.distance > 3.0 * self.unit.width
    }
}

fn nearest<'a>(
    x: &[f64],
    units: impl Iterator<Item = Unit<'a>>,
    wanted: impl Fn(usize) -> bool,
) -> Option<Neighbour<'a>> {
    let neighbour = |(index, unit): (usize, Unit<'a>)| Neighbour {
        index,
        unit,
        distance: squared_distance(x, unit.centre).sqrt(),
    };
    let candidates = units.enumerate().filter(|(_, unit)| wanted(unit.class)).map(neighbour);
    candidates.min_by(|a, b| a.distance.total_cmp(&b.distance))
}

fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Class 0 has a unit at 0 and class 1 a unit at 1.
    fn place(growth: Growth, x: f64, class: usize) -> Option<(f64, f64)> {
        let units =
            [Unit { centre: &[0.0], width: 0.5, class: 0 }, Unit { centre: &[1.0], width: 0.5, class: 1 }];
        let rounded = |value: f64| (value * 1e9).round() / 1e9;
        let (centre, width) = growth.place(Sample::new(&[x], Target::Class(class)), units.into_iter())?;
        Some((rounded(centre[0]), rounded(width)))
    }

    #[test]
    fn each_case_of_class_overlap_follows_its_formula() {
        let growth = Growth { overlap: 0.5, first_distance: 0.5, ..Growth::default() };
        assert_eq!(place(growth, 0.4, 0), Some((0.4, 0.2)));
        assert_eq!(place(growth, 0.55, 0), Some((0.45, 0.225)));
        assert_eq!(place(growth, 0.8, 0), Some((0.78, 0.11)));
        assert_eq!(place(growth, 5.0, 0), Some((5.0, 0.25)));
        assert_eq!(place(growth, 0.8, 2), Some((0.8, 0.25)));
    }

    #[test]
    fn the_nearest_centre_sets_the_width_by_its_class() {
        let growth =
            Growth { placement: Placement::Nearest, overlap: 0.5, rival_overlap: 0.1, ..Growth::default() };
        assert_eq!(place(growth, 0.2, 0), Some((0.2, 0.1)));
        assert_eq!(place(growth, 0.2, 1), Some((0.2, 0.02)));
        assert_eq!(place(growth, 0.0, 1), Some((0.0, NARROWEST)));
    }

    #[test]
    fn caps_and_repeats_are_refused() {
        let one_each = Growth { max_units_per_class: Some(1), ..Growth::default() };
        assert_eq!(place(Growth::default(), 0.0, 0), None);
        assert_eq!(place(Growth { max_units: 2, ..Growth::default() }, 0.4, 0), None);
        assert_eq!(place(one_each, 0.4, 0), None);
        assert!(place(one_each, 0.4, 2).is_some());
    }
}
