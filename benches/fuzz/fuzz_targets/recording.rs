//! EDF and EDF+, through to the features.
#![no_main]

use eeg::edf::Edf;
use eeg::{Csp, CspConfig, CutterConfig, Error, Rejection};

fn decode(bytes: &[u8]) -> Result<(), Error> {
    let mut edf = Edf::open(std::io::Cursor::new(bytes))?;
    let Some(rate) = edf.signals().first().map(|signal| signal.rate) else { return Ok(()) };
    let channels: Vec<usize> =
        (0..edf.signals().len()).filter(|&index| edf.signals()[index].rate == rate).collect();
    let config = CutterConfig { band: [0.1 * rate, 0.3 * rate], window: [-2.0 / rate, 8.0 / rate], order: 4 };
    let cut = edf.cut(&channels, config, |_| true)?;
    let trials: Vec<_> =
        cut.trials.iter().enumerate().map(|(index, (_, trial))| (index % 2, trial)).collect();
    Rejection::default().drops(&trials);
    let csp = Csp::fit(&trials, CspConfig::default())?;
    for (_, trial) in trials {
        assert!(csp.features(trial)?.iter().all(|feature| feature.is_finite()));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| drop(decode(input)));
