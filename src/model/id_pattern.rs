//! An audit-id as people type it.

/// An audit-id or the start of one, in any case and with or without hyphens.
#[derive(Clone, Debug)]
pub struct IdPattern {
    pub given: String,
    significant: Vec<u8>,
}

/// The server cuts a longer id, and says so.
pub const LOGGED_ID_BYTES: usize = 64;

impl IdPattern {
    /// Nothing if the text would match every id.
    pub fn new(text: &str) -> Option<Self> {
        let given = text.trim();
        let significant: Vec<u8> =
            significant(&given.as_bytes()[..given.len().min(LOGGED_ID_BYTES)]).collect();
        (!significant.is_empty()).then(|| Self { given: given.into(), significant })
    }

    pub fn matches(&self, id: impl AsRef<[u8]>) -> bool {
        let mut id = significant(id.as_ref());
        self.significant.iter().all(|&byte| id.next() == Some(byte))
    }

    /// Whether an id at the start of `raw` may match, whatever quoting or colour it is in.
    pub fn may_match(&self, raw: &[u8]) -> bool {
        let mut raw = significant(raw);
        for &wanted in self.significant.iter().take_while(|byte| byte.is_ascii_alphanumeric()) {
            match raw.next() {
                None | Some(0x1b) => return true,
                Some(byte) if byte != wanted => return false,
                Some(_) => {}
            }
        }
        true
    }

    /// How a log most likely spells its first few characters. A UUID has no hyphen among eight.
    pub fn usual_start(&self) -> &[u8] {
        &self.significant[..self.significant.len().min(8)]
    }

    /// The trace id, if this is a whole UUID.
    pub fn trace_id(&self) -> Option<&str> {
        let is_whole =
            self.significant.len() == 32 && self.significant.iter().all(u8::is_ascii_hexdigit);
        str::from_utf8(&self.significant).ok().filter(|_| is_whole)
    }
}

fn significant(id: &[u8]) -> impl Iterator<Item = u8> {
    id.iter().filter(|&&byte| byte != b'-').map(u8::to_ascii_lowercase)
}
