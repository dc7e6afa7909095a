use learner::theory::{
    Check, Conclusion, Item, OTHERWISE_WEIGHT, Part, SURE, Side, Signal, Statement, Test, Theory,
};
use learner::{Random, Task};

use super::*;
use crate::columns::dictionary::Dictionary;
use crate::columns::schema::Schema;
use crate::{Column, Kind};

const PIECES: [&str; 40] = [
    "is", "AND", "and", "or", "nor", "THEN", "IF", "not", "NOT", "blank", "at", "least", "above", "high",
    "about", "WITH", "weight", "START", "Rule", "1:", "2", "-1", "+2.5", "×", "*", "(", ")", ",", "#", "\"",
    "”", "\\", "\n", "\u{202e}", "é", "a", "hour", "=", ">", "anything",
];

/// Different names, made of all that the grammar might trip on.
fn names(random: &mut Random, count: usize) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    while names.len() < count {
        let pieces: Vec<_> = (0..1 + random.below(3)).map(|_| PIECES[random.below(PIECES.len())]).collect();
        let name = pieces.join([" ", ""][random.below(2)]);
        if name.trim() == name && !name.is_empty() && names.iter().all(|known| folded(known) != folded(&name))
        {
            names.push(name);
        }
    }
    names
}

fn figure(random: &mut Random) -> f64 {
    [
        (100.0 * random.normal()).round() / 10.0 + 0.0,
        random.normal() * 10f64.powi(random.below(60) as i32 - 30),
    ][random.below(2)]
}

fn test(random: &mut Random) -> Test {
    let (input, blank) = (random.below(3), random.below(2) == 0);
    let part = if input == 2 { Part::ALL[random.below(Part::ALL.len())] } else { Part::Value };
    let value = |random: &mut Random| match (input, part) {
        (1, _) | (_, Part::Weekday) => random.below(4) as f64,
        (2, Part::Value) => [86_400.0, 1.0, 0.37][random.below(3)] * random.below(20_000) as f64,
        (_, Part::Date) => 86_400.0 * random.below(20_000) as f64,
        _ => figure(random),
    };
    let (is_ordered, needs_value) =
        (input != 1 && !matches!(part, Part::Weekday | Part::Date), !blank || part == Part::Date);
    let (at, width) = (value(random), value(random).abs());
    let check = match random.below(3) {
        0 if is_ordered => Check::Edge {
            side: Side::ALL[random.below(4)],
            at,
            width: width * random.below(2) as f64,
            or_blank: blank,
        },
        1 if is_ordered && width > 0.0 => Check::About { centre: at, width },
        _ => Check::Among {
            values: (0..random.below(3) + usize::from(needs_value)).map(|_| value(random)).collect(),
            blank,
            negated: random.below(2) == 0,
        },
    };
    let test = Test { input, part, check, floor: 0.0 };
    Test { floor: if test.width() == 0.0 { random.below(3) as f64 / 4.0 } else { 0.0 }, ..test }
}

#[test]
fn what_is_printed_reads_back_the_same() {
    for seed in 0..3000 {
        let random = &mut Random::new(seed);
        let (names, form) =
            (names(random, 12), [Form::Competing, Form::Scorecard, Form::Logic][random.below(3)]);
        let task = if form == Form::Logic || random.below(2) == 0 { Task::Classify } else { Task::Regress };
        let inputs = names
            .iter()
            .zip([Kind::Number, Kind::Text, Kind::Time])
            .map(|(name, kind)| Column { name: name.clone(), kind });
        let levels = [0, 4, 0].map(|count| Dictionary::of(false, &names[3..3 + count])).into();
        let mut schema =
            Schema::new(inputs.collect(), levels, vec![names[7].clone()], Some(task), false).unwrap();
        schema.labels = Dictionary::of(false, &names[8..11]);

        let conclusion = |random: &mut Random| match (form, task, random.below(3)) {
            (Form::Scorecard, Task::Classify, class) => {
                Conclusion::Points(vec![(class, figure(random)), ((class + 1) % 3, figure(random))])
            }
            (Form::Scorecard, ..) => Conclusion::Points(vec![(0, figure(random))]),
            (_, Task::Regress, _) => Conclusion::Values(vec![(0, figure(random))]),
            (_, _, 0) => Conclusion::Votes(vec![(2, 0.7), (1, random.unit() / 4.0)]),
            (_, _, class) => Conclusion::Votes(vec![(class, SURE)]),
        };
        let rule = |tests: usize| {
            let weight = match form {
                Form::Competing if random.below(2) == 0 => random.unit(),
                _ if tests == 0 && form != Form::Scorecard => OTHERWISE_WEIGHT,
                _ => 1.0,
            };
            Statement {
                weight,
                is_fixed: random.below(4) == 0,
                ..Statement::new(Vec::from_iter((0..tests).map(|_| test(random))), conclusion(random))
            }
        };
        let mut rules: Vec<_> = [1, 2, 3, 0].map(rule).into();
        if form == Form::Logic {
            rules[0].conclusion = Conclusion::Fact(0);
            rules[1].items.push(Item { signal: Signal::Fact(0), negated: random.below(2) == 0, times: 1 });
            (rules[2].at_least, rules[2].items[0].times, rules[2].items[1].negated) = (Some(2), 3, true);
        }
        let wording = Wording { schema: &schema, facts: &names[11..], classifies: task == Task::Classify };
        let clauses = rules.iter().flat_map(|rule| wording.clauses(rule, form));
        let text: String = clauses
            .map(|(keyword, words)| {
                format!("{keyword} {words}{}", [" ", "\n", " # a \"note\r\n"][random.below(3)])
            })
            .collect();

        let mut binding = Binding { schema: &mut schema, task, scale: &|_| None, is_well_known: true };
        let read = RuleFile::parse(&text).and_then(|file| file.bind(&mut binding));
        assert_eq!(
            read.map_err(|error| error.to_string()),
            Ok(Theory { form, rules }),
            "seed {seed}:\n{text}"
        );
    }
}
