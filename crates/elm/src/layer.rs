//! The random hidden layer, which turns inputs into features.

use core::iter::once;

#[cfg(not(feature = "std"))]
use learner::prelude::*;
use learner::{Activation, Error, Gaussian, Hidden, MAX_INPUT, Neuron, Random, Reader, Writer};
use linalg_core::kernels::{self, Affine};

use crate::{Config, Draw, Node};

const NODE_NAMES: [(Node, &str); 3] = [(Node::Tanh, "tanh"), (Node::Sigmoid, "sigmoid"), (Node::Rbf, "rbf")];

/// Far above any parameter that the settings allow, and low enough that no feature overflows.
const LARGEST_PARAMETER: f64 = 1e30;

#[derive(Debug, Clone)]
pub(crate) struct Layer {
    node: Node,
    inputs: usize,
    direct_link: bool,
    /// Each node's `a`: its input weights or its centre.
    vectors: Vec<f64>,
    /// Each additive node's `b`, or each RBF node's `1/b`.
    scalars: Vec<f64>,
    /// The two above, packed for additive nodes.
    affine: Option<Affine>,
}

impl Layer {
    /// Depends on its arguments alone, so that shards of one job draw the same layer.
    pub fn draw(inputs: usize, config: &Config, seed: u64) -> Self {
        let (mut random, d, s) = (Random::new(seed), inputs as f64, config.sharpness);
        let (mut vectors, mut scalars) = (Vec::with_capacity(config.nodes * inputs), Vec::new());
        for _ in 0..config.nodes {
            let mut next = || match config.draw {
                Draw::Normal => random.normal(),
                Draw::Uniform => random.between(-1.0, 1.0),
            };
            let scale = match (config.node, config.draw) {
                (Node::Rbf, _) => 1.0,
                (_, Draw::Normal) => s / d.sqrt(),
                (_, Draw::Uniform) => s,
            };
            vectors.extend((0..inputs).map(|_| scale * next()));
            scalars.push(match (config.node, config.draw) {
                (Node::Rbf, Draw::Normal) => s * s / d,
                (Node::Rbf, Draw::Uniform) => s * s / random.between(config.min_spread, config.max_spread),
                _ => next(),
            });
        }
        Self::new(config.node, inputs, config.direct_link, vectors, scalars)
    }

    fn new(node: Node, inputs: usize, direct_link: bool, vectors: Vec<f64>, scalars: Vec<f64>) -> Self {
        let affine = (node != Node::Rbf).then(|| Affine::new(&vectors, &scalars));
        Self { node, inputs, direct_link, vectors, scalars, affine }
    }

    /// This layer with `count` more inputs. It fires as it did wherever they are 0.
    pub fn widened(&self, count: usize, config: &Config) -> Self {
        let inputs = self.inputs + count;
        // The last digits of a drawn number may differ from one machine to another.
        let seed = self.vectors.first().map_or(0, |&first| u64::from((first as f32).to_bits()))
            ^ (inputs as u64) << 32;
        let drawn = Self::draw(inputs, config, seed).vectors;
        let mut vectors = Vec::with_capacity(drawn.len());
        for (old, new) in self.vectors.chunks(self.inputs).zip(drawn.chunks(inputs)) {
            vectors.extend(old);
            vectors.extend(new[self.inputs..].iter().map(|&a| if self.node == Node::Rbf { 0.0 } else { a }));
        }
        Self::new(self.node, inputs, self.direct_link, vectors, self.scalars.clone())
    }

    pub fn nodes(&self) -> usize {
        self.scalars.len()
    }

    /// The features before the nodes: none, or the constant and the inputs.
    pub fn linked(&self) -> usize {
        if self.direct_link { 1 + self.inputs } else { 0 }
    }

    /// p.
    pub fn features(&self) -> usize {
        self.linked() + self.nodes()
    }

