//! What `tail` says about its files.

use crate::render::text::counted;
use crate::tail::follow::{News, Notice};

pub fn words(news: News) -> String {
    match news {
        News::Found(path) => format!("following {path}"),
        News::Gone(path) => format!("{path} is gone, and all that was read of it is delivered"),
        News::Archive(path) => {
            format!("passing over {path}, which is an archive; klogspan replay reads it")
        }
        News::Moved { link, from } => format!(
            "gap: {link} no longer leads to {from}; any file that it led to in between is not read, so follow a glob instead"
        ),
        News::Dangling { link, destination, cause } => format!(
            "gap: cannot read {link}, a link to {destination}: {cause}; in a container, mount that folder too"
        ),
        News::Notice(Notice::Gap { file, bytes: Some(bytes) }) => {
            format!(
                "gap: {} of {file} were gone before they were delivered",
                counted(bytes, "byte")
            )
        }
        News::Notice(Notice::Gap { file, bytes: None }) => format!(
            "gap: {file} was truncated, deleted or damaged; lines after the last that was read may be lost"
        ),
        News::Notice(Notice::CopyTruncate { file }) => format!(
            "{file} is rotated by copytruncate, which loses what is written between the copy and the truncation"
        ),
        News::Notice(Notice::Unreadable { file, cause }) => format!("cannot read {file}: {cause}"),
    }
}
