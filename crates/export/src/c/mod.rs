//! One C99 header: the names that a caller needs, and then the [body](body) of its function.

mod body;
mod tables;

use std::fmt::Write;

use pipeline::text::printable;
use pipeline::{Kind, Task};

use self::body::Body;
use crate::formula::Formula;
use crate::names::Identifiers;

/// A user's text, which can neither end a comment, nor start one, nor make a trigraph.
fn comment(text: &str) -> String {
    let (text, mut safe) = (printable(text), String::new());
    for next in text.chars() {
        if matches!((safe.chars().next_back(), next), (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?'))
        {
            safe.push(' ');
        }
        safe.push(next);
    }
    safe
}

fn string(text: &str) -> String {
    let escaped = |byte: u8| match byte.is_ascii_alphanumeric() || b" _-+.,:=()<>%".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", String::from_iter(text.bytes().map(escaped)))
}

/// About the bytes of flash that it takes.
pub fn size(formula: &Formula<'_>) -> usize {
    Body::of(&formula.outputs, "model").bytes()
}

pub fn header(formula: &Formula<'_>, name: &str) -> String {
    let name = Identifiers::without([]).next(name);
    let (model, body, prefix) = (formula.model, Body::of(&formula.outputs, &name), name.to_ascii_uppercase());
    let mut words = Identifiers::without(["h", "inputs", "outputs", "other", "output_names"]);
    let mut define = |words_of: String, value: String, about: &str| {
        format!(
            "#define {prefix}_{} {value} /* {} */\n",
            words.next(&words_of).to_ascii_uppercase(),
            comment(about)
        )
    };

    let (mut inputs, mut constants, mut outputs) = (String::new(), String::new(), String::new());
    // The outputs are named first, so that no level can take their names.
    let (names, what) =
        (formula.names(), if model.task() == Task::Classify { "the probability of " } else { "" });
    for (at, output) in names.iter().enumerate() {
        outputs += &define(format!("output {output}"), at.to_string(), &format!("{what}`{output}`"));
    }

    for ((at, column), (role, &origin)) in
        model.inputs().iter().enumerate().zip(model.roles().into_iter().zip(&formula.origins))
    {
        let about = match column.kind {
            _ if !role.is_used() => "not used",
            Kind::Text => "one of its levels",
            Kind::Time => "seconds since 1970, less its origin",
            _ if origin != 0.0 => "less its origin",
            _ => "a number",
        };
        inputs +=
            &define(format!("input {}", column.name), at.to_string(), &format!("`{}`: {about}", column.name));
        if role.is_used() && (origin != 0.0 || column.kind == Kind::Time) {
            let stem = pipeline::text::shortened(&column.name, 36);
            constants += &define(
                format!("{stem} origin"),
                format!("({origin:?})"),
                &format!("subtract it from `{}` in double precision", column.name),
            );
        }
        for (number, level) in model.levels(at).iter().enumerate().filter(|_| role.is_used()) {
            constants += &define(
                format!("{} {level}", column.name),
                format!("{number}.0f"),
                &format!("`{}` is `{level}`", column.name),
            );
        }
    }

    let mut text = String::from("/*\n");
    formula.notes().iter().for_each(|note| _ = writeln!(text, " * {}", comment(note)));
    _ = write!(
        text,
        " *
 * Call {name}_predict. Give NAN for a blank, and {prefix}_OTHER for a level that is not listed.
 * It keeps no state. It takes about {} bytes of flash beside the maths library, and at most {} of stack for its arrays.
 */
#ifndef {prefix}_H
#define {prefix}_H

#include <math.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error \"blanks are NaN, so compile this without -ffast-math, or add -fno-finite-math-only\"
#endif

#define {prefix}_INPUTS {}
{inputs}
#define {prefix}_OTHER (-1.0f)
{constants}
#define {prefix}_OUTPUTS {}
#define {prefix}_OUTPUT_NAMES {{{}}}
{outputs}
static inline float {name}_min(float a, float b) {{ return a < b ? a : b; }}
static inline float {name}_max(float a, float b) {{ return a > b ? a : b; }}

{}
static inline void {name}_predict(const float inputs[{prefix}_INPUTS], float outputs[{prefix}_OUTPUTS]) {{
    (void)inputs;
{}}}

#endif
",
        body.bytes(),
        body.stack,
        model.inputs().len(),
        names.len(),
        Vec::from_iter(names.iter().map(|name| string(name))).join(", "),
        body.tables.text,
        body.statements
    );
    text
}
