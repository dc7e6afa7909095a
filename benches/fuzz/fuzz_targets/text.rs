//! Delimited text, ARFF, LIBSVM, JSON Lines and gzip. The last byte chooses the options.
#![no_main]

use table::{DateOrder, Decimal, Na, Options};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_last() else { return };
    let mut options =
        Options { live: choice & 0x80 != 0, every_row: choice & 0x40 != 0, ..Options::default() };
    match choice & 0x0f {
        0 => options.header = Some(true),
        1 => options.header = Some(false),
        2 => options.delimiter = Some(b' '),
        3 => options.delimiter = bytes.first().copied(),
        4 => options.decimal = Some(Decimal::Comma),
        5 => options.date_order = Some(DateOrder::MonthFirst),
        6 => options.encoding = Some("shift_jis".into()),
        7 => options.expected_columns = ["a", "column1", "column3"].map(String::from).into(),
        8 => options.na = Some(Na::Text),
        _ => {}
    }
    seqcog_fuzz::read_table(bytes.to_vec(), &options);
});
