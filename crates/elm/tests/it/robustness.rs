//! Settings other than the defaults, awkward rows and damaged states.

use elm::learner::{Archive, Learner, Model, Shape, Task};
use elm::{Config, Draw, ElmModel, FadeTo, Node, OsElm};
use testkit::conformance::{Subject, check};
use testkit::data::Dataset;
use testkit::synthetic::ripple;

use crate::{predictions, saved, trained};

#[test]
fn every_kind_of_node_and_fit_conforms() {
    let small = Config { nodes: 20, ..Config::default() };
    let configs = [
        Config { node: Node::Rbf, ..small },
        Config { node: Node::Rbf, draw: Draw::Uniform, direct_link: false, ridge: Some(1e-3), ..small },
        Config { ridge: Some(1e-4), ..Config::published(Node::Sigmoid, 20) },
        Config { forgetting: 0.995, ..small },
        Config { forgetting: 0.995, fade_to: FadeTo::Current, ..small },
    ];
    for (config, task) in
        configs.into_iter().flat_map(|config| [(config, Task::Classify), (config, Task::Regress)])
    {
        let failures = check(&Subject {
            task,
            build: &|shape, seed| Box::new(OsElm::new(shape, config, seed).unwrap()),
            load: &|from| Ok(Box::new(ElmModel::load(from)?)),
            cap: 20,
        });
        assert!(failures.is_empty(), "{config:?}, {task}: {failures:?}");
    }
}

#[test]
fn a_constant_column_few_rows_and_no_rows_give_finite_outputs() {
    let mut data = ripple(40, 0.05, 1);
    data.x.iter_mut().for_each(|x| x.push(9.0));
    for config in [Config::default(), Config::linear(), Config::published(Node::Sigmoid, 50)] {
        for rows in [0, 1, 3, 40] {
            let mut elm = OsElm::new(data.shape(), config, 0).unwrap();
            data.select(0..rows).train(&mut elm).unwrap();
            assert!(predictions(&elm, &data).iter().all(|output| output.is_finite()));
        }
    }
}

#[test]
fn the_commoner_label_of_a_repeated_input_wins() {
    for (rows, rare) in [(1, 0), (40, 0), (1000, 300)] {
        let data = Dataset::new(Task::Classify, (0..rows).map(|row| (vec![0.0; 2], f64::from(row >= rare))));
        let scores = predictions(&trained(&data, Config::default()), &data);
        assert!(scores[1] > scores[0]);
    }
}

#[test]
fn settings_out_of_range_are_refused_by_name() {
    let usual = Config::default();
    let cases = [
        (Config { nodes: usize::MAX, ..usual }, "nodes"),
        (Config { direct_link: false, ..Config::linear() }, "nodes"),
        (Config { sharpness: f64::NAN, ..usual }, "sharpness"),
        (Config { min_spread: 0.0, ..usual }, "min_spread"),
        (Config { max_spread: 0.1, ..usual }, "max_spread"),
        (Config { ridge: Some(0.0), ..usual }, "ridge"),
        (Config { forgetting: 1.5, ..usual }, "forgetting"),
    ];
    for (config, name) in cases {
        let message = OsElm::new(Shape::regressor(2, 1), config, 0).unwrap_err().to_string();
        assert!(message.contains(name), "{message}");
    }
}

#[test]
fn a_damaged_field_is_refused() {
    let (data, config) = (ripple(40, 0.05, 1), Config { nodes: 5, ..Config::default() });
    let elm = trained(&data, config);
    let damages = |archive: Archive| {
        let names: Vec<String> = archive.names().map(str::to_owned).collect();
        names.into_iter().flat_map(move |name| {
            let length = archive.reader().all_reals(&name).map_or(1, |values| values.len());
            [vec![], vec![-1e300; length], vec![1.0; length + 1]].map(|values| {
                let mut archive = archive.clone();
                archive.writer().reals(&name, &values);
                (name.clone(), archive)
            })
        })
    };
    for (name, archive) in damages(saved(&elm)) {
        assert!(elm.clone().restore(&archive.reader()).is_err(), "{name}");
        assert!(elm.clone().merge(&archive.reader(), &[]).is_err(), "{name}");
    }
    for (name, archive) in damages(Archive::of(|to| elm.to_model().save(to))) {
        assert!(ElmModel::load(&archive.reader()).is_err(), "{name}");
    }
}
