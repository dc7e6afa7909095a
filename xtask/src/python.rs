//! Virtual environments under target/peers, for the scripts in benches/peers.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::cli::{output, root};

/// The folder of the scripts and their requirements.
pub fn sources() -> PathBuf {
    root().join("benches/peers")
}

/// Where whatever is installed or built for the peers goes.
pub fn home() -> PathBuf {
    root().join("target/peers")
}

pub struct Python {
    venv: PathBuf,
}

impl Python {
    /// The environment `name`. Each file of requirements is installed, unless that was done for the same text.
    pub fn with(name: &str, requirements: &[&str], pip_flags: &[&str]) -> Result<Self> {
        let python = Self { venv: home().join(name) };
        for file in requirements {
            let (wanted, installed) = (sources().join(file), python.venv.join(file));
            if fs::read(&installed).ok() != Some(fs::read(&wanted)?) {
                eprintln!("Installing benches/peers/{file} under target/peers/{name}");
                output(Command::new("python3").args(["-m", "venv"]).arg(&python.venv))?;
                let mut pip = python.command(1);
                output(pip.args(["-m", "pip", "install"]).args(pip_flags).arg("--requirement").arg(&wanted))?;
                fs::copy(wanted, installed)?;
            }
        }
        Ok(python)
    }

    fn command(&self, threads: usize) -> Command {
        let mut python = Command::new(self.venv.join("bin/python"));
        for name in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"] {
            python.env(name, threads.to_string());
        }
        // These would hold OpenBLAS to an older CPU's kernels.
        python.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        python
    }

    pub fn script(&self, name: &str, threads: usize) -> Command {
        let mut python = self.command(threads);
        python.arg(sources().join(name));
        python
    }
}
