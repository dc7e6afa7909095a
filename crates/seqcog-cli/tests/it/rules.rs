//! Rules that are true as read: printed, edited, handed back and exported.

use std::collections::HashMap;
use std::process::Command;

use seqcog::learner::Random;

use crate::{Shell, assert_says, column, numbers};

/// Loans with a blank that matters, levels, a time, and three targets that follow from one risk.
fn loans(rows: usize, seed: u64) -> String {
    let mut random = Random::new(seed);
    let mut text = "income,home,owes,when,noise,status,grade,loss\n".to_owned();
    for _ in 0..rows {
        let (income, home, owes) =
            ((100.0 + 40.0 * random.normal()).round(), random.below(5), random.below(2));
        let (is_blank, day, hour) = (random.below(8) == 0, 1 + random.below(28), random.below(24));
        let low = if is_blank { 1.0 } else { ((120.0 - income) / 60.0).clamp(0.0, 1.0) };
        let risk = 3.0 * low
            + 2.0 * f64::from(home == 1 || home == 3)
            + 2.0 * f64::from(owes == 1 && hour >= 18)
            + 0.5 * random.normal();
        let (income, home) = (
            if is_blank { String::new() } else { income.to_string() },
            ["own", "rent", "family", "boat", "other"][home],
        );
        let (status, grade) =
            (if risk > 3.0 { "bad" } else { "good" }, ["low", "mid", "high"][((risk / 2.0) as usize).min(2)]);
        text += &format!(
            "{income},{home},{owes},2024-02-{day:02} {hour:02}:30,{:.2},{status},{grade},{:.1}\n",
            random.normal(),
            1000.0 + 100.0 * risk
        );
    }
    text
}

const TARGETS: [&str; 3] = ["status", "grade", "loss"];

fn train(shell: &Shell, target: &str, flags: &str) {
    let others = Vec::from_iter(TARGETS.into_iter().filter(|&other| other != target)).join(",");
    shell.run(&format!("train loans.csv --target {target} --ignore {others} -o m {flags}"));
}

/// A reader who knows only the printed text and its legend.
struct Reader {
    columns: HashMap<String, Vec<String>>,
    rows: usize,
}

impl Reader {
    fn new(table: &str) -> Self {
        let mut columns: HashMap<_, _> = table
            .lines()
            .next()
            .unwrap()
            .split(',')
            .map(|name| (name.to_owned(), column(table, name)))
            .collect();
        let times = Vec::from_iter(
            columns["when"]
                .iter()
                .map(|time| [&time[8..10], &time[11..13]].map(|part| part.parse::<usize>().unwrap())),
        );
        let mut add = |name: &str, of: fn([usize; 2]) -> String| {
            columns.insert(name.into(), times.iter().copied().map(of).collect())
        };
        add("hour(when)", |[_, hour]| hour.to_string());
        add("day_of_year(when)", |[day, _]| (31 + day).to_string());
        add("weekday(when)", |[day, _]| {
            format!("{}day", ["Wednes", "Thurs", "Fri", "Satur", "Sun", "Mon", "Tues"][day % 7])
        });
        add("when", |[day, hour]| (1_706_745_600 + 86_400 * (day - 1) + 3600 * hour + 1800).to_string());
        Self { rows: columns["when"].len(), columns }
    }

    /// Whether a condition holds of a row, and how well it fits on a card and among rules that compete.
    fn test(&self, words: &str, row: usize) -> (bool, f64, f64) {
        let (name, test) = words.split_once(" is ").unwrap();
        let (cell, remark) = (&self.columns[name][row], |mark: &str| {
            Some(test.split_once(mark)?.1.split(')').next()?.parse::<f64>().unwrap())
        });
        let edge = test
            .strip_prefix("at least ")
            .map(|rest| (1.0, rest))
            .or(test.strip_prefix("below ").map(|rest| (-1.0, rest)));
        let Some((sign, rest)) = edge else {
            let list = test.split(" (").next().unwrap().replace(" nor ", " or ");
            let is_named = list
                .trim_start_matches("not ")
                .split(" or ")
                .any(|level| level == cell || (level == "blank" && cell.is_empty()));
            let holds = is_named != list.starts_with("not ");
            return (holds, holds.into(), if holds { 1.0 } else { remark("(else ").unwrap_or(0.001) });
        };
        let Ok(value) = cell.parse::<f64>() else {
            let holds = test.ends_with("or blank");
            return (holds, holds.into(), if holds { 1.0 } else { 0.5 });
        };
        let at: f64 = rest.split(' ').next().unwrap().parse().unwrap();
        let holds = (value >= at) == (sign > 0.0);
        let z = remark("(±").map_or(if holds { 1.0 } else { -1.0 }, |width| sign * (value - at) / width);
        (holds, (0.5 + z / 2.0).clamp(0.0, 1.0), (-2.0 * (1.0 - z).max(0.0).powi(2)).exp())
    }

