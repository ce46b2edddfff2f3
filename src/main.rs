//! The `klogspan` command.

/// Blocks are allocated on one thread and freed on another, which the system's allocators do slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    klogspan::cli::main()
}
