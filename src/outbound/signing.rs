//! Signatures as Standard Webhooks specifies them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use standardwebhooks::Webhook;

const PREFIX: &str = "whsec_";
const MIN_KEY_BYTES: usize = 16;

/// The key that signs a project's webhooks and tool calls.
#[derive(Clone)]
pub struct SigningSecret(Arc<(String, Webhook)>);

impl SigningSecret {
    pub fn parse(secret: &str) -> Result<Self> {
        const FORM: &str = "a signing secret is `whsec_` and at least 16 random bytes in base64; make one \
                            with: echo whsec_$(openssl rand -base64 32)";
        let key = BASE64_STANDARD.decode(secret.strip_prefix(PREFIX).unwrap_or(secret)).ok().context(FORM)?;
        ensure!(key.len() >= MIN_KEY_BYTES, FORM);
        Ok(Self(Arc::new((secret.to_owned(), Webhook::from_bytes(key)?))))
    }

    pub fn generate() -> Self {
        let key = super::random_key();
        Self::parse(&format!("{PREFIX}{}", BASE64_STANDARD.encode(key))).expect("32 bytes in base64")
    }

    pub fn expose(&self) -> &str {
        &self.0.0
    }

    pub(super) fn sign(&self, id: &str, timestamp: i64, body: &str) -> String {
        self.0.1.sign(id, timestamp, body.as_bytes()).expect("the body is UTF-8")
    }
}

impl std::fmt::Debug for SigningSecret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SigningSecret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_secrets_differ_and_parse() {
        let secret = SigningSecret::generate();
        assert_ne!(secret.expose(), SigningSecret::generate().expose());
        let parsed = SigningSecret::parse(secret.expose()).unwrap();
        assert_eq!(parsed.sign("id", 1, "{}"), secret.sign("id", 1, "{}"));
    }

    #[test]
    fn a_short_or_malformed_secret_is_refused() {
        for secret in ["", "whsec_", "whsec_c2hvcnQ=", "whsec_not base64, though long enough"] {
            assert!(SigningSecret::parse(secret).unwrap_err().to_string().contains("openssl rand"));
        }
    }
}
