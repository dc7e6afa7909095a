//! `GainTrees` on its own keeps the learner contract.

use testkit::conformance::{Subject, check};
use tree::gain::Ensemble;
use tree::learner::Task;
use tree::{GainTrees, GainTreesConfig};

#[test]
fn it_conforms() {
    for task in [Task::Classify, Task::Regress] {
        let config = GainTreesConfig { max_units: 60, ..GainTreesConfig::default() };
        let subject = Subject {
            task,
            build: &|shape, seed| Box::new(GainTrees::new(shape, config, seed).unwrap()),
            load: &|from| Ok(Box::new(Ensemble::load(from)?)),
            cap: 60,
        };
        assert_eq!(check(&subject), [""; 0], "{task}");
    }
}
