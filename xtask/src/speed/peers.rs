//! Building and running the drivers under benches/peers.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::rows::Rows;
use crate::cli::{self, output};
use crate::python::{self, Python};

pub struct Peers {
    sources: PathBuf,
    /// Where the virtual environment and the compiled drivers go.
    home: PathBuf,
    python: Python,
}

impl Peers {
    /// Installs the Python peers, unless that was done for the same requirements.
    pub fn new() -> Result<Self> {
        let python = Python::with("venv", &["requirements.txt"], &[])?;
        Ok(Self { sources: python::sources(), home: python::home(), python })
    }

    pub fn script(&self, name: &str, threads: usize) -> Command {
        self.python.script(name, threads)
    }

    /// The rate of one of the functions in peers.py.
    pub fn in_python(&self, peer: &str, rows: &Rows, arguments: &[usize]) -> Result<f64> {
        rate(self.script("peers.py", 1).arg(peer), rows, arguments)
    }

    pub fn textbook(&self, rows: &Rows, nodes: usize) -> Result<f64> {
        let (source, program) = (self.sources.join("textbook.c"), self.home.join("textbook"));
        let flags = ["-O3", "-march=native", "-ffast-math"];
        output(Command::new("cc").args(flags).arg(source).arg("-lm").arg("-o").arg(&program))?;
        rate(&mut Command::new(program), rows, &[nodes])
    }

    pub fn irithyll(&self, rows: &Rows) -> Result<f64> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.env("CARGO_TARGET_DIR", self.home.join("irithyll")).env("RUSTFLAGS", "-C target-cpu=native");
        rate(&mut Command::new(cli::build(&self.sources.join("irithyll"), &mut cargo)?), rows, &[])
    }
}

fn rate(driver: &mut Command, rows: &Rows, arguments: &[usize]) -> Result<f64> {
    let file = NamedTempFile::new()?;
    fs::write(&file, rows.values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<u8>>())?;
    let numbers = [rows.inputs, rows.outputs].into_iter().chain(arguments.iter().copied());
    printed_number(driver.arg(file.path()).args(numbers.map(|number| number.to_string())))
}

/// The number on a driver's last line.
pub fn printed_number(driver: &mut Command) -> Result<f64> {
    let printed = output(driver)?;
    let number = printed.lines().last().and_then(|line| line.parse().ok());
    number.with_context(|| format!("{driver:?} printed no number: {printed}"))
}
