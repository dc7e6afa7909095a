//! The signals that ask a stream to save and stop.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// A flag that any of them sets.
pub fn watch() -> io::Result<Arc<AtomicBool>> {
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal ends the process at once.
        flag::register_conditional_default(signal, stopped.clone())?;
        flag::register(signal, stopped.clone())?;
    }
    // A terminal that closes sends this one twice.
    #[cfg(unix)]
    if heeds_hang_ups() {
        flag::register(signal_hook::consts::SIGHUP, stopped.clone())?;
    }
    Ok(stopped)
}

/// A stream that `nohup` started must outlive its terminal. Linux tells which signals are ignored;
/// elsewhere, `nohup` is known to have taken standard error away from the terminal.
#[cfg(unix)]
fn heeds_hang_ups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.map_or_else(
        || io::IsTerminal::is_terminal(&io::stderr()),
        |ignored| ignored >> (signal_hook::consts::SIGHUP - 1) & 1 == 0,
    )
}
