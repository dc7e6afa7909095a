//! A network of your own under the threshold controller: here, a nearest-prototype classifier.
//!
//! Run it with `cargo run -p metacog --example own_network`.

use metacog::learner::{Assessment, Cognitive, Description, Error, Gaussian, Hidden, Learner, Model};
use metacog::learner::{Predictor, Random, Reader, Sample, Shape, Tally, Target, Writer};
use metacog::threshold::{ThresholdConfig, ThresholdController};

const WIDTH: f64 = 0.3;
const MAX_UNITS: usize = 40;

/// Gaussian votes in the plane: +1 for a prototype's own class and −1 for the others.
#[derive(Clone, Default)]
struct Prototypes {
    classes: usize,
    centres: Vec<[f64; 2]>,
    labels: Vec<usize>,
}

fn firing(centre: &[f64; 2], x: &[f64]) -> f64 {
    (-((x[0] - centre[0]).hypot(x[1] - centre[1]) / WIDTH).powi(2)).exp()
}

impl Prototypes {
    /// The prototype of the sample's class that fires most, and its firing.
    fn nearest(&self, sample: Sample<'_>) -> Option<(usize, f64)> {
        let own = (0..self.units()).filter(|&unit| sample.y == Target::Class(self.labels[unit]));
        own.map(|unit| (unit, firing(&self.centres[unit], sample.x))).max_by(|a, b| a.1.total_cmp(&b.1))
    }
}

impl Predictor for Prototypes {
    fn shape(&self) -> Shape {
        Shape { outputs: self.classes, ..Shape::classifier(2) }
    }

    fn units(&self) -> usize {
        self.centres.len()
    }

    fn predict(&self, x: &[f64], scores: &mut [f64]) -> Result<(), Error> {
        self.shape().check_query(x, scores)?;
        for (class, score) in scores.iter_mut().enumerate() {
            let vote = |(centre, &label)| firing(centre, x) * Target::Class(label).coded(class);
            *score = self.centres.iter().zip(&self.labels).map(vote).sum();
        }
        Ok(())
    }
}

impl Cognitive for Prototypes {
    fn add_class(&mut self) {
        self.classes += 1;
    }

    fn assess(&mut self, sample: Sample<'_>) -> Assessment {
        let (mut scores, mut errors) = (vec![0.0; self.classes], vec![0.0; self.classes]);
        self.predict(sample.x, &mut scores).expect("the controller has checked the sample");
        let familiarity = self.nearest(sample).map_or(0.0, |(_, firing)| firing);
        Assessment::measure(sample.y, &scores, familiarity, &mut errors)
    }

    fn grow(&mut self, sample: Sample<'_>) -> bool {
        let (Target::Class(class), ..MAX_UNITS) = (sample.y, self.units()) else { return false };
        self.centres.push([sample.x[0], sample.x[1]]);
        self.labels.push(class);
        true
    }

    fn update(&mut self, sample: Sample<'_>) {
        if let Some((unit, _)) = self.nearest(sample) {
            self.centres[unit]
                .iter_mut()
                .zip(sample.x)
                .for_each(|(centre, x)| *centre += 0.05 * (x - *centre));
        }
    }

    fn model(&self) -> Box<dyn Model> {
        Box::new(self.clone())
    }

    fn save(&self, to: &mut Writer<'_>) {
        Model::save(self, to);
    }

    fn restore(&mut self, from: &Reader<'_>) -> Result<(), Error> {
        self.classes = Shape::load(from)?.outputs;
        self.centres = from.all_reals("centres")?.as_chunks().0.to_vec();
        self.labels = from.counts("labels", self.units(), self.classes)?;
        Ok(())
    }
}

impl Model for Prototypes {
    fn describe(&self) -> Description {
        let unit = |(centre, &label): (&[f64; 2], &usize)| Gaussian {
            centre: centre.to_vec(),
            width: WIDTH,
            weights: (0..self.classes).map(|class| Target::Class(label).coded(class)).collect(),
        };
        let units = self.centres.iter().zip(&self.labels).map(unit).collect();
        Description { hidden: Hidden::Gaussians { metric: Vec::new(), units }, ..Description::default() }
    }

    fn firings(&self, x: &[f64], firings: &mut [f64]) -> Result<(), Error> {
        Shape { outputs: self.units(), ..self.shape() }.check_query(x, firings)?;
        firings.iter_mut().zip(&self.centres).for_each(|(out, centre)| *out = firing(centre, x));
        Ok(())
    }

    fn save(&self, to: &mut Writer<'_>) {
        self.shape().save(to);
        to.reals("centres", self.centres.as_flattened());
        to.counts("labels", self.labels.iter().copied());
    }
}

fn main() -> Result<(), Error> {
    let mut learner = ThresholdController::new(Prototypes::default(), ThresholdConfig::default())?;
    let (mut random, mut tally, mut late_mistakes) = (Random::new(1), Tally::default(), 0.0);
    for row in 0..2000 {
        let x = [random.between(-1.0, 1.0), random.between(-1.0, 1.0)];
        let step = learner.learn_one(&x, Target::Class(usize::from(x[0] * x[1] > 0.0)))?;
        tally.record(&step);
        late_mistakes += if row >= 1000 { step.error } else { 0.0 };
    }
    println!(
        "{tally:?}\n{late_mistakes} mistakes in the last 1000 rows of XOR, with {} units",
        learner.units()
    );
    assert!(late_mistakes < 100.0);
    Ok(())
}

#[test]
fn the_network_learns_xor() -> Result<(), Error> {
    main()
}
