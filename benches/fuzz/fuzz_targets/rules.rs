//! Rule files: read, matched with columns, printed, and read again.
#![no_main]

use seqcog::{Options, Trainer, Value};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let printed = |text: &str| {
        let options = Options::from_rules(text)?.set("refine", false);
        let mut trainer = Trainer::new(["n", "c", "t"], ["y"], options)?;
        for (number, level) in [(1.0, "a"), (2.5, "b")] {
            trainer.learn(&[number.into(), level.into(), Value::Time(1e9 * number)], &[Value::Number(number.floor())])?;
        }
        let model = trainer.finish()?;
        let prediction = model.predict(&[Value::Missing, "a".into(), Value::Time(0.0)])?;
        assert!(prediction.values.iter().chain(&prediction.probabilities).all(|output| output.is_finite()));
        Ok::<_, seqcog::Error>(model.stated_rules().map(|rules| rules.to_string()))
    };
    if let Ok(Some(first)) = printed(text) {
        assert!(seqcog::RuleFile::parse(&first).is_ok(), "{first}");
    }
});
