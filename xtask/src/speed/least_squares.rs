//! OS-ELM, and the least-squares core alone.

use anyhow::Result;
use elm::{Config, Node, OsElm};
use learner::{Learner, Sample, Shape, Target};
use linalg_core::LeastSquares;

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
        let flops = Some(update_flops(nodes, outputs) + (2 * inputs * nodes) as f64);

        let work = &format!("OS-ELM {inputs}-{nodes}-{outputs}, row by row");
        let ours = steady_rate(samples.len(), || {
            Ok(samples.iter().try_for_each(|&row| elm.learn(row).map(drop))?)
        })?;
        for (peer, goal, theirs) in [
            ("SciPy BLAS", 5.0, bench.peer(|peers| peers.in_python("scipy_blas", &rows, &[nodes]))?),
            ("textbook loop in C", 2.5, bench.peer(|peers| peers.textbook(&rows, nodes))?),
        ] {
            bench.print(&Line { work, ours, flops, peer, theirs, goal: has_row_goal.then_some(goal) });
        }

        let (work, mut steps) =
            (&format!("OS-ELM {inputs}-{nodes}-{outputs}, chunks of {CHUNK}"), Vec::new());
        let ours = steady_rate(samples.len(), || {
            steps.clear();
            Ok(samples.chunks(CHUNK).try_for_each(|chunk| elm.learn_chunk(chunk, &mut steps))?)
        })?;
        for (peer, solves, goal) in [("hpelm", 1, Some(1.5)), ("hpelm, never solving", 0, None)] {
            let theirs =
                bench.peer(|peers| peers.in_python("hpelm_chunks", &rows, &[nodes, CHUNK, solves]))?;
            bench.print(&Line { work, ours, flops, peer, theirs, goal });
        }
    }
    Ok(())
}

pub fn bare(bench: &Bench) -> Result<()> {
    for (weights, irithyll_goal) in [(16, 1.0), (64, 2.0), (256, 2.0)] {
        let (rows, mut fit) = (Rows::synthetic(weights, 1), LeastSquares::new(weights, 1, RIDGE)?);
        let ours =
            steady_rate(Rows::SYNTHETIC, || Ok(rows.iter().try_for_each(|(x, y)| fit.update(x, y, 1.0))?))?;
        let (work, flops) = (&format!("Least squares, {weights} weights"), Some(update_flops(weights, 1)));
        for (peer, goal, theirs) in [
            ("padasip", 30.0, bench.peer(|peers| peers.in_python("padasip_rls", &rows, &[]))?),
            ("irithyll", irithyll_goal, bench.peer(|peers| peers.irithyll(&rows))?),
        ] {
            bench.print(&Line { work, ours, flops, peer, theirs, goal: Some(goal) });
        }
    }
    Ok(())
}
