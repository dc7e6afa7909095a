//! Learning in parts: merged trainers, and refitted weights.

use linalg_core::dense::lu_solve;
use rbf_seq::gain::GainModel;
use seqcog::learner::{Archive, Model as _};
use seqcog::refit::Refit;
use seqcog::{Model, Options, Order, Trainer};
use testkit::data::Dataset;
use testkit::synthetic::{blobs, ripple};

use crate::{answers, train, values};

fn log_loss(model: &Model, data: &Dataset) -> f64 {
    let loss = |(x, &y): (&Vec<f64>, &f64)| {
        -model.predict(&values(x)).unwrap().probabilities[model.class_of(y.into()).unwrap()].ln()
    };
    data.x.iter().zip(&data.y).map(loss).sum::<f64>() / data.y.len() as f64
}

#[test]
fn shards_of_one_class_each_are_calibrated_as_one_trainer_is() {
    let data = blobs(9000, 3, 3, 1.0, 1);
    let whole = train(&data, Options::learner("os-elm").set("nodes", 20));
    for order in [Order::Shuffled, Order::AsGiven] {
        let shard = |class: u8| {
            let mut shard = Trainer::like(&whole, order).unwrap();
            let rows = data.x.iter().zip(&data.y).filter(|&(_, &y)| y == f64::from(class));
            rows.for_each(|(x, &y)| shard.learn(&values(x), &[y.into()]).unwrap());
            shard
        };
        let mut merged = shard(2);
        (0..2).for_each(|class| merged.merge(shard(class)).unwrap());
        let merged = merged.finish().unwrap();
        assert_eq!((merged.rows_seen(), merged.tally().rows()), (9000, 9000));
        assert_eq!(answers(&merged, &data), answers(&whole, &data));
        assert!((log_loss(&merged, &data) - log_loss(&whole, &data)).abs() < 0.01);
    }
}

#[test]
fn a_refit_in_shards_is_the_penalised_least_squares_fit() {
    let (data, model) = (ripple(1500, 0.1, 1), train(&ripple(60, 0.1, 2), Options::learner("gain-rbf")));
    let mut shards = [(); 3].map(|()| Refit::new(&model).unwrap());
    for (row, (x, &y)) in data.x.iter().zip(&data.y).enumerate() {
        let take = if row % 7 == 0 { Refit::hold_out } else { Refit::learn };
        take(&mut shards[row / 500], &values(x), &[y.into()]).unwrap();
    }
    let mut merged = Refit::new(&model).unwrap();
    for shard in &mut shards {
        merged.merge(Refit::from_file(&shard.to_file().unwrap()).unwrap()).unwrap();
    }
    let refitted = Model::from_file(&merged.finish().unwrap().to_file()).unwrap();
    assert_eq!(refitted.rows_seen(), 1500);

    let network = GainModel::load(&Archive::of(|to| model.network().save(to)).reader()).unwrap();
    let (size, scale) = (model.units() + 1, model.target_scales()[0]);
    let firings = |x: &Vec<f64>| {
        let mut h = vec![1.0; size];
        network.firings(&model.encode(&values(x)).unwrap(), &mut h[1..]).unwrap();
        h
    };
    let mut system: Vec<_> = network.penalty().iter().map(|r| network.ridge() * r).collect();
    let mut weights = vec![0.0; size];
    for (h, &y) in data.x.iter().map(firings).zip(&data.y) {
        system.iter_mut().enumerate().for_each(|(at, sum)| *sum += h[at / size] * h[at % size]);
        weights.iter_mut().zip(h).for_each(|(sum, h)| *sum += h * scale.apply(y));
    }
    lu_solve(&mut system, size, &mut weights).unwrap();
    for (h, answer) in data.x.iter().map(firings).zip(answers(&refitted, &data)) {
        let expected = scale.undo(h.iter().zip(&weights).map(|(h, w)| h * w).sum());
        assert!((answer - expected).abs() < 1e-4, "{answer} is not {expected}");
    }
}

#[test]
fn a_refit_refuses_what_it_cannot_use() {
    let [one, other] = [1, 2].map(|seed| train(&blobs(40, 2, 2, 0.5, seed), Options::default()));
    let mut refit = Refit::new(&one).unwrap();
    let errors = [
        refit.learn(&values(&[0.0, 0.0]), &[7.0.into()]).err(),
        refit.merge(Refit::new(&other).unwrap()).err(),
        refit.finish().err(),
        Refit::new(&train(&ripple(40, 0.1, 1), Options::learner("linear"))).err(),
    ];
    for (error, reason) in errors.into_iter().zip(["`label`", "different models", "no rows", "gain-rbf"]) {
        assert!(error.unwrap().to_string().contains(reason), "{reason}");
    }
}

#[test]
fn merged_refits_hold_out_a_bounded_and_fair_sample_and_learn_the_rest() {
    let model = train(&ripple(200, 0.1, 1), Options::learner("gain-rbf"));
    let (mut merged, mut whole) = (Refit::new(&model).unwrap(), Refit::new(&model).unwrap());
    let shards = [2, 3, 4, 5].map(|seed| ripple(3000, 0.1, seed));
    for data in &shards {
        let mut shard = Refit::new(&model).unwrap();
        for (x, &y) in data.x.iter().zip(&data.y) {
            shard.hold_out(&values(x), &[y.into()]).unwrap();
            whole.learn(&values(x), &[y.into()]).unwrap();
        }
        merged.merge(shard).unwrap();
    }
    let cells = merged.to_file().unwrap().archive.reader().section("refit").all_reals("held_out").unwrap();
    let held_out: Vec<_> = cells.chunks(model.inputs().len() + 4).map(|row| row[0]).collect();
    assert_eq!(held_out.len(), 5000);
    for data in &shards {
        let kept = data.x.iter().filter(|x| held_out.contains(&x[0])).count();
        assert!(kept.abs_diff(1250) < 5, "{kept}");
    }
    let [merged, whole] = [merged, whole].map(|mut refit| answers(&refit.finish().unwrap(), &shards[0]));
    assert!(merged.iter().zip(whole).all(|(a, b)| (a - b).abs() < 1e-4));
}

#[test]
fn an_error_code_in_any_shard_is_not_learnt() {
    let line = |row: u32| [f64::from(row * 37 % 1000) / 100.0].map(|x| (x, 3.0 * x))[0];
    for code_at in (0..2000).step_by(250) {
        let feed = |trainer: &mut Trainer, rows: std::ops::Range<u32>| {
            for (row, (x, y)) in rows.map(|row| (row, line(row))) {
                let y = if row == code_at { -9999.0 } else { y };
                trainer.learn(&[x.into()], &[y.into()]).unwrap();
            }
        };
        let mut template = Trainer::new(["x"], ["y"], Options::learner("linear")).unwrap();
        feed(&mut template, 2000..2500);
        let [mut merged, mut other] = [(); 2].map(|()| template.new_shard().unwrap());
        feed(&mut merged, 0..1000);
        feed(&mut other, 1000..2000);
        merged.merge(other).unwrap();
        let answer = merged.finish().unwrap().predict(&[5.0.into()]).unwrap().values[0];
        assert!((answer - 15.0).abs() < 0.01, "{answer}, with the code on row {code_at}");
    }
}
