//! The programs that are known by name.

use regex::Regex;

use crate::model::Service;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant")
}

/// The service that runs in a container, or under a unit, of this name.
pub fn service_named(name: &str) -> Service {
    match name {
        "kube-apiserver" | "apiserver" | "api-server" | "api" => Service::Apiserver,
        // These run the apiserver inside their own process.
        "k3s" | "k0s" | "rke2" | "hyperkube" | "vcluster" | "syncer" | "kcp" => Service::Apiserver,
        "etcd" | "etcd-member" | "etcd-container" | "etcd-manager" => Service::Etcd,
        _ => Service::Other(name.into()),
    }
}
