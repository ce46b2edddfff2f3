//! Keeps secrets out of every output. Sources call it, so nothing after them sees one.
//!
//! An error may quote whatever its request held. Where that is a Secret or a token, no pattern can
//! find the quotation, so `known_phrases` keeps only the words that we know. In other errors,
//! `credentials` hides whatever is marked as one.

mod credentials;
mod known_phrases;
mod patterns;
mod urls;

use std::borrow::Cow;

pub use urls::{may_hold_secret, query, text};

use super::Target;
use patterns::{REDACTED, pattern};

/// What an error may quote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensitivity {
    /// An ordinary object, in which a credential has a name that marks it as one.
    Ordinary,
    /// A Secret or a token, of which any part may be the secret.
    Confidential,
}

impl Sensitivity {
    /// The sensitivity of a request for `target`. The names also cover `sealedsecrets` and `oauthaccesstokens`.
    pub fn of(target: &Target<'_>) -> Self {
        let is_confidential = target.resource.contains("secret")
            || target.resource.contains("token")
            || target.resource.ends_with("reviews")
            || target.subresource == Some("token");
        if is_confidential { Self::Confidential } else { Self::Ordinary }
    }
}

/// The words of an error, with every secret that they may quote replaced.
pub fn message(message: &str, sensitivity: Sensitivity) -> Cow<'_, str> {
    let without_urls = urls::text(message);
    let redacted = if sensitivity == Sensitivity::Confidential || message.contains("Kind=Secret") {
        known_phrases::keep_only(&without_urls).into()
    } else {
        credentials::hide(&without_urls)
    };
    if redacted == message { message.into() } else { redacted.into_owned().into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_tokens_and_reviews_are_confidential() {
        for (path, expected) in [
            ("/api/v1/namespaces/shop/secrets/db", Sensitivity::Confidential),
            ("/api/v1/namespaces/shop/serviceaccounts/web/token", Sensitivity::Confidential),
            ("/apis/authentication.k8s.io/v1/tokenreviews", Sensitivity::Confidential),
            ("/apis/authorization.k8s.io/v1/subjectaccessreviews", Sensitivity::Confidential),
            ("/apis/oauth.openshift.io/v1/oauthaccesstokens", Sensitivity::Confidential),
            ("/api/v1/namespaces/secrets/pods/token", Sensitivity::Ordinary),
        ] {
            assert_eq!(Sensitivity::of(&Target::of(path)), expected, "{path}");
        }
    }

    #[test]
    fn a_message_that_names_a_secret_is_confidential_whatever_its_request() {
        let logged = "failed to convert new object (a/b; /v1, Kind=Secret) to smd typed: got 4815";
        assert!(!message(logged, Sensitivity::Ordinary).contains("4815"));
    }
}
