//! When a fresh start may be better, and the trial that it must pass to take over.

use learner::{Reader, Writer};
use metacog::contest::{Contest, Winner};
use metacog::rows::Rows;

use super::contender::Contender;
use super::memory::RECENT;
use crate::columns::encoder::Encoder;
use crate::columns::schema::Schema;
use crate::model::context::{Context, Duty};
use crate::{Error, Order};

/// The share of the champion's loss that a challenger must save. One that has only the latest rows
/// forgets the rest, so it must save much more.
const MARGIN: f64 = 0.05;
const MARGIN_TO_FORGET: f64 = 0.25;

/// It is also tried for as long as against a champion of at least this many rows, since a short spell proves nothing.
const LEAST_AGE_TO_FORGET: u64 = 10_000;

/// When a rule changes, the new learner gains about as much on new rows as it loses on old ones. If it gains
/// under this share of that, the rows have only moved, or a rare event has not come lately.
const WORTH_FORGETTING: f64 = 0.1;
/// The remembered rows may hold no such event, so its gain must also be this share of the targets' variance.
const WORTH_THE_RISK: f64 = 0.01;
/// They clearly lack one if the targets of all rows spread over this many times as far as theirs.
const LUCKY_SPREAD: f64 = 2.0;

/// Why a challenger is started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A scale no longer suits its column, or the learner cannot take a new input.
    Stale,
    /// Rows that were learnt have since been read better: for a late cycle, or without an error code.
    Hindsight,
    /// The latest rows follow another rule.
    Drift,
}

impl Cause {
    const ALL: [Self; 3] = [Self::Stale, Self::Hindsight, Self::Drift];

    pub fn advantage(self) -> &'static str {
        match self {
            Self::Stale => "new scales",
            Self::Hindsight => "a better reading of the earlier rows",
            Self::Drift => "only the latest rows",
        }
    }
}

/// A challenger, if there is one, and how soon there may be another.
#[derive(Default)]
pub(super) struct Succession {
    trial: Option<Trial>,
    /// One that needs no trial, and takes over once it has caught up. There is no challenger beside it.
    heir: Option<Contender>,
    /// Challengers that have lost since one won, and the number of rows at which the next may start.
    losses: u64,
    rests_until: u64,
}

struct Trial {
    challenger: Contender,
    contest: Contest,
    cause: Cause,
    /// It is acted on once neither learner is busy.
    winner: Option<Winner>,
}

impl Succession {
    pub fn challenger(&mut self) -> Option<&mut Contender> {
        self.trial.as_mut().map(|trial| &mut trial.challenger).or(self.heir.as_mut())
    }

    /// Whether an heir or a challenger has yet to catch up.
    pub fn is_busy(&self) -> bool {
        self.has_heir() || self.trial.as_ref().is_some_and(|trial| trial.challenger.is_behind())
    }

    pub fn has_heir(&self) -> bool {
        self.heir.is_some()
    }

    pub fn name_heir(&mut self, champion: &mut Contender, heir: Contender) -> Result<(), Error> {
        if self.trial.is_some() {
            self.dismiss(champion)?;
        }
        self.heir = Some(heir);
        Ok(())
    }

    /// Teaches any heir a little, or `at_once` all, and hands it over if neither it nor the champion is behind.
    pub fn ready_heir(
        &mut self,
        context: &Context,
        champion: &Contender,
        at_once: bool,
    ) -> Result<Option<Contender>, Error> {
        let Some(heir) = &mut self.heir else { return Ok(None) };
        if at_once { heir.brief(context) } else { heir.brief_a_little(context) }?;
        Ok(self.heir.take_if(|heir| at_once || !heir.is_behind() && !champion.is_behind()))
    }

    /// Whether a challenger may start. A cause that is `news` does not wait, and ends a trial that is going badly.
    pub fn is_open(&self, rows: u64, news: bool) -> bool {
        self.trial
            .as_ref()
            .map_or(news || rows >= self.rests_until, |trial| news && !trial.contest.is_promising())
    }

