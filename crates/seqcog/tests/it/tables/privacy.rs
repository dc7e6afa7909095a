//! A default model can be shared.

use seqcog::learner::Hidden;
use seqcog::{Model, Options, Order, Trainer};

use crate::rows::*;

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn a_model_names_no_rare_level_and_a_checkpoint_goes_on_with_them() {
    // Sites 0 to 4 are common. Each of the others has three rows, and adds its own number.
    let rows = table(900, 1, |at, random| {
        let site = if at % 3 == 0 { 100 + at / 9 } else { at % 5 };
        Row::new([level(site), random.normal().into()], site as f64, 0.1 * random.normal())
    });
    for order in [Order::Shuffled, Order::Live] {
        let mut trainer = trainer(&rows, Options { order, ..Options::default() });
        teach(&mut trainer, &rows);
        let model = trainer.finish().unwrap();
        assert_eq!(model.levels(0).len(), 5);
        assert!(!holds(&model.to_file().to_bytes().unwrap(), b"site 10"));
        assert_below(
            (model.predict(&[level(120), 0.0.into()]).unwrap().values[0] - 149.5).abs(),
            10.0,
            "the pool",
        );

        let mut resumed = Trainer::resume(&trainer.checkpoint()).unwrap();
        teach(&mut resumed, &rows[180..189]);
        assert!(resumed.finish().unwrap().levels(0).iter().any(|name| &**name == "site 120"));
    }
}

#[test]
fn a_model_holds_no_cell_of_any_row() {
    let rows = waves(300, 1);
    let model = Model::from_file(&fit(&rows, Options::default()).to_file()).unwrap();
    let bytes = model.to_file().to_bytes().unwrap();
    let Hidden::Gaussians { units, .. } = model.network().describe().hidden else { panic!("no Gaussians") };
    for row in &rows {
        for cell in row.x.iter().map(|cell| cell.number("").unwrap()).chain([row.y]) {
            assert!(
                !holds(&bytes, &cell.to_le_bytes()) && !holds(&bytes, &cell.to_string().as_bytes()[..9]),
                "{cell}"
            );
        }
        let x = model.encode(&row.x).unwrap();
        assert!(
            units.iter().all(|unit| unit.centre.iter().zip(&x).any(|(centre, x)| (centre - x).abs() > 1e-4))
        );
    }
    assert_eq!(model.range(0), Some((-1.5, 1.5)));
}

#[test]
fn a_name_is_rare_by_its_whole_column_although_the_learner_has_seen_few_of_those() {
    // After the change a challenger takes over, which never sees the first 40 sites.
    let rows = table(5000, 1, |at, random| {
        let site = match at {
            ..2000 => at % 40,
            _ if at % 400 == 399 => at,
            _ => 50 + at % 3,
        };
        let x = random.normal();
        Row::new(
            [level(site), x.into()],
            if at < 2000 { x } else { (site % 3) as f64 - 3.0 * x },
            0.1 * random.normal(),
        )
    });
    let mut stream = stream(&rows, Options::default());
    play(&mut stream, &rows);
    assert!(stream.take_notes().iter().any(|note| note.contains("took over")));
    assert!(stream.model().unwrap().levels(0).iter().all(|name| name.len() < "site 2399".len()));
}

#[test]
fn a_cell_that_stands_alone_in_its_column_cannot_be_worked_out() {
    let mut rows = waves(600, 1);
    for (at, row) in rows.iter_mut().enumerate() {
        row.x.extend(if at == 7 {
            [73_519.37.into(), 48.21153.into()]
        } else {
            [seqcog::Value::Missing, 0.0.into()]
        });
    }
    let model = fit(&rows, Options::default());
    assert!(!holds(&model.to_file().to_bytes().unwrap(), &73_519.37_f64.to_le_bytes()));
    let seqcog::Form::Number(scale) = model.features()[3].form else { panic!() };
    assert!([600.0 * scale.centre, 4.0 * scale.spread].iter().all(|guess| (guess - 48.21153).abs() > 0.01));
}
