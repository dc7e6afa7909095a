//! Trials into spatial filters, and into the examples that a classifier learns.

use pipeline::text::counted;

use crate::{Csp, CspConfig, Error, Rejection, Setup, Trial, typical_first};

/// Spatial filters, and what they make of the trials that they were fitted to.
#[derive(Debug, Clone)]
pub struct Filters<'a> {
    /// The filters themselves.
    pub csp: Csp,
    /// The trials that were left out as artifacts.
    pub dropped: Vec<&'a Trial>,
    /// What to tell the user, if there are fewer filters than were asked for.
    pub note: Option<String>,
    /// Each kept trial's class and features, in the order to learn them.
    pub(crate) examples: Vec<(usize, Vec<f64>)>,
}

impl<'a> Filters<'a> {
    /// Fits filters to the trials that `rejection` keeps. Each trial's event must be one of the classes.
    pub fn fit(
        setup: &Setup,
        trials: impl IntoIterator<Item = &'a Trial>,
        rejection: Rejection,
        config: CspConfig,
    ) -> Result<Self, Error> {
        let (events, trials) = (&setup.events, Vec::from_iter(trials));
        let labelled = |trial: &&'a Trial| {
            let class = events.iter().position(|event| *event == trial.event);
            Ok((class.ok_or_else(|| Error::NotAClass(trial.to_string()))?, &trial.covariance))
        };
        let all = trials.iter().map(labelled).collect::<Result<Vec<_>, Error>>()?;
        let drops = rejection.drops(&all);
        let kept: Vec<_> = (0..all.len()).filter(|&index| !drops[index]).map(|index| all[index]).collect();
        for (class, event) in events.iter().enumerate() {
            let [given, kept] =
                [&all, &kept].map(|trials| trials.iter().filter(|trial| trial.0 == class).count());
            if kept < 2 {
                return Err(Error::TooFewKept { event: event.clone(), given, kept });
            }
        }
        let csp = Csp::fit(&kept, config)?;
        let describe = |&(class, covariance)| Ok((class, csp.features(covariance)?));
        let kept = kept.iter().map(describe).collect::<Result<Vec<_>, Error>>()?;
        let (count, sets) = (csp.shares().len(), if events.len() == 2 { 1 } else { events.len() });
        Ok(Self {
            csp,
            dropped: (0..all.len()).filter(|&index| drops[index]).map(|index| trials[index]).collect(),
            note: (count / (2 * sets) < config.pairs).then(|| {
                format!("the channels are independent enough for only {}", counted(count, "spatial filter"))
            }),
            examples: typical_first(&kept).into_iter().map(|index| kept[index].clone()).collect(),
        })
    }
}
