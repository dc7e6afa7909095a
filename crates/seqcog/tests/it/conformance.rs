use learner::Shape;
use seqcog::registry::{self, Settings};
use seqcog::{Options, Task, Trainer};
use serde_json::json;
use testkit::conformance::{Subject, check, stream};

#[test]
fn every_learner_conforms() {
    let mut failures = Vec::new();
    for (entry, &task) in registry::all().flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task)))
    {
        // A low cap, so that the suite's noise runs into it.
        let caps = ["max_units", "max_rules", "max_conditions", "nodes", "trees"]
            .into_iter()
            .filter(|&name| (entry.defaults)(task).contains_key(name));
        let settings: Settings = caps.map(|name| (name.to_owned(), json!(20))).collect();
        let build = |shape, seed| entry.build(&settings, shape, seed).unwrap();
        let cap = if settings.is_empty() { build(stream(task, 1, 0).shape(), 0).units() } else { 20 };
        let subject = Subject { task, build: &build, load: &|from| Ok(entry.load(from)?), cap };
        failures
            .extend(check(&subject).into_iter().map(|failure| format!("{} ({task}): {failure}", entry.name)));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_setting_is_documented() {
    for entry in registry::all() {
        for &task in entry.tasks {
            let mut documented: Vec<_> = entry.parameters.iter().map(|(name, _)| name.to_string()).collect();
            let mut settings: Vec<_> = (entry.defaults)(task).keys().cloned().collect();
            documented.sort();
            settings.sort();
            assert_eq!(documented, settings, "{}", entry.name);
        }
    }
}

/// Whatever a user types, the learner is refused or works.
#[test]
fn no_setting_makes_a_learner_fail_later() {
    let extremes = [
        json!(0),
        json!(1),
        json!(-1.0),
        json!(1e-300),
        json!(1e300),
        json!(u64::MAX),
        json!("word"),
        json!(null),
    ];
    let mut failures = Vec::new();
    for (entry, &task) in registry::all().flat_map(|entry| entry.tasks.iter().map(move |task| (entry, task)))
    {
        let data = stream(task, 12, 1);
        for (name, value) in
            entry.parameters.iter().flat_map(|(name, _)| extremes.iter().map(move |value| (name, value)))
        {
            let settings = [(name.to_string(), value.clone())].into_iter().collect();
            let Ok(mut learner) = entry.build(&settings, data.shape(), 0) else { continue };
            let works = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                data.train(&mut *learner).is_err() || data.score(&*learner.model()).is_ok_and(f64::is_finite)
            }));
            if !works.unwrap_or(false) {
                failures.push(format!("{} ({task}) with {name}={value}", entry.name));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn bad_settings_are_refused_before_any_row() {
    let refusal = |options| Trainer::new(["x"], ["y"], options).err().unwrap().to_string();
    assert!(refusal(Options::learner("svm")).contains("gain-rbf"));
    assert!(refusal(Options::learner("os-elm").set("node_count", 3)).contains("nodes"));
    assert!(refusal(Options::learner("os-elm").set("nodes", "many")).starts_with("`nodes` cannot be"));
    assert!(refusal(Options::learner("os-elm").set("nodes", 10_000_000)).contains("nodes"));
    assert!(refusal(Options::learner("linear").set("forgetting", 1.5)).contains("forgetting"));
    assert!(
        refusal(Options { task: Some(Task::Regress), ..Options::learner("mcnn") })
            .contains("cannot do regression")
    );
    assert!(registry::all().all(|entry| entry.build(&Settings::new(), Shape::classifier(0), 0).is_err()));
}
