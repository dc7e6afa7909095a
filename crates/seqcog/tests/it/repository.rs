//! Rules for the repository itself.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use seqcog::registry;
use serde_json::Value;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

#[test]
fn crates_depend_only_as_the_architecture_says() {
    const GROUND: &[&str] = &["learner", "linalg-core", "metacog"];
    let may_use = |name: &str| match name {
        "learner" | "linalg-core" | "table" => Some(vec![]),
        "metacog" => Some(vec!["learner"]),
        "rbf-seq" | "fuzzy-tsk" | "elm" | "mlp" | "tree" | "unsupervised" => Some(GROUND.to_vec()),
        "pipeline" => {
            Some([GROUND, &["rbf-seq", "fuzzy-tsk", "elm", "mlp", "tree", "unsupervised"]].concat())
        }
        "forecast" | "report" | "export" | "eeg" => Some([GROUND, &["pipeline"]].concat()),
        "seqcog" => Some(vec!["pipeline", "forecast", "report", "export", "eeg"]),
        "seqcog-cli" | "seqcog-py" => Some(vec!["seqcog", "table"]),
        "testkit" | "xtask" | "benches" => None,
        other => panic!("add `{other}` to docs/architecture.md and to this test"),
    };
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(root()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let name = package["name"].as_str().unwrap();
        let Some(allowed) = may_use(name) else { continue };
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"].is_null())
        {
            let used = dependency["name"].as_str().unwrap();
            let fine = match used {
                "faer" | "pulp" => name == "linalg-core",
                "csv" => name == "table",
                "clap" => name == "seqcog-cli",
                _ => dependency["path"].is_null() || allowed.contains(&used),
            };
            assert!(fine, "`{name}` may not depend on `{used}`");
            assert!(
                name != "seqcog" || used == "pipeline" || dependency["optional"] == true,
                "make `{used}` a feature"
            );
        }
    }
}

fn sources(path: &Path) -> String {
    match path.read_dir() {
        Ok(folder) => folder.map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path)
            .unwrap()
            .lines()
            .filter(|line| !line.trim().starts_with("//"))
            .collect(),
    }
}

#[test]
fn each_part_of_the_pipeline_uses_only_those_before_it() {
    // Each part, with the names that the crate's root gives to its items.
    let parts = [
        ("registry", ""),
        ("columns", ""),
        ("rules", "RuleFile GIVEN"),
        ("model", "Model Prediction"),
        ("tracking", ""),
        ("train", "Trainer"),
        ("stream", "Stream StreamOptions"),
        ("shard", "refit"),
        ("evaluation", ""),
    ];
    assert!(
        !sources(&root().join("crates/pipeline/src/auto")).contains("crate::"),
        "`auto` uses a later part"
    );
    for (at, (part, _)) in parts.iter().enumerate() {
        let code = sources(&root().join("crates/pipeline/src").join(part));
        let paths = code.split("crate::").skip(1).map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap(),
            None => rest.split(|c: char| !c.is_alphanumeric()).next().unwrap(),
        });
        let used: BTreeSet<_> = paths.flat_map(|path| path.split([',', ' '])).collect();
        assert!(used.contains("Error"), "the imports of `{part}` were not found");
        for (later, names) in &parts[at + 1..] {
            assert!(
                !names.split_whitespace().chain([*later]).any(|name| used.contains(name)),
                "`{part}` uses `{later}`"
            );
        }
    }
}

#[test]
fn the_settings_page_is_current() {
    let mut page = String::from(
        "# Learners and their settings\n\n\
         Choose a learner with `--learner NAME`, and change a setting with `--set NAME=VALUE`.\n\
         `seqcog learners NAME` prints the same. This page is generated from the registry by `UPDATE_DOCS=1 cargo test`.\n",
    );
    let mut shown: Vec<&registry::Entry> = Vec::new();
    for entry in registry::all() {
        let tasks = entry.tasks.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
        _ = write!(
            page,
            "\n## {}\n\nFor {tasks}: {}.\nSource: {}.\n\n",
            entry.name, entry.summary, entry.citation
        );
        if entry.parameters.is_empty() {
            page += "It has no settings.\n";
            continue;
        }
        // A preset of an earlier entry is given by what it changes.
        if let Some(first) = shown.iter().find(|first| first.parameters == entry.parameters) {
            let names = entry.parameters.iter().map(|(name, _)| name);
            let changed = names.filter(|name| first.default_text(name) != entry.default_text(name));
            let changes: Vec<_> =
                changed.map(|name| format!("`{name}` {}", entry.default_text(name))).collect();
            _ = writeln!(page, "The settings of [{0}](#{0}), with {1}.", first.name, changes.join(", "));
            continue;
        }
        page += "| Setting | Default | Meaning |\n|---|---|---|\n";
        for (name, meaning) in entry.parameters {
            _ = writeln!(
                page,
                "| `{name}` | {} | {} |",
                entry.default_text(name),
                meaning.replace('|', "\\|")
            );
        }
        shown.push(entry);
    }
    let path = root().join("docs/learners/README.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).is_ok_and(|stored| stored == page),
        "run `UPDATE_DOCS=1 cargo test`"
    );
}

#[test]
fn learner_names_are_distinct() {
    assert_eq!(
        registry::all().map(|entry| entry.name).collect::<BTreeSet<_>>().len(),
        registry::all().count()
    );
}
