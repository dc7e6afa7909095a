//! Replacing a file without ever losing it, and keeping a checkpoint to one writer.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

/// Ends the name of a file that is still being written.
const UNFINISHED: &str = ".seqcog-unfinished";

/// Writes a whole file, or leaves what was at `path`. A link is followed, and permissions are kept.
///
/// The bytes go first to a hidden file beside it. One that a killed writer left is removed by the next.
pub fn replace(path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(&path).or_else(|_| std::path::absolute(&path))?;
    let old = path.metadata().ok();
    let is_file = old.as_ref().is_none_or(fs::Metadata::is_file);
    let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| is_file) else {
        return Err(io::Error::other("not a regular file; give a file name"));
    };
    // A checksum of the name, since the name itself may already be as long as a name can be.
    let prefix = format!(".{:08x}-", crc32fast::hash(name.as_encoded_bytes()));
    remove_abandoned(folder, &prefix);
    let mut new = loop {
        let new = tempfile::Builder::new().prefix(&prefix).suffix(UNFINISHED).make_in(folder, |path| {
            let mut options = File::options();
            #[cfg(unix)]
            if old.is_some() {
                // Nobody may open it before it has the old file's permissions.
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            }
            options.write(true).create_new(true).open(path)
        })?;
        // The lock shows that its writer lives. Until then, another writer may have removed it.
        if new.as_file().lock().is_err() || new.path().exists() {
            break new;
        }
    };
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only a privileged user can give a file away.
            let _ = fchown(&new, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&new, None, Some(old.gid())));
        }
        // Some file systems have no permissions to set.
        let _ = new.as_file().set_permissions(old.permissions());
    }
    new.as_file_mut().write_all(bytes)?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    // This makes the new name outlast a power cut, on systems that can open a folder.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Enough of a file to tell what wrote it. There are none if it is not a regular file.
pub fn first_bytes(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.as_ref().is_file() {
        File::open(path)?.take(1 << 14).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn remove_abandoned(folder: &Path, prefix: &str) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_ours = |name: &str| name.starts_with(prefix) && name.ends_with(UNFINISHED);
        if entry.file_name().to_str().is_some_and(is_ours)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::options().write(true).open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// The sole right to write a checkpoint, until it is dropped. The command and Python both take it.
///
/// A checkpoint is replaced at each write, so the lock is on `FILE.lock` beside it.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    held: Handle,
}

impl Lock {
    /// Fails at once, with [`ErrorKind::WouldBlock`], if another has it.
    pub fn take(checkpoint: impl AsRef<Path>) -> io::Result<Self> {
        let checkpoint = fs::canonicalize(&checkpoint).or_else(|_| std::path::absolute(&checkpoint))?;
        let path = PathBuf::from(OsString::from_iter([checkpoint.as_os_str(), ".lock".as_ref()]));
        loop {
            // Windows cannot lock a file that is open only for appending.
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            file.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::new(
                    ErrorKind::WouldBlock,
                    "another process is writing this checkpoint; stop it, or choose another name",
                ),
                TryLockError::Error(error) => error,
            })?;
            // The last holder may have removed the file between our opening and locking it.
            let held = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|now| now == held) {
                return Ok(Self { path, held });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // One left behind does no harm, and one with anything in it is someone else's.
        if self.path.metadata().is_ok_and(|metadata| metadata.len() == 0)
            && Handle::from_path(&self.path).is_ok_and(|now| now == self.held)
        {
            let _ = fs::remove_file(&self.path);
        }
    }
}