    fn rule(&self, conditions: &[&str], row: usize) -> (bool, f64, f64) {
        conditions
            .iter()
            .map(|words| self.test(words, row))
            .fold((true, 1.0, 1.0), |all, one| (all.0 && one.0, all.1 * one.1, all.2 * one.2))
    }

    /// Checks a record such as `543 rows, 57% bad` against the rows that a rule covers.
    fn check(&self, record: &str, covered: &[usize], target: &str) {
        let words: Vec<_> = record.split([' ', ';']).collect();
        assert!(words[0] == covered.len().to_string() && covered.len() >= 5, "{record}: {}", covered.len());
        let mean = |value: &dyn Fn(&str) -> f64| {
            covered.iter().map(|&row| value(&self.columns[target][row])).sum::<f64>() / covered.len() as f64
        };
        let (said, seen) = match words[2] {
            "mean" => (words[3].parse().unwrap(), mean(&|cell| cell.parse().unwrap())),
            rate => (
                rate.trim_matches(['<', '>', '%']).parse::<f64>().unwrap(),
                mean(&|cell| 100.0 * f64::from(cell == words[3])),
            ),
        };
        assert!(
            (said - seen).abs() <= if words[2].contains(['<', '>']) { 1.0 } else { 0.501 },
            "{record}: {seen}"
        );
    }
}

#[test]
fn a_cards_text_gives_its_outputs_and_its_counts_on_every_row() {
    let (shell, table) = (Shell::new(), loans(1500, 1));
    shell.write("loans.csv", &table);
    let reader = Reader::new(&table);
    for target in TARGETS {
        train(&shell, target, "--learner scorecard --set memory=1000");
        let text = shell.run("inspect m --rules").stdout;
        assert_says(
            &text,
            &[
                "all 1,500 training rows",
                "A blank fails",
                "hour(when) is at least 18",
                "home is rent or boat",
            ],
        );
        assert!(!text.contains("noise"), "{text}");
        let mut totals: HashMap<&str, Vec<f64>> = HashMap::new();
        for (rule, record) in text.lines().filter_map(|line| line.split_once("  # ")) {
            let (conditions, points) = rule.trim().strip_prefix("IF ").map_or(
                (Vec::new(), &rule.trim()["START ".len()..]),
                |rule| {
                    let (conditions, points) = rule.split_once(" THEN ").unwrap();
                    (conditions.split(" AND ").collect(), points)
                },
            );
            reader.check(
                record,
                &Vec::from_iter((0..reader.rows).filter(|&row| reader.rule(&conditions, row).0)),
                target,
            );
            for (figure, name) in points.split(", ").map(|points| points.split_once(' ').unwrap()) {
                let totals = totals.entry(name).or_insert(vec![0.0; reader.rows]).iter_mut().enumerate();
                totals.for_each(|(row, total)| {
                    *total += figure.parse::<f64>().unwrap() * reader.rule(&conditions, row).1
                });
            }
        }
        let predicted = shell
            .run(&format!("predict m loans.csv {}", if target == "loss" { "" } else { "--probabilities" }));
        let explained = shell.run("explain m loans.csv --json").stdout;
        for (name, own) in &totals {
            let chance = |row: usize| {
                own[row].exp()
                    / (f64::from(totals.len() == 1)
                        + totals.values().map(|total| total[row].exp()).sum::<f64>())
            };
            let outputs =
                predicted.numbers(&if target == "loss" { "prediction".into() } else { format!("p_{name}") });
            assert!(
                outputs
                    .iter()
                    .enumerate()
                    .all(|(row, output)| (output - if target == "loss" { own[row] } else { chance(row) })
                        .abs()
                        < 1e-5 * output.max(1.0))
            );
        }
        for (row, why) in
            explained.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()).enumerate()
        {
            let sum: f64 =
                why["units"].as_array().unwrap().iter().map(|rule| rule["points"].as_f64().unwrap()).sum();
            assert!(
                (why["points"]["start"].as_f64().unwrap() + sum
                    - totals[why["points"]["of"].as_str().unwrap()][row])
                    .abs()
                    < 1e-9
            );
        }
    }
    shell
        .pipe(
            &table,
            "train - --target loss --ignore status,grade --learner scorecard --set memory=1000 -o m",
        )
        .ok();
    assert_says(
        &shell.run("inspect m").stdout,
        &["a fair sample of 1,000 of the 1,500 training rows", "# 1000 rows"],
    );
}

