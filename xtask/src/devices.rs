//! `bench devices`: accuracy within 8 kB and 64 kB of flash, beside emlearn's.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::cli::release_binary;
use crate::python::Python;

#[derive(clap::Args)]
pub struct Args {
    /// A folder with classification/ and splits/ [default: benches/data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut script = Python::with("devices", &["requirements-devices.txt"], &[])?.script("devices.py", 1);
    script.arg(release_binary()?).arg(args.data.clone().unwrap_or_else(testkit::data::shipped));
    ensure!(script.status()?.success(), "devices.py failed; it needs cc and arm-none-eabi-gcc");
    Ok(())
}
