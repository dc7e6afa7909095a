//! The memory limit, bad settings and damaged states.

use learner::{Action, Archive, Error, Learner, Predictor, Shape, Target};
use metacog::gain::{ByteSize, GainConfig, GainController};
use rbf_seq::gain::GainRbf;
use testkit::synthetic::blobs;

use crate::{build, feed, quadrants, remembering, wave};

/// So low a price that the network takes all the room it is given.
fn greedy(bytes: u64) -> GainConfig {
    GainConfig { max_memory: ByteSize(bytes), unit_price: 1e-6, ..GainConfig::default() }
}

#[test]
fn the_state_never_passes_max_memory() {
    // The classes arrive one by one, so units have to make way for them.
    let mut late = blobs(1500, 10, 30, 1.0, 1);
    late = late.select((0..1500).filter(|&row| late.y[row] <= row as f64 / 40.0));
    for (data, limit) in
        [(wave(1500, 3, 0.3, 1), 20_000), (late, 50_000), (quadrants(1500, 40, 0.3, 1), 200_000)]
    {
        let (mut learner, mut peak) = (None, 0);
        let mut held =
            allocation_counter::measure(|| learner = Some(build(data.shape(), greedy(limit)))).bytes_current;
        let mut learner = learner.unwrap();
        // The thread's working space is no part of any one learner, so let it reach its size first.
        feed(&mut learner.clone(), &data);
        for sample in data.samples() {
            held += allocation_counter::measure(|| _ = learner.learn(sample).unwrap()).bytes_current;
            peak = peak.max(held as u64 + size_of_val(&learner) as u64);
        }
        assert!(limit * 3 / 4 < peak && peak <= limit, "{peak} bytes under a limit of {limit}");
        assert!(Archive::of(|to| learner.save(to)).bytes() as u64 <= limit);
    }
}

#[test]
fn blocks_allocate_nothing_once_the_memory_is_full() {
    for data in [wave(3600, 3, 0.1, 1), quadrants(3600, 3, 0.2, 1)] {
        // Reviews allocate, and come near rows 2,100 and 4,200.
        let (warm, counted) = data.split_at(2600);
        let mut learner = build(data.shape(), remembering(256));
        feed(&mut learner, &warm);
        let mut updates = 0;
        for sample in counted.samples() {
            let mut action = Action::Skipped;
            let count =
                allocation_counter::measure(|| action = learner.learn(sample).unwrap().action).count_total;
            assert!(count == 0 || action == Action::Grew, "{count} allocations");
            updates += usize::from(action == Action::Updated);
        }
        assert!(updates > 20, "{updates}");
    }
}

#[test]
fn what_cannot_fit_is_refused_with_a_size_that_would() {
    let new = |inputs, config| GainController::new(GainRbf::new(Shape::classifier(inputs))?, config, 0);
    let refusal = new(2000, greedy(100_000)).unwrap_err().to_string();
    assert_eq!(refusal, "`max_memory` must be about 1MB or more for 2000 inputs and 0 outputs, but is 100kB");
    assert!(new(2000, greedy(1_000_000)).is_ok());

    let mut learner = new(2, greedy(20_000)).unwrap();
    feed(&mut learner, &quadrants(100, 2, 0.0, 1));
    let before = Archive::of(|to| learner.save(to));
    let refusal = learner.learn_one(&[0.0, 0.0], Target::Class(900));
    assert!(matches!(refusal, Err(Error::Parameter { name: "max_memory", .. })));
    assert_eq!(Archive::of(|to| learner.save(to)), before);

    let usual = GainConfig::default();
    for bad in [
        greedy(0),
        greedy(u64::MAX),
        remembering(1),
        GainConfig { max_units: 0, ..usual },
        GainConfig { unit_price: f64::NAN, ..usual },
    ] {
        assert!(new(2, bad).is_err(), "{bad:?}");
    }
}

#[test]
fn a_damaged_state_is_refused_or_harmless() {
    let (data, config) = (quadrants(150, 2, 0.2, 1), GainConfig { max_units: 6, ..remembering(40) });
    let mut learner = build(data.shape(), config);
    feed(&mut learner, &data);
    let saved = Archive::of(|to| learner.save(to));
    let mut refused = 0;
    for name in saved.names() {
        let reals = saved.reader().all_reals(name);
        for (real, whole) in [(0.0, 0), (-1.0, 1), (1e300, u64::MAX), (-1e40, 39), (2.5, 1 << 40)] {
            let mut damaged = saved.clone();
            match &reals {
                Ok(reals) => damaged.writer().reals(name, &vec![real; reals.len()]),
                Err(_) => damaged.writer().bits(name, whole),
            }
            let mut learner = build(data.shape(), config);
            if learner.restore(&damaged.reader()).is_err() {
                refused += 1;
                continue;
            }
            feed(&mut learner, &data.split_at(30).0);
            learner.finish();
            let mut scores = [0.0; 4];
            learner.predict(&[0.1, 0.2], &mut scores).unwrap();
            assert!(scores.iter().all(|score| score.is_finite()), "{name} set to {real} or {whole}");
        }
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn a_challenger_fits_inside_max_memory_and_resumes_exactly() {
    const LIMIT: u64 = 60_000;
    let mut data = wave(4000, 2, 0.05, 1);
    data.x[..1500].iter_mut().flatten().for_each(|x| *x *= 1e-3);
    data.y[..1500].iter_mut().for_each(|y| *y *= 1e-3);
    let (mut unbroken, mut resumed) =
        (build(data.shape(), greedy(LIMIT)), build(data.shape(), greedy(LIMIT)));
    let mut challenged = 0;
    for (row, sample) in data.samples().into_iter().enumerate() {
        assert_eq!(unbroken.learn(sample).unwrap(), resumed.learn(sample).unwrap());
        if row % 10 == 0 {
            let saved = Archive::of(|to| resumed.save(to));
            challenged += usize::from(saved.reader().has("challenged"));
            let held = allocation_counter::measure(|| std::mem::forget(unbroken.clone())).bytes_current;
            assert!(held as u64 <= LIMIT && saved.bytes() as u64 <= LIMIT, "{held} bytes at row {row}");
            resumed = build(data.shape(), greedy(LIMIT));
            resumed.restore(&saved.reader()).unwrap();
        }
    }
    assert!(challenged > 5 && wave(500, 2, 0.0, 3).score(&unbroken).unwrap() < 0.1, "{challenged}");
}

#[test]
fn a_loan_costs_no_unit_and_two_learners_fit_in_one_limit() {
    const LIMIT: u64 = 100_000;
    let (data, test) = (wave(3000, 3, 0.3, 1), wave(500, 3, 0.0, 2));
    let (mut champion, mut challenger) =
        (build(data.shape(), greedy(LIMIT)), build(data.shape(), greedy(LIMIT)));
    feed(&mut champion, &data);
    let (units, score) = (champion.units(), test.score(&champion).unwrap());
    challenger.use_memory(champion.lend_memory()).unwrap();
    assert!(champion.units() >= units && test.score(&champion).unwrap() < 1.05 * score);
    let bytes = [&mut champion, &mut challenger].map(|learner| {
        feed(learner, &data);
        Archive::of(|to| learner.save(to)).bytes() as u64
    });
    assert!(bytes[0] + bytes[1] <= LIMIT && challenger.units() > units / 4, "{bytes:?}");
}