    /// Starts a challenger on the `remembered` rows, the latest last, if the champion can spare it the memory.
    pub fn start(
        &mut self,
        context: &Context,
        champion: &mut Contender,
        cause: Cause,
        remembered: &Rows,
        rows: u64,
    ) -> Result<(), Error> {
        if cause == Cause::Drift && context.duty == Duty::Lagged {
            return Ok(());
        }
        self.dismiss(champion)?;
        champion.flush_if_waiting(context)?;
        let first_recent = remembered.len().saturating_sub(RECENT);
        let briefing = remembered.iter().enumerate().filter(|&(at, row)| {
            at >= first_recent || (cause != Cause::Drift && !is_kept_back(context, row))
        });
        let briefing: Vec<_> = briefing.map(|(_, row)| row).collect();
        // A target that stands still has paused, and follows no new rule.
        if cause == Cause::Drift
            && briefing.windows(2).all(|pair| context.schema.same_targets(pair[0], pair[1]))
        {
            return Ok(());
        }
        let share = champion.tracker.learner_mut().lend_memory();
        let challenger =
            context.fit_encoder(remembered, champion.encoder.task).and_then(|mut encoder: Encoder| {
                if cause == Cause::Drift {
                    encoder.rescale_targets(&briefing, context.entry.inputs);
                }
                let mut rival = champion.rival(context, encoder, share, briefing.into_iter())?;
                if !context.is_paced() {
                    rival.brief(context)?;
                }
                Ok(rival)
            });
        match challenger {
            Ok(challenger) => {
                let contest = if cause == Cause::Drift {
                    Contest::new(rows.max(LEAST_AGE_TO_FORGET), MARGIN_TO_FORGET)
                } else {
                    Contest::new(rows, MARGIN)
                };
                self.trial = Some(Trial { challenger, contest, cause, winner: None });
                Ok(())
            }
            // There is no room for one.
            Err(_) => self.rest(champion, rows),
        }
    }

    /// Has both predict a row that neither has seen, and the challenger learn it.
    pub fn score(&mut self, context: &Context, champion: &mut Contender, row: &[f64]) -> Result<(), Error> {
        if let Some(heir) = &mut self.heir {
            heir.grow(context, row)?;
            heir.pending.push(row);
        }
        let Some(Trial { challenger, contest, winner, .. }) =
            self.trial.as_mut().filter(|trial| trial.winner != Some(Winner::Champion))
        else {
            return Ok(());
        };
        champion.flush_if_waiting(context)?;
        challenger.grow(context, row)?;
        let outcome = if challenger.pending.is_empty() {
            let (advice, theirs) = challenger.assess(context, row, &champion.encoder)?;
            if winner.is_none() {
                *winner = contest.record(champion.loss(context, row, &champion.encoder)?, theirs);
            }
            challenger.learn_now(context, row, Some(&advice)).map(|()| challenger.forget_steps())
        } else {
            challenger.pending.push(row);
            challenger.brief_a_little(context)
        };
        // It may have outgrown its share of the memory.
        *winner = outcome.map_or(Some(Winner::Champion), |()| *winner);
        Ok(())
    }

    /// Whether the trial can be ended without waiting for a learner.
    pub fn is_decided(&self, champion: &Contender) -> bool {
        let is_ready = |trial: &Trial| {
            trial.winner.is_some_and(|winner| winner == Winner::Champion || !trial.challenger.is_behind())
        };
        !champion.tracker.is_busy() && self.trial.as_ref().is_some_and(is_ready)
    }

