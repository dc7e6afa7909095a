//! Band-pass, common spatial patterns and trial rejection for motor-imagery EEG.
