//! A stream's checkpoint, and the model that any file stands for.

use std::path::Path;

use metacog::calibration::RunningSharpness;
use metacog::rows::Rows;

use super::conformal::Conformal;
use super::council::Council;
use super::keys::Keys;
use super::lags::Lags;
use super::{Fleet, Stream, StreamOptions, waiting};
use crate::model::context::Duty;
use crate::model::file::{Contents, File};
use crate::{Error, Model, Trainer};

impl Stream {
    /// All that is needed to go on. It holds training rows.
    pub fn checkpoint(&self) -> File {
        let schema = &self.trainer.context.schema;
        // To a trainer that resumes from this, the delayed rows are simply its buffer.
        let mut file = self.trainer.checkpoint_with(&waiting::rows_of(&self.delayed, schema.width()));
        let mut writer = file.archive.writer();
        let mut to = writer.section("stream");
        waiting::save(&self.delayed, &mut to.section("waiting"));
        waiting::rows_of(&self.held, schema.inputs.len()).save(&mut to, "held");
        waiting::save(&self.held, &mut to.section("held"));
        self.keys.save(&mut to);
        self.council.save(&mut to.section("council"));
        to.flag("lags", self.lags.is_some());
        self.lags.iter().for_each(|lags| lags.save(&mut to.section("lags")));
        self.sharpness.save(&mut to);
        to.bits("drifts", self.drifts);
        for (target, conformal) in self.conformal.iter().enumerate() {
            conformal.save(&mut to.section(&format!("conformal.{target}")));
        }
        file
    }

    /// Goes on from a checkpoint. With the same options, it does exactly as the stream that wrote it would have.
    pub fn resume(file: &File, options: StreamOptions) -> Result<Self, Error> {
        let (mut stream, from) =
            (Self::load(Trainer::resume(file)?, file, options)?, file.archive.reader().section("stream"));
        if stream.lags.is_some() && from.has("lags") {
            let load = || Lags::load(&from.section("lags"), &stream.trainer.context.schema, options);
            stream.lags = from.flag("lags")?.then(load).transpose()?;
        }
        Ok(stream)
    }

    pub(super) fn resume_plain(file: &File, options: StreamOptions, duty: Duty) -> Result<Self, Error> {
        Self::load(Trainer::resume_as(file, duty)?, file, options).map(Self::without_lags)
    }

    fn load(mut trainer: Trainer, file: &File, options: StreamOptions) -> Result<Self, Error> {
        let from = file.archive.reader().section("stream");
        if !from.has("drifts") {
            return Self::from_trainer(trainer, options);
        }
        let delayed = waiting::load(&from.section("waiting"), &trainer.deck.rows.take())?;
        let conformal = (0..2 * trainer.targets().len()).map(|target| {
            Conformal::load(&from.section(&format!("conformal.{target}")), options.interval.is_some())
        });
        let mut stream = Self {
            conformal: conformal.collect::<Result<_, _>>()?,
            sharpness: RunningSharpness::load(&from)?,
            drifts: from.total("drifts")?,
            ..Self::from_trainer(trainer, options)?
        };
        delayed.into_iter().for_each(|(number, waiting)| stream.withhold(number, waiting));
        // A checkpoint of format 1 has none of the rest.
        if from.has("keys") {
            let schema = &stream.trainer.context.schema;
            let rows = Rows::load(&from, "held", schema.inputs.len(), |row| schema.could_store(row))?;
            stream.held = waiting::load(&from.section("held"), &rows)?;
            (stream.keys, stream.council) = (Keys::load(&from)?, Council::load(&from.section("council"))?);
        }
        Ok(stream)
    }
}

impl Model {
    /// Reads a model file, or finishes a checkpoint into a model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        File::open(path, Self::from_file)
    }

    /// The model that a file of either kind stands for.
    pub fn from_file(file: &File) -> Result<Self, Error> {
        let from = file.archive.reader();
        let tracks = from.flag("stream.lags").unwrap_or(false);
        let options = StreamOptions {
            last_label: from.flag("experts.uses_last_label").unwrap_or(true),
            ..StreamOptions::default()
        };
        match file.contents() {
            Contents::Model => Self::read(file),
            Contents::Checkpoint if Fleet::is_in(file) => {
                Ok(Fleet::resume(file, StreamOptions { track: from.flag("fleet.track")?, ..options })?
                    .finish()?
                    .0)
            }
            Contents::Checkpoint if tracks => Ok(Stream::resume(file, options)?.finish()?.0),
            Contents::Checkpoint => Trainer::resume(file)?.finish(),
        }
    }
}
