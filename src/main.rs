//! The `klogspan` command.

/// Each request is many small allocations, which the system's allocators make more slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    klogspan::cli::main()
}
