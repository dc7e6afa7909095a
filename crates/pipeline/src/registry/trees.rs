//! Decision trees.

use learner::Task;
use metacog::revision::Revised;
use tree::decision::{Forest, Id3, MEMORY as ROWS, MgmBoost};

use super::rules::{MEMORY, build};
use super::{Entry, InputRange, Settings, settings_of};

fn defaults(method: impl serde::Serialize) -> Settings {
    settings_of(method).into_iter().chain([("memory".to_owned(), ROWS.into())]).collect()
}

pub(super) const ENTRIES: &[Entry] = &[
    Entry {
        name: "tree",
        summary: "One pruned decision tree, which prints as rules; for classes whose boundaries are thresholds",
        citation: "after Quinlan 1986",
        tasks: &[Task::Classify],
        inputs: InputRange::Cells,
        parameters: &[
            (
                "leaf_price",
                "The bits that a subtree must save for each leaf that it adds. Raise it for a smaller tree",
            ),
            ("max_rules", "The most leaves"),
            MEMORY,
        ],
        defaults: |_| defaults(Id3::default()),
        build: build::<Id3>,
        load: |from| Ok(Box::new(Revised::<Forest>::load(from)?)),
    },
    Entry {
        name: "mgm-boost",
        summary: "Shallow trees, boosted by the geometric mean of the classes' recalls",
        citation: "Our own steps for the published idea; with mean=arithmetic, SAMME of Zhu, Zou, Rosset and Hastie 2009",
        tasks: &[Task::Classify],
        inputs: InputRange::Cells,
        parameters: &[
            ("trees", "The most trees"),
            ("depth", "The depth of each"),
            ("mean", "The mean of the recalls that judges a tree: geometric, or arithmetic for SAMME"),
            MEMORY,
        ],
        defaults: |_| defaults(MgmBoost::default()),
        build: build::<MgmBoost>,
        load: |from| Ok(Box::new(Revised::<Forest>::load(from)?)),
    },
];
