//! What an engine leaves behind: a model, or the state for a checkpoint.

use learner::{Archive, Reader, Target, Task, Writer};

use super::Engine;
use crate::columns::schema::Schema;
use crate::columns::screen::Screen;
use crate::model::context::Context;
use crate::model::history::History;
use crate::model::stated::{Observations, Observer};
use crate::train::contender::Contender;
use crate::train::memory::Remembered;
use crate::train::spool::Spool;
use crate::train::steward::Steward;
use crate::{Error, Model, Support};

impl Engine {
    /// A model of what has been learnt. Any rules are counted on the `spool`, or else on the rows that the learner remembers.
    pub fn freeze(&self, context: &Context, spool: Option<Spool>) -> Result<Model, Error> {
        let has_heir = self.steward.as_ref().is_some_and(|steward| steward.succession.has_heir());
        if !has_heir && !self.champion.tracker.is_busy() {
            return self.freeze_as_it_is(context, spool);
        }
        // Catching up early would change the answers to come.
        let (mut copy, mut context) =
            (Self::load(&Archive::of(|to| self.save(to)).reader(), context)?, context.clone());
        copy.catch_up(&mut context)?;
        copy.freeze_as_it_is(&context, spool)
    }

    fn freeze_as_it_is(&self, context: &Context, spool: Option<Spool>) -> Result<Model, Error> {
        let Contender { encoder, tracker, evidence, .. } = &self.champion;
        let blend = tracker.freeze();
        let own = tracker
            .learner()
            .held_out()
            .filter(|_| !tracker.is_tracking() && self.champion.is_own_judge(context));
        let held_out = own.unwrap_or_else(|| evidence.held_out(blend.main().shape().outputs));
        let observed =
            Observer::new(blend.main()).map(|observer| self.observe(context, observer, spool)).transpose()?;
        let mut model =
            Model::new(context, encoder, blend, &held_out, &self.believed(context), self.history.clone())?;
        model.error_codes = self.screen.input_codes(encoder.codes.len());
        if let Some(observed) = observed {
            (model.observed, model.profile.support) = observed;
        }
        Ok(model)
    }

    fn observe(
        &self,
        context: &Context,
        mut observer: Observer<'_>,
        spool: Option<Spool>,
    ) -> Result<(Observations, Vec<Support>), Error> {
        let (Contender { encoder, tracker, .. }, schema, mut numbers) =
            (&self.champion, &context.schema, Vec::new());
        if let Some(spool) = spool {
            spool.visit(|rows| {
                self.screen.cleaned(schema, rows).iter().try_for_each(|row| {
                    numbers.clear();
                    encoder.encode(row, &mut numbers);
                    let target = if encoder.task == Task::Classify {
                        Target::Class(Schema::class(row))
                    } else {
                        Target::Values(schema.target_values(row))
                    };
                    observer.add(&numbers[encoder.width()..], target)
                })
            })?;
        } else {
            let mut outcome = Ok(());
            tracker.learner().visit_remembered(&mut |row| {
                numbers.clear();
                numbers.extend(
                    encoder.targets.iter().enumerate().map(|(at, scale)| scale.undo(row.y.coded(at))),
                );
                if outcome.is_ok() {
                    outcome = observer
                        .add(row.x, if numbers.is_empty() { row.y } else { Target::Values(&numbers) });
                }
            });
            outcome?;
        }
        Ok(observer.finish(&Vec::from_iter(encoder.targets.iter().map(|scale| scale.spread))))
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        self.champion.save(to);
        self.screen.save(&mut to.section("screen"));
        self.remembered.save(&mut to.section("watch"));
        self.history.save(&mut to.section("history"));
        self.steward.iter().for_each(|steward| steward.save(&mut to.section("steward")));
        to.flag("pinned", self.steward.is_none());
        to.bits("restarts", self.generation);
    }

    pub fn load(from: &Reader<'_>, context: &Context) -> Result<Self, Error> {
        let (champion, remembered) =
            (Contender::load(from, context)?, Remembered::load(&from.section("watch"), &context.schema)?);
        let steward =
            || Steward::load(&from.section("steward"), context, &champion, &remembered).map(Box::new);
        let mut screen = Screen::load(&from.section("screen"), &context.schema, remembered.shown())?;
        if context.options.clip && !from.has("screen.clock") {
            screen.review(&context.schema, champion.encoder.task, &Vec::from_iter(remembered.iter()));
            screen.set_aside = Default::default();
        }
        Ok(Self {
            steward: (!from.flag("pinned")?).then(steward).transpose()?,
            history: History::load(&from.section("history"))?,
            generation: from.total("restarts")?,
            screen,
            champion,
            remembered,
        })
    }
}
