//! A row of `top` for scripts. `docs/top.md` describes it.

use serde_json::{Value, json};

use crate::diagnose::top::{Dimension, RowFigures, Top, TopRow};
use crate::model::{Duration, MINUTE};

pub fn of(top: &Top, row: &TopRow) -> Value {
    let mut object = figures(&row.whole());
    for (&dimension, name) in top.by.iter().zip(&row.names) {
        object[<&str>::from(dimension)] = match dimension {
            _ if name.is_empty() => Value::Null,
            Dimension::Status => name.parse::<u16>().ok().into(),
            _ => name.as_ref().into(),
        };
    }
    let sides = ["before", "after"].into_iter().zip(&row.sides).zip(top.lengths());
    for ((key, side), length) in sides.filter(|_| top.split.is_some()) {
        object[key] = figures(side);
        object[key]["minutes"] = length.ratio(MINUTE).into();
    }
    object
}

fn figures(RowFigures { usage, lengths }: &RowFigures) -> Value {
    let percentile = |percent| lengths.percentile(percent).map(Duration::as_millis);
    json!({
        "requests": usage.requests,
        "failed": usage.failed,
        "total_ms": (usage.requests == 0 || !lengths.is_empty()).then(|| usage.time.as_millis()),
        "p50_ms": percentile(50),
        "p99_ms": percentile(99),
        "lists": usage.lists,
        "watches": usage.watches,
    })
}