#[test]
fn the_words_of_rules_are_true_of_the_rows_that_they_decide() {
    let (shell, table) = (Shell::new(), loans(1500, 1));
    shell.write("loans.csv", &table);
    let reader = Reader::new(&table);
    for target in TARGETS {
        train(&shell, target, "--learner rules");
        let text = shell.run("inspect m --rules").stdout;
        let rules: Vec<Vec<_>> = text.split("\nRule ").skip(1).map(|rule| rule.lines().collect()).collect();
        let conditions: Vec<Vec<_>> = rules
            .iter()
            .map(|lines| lines[1..lines.len() - 1].iter().map(|line| &line[7..]).collect())
            .collect();
        let holds = |rule: usize, row: usize| match conditions[rule].len() {
            0 => conditions.iter().all(|other| other.is_empty() || !reader.rule(other, row).0),
            _ => reader.rule(&conditions[rule], row).0,
        };
        let say = |rule: usize, row: usize| {
            let weight = rules[rule]
                .last()
                .unwrap()
                .split_once("WITH weight ")
                .map(|(_, weight)| weight.parse().unwrap());
            weight.unwrap_or(if conditions[rule].is_empty() { 0.1 } else { 1.0 })
                * reader.rule(&conditions[rule], row).2
        };
        let winners: Vec<_> = (0..reader.rows)
            .map(|row| {
                (0..rules.len()).max_by(|&a, &b| say(a, row).total_cmp(&say(b, row)).then(b.cmp(&a))).unwrap()
            })
            .collect();
        for (rule, lines) in rules.iter().enumerate() {
            reader.check(
                lines[0].split_once("covers ").unwrap().1,
                &Vec::from_iter((0..reader.rows).filter(|&row| holds(rule, row))),
                target,
            );
            let decided: Vec<_> = (0..reader.rows).filter(|&row| winners[row] == rule).collect();
            if decided.len() >= 5 {
                reader.check(lines[0].split_once("decides ").unwrap().1, &decided, target);
            }
        }
        assert!(winners.iter().enumerate().filter(|&(row, &rule)| holds(rule, row)).count() > 1100, "{text}");
        assert_says(&text, &["blank", "rent or boat"]);
    }
}

#[test]
fn rules_that_are_handed_back_give_the_same_answers() {
    let shell = Shell::new();
    shell.write("loans.csv", loans(800, 2));
    for (learner, target) in
        ["scorecard", "rules"].into_iter().flat_map(|learner| TARGETS.map(|target| (learner, target)))
    {
        train(&shell, target, &format!("--learner {learner}"));
        shell.write("m.rules", shell.run("inspect m --rules").stdout);
        let own = shell.run("predict m loans.csv").column("prediction");
        train(&shell, target, "--rules m.rules --set refine=false");
        assert_eq!(shell.run("predict m loans.csv").column("prediction"), own);
        train(&shell, target, "--rules m.rules");
        let same = shell
            .run("predict m loans.csv")
            .column("prediction")
            .iter()
            .zip(&own)
            .filter(|(a, b)| a == b)
            .count();
        // To learn on from them may find better rules, but not very different ones.
        assert!(target == "loss" || same >= 750, "{learner} {target}: {same}");
        assert_says(&shell.run("inspect m").stdout, &["; given"]);
    }
}

