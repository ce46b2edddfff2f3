//! The `klogspan` command.

fn main() -> std::process::ExitCode {
    klogspan::cli::main()
}
