use crate::Covariance;

/// How to find the training trials that an artifact has hit, which would otherwise capture the filters.
///
/// Leaving such trials out is after RoCSP (Das, Suresh and Sundararajan 2016); the tests are our own.
/// Each looks at the norms `f = ‖C‖` of one class's trials.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Rejection {
    /// With `u = ln f − median ln f`, drop a trial if `|u| > 3 max(1.4826 median |u|, 0.1)`, or if it is flat.
    #[default]
    MedianDeviation,
    /// Drop a trial if `|f − mean f| > 2 std f`. Large artifacts widen the deviation, and so hide each other.
    ZScore,
    /// Keep every trial.
    None,
}

impl Rejection {
    /// For each trial, given with its class, whether to leave it out of training.
    pub fn drops(self, trials: &[(usize, &Covariance)]) -> Vec<bool> {
        let mut order: Vec<usize> = (0..trials.len()).collect();
        order.sort_by_key(|&index| trials[index].0);
        let mut drops = vec![false; trials.len()];
        for class in order.chunk_by(|&a, &b| trials[a].0 == trials[b].0) {
            let norms: Vec<f64> = class.iter().map(|&index| trials[index].1.norm()).collect();
            class
                .iter()
                .zip(self.outliers(&norms))
                .for_each(|(&index, is_outlier)| drops[index] = is_outlier);
        }
        drops
    }

    fn outliers(self, norms: &[f64]) -> Vec<bool> {
        match self {
            Self::MedianDeviation => {
                let logarithms = norms.iter().filter(|&&norm| norm > 0.0).map(|norm| norm.ln());
                let centre = median(logarithms.clone().collect());
                // 1.4826 makes it the standard deviation of normal values. The floor spares trials that are all alike.
                let spread =
                    (1.4826 * median(logarithms.map(|value| (value - centre).abs()).collect())).max(0.1);
                norms.iter().map(|norm| (norm.ln() - centre).abs() > 3.0 * spread).collect()
            }
            Self::ZScore => {
                let mean = norms.iter().sum::<f64>() / norms.len() as f64;
                let variance =
                    norms.iter().map(|norm| (norm - mean).powi(2)).sum::<f64>() / norms.len() as f64;
                norms.iter().map(|norm| (norm - mean).abs() > 2.0 * variance.sqrt()).collect()
            }
            Self::None => vec![false; norms.len()],
        }
    }
}

/// 0 for no values.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let count = values.len();
    values.get(count / 2).map_or(0.0, |upper| (values[(count - 1) / 2] + upper) / 2.0)
}
