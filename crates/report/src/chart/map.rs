//! A self-organising map as a sheet of grids.

use pipeline::map::{NODES, SIDE, TableMap};
use pipeline::text::{counted, markup, number, percent, shortened};
use pipeline::{Feature, Form};

use super::{CHARACTER, colour, frame, text};
use crate::explain::{Term, ends, largest};

const WIDTH: f64 = 960.0;
const MARGIN: f64 = 16.0;
/// The pixels of a cell in the two large grids, and in an input's.
const CELLS: (f64, f64) = (40.0, 13.0);
const ACROSS: usize = 6;
const MOST_PANELS: usize = 48;
/// Labels beyond the palette share a grey.
const MOST_COLOURS: usize = 8;
const HEADING: &str = r##"font-weight="600" font-size="14" fill="#1c2430""##;

/// From nearly white at 0 to a deep blue at 1.
fn shade(share: f64) -> String {
    let [red, green, blue] =
        [(244.0, 8.0), (248.0, 69.0), (253.0, 148.0)].map(|(light, dark)| light + share * (dark - light));
    format!("rgb({red:.0},{green:.0},{blue:.0})")
}

fn square(x: f64, y: f64, side: f64, fill: &str) -> String {
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{side}" height="{side}" fill="{fill}"/>"#)
}

/// The corner of a node's cell, in a grid with its corner at `(x, y)`.
fn corner((x, y): (f64, f64), cell: f64, node: usize) -> (f64, f64) {
    (x + cell * (node % SIDE) as f64, y + cell * (node / SIDE) as f64)
}

