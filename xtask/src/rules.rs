//! `bench rules`: what an expert's rules are worth beside few rows, for `rules` and for `kbann`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use learner::theory::Theory;
use learner::{Random, Task};
use seqcog::evaluation::{self, Dataset};
use seqcog::{Model, Options};

use crate::accuracy::sets::{Set, mean};

#[derive(clap::Args)]
pub struct Args {
    /// A folder with classification/, and with promoters and splice in knowledge/, each as NAME.csv and NAME.rules
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

const SPLITS: u64 = 8;

struct Table {
    data: Dataset,
    labels: Vec<String>,
}

impl Table {
    fn read(path: &Path) -> Result<Self> {
        let set =
            Set::table(path, Task::Classify).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            data: set.dataset()?,
            labels: set.rows.iter().filter_map(|row| row.last().cloned()).collect(),
        })
    }

    fn shuffled(&self, seed: u64) -> Vec<usize> {
        let mut rows = Vec::from_iter(0..self.labels.len());
        Random::new(seed).shuffle(&mut rows);
        rows
    }

    fn train(&self, rows: &[usize], options: &Options) -> Result<Model> {
        Ok(evaluation::train(
            &self.data,
            rows.iter().copied(),
            Options { task: Some(Task::Classify), ..options.clone() },
        )?)
    }

    fn answers(&self, model: &Model, rows: &[usize]) -> Result<Vec<String>> {
        let mut answers = Vec::new();
        self.data.visit(rows.iter().copied(), |inputs, _| {
            model
                .predict(inputs)
                .map(|answer| answers.push(answer.label.as_deref().unwrap_or_default().to_owned()))
        })?;
        Ok(answers)
    }

    fn accuracy(&self, options: &Options, train: &[usize], test: &[usize]) -> Result<f64> {
        let labels: Vec<_> = test.iter().map(|&row| self.labels[row].clone()).collect();
        Ok(agreement(&self.answers(&self.train(train, options)?, test)?, &labels))
    }
}

fn agreement(a: &[String], b: &[String]) -> f64 {
    mean(a.iter().zip(b).map(|(a, b)| f64::from(a == b))).unwrap_or(f64::NAN)
}

fn text_of(model: &Model) -> Result<String> {
    Ok(model.stated_rules().context("the model has no rules")?.to_string())
}

/// The model's rules, with each concluding the class after its own.
fn misleading(model: &Model) -> Result<String> {
    let rule = |rule: &seqcog::StatedRule| {
        let wrong = &model.labels()[(rule.class.unwrap_or(0) + 1) % model.labels().len()];
        format!("{}\"{wrong}\"\n", rule.text().strip_suffix(&rule.conclusion).unwrap_or_default())
    };
    Ok(model.stated_rules().context("the model has no rules")?.rules.iter().map(rule).collect())
}

/// The expert is a model of 40% of a table. Another 30% can be learnt, and the rest is scored.
fn experts(folder: &Path) -> Result<()> {
    println!("`rules`: accuracy over iris, wine, heart and vehicle, on {SPLITS} splits.\n");
    println!(
        "| Rows | No rules | Rules alone | Both | Both, with every conclusion wrong |\n|---|--:|--:|--:|--:|"
    );
    let mut scores = [const { Vec::new() }; 8];
    for name in ["iris", "wine", "heart", "vehicle"] {
        let table = Table::read(&folder.join(format!("classification/{name}.csv")))?;
        for rows in (0..SPLITS).map(|seed| table.shuffled(seed)) {
            let (known, rest) = rows.split_at(rows.len() * 4 / 10);
            let (train, test) = rest.split_at(rest.len() / 2);
            let (plain, expert) =
                (Options::learner("rules"), table.train(known, &Options::learner("rules"))?);
            let [right, wrong] =
                [text_of(&expert)?, misleading(&expert)?].map(|text| plain.clone().set(seqcog::GIVEN, text));
            let ways = [plain.clone(), right.clone().set("refine", false), right, wrong];
            for (scores, (train, options)) in scores.iter_mut().zip(
                [&train[..20], train].into_iter().flat_map(|rows| ways.iter().map(move |way| (rows, way))),
            ) {
                scores.push(table.accuracy(options, train, test)?);
            }
        }
    }
    for (rows, scores) in ["20", "45 to 254"].iter().zip(scores.chunks(4)) {
        let cells =
            scores.iter().map(|scores| format!("{:.3}", mean(scores.iter().copied()).unwrap_or(f64::NAN)));
        println!("| {rows} | {} |", Vec::from_iter(cells).join(" | "));
    }
    Ok(())
}

