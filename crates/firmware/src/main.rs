//! Runs the [pump](pump) on a Cortex-M4, on the host, or as WebAssembly.

#![cfg_attr(target_os = "none", no_std, no_main)]

extern crate alloc;

mod pump;

#[cfg(target_os = "none")]
mod board {
    use cortex_m_semihosting::{debug, hio};

    #[global_allocator]
    static HEAP: emballoc::Allocator<{ 50 * 1024 }> = emballoc::Allocator::new();

    #[cortex_m_rt::entry]
    fn main() -> ! {
        let is_done = hio::hstdout().is_ok_and(|mut console| super::pump::run(&mut console).is_some());
        exit(if is_done { debug::EXIT_SUCCESS } else { debug::EXIT_FAILURE })
    }

    #[panic_handler]
    fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
        exit(debug::EXIT_FAILURE)
    }

    fn exit(status: debug::ExitStatus) -> ! {
        loop {
            debug::exit(status);
        }
    }
}

#[cfg(not(target_os = "none"))]
fn main() -> std::process::ExitCode {
    let mut report = String::new();
    let is_done = pump::run(&mut report).is_some();
    print!("{report}");
    // WebAssembly cannot print, so it is built with the report that it must give.
    u8::from(!is_done || option_env!("HOST_REPORT").is_some_and(|host| host != report.trim_end())).into()
}
