//! The trees and the Gaussians: their weights, memory and rows.

use learner::{Archive, Sample, Shape, Target};
use seqcog::refit::Refit;
use seqcog::{Options, Stream, StreamOptions, registry};

use crate::rows::*;

/// Steps in two inputs, which Gaussians follow badly.
fn steps(rows: usize, seed: u64) -> Vec<Row> {
    table(rows, seed, |_, random| {
        let x = [(); 4].map(|()| random.below(20) as f64);
        let truth = 3.0 * f64::from(x[0] % 4.0 < 2.0) * f64::from(x[1] > 6.0) + x[2] / 10.0;
        Row::new(x.map(Into::into), truth, 0.5 * random.normal())
    })
}

/// A ridge across five inputs, which cuts follow badly.
fn ridge(rows: usize, seed: u64) -> Vec<Row> {
    table(rows, seed, |_, random| {
        let x = [(); 5].map(|()| random.normal());
        Row::new(x.map(Into::into), x.iter().sum::<f64>().sin(), 0.1 * random.normal())
    })
}

#[test]
fn each_part_has_the_say_where_it_is_better_and_idle_gaussians_take_no_bytes() {
    let weight = |rows: &[Row]| {
        fit(rows, Options::default()).auto().unwrap().gaussians.as_ref().map(|part| part.weight)
    };
    assert_eq!(weight(&steps(3000, 1)), None);
    assert!(weight(&ridge(3000, 1)) > Some(0.8));
}

#[test]
fn rows_fed_singly_with_no_finish_are_learnt_nearly_as_well() {
    for make in [steps, ridge] {
        let (rows, test) = (make(3500, 1), make(1000, 2));
        let mut live = Stream::from_trainer(
            trainer(&rows, Options::default()),
            StreamOptions { track: false, ..Default::default() },
        )
        .unwrap();
        play(&mut live, &rows);
        assert_below(
            model_miss(&live.model().unwrap(), &test),
            model_miss(&fit(&rows, Options::default()), &test) + 0.04,
            "row by row",
        );
    }
}

#[test]
fn rows_beyond_the_memory_go_on_teaching() {
    let options = Options::learner("gain-trees").set("max_rows", 1000);
    let [few, many] =
        [1000, 20_000].map(|rows| model_miss(&fit(&steps(rows, 1), options.clone()), &steps(1000, 2)));
    assert_below(many, 0.8 * few, "twenty times the rows");
}

#[test]
fn the_saved_state_keeps_to_max_memory() {
    for (learner, limit) in
        [("auto", 60_000), ("auto", 600_000), ("gain-trees", 30_000), ("gain-trees", 300_000)]
    {
        for shape in [Shape::classifier(12), Shape::regressor(12, 2)] {
            let settings = Options::default().set("max_memory", limit).settings;
            let (mut learner, mut random) = (
                registry::find(learner).unwrap().build(&settings, shape, 0).unwrap(),
                learner::Random::new(1),
            );
            for row in 0..4000 {
                let x = [(); 12].map(|()| random.normal().exp());
                let values = [x[0] * x[1], x[2] - x[3]];
                let class = (x[0] * x[1]).min(2.0 + f64::from(row) / 500.0) as usize;
                learner
                    .learn(Sample::new(
                        &x,
                        if shape.outputs == 0 { Target::Class(class) } else { Target::Values(&values) },
                    ))
                    .unwrap();
                if row % 250 == 249 {
                    assert_below(
                        Archive::of(|to| learner.save(to)).bytes() as f64,
                        f64::from(limit),
                        "the state",
                    );
                }
            }
        }
    }
}

#[test]
fn late_classes_do_not_take_the_levels_past_max_memory() {
    let settings = Options::default().set("max_memory", 200_000).settings;
    let mut learner =
        registry::find("gain-trees").unwrap().build(&settings, Shape::classifier(1), 0).unwrap();
    learner.read_cells(&[learner::CellKind::Level], &[]).unwrap();
    for row in 0..6100_usize {
        let (level, class) = (row % 300, row.checked_sub(6000).unwrap_or(row % 2));
        learner.learn_one(&[0.0, level as f64], Target::Class(class)).unwrap();
    }
    assert_below(Archive::of(|to| learner.save(to)).bytes() as f64, 200_000.0, "the state");
}

#[test]
fn a_refit_gains_from_more_rows_however_they_are_divided() {
    let (sample, rows, test) =
        (fit(&steps(600, 1), Options::learner("gain-trees")), steps(12_000, 2), steps(1000, 3));
    let pass = |model: &seqcog::Model, shards: usize| {
        let mut merged = Refit::new(model).unwrap();
        for part in rows[1000..].chunks(11_000 / shards) {
            let mut shard = Refit::new(model).unwrap();
            part.iter().for_each(|row| shard.learn(&row.x, &[row.y.into()]).unwrap());
            merged.merge(Refit::from_file(&shard.to_file().unwrap()).unwrap()).unwrap();
        }
        rows[..1000].iter().for_each(|row| merged.hold_out(&row.x, &[row.y.into()]).unwrap());
        merged
    };
    let [one, four] = [1, 4].map(|shards| predictions(&pass(&sample, shards).finish().unwrap(), &test));
    assert!(one.iter().zip(four).all(|(a, b)| (a - b).abs() < 0.01));

    let mut model = sample.clone();
    while let Some(next) = pass(&model, 1).next_model().unwrap() {
        model = next;
    }
    assert_below(model_miss(&model, &test), 0.7 * model_miss(&sample, &test), "after the passes");
}
