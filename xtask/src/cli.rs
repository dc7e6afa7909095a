//! Running other programs, the `seqcog` binary among them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The top of the repository.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Builds `seqcog` as a user would get it, and returns its path. `SEQCOG` may name one that is built already.
pub fn release_binary() -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("SEQCOG") {
        return Ok(path.into());
    }
    build(&root().join("crates/seqcog-cli"), &mut Command::new(env!("CARGO")))
}

/// Has `cargo` make a release build of the package in `folder`, and returns the path of its binary.
pub fn build(folder: &Path, cargo: &mut Command) -> Result<PathBuf> {
    let arguments = ["build", "--quiet", "--release", "--message-format=json-render-diagnostics"];
    let messages = output(cargo.current_dir(folder).args(arguments))?;
    let mut messages =
        messages.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
    messages
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no binary")
}

/// Runs a command to its end and returns what it printed. Its standard error is shown only if it fails.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let done = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        done.status.success(),
        "{program} failed ({}):\n{}",
        done.status,
        String::from_utf8_lossy(&done.stderr)
    );
    Ok(String::from_utf8_lossy(&done.stdout).into_owned())
}
