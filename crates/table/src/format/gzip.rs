//! gzip, read as the `gzip` program reads it: member after member, and past the zeros that pad a block.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;

use crate::limits::MAX_BLANK_BYTES;
use crate::lines::CHUNK_BYTES;

/// `None` after the last member.
pub(super) struct Members<R>(Option<GzDecoder<BufReader<R>>>);

impl<R: Read> Members<R> {
    pub fn new(packed: R) -> Self {
        Self(Some(GzDecoder::new(BufReader::with_capacity(CHUNK_BYTES, packed))))
    }
}

impl<R: Read> Read for Members<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let goes_on = skip_padding(member.get_mut())?;
            self.0 = self.0.take().filter(|_| goes_on).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows. Zeros past the limit are left to fail as a member's header.
fn skip_padding(packed: &mut impl BufRead) -> io::Result<bool> {
    let mut skipped = 0;
    loop {
        let bytes = packed.fill_buf()?;
        let zeros = bytes.iter().take_while(|&&byte| byte == 0).count();
        if zeros == 0 || skipped > MAX_BLANK_BYTES {
            return Ok(!bytes.is_empty());
        }
        packed.consume(zeros);
        skipped += zeros;
    }
}
