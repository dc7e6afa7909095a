//! The bytes of a file or a pipe, and what they are packed in.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::Error;
use crate::lines::CHUNK_BYTES;

pub(crate) struct Input {
    bytes: Box<dyn Read + Send>,
    /// Set for a regular file, which can be read again.
    file: Option<(PathBuf, Progress)>,
    pub is_compressed: bool,
}

/// How much of a file has been read.
#[derive(Clone)]
pub(crate) struct Progress {
    file: Arc<File>,
    length: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Container {
    Text,
    Gzip,
    Zip,
    Parquet,
    OldWorkbook,
    Tar,
    OtherCompression,
}

/// A tar archive has its mark after the first member's name and attributes, in POSIX's spelling or GNU's.
const TAR_MARKS: [&[u8]; 2] = [b"ustar\x0000", b"ustar  \0"];
const TAR_MARK: Range<usize> = 257..265;

const SIGNATURES: [(&[u8], Container); 7] = [
    (b"\x1f\x8b", Container::Gzip),
    (b"PK\x03\x04", Container::Zip),
    (b"PAR1\x15", Container::Parquet),
    (b"\xd0\xcf\x11\xe0", Container::OldWorkbook),
    (b"\x28\xb5\x2f\xfd", Container::OtherCompression),
    (b"\xfd7zXZ", Container::OtherCompression),
    (b"BZh91AY", Container::OtherCompression),
];

impl Container {
    /// What to tell someone whose file this build cannot read.
    pub fn refusal(self) -> &'static str {
        match self {
            Self::Gzip if !cfg!(feature = "gzip") => "reading gzip needs the `gzip` feature",
            Self::Zip => "reading a workbook needs the `xlsx` feature",
            Self::Parquet => "reading Parquet needs the `parquet` feature",
            Self::OldWorkbook => "this is an .xls or a password-protected workbook; save it as .xlsx or CSV",
            Self::Tar => {
                "this is a tar archive; unpack it and name a file, or pipe one in with `tar -xOf` and name `-`"
            }
            _ => "this kind of compression is not read; unpack the file, or pipe it in and name `-`",
        }
    }
}

impl Input {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(Self::stream(file));
        }
        let file = Arc::new(file);
        let progress = Progress { file: Arc::clone(&file), length: metadata.len() };
        Ok(Self { file: Some((path.to_owned(), progress)), ..Self::stream(file) })
    }

    pub fn stream(bytes: impl Read + Send + 'static) -> Self {
        Self { bytes: Box::new(bytes), file: None, is_compressed: false }
    }

    pub fn path(&self) -> Option<PathBuf> {
        self.file.as_ref().map(|(path, _)| path.clone())
    }

    pub fn progress(&self) -> Option<Progress> {
        self.file.as_ref().map(|(_, progress)| progress.clone())
    }

    /// Undoes gzip, and says what the bytes then are.
    pub fn unpack(&mut self) -> Result<Container, Error> {
        let container = self.container()?;
        self.is_compressed = container == Container::Gzip;
        #[cfg(feature = "gzip")]
        if self.is_compressed {
            self.bytes = Box::new(super::gzip::Members::new(self.take_bytes()));
            return self.container();
        }
        Ok(container)
    }

    /// Reads no further than it takes to rule the signatures out, since a live input may have no more yet.
    fn container(&mut self) -> Result<Container, Error> {
        let (mut start, mut length) = (vec![0; CHUNK_BYTES], 0);
        while may_yet_be_packed(&start[..length]) {
            match self.bytes.read(&mut start[length..]) {
                Ok(0) => break,
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        start.truncate(length);
        // The decoder would wait for a third byte, in case the first two begin a byte-order mark.
        if let [b'0'..=b'9', b'\n'] = start[..] {
            start.insert(1, b'\r');
        }
        let is_tar = start.get(TAR_MARK).is_some_and(|mark| TAR_MARKS.contains(&mark));
        let container = signature(&start).or(is_tar.then_some(Container::Tar));
        self.bytes = Box::new(Cursor::new(start).chain(self.take_bytes()));
        Ok(container.unwrap_or(Container::Text))
    }

    fn take_bytes(&mut self) -> Box<dyn Read + Send> {
        std::mem::replace(&mut self.bytes, Box::new(io::empty()))
    }
}

fn signature(start: &[u8]) -> Option<Container> {
    SIGNATURES.iter().find(|(bytes, _)| start.starts_with(bytes)).map(|&(_, container)| container)
}

/// No signature has a line end, and text is of no use before its first.
fn may_yet_be_packed(start: &[u8]) -> bool {
    signature(start).is_none() && start.len() < TAR_MARK.end && memchr::memchr2(b'\n', b'\r', start).is_none()
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl Progress {
    pub fn share(&self) -> f64 {
        let read = self.file.as_ref().stream_position().unwrap_or(0);
        (read as f64 / self.length.max(1) as f64).min(1.0)
    }
}
