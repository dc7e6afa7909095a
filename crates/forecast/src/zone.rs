//! The time zone of a column of times, which tells when its clocks will next change.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::step::{WEEK, YEAR, civil};

/// The rules by which local times are to be written.
#[derive(Debug, Clone)]
pub struct Zone(TimeZone);

impl Zone {
    /// The zone of this `name`, such as `Europe/Berlin`, or else one whose clocks changed as the `offsets` did.
    ///
    /// Failing both, the latest offset stays. `times` are seconds since 1970 UTC, and `offsets` seconds east.
    pub fn find(name: Option<&str>, times: &[f64], offsets: &[i32]) -> Self {
        if let Some(zone) = name.and_then(|name| jiff::tz::db().get(name).ok()) {
            return Self(zone);
        }
        let latest = times.iter().copied().fold(f64::MIN, f64::max);
        // Zones change their rules, so only the last few years are evidence.
        let recent =
            times.iter().copied().zip(offsets.iter().copied()).filter(|(time, _)| latest - time < 3.0 * YEAR);
        let mut stamps: Vec<_> = recent.collect();
        stamps.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let fixed = Self::fixed(stamps.last().map_or(0, |last| last.1));
        let spells: Vec<_> = stamps.chunk_by(|a, b| a.1 == b.1).collect();
        if spells.len() < 2 {
            return fixed;
        }
        let fits = |zone: &Self| {
            let mut ends =
                spells.iter().flat_map(|spell| [spell[0], spell[spell.len() / 2], spell[spell.len() - 1]]);
            ends.all(|(time, offset)| zone.offset_at(time) == Some(offset))
        };
        let all = jiff::tz::db().available().filter_map(|name| jiff::tz::db().get(name.as_str()).ok());
        let future = |zone: Self| {
            (Vec::from_iter((0..104).map(|week| zone.offset_at(latest + f64::from(week) * WEEK))), zone)
        };
        let mut zones: Vec<_> = all.map(Self).filter(fits).map(future).collect();
        // Where those that fit will part ways, most of them are followed.
        zones.sort_by(|a, b| a.0.cmp(&b.0));
        zones
            .chunk_by(|a, b| a.0 == b.0)
            .max_by_key(|alike| alike.len())
            .map_or(fixed, |alike| alike[0].1.clone())
    }

    /// A zone whose clocks never change.
    pub fn fixed(offset_seconds: i32) -> Self {
        Self(TimeZone::fixed(Offset::from_seconds(offset_seconds).unwrap_or(Offset::UTC)))
    }

    pub(crate) fn offset_at(&self, time: f64) -> Option<i32> {
        Some(self.0.to_offset(Timestamp::from_second(time.floor() as i64).ok()?).seconds())
    }

    /// The offsets before and after a local time. They differ if the clocks skip it or show it twice.
    pub(crate) fn offsets_around(&self, local: f64) -> Option<[i32; 2]> {
        Some(match self.0.to_ambiguous_timestamp(civil(local, Offset::UTC)?).offset() {
            AmbiguousOffset::Unambiguous { offset } => [offset.seconds(); 2],
            AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                [before.seconds(), after.seconds()]
            }
        })
    }
}
