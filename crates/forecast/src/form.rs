//! Choosing the members' form, where a one-step criterion would choose wrongly.

use crate::adjustment::Adjustment;
use crate::members::{Form, Members, Method};
use crate::periods::{Period, Rhythm};
use crate::regression::{Design, Term, schwarz};
use crate::series::{Past, learnable, mean};
use crate::simulation::Simulation;
use crate::{DEFAULT_LEARNER, Error, Options};

/// The fewest steps on which two forms are compared.
const FEWEST_STEPS: usize = 100;

/// How far forms are run if no input is given further ahead, and how far at the most.
const RUN: (usize, usize) = (12, 500);

/// The default learner is given a series shorter than this only if it has a cycle of its own or is plainly not linear. On the others it
/// gains nothing, and would take nine tenths of the time.
const LONG: usize = 400;

/// The orders that are tried for a plant. Long ones fit a step well, but magnify errors that are fed back.
const ORDERS: [Option<[usize; 2]>; 5] = [None, Some([2, 2]), Some([3, 3]), Some([2, 12]), Some([5, 5])];

impl Form {
    pub fn choose(past: &Past<'_>, periods: Vec<Period>, options: &Options) -> Result<Self, Error> {
        if pipeline::registry::find(&options.learner)?.is_recurrent() {
            return Err(pipeline::Error::Recurrent(
                "it cannot be chosen for a forecast, which tries it where every input is given ahead",
            )
            .into());
        }
        let is_asked_for = options.learner != DEFAULT_LEARNER || !options.settings.is_empty();
        let cycles = past.len() >= FEWEST_STEPS
            && !periods.is_empty()
            && periods.iter().all(|period| period.rhythm == Rhythm::Found);
        let has_learner = is_asked_for
            || past.len() >= LONG
            || cycles
            || !past.inputs.is_empty()
            || bends(past.values, &periods);
        let mut form =
            Self { periods, is_plain: false, orders: None, is_cubic: false, has_learner, simulates: false };
        if past.len() < FEWEST_STEPS {
            return Ok(form);
        }
        // Linear tests cannot tell a season from the free oscillation of a nonlinear system, whose dynamics
        // would be hidden from the learner if a fixed profile were removed.
        let free = |&period: &Period| match period.rhythm {
            Rhythm::Found => Period { rhythm: Rhythm::Free, ..period },
            _ => period,
        };
        let freed = Self { periods: form.periods.iter().map(free).collect(), ..form };
        let known = past.known_ahead().max().unwrap_or(0);
        let steps = known.clamp(RUN.0, RUN.1);
        if known == 0 {
            let narx = |form: &Self| form.free_run(past, steps, options).map(|[_, narx]| narx);
            return Ok(if freed != form && narx(&freed)? < 0.5 * narx(&form)? { freed } else { form });
        }
        // The linear recursion counts too, since it is all that is left where the learner has seen nothing.
        let error =
            |form: &Self| form.free_run(past, steps, options).map(|[linear, narx]| linear * linear.min(narx));
        // One step ahead, changes predict a slow plant as well as its level does. Summed, they drift away.
        let plain = ORDERS.map(|orders| Self { is_plain: true, orders, ..freed.clone() });
        let mut least = error(&form)?;
        for other in Some(freed).filter(|freed| *freed != form).into_iter().chain(plain) {
            let squares = error(&other)?;
            if squares < least {
                (form, least) = (other, squares);
            }
        }
        let cubic = Self { is_cubic: true, ..form.clone() };
        let form = if form.is_plain && error(&cubic)? < least { cubic } else { form };
        if is_asked_for || !form.is_plain || !Simulation::suits(past) {
            return Ok(form);
        }
        let simulated = Self { simulates: true, ..form.clone() };
        let ([linear, narx], [_, recurrent]) =
            (form.free_run(past, steps, options)?, simulated.free_run(past, steps, options)?);
        Ok(if recurrent < linear.min(narx) { simulated } else { form })
    }

    /// The squared errors of the adjusted autoregression and of NARX, fed their own predictions for `steps`, over the last quarter.
    fn free_run(&self, past: &Past<'_>, steps: usize, options: &Options) -> Result<[f64; 2], Error> {
        let start = past.len() - past.len() / 4;
        let members = Members::fit(&past.until(start), self, past.len() + steps, options)?;
        let mut squares = [0.0; 2];
        for origin in past.origins(start..past.len(), 60) {
            let truth = &past.values[origin..past.len().min(origin + steps)];
            let paths = members.forecast(&past.until(origin), truth.len())?;
            for (sum, method) in squares.iter_mut().zip([Method::AdjustedAr, Method::Narx]) {
                *sum += mean(
                    paths[method as usize].iter().zip(truth).map(|(value, truth)| (value - truth).powi(2)),
                );
            }
        }
        Ok(squares)
    }
}

/// Whether products of the last two values help an autoregression, after Teräsvirta, Lin and Granger (1993).
fn bends(values: &[f64], periods: &[Period]) -> bool {
    const POWERS: [(i32, i32); 7] = [(2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3)];
    let fixed: Vec<_> = periods.iter().copied().filter(|period| period.rhythm == Rhythm::Fixed).collect();
    let z = Adjustment::choose(values, &fixed, values.len()).apply(values, values.len()).0;
    let product = |(newer, older)| {
        (0..z.len()).map(|at| z[at].powi(newer) * z[at.saturating_sub(1)].powi(older)).collect()
    };
    let columns: Vec<Vec<f64>> = [z.clone()].into_iter().chain(POWERS.map(product)).collect();
    let (rows, mut terms) = (learnable(values), vec![Term::Constant, Term::own(1), Term::own(2)]);
    let design = Design { columns: &columns, rows: &rows };
    design.choose_lags(&mut terms, &[], None);
    let products: Vec<_> = (1..columns.len()).map(|column| Term::Lag { column, lag: 1 }).collect();
    // One or two products help by chance too often, so they are charged two more.
    let price = schwarz(rows.len());
    design.best(&terms, &products, price, 0.0).1 + 2.0 * price
        < design.best(&terms, &products[..0], price, 0.0).1
}
