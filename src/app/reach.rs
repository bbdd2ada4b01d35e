//! Finds a service for a command, or starts one for the length of it.

use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;
use url::Url;

use super::App;
use crate::cli::{self, Client, address};
use crate::config::Config;
use crate::engine::Loops;
use crate::outbound::SigningSecret;
use crate::store::private_postgres::FolderInUse;

const LOOK_AGAIN: Duration = Duration::from_millis(200);

pub struct Reached {
    pub client: Client,
    temporary: Option<App>,
}

impl Reached {
    pub async fn new(url: Option<Url>, config: Config, loops: Loops) -> Result<Self> {
        let named = match url {
            None => config.env.get("AGENT_LOOPS_URL").map(Client::parse_url).transpose()?,
            given => given,
        };
        let mut has_said_so = false;
        loop {
            if let Some(url) = named.clone().or_else(|| address::find(&config.data_dir)) {
                return Ok(Self { client: Client::new(&url, config.api_key.as_ref())?, temporary: None });
            }
            match Self::start_temporary(config.clone(), loops.clone()).await {
                // The folder's owner is another command, or a service that does not listen yet.
                Err(error) if error.is::<FolderInUse>() => {}
                started => return started,
            }
            if !std::mem::replace(&mut has_said_so, true) {
                cli::note(&format!(
                    "Waiting for another agent-loops process that is using {}",
                    config.data_dir.display()
                ));
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    pub async fn leave(self) {
        drop(self.client);
        if let Some(app) = self.temporary {
            app.shutdown().await;
        }
    }

    async fn start_temporary(config: Config, loops: Loops) -> Result<Self> {
        // Other users of this machine can reach loopback too.
        let key = SecretString::from(SigningSecret::generate().expose());
        let config = Config {
            // In an app's shell, DATABASE_URL names the app's own database.
            database_url: None,
            own_work_only: true,
            host: "127.0.0.1".into(),
            port: 0,
            api_key: Some(key.clone()),
            shutdown_grace: Duration::ZERO,
            ..config
        };
        let app = App::start(config, loops).await?;
        let client = Client::new(&address::url_of(app.address).parse()?, Some(&key))?;
        Ok(Self { client, temporary: Some(app) })
    }
}
