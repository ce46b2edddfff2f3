//! The filters that every command has, and the values that they become.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};

use crate::cli::moment::{self, RepeatedHour};
use crate::model::criteria::{CRITERIA, Criterion};
use crate::model::{Filter, IdPattern, Instant, UtcOffset, Wanted, Zone};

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
    #[command(flatten)]
    pub criteria: CriteriaFlags,
}

impl FilterFlags {
    pub fn filter(&self) -> Result<Filter> {
        self.filter_at(moment::now())
    }

    pub fn filter_at(&self, now: Instant) -> Result<Filter> {
        // An id that a client chose may hold a comma, so only UUIDs can be given as a list.
        let ids = self.audit_ids.iter().flat_map(|given| {
            let is_list = given.contains(',')
                && given.chars().all(|c| c.is_ascii_hexdigit() || "-, ".contains(c));
            given.split(move |c| is_list && c == ',')
        });
        let moment = |text: &Option<String>, which| {
            text.as_deref().map(|text| moment::parse(text, self.timezone, which, now)).transpose()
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
            conditions: self.criteria.0.iter().map(|(_, values)| values.clone()).collect(),
        })
    }

    /// The filters that were given, as `name=value`. Saved state is found by this, so it must not change.
    pub fn texts(&self) -> Vec<String> {
        let given = self.given(|duration| duration.as_nanos().to_string());
        given.map(|(name, values)| format!("{name}={}", values.join(","))).collect()
    }

    /// The filters that were given, as they could be typed again.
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

    pub fn as_flags_but_the_range(&self) -> Vec<String> {
        let is_a_time =
            |flag: &String| flag.starts_with("--since ") || flag.starts_with("--until ");
        self.as_flags().into_iter().filter(|flag| !is_a_time(flag)).collect()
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
        ];
        let texts = |values: &[Wanted]| values.iter().map(|it| it.text.clone()).collect();
        let criteria = self.criteria.0.iter().map(move |(flag, values)| (*flag, texts(values)));
        filters.into_iter().chain(criteria).filter(|(_, values)| !values.is_empty())
    }
}

/// The filters of [`CRITERIA`] that were given, by their flags.
pub struct CriteriaFlags(pub Vec<(&'static str, Vec<Wanted>)>);

impl clap::Args for CriteriaFlags {
    fn augment_args(command: Command) -> Command {
        command.args(CRITERIA.iter().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for CriteriaFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |it: &Criterion| Some((it.flag, matches.get_many(it.flag)?.cloned().collect()));
        Ok(Self(CRITERIA.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn argument(criterion: &Criterion) -> Arg {
    let &Criterion { flag, short_flag, value_name, help, is_list, choices, parse } = criterion;
    let argument = Arg::new(flag).long(flag).short(short_flag).value_name(value_name).help(help);
    let argument = match choices {
        [] => argument.value_parser(parse),
        _ => {
            argument.value_parser(PossibleValuesParser::new(choices).try_map(move |it| parse(&it)))
        }
    };
    argument
        .action(ArgAction::Append)
        .value_delimiter(is_list.then_some(','))
        .help_heading("Filters")
}
