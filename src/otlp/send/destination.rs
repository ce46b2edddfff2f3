//! Where spans go, and how.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::HeaderMap;
use hyper_util::client::proxy::matcher::Intercept;
use url::{Host, Url};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Grpc,
    HttpProtobuf,
    HttpJson,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    Gzip,
}

/// Has no `Debug`, so that it cannot be printed by accident.
pub struct Destination {
    /// Without any user name or password, which go into `headers`.
    pub url: Url,
    pub protocol: Protocol,
    pub headers: HeaderMap,
    pub compression: Compression,
    pub timeout: Duration,
    pub tls: TlsFiles,
    /// The proxy for gRPC. The HTTP client finds its own.
    pub tunnel: Option<Intercept>,
}

/// PEM files. They are read for each new connection, since certificates are renewed in place.
pub struct TlsFiles {
    /// Trusted instead of the system's roots.
    pub authority: Option<PathBuf>,
    pub identity: Option<ClientCertificate<PathBuf>>,
}

/// What the client shows in mutual TLS.
pub struct ClientCertificate<T> {
    pub certificate: T,
    pub key: T,
}

impl TlsFiles {
    pub(super) fn read_authority(&self) -> Result<Option<Vec<u8>>> {
        self.authority.as_deref().map(read).transpose()
    }

    pub(super) fn read_identity(&self) -> Result<Option<ClientCertificate<Vec<u8>>>> {
        let Some(ClientCertificate { certificate, key }) = &self.identity else { return Ok(None) };
        Ok(Some(ClientCertificate { certificate: read(certificate)?, key: read(key)? }))
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Destination {
    /// Fit to be printed.
    pub(super) fn name(&self) -> String {
        let url = redacted(&self.url);
        match self.tunnel.as_ref().and_then(|proxy| proxy.uri().host()) {
            Some(proxy) => format!("{url} through the proxy {proxy}"),
            None => url,
        }
    }

    /// What must not be printed, should a receiver's answer repeat it.
    pub(super) fn secrets(&self) -> Vec<String> {
        let values = || self.headers.values().filter_map(|value| value.to_str().ok());
        let words = values()
            .flat_map(|value| value.split([' ', ',', ';', '=']))
            .filter(|word| !matches!(*word, "Bearer" | "Basic"));
        let basic =
            values().filter_map(|value| BASE64_STANDARD.decode(value.strip_prefix("Basic ")?).ok());
        let passwords = basic
            .filter_map(|pair| Some(String::from_utf8(pair).ok()?.split_once(':')?.1.to_owned()));
        let query = self
            .url
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'))
            .filter_map(|pair| Some(pair.split_once('=')?.1));
        let decoded_query = self.url.query_pairs().map(|(_, value)| value.into_owned());
        words
            .chain(query)
            .map(str::to_owned)
            .chain(passwords)
            .chain(decoded_query)
            .filter(|word| word.len() >= 4)
            .collect()
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The URL without the parts that may be credentials.
pub fn redacted(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}