#[test]
fn rows_change_a_wrong_rule_unless_it_is_fixed() {
    let shell = Shell::new();
    shell.write("loans.csv", loans(800, 3));
    let card = "FIXED IF noise is above 1 THEN +1 bad\nIF home is rent or boat THEN -2 bad\n";
    shell.write("card", card);
    train(&shell, "status", "--rules card");
    let text = shell.run("inspect m --rules").stdout;
    let line = |start: &str| text.lines().find(|line| line.starts_with(start)).expect(&text).to_owned();
    assert!(
        line("FIXED IF noise is above 1 THEN +1 bad ").ends_with("; given")
            && line("IF home is rent or boat THEN +").ends_with("; changed")
    );
    assert!(line("IF income").ends_with("; new"));

    shell.write("rules", "FIXED IF noise is above 2 THEN bad\nIF income is at least 150 THEN bad\n");
    train(&shell, "status", "--rules rules");
    let text = shell.run("inspect m --rules").stdout;
    assert_says(&text, &["FIXED IF noise is above 2\n  THEN bad\n", "; new"]);
    assert!(text.contains("; changed") || text.contains("dropped the given rule on line 2"), "{text}");
}

#[test]
fn good_rules_help_a_few_rows() {
    let shell = Shell::new();
    shell.write("loans.csv", loans(10, 4));
    shell.write("test.csv", loans(400, 5));
    // As a person might type them.
    let rules = "if Income is below 100 (+-30) or blank and HOME is rent or boat then Bad\r\n\
        if owes = 1 and hour(when) >= 18 and income < 100 then bad  # evenings\r\nif income is blank then bad (60%)\r\notherwise good\r\n";
    shell.write(
        "rules",
        [0xff, 0xfe].into_iter().chain(rules.encode_utf16().flat_map(u16::to_le_bytes)).collect::<Vec<_>>(),
    );
    for learner in ["rules", "scorecard", "kbann"] {
        let command = format!(
            "evaluate loans.csv --target status --ignore grade,loss --test test.csv --rules rules --learner {learner}"
        );
        let json = shell.run(&(command.clone() + " --json")).json();
        let [alone, data, both] = [0, 1, 2].map(|at| json[at]["balanced_accuracy"].as_f64().unwrap());
        assert!(
            json[0]["learnt_from"] == "rules" && alone > 0.7 && both > data + 0.02,
            "{learner}: {alone} {data} {both}"
        );
        assert_says(&shell.run(&command).stdout, &["rules alone", "data alone", "rules and data"]);
    }
}

#[test]
fn a_network_mends_a_theory_and_is_read_back() {
    let (shell, mut random) = (Shell::new(), Random::new(1));
    // A patient is at risk with two of three signs, unless vaccinated. The theory asks for all three.
    let mut table = |rows: usize| {
        (0..rows).fold("fever,cough,age,jab,pet,outcome\n".to_owned(), |text, _| {
            let ([fever, cough, jab, pet], age) = ([(); 4].map(|()| random.below(2)), 40 + random.below(60));
            let outcome =
                if fever + cough + usize::from(age > 70) >= 2 && jab == 0 { "at_risk" } else { "well" };
            let [fever, cough, jab, pet] = [fever, cough, jab, pet].map(|flag| ["no", "yes"][flag]);
            text + &format!("{fever},{cough},{age},{jab},{pet},{outcome}\n")
        })
    };
    shell.write("train.csv", table(150));
    let test = table(400);
    shell.write("test.csv", &test);
    let theory = "IF ill AND NOT covered THEN at_risk\nIF fever is yes AND cough is yes AND age is above 70 THEN ill\nFIXED IF jab is yes THEN covered\nOTHERWISE well";
    shell.write("theory", theory);
    let answers = |flags: &str| {
        (
            shell.run(&format!("train train.csv -o m {flags}")),
            shell.run("predict m test.csv").column("prediction"),
        )
            .1
    };
    let same = |a: &[String], b: &[String]| a.iter().zip(b).filter(|(a, b)| a == b).count();

    let is_met =
        |line: &str| line.starts_with("yes,yes,") && line[8..10] > *"70" && line[11..].starts_with("no");
    let logic: Vec<_> =
        test.lines().skip(1).map(|line| if is_met(line) { "at_risk" } else { "well" }.to_owned()).collect();
    assert!(
        answers("--rules theory --set refine=false") == logic
            && same(&logic, &column(&test, "outcome")) < 350
    );
    for method in ["rpe", "sgd"] {
        let network = answers(&format!("--rules theory --set method={method}"));
        let text = shell.run("inspect m --rules").stdout;
        assert!(same(&network, &column(&test, "outcome")) > 380, "{text}");
        assert_says(&text, &["IF AT LEAST", "; changed", "FIXED IF jab is yes THEN covered"]);
        shell.write("read", text);
        assert!(same(&answers("--rules read --set refine=false"), &network) > 370);
    }
}

