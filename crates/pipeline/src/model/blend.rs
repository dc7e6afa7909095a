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
    pub(crate) offsets: Vec<f64>,
}

impl Blend {
    pub(crate) fn new(main: Box<dyn Model>, recent: Option<(f64, Box<dyn Model>)>) -> Self {
        // The recent model reads the scaled inputs, and no cells after them.
        let fits = |shape: Shape| {
            shape.inputs <= main.shape().inputs && Shape { inputs: shape.inputs, ..main.shape() } == shape
        };
        let recent = recent.filter(|(share, recent)| *share > 0.0 && fits(recent.shape()));
        Self {
            main: main.into(),
            recent: recent.map(|(share, recent)| (share, recent.into())),
            offsets: Vec::new(),
        }
    }

    /// The same with another model in the place of the learner's own.
    pub(crate) fn with_main(&self, main: Box<dyn Model>) -> Self {
        Self { main: main.into(), ..self.clone() }
    }

    /// The learner's own model.
    pub fn main(&self) -> &dyn Model {
        &*self.main
    }

    /// The model of the latest rows, after its share.
    pub fn recent(&self) -> Option<(f64, &dyn Model)> {
        self.recent.as_ref().map(|(share, recent)| (*share, &**recent))
    }

    /// What calibration adds to each class's score. Most models have none.
    pub fn offsets(&self) -> &[f64] {
        &self.offsets
    }

    /// As [`learner::Predictor::predict_batch`].
    pub fn predict_batch(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        self.main.predict_batch(xs, outputs)?;
        self.adjust(xs, outputs)
    }

    /// The same for the next rows of a record, as [`learner::Predictor::advance`].
    pub fn advance_batch(&self, xs: &[f64], state: &mut Vec<f64>, outputs: &mut [f64]) -> Result<(), Error> {
        if !self.main.is_recurrent() {
            return self.predict_batch(xs, outputs);
        }
        let shape = self.main.shape();
        let mut rows = xs.chunks(shape.inputs).zip(outputs.chunks_mut(shape.outputs.max(1)));
        rows.try_for_each(|(x, outputs)| self.main.advance(x, state, outputs))?;
        self.adjust(xs, outputs)
    }

    fn adjust(&self, xs: &[f64], outputs: &mut [f64]) -> Result<(), Error> {
        if let Some((share, recent)) = &self.recent {
            let mut theirs = vec![0.0; outputs.len()];
            let scaled = xs.chunks(self.main.shape().inputs).flat_map(|x| &x[..recent.shape().inputs]);
            recent.predict_batch(&scaled.copied().collect::<Vec<_>>(), &mut theirs)?;
            outputs.iter_mut().zip(theirs).for_each(|(output, theirs)| *output += share * (theirs - *output));
        }
        outputs.iter_mut().zip(self.offsets.iter().cycle()).for_each(|(output, offset)| *output += offset);
        Ok(())
    }

    pub(crate) fn save(&self, to: &mut Writer<'_>) {
        self.main.save(&mut to.section("network"));
        if !self.offsets.is_empty() {
            to.reals("offsets", &self.offsets);
        }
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
        let blend = Self::new(
            entry.load(&from.section("network"))?,
            from.has("recent_share").then(recent).transpose()?,
        );
        let offsets = from
            .has("offsets")
            .then(|| from.reals("offsets", blend.main.shape().outputs))
            .transpose()?
            .unwrap_or_default();
        from.ensure("offsets", offsets.iter().all(|offset| offset.abs() < 1e100), "is out of range")?;
        Ok(Self { offsets, ..blend })
    }
}
