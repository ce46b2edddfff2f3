//! The table of filters, apart from those on time and on the audit-id. Every command's flags, the
//! report's list of filters and the name of `tail`'s state folder are all derived from it.

use std::sync::Arc;

use regex::Regex;
use strum::VariantNames;

use super::{Cause, EventKind, Request, Trace, Wanted};

pub struct Criterion {
    pub flag: &'static str,
    pub short_flag: Option<char>,
    pub value_name: &'static str,
    pub help: &'static str,
    /// One flag may have several values, set off by commas.
    pub is_list: bool,
    /// All values that it takes, if they are few.
    pub choices: &'static [&'static str],
    pub parse: fn(&str) -> Result<Wanted, String>,
}

/// Saved state is found by the given filters in this order, so a new one goes last.
pub static CRITERIA: &[Criterion] = &[
    row("verb", "VERB", "Verb, such as list, update or PUT", |text| {
        of_request(text, |verb, its| {
            is_among(verb, &[Some(its.operation.into_str()), Some(its.verb()), its.logged_verb])
        })
    }),
    row("resource", "RESOURCE", "Resource, such as leases or pods/status", |text| {
        of_trace(text, is_on_resource)
    }),
    Criterion {
        short_flag: Some('n'),
        ..row("namespace", "NAMESPACE", "Namespace of the object or the list", |text| {
            of_trace(text, |namespace, trace| trace.target().namespace == Some(namespace))
        })
    },
    row("client", "CLIENT", "Client's program, such as kubelet, or its address", |text| {
        of_request(text, |client, its| is_among(client, &[its.client(), its.address]))
    }),
    Criterion {
        choices: <Cause as VariantNames>::VARIANTS,
        ..row("cause", "CAUSE", "Where most of the time went", |text| {
            of_trace(text, |cause, trace| trace.cause().as_str() == cause)
        })
    },
    row("user-agent", "REGEX", "Regular expression on the user agent", |text| {
        let pattern = Regex::new(text).map_err(|error| error.to_string())?;
        of_request(text, move |_, its| its.user_agent.is_some_and(|agent| pattern.is_match(agent)))
    })
    .with_commas(),
    row("name", "NAME", "Name of the object, such as web-1 or shop/web-1", |text| {
        of_trace(text, |name, trace| {
            let target = trace.target();
            target.name == Some(name) || target.object().is_some_and(|object| object == name)
        })
    }),
    row(
        "server",
        "NAME",
        "Apiserver or etcd member, by a word of its pod's, host's or file's name",
        |text| of_trace(text, |server, trace| ran_on(trace, server)),
    ),
    row("webhook", "NAME", "Webhook that was called, or for a conversion its CRD", |text| {
        of_trace(text, |webhook, trace| called(trace, webhook))
    }),
    row("user", "NAME", "User who asked, or who was impersonated; needs an audit log", |text| {
        of_request(text, |user, its| [its.user, its.impersonated_user].contains(&Some(user)))
    })
    .with_commas(),
    row(
        "status",
        "CODE",
        "HTTP status, such as 429 or 5xx; needs an audit log or httplog lines",
        status,
    ),
];

const fn row(
    flag: &'static str,
    value_name: &'static str,
    help: &'static str,
    parse: fn(&str) -> Result<Wanted, String>,
) -> Criterion {
    Criterion { flag, short_flag: None, value_name, help, is_list: true, choices: &[], parse }
}

impl Criterion {
    /// For a value that may itself hold a comma.
    const fn with_commas(self) -> Self {
        Self { is_list: false, ..self }
    }
}

fn of_trace(text: &str, test: fn(&str, &Trace) -> bool) -> Result<Wanted, String> {
    let value = text.to_owned();
    Ok(Wanted { text: text.into(), is_met_by: Arc::new(move |trace, _| test(&value, trace)) })
}

/// Only a request can meet it.
fn of_request(
    text: &str,
    test: impl Fn(&str, &Request<'_>) -> bool + Send + Sync + 'static,
) -> Result<Wanted, String> {
    let value = text.to_owned();
    let is_met_by = Arc::new(move |_: &Trace, its: Option<&Request<'_>>| {
        its.is_some_and(|its| test(&value, its))
    });
    Ok(Wanted { text: text.into(), is_met_by })
}

fn status(text: &str) -> Result<Wanted, String> {
    let text = text.trim_start_matches(['+', '0']).to_ascii_lowercase();
    let bound = |digit| text.replace('x', digit).parse().ok().filter(|it| (100..600).contains(it));
    match (bound("0"), bound("9")) {
        (Some(low), Some(high)) if !text.trim_end_matches('x').contains('x') => {
            of_request(&text, move |_, its| its.status.is_some_and(|it| (low..=high).contains(&it)))
        }
        _ => Err("write a code such as 409, or a class such as 5xx".into()),
    }
}

fn is_on_resource(wanted: &str, trace: &Trace) -> bool {
    let target = trace.target();
    match wanted.split_once('/') {
        Some((resource, subresource)) => {
            resource.eq_ignore_ascii_case(target.resource)
                && target.subresource == Some(subresource)
        }
        None => wanted.eq_ignore_ascii_case(target.resource),
    }
}

fn is_among(wanted: &str, names: &[Option<&str>]) -> bool {
    names.iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted))
}

fn ran_on(trace: &Trace, wanted: &str) -> bool {
    trace.evidence.iter().any(|seen| has_word(&seen.origin.server, wanted))
}

/// `cp1` is in `kube-apiserver-cp1` and in `logs/cp1.log`, but not in `cp10`.
fn has_word(name: &str, word: &str) -> bool {
    name.match_indices(word).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric)
            && !name[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}

fn called(trace: &Trace, wanted: &str) -> bool {
    let names_it = |kind: &EventKind| matches!(kind, EventKind::WebhookFailed { webhook, .. } if webhook == wanted);
    trace.webhook_calls().any(|call| call.name == wanted)
        || trace.record().is_some_and(|record| record.failed_open.iter().any(|its| its == wanted))
        || trace.evidence.iter().filter_map(|seen| seen.event()).any(|event| names_it(&event.kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_named_by_any_whole_word() {
        let names = ["cp1", "kube-apiserver-cp1", "logs/cp1.log", "cp10", "scp1"];
        assert_eq!(names.map(|name| has_word(name, "cp1")), [true, true, true, false, false]);
    }
}
