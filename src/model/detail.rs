//! The few words of an error that tell its reader what to fix.

use borsh::{BorshDeserialize, BorshSerialize};

/// The first that an error has is taken. They are fixed, so they can hold no secret.
const PHRASES: [&str; 25] = [
    "x509: certificate has expired or is not yet valid",
    "x509: certificate signed by unknown authority",
    "x509: certificate is not valid for any names",
    "x509: certificate relies on legacy Common Name field",
    "x509: certificate is valid for",
    "tls: expired certificate",
    "tls: unknown certificate authority",
    "tls: bad certificate",
    "token has expired",
    "token has been invalidated",
    "does not match claim",
    "invalid bearer token",
    "no matching prefix found",
    "no matching key was found",
    "no space left on device",
    "no endpoints available",
    "No agent available",
    "connection refused",
    "no such host",
    "no route to host",
    "connection reset by peer",
    "TLS handshake timeout",
    "Client.Timeout exceeded",
    "i/o timeout",
    "context deadline exceeded",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct ErrorDetail(u8);

impl ErrorDetail {
    pub fn of(error: &str) -> Option<Self> {
        PHRASES.iter().position(|phrase| error.contains(phrase)).map(|index| Self(index as u8))
    }

    /// As the error has it, or completed where it would end in mid-sentence.
    pub fn words(self) -> &'static str {
        match PHRASES[usize::from(self.0)] {
            "x509: certificate is valid for" => "x509: certificate is valid for another name",
            "does not match claim" => "the service account's UID does not match the token's claim",
            phrase => phrase,
        }
    }
}
