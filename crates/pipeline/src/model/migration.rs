//! Bringing the archive of an older format up to date.

use learner::{Archive, Error};

/// The fields of format 1 that hold stored rows.
const ROWS: [&str; 5] = ["buffer", "pending", "watch.recent", "watch.older", "refit.held_out"];

/// Format 2 gives each stored row its weight and its number, and compresses far inputs where format 1 clipped them.
/// `cells` is the number of inputs and targets.
pub(super) fn from_version_1(archive: &mut Archive, cells: usize) -> Result<(), Error> {
    let taken =
        archive.reader().total("census.rows")? + archive.reader().total("census.rows_without_target")?;
    for name in ROWS {
        let Ok(old) = archive.reader().all_reals(name) else { continue };
        let rows = old.chunks(cells + 1);
        // The true numbers were not kept. Those of a buffer that never filled come out right.
        let numbers = taken.saturating_sub(rows.len() as u64) + 1..;
        let numbered = rows.zip(numbers).flat_map(|(row, number)| {
            let (before, class) = row.split_at(row.len() - 1);
            [before, &[1.0, number as f64], class].concat()
        });
        archive.writer().reals(name, &numbered.collect::<Vec<_>>());
    }
    for census in ["census", "refit.census"] {
        if let Ok(rows) = archive.reader().section(census).total("rows") {
            let targets = archive.reader().section(census).all_reals("target_means")?.len();
            archive.writer().section(census).real("measured", rows as f64);
            archive.writer().section(census).counts("negatives", vec![1; targets]);
            archive.writer().section(census).reals("target_deviations", &vec![0.0; targets]);
        }
    }
    let mut to = archive.writer();
    to.real("encoder.tail", 0.0);
    to.real("experts.last_target_lead", 0.0);
    to.real("experts.latest_error", 0.0);
    to.flag("experts.wide", false);
    to.flag("cramped", false);
    to.flag("profile.ranks_by_range", true);
    to.bits("displaced", 0);
    Ok(())
}