#[test]
fn a_bad_rule_file_is_refused_with_its_line_and_cause() {
    let shell = Shell::new();
    shell.write("loans.csv", loans(100, 1));
    let cases = [
        ("IF incme is below 5 THEN bad", "", "no input column `incme`"),
        ("IF status is bad THEN bad", "", "is the target"),
        ("IF income is below 1,000 THEN bad", "", "no commas"),
        ("IF income is rent THEN bad", "", "holds numbers"),
        ("IF home is at least 3 THEN bad", "", "holds text"),
        ("IF when is late THEN bad", "", "holds times"),
        ("IF hour(income) is 3 THEN bad", "", "no parts of the calendar"),
        ("IF income is about [4, 5] (±1) THEN bad", "", "type-2"),
        ("IF home is rent or income is blank THEN bad", "", "a rule for each alternative"),
        ("IF home is \"rent THEN bad", "", "not closed"),
        ("IF home is rent", "", "the file ends"),
        ("IF home is rent THEN bda", "", "neither a label of `status`"),
        ("IF poor THEN bad", "", "no rule concludes"),
        ("IF a THEN b\nIF b THEN a\nIF a THEN bad", "", "cycle"),
        ("IF AT LEAST 3 OF owes is 1, home is rent THEN bad", "", "can never hold"),
        ("IF AT LEAST 1 OF owes is 1, home is rent THEN bad", "--learner rules", "`kbann`"),
        ("IF home is rent THEN +1 bad", "--learner rules", "`scorecard`"),
        ("IF home is rent THEN bad (90%) or good (40%)", "", "more than 1"),
    ];
    for (rule, flags, cause) in cases {
        shell.write("rules", format!("# Ours\nIF owes is 1 THEN good\n{rule}"));
        let ran = shell.pipe("", &format!("train loans.csv --target status --rules rules -o m {flags}"));
        assert!(!ran.succeeded && !shell.path("m").exists(), "{rule}");
        assert_says(
            &ran.stderr,
            &[if cause == "cycle" { "of the rules" } else { "line 3 of the rules" }, cause],
        );
    }
    shell.write("rules", "IF home is castle THEN status is lost");
    assert_says(
        &shell.refusal("train loans.csv --target status --rules rules --learner linear -o m"),
        &["cannot start from rules"],
    );
    assert_says(
        &shell.run("train loans.csv --target status --rules rules -o m").stderr,
        &["no row has `castle`", "3 classes"],
    );
}

#[test]
fn a_few_rows_cannot_be_told_from_a_model() {
    let shell = Shell::new();
    shell.write(
        "loans.csv",
        loans(600, 1) + &"90,Jones's yacht,0,2024-02-01 10:30,0,bad,high,98765\n".repeat(3),
    );
    for learner in ["scorecard", "rules"] {
        train(&shell, "loss", &format!("--learner {learner} --no-clip"));
        assert!(!String::from_utf8_lossy(&shell.read("m")).contains("Jones"));
        let json = shell.run("inspect m --json").json();
        assert!(
            json["rules"]
                .as_array()
                .unwrap()
                .iter()
                .all(|rule| rule["observed"]["covered"]["rows"].as_u64() >= Some(5)),
            "{json}"
        );
    }
    shell.write("rules", "FIXED IF home is Jones's yacht THEN +5 loss");
    train(&shell, "loss", "--rules rules --no-clip");
    assert_says(&shell.run("inspect m").stdout, &["# 3 rows; given"]);
}

