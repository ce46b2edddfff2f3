//! The standard `OTEL_*` variables. They are often set for other programs too, so, as their
//! specification asks, a value that we do not know is ignored with a warning.

use std::collections::HashMap;

pub struct Environment {
    variables: HashMap<String, String>,
    pub warnings: Vec<String>,
}

impl Environment {
    pub fn of_this_process() -> Self {
        let variables = std::env::vars_os();
        Self::new(variables.filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }))
    }

    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        Self { variables: variables.into_iter().collect(), warnings: Vec::new() }
    }

    /// An empty variable is one that is not set.
    pub fn get(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.trim();
        (!value.is_empty()).then(|| value.into())
    }

    /// A setting of the exporter, such as `ENDPOINT`.
    pub fn setting(&self, setting: &str) -> Option<String> {
        names_of(setting).iter().find_map(|name| self.get(name))
    }

    /// The first form of `setting` that `parse` takes. `expected` says what it takes.
    pub fn parsed_setting<T>(
        &mut self,
        setting: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        names_of(setting).iter().find_map(|name| self.parsed(name, expected, &parse))
    }

    /// The value is never repeated, since it may be a credential in the wrong place.
    pub fn parsed<T>(
        &mut self,
        name: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let parsed = parse(&self.get(name)?);
        if parsed.is_none() {
            self.warnings.push(format!("{name} is ignored, because it is not {expected}"));
        }
        parsed
    }
}

/// The form for traces wins.
fn names_of(setting: &str) -> [String; 2] {
    ["OTEL_EXPORTER_OTLP_TRACES", "OTEL_EXPORTER_OTLP"].map(|prefix| format!("{prefix}_{setting}"))
}

/// The entries of a list such as `a=1,b=2`.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|entry| !entry.trim().is_empty())
}
