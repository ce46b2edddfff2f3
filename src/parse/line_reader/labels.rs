//! Gathers the names in one second's load, each set of them once.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::model::{LabelLayout, LabelTable, redact};
use crate::parse::source::limits::NAME_BYTES;
use crate::parse::source::text;

const USUAL_LABELS: usize = 56;
const USUAL_BYTES: usize = 48;

pub struct LabelCollector {
    /// As they were logged.
    names: Vec<u8>,
    layouts: Vec<LabelLayout>,
    /// By a hash of the names, so that a known label is found without a copy.
    indices: HashMap<u64, u16>,
}

impl LabelCollector {
    pub fn new() -> Self {
        Self {
            names: Vec::with_capacity(USUAL_LABELS * USUAL_BYTES),
            layouts: Vec::with_capacity(USUAL_LABELS),
            indices: HashMap::with_capacity_and_hasher(USUAL_LABELS, Default::default()),
        }
    }

    pub fn len(&self) -> usize {
        self.layouts.len()
    }

    /// `names` are a label's first few, in the order of its fields.
    #[inline]
    pub fn index_of<const N: usize>(&mut self, names: [&[u8]; N], is_exempt: bool) -> u16 {
        let mut hasher = FixedState::default().build_hasher();
        names.iter().for_each(|name| hasher.write(name));
        let hash = hasher.finish() ^ u64::from(is_exempt);
        *self.indices.entry(hash).or_insert_with(|| {
            let (start, mut lengths) = (self.names.len() as u32, [0; 5]);
            for (length, name) in lengths.iter_mut().zip(names) {
                let start = self.names.len();
                if name.len() <= NAME_BYTES {
                    self.names.extend_from_slice(name);
                } else {
                    self.names.extend(text::name(name).bytes());
                }
                *length = (self.names.len() - start) as u16;
            }
            self.layouts.push(LabelLayout { hash, start, lengths, is_exempt });
            self.layouts.len() as u16 - 1
        })
    }

    /// One look at all the names usually shows that none needs to be mended or redacted.
    pub fn finish(mut self) -> LabelTable {
        let logged = match String::from_utf8(self.names) {
            Ok(names) if names.is_ascii() && !redact::may_hold_secret(&names) => {
                return LabelTable::new(names, self.layouts);
            }
            Ok(names) => names.into_bytes(),
            Err(invalid) => invalid.into_bytes(),
        };
        let (mut rest, mut names) = (&logged[..], String::with_capacity(logged.len()));
        for layout in &mut self.layouts {
            layout.start = names.len() as u32;
            for length in &mut layout.lengths {
                let name;
                (name, rest) = rest.split_at(usize::from(*length));
                let name = text::name(name);
                names += &name;
                *length = name.len() as u16;
            }
        }
        LabelTable::new(names, self.layouts)
    }
}
