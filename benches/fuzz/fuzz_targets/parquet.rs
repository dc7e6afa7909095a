//! Parquet.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"PAR1") {
        seqcog_fuzz::read_table(input.to_vec(), &table::Options::default());
    }
});
