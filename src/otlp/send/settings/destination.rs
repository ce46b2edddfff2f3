//! Where spans go: flags first, then the standard `OTEL_EXPORTER_OTLP_*` variables.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use percent_encoding::percent_decode_str;
use url::Url;

use super::environment::{Environment, entries};
use crate::otlp::send::{
    ClientCertificate, Compression, Destination, Protocol, TlsFiles, is_loopback, redacted,
};

const TRACES_PATH: &str = "/v1/traces";
const GRPC_PORT: u16 = 4317;
const HTTP_PORT: u16 = 4318;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Also what a timeout of zero, which means none, becomes.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24);

/// The values that a flag and its variable may have, by name.
#[derive(Clone, Copy)]
pub struct Choices<T: 'static>(&'static [(&'static str, T)]);

pub const PROTOCOLS: Choices<Protocol> = Choices(&[
    ("grpc", Protocol::Grpc),
    ("http/protobuf", Protocol::HttpProtobuf),
    ("http/json", Protocol::HttpJson),
]);
pub const COMPRESSIONS: Choices<Compression> =
    Choices(&[("none", Compression::None), ("gzip", Compression::Gzip)]);
const BOOLEANS: Choices<bool> = Choices(&[("true", true), ("false", false)]);

impl<T: Copy + Send + Sync> Choices<T> {
    pub fn named(self, text: &str) -> Option<T> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
    }

    pub fn names(self) -> Vec<&'static str> {
        self.0.iter().map(|&(name, _)| name).collect()
    }

    fn set_in(self, environment: &mut Environment, setting: &str) -> Option<T> {
        let expected = format!("one of {}", self.names().join(", "));
        environment.parsed_setting(setting, &expected, |text| self.named(text))
    }
}

/// What the user gave in flags.
#[derive(Default)]
pub struct DestinationChoice {
    pub endpoint: Option<String>,
    pub protocol: Option<Protocol>,
    pub headers: Vec<String>,
    pub compression: Option<Compression>,
    pub timeout: Option<Duration>,
    pub ca_cert: Option<PathBuf>,
    pub client_cert: Option<PathBuf>,
    pub client_key: Option<PathBuf>,
}

impl DestinationChoice {
    pub fn resolve(&self, environment: &mut Environment) -> Result<Destination> {
        let tls = self.tls_files(environment)?;
        let protocol = self.protocol.or_else(|| PROTOCOLS.set_in(environment, "PROTOCOL"));
        let mut url = self.url(protocol, &tls, environment)?;
        let looks_like_http = has_traces_path(&url) || url.port() == Some(HTTP_PORT);
        let protocol = protocol.unwrap_or(if looks_like_http {
            Protocol::HttpProtobuf
        } else {
            Protocol::Grpc
        });
        let is_exact = self.endpoint.is_none()
            && environment.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").is_some();
        if protocol != Protocol::Grpc && !is_exact {
            let base = url.path().trim_end_matches('/');
            let base = base.strip_suffix(TRACES_PATH).unwrap_or(base);
            url.set_path(&format!("{base}{TRACES_PATH}"));
        }
        let compression =
            self.compression.or_else(|| COMPRESSIONS.set_in(environment, "COMPRESSION"));
        Ok(Destination {
            headers: self.headers(&mut url, environment)?,
            tunnel: if protocol == Protocol::Grpc { grpc_proxy(&url, environment)? } else { None },
            url,
            protocol,
            compression: compression.unwrap_or(Compression::None),
            timeout: self.timeout(environment),
            tls,
        })
    }

    fn tls_files(&self, environment: &Environment) -> Result<TlsFiles> {
        let file = |flag: &Option<PathBuf>, setting| {
            flag.clone().or_else(|| environment.setting(setting).map(PathBuf::from))
        };
        let certificate = file(&self.client_cert, "CLIENT_CERTIFICATE");
        let identity = match (certificate, file(&self.client_key, "CLIENT_KEY")) {
            (Some(certificate), Some(key)) => Some(ClientCertificate { certificate, key }),
            (None, None) => None,
            _ => bail!("mutual TLS needs both --client-cert and --client-key"),
        };
        Ok(TlsFiles { authority: file(&self.ca_cert, "CERTIFICATE"), identity })
    }

