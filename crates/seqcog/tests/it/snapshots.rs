use seqcog::registry::{self, Entry, Settings};
use testkit::conformance::stream;
use testkit::snapshot::{agree, dump, tolerant};

/// Every input is multiplied by `1 + nudge`.
fn dump_of(entry: &Entry, nudge: f64) -> String {
    let section = |&task| {
        // Overlapping classes, so that every kind of decision is taken.
        let mut data = stream(task, 120, 1);
        for (x, noise) in data.x.iter_mut().zip(stream(seqcog::Task::Regress, 120, 5).x) {
            x.iter_mut().zip(noise).for_each(|(x, noise)| *x = (*x + 0.3 * noise) * (1.0 + nudge));
        }
        let mut learner = entry.build(&Settings::new(), data.shape(), 7).unwrap();
        format!("== {task}\n{}", dump(&mut *learner, &data, &stream(task, 4, 2).x).unwrap())
    };
    entry.tasks.iter().map(section).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_learner_matches_its_snapshot() {
    let moved = |entry: &&Entry| {
        std::panic::catch_unwind(|| tolerant(|| insta::assert_snapshot!(entry.name, dump_of(entry, 0.0))))
            .is_err()
    };
    let moved: Vec<_> = registry::all().filter(moved).map(|entry| entry.name).collect();
    assert!(moved.is_empty(), "{moved:?} moved; `cargo xtask snapshots --review` shows how");
}

#[test]
fn fixtures_survive_rounding() {
    // Among thousands of cuts some nearly tie, so trees are held only to the last digits, in which machines differ.
    let nudge = |entry: &Entry| if entry.name == "gain-trees" { 1e-15 } else { 1e-12 };
    let fragile = registry::all().filter(|entry| !agree(&dump_of(entry, 0.0), &dump_of(entry, nudge(entry))));
    assert_eq!(fragile.map(|entry| entry.name).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_comparison_is_exact_but_for_rounding() {
    assert!(agree("units 3 gives +0.500001", "units 3 gives +0.500002"));
    assert!(!agree("units 3 gives +0.500001", "units 3 gives +0.500101"));
    assert!(!agree("units 3", "units 4") && !agree("uuG", "uGu") && !agree("units 3", "units 3 more"));
}