    /// Writes `h(x)` for each of some inputs that are small enough to learn from, one after another.
    pub fn expand<'a>(&self, xs: impl Iterator<Item = &'a [f64]> + Clone, features: &mut [f64]) {
        let (linked, width) = (self.linked(), self.features());
        if self.nodes() > 0 {
            for (x, row) in xs.clone().zip(features.chunks_mut(width)) {
                let nodes = &mut row[linked..];
                if let Some(affine) = &self.affine {
                    affine.apply(x, nodes);
                } else {
                    kernels::squared_distances(x, &self.vectors, nodes);
                    kernels::gaussians(nodes, &self.scalars);
                }
            }
            // One long run is faster than one for each row, though it squashes the links' places too.
            match self.node {
                Node::Tanh => kernels::tanh(&mut features[linked..]),
                Node::Sigmoid => kernels::sigmoid(&mut features[linked..]),
                Node::Rbf => {}
            }
        }
        if self.direct_link {
            for (x, row) in xs.zip(features.chunks_mut(width)) {
                row[0] = 1.0;
                row[1..linked].copy_from_slice(x);
            }
        }
    }

    /// Lends `h(x)` for any finite input, which is clipped so that the outputs are finite too.
    pub fn with_features<T>(&self, x: &[f64], work: impl FnOnce(&[f64]) -> T) -> T {
        linalg_core::with_scratch(self.features() + x.len(), |buffer| {
            let (features, clipped) = buffer.split_at_mut(self.features());
            clipped.iter_mut().zip(x).for_each(|(clipped, x)| *clipped = x.clamp(-MAX_INPUT, MAX_INPUT));
            self.expand(once(&*clipped), features);
            work(features)
        })
    }

    /// Whether two layers have the same kind and number of features.
    pub fn is_shaped_like(&self, other: &Self) -> bool {
        let form = |layer: &Self| (layer.node, layer.inputs, layer.direct_link, layer.nodes());
        form(self) == form(other)
    }

    /// Equal but for the last digits, in which two machines' logarithms and cosines may differ.
    pub fn matches(&self, other: &Self) -> bool {
        let close = |a: &[f64], b: &[f64]| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= 1e-13 * a.abs());
        self.is_shaped_like(other)
            && close(&self.vectors, &other.vectors)
            && close(&self.scalars, &other.scalars)
    }

    /// The nodes, with `weights(k)` as the output weights of node `k`.
    pub fn describe(&self, weights: impl Fn(usize) -> Vec<f64>) -> Hidden {
        let nodes = self.vectors.chunks(self.inputs).zip(&self.scalars).zip((0..self.nodes()).map(weights));
        let activation = match self.node {
            _ if self.nodes() == 0 => return Hidden::None,
            Node::Tanh => Activation::Tanh,
            Node::Sigmoid => Activation::Sigmoid,
            Node::Rbf => {
                let units = nodes.map(|((centre, precision), weights)| Gaussian {
                    centre: centre.to_vec(),
                    width: precision.sqrt().recip(),
                    weights,
                });
                return Hidden::Gaussians { metric: Vec::new(), units: units.collect() };
            }
        };
        let units = nodes.map(|((a, &bias), weights)| Neuron { input_weights: a.to_vec(), bias, weights });
        Hidden::Neurons { activation, units: units.collect() }
    }

    pub fn save(&self, to: &mut Writer<'_>) {
        for (_, name) in NODE_NAMES.iter().filter(|(node, _)| *node == self.node) {
            to.text("node", name);
        }
        to.flag("direct_link", self.direct_link);
        let (vectors, scalars) = field_names(self.node);
        to.reals(vectors, &self.vectors);
        to.reals(scalars, &self.scalars);
    }

    pub fn load(from: &Reader<'_>, inputs: usize) -> Result<Self, Error> {
        let name = from.text("node")?;
        let known = NODE_NAMES.iter().find(|(_, known)| *known == name);
        let node = known.ok_or_else(|| from.damaged("node", "is not a kind of node"))?.0;
        let (vectors_name, scalars_name) = field_names(node);
        let scalars = from.all_reals(scalars_name)?;
        let vectors = from.reals(vectors_name, scalars.len().saturating_mul(inputs))?;
        let least = if node == Node::Rbf { 1.0 / LARGEST_PARAMETER } else { -LARGEST_PARAMETER };
        for (name, values, least) in
            [(vectors_name, &vectors, -LARGEST_PARAMETER), (scalars_name, &scalars, least)]
        {
            let fine = values.iter().all(|value| (least..=LARGEST_PARAMETER).contains(value));
            from.ensure(name, fine, "is out of range")?;
        }
        let layer = Self::new(node, inputs, from.flag("direct_link")?, vectors, scalars);
        from.ensure(scalars_name, layer.features() > 0, "is empty").map(|()| layer)
    }
}

fn field_names(node: Node) -> (&'static str, &'static str) {
    if node == Node::Rbf { ("centres", "precisions") } else { ("input_weights", "biases") }
}
