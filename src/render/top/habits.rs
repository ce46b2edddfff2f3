//! The habits that `top` has found, and what to do about each.

use std::io::{self, Write};

use crate::diagnose::top::{Habit, HabitKind};
use crate::render::style::{BOLD, DIM, width, wrap};
use crate::render::text::{number, safe};

const LISTED_OF_A_KIND: usize = 3;

pub fn draw(out: &mut impl Write, habits: &[Habit]) -> io::Result<()> {
    for alike in habits.chunk_by(|one, other| one.kind == other.kind) {
        let (title, advice) = words(alike[0].kind);
        writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
        let (listed, rest) = alike.split_at(alike.len().min(LISTED_OF_A_KIND));
        for Habit { client, user, resource, count, .. } in listed {
            let about = if resource.is_empty() { "no resource" } else { resource };
            let who =
                [(", by ", client), (", as ", user)].into_iter().filter(|it| !it.1.is_empty());
            let who: String = who.flat_map(|(word, name)| [word, name]).collect();
            writeln!(out, "{:>9}  {}", number(*count), safe(&format!("{about}{who}")))?;
        }
        if !rest.is_empty() {
            let (count, more) = (rest.iter().map(|it| it.count).sum(), number(rest.len() as u64));
            writeln!(out, "{:>9}  in {more} more such rows", number(count))?;
        }
        wrap(advice, width() - 2)
            .iter()
            .try_for_each(|line| writeln!(out, "  {DIM}{line}{DIM:#}"))?;
    }
    Ok(())
}

fn words(kind: HabitKind) -> (&'static str, &'static str) {
    match kind {
        HabitKind::NoLimit => (
            "Lists with no limit",
            "Each fetches every object at once. Ask for pages with limit=500, or use an informer.",
        ),
        HabitKind::SkipsTheCache => (
            "Lists that bypass the cache",
            "They ask for the very latest data. Before Kubernetes 1.31 each reads all of it from etcd, and since then each still waits for etcd. Set resourceVersion=0, or use an informer.",
        ),
        HabitKind::BriefWatches => (
            "Watches that restart often",
            "These ended within a minute, where five to ten are usual. Look for a client that keeps restarting, a short timeout, or a proxy that closes idle connections.",
        ),
        HabitKind::Repeats(403) => (
            "Repeated 403 Forbidden",
            "The client keeps asking for what RBAC, a quota or an admission rule refuses. Allow it, or stop the client.",
        ),
        HabitKind::Repeats(404) => (
            "Repeated 404 Not Found",
            "The client keeps asking for what is not there. A watch would tell it when that appears.",
        ),
        HabitKind::Repeats(_) => (
            "Repeated 409 Conflict",
            "The client creates what exists, or updates from a stale copy. Two controllers may be changing the same object.",
        ),
    }
}
