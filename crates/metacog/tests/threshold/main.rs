//! The controller's decisions, on a network that reports whatever the row tells it to.

use learner::{Action, Archive, Assessment, Cognitive, Error, Learner, Model, Predictor, Reader, Sample};
use learner::{Shape, Target, Writer};
use metacog::threshold::{ThresholdConfig, ThresholdController, Thresholds};

/// Reads its assessment from the inputs: error, E, confidence and ψ.
struct Scripted {
    shape: Shape,
    units: usize,
    cap: usize,
}

impl Predictor for Scripted {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn units(&self) -> usize {
        self.units
    }

    fn predict(&self, _: &[f64], _: &mut [f64]) -> Result<(), Error> {
        unreachable!("the controller decides on assessments alone")
    }
}

impl Cognitive for Scripted {
    fn check_classes(&self, classes: usize) -> Result<(), Error> {
        learner::require::within("classes", classes, 0..=3)
    }

    fn add_class(&mut self) {
        self.shape.outputs += 1;
    }

    fn assess(&mut self, Sample { x, .. }: Sample<'_>) -> Assessment {
        Assessment { error: x[0], largest_error: x[1], confidence: x[2], familiarity: x[3] }
    }

    fn grow(&mut self, _: Sample<'_>) -> bool {
        let has_room = self.units < self.cap;
        self.units += usize::from(has_room);
        has_room
    }

    fn update(&mut self, _: Sample<'_>) {}

    fn model(&self) -> Box<dyn Model> {
        unreachable!("no test asks for a model")
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape.save(to);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        Shape::load(from).map(|shape| self.shape = shape)
    }
}

const SURE: [f64; 4] = [0.0, 0.1, 0.95, 0.9];
const NEARLY_SURE: [f64; 4] = [0.0, 0.25, 0.875, 0.9];
const UNSURE: [f64; 4] = [0.0, 0.8, 0.6, 0.9];
const RIGHT_FAR_OFF_NOVEL: [f64; 4] = [0.0, 1.5, 0.6, 0.1];
const WRONG_NARROWLY_NOVEL: [f64; 4] = [1.0, 1.05, 0.48, 0.1];
const WRONG_NOVEL: [f64; 4] = [1.0, 1.8, 0.1, 0.1];
const WRONG_FAMILIAR: [f64; 4] = [1.0, 1.8, 0.1, 0.9];

/// Two classes, one unit, and room for `cap`.
fn classifier(config: ThresholdConfig, cap: usize) -> ThresholdController<Scripted> {
    let shape = Shape { outputs: 2, ..Shape::classifier(4) };
    ThresholdController::new(Scripted { shape, units: 1, cap }, config).unwrap()
}

fn act(controller: &mut ThresholdController<Scripted>, x: [f64; 4]) -> Action {
    controller.learn_one(&x, Target::Class(1)).unwrap().action
}

#[test]
fn each_policy_takes_the_first_rule_that_fits() {
    use Action::{Grew, Reserved, Skipped, Updated};
    let rows =
        [SURE, NEARLY_SURE, UNSURE, RIGHT_FAR_OFF_NOVEL, WRONG_NARROWLY_NOVEL, WRONG_NOVEL, WRONG_FAMILIAR];
    let strict = ThresholdConfig::mcnn();
    let cases = [
        (ThresholdConfig::pbl_mcrbfn(), 9, [Skipped, Reserved, Updated, Grew, Grew, Grew, Updated]),
        (strict, 9, [Skipped, Reserved, Updated, Grew, Grew, Grew, Reserved]),
        (strict, 1, [Skipped, Reserved, Updated, Updated, Updated, Updated, Reserved]),
        (ThresholdConfig::srit2nfis(), 9, [Reserved, Reserved, Updated, Updated, Updated, Grew, Grew]),
    ];
    for (config, cap, expected) in cases {
        assert_eq!(rows.map(|x| act(&mut classifier(config, cap), x)), expected, "{config:?}");
    }
}

#[test]
fn regression_goes_by_the_error_alone() {
    let network = Scripted { shape: Shape::regressor(4, 1), units: 0, cap: 9 };
    let mut controller = ThresholdController::new(network, ThresholdConfig::mcfis_regressor()).unwrap();
    let actions =
        [(0.0, 0.9), (0.001, 0.1), (0.007, 0.1), (0.1, 0.1), (0.5, 0.9), (0.5, 0.1)].map(|(error, psi)| {
            controller.learn_one(&[error, error, 0.0, psi], Target::Values(&[0.0])).unwrap().action
        });
    use Action::{Grew, Reserved, Skipped, Updated};
    assert_eq!(actions, [Grew, Skipped, Reserved, Updated, Updated, Grew]);
}

#[test]
fn thresholds_move_towards_the_errors_that_met_them() {
    let after = |config: ThresholdConfig| {
        let start = ThresholdConfig { inertia: 0.75, grow_error: 1.0, update_error: 0.5, ..config };
        let mut controller = classifier(start, 9);
        act(&mut controller, [1.0, 1.5, 0.25, 0.1]);
        act(&mut controller, [0.0, 0.75, 0.6, 0.9]);
        controller.thresholds().iter().map(|&Thresholds { grow, update }| (grow, update)).collect::<Vec<_>>()
    };
    assert_eq!(after(ThresholdConfig::mcnn()), [(1.125, 0.5625)]);
    assert_eq!(after(ThresholdConfig::mcfis_classifier()), [(1.0, 0.5), (1.125, 0.5625)]);
    assert_eq!(after(ThresholdConfig::srit2nfis()), [(1.125, 0.1875)]);
}

#[test]
fn the_reserve_keeps_the_newest_rows_and_gives_them_up_once_they_matter() {
    let config =
        ThresholdConfig { reserve: 3, inertia: 0.9, reserve_passes: 1, ..ThresholdConfig::srit2nfis() };
    let held = |controller: &ThresholdController<_>| {
        controller.reserve().iter().map(|row| row.x[1]).collect::<Vec<_>>()
    };
    let mut controller = classifier(config, 9);
    for error in [0.28, 0.27, 0.05, 0.26, 0.06] {
        act(&mut controller, [0.0, error, 0.9, 0.9]);
    }
    assert_eq!(held(&controller), [0.05, 0.26, 0.06]);
    // β_u falls from 0.3 to 0.19.
    act(&mut controller, UNSURE);
    let mut resumed = classifier(config, 9);
    resumed.restore(&Archive::of(|to| controller.save(to)).reader()).unwrap();
    resumed.finish();
    assert_eq!(held(&resumed), [0.05, 0.06]);
}

#[test]
fn rows_of_the_only_class_are_kept_for_later() {
    let network = Scripted { shape: Shape::classifier(4), units: 0, cap: 9 };
    let mut controller = ThresholdController::new(network, ThresholdConfig::default()).unwrap();
    let actions = [0, 0, 1, 0].map(|class| controller.learn_one(&SURE, Target::Class(class)).unwrap().action);
    assert_eq!(actions, [Action::Grew, Action::Reserved, Action::Skipped, Action::Skipped]);
}

#[test]
fn a_class_that_does_not_fit_changes_nothing() {
    let mut controller = classifier(ThresholdConfig::mcfis_classifier(), 9);
    let before = Archive::of(|to| controller.save(to));
    let chunk = [2, 3].map(|class| Sample::new(&WRONG_NOVEL, Target::Class(class)));
    assert!(controller.learn(chunk[1]).is_err());
    assert!(controller.learn_chunk(&chunk, &mut Vec::new()).is_err());
    assert_eq!(Archive::of(|to| controller.save(to)), before);
}