/// A grid shaded by `values`, over a key with words for its ends.
fn shaded(at: (f64, f64), cell: f64, values: &[f64], words: impl Fn(f64, bool) -> String) -> String {
    let ((low, high), side) = (ends(values.iter().copied()), cell * SIDE as f64);
    let fill = |(node, value): (usize, &f64)| {
        let (x, y) = corner(at, cell, node);
        square(x, y, cell, &shade((value - low) / (high - low).max(f64::MIN_POSITIVE)))
    };
    let y = at.1 + side + 6.0;
    let keys = [(at.0, 0.0), (at.0 + side - 10.0, 1.0)].map(|(x, share)| square(x, y, 10.0, &shade(share)));
    let cells: String = values.iter().enumerate().map(fill).collect();
    format!(r##"<g shape-rendering="crispEdges">{cells}<g stroke="#c3c9d2">{}</g></g>"##, keys.concat())
        + &text(at.0 + 14.0, y + 9.0, "", &words(low, false))
        + &text(at.0 + side - 14.0, y + 9.0, r#"text-anchor="end""#, &words(high, true))
}

/// A disc for each node, whose area is its rows and whose slices are their labels. `counts` has each node's rows by colour.
fn discs(at: (f64, f64), counts: &[Vec<f64>], fill: impl Fn(usize) -> &'static str) -> String {
    let most = counts.iter().map(|own| own.iter().sum()).fold(1.0, f64::max);
    let disc = |(node, own): (usize, &Vec<f64>)| {
        let ((left, top), rows) = (corner(at, CELLS.0, node), own.iter().sum::<f64>());
        let (x, y, radius) =
            (left + CELLS.0 / 2.0, top + CELLS.0 / 2.0, (0.47 * CELLS.0 * (rows / most).sqrt()).max(2.5));
        let rim = |share: f64| (std::f64::consts::TAU * share).sin_cos();
        let mut done = 0.0;
        let slice = |(hue, &count): (usize, &f64)| {
            let [from, to] = [done, done + count]
                .map(|part| rim(part / rows))
                .map(|(sin, cos)| format!("{:.1} {:.1}", x + radius * sin, y - radius * cos));
            done += count;
            match count {
                0.0 => String::new(),
                _ if count > 0.995 * rows => {
                    format!(r#"<circle cx="{x}" cy="{y}" r="{radius:.1}" fill="{}"/>"#, fill(hue))
                }
                _ => format!(
                    r#"<path d="M{x} {y}L{from}A{radius:.1} {radius:.1} 0 {} 1 {to}z" fill="{}"/>"#,
                    u8::from(2.0 * count > rows),
                    fill(hue)
                ),
            }
        };
        let (slices, title): (String, _) = (
            own.iter().enumerate().map(slice).collect(),
            markup(&format!("node {}: {}", node + 1, counted(rows as u64, "row"))),
        );
        format!(
            r##"<g><title>{title}</title><g stroke="#e6e9ee">{}</g>{slices}</g>"##,
            square(left, top, CELLS.0, "#fff")
        )
    };
    counts.iter().enumerate().map(disc).collect()
}

/// The map as one `<svg>` element. `labels` may give the name of a column that was not mapped, with each row's cell of it.
pub fn map_to_svg(TableMap { map, columns, places }: &TableMap, labels: Option<(&str, &[String])>) -> String {
    let (terms, features) = (Term::all(columns), columns.features());
    let planes = Vec::from_iter(
        map.planes()
            .zip(terms.iter().zip(&features))
            .filter(|(_, (term, _))| columns.roles()[term.column].is_used()),
    );
    let title = format!(
        "A map of {} by {}",
        counted(places.len(), "row"),
        counted(columns.roles().iter().filter(|role| role.is_used()).count(), "column")
    );
    let mut body = text(MARGIN, 28.0, r##"font-weight="600" font-size="18" fill="#1c2430""##, &title);
    body += &text(
        MARGIN,
        48.0,
        r#"font-size="13""#,
        "Each cell stands for a kind of row, and cells side by side for similar kinds. Every grid below shows the same cells in the same places.",
    );

    let cells = labels.map_or(&[][..], |(_, cells)| cells);
    let mut names: Vec<_> = cells.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    names.sort_unstable();
    let runs = Vec::from_iter(names.chunk_by(|a, b| a == b));
    let mut names = Vec::from_iter(
        largest(runs.iter().map(|run| run.len() as f64), MOST_COLOURS).into_iter().map(|at| runs[at][0]),
    );
    names.sort_unstable();
    let mut counts = vec![vec![0.0; names.len() + 1]; NODES];
    for (row, &(node, _)) in places.iter().enumerate() {
        counts[node][cells
            .get(row)
            .and_then(|cell| names.iter().position(|name| name == cell))
            .unwrap_or(names.len())] += 1.0;
    }
    let fill = |hue: usize| if hue < names.len() || labels.is_none() { colour(hue) } else { "#a9b0ba" };
    let (top, right, side) = (116.0, WIDTH / 2.0 + MARGIN, CELLS.0 * SIDE as f64);
    let fullest = counted(counts.iter().map(|own| own.iter().sum()).fold(0.0, f64::max) as u64, "row");
    let hues = labels.map_or(String::new(), |(name, _)| {
        format!(" Colours are {}, which was not mapped.", shortened(name, 14))
    });
    body += &text(MARGIN, top - 28.0, HEADING, "Where the rows fall");
    body += &text(MARGIN, top - 10.0, "", &format!("The largest disc is {fullest}.{hues}"));
    body += &discs((MARGIN, top), &counts, fill);
    body += &text(right, top - 28.0, HEADING, "Where the groups part");
    body += &text(
        right,
        top - 10.0,
        "",
        "Light areas are clusters of similar rows. Dark bands are the gaps between them.",
    );
    body += &shaded((right, top), CELLS.0, &map.gaps(), |_, is_high| {
        format!("{} its neighbours", if is_high { "unlike" } else { "like" })
    });

    let has_others = labels.is_some() && counts.iter().any(|own| own[names.len()] > 0.0);
    let (mut x, mut y) = (MARGIN, top + side + 6.0);
    for (hue, name) in names
        .iter()
        .copied()
        .chain(has_others.then_some("other or blank"))
        .map(|name| shortened(name, 24))
        .enumerate()
    {
        let length = 26.0 + CHARACTER * name.chars().count() as f64;
        if x + length > right - MARGIN {
            (x, y) = (MARGIN, y + 17.0);
        }
        body += &(square(x, y, 10.0, fill(hue)) + &text(x + 14.0, y + 9.0, "", &name));
        x += length;
    }

    let top = y + 50.0;
    let mut shown = largest(
        planes.iter().map(|(plane, _)| ends(plane.iter().copied())).map(|(low, high)| high - low),
        MOST_PANELS,
    );
    shown.sort_unstable();
    let rest = if shown.len() < planes.len() {
        format!(" These are the {MOST_PANELS} of {} that vary most.", planes.len())
    } else {
        String::new()
    };
    body += &text(MARGIN, top, HEADING, "What each column is in each cell");
    body += &text(
        MARGIN,
        top + 18.0,
        "",
        &format!(
            "Darker is higher. Grids that look alike, or like each other's negative, are columns that say the same.{rest}"
        ),
    );
    let (step, height) = ((WIDTH - MARGIN) / ACROSS as f64, CELLS.1 * SIDE as f64 + 50.0);
    for (at, &(plane, (term, feature))) in shown.iter().map(|&at| &planes[at]).enumerate() {
        let (x, y) = (MARGIN + step * (at % ACROSS) as f64, top + 52.0 + height * (at / ACROSS) as f64);
        body += &text(x, y - 6.0, r##"fill="#1c2430""##, &shortened(&term.name, 23));
        body += &shaded((x, y), CELLS.1, plane, |value, _| in_words(term, feature, value));
    }
    frame(WIDTH, top + 40.0 + height * shown.len().div_ceil(ACROSS) as f64, &title, &body)
}

/// A node's value of an input, in the user's units. That of a level is the share of the rows that have it.
fn in_words(term: &Term, feature: &Feature, value: f64) -> String {
    match feature.form {
        Form::Level(_) => percent(value.clamp(0.0, 1.0)),
        Form::Either(..) => percent(value.clamp(-1.0, 1.0).midpoint(1.0)),
        _ => number(term.cell(term.unscale(value))),
    }
}
