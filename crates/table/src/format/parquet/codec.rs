//! Unpacks a page, and never past the size that its header declares.

use std::io::Read;

use parquet::basic::Compression;
use parquet::errors::{ParquetError, Result};

use crate::lines::CHUNK_BYTES;

/// Opens an extension of Brotli that Parquet does not allow, and that could claim a gigabyte.
const LARGE_WINDOW: u8 = 0x11;

/// The `size` bytes of a page whose first `plain` bytes are not packed.
pub(super) fn unpack(codec: Compression, page: &[u8], plain: usize, size: usize) -> Result<Vec<u8>> {
    if codec == Compression::LZO {
        return Err(ParquetError::General("LZO is not read; write the file with Snappy or Zstandard".into()));
    }
    let mut unpacked = vec![0; size];
    let mut fill = || {
        let ((levels, packed), (start, values)) =
            (page.split_at_checked(plain)?, unpacked.split_at_mut_checked(plain)?);
        start.copy_from_slice(levels);
        // A page of nulls may have nothing after its levels.
        (values.is_empty() || unpack_into(codec, packed, values)? == values.len()).then_some(())
    };
    fill()
        .ok_or_else(|| ParquetError::General("a page does not unpack to the size that it declares".into()))?;
    Ok(unpacked)
}

/// How many bytes were written; `None` if the data is damaged, or would not fit.
fn unpack_into(codec: Compression, packed: &[u8], into: &mut [u8]) -> Option<usize> {
    match codec {
        Compression::SNAPPY => snap::raw::Decoder::new().decompress(packed, into).ok(),
        Compression::GZIP(_) => read_into(flate2::bufread::MultiGzDecoder::new(packed), into),
        Compression::BROTLI(_) if packed.first() == Some(&LARGE_WINDOW) => None,
        Compression::BROTLI(_) => {
            read_into(brotli_decompressor::Decompressor::new(packed, CHUNK_BYTES), into)
        }
        Compression::ZSTD(_) => zstd::bulk::decompress_to_buffer(packed, into).ok(),
        Compression::LZ4_RAW => lz4_flex::decompress_into(packed, into).ok(),
        // Writers have meant three things by this name.
        Compression::LZ4 => hadoop_blocks_into(packed, into)
            .or_else(|| read_into(lz4_flex::frame::FrameDecoder::new(packed), into))
            .or_else(|| lz4_flex::decompress_into(packed, into).ok()),
        Compression::UNCOMPRESSED | Compression::LZO => None,
    }
}

fn read_into(mut decoder: impl Read, into: &mut [u8]) -> Option<usize> {
    decoder.read_exact(into).ok()?;
    (decoder.read(&mut [0]).ok()? == 0).then_some(into.len())
}

/// Each block of LZ4 follows its unpacked and its packed size.
fn hadoop_blocks_into(mut packed: &[u8], into: &mut [u8]) -> Option<usize> {
    let mut written = 0;
    while !packed.is_empty() {
        let (unpacked_size, rest) = packed.split_first_chunk()?;
        let (packed_size, rest) = rest.split_first_chunk()?;
        let block;
        (block, packed) = rest.split_at_checked(u32::from_be_bytes(*packed_size) as usize)?;
        let count = lz4_flex::decompress_into(block, into.get_mut(written..)?).ok()?;
        (count == u32::from_be_bytes(*unpacked_size) as usize).then_some(())?;
        written += count;
    }
    Some(written)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn lz4_is_read_in_each_of_its_framings_and_only_at_its_size() {
        let page = b"pump ".repeat(40);
        let block = lz4_flex::compress(&page[..100]);
        let hadoop =
            [&100_u32.to_be_bytes(), &(block.len() as u32).to_be_bytes(), &block[..]].concat().repeat(2);
        let mut frame = lz4_flex::frame::FrameEncoder::new(Vec::new());
        frame.write_all(&page).unwrap();
        for packed in [hadoop, frame.finish().unwrap(), lz4_flex::compress(&page)] {
            assert_eq!(unpack(Compression::LZ4, &packed, 0, 200).unwrap(), page);
            assert!([199, 201].iter().all(|&size| unpack(Compression::LZ4, &packed, 0, size).is_err()));
        }
    }
}
