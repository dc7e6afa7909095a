//! A copy of every row of a finite table, on which a model's rules are counted at the end.

use std::io::{self, BufWriter, Read, Seek, Write};

use metacog::rows::Rows;
use tempfile::SpooledTempFile;

/// So many bytes stay in memory. The rest go to a file with no name in the system's temporary folder.
const IN_MEMORY: usize = 16_000_000;
/// The rows that are read back together.
const BLOCK: u64 = 1024;

pub(crate) struct Spool {
    file: BufWriter<SpooledTempFile>,
    width: usize,
    rows: u64,
}

impl Spool {
    pub fn new(width: usize) -> Self {
        Self { file: BufWriter::with_capacity(1 << 16, SpooledTempFile::new(IN_MEMORY)), width, rows: 0 }
    }

    /// Says whether the row could be kept.
    pub fn push(&mut self, row: &[f64]) -> bool {
        self.rows += 1;
        row.len() == self.width && self.file.write_all(bytemuck::cast_slice(row)).is_ok()
    }

    /// Shows `visit` all the rows, some at a time.
    pub fn visit<E: From<io::Error>>(
        mut self,
        mut visit: impl FnMut(&Rows) -> Result<(), E>,
    ) -> Result<(), E> {
        self.file.rewind()?;
        let mut rows = Rows::new(self.width);
        for first in (0..self.rows).step_by(BLOCK as usize) {
            self.file
                .get_mut()
                .read_exact(bytemuck::cast_slice_mut(rows.resize(BLOCK.min(self.rows - first) as usize)))?;
            visit(&rows)?;
        }
        Ok(())
    }
}
