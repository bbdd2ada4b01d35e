//! The secrets that sign each project's webhooks and tool calls.

use std::collections::HashMap;

use anyhow::Context;
use parking_lot::RwLock;
use secrecy::ExposeSecret;

use super::{Result, Service};
use crate::config::Config;
use crate::domain::ProjectId;
use crate::outbound::SigningSecret;
use crate::store;

/// A secret never changes once it is stored, so it is read once.
pub(super) struct Secrets(RwLock<HashMap<ProjectId, SigningSecret>>);

impl Secrets {
    pub fn new(config: &Config) -> anyhow::Result<Self> {
        let configured =
            config.signing_secret.as_ref().map(|secret| SigningSecret::parse(secret.expose_secret()));
        let configured = configured.transpose().context("AGENT_LOOPS_SIGNING_SECRET cannot be used")?;
        Ok(Self(RwLock::new(configured.map(|secret| (ProjectId::DEFAULT, secret)).into_iter().collect())))
    }
}

impl Service {
    pub async fn signing_secret(&self, project: ProjectId) -> Result<SigningSecret> {
        if let Some(known) = self.secrets.0.read().get(&project) {
            return Ok(known.clone());
        }
        let stored = Box::pin(self.store.signing_secret(project, SigningSecret::generate().expose())).await?;
        let secret =
            SigningSecret::parse(&stored).map_err(|error| store::Error::Unreadable(error.to_string()))?;
        self.secrets.0.write().insert(project, secret.clone());
        Ok(secret)
    }
}
