//! Gives the library its bytes and its unpacked pages, and checks first the sizes that it would take on trust.

use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::codec::unpack;
use crate::Problem;
use crate::format::packed::Seekable;
use crate::limits::MAX_UNPACKED_BYTES;

impl Length for Seekable {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for Seekable {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        let mut bytes = self.clone();
        bytes.seek(SeekFrom::Start(start))?;
        Ok(BufReader::with_capacity(1024, bytes))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.length {
            return Err(ParquetError::EOF("it is cut short".into()));
        } else if length as u64 > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }
        let mut bytes = vec![0; length];
        self.get_read(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

fn too_large() -> ParquetError {
    ParquetError::External(Box::new(Problem::TooLarge("one page of each column, unpacked,")))
}

/// One column's pages in one row group.
pub(super) struct Pages {
    bytes: Seekable,
    /// The memory that this column's largest page takes, and the sum of that over the group's columns.
    largest: AtomicU64,
    budget: Arc<AtomicU64>,
    /// The unpacked size that the latest header declares.
    declared: AtomicU64,
}

impl Pages {
    pub fn open(
        bytes: Seekable,
        chunk: &ColumnChunkMetaData,
        rows: usize,
        budget: Arc<AtomicU64>,
    ) -> Result<Box<dyn PageReader>> {
        if chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset()).min(chunk.compressed_size()) < 0
        {
            return Err(ParquetError::General("a column has a negative offset or size".into()));
        }
        let pages = Arc::new(Self { bytes, largest: AtomicU64::new(0), budget, declared: AtomicU64::new(0) });
        let as_stored = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
        let stored = SerializedPageReader::new(Arc::clone(&pages), &as_stored, rows, None)?;
        Ok(Box::new(Unpacked { stored, pages, codec: chunk.compression() }))
    }
}

struct Unpacked {
    stored: SerializedPageReader<Pages>,
    pages: Arc<Pages>,
    codec: Compression,
}

impl PageReader for Unpacked {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.stored.get_next_page()?;
        let (bytes, plain) = match &mut page {
            _ if self.codec == Compression::UNCOMPRESSED => return Ok(page),
            None | Some(Page::DataPageV2 { is_compressed: false, .. }) => return Ok(page),
            Some(Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. }) => (buf, 0),
            // Its levels come first, and are never packed.
            Some(Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. }) => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
        };
        let size = self.pages.declared.load(Ordering::Relaxed) as usize;
        *bytes = unpack(self.codec, bytes, plain, size)?.into();
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.stored.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.stored.skip_next_page()
    }
}

impl Iterator for Unpacked {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.bytes.length
    }
}

impl ChunkReader for Pages {
    type T = std::io::Chain<Cursor<Vec<u8>>, BufReader<Seekable>>;

    /// The library asks for a reader only at a page's header.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        let (mut rest, mut header) = (self.bytes.get_read(start)?, Vec::new());
        rest.by_ref().take(32).read_to_end(&mut header)?;
        let (declared, size) = sizes_of_page(&header)
            .ok_or_else(|| ParquetError::General("a page's header is damaged".into()))?;
        self.declared.store(declared, Ordering::Relaxed);
        let growth = size.saturating_sub(self.largest.fetch_max(size, Ordering::Relaxed));
        if self.budget.fetch_add(growth, Ordering::Relaxed) + growth > MAX_UNPACKED_BYTES {
            return Err(too_large());
        }
        Ok(Cursor::new(header).chain(rest))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        self.bytes.get_bytes(start, length)
    }
}

/// A page's unpacked size, and the memory that it will take. In Thrift's compact protocol its header opens with
/// three integers (type, unpacked size, packed size) and perhaps a checksum; a dictionary's then has a struct that
/// opens with its length.
fn sizes_of_page(mut header: &[u8]) -> Option<(u64, u64)> {
    const DICTIONARY: u64 = 2;
    const BYTES_PER_ENTRY: u64 = 32;
    let (page_type, unpacked) = (integer_field(&mut header)?, integer_field(&mut header)?);
    integer_field(&mut header)?;
    if page_type != DICTIONARY {
        return Some((unpacked, unpacked));
    }
    integer_field(&mut header);
    let entries = integer_field(&mut header.get(1..)?)?;
    Some((unpacked, unpacked + entries * BYTES_PER_ENTRY))
}

/// The size of a 32-bit integer that is the next field, if it is.
fn integer_field(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.strip_prefix(&[0x15])?;
    let (digits, rest) = digits.split_at(1 + digits.iter().take(5).position(|byte| byte & 0x80 == 0)?);
    *bytes = rest;
    let zigzag = digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f));
    Some(zigzag >> 1)
}