    /// An endpoint that makes no sense is an error even in a variable: the default is elsewhere.
    fn url(
        &self,
        protocol: Option<Protocol>,
        tls: &TlsFiles,
        environment: &mut Environment,
    ) -> Result<Url> {
        const HELP: &str = "the endpoint must look like http://host:4317 or https://host/v1/traces";
        let endpoint = self.endpoint.clone().or_else(|| environment.setting("ENDPOINT"));
        let endpoint = endpoint.as_deref().map_or("localhost", str::trim);
        let is_insecure = BOOLEANS.set_in(environment, "INSECURE") == Some(true);
        let url = if endpoint.contains("://") {
            Url::parse(endpoint).context(HELP)?
        } else {
            // A scheme with no default port shows whether the text has one.
            let bare = Url::parse(&format!("otlp://{endpoint}")).context(HELP)?;
            let mut url = Url::parse(&format!("http://{endpoint}")).context(HELP)?;
            // Only this machine is spoken to in the clear, unless the user says otherwise.
            let has_certificates = tls.authority.is_some() || tls.identity.is_some();
            if has_certificates || !(is_insecure || is_loopback(&url)) {
                _ = url.set_scheme("https");
            }
            let is_http = protocol.map_or(has_traces_path(&url), |it| it != Protocol::Grpc);
            _ = url.set_port(bare.port().or(Some(if is_http { HTTP_PORT } else { GRPC_PORT })));
            url
        };
        ensure!(matches!(url.scheme(), "http" | "https"), HELP);
        ensure!(
            url.scheme() == "https" || (self.ca_cert.is_none() && self.client_cert.is_none()),
            "certificates were given, but {} is not encrypted; use https://",
            redacted(&url)
        );
        Ok(url)
    }

    fn timeout(&self, environment: &mut Environment) -> Duration {
        let timeout = self.timeout.or_else(|| {
            environment.parsed_setting("TIMEOUT", "a number of milliseconds", |text| {
                text.parse().ok().map(Duration::from_millis)
            })
        });
        match timeout {
            None => DEFAULT_TIMEOUT,
            Some(Duration::ZERO) => LONGEST_TIMEOUT,
            Some(timeout) => timeout.min(LONGEST_TIMEOUT),
        }
    }

    /// Moves a user name and a password out of `url`.
    fn headers(&self, url: &mut Url, environment: &mut Environment) -> Result<HeaderMap> {
        const HELP: &str = "a header must be NAME=VALUE, with no line break (it is not shown, in case it is a credential)";
        let decode = |text: &str| Vec::from_iter(percent_decode_str(text));
        let mut headers = Vec::new();
        if !url.username().is_empty() || url.password().is_some() {
            let pair =
                decode(&format!("{}:{}", url.username(), url.password().unwrap_or_default()));
            let value = format!("Basic {}", BASE64_STANDARD.encode(pair));
            headers.extend(header(header::AUTHORIZATION.as_str(), value.as_bytes()));
            _ = url.set_username("");
            _ = url.set_password(None);
        }
        for entry in entries(&environment.setting("HEADERS").unwrap_or_default()) {
            match entry.split_once('=').and_then(|(name, value)| header(name, &decode(value))) {
                Some(header) => headers.push(header),
                None => environment
                    .warnings
                    .push(format!("an entry of OTEL_EXPORTER_OTLP_HEADERS is ignored: {HELP}")),
            }
        }
        for flag in &self.headers {
            let (name, value) = flag.split_once(['=', ':']).context(HELP)?;
            // The shell has made a file's name of the token, and a missing file is named in an error.
            let is_only_a_scheme = name.trim().eq_ignore_ascii_case("authorization")
                && ["bearer", "basic", "apikey", "token"].contains(&&*value.trim().to_lowercase());
            ensure!(
                !is_only_a_scheme,
                "a --header has a scheme and no credential; put the whole of it in quotes"
            );
            headers.push(header(name, value.as_bytes()).context(HELP)?);
        }
        // A later one replaces an earlier one of its name.
        let mut by_name = HeaderMap::new();
        for (name, value) in headers {
            by_name.insert(name, value);
        }
        Ok(by_name)
    }
}

fn header(name: &str, value: &[u8]) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_bytes(value.trim_ascii()).ok()?;
    value.set_sensitive(true);
    Some((HeaderName::try_from(name.trim()).ok()?, value))
}

fn has_traces_path(url: &Url) -> bool {
    url.path().trim_end_matches('/').ends_with(TRACES_PATH)
}

/// As in grpc-go, `HTTPS_PROXY` serves with or without TLS, and never for this machine.
fn grpc_proxy(url: &Url, environment: &Environment) -> Result<Option<Intercept>> {
    if is_loopback(url) {
        return Ok(None);
    }
    let variable = |name: &str| {
        environment.get(name).or_else(|| environment.get(&name.to_lowercase())).unwrap_or_default()
    };
    let proxies = Matcher::builder().all(variable("HTTPS_PROXY")).no(variable("NO_PROXY"));
    let proxy = proxies.build_lossy().intercept(&url.origin().ascii_serialization().parse()?);
    ensure!(
        proxy.as_ref().is_none_or(|proxy| proxy.uri().scheme_str() == Some("http")),
        "gRPC needs an http:// proxy in HTTPS_PROXY; add the receiver to NO_PROXY, or use --protocol http/protobuf"
    );
    Ok(proxy)
}
