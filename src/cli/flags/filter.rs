//! The filters that every command has, and the values that they become.

use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use regex::Regex;

use crate::cli::moment::{self, RepeatedHour};
use crate::model::time::{UtcOffset, Zone};
use crate::model::{Cause, Filter, IdPattern};

#[derive(clap::Args)]
#[group(skip)]
pub struct FilterFlags {
    /// Zone of the log's text, such as Europe/Berlin or +05:30 [default: what the log shows, else UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub timezone: Option<Zone>,
    /// Audit-id or its start, in any case, with or without hyphens
    #[arg(long = "audit-id", value_name = "ID", help_heading = "Filters")]
    audit_ids: Vec<String>,
    /// Running at or after this: 15:04, '2026-01-02 15:04', an RFC 3339 time, or 30m for that long ago
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    since: Option<String>,
    /// Running at or before this
    #[arg(long, value_name = "TIME", help_heading = "Filters")]
    until: Option<String>,
    /// At least this slow, such as 800ms or 2s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = "Filters")]
    min_duration: Option<Duration>,
    /// Verb, such as list, update or PUT
    #[arg(long = "verb", value_name = "VERB", value_delimiter = ',', help_heading = "Filters")]
    verbs: Vec<String>,
    /// Resource, such as leases or pods/status
    #[arg(
        long = "resource",
        value_name = "RESOURCE",
        value_delimiter = ',',
        help_heading = "Filters"
    )]
    resources: Vec<String>,
    /// Namespace of the object or the list
    #[arg(
        long = "namespace",
        short = 'n',
        value_name = "NAMESPACE",
        value_delimiter = ',',
        help_heading = "Filters"
    )]
    namespaces: Vec<String>,
    /// Client's program, such as kubelet, or its address
    #[arg(long = "client", value_name = "CLIENT", value_delimiter = ',', help_heading = "Filters")]
    clients: Vec<String>,
    /// Where most of the time went
    #[arg(long = "cause", value_name = "CAUSE", value_delimiter = ',', value_parser = cause(), help_heading = "Filters")]
    causes: Vec<Cause>,
    /// Regular expression on the user agent
    #[arg(long, value_name = "REGEX", help_heading = "Filters")]
    user_agent: Option<Regex>,
    /// Name of the object, such as web-1 or shop/web-1
    #[arg(long = "name", value_name = "NAME", value_delimiter = ',', help_heading = "Filters")]
    names: Vec<String>,
    /// Apiserver or etcd member, by a word of its pod's, host's or file's name
    #[arg(long = "server", value_name = "NAME", value_delimiter = ',', help_heading = "Filters")]
    servers: Vec<String>,
    /// Webhook that was called, or for a conversion its CRD
    #[arg(long = "webhook", value_name = "NAME", value_delimiter = ',', help_heading = "Filters")]
    webhooks: Vec<String>,
    /// User who asked, or who was impersonated; needs an audit log
    #[arg(long = "user", value_name = "NAME", help_heading = "Filters")]
    users: Vec<String>,
    /// HTTP status, such as 429 or 5xx; needs an audit log or httplog lines
    #[arg(long = "status", value_name = "CODE", value_delimiter = ',', value_parser = status, help_heading = "Filters")]
    statuses: Vec<RangeInclusive<u16>>,
}

