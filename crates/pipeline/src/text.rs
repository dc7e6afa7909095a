//! Names and numbers as a person should see them.

use std::borrow::Cow;

/// `text` with control characters, and those that reorder or break a line, written as escapes such as `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(hidden) {
        return text.into();
    }
    text.chars().map(|c| if hidden(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// `text`, safe to put in HTML or SVG, as content or as a quoted attribute.
pub fn markup(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    escapes.iter().fold(printable(text).into_owned(), |text, (raw, escape)| text.replace(*raw, escape))
}

/// `text` cut to `most` characters, the last of them an ellipsis.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// The first few, and how many more there are.
pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let mut names = names.into_iter().map(|name| shortened(&printable(&name.to_string()), 40));
    let shown = names.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// `value` to three significant digits, or as a whole number if it is larger.
pub fn number(value: f64) -> String {
    rounded(value, if (100.0..1e9).contains(&value.abs()) { 1.0 } else { value / 100.0 })
}

/// `value` down to the leading digit of `step`, without trailing zeros.
pub fn rounded(value: f64, step: f64) -> String {
    let size = |value: f64| (value.abs().log10() + 1e-9).floor().clamp(-400.0, 400.0) as i32;
    let (first, last) = (size(value), size(step).max(size(value) - 15));
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    if !value.is_finite() {
        value.to_string()
    } else if value == 0.0 || value.abs() <= 0.5 * 10f64.powi(last) {
        "0".into()
    } else if (-5..15).contains(&first) {
        let unit = 10f64.powi(last.max(0));
        let value = if last > 0 { (value / unit).round() * unit } else { value };
        trimmed(&format!("{value:.*}", (-last).max(0) as usize))
    } else {
        let text = format!("{value:.*e}", (first - last).max(0) as usize);
        text.split_once('e').map_or(text.clone(), |(digits, power)| format!("{}e{power}", trimmed(digits)))
    }
}

/// A share as a whole percentage. Only none reads 0%, and only all reads 100%.
pub fn percent(share: f64) -> String {
    match (100.0 * share).round() {
        0.0 if share > 0.0 => "<1%".into(),
        100.0 if share < 1.0 => ">99%".into(),
        whole => format!("{whole}%"),
    }
}

/// A count with commas between the thousands.
pub fn grouped(count: u64) -> String {
    count.to_string().as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

/// A count with its noun, such as "1 rule" or "12,000 rows".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let ending = if count == 1 {
        ""
    } else if noun.ends_with('s') {
        "es"
    } else {
        "s"
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// A time in seconds since 1970, as exactly as something that lasts `step` seconds calls for.
pub fn moment(seconds: f64, step: f64) -> String {
    let format = match step {
        ..60.0 => "%Y-%m-%d %H:%M:%S",
        ..86_400.0 => "%Y-%m-%d %H:%M",
        _ => "%Y-%m-%d",
    };
    jiff::Timestamp::from_second(seconds.round() as i64)
        .map_or_else(|_| number(seconds), |time| time.strftime(format).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        let values = [0.0, -0.012345, 1.5, 99.96, 123456.7, 1e-12, -1.7e308];
        assert_eq!(values.map(number), ["0", "-0.0123", "1.5", "100", "123457", "1e-12", "-1.7e308"]);
        assert_eq!(rounded(1e9 + 0.26, 0.1), "1000000000.3");
        assert_eq!(rounded(123_456.0, 4000.0), "123000");
        assert_eq!(rounded(-0.004, 0.1), "0");
        assert_eq!([0.0, 0.001, 0.5, 0.999, 1.0].map(percent), ["0%", "<1%", "50%", ">99%", "100%"]);
        assert_eq!([counted(1, "rule"), counted(12_000, "class")], ["1 rule", "12,000 classes"]);
    }

    #[test]
    fn names_cannot_act() {
        assert_eq!(printable("a\u{1b}[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
        assert_eq!(markup("<b x='&\">"), "&lt;b x=&#39;&amp;&quot;&gt;");
    }
}