#[test]
fn what_a_fuzzy_format_cannot_hold_is_refused() {
    let shell = Shell::new();
    shell.data("classification/iris.csv");
    for (learner, cause) in [
        ("linear", "does not predict by fuzzy rules"),
        ("kbann", "does not predict"),
        ("srit2nfis", "type 2"),
    ] {
        shell.run(&format!("train iris.csv --learner {learner} -o m"));
        assert_says(&shell.refusal("export m --format fll -o out"), &[cause]);
    }
    shell.write("rules", "IF petal_width is above 1 (±1) AND petal_width is below 2 (±1) THEN +1 setosa");
    shell.run("train iris.csv --rules rules --set refine=false -o m");
    assert_says(&shell.refusal("export m --format fis -o out"), &["not one trapezoid"]);
    assert_says(&shell.refusal("export m --format fll -o iris.csv"), &["not a seqcog export"]);
    (0..2).for_each(|_| drop(shell.run("export m --format fll -o out")));
}

/// Exports models of each kind, has `run` work out their outputs from a file of inputs, and compares those with ours.
fn compare_exports(format: &str, run: impl Fn(&Shell) -> String) {
    let (shell, test) = (Shell::new(), loans(40, 9));
    // Names that would break a format if they were written as they are.
    let awkward = |table: &str| {
        table.replacen("income", "if' or # €", 1).replacen("home", "max", 1).replace("rent", "[Rules] then")
    };
    shell.write("loans.csv", awkward(&loans(600, 1)));
    shell.write("test.csv", awkward(&test));
    let (cells, times) = (awkward(&test), Reader::new(&test).columns);
    for (learner, target) in [
        ("scorecard", "status"),
        ("scorecard", "loss"),
        ("rules", "grade"),
        ("rules", "loss"),
        ("gaussian-rules --ignore when", "loss"),
    ] {
        train(&shell, target, &format!("--learner {learner}"));
        shell.run(&format!("export m --format {format} -o model.{format}"));
        let file = String::from_utf8(shell.read(&format!("model.{format}"))).unwrap();
        let described = |kind: &'static str| {
            file.lines().filter_map(move |line| Some(line.get(2..)?.strip_prefix(kind)?.split_once(": ")?.1))
        };
        let input = |about: &str| -> Vec<f64> {
            let names: Vec<_> = about.split('`').collect();
            let own =
                if names[1].contains("when") { times[names[1]].clone() } else { column(&cells, names[1]) };
            let blank =
                about.split_once("for a blank, ").map_or(100.0, |(_, centre)| centre.parse().unwrap());
            let is_named = |cell: &str| {
                if cell.is_empty() { about.contains(" blank, and") } else { names[2..].contains(&cell) }
            };
            let value = |cell: &String| match names[0] {
                "" => cell.parse().unwrap_or(blank),
                _ => f64::from(is_named(cell) != names[2].starts_with(" is not")),
            };
            own.iter().map(value).collect()
        };
        let inputs: Vec<_> = described("Input ").map(input).collect();
        shell.write(
            "inputs",
            String::from_iter((0..40).map(|row| {
                Vec::from_iter(inputs.iter().map(|values| values[row].to_string())).join(" ") + "\n"
            })),
        );

        let printed = run(&shell);
        let theirs: Vec<f64> =
            printed.split_whitespace().map(|figure| figure.parse().expect(&printed)).collect();
        let ours = shell
            .run(&format!("predict m test.csv {}", if target == "loss" { "" } else { "--probabilities" }))
            .stdout;
        let outputs: Vec<_> = described("Output ").collect();
        assert_eq!(theirs.len(), 40 * outputs.len(), "{printed}");
        for (at, about) in outputs.iter().enumerate() {
            let ours = numbers(
                &ours,
                &if target == "loss" {
                    "prediction".into()
                } else {
                    format!("p_{}", about.split('`').nth(1).unwrap())
                },
            );
            for (row, ours) in ours.into_iter().enumerate() {
                let theirs = theirs[row * outputs.len() + at];
                let theirs = if about.contains("points") { 1.0 / (1.0 + (-theirs).exp()) } else { theirs };
                assert!(
                    (theirs - ours).abs() < 1e-6,
                    "{learner} {target}, row {row}: {theirs} against {ours}\n{file}"
                );
            }
        }
    }
}

