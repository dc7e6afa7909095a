use fuzzy_tsk::network::{self as fuzzy, FuzzyNetwork};
use learner::{Action, Cognitive, Learner, Predictor, Sample, Shape, Target, Task};
use linalg_core::dense::lu_solve;
use metacog::rows::Samples;
use metacog::threshold::{ThresholdConfig, ThresholdController};
use rbf_seq::cognitive::{self as radial, RbfNetwork};
use serde_json::json;
use testkit::conformance::{self, Subject};
use testkit::synthetic::blobs;

use super::{all, build, predict};

/// After every row, the outputs must be those of the normal equations on the memory.
fn assert_batch_equality<N: Cognitive>(
    network: N,
    policy: ThresholdConfig,
    memory: fn(&N) -> Option<&Samples>,
) {
    let mut learner = ThresholdController::new(network, policy).unwrap();
    let data = blobs(260, 3, 3, 0.7, 4);
    let late = data.select((0..260).filter(|&row| row > 40 || data.y[row] < 2.0));
    for (row, sample) in late.samples().into_iter().enumerate() {
        learner.learn(Sample { weight: [0.5, 1.0, 3.0, 1.0][row % 4], ..sample }).unwrap();
        let (model, units) = (learner.model(), learner.units());
        let fire = |x: &[f64]| {
            let mut firings = vec![0.0; units];
            model.firings(x, &mut firings).unwrap();
            firings
        };
        let rows: Vec<_> = memory(learner.network()).unwrap().iter().map(|row| (fire(row.x), row)).collect();
        let mut gram: Vec<f64> = (0..units * units)
            .map(|at| (at / units, at % units))
            .map(|(i, j)| {
                let ridge = if i == j { RIDGE } else { 0.0 };
                ridge + rows.iter().map(|(h, row)| row.weight * h[i] * h[j]).sum::<f64>()
            })
            .collect();
        // By symmetry, hᵀ A⁻¹ B = (A⁻¹ h)ᵀ B.
        let mut solved = fire(sample.x);
        lu_solve(&mut gram, units, &mut solved).unwrap();
        for (output, found) in predict(&learner, sample.x).into_iter().enumerate() {
            let influence = |h: &[f64]| h.iter().zip(&solved).map(|(a, b)| a * b).sum::<f64>();
            let expected: f64 =
                rows.iter().map(|(h, row)| influence(h) * row.weight * row.y.coded(output)).sum();
            assert!((found - expected).abs() < 1e-9, "row {row}: {found} against {expected}");
        }
    }
    let remembered = memory(learner.network()).unwrap().len();
    assert!(learner.units() > 5 && remembered > learner.units() + 20, "{} of {remembered}", learner.units());
}

const RIDGE: f64 = 0.02;

#[test]
fn projected_weights_equal_a_batch_solve_on_the_memory() {
    let shape = Shape::classifier(3);
    let projection = metacog::cognitive::Projection { ridge: RIDGE, memory: 1000 };
    let network =
        RbfNetwork::projected(shape, radial::ProjectedConfig { projection, ..Default::default() }, 0);
    assert_batch_equality(network.unwrap(), ThresholdConfig::pbl_mcrbfn(), RbfNetwork::memory);
    for (config, policy) in [
        (fuzzy::ProjectedConfig::pbl_mcfis(), ThresholdConfig::pbl_mcfis()),
        (fuzzy::ProjectedConfig::srit2nfis(), ThresholdConfig::srit2nfis()),
    ] {
        let network = FuzzyNetwork::projected(shape, fuzzy::ProjectedConfig { projection, ..config }, 0);
        assert_batch_equality(network.unwrap(), policy, FuzzyNetwork::memory);
    }
}

#[test]
fn a_new_mcfis_rule_puts_the_output_on_target() {
    let mut mcfis = build("mcfis", &json!({"novelty": 1.0}), Shape::regressor(2, 1));
    for sample in testkit::synthetic::ripple(60, 0.0, 1).samples() {
        if mcfis.learn(sample).unwrap().action == Action::Grew {
            assert!(sample.y.error(&predict(&*mcfis, sample.x)) < 1e-12);
        }
    }
    assert!(mcfis.units() > 5);
}

