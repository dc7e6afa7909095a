//! The trees in words.

use pipeline::text::{counted, number, rounded, shortened};
use pipeline::tree::gain::Measure;

use super::trees::{Curve, Cut, CutFeature, Key, Trees};
use super::wording::{measured, point};

/// The most levels that a condition names.
const MOST_NAMED: usize = 4;

impl Trees {
    /// What they are made of.
    pub(super) fn size(&self) -> String {
        let effects: usize = self.additive.factors.iter().map(|factor| factor.keys.len()).sum();
        let cuts: usize = self.forest.iter().map(|tree| tree.cuts.len()).sum();
        let trees =
            if cuts == 0 { String::new() } else { format!(" in {}", counted(self.forest.len(), "tree")) };
        let curves = counted(self.additive.curves.len(), "curve");
        format!("{curves}, {} and {}{trees}", counted(effects, "level effect"), counted(cuts, "cut"))
    }

    /// The cut at that position among all, with the last `most` conditions that lead to it.
    pub(super) fn cut_text(&self, mut position: usize, most: usize) -> Option<String> {
        let (number, tree) = (1..)
            .zip(&self.forest)
            .find(|(_, tree)| position.checked_sub(tree.cuts.len()).map(|rest| position = rest).is_none())?;
        let (mut leaf, mut path) = (tree.cuts[position].leaf, Vec::new());
        for (at, cut) in tree.cuts[..position].iter().enumerate().rev() {
            if leaf == at + 1 || leaf == cut.leaf {
                path.push((cut, leaf != cut.leaf));
                leaf = cut.leaf;
            }
        }
        let mut among: Vec<_> =
            path.iter().take(most).map(|&(cut, moved)| self.condition(cut, moved)).collect();
        among.extend((path.len() > most).then(|| "…".to_owned()));
        among.reverse();
        let among = if among.is_empty() { String::new() } else { format!(", where {}", among.join(" and ")) };
        Some(format!("tree {number} asks whether {}{among}", self.condition(&tree.cuts[position], true)))
    }

    /// What holds of the rows that a cut `moved`, or of those that it left.
    fn condition(&self, cut: &Cut, moved: bool) -> String {
        let (curves, sign) = (&self.additive.curves, if moved { "≥" } else { "<" });
        let name = |curve: &Curve| measured(&curve.input, curve.measure);
        match &self.features[cut.feature] {
            CutFeature::Number { curve } => {
                let curve = &curves[*curve];
                let next =
                    curve.knots.iter().copied().find(|&knot| knot >= cut.at_least).unwrap_or(cut.at_least);
                let shown =
                    if curve.measure == Measure::Weekday { cut.at_least.ceil() } else { cut.at_least };
                format!(
                    "{} {sign} {}",
                    name(curve),
                    point(shown, curve.measure, curve.is_time, (next - shown).abs() / 2.0)
                )
            }
            CutFeature::Contrast { curves: [a, b], ratio } => {
                let (a, b, join) =
                    (name(&curves[*a]), name(&curves[*b]), if *ratio < 0.0 { "+" } else { "−" });
                format!(
                    "{a} {join} {} × {b} {sign} {}",
                    number(ratio.abs()),
                    rounded(cut.at_least, cut.at_least / 1e3)
                )
            }
            CutFeature::Rank { factor, ranks } => {
                // The side that lacks "any other cell" is the one that can be listed.
                let (factor, moves) =
                    (&self.additive.factors[*factor], |&rank: &u8| f64::from(rank) >= cut.at_least);
                let others_move = ranks.last().is_some_and(moves);
                let mut keys = factor.keys.iter().zip(ranks).filter(|(_, rank)| moves(rank) != others_move);
                let name = |(key, _): (&Key, _)| match key {
                    Key::Level(level) => shortened(level, 40),
                    Key::Code(code) => code.to_string(),
                    Key::Blank => "blank".to_owned(),
                };
                let mut names: Vec<_> = keys.by_ref().take(MOST_NAMED).map(name).collect();
                names.extend(Some(keys.count()).filter(|&rest| rest > 0).map(|rest| format!("{rest} more")));
                let not = if moved == others_move { "not " } else { "" };
                match &names[..] {
                    [only] => format!("{} is {not}{only}", factor.input),
                    _ => format!("{} is {not}in ({})", factor.input, names.join(", ")),
                }
            }
        }
    }
}
