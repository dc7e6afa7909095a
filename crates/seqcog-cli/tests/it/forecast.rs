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
    let cases: [(&str, Time<'_>, [&str; 2]); 11] = [
        ("week", &|row| (202046 + row).to_string(), ["202053", "202101"]),
        ("week", &|row| format!("2023-W{}", 46 + row), ["2024-W01", "2024-W02"]),
        (
            "when",
            &|row| format!("2023-{:02}-01 00:00+0{}00", 6 + row, 1 + usize::from(row < 5)),
            ["2024-01-01 00:00+0100", "2024-02-01 00:00+0100"],
        ),
        (
            "when",
            &|row| {
                format!(
                    "{}-{:02}-01T00:00-0{}:00",
                    2023 + row / 4,
                    1 + (8 + row) % 12,
                    5 - usize::from(row < 3)
                )
            },
            ["2024-04-01T00:00-04:00", "2024-05-01T00:00-04:00"],
        ),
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

#[test]
fn what_is_discounted_is_named_and_drawn() {
    let shell = Shell::new();
    let sales = |row: usize| if row == 27 { 3 } else { 500 + row * row * 7 % 11 };
    shell.write("sales.csv", table("date,sales", 28, |row| format!("2024-02-{:02},{}", row + 1, sales(row))));
    let ran = shell.run("forecast sales.csv --horizon 1 --plot sales.svg");
    assert!((ran.numbers("forecast")[0] - 505.0).abs() < 10.0);
    assert_says(&ran.stderr, &["line 29: the value 3", "2024-02-28", "discounted"]);
    assert_says(&String::from_utf8(shell.read("sales.svg")).unwrap(), &["discounted"]);
}

#[test]
fn each_series_of_a_long_file_is_forecast_as_it_would_be_alone() {
    let shell = Shell::new();
    let row =
        |shop: usize, month: usize| format!("{month},{}", 100 * shop + 2 * month + month * month * shop % 7);
    let long = table("shop,month,sales", 600, |at| format!("s{},{}", at % 20, row(at % 20, at / 20)));
    shell.write("long.csv", long + "new,29,5\n");
    let ran = shell.run("forecast long.csv --by shop --horizon 2 --plot all.svg");
    assert_eq!(ran.column("shop"), Vec::from_iter((0..40).map(|at| format!("s{}", at / 2))));
    assert_says(&ran.stderr, &["shop `new`: a forecast needs at least 6 values", "20 of 21 series"]);
    let alone = shell.pipe(&table("month,sales", 30, |month| row(7, month)), "forecast - --horizon 2").ok();
    assert_eq!(
        [&ran.column("month")[14..16], &ran.column("upper")[14..16]],
        [alone.column("month"), alone.column("upper")]
    );

    let scores = shell.run("forecast long.csv --by shop --horizon 2 --backtest --json").json();
    assert!(scores[7]["by"]["shop"] == "s7" && scores[7]["forecast"]["rmse"].as_f64().unwrap() < 3.0);
    assert_says(&shell.pipe("shop,v\na,1\nb,2\n", "forecast - --by shop").error(), &["none of its series"]);
}

#[test]
fn two_sensors_in_one_log_are_never_averaged() {
    let shell = Shell::new();
    for names in [["fridge", "room"], ["1", "2"]] {
        let time = |row: usize| {
            format!("2024-01-01T{:02}:{}0:{:02}", row / 12, row / 2 % 6, row % 2 * (3 + row % 7))
        };
        shell.write(
            "log.csv",
            table("time,sensor,temp", 120, |row| {
                format!("{},{},{}", time(row), names[row % 2], 4 + row % 2 * 17)
            }),
        );
        assert_says(&shell.refusal("forecast log.csv"), &["several series", "--by \"sensor\""]);
        assert_eq!(shell.run("forecast log.csv --by sensor --horizon 1").numbers("forecast"), [4.0, 21.0]);
    }
    // A column that merely labels the rows of one series divides nothing.
    let day = |row: usize| if row.is_multiple_of(10) { row + 1 } else { row };
    shell.write(
        "one.csv",
        table("day,shift,v", 100, |row| format!("{},{},7", day(row), ["early", "late"][row / 2 % 2])),
    );
    assert_eq!(shell.run("forecast one.csv --horizon 1").numbers("forecast"), [7.0]);
}