/// How often a theory, read as plain logic, gives each row's label and the answer of the untrained network; and how many rows it accepts.
fn as_logic(table: &Table, ruled: &Options) -> Result<(f64, f64, usize)> {
    let (all, mut answers, mut accepted) = (table.shuffled(0), Vec::new(), 0);
    let model = table.train(&all, &ruled.clone().set("refine", false))?;
    let theory: &Theory = model.network().theory().context("the model has no rules")?;
    table.data.visit(all.iter().copied(), |inputs, _| {
        let (x, mut holds) = (model.encode(inputs)?, Vec::new());
        theory.covers(&x[x.len() - inputs.len()..], &mut holds);
        let rule = theory.first_to_conclude(&holds).map(|at| &theory.rules[at]);
        accepted += usize::from(rule.is_some_and(|rule| !rule.items.is_empty()));
        answers.push(
            rule.map_or(String::new(), |rule| model.labels()[rule.conclusion.pairs()[0].0].to_string()),
        );
        Ok(())
    })?;
    let labels: Vec<_> = all.iter().map(|&row| table.labels[row].clone()).collect();
    Ok((agreement(&answers, &labels), agreement(&answers, &table.answers(&model, &all)?), accepted))
}

fn networks(folder: &Path) -> Result<()> {
    println!(
        "\n`kbann`: errors. Agreement is that of the rules read from the network with its own answers, on held-out rows.\n"
    );
    println!("| Set | `kbann` | `method=sgd` | No rules | Agreement |\n|---|--:|--:|--:|--:|");
    let mut notes = Vec::new();
    for (name, sizes) in [("promoters", &[20, 80][..]), ("splice", &[30, 100, 1000])] {
        let table = Table::read(&folder.join(format!("{name}.csv")))?;
        let ruled = Options::from_rules(&fs::read_to_string(folder.join(format!("{name}.rules")))?)?;
        let ways = [ruled.clone(), ruled.clone().set("method", "sgd"), Options::learner("kbann")];
        let (right, same, accepted) = as_logic(&table, &ruled)?;
        notes.push(format!(
            "Read as logic, the rules for {name} accept {accepted} rows, are right on {:.1}%, and give the untrained network's answer on {:.1}%.",
            100.0 * right,
            100.0 * same
        ));
        let all = table.shuffled(0);
        if name == "promoters" {
            let errors = |options: &Options| {
                let error = |at: usize| {
                    Ok(1.0
                        - table.accuracy(options, &[&all[..at], &all[at + 1..]].concat(), &all[at..=at])?)
                };
                (0..all.len()).map(error).sum::<Result<f64>>().map(|errors| errors.to_string())
            };
            println!(
                "| {name}, of {} left out in turn | {} | |",
                all.len(),
                ways.iter().map(errors).collect::<Result<Vec<_>>>()?.join(" | ")
            );
        }
        for &size in sizes {
            let mut sums = [0.0; 4];
            for rows in (0..SPLITS).map(|seed| table.shuffled(seed)) {
                let (train, test) = rows.split_at(size);
                for (sum, options) in sums.iter_mut().zip(&ways) {
                    *sum += 1.0 - table.accuracy(options, train, test)?;
                }
                let network = table.train(train, &ruled)?;
                let reading = table.train(
                    train,
                    &ruled.clone().set(seqcog::GIVEN, text_of(&network)?).set("refine", false),
                )?;
                sums[3] += agreement(&table.answers(&network, test)?, &table.answers(&reading, test)?);
            }
            println!(
                "| {name}, {size} rows | {} |",
                sums.map(|sum| format!("{:.1}%", 100.0 * sum / SPLITS as f64)).join(" | ")
            );
        }
    }
    println!("\n{}", notes.join("\n"));
    Ok(())
}

pub fn run(args: &Args) -> Result<()> {
    experts(&args.data)?;
    networks(&args.data.join("knowledge"))
}