    /// Ends the trial. If the challenger takes over, returns why it was started.
    pub fn conclude(
        &mut self,
        context: &Context,
        champion: &mut Contender,
        remembered: &Rows,
        rows: u64,
    ) -> Result<Option<Cause>, Error> {
        let Some(Trial { mut challenger, contest, cause, winner }) = self.trial.take() else {
            return Ok(None);
        };
        if winner != Some(Winner::Challenger) {
            return self.rest(champion, rows).map(|()| None);
        }
        let (mut deficit, mut count) = (0.0, 0.0_f64);
        for row in remembered.iter().filter(|row| cause == Cause::Drift || is_kept_back(context, row)) {
            let loss = |contender: &Contender| contender.loss(context, row, &champion.encoder);
            (deficit, count) = (deficit + loss(&challenger)? - loss(champion)?, count + 1.0);
        }
        let (mut variance, mut unremembered) = (0.0, 0.0);
        let scales = champion.encoder.targets.iter().zip(&challenger.encoder.targets);
        for ((ours, theirs), deviation) in scales.zip(&context.census.target_deviations) {
            variance += (deviation / ours.spread).powi(2);
            unremembered += ((deviation - LUCKY_SPREAD * theirs.spread).max(0.0) / ours.spread).powi(2);
        }
        let is_worth_it = match cause {
            Cause::Drift => {
                contest.lead() > (WORTH_FORGETTING * deficit / count.max(1.0)).max(WORTH_THE_RISK * variance)
            }
            // Here the targets' variance may be that of a code.
            Cause::Hindsight if context.census.wild_targets > 0 => deficit <= 0.0,
            Cause::Stale | Cause::Hindsight => {
                deficit <= 0.0 && contest.lead() > WORTH_THE_RISK * unremembered
            }
        };
        if !is_worth_it {
            return self.rest(champion, rows).map(|()| None);
        }
        challenger
            .tracker
            .succeed(&champion.tracker, champion.encoder.error_unit() / challenger.encoder.error_unit());
        challenger.tracker.learner_mut().use_memory(1.0)?;
        (*champion, self.losses, self.rests_until) = (challenger, 0, rows + RECENT as u64);
        Ok(Some(cause))
    }

    /// Drops any challenger.
    pub fn dismiss(&mut self, champion: &mut Contender) -> Result<(), Error> {
        (self.trial, self.heir) = (None, None);
        Ok(champion.tracker.learner_mut().use_memory(1.0)?)
    }

    /// Each loss doubles the wait, so that a cause which no challenger can mend costs ever less.
    fn rest(&mut self, champion: &mut Contender, rows: u64) -> Result<(), Error> {
        self.losses += 1;
        self.rests_until = rows + ((RECENT as u64) << self.losses.min(20)).min(rows);
        self.dismiss(champion)
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        to.totals("rest", [self.losses, self.rests_until]);
        if let Some(heir) = &self.heir {
            to.flag("has_heir", true);
            heir.save(&mut to.section("challenger"));
        }
        if let Some(Trial { challenger, contest, cause, winner }) = &self.trial {
            winner.iter().for_each(|&winner| to.flag("has_won", winner == Winner::Challenger));
            to.count("cause", *cause as usize);
            challenger.save(&mut to.section("challenger"));
            contest.save(&mut to.section("contest"));
        }
    }

    pub fn load(from: &Reader<'_>, context: &Context, champion: &Contender) -> Result<Self, Error> {
        let challenger = || -> Result<_, Error> {
            let challenger = Contender::load(&from.section("challenger"), context)?;
            let fits = challenger.encoder.task == champion.encoder.task;
            Ok(from.ensure("challenger", fits, "is for another task").map(|()| challenger)?)
        };
        let trial = || -> Result<_, Error> {
            let cause = Cause::ALL[from.count("cause", Cause::ALL.len() - 1)?];
            let has_won = from.has("has_won").then(|| from.flag("has_won")).transpose()?;
            let winner = has_won.map(|has_won| if has_won { Winner::Challenger } else { Winner::Champion });
            Ok(Trial {
                challenger: challenger()?,
                contest: Contest::load(&from.section("contest"))?,
                cause,
                winner,
            })
        };
        let rest = from.totals("rest", 2)?;
        Ok(Self {
            trial: from.has("cause").then(trial).transpose()?,
            heir: from.has("has_heir").then(challenger).transpose()?,
            losses: rest[0],
            rests_until: rest[1],
        })
    }
}

/// Where order is not time, the earlier rows matter as much as the latest. So half of those remembered
/// are kept from a challenger, which must do no worse on them than the champion that has learnt them.
fn is_kept_back(context: &Context, row: &[f64]) -> bool {
    context.options.order != Order::Live && Schema::number(row) % 2 == 1
}
