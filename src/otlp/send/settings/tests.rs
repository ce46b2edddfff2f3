use Protocol::*;

use super::*;
use crate::otlp::send::{Compression, Destination, Protocol};
use anyhow::Result;
use std::time::Duration;

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A name stands for `OTEL_EXPORTER_OTLP_NAME`, unless it is a proxy's.
fn environment(variables: Variables<'_>) -> Environment {
    Environment::new(variables.iter().map(|&(name, value)| {
        let prefix =
            if name.to_uppercase().ends_with("PROXY") { "" } else { "OTEL_EXPORTER_OTLP_" };
        (format!("{prefix}{name}"), value.into())
    }))
}

fn resolve(endpoint: Option<&str>, variables: Variables<'_>) -> Result<Destination> {
    let flags = DestinationChoice { endpoint: endpoint.map(Into::into), ..Default::default() };
    flags.resolve(&mut environment(variables))
}

#[test]
fn endpoints_follow_the_specification() {
    #[rustfmt::skip]
    let table: &[(_, Variables<'_>, _, _)] = &[
        (None, &[], "http://localhost:4317/", Grpc),
        (None, &[("PROTOCOL", "HTTP/JSON")], "http://localhost:4318/v1/traces", HttpJson),
        (Some("http://c:4318"), &[("ENDPOINT", "http://d")], "http://c:4318/v1/traces", HttpProtobuf),
        (Some("https://c/otlp/v1/traces"), &[], "https://c/otlp/v1/traces", HttpProtobuf),
        (Some("https://c/v1/traces/"), &[], "https://c/v1/traces", HttpProtobuf),
        (Some("c/v1/traces/"), &[], "https://c:4318/v1/traces", HttpProtobuf),
        (Some("c"), &[], "https://c:4317/", Grpc),
        (Some("c:80"), &[("INSECURE", "true")], "http://c/", Grpc),
        (None, &[("ENDPOINT", "http://c:4318/base/")], "http://c:4318/base/v1/traces", HttpProtobuf),
        (None, &[("ENDPOINT", "http://d"), ("TRACES_ENDPOINT", "http://c:4318/in")], "http://c:4318/in", HttpProtobuf),
        (None, &[("TRACES_ENDPOINT", "http://c/v1/traces/")], "http://c/v1/traces/", HttpProtobuf),
    ];
    for &(flag, variables, url, protocol) in table {
        let destination = resolve(flag, variables).unwrap();
        assert_eq!((destination.url.as_str(), destination.protocol), (url, protocol));
    }
}

#[test]
fn credentials_become_headers() {
    let flags = DestinationChoice {
        endpoint: Some("https://me:p%40ss@c".into()),
        headers: vec!["b: 3=4".into()],
        ..Default::default()
    };
    let destination = flags.resolve(&mut environment(&[("HEADERS", "a=x%20y, b=2")])).unwrap();
    assert_eq!(destination.url.as_str(), "https://c/");
    assert_eq!(destination.headers.len(), 3);
    for (name, value) in [("a", "x y"), ("b", "3=4"), ("authorization", "Basic bWU6cEBzcw==")] {
        assert_eq!(destination.headers[name], value);
    }
}

#[test]
fn an_unknown_value_is_as_if_it_were_not_set() {
    let mut environment = environment(&[
        ("ENDPOINT", "c"),
        ("TRACES_PROTOCOL", "thrift"),
        ("PROTOCOL", "http/json"),
        ("COMPRESSION", "zstd"),
        ("TIMEOUT", "-1"),
        ("INSECURE", "yes"),
        ("HEADERS", "hunter2,a=1"),
    ]);
    let destination = DestinationChoice::default().resolve(&mut environment).unwrap();
    assert_eq!(destination.url.as_str(), "https://c:4318/v1/traces");
    assert_eq!(destination.protocol, HttpJson);
    assert_eq!(destination.compression, Compression::None);
    assert_eq!(destination.timeout, Duration::from_secs(10));
    assert_eq!(destination.headers["a"], "1");
    assert_eq!(environment.warnings.len(), 5, "{:?}", environment.warnings);
    assert!(!environment.warnings.concat().contains("hunter2"));
}

#[test]
fn grpc_takes_the_proxy_that_grpc_go_would() {
    const PROXY: (&str, &str) = ("HTTPS_PROXY", "http://proxy:3128");
    let table: &[(_, Variables<'_>, _)] = &[
        ("https://c.example", &[PROXY], true),
        ("http://c.example", &[PROXY], true),
        ("c.example", &[("https_proxy", "proxy:3128")], true),
        ("c.example", &[PROXY, ("NO_PROXY", "other,.example")], false),
        ("10.0.0.7", &[PROXY, ("no_proxy", "10.0.0.0/8")], false),
        ("localhost", &[PROXY], false),
        ("http://c.example", &[("HTTP_PROXY", "http://proxy:3128")], false),
    ];
    for &(endpoint, variables, is_proxied) in table {
        let tunnel = resolve(Some(endpoint), variables).unwrap().tunnel;
        let proxy = tunnel.map(|proxy| proxy.uri().to_string());
        assert_eq!(proxy.as_deref(), is_proxied.then_some("http://proxy:3128/"), "{variables:?}");
    }
    assert!(resolve(Some("c.example"), &[("HTTPS_PROXY", "socks5://proxy")]).is_err());
}
