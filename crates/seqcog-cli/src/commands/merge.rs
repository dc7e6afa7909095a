use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use seqcog::Trainer;
use seqcog::file::{File, Lock, first_bytes};

use crate::layout::Layout;
use crate::output::{Product, Progress, check_destination};

#[derive(clap::Args)]
#[command(after_help = "Only `os-elm` and `linear` merge, and they do so exactly:

  seqcog train sample.csv --learner os-elm -o template.model
  seqcog train part-1.csv --like template.model --checkpoint 1.ckpt
  seqcog train part-2.csv --like template.model --checkpoint 2.ckpt
  seqcog merge 1.ckpt 2.ckpt -o all.model")]
pub struct Args {
    /// The shards, each written by `seqcog train --like MODEL --checkpoint FILE`
    #[arg(value_name = "CHECKPOINT", required = true)]
    shards: Vec<PathBuf>,
    /// Where to write the model
    #[arg(short, long, value_name = "MODEL", required_unless_present = "checkpoint")]
    output: Option<PathBuf>,
    /// Write a checkpoint too, which can be merged again or resumed. It holds training rows
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut in_use: Vec<&Path> = args.shards.iter().map(PathBuf::as_path).collect();
    for (path, product) in [(&args.output, Product::Model), (&args.checkpoint, Product::Checkpoint)] {
        path.iter().try_for_each(|path| check_destination(path, product, &in_use))?;
        in_use.extend(path.as_deref());
    }
    let lock = |path: &PathBuf| {
        let lock = Lock::take(path).with_context(|| format!("cannot use {}", path.display()))?;
        ensure!(
            first_bytes(path)?.is_empty(),
            "{} is a checkpoint, which is never overwritten by a merge; choose another name",
            path.display()
        );
        Ok(lock)
    };
    let _lock = args.checkpoint.as_ref().map(lock).transpose()?;

    let progress = Progress::new();
    let (mut joined, mut seen) = (None::<(Trainer, File)>, Vec::<(u64, &PathBuf)>::new());
    for (done, path) in args.shards.iter().enumerate() {
        progress.show(Some(done as f64 / args.shards.len() as f64), "merging");
        let (shard, file) = File::open(path, |file| Ok((Trainer::resume(file)?, file.clone())))?;
        let mark = fingerprint(&file)?;
        if let Some((_, twin)) = seen.iter().find(|(other, _)| *other == mark && shard.rows_taken() > 0) {
            bail!(
                "{} is the same shard as {}, so its rows would count twice; name each shard once",
                path.display(),
                twin.display()
            );
        }
        seen.push((mark, path));
        match &mut joined {
            Some((trainer, _)) => trainer
                .merge(shard)
                .with_context(|| format!("{} and {}", args.shards[0].display(), path.display()))?,
            None => joined = Some((shard, file)),
        }
    }
    let (mut trainer, first) = joined.context("name at least one checkpoint")?;
    let mut checkpoint = args.checkpoint.as_ref().map(|path| (path, trainer.checkpoint()));
    let model = trainer.finish()?;
    progress.notes(trainer.take_notes());
    drop(progress);

    let layout = Layout::recorded_in(&first, &model);
    if let Some((path, file)) = &mut checkpoint {
        layout.iter().for_each(|layout| layout.record(file));
        file.write(path)?;
    }
    super::train::save(&model, layout.as_ref(), args.output.as_deref())
}

fn fingerprint(file: &File) -> Result<u64> {
    Ok(BuildHasherDefault::<DefaultHasher>::new().hash_one(file.to_bytes()?))
}
