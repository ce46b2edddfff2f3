//! What the parser refuses, so that no input can exhaust it. `docs/inputs.md` states these.

/// The text of one block.
pub const BLOCK_BYTES: usize = 1 << 20;
/// Steps and nested traces in one block.
pub const BLOCK_ITEMS: usize = 10_000;
/// Nested traces inside one another.
pub const BLOCK_DEPTH: usize = 64;
/// Blocks that may still gain lines. As many again may wait for their other half.
pub const OPEN_BLOCKS: usize = 1024;
/// The text that those blocks hold.
pub const OPEN_BYTES: usize = 8 << 20;
