//! Finds bytes in the short texts of one line, 32 at a time.
//!
//! `memchr` chooses its instructions at run time, which takes three calls. On a name or a path those
//! cost more than the search, and a line needs a dozen searches.

use wide::u8x16;

const BLOCK: usize = 32;

/// The index of the first of the `wanted` bytes, none of which may be NUL.
#[inline(always)]
pub fn first<const N: usize>(text: &[u8], wanted: [u8; N]) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        match matches_from(text, at, wanted) {
            0 => at += BLOCK,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    None
}

/// The index of each of the `wanted` bytes.
#[inline(always)]
pub fn all<const N: usize>(text: &[u8], wanted: [u8; N]) -> impl Iterator<Item = usize> {
    let (mut next, mut found) = (0, 0_u32);
    std::iter::from_fn(move || {
        while found == 0 && next < text.len() {
            (found, next) = (matches_from(text, next, wanted), next + BLOCK);
        }
        let index = (found != 0).then(|| next - BLOCK + found.trailing_zeros() as usize);
        found &= found.wrapping_sub(1);
        index
    })
}

/// A bit for each byte from `at` on, as far as a block reaches.
#[inline(always)]
fn matches_from<const N: usize>(text: &[u8], at: usize, wanted: [u8; N]) -> u32 {
    let rest = &text[at..];
    match (rest.first_chunk(), text.last_chunk()) {
        (Some(block), _) => matches(block, wanted),
        (None, Some(last)) => matches(last, wanted) >> (BLOCK - rest.len()),
        (None, None) => {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            matches(&padded, wanted)
        }
    }
}

#[inline(always)]
fn matches<const N: usize>(block: &[u8; BLOCK], wanted: [u8; N]) -> u32 {
    let in_half = |half: [u8; 16]| {
        let (half, mut equal) = (u8x16::from(half), u8x16::splat(0));
        for byte in wanted {
            equal |= half.simd_eq(u8x16::splat(byte));
        }
        equal.to_bitmask()
    };
    let (halves, _) = block.as_chunks();
    in_half(halves[0]) | in_half(halves[1]) << 16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_loop_does_in_a_text_of_any_length() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..100).flat_map(|length| [length; 20]) {
            let text = Vec::from_iter((0..length).map(|_| random.u8(0..24)));
            let ones = (0..length).filter(|&at| text[at] == 1);
            assert!(all(&text, [1]).eq(ones), "{text:?}");
            assert_eq!(first(&text, [1, 2]), text.iter().position(|it| [1, 2].contains(it)));
        }
    }
}
