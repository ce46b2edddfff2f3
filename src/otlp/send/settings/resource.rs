//! The attributes that the user gives to every resource.

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;

use super::environment::{Environment, entries};
use crate::model::attribute;
use crate::otlp::Resources;

/// Flags beat variables, and a service's name beats an attribute.
pub fn resources(
    service_name: Option<String>,
    attributes: &[String],
    environment: &mut Environment,
) -> Result<Resources> {
    let service = |name| (attribute::SERVICE.to_owned(), name);
    let listed = environment.parsed("OTEL_RESOURCE_ATTRIBUTES", "KEY=VALUE,KEY=VALUE", |list| {
        entries(list).map(decoded_pair).collect::<Option<Vec<_>>>()
    });
    let mut pairs = listed.unwrap_or_default();
    pairs.extend(environment.get("OTEL_SERVICE_NAME").map(service));
    for attribute in attributes {
        let (key, value) = pair(attribute).context("--resource-attribute must be KEY=VALUE")?;
        pairs.push((key.into(), value.into()));
    }
    pairs.extend(service_name.map(service));
    Ok(Resources::new(pairs))
}

fn pair(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once('=')?;
    (!key.trim().is_empty()).then(|| (key.trim(), value.trim()))
}

fn decoded_pair(text: &str) -> Option<(String, String)> {
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    let (key, value) = pair(text)?;
    Some((decode(key)?, decode(value)?))
}
