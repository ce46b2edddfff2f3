//! Why something could not be fetched, in words that hold no credential.

use std::error::Error;
use std::time::Duration;
use std::{io, iter};

use kube::client::AuthError;
use kube::config::KubeconfigError;

use crate::inventory::Obstacle;

#[derive(Clone, Debug, thiserror::Error)]
pub enum FetchError {
    #[error("the answer was {status}, {words}")]
    Refused { status: u16, words: String, retry_after: Option<Duration> },
    /// The network failed, or an answer ended too soon.
    #[error("{0}")]
    Broken(String),
    /// Something on this machine failed: the kubeconfig, its plugin or the disk.
    #[error("{0}")]
    Local(String),
    #[error("the file was rotated while it was being read")]
    Rotated,
    #[error("the log is too large")]
    TooLarge,
}

impl FetchError {
    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    /// `right` is the one that the request needed.
    pub fn obstacle(&self, right: &str) -> Obstacle {
        match self {
            // In those words a kubelet refuses the apiserver, which no right of the user's would mend.
            Self::Refused { status: 403, words, .. } if !words.contains("Forbidden (user=") => {
                Obstacle::Forbidden(right.into())
            }
            Self::TooLarge => Obstacle::TooLarge,
            other => Obstacle::Failed(other.to_string()),
        }
    }
}

impl From<io::Error> for FetchError {
    fn from(error: io::Error) -> Self {
        Self::Local(format!("it could not be saved: {error}"))
    }
}

impl From<KubeconfigError> for FetchError {
    fn from(error: KubeconfigError) -> Self {
        Self::Local(match error {
            // The parser's own words quote the lines around the fault, which may hold a token.
            KubeconfigError::Parse(error) => match error.location() {
                Some(place) => format!("the kubeconfig is not valid at line {}", place.line()),
                None => "the kubeconfig is not valid".into(),
            },
            KubeconfigError::ReadConfig(cause, path) => {
                format!("cannot read the kubeconfig {}: {cause}", path.display())
            }
            KubeconfigError::CurrentContextNotSet => {
                "the kubeconfig has no current context; choose one with --context".into()
            }
            KubeconfigError::LoadContext(name) => format!("the kubeconfig has no context {name:?}"),
            other => format!("the kubeconfig cannot be used: {other}"),
        })
    }
}

impl From<kube::Error> for FetchError {
    fn from(error: kube::Error) -> Self {
        let causes = || iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
        if let Some(login) = causes().find_map(|cause| cause.downcast_ref()) {
            return Self::Local(login_failure(login));
        }
        let deepest = causes().last().map(ToString::to_string).unwrap_or_default();
        match error {
            kube::Error::HyperError(_) | kube::Error::Service(_) => Self::Broken(deepest),
            // The proxy's address may hold a password.
            kube::Error::ProxyProtocolUnsupported { .. } => {
                Self::Local("the proxy must be an http, https or socks5 one".into())
            }
            _ => Self::Local(format!("the kubeconfig cannot be used: {deepest}")),
        }
    }
}

/// kube's own words for the last two quote what the plugin printed, which may be a token.
fn login_failure(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecStart(cause) => {
            format!("the kubeconfig's credential plugin cannot be started: {cause}")
        }
        AuthError::ReadTokenFile(cause, path) => format!("cannot read {}: {cause}", path.display()),
        AuthError::AuthExecRun { cmd, out } => {
            format!(
                "the kubeconfig's credential plugin {cmd} failed with {}; kubectl version shows what it says",
                out.status
            )
        }
        _ => "the kubeconfig gives no usable credential; see whether kubectl can log in".into(),
    }
}
