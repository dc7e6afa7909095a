//! A model as a zero-order Sugeno system, which is what both fuzzy formats hold.

mod bells;
mod stated;
mod writing;

use learner::theory::Form;
use learner::{Hidden, Task};
use pipeline::Model;
use pipeline::text::printable;

use crate::names::Identifiers;
use crate::{Error, refuse};

/// The keywords, hedges and functions of the FuzzyLite Language.
const RESERVED: &str = "if is then and or with not any very somewhat seldom extremely nan inf pi gt ge eq neq le lt min max abs fabs \
    round floor ceil sqrt pow exp log log10 log1p fmod sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh";
/// A set that is open on one side reaches this far.
const FAR: f64 = 1e60;

/// A membership function.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape {
    /// Its four corners.
    Trapezoid([f64; 4]),
    /// The centre and deviation of a rising shoulder, and then those of a falling one.
    Shoulders([f64; 4]),
    /// Its centre and deviation.
    Bell([f64; 2]),
}

const ANYTHING: Shape = Shape::Trapezoid([-2.0 * FAR, -FAR, FAR, 2.0 * FAR]);

#[derive(Debug)]
struct Variable {
    name: String,
    /// What to give it or what it gives, on one line.
    about: String,
    range: (f64, f64),
    terms: Vec<Shape>,
}

#[derive(Debug)]
struct Rule {
    /// Each is the position of an input, and of one of its terms.
    conditions: Vec<(usize, usize)>,
    weight: f64,
    /// One for each output.
    values: Vec<f64>,
}

pub(crate) struct System {
    name: String,
    notes: Vec<String>,
    inputs: Vec<Variable>,
    outputs: Vec<Variable>,
    rules: Vec<Rule>,
    /// Whether the weighted values are added up, or else averaged.
    is_sum: bool,
    identifiers: Identifiers,
}

impl System {
    pub fn of(model: &Model, name: &str) -> Result<Self, Error> {
        let (learner, theory) = (model.learner().name, model.network().theory());
        let mut system = Self {
            name: Identifiers::without([]).next(name),
            notes: vec![format!("{} from a model of `{learner}`.", crate::MARK)],
            inputs: Vec::new(),
            outputs: Vec::new(),
            rules: Vec::new(),
            is_sum: theory.is_some_and(|theory| theory.form == Form::Scorecard),
            identifiers: Identifiers::without(RESERVED.split_whitespace()),
        };
        match (theory, model.network().describe().hidden) {
            (Some(theory), _) if matches!(theory.form, Form::Scorecard | Form::Competing) => {
                system.add_stated(model, theory)?
            }
            (None, Hidden::Rules(rules)) if !model.network().has_other_parts() => {
                system.add_bells(model, &rules)?
            }
            _ => {
                return refuse(format!(
                    "`{learner}` does not predict by fuzzy rules; learn with `scorecard` or `rules`, or export it as C or ONNX"
                ));
            }
        }
        if model.blend().recent().is_some() {
            return refuse(
                "it followed drift, so part of its answer comes from a network; learn it with `train`, or with `stream --no-tracking`",
            );
        } else if system.rules.is_empty() {
            return refuse("it has no rules yet");
        } else if system.inputs.is_empty() {
            system.input("unused", "any number".into(), (0.0, 1.0));
        }
        // Neither format has a rule that asks nothing.
        for at in 0..system.rules.len() {
            if system.rules[at].conditions.is_empty() {
                system.rules[at].conditions = vec![system.term(0, ANYTHING)];
            }
        }
        let heaviest =
            system.rules.iter().map(|rule| rule.weight).fold(if system.is_sum { 1.0 } else { 0.0 }, f64::max);
        system.rules.iter_mut().for_each(|rule| rule.weight /= heaviest);
        for (at, output) in system.outputs.iter_mut().enumerate() {
            let values = system.rules.iter().map(|rule| rule.values[at]);
            let (low, high) = match system.is_sum {
                true => (
                    values.clone().map(|value| value.min(0.0)).sum(),
                    values.map(|value| value.max(0.0)).sum(),
                ),
                false => (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max)),
            };
            output.range =
                if low < high { (low, high) } else { (low - low.abs() - 1.0, high + high.abs() + 1.0) };
        }
        for (at, input) in model.inputs().iter().enumerate() {
            let codes = model
                .error_codes(at)
                .map(|code| format!("The model reads {code} in `{}` as a blank.", printable(&input.name)));
            system.notes.extend(codes);
        }
        Ok(system)
    }

    /// The position of the input that is described as `about`, which is added if it is new.
    fn input(&mut self, name: &str, about: String, range: (f64, f64)) -> usize {
        let about = printable(&about).into_owned();
        self.inputs.iter().position(|input| input.about == about).unwrap_or_else(|| {
            self.inputs.push(Variable { name: self.identifiers.next(name), about, range, terms: Vec::new() });
            self.inputs.len() - 1
        })
    }

    /// An input that is a column's own number. Octave refuses a value outside its range, so that is wider than the rows'.
    fn number(&mut self, model: &Model, column: usize) -> usize {
        let (pipeline::Column { name, kind }, (low, high)) =
            (&model.inputs()[column], model.range(column).unwrap_or((-1e9, 1e9)));
        let about = if *kind == pipeline::Kind::Time {
            format!("`{name}`, in seconds since 1970")
        } else {
            format!("`{name}`")
        };
        self.input(name, about, (low - (high - low), high + (high - low)))
    }

    fn flag(&mut self, subject: &str, name: &str, case: &str) -> usize {
        self.input(
            &format!("{subject} {name}"),
            format!("1 if `{subject}` is {case}, and otherwise 0"),
            (0.0, 1.0),
        )
    }

    fn term(&mut self, input: usize, shape: Shape) -> (usize, usize) {
        let terms = &mut self.inputs[input].terms;
        let known = terms.iter().position(|known| *known == shape).unwrap_or(terms.len());
        terms.extend((known == terms.len()).then_some(shape));
        (input, known)
    }

    /// `figure` says what is given for a class.
    fn output(&mut self, model: &Model, output: usize, figure: &str) {
        let (name, about) = match model.task() {
            Task::Classify => (
                format!("{figure} {}", model.labels()[output]),
                format!("the {figure} of `{}`", model.labels()[output]),
            ),
            Task::Regress => {
                let floor = if model.floors()[output] == 0.0 { "; raise it to 0 if it is less" } else { "" };
                (model.targets()[output].clone(), format!("`{}`{floor}", model.targets()[output]))
            }
        };
        self.outputs.push(Variable {
            name: self.identifiers.next(&name),
            about: printable(&about).into_owned(),
            range: (0.0, 0.0),
            terms: Vec::new(),
        });
    }
}
