use std::path::PathBuf;

use anyhow::Result;
use seqcog::Model;
use seqcog::export::{Format, export};

use crate::args::one_of;
use crate::output::{Product, check_destination, say, write_file};
use crate::text::bytes;

#[derive(clap::Args)]
pub struct Args {
    /// A model or a checkpoint
    model: PathBuf,
    /// `c` is one C99 header, `onnx` is for ONNX runtimes, `fll` for fuzzylite, and `fis` for MATLAB and Octave
    #[arg(long, value_parser = one_of(Format::ALL))]
    format: Format,
    /// The file to write. Its first lines say what each input and output holds
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// What the model is called in that file
    #[arg(long, default_value = "model")]
    name: String,
}

pub fn run(args: &Args) -> Result<()> {
    check_destination(&args.output, Product::Export, &[&args.model])?;
    let file = export(&Model::load(&args.model)?, args.format, &args.name)?;
    write_file(&args.output, &file)?;
    say(format_args!("wrote {}, {}", args.output.display(), bytes(file.len() as f64)));
    Ok(())
}
