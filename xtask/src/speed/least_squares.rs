//! OS-ELM, and the least-squares core alone.

use anyhow::Result;
use elm::{Config, Node, OsElm};
use learner::{Learner, Sample, Shape, Target};
use linalg_core::LeastSquares;

use super::peers::Peers;
use super::rows::Rows;
use super::{Bench, Line, steady_rate};

const RIDGE: f64 = 0.1;
const CHUNK: usize = 200;

/// Two multiply-adds for each entry of the factor.
fn update_flops(features: usize, outputs: usize) -> f64 {
    (2 * features * features + 4 * features * outputs) as f64
}

pub fn os_elm(bench: &Bench) -> Result<()> {
    for (inputs, nodes, outputs, has_row_goal) in [(19, 180, 7, true), (8, 50, 1, false)] {
        let rows = Rows::synthetic(inputs, outputs);
        let samples: Vec<_> = rows.iter().map(|(x, y)| Sample::new(x, Target::Values(y))).collect();
        let config = Config {
            nodes,
            node: Node::Sigmoid,
            direct_link: false,
            ridge: Some(RIDGE),
            ..Config::default()
        };
        let mut elm = OsElm::new(Shape::regressor(inputs, outputs), config, 0)?;
        let flops = update_flops(nodes, outputs) + (2 * inputs * nodes) as f64;

        let work = &format!("OS-ELM {inputs}-{nodes}-{outputs}, row by row");
        let pass = || Ok(samples.iter().try_for_each(|&row| elm.learn(row).map(drop))?);
        let rivals: [Rival<'_>; 2] = [
            ("SciPy BLAS", has_row_goal.then_some(5.0), &|peers| {
                peers.in_python("scipy_blas", &rows, &[nodes])
            }),
            ("textbook loop in C", has_row_goal.then_some(2.5), &|peers| peers.textbook(&rows, nodes)),
        ];
        race(bench, work, flops, pass, rivals)?;

        let (work, mut steps) =
            (&format!("OS-ELM {inputs}-{nodes}-{outputs}, chunks of {CHUNK}"), Vec::new());
        let pass = || {
            steps.clear();
            Ok(samples.chunks(CHUNK).try_for_each(|chunk| elm.learn_chunk(chunk, &mut steps))?)
        };
        let hpelm = |peers: &Peers, solves| peers.in_python("hpelm_chunks", &rows, &[nodes, CHUNK, solves]);
        let rivals: [Rival<'_>; 2] = [
            ("hpelm", Some(1.5), &|peers| hpelm(peers, 1)),
            ("hpelm, never solving", None, &|peers| hpelm(peers, 0)),
        ];
        race(bench, work, flops, pass, rivals)?;
    }
    Ok(())
}

pub fn bare(bench: &Bench) -> Result<()> {
    for (weights, irithyll_goal) in [(16, 1.0), (64, 2.0), (256, 2.0)] {
        let (rows, mut fit) = (Rows::synthetic(weights, 1), LeastSquares::new(weights, 1, RIDGE)?);
        let pass = || Ok(rows.iter().try_for_each(|(x, y)| fit.update(x, y, 1.0))?);
        let rivals: [Rival<'_>; 2] = [
            ("padasip", Some(30.0), &|peers| peers.in_python("padasip_rls", &rows, &[])),
            ("irithyll", Some(irithyll_goal), &|peers| peers.irithyll(&rows)),
        ];
        race(bench, &format!("Least squares, {weights} weights"), update_flops(weights, 1), pass, rivals)?;
    }
    Ok(())
}

/// A peer's name, the ratio that we aim for, and how to time it.
type Rival<'a> = (&'a str, Option<f64>, &'a dyn Fn(&Peers) -> Result<f64>);

/// Times our pass over the rows and each rival in turn, three times round, so that a slow spell of the
/// machine does not fall on one side only. Each keeps its best.
fn race(
    bench: &Bench,
    work: &str,
    flops: f64,
    mut pass: impl FnMut() -> Result<()>,
    rivals: [Rival<'_>; 2],
) -> Result<()> {
    let (mut ours, mut theirs) = (0.0_f64, [None; 2]);
    for _ in 0..3 {
        ours = ours.max(steady_rate(Rows::SYNTHETIC, &mut pass)?);
        for (best, (_, _, time)) in theirs.iter_mut().zip(rivals) {
            *best = bench.peer(time)?.map(|rate| rate.max(best.unwrap_or(0.0)));
        }
    }
    for (theirs, (peer, goal, _)) in theirs.into_iter().zip(rivals) {
        bench.record(&Line { work, ours, flops: Some(flops), peer, theirs, goal });
    }
    Ok(())
}