#[test]
fn mcfis_prunes_the_rule_that_its_class_has_left() {
    for nearest_only in [true, false] {
        let settings = json!({"update_error": 0.0, "skip_confidence": null, "inertia": 1.0, "nearest_only": nearest_only});
        let mut mcfis = build("mcfis", &settings, Shape::classifier(1));
        let mut learn = |x: f64, class| mcfis.learn_one(&[x], Target::Class(class)).unwrap();
        assert_eq!([learn(-1.0, 0), learn(0.0, 1), learn(1.0, 0)].map(|step| step.grown), [1, 1, 1]);
        let pruned: Vec<_> = (0..40).map(|_| learn(1.0, 0).pruned).collect();
        assert_eq!((pruned[24], pruned.iter().sum()), (1, 1));
        assert_eq!([1.0, 0.0].map(|x| learner::best_class(&predict(&*mcfis, &[x]))), [Some(0), Some(1)]);
    }
}

/// The defaults are checked with the rest of the registry.
#[test]
fn other_paths_conform() {
    for (entry, task) in all() {
        let defaults = (entry.defaults)(task);
        let mut settings = match defaults.get("nearest_only") {
            Some(nearest_only) => {
                json!({"nearest_only": nearest_only == false, "max_units": 15, "reserve": 7})
            }
            None => json!({"memory": 40, "max_units": 15, "reserve": 7}),
        };
        if entry.name == "mcfis" && task == Task::Classify {
            (settings["prune_patience"], settings["half_interval"]) = (2.into(), 0.05.into());
            (settings["skip_confidence"], settings["update_error"]) = (json!(null), 0.0.into());
        }
        let failures = conformance::check(&Subject {
            task,
            build: &|shape, _| build(entry.name, &settings, shape),
            load: &|from| Ok(entry.load(from)?),
            cap: 15,
        });
        assert!(failures.is_empty(), "{} on {task}: {failures:#?}", entry.name);
    }
}

#[test]
fn one_call_builds_what_the_registry_does() {
    let (classes, values) = (blobs(120, 3, 3, 0.7, 4), testkit::synthetic::ripple(120, 0.1, 1));
    let (shape, numbers) = (classes.shape(), values.shape());
    let learners: [(_, _, Box<dyn Learner>); 11] = [
        ("gain-rbf", &classes, Box::new(rbf_seq::gain_rbf(shape, Default::default(), 1).unwrap())),
        ("mcnn", &classes, Box::new(rbf_seq::mcnn(shape).unwrap())),
        ("pbl-mcrbfn", &classes, Box::new(rbf_seq::pbl_mcrbfn(shape, 1).unwrap())),
        ("gaussian-rules", &classes, Box::new(fuzzy_tsk::rules(shape, 1).unwrap())),
        ("rules", &classes, Box::new(fuzzy_tsk::competing_rules(shape, 1).unwrap())),
        ("scorecard", &values, Box::new(fuzzy_tsk::scorecard(numbers, 1).unwrap())),
        ("mcfis", &classes, Box::new(fuzzy_tsk::mcfis(shape).unwrap())),
        ("mcfis", &values, Box::new(fuzzy_tsk::mcfis(numbers).unwrap())),
        ("pbl-mcfis", &classes, Box::new(fuzzy_tsk::pbl_mcfis(shape, 1).unwrap())),
        ("srit2nfis", &classes, Box::new(fuzzy_tsk::srit2nfis(shape, 1).unwrap())),
        ("mcit2fis", &values, Box::new(fuzzy_tsk::mcit2fis(numbers).unwrap())),
    ];
    for (name, data, direct) in learners {
        let [direct, registered] = [direct, build(name, &json!({}), data.shape())].map(|mut learner| {
            learner.finish_with(&data.samples(), &mut Vec::new()).unwrap();
            learner::Archive::of(|to| learner.save(to))
        });
        assert!(direct == registered, "{name}");
    }
}

#[test]
fn a_setting_of_the_wrong_type_is_named() {
    for entry in seqcog::registry::all() {
        for (name, _) in entry.parameters {
            let error = entry.check(json!({*name: ["odd"]}).as_object().unwrap(), None).unwrap_err();
            assert!(
                error.to_string().starts_with(&format!("`{name}` cannot be [")),
                "{}: {error}",
                entry.name
            );
        }
    }
}
