use anyhow::Result;
use seqcog::Task;
use seqcog::registry::{self, DEFAULT, Entry};
use serde_json::{Value, json};

use crate::output::{print, print_json};
use crate::text::aligned;

#[derive(clap::Args)]
pub struct Args {
    /// The learner whose settings to show
    name: Option<String>,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    match (args.name.as_deref().map(registry::find).transpose()?, args.json) {
        (Some(entry), true) => print_json(&as_json(entry)),
        (None, true) => print_json(&registry::all().map(as_json).collect::<Vec<_>>()),
        (Some(entry), false) => {
            let setting = |&(name, meaning): &(&str, &str)| {
                vec![format!("  {name}"), entry.default_text(name), meaning.to_owned()]
            };
            let heading = [
                format!("{}: {}", entry.name, entry.summary),
                format!("For {}. Source: {}.", tasks(entry), entry.citation),
                String::new(),
                "Settings and their defaults; change one with --set NAME=VALUE".into(),
            ];
            let settings = aligned(&entry.parameters.iter().map(setting).collect::<Vec<_>>(), 3);
            print(heading.into_iter().chain(settings))
        }
        (None, false) => {
            let row = |entry: &Entry| vec![entry.name.into(), tasks(entry).into(), entry.summary.into()];
            let mut lines = aligned(&registry::all().map(row).collect::<Vec<_>>(), 3);
            lines.push(String::new());
            lines.push(format!(
                "The default is {DEFAULT}. `seqcog learners NAME` shows a learner's settings."
            ));
            print(lines)
        }
    }
}

fn tasks(entry: &Entry) -> &'static str {
    match entry.tasks {
        [Task::Classify] => "classes",
        [Task::Regress] => "numbers",
        _ => "classes, numbers",
    }
}

fn as_json(entry: &Entry) -> Value {
    let parameter = |&(name, meaning): &(&str, &str)| {
        let default = |&task| {
            (json!(task).as_str().unwrap_or_default().to_owned(), (entry.defaults)(task).remove(name).into())
        };
        json!({"name": name, "meaning": meaning, "default": entry.tasks.iter().map(default).collect::<registry::Settings>()})
    };
    json!({
        "name": entry.name,
        "summary": entry.summary,
        "citation": entry.citation,
        "tasks": entry.tasks,
        "input_range": entry.inputs,
        "parameters": entry.parameters.iter().map(parameter).collect::<Vec<_>>(),
    })
}