impl FilterFlags {
    pub fn filter(&self) -> Result<Filter> {
        // An id that a client chose may hold a comma, so only UUIDs can be given as a list.
        let ids = self.audit_ids.iter().flat_map(|given| {
            let is_list = given.contains(',')
                && given.chars().all(|c| c.is_ascii_hexdigit() || "-, ".contains(c));
            given.split(move |c| is_list && c == ',')
        });
        let moment = |text: &Option<String>, which| {
            text.as_deref().map(|text| moment::parse(text, self.timezone, which)).transpose()
        };
        let (since, until) = (
            moment(&self.since, RepeatedHour::Earlier)?,
            moment(&self.until, RepeatedHour::Later)?,
        );
        if let Some((since, until)) = since.zip(until) {
            let is_in_order = |offset| {
                since
                    .instant(offset)
                    .zip(until.instant(offset))
                    .is_none_or(|(since, until)| since <= until)
            };
            ensure!(UtcOffset::EXTREMES.into_iter().any(is_in_order), "--since is after --until");
        }
        Ok(Filter {
            audit_ids: ids
                .map(|id| IdPattern::new(id).context("an --audit-id is empty"))
                .collect::<Result<_>>()?,
            since,
            until,
            min_duration: self.min_duration.unwrap_or_default().into(),
            verbs: self.verbs.clone(),
            resources: self.resources.clone(),
            namespaces: self.namespaces.clone(),
            clients: self.clients.clone(),
            causes: self.causes.clone(),
            user_agent: self.user_agent.clone(),
            names: self.names.clone(),
            servers: self.servers.clone(),
            webhooks: self.webhooks.clone(),
            users: self.users.clone(),
            statuses: self.statuses.clone(),
        })
    }

    /// The filters that were given, as `name=value`. Saved state is found by this, so it must not change.
    pub fn texts(&self) -> Vec<String> {
        let given = self.given(|duration| duration.as_nanos().to_string());
        given.map(|(name, values)| format!("{name}={}", values.join(","))).collect()
    }

    /// The same, as they could be typed again.
    pub fn as_flags(&self) -> Vec<String> {
        let flag = |name: &str, value: &str| {
            let is_plain = value.chars().all(|c| c.is_alphanumeric() || "-_./:+@".contains(c));
            let quoted = || format!("'{}'", value.replace('\'', r"'\''"));
            format!("--{name} {}", if is_plain { value.into() } else { quoted() })
        };
        let given = self
            .given(|duration| humantime::format_duration(*duration).to_string().replace(' ', ""));
        given.flat_map(|(name, values)| values.into_iter().map(move |it| flag(name, &it))).collect()
    }

    fn given(
        &self,
        duration: fn(&Duration) -> String,
    ) -> impl Iterator<Item = (&str, Vec<String>)> {
        let one = |text: Option<&str>| Vec::from_iter(text.map(String::from));
        let filters = [
            ("audit-id", self.audit_ids.clone()),
            ("since", one(self.since.as_deref())),
            ("until", one(self.until.as_deref())),
            ("min-duration", self.min_duration.iter().map(duration).collect()),
            ("verb", self.verbs.clone()),
            ("resource", self.resources.clone()),
            ("namespace", self.namespaces.clone()),
            ("client", self.clients.clone()),
            ("cause", self.causes.iter().map(|cause| cause.as_str().into()).collect()),
            ("user-agent", one(self.user_agent.as_ref().map(Regex::as_str))),
            ("name", self.names.clone()),
            ("server", self.servers.clone()),
            ("webhook", self.webhooks.clone()),
            ("user", self.users.clone()),
            ("status", self.statuses.iter().map(status_text).collect()),
        ];
        filters.into_iter().filter(|(_, values)| !values.is_empty())
    }
}

fn cause() -> impl TypedValueParser<Value = Cause> {
    let named = |name: String| name.parse::<Cause>();
    PossibleValuesParser::new(Cause::ALL.map(Cause::as_str)).try_map(named)
}

fn status(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let bound = |digit| {
        text.replace(['x', 'X'], digit).parse().ok().filter(|code| (100..600).contains(code))
    };
    let is_class_or_code = !text.trim_end_matches(['x', 'X']).contains(['x', 'X']);
    bound("0")
        .zip(bound("9"))
        .filter(|_| is_class_or_code)
        .map(|(low, high)| low..=high)
        .ok_or("write a code such as 409, or a class such as 5xx")
}

/// `429`, or `5xx`.
fn status_text(codes: &RangeInclusive<u16>) -> String {
    let (low, high) = (codes.start().to_string(), codes.end().to_string());
    low.chars().zip(high.chars()).map(|(low, high)| if low == high { low } else { 'x' }).collect()
}
