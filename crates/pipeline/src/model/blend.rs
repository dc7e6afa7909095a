//! What is left of a tracker when no more targets will arrive.

use std::sync::Arc;

use learner::{Model, Reader, Shape, Writer};

use crate::Error;
use crate::registry::{self, Entry};

/// The learner that follows the latest rows.
pub(crate) const RECENT_LEARNER: &str = "os-elm";

/// A learner's model, moved part of the way towards a model of the latest rows if drift was followed:
/// `outputs = main + share · (recent − main)`.
#[derive(Clone)]
pub struct Blend {
    main: Arc<dyn Model>,
    recent: Option<(f64, Arc<dyn Model>)>,
}

impl Blend {
    pub(crate) fn new(main: Box<dyn Model>, recent: Option<(f64, Box<dyn Model>)>) -> Self {
        // The recent model reads the scaled inputs, and no cells after them.
        let fits = |shape: Shape| {
            shape.inputs <= main.shape().inputs && Shape { inputs: shape.inputs, ..main.shape() } == shape
        };
        let recent = recent.filter(|(share, recent)| *share > 0.0 && fits(recent.shape()));
        Self { main: main.into(), recent: recent.map(|(share, recent)| (share, recent.into())) }
    }

    /// The same with another model in the place of the learner's own.
    pub(crate) fn with_main(&self, main: impl Model) -> Self {
        Self { main: Arc::new(main), recent: self.recent.clone() }
    }

    /// The learner's own model.
    pub fn main(&self) -> &dyn Model {
        &*self.main
    }

    /// The model of the latest rows, after its share.
    pub fn recent(&self) -> Option<(f64, &dyn Model)> {
        self.recent.as_ref().map(|(share, recent)| (*share, &**recent))
    }

    /// As [`learner::Predictor::predict_batch`].
    pub fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.main.predict_batch(xs, outputs)?;
        if let Some((share, recent)) = &self.recent {
            let mut theirs = vec![0.0; outputs.len()];
            let scaled = xs.chunks(self.main.shape().inputs).flat_map(|x| &x[..recent.shape().inputs]);
            recent.predict_batch(&scaled.copied().collect::<Vec<_>>(), &mut theirs)?;
            outputs.iter_mut().zip(theirs).for_each(|(output, theirs)| *output += share * (theirs - *output));
        }
        Ok(())
    }

    pub(crate) fn save(&self, to: &mut Writer<'_>) {
        self.main.save(&mut to.section("network"));
        if let Some((share, recent)) = &self.recent {
            to.real("recent_share", *share);
            recent.save(&mut to.section("recent"));
        }
    }

    pub(crate) fn load(from: &Reader<'_>, entry: &Entry) -> Result<Self, Error> {
        let recent = || -> Result<_, Error> {
            Ok((
                from.real("recent_share")?.min(1.0),
                registry::find(RECENT_LEARNER)?.load(&from.section("recent"))?,
            ))
        };
        Ok(Self::new(
            entry.load(&from.section("network"))?,
            from.has("recent_share").then(recent).transpose()?,
        ))
    }
}
