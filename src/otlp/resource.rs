//! The resource of a span. It holds nothing of the file or the run, so a resend is identical.

use std::collections::BTreeMap;

use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;

use crate::model::{Emitter, Instance, Service, attribute};

/// What the user sets, which beats what a log says about its server.
#[derive(Clone, Debug)]
pub struct Resources(BTreeMap<String, String>);

impl Default for Resources {
    fn default() -> Self {
        Self::new([])
    }
}

impl Resources {
    /// Later pairs beat earlier ones.
    pub fn new(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(
            [(attribute::SERVICE.into(), Service::Apiserver.name().into())]
                .into_iter()
                .chain(pairs)
                .collect(),
        )
    }

    /// The apiserver's. No other service can be renamed.
    pub fn service_name(&self) -> &str {
        &self.0[attribute::SERVICE]
    }

    pub(super) fn attributes<'a>(&'a self, emitter: &'a Emitter) -> BTreeMap<&'a str, &'a str> {
        let mut attributes = BTreeMap::new();
        if let Some(instance) = &emitter.instance {
            let key = match instance {
                Instance::Pod(_) => attribute::POD,
                Instance::Host(_) => attribute::HOST,
                Instance::Id(_) => attribute::INSTANCE_ID,
            };
            attributes.insert(key, &**instance.name());
        }
        attributes.extend(self.0.iter().map(|(key, value)| (&**key, &**value)));
        if emitter.service != Service::Apiserver {
            attributes.insert(attribute::SERVICE, emitter.service.name());
        }
        attributes
    }

    pub(super) fn resource(&self, emitter: &Emitter) -> Resource {
        let attributes = self
            .attributes(emitter)
            .into_iter()
            .map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
        Resource::builder_empty().with_attributes(attributes).build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_attributes_reach_every_service_but_rename_only_the_apiserver() {
        let pairs = [(attribute::SERVICE, "api"), ("k8s.cluster.name", "prod")];
        let resources = Resources::new(pairs.map(|(key, value)| (key.into(), value.into())));
        for (service, name) in [(Service::Apiserver, "api"), (Service::Etcd, "etcd")] {
            let emitter = Emitter { service, instance: Some(Instance::Host("cp1".into())) };
            assert_eq!(
                Vec::from_iter(resources.attributes(&emitter)),
                [("host.name", "cp1"), ("k8s.cluster.name", "prod"), (attribute::SERVICE, name)]
            );
        }
    }
}