fn output_of(shell: &Shell, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(shell.path("")).output().expect(program);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs the program fuzzylite"]
fn fuzzylite_runs_exported_models() {
    let flags = "-i model.fll -if fll -of fld -d inputs -dheader false -dinputs false -decimals 12";
    compare_exports("fll", |shell| output_of(shell, "fuzzylite", &Vec::from_iter(flags.split(' '))));
}

#[test]
#[ignore = "needs Octave, with its fuzzy logic toolkit"]
fn octave_runs_exported_models() {
    let script =
        "pkg load fuzzy-logic-toolkit; printf('%.12f\\n', evalfis(load('inputs'), readfis('model.fis'))')";
    compare_exports("fis", |shell| {
        output_of(shell, "octave-cli", &["--quiet", "--no-init-file", "--no-history", "--eval", script])
    });
}

#[test]
fn a_rule_is_read_as_it_was_meant_or_refused() {
    let shell = Shell::new();
    let row = |row: usize, random: &mut seqcog::learner::Random| {
        let status = ["good", "bad"][random.below(2)];
        format!(
            "{},{:.2},2024-01-{:02} 08:00:00,{},{status}",
            20 + row % 40,
            random.unit(),
            1 + row % 20,
            random.normal()
        )
    };
    shell.write("loans.csv", crate::table("age,util,applied,cost,status", 200, row));
    let command = "train loans.csv --rules file --set refine=false -o model";
    for (rules, phrases) in [
        (
            "IF age < 30 THEN +2 bad\nRule 2: FIXED IF util > 0.9 THEN +1 bad",
            &["FIXED IF util", "log odds of bad"][..],
        ),
        ("IF applied <= 2024-01-05 THEN +1 bad", &["below 2024-01-06", "# 50 rows"]),
        ("IF applied is 2024-01-05 or 2024-01-07 THEN +1 bad", &["is 2024-01-05 or 2024-01-07", "# 20 rows"]),
        ("IF applied is not 2024-01-05 THEN +1 bad", &["is not 2024-01-05", "# 190 rows"]),
        ("IF applied is 2024-01-05T08:00 THEN +1 bad", &["is 2024-01-05T08:00:00", "# 10 rows"]),
        ("IF applied is not 2024-01-05T00:00 THEN +1 bad", &["is not 2024-01-05T00:00:00", "# 200 rows"]),
    ] {
        shell.write("file", rules);
        shell.run(command);
        assert_says(&shell.run("inspect model --rules").stdout, phrases);
    }
    for (rules, flags, cause) in [
        ("IF age < 30 THEN status is not good", "", "has one in it"),
        ("IF age < 30 THEN +2 status", "", "one of its labels"),
        ("IF age < 30 THEN cost is high", "--target cost", "is a number"),
        ("IF applied is 2024-01-05 or 2024-01-07T08:00 THEN +2 bad", "", "not both"),
        ("IF util > 80% THEN +2 bad", "", "fractions"),
    ] {
        shell.write("file", rules);
        assert_says(&shell.refusal(&format!("{command} {flags}")), &[cause]);
    }
    shell.write("file", "IF age < 30 THEN +10% cost");
    assert_says(&shell.pipe("", command).stderr, &["expected points"]);
    shell.write("file", "IF age < 30 THEN +2 bda");
    assert_says(&shell.run("stream loans.csv --rules file").stderr, &["`bda`"]);
}

#[test]
fn a_given_date_is_learnt_as_its_whole_day() {
    let shell = Shell::new();
    let row = |row: usize, random: &mut Random| {
        let (day, hour) = (1 + row % 20, random.below(24));
        let sales = 10.0 + 50.0 * f64::from(day == 5 || day == 12) + random.normal();
        format!("2024-01-{day:02} {hour:02}:30,{sales:.1}")
    };
    shell.write("sales.csv", crate::table("when,sales", 400, row));
    shell.write("days.csv", "when\n2024-01-05 23:59\n2024-01-06 00:00\n2024-01-12 00:00\n");
    for conclusion in ["+40 sales", "sales is 50.5"] {
        shell.write("file", format!("IF when is 2024-01-05 or 2024-01-12 THEN {conclusion}"));
        shell.run("train sales.csv --rules file -o model");
        assert_says(&shell.run("inspect model --rules").stdout, &["when is 2024-01-05 or 2024-01-12"]);
        let sales = shell.run("predict model days.csv").numbers("prediction");
        let is_near = sales.iter().zip([60.0, 10.0, 60.0]).all(|(sales, truth)| (sales - truth).abs() < 3.0);
        assert!(sales.len() == 3 && is_near, "{conclusion}: {sales:?}");
    }
}
