//! xlsx. An input that is no zip archive is packed into one, so that changes get past its checksums:
//! it is then each part's name and contents, all separated by NULs. The last byte chooses the options.
#![no_main]

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

fn pack(input: &[u8]) -> Option<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut pieces = input.split(|&byte| byte == 0);
    while let (Some(name), Some(contents)) = (pieces.next(), pieces.next()) {
        archive.start_file(String::from_utf8_lossy(name), stored).ok()?;
        archive.write_all(contents).ok()?;
    }
    Some(archive.finish().ok()?.into_inner())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let choice = input.last().copied().unwrap_or_default();
    let sheet = (choice & 3 > 0).then(|| (choice & 3).to_string());
    let options = table::Options { sheet, every_row: choice & 4 != 0, ..table::Options::default() };
    if let Some(bytes) = if input.starts_with(b"PK") { Some(input.to_vec()) } else { pack(input) } {
        seqcog_fuzz::read_table(bytes, &options);
    }
});
