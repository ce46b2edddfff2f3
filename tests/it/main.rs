//! Tests of the binary and the library, as one program so that it links once.
//! Those in `real`, `stock` and `browser` need other programs, and run with `--ignored`; see `.ci/run`.

mod accuracy;
mod audit;
#[cfg(unix)]
mod browser;
mod clocks;
#[cfg(unix)]
mod cluster;
mod coverage;
mod damaged;
mod delivery;
mod deploy;
#[cfg(unix)]
mod docs;
mod envelopes;
mod etcd;
mod filters;
mod forms;
#[cfg(unix)]
mod globs;
mod hosted_audit;
mod identity;
#[cfg(unix)]
mod incident_spans;
mod incidents;
mod jaeger_query;
mod joins;
mod json_layouts;
mod layers;
mod limits;
#[cfg(unix)]
mod nodes;
mod outages;
#[cfg(unix)]
mod outputs;
mod packaging;
mod post_mortem;
mod quick_requests;
#[cfg(unix)]
mod real;
mod reasons;
mod replay;
mod report;
mod search;
mod secrets;
mod shortcut;
#[cfg(unix)]
mod snapshots;
mod stock;
mod support;
#[cfg(unix)]
mod tail;
mod terminal;
mod threads;
mod top;
mod tracks;
mod unfinished;
mod verdicts;
