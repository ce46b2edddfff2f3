//! The table of filters, apart from those on time and on the audit-id. Every command's flags, the
//! report's list of filters and the name of `tail`'s state folder are all derived from it.

use std::sync::Arc;

use regex::Regex;
use strum::VariantNames;

use super::{
    Cause, Condition, EventKind, Request, SERVICE_ACCOUNT, Target, Trace, Wanted, resource_names,
};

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
    row("resource", "RESOURCE", "Resource, such as leases, cm or pods/status", resource),
    Criterion {
        short_flag: Some('n'),
        ..row("namespace", "NAMESPACE", "Namespace of the object or the list", |text| {
            of_target(text, |namespace, target| target.namespace == Some(namespace))
        })
    },
    row("client", "CLIENT", "Client's program, such as kubelet, or its address", |text| {
        of_request(text, |client, its| is_among(client, &[its.client(), its.address]))
            .map(with_clue)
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
        of_target(text, |name, target| {
            let is_its_object = || target.object().is_some_and(|object| object == name);
            target.name.is_some_and(|its| its == name || (name.ends_with(its) && is_its_object()))
        })
        .map(with_clue)
    }),
    row(
        "server",
        "NAME",
        "Apiserver or etcd member, by a word of its pod's, host's or file's name",
        |text| wanted(text, Condition::RanOn(text.into())),
    ),
    row("webhook", "NAME", "Webhook that was called, or for a conversion its CRD", |text| {
        of_trace(text, |webhook, trace| called(trace, webhook))
    }),
    row(
        "user",
        "NAME",
        "User or service account that asked, or was impersonated; needs an audit log",
        |text| {
            of_request(text, |wanted, its| {
                its.user
                    .into_iter()
                    .chain(its.impersonated_user)
                    .any(|user| is_the_user(wanted, user))
            })
            .map(with_clue)
        },
    )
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

fn wanted(text: &str, condition: Condition) -> Result<Wanted, String> {
    Ok(Wanted { text: text.into(), condition, clue: None })
}

/// The last part of a name is in the log as it was given, whatever stands before it.
fn with_clue(wanted: Wanted) -> Wanted {
    let clue = wanted.text.rsplit(|it: char| !it.is_ascii_alphanumeric() && !"-.".contains(it));
    Wanted { clue: clue.map(String::from).next(), ..wanted }
}

fn of_trace(text: &str, test: fn(&str, &Trace) -> bool) -> Result<Wanted, String> {
    let value = text.to_owned();
    wanted(text, Condition::Traced(Arc::new(move |trace| test(&value, trace))))
}

fn of_target(text: &str, test: fn(&str, &Target<'_>) -> bool) -> Result<Wanted, String> {
    let value = text.to_owned();
    wanted(text, Condition::Asked(Arc::new(move |target, _| test(&value, target))))
}

/// Only a request can meet it.
fn of_request(
    text: &str,
    test: impl Fn(&str, &Request<'_>) -> bool + Send + Sync + 'static,
) -> Result<Wanted, String> {
    let value = text.to_owned();
    wanted(text, Condition::Asked(Arc::new(move |_, its| its.is_some_and(|its| test(&value, its)))))
}

/// As kubectl takes it: `deployments`, `deploy`, `Deployment.apps` or `pods/status`.
fn resource(text: &str) -> Result<Wanted, String> {
    let (name, subresource) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
    let (name, group) = name.split_once('.').map_or((name, None), |(a, b)| (a, Some(b)));
    let (plurals, [group, subresource]) =
        (resource_names::meant_by(name), [group, subresource].map(|it| it.map(String::from)));
    let test = move |target: &Target<'_>, _: Option<&Request<'_>>| {
        plurals.iter().any(|plural| plural.eq_ignore_ascii_case(target.resource))
            && group.as_deref().is_none_or(|group| group == target.group)
            && (subresource.is_none() || subresource.as_deref() == target.subresource)
    };
    wanted(text, Condition::Asked(Arc::new(test)))
}

/// A service account may be given as `operator`, `shop:operator` or `shop/operator`.
fn is_the_user(wanted: &str, user: &str) -> bool {
    let account = user.strip_prefix(SERVICE_ACCOUNT).and_then(|it| it.split_once(':'));
    user == wanted
        || account.is_some_and(|it| it.1 == wanted || wanted.split_once([':', '/']) == Some(it))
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

fn is_among(wanted: &str, names: &[Option<&str>]) -> bool {
    names.iter().flatten().any(|name| name.eq_ignore_ascii_case(wanted))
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
    fn a_service_account_is_named_with_or_without_its_namespace() {
        let names = |wanted| is_the_user(wanted, "system:serviceaccount:shop:operator");
        assert_eq!(["operator", "shop:operator", "shop/operator"].map(names), [true; 3]);
        assert_eq!(["erator", "hop:operator", "web/operator", "shop"].map(names), [false; 4]);
        assert!(!is_the_user("n1", "system:node:n1"));
    }
}
