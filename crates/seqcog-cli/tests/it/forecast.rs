//! `seqcog forecast`.

use crate::{Shell, assert_says};

/// A header, then a row for each of `0..rows`.
fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    [header.to_owned()].into_iter().chain((0..rows).map(row)).map(|line| line + "\n").collect()
}

#[test]
fn times_continue_as_they_were_written() {
    let months = ["June", "July", "August", "September", "October", "November", "December"];
    type Time<'a> = &'a dyn Fn(usize) -> String;
    let cases: [(&str, Time<'_>, [&str; 2]); 7] = [
        ("when", &|row| format!("12/{}/2023", 25 + row), ["01/01/2024", "01/02/2024"]),
        ("when", &|row| format!("{} 2023", months[row]), ["January 2024", "February 2024"]),
        ("when", &|row| format!("{}-Q{}", 2020 + row / 4, 1 + row % 4), ["2021-Q4", "2022-Q1"]),
        (
            "when",
            &|row| format!("2024-02-29T{}:00+05:30", 17 + row),
            ["2024-03-01T00:00+05:30", "2024-03-01T01:00+05:30"],
        ),
        ("when", &|row| format!("202401{}", 25 + row), ["20240201", "20240202"]),
        ("t", &|row| format!("0.{row}"), ["0.7", "0.8"]),
        ("year", &|row| (2000 + 5 * row).to_string(), ["2035", "2040"]),
    ];
    for (name, time, expected) in cases {
        let input = table(&format!("{name},sales"), 7, |row| format!("{},{}", time(row), 10 + 2 * row));
        let ran = Shell::new().pipe(&input, "forecast - --horizon 2").ok();
        assert_eq!(ran.column(name), expected);
        assert_eq!(ran.numbers("forecast"), [24.0, 26.0]);
    }
}

#[test]
fn a_date_and_a_time_of_day_make_one_time() {
    let input =
        table("day,clock,flow", 8, |row| format!("2024-05-0{},{:02}:00,{row}", 1 + row / 4, row % 4 * 6));
    let ran = Shell::new().pipe(&input, "forecast - --horizon 2").ok();
    assert_eq!([ran.column("day"), ran.column("clock")], [["2024-05-03"; 2], ["00:00", "06:00"]]);
}

#[test]
fn one_column_is_a_series_and_a_skipped_row_keeps_its_turn() {
    let input = table("level", 30, |row| if row == 27 { "oops".into() } else { row.to_string() });
    let shell = Shell::new();
    assert_says(&shell.pipe(&input, "forecast -").error(), &["line 29", "oops"]);
    let ran = shell.pipe(&input, "forecast - --horizon 2 --skip-bad-rows").ok();
    assert_eq!([ran.numbers("step"), ran.numbers("forecast")], [[1.0, 2.0], [30.0, 31.0]]);
    assert_says(&ran.stderr, &["29 values, and 1 missing"]);
}

#[test]
fn the_order_of_rows_and_a_mistyped_time_change_nothing() {
    let shell = Shell::new();
    let text = shell.data("series/sunspots-yearly.csv");
    let clean = shell.run("forecast sunspots-yearly.csv --horizon 3");
    assert_eq!(clean.column("year"), ["2009", "2010", "2011"]);
    assert_says(
        &clean.stderr,
        &["target    sunspots: 309 values", "year: a step of 1", "periods   11", "lags"],
    );

    let mut lines: Vec<_> = text.lines().collect();
    lines[1..].reverse();
    lines.insert(1, "20090000000,7");
    let ran = shell.pipe(&lines.join("\n"), "forecast - --horizon 3").ok();
    assert_eq!(ran.stdout, clean.stdout);
    assert_says(&ran.stderr, &["newest row comes first", "line 2: this time lies far"]);
}

#[test]
fn rows_with_no_target_give_future_inputs_and_the_horizon() {
    let price = |row: usize| (row * row * 7 % 101) as f64;
    let sales = |row| if row < 80 { (500.0 - 3.0 * price(row)).to_string() } else { String::new() };
    let input = table("week,price,sales", 83, |row| format!("{row},{},{}", price(row), sales(row)));
    let ran = Shell::new().pipe(&input, "forecast -").ok();
    assert_eq!(ran.numbers("week"), [80.0, 81.0, 82.0]);
    for (forecast, row) in ran.numbers("forecast").into_iter().zip(80..) {
        assert!((forecast - (500.0 - 3.0 * price(row))).abs() < 1.0, "{ran:?}");
    }
    assert_says(&Shell::new().pipe(&input, "forecast - --horizon 5").stderr, &["given for 3 steps"]);
}

#[test]
fn a_backtest_is_scored_beside_the_baselines_and_drawn() {
    let shell = Shell::new();
    shell.data("series/seattle-max-temperature.csv");
    let command = "forecast seattle-max-temperature.csv --horizon 12 --backtest --json --plot errors.svg";
    let scores = shell.run(command).json();
    let rmse = |method: &str| scores[method]["rmse"].as_f64().unwrap();
    assert!(
        ["last_value", "seasonal_naive", "linear_ar"]
            .iter()
            .all(|baseline| rmse("forecast") < rmse(baseline))
    );
    assert!((0.84..0.96).contains(&scores["coverage"].as_f64().unwrap()));
    let svg = String::from_utf8(shell.read("errors.svg")).unwrap();
    assert_says(&svg, &["history", "90% band", "seasonal naive"]);
}

#[test]
fn what_cannot_be_forecast_is_refused_with_its_cause() {
    let shell = Shell::new();
    shell.write("short.csv", "v\n1\n2\n3\n");
    shell.write("years.csv", table("date,v", 20, |row| format!("{}-01-01,{row}", 2000 + row)));
    shell.write("blank.csv", table("price,sales", 20, |row| format!("{row},")));
    shell.write("shops.csv", table("date,v", 20, |row| format!("2024-01-{},{row}", 10 + row / 2)));
    for (arguments, cause) in [
        ("short.csv", "at least 6 values"),
        ("blank.csv", "`sales` has 0"),
        ("shops.csv", "several series"),
        ("years.csv --horizon 0", "from 1 to 100000"),
        ("years.csv --horizon 9000", "year 9999"),
        ("years.csv --horizon 15 --backtest", "at least 30 steps"),
        ("years.csv --interval 90", "between 0 and 1"),
        ("years.csv --period 52", "a period of 52 needs"),
        ("years.csv --lags 1,15", "a lag of 15 needs"),
        ("years.csv --target date", "holds dates"),
        ("years.csv --learner pbl-mcrbfn", "cannot do regression"),
        ("years.csv --plot years.csv", "also in use"),
    ] {
        assert_says(&shell.refusal(&format!("forecast {arguments}")), &[cause]);
    }
}
