//! A certificate authority, with one certificate that serves both the receiver and its client.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;

use super::Scratch;
use super::process::crypto;

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    certificate: rcgen::Certificate,
    key: KeyPair,
}

/// The paths of PEM files.
pub struct Files {
    pub ca: String,
    pub cert: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        Self { certificate: params.signed_by(&key, &issuer).unwrap(), issuer, key }
    }

    /// Replaces any files that another authority wrote there.
    pub fn write(&self, scratch: &Scratch) -> Files {
        let write = |name, pem: String| {
            std::fs::write(scratch.path(name), pem).unwrap();
            scratch.path(name)
        };
        Files {
            ca: write("ca.pem", self.issuer.pem()),
            cert: write("cert.pem", self.certificate.pem()),
            key: write("key.pem", self.key.serialize_pem()),
        }
    }

    /// For a receiver that takes only this authority's clients.
    pub fn server_config(&self) -> rustls::ServerConfig {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), crypto().into());
        let mut config = self.config_with(clients.build().unwrap());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        config
    }

    /// For a server that takes any client.
    pub fn open_server_config(&self) -> rustls::ServerConfig {
        self.config_with(WebPkiClientVerifier::no_client_auth())
    }

    fn config_with(&self, clients: Arc<dyn ClientCertVerifier>) -> rustls::ServerConfig {
        let key = PrivateKeyDer::Pkcs8(self.key.serialize_der().into());
        rustls::ServerConfig::builder_with_provider(crypto().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(clients)
            .with_single_cert(vec![self.certificate.der().clone()], key)
            .unwrap()
    }
}
