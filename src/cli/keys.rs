//! `agent-loops keys`. It works on the database, so no key is needed to make the first one.

use anyhow::Result;

use super::WrongCall;
use super::terminal::{note, print, print_json, print_prose};
use crate::compare::render::Table;
use crate::domain::{Page, json};
use crate::service::{self, create_key};
use crate::store::{KeyInfo, Store};

#[derive(Debug, clap::Subcommand)]
pub enum KeysCommand {
    /// Make a key and print it, this once. From then on the service admits nobody without a key
    Create {
        /// The project whose runs the key sees; a new name makes a new project
        #[arg(long, default_value = "default")]
        project: String,
        /// What the key is for
        #[arg(long, default_value = "")]
        name: String,
        /// Let it also store agents and scripts; other keys only run and read
        #[arg(long)]
        admin: bool,
        /// Print the key with its id, as JSON
        #[arg(long)]
        json: bool,
    },
    /// List the keys, without their secrets
    List {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Revoke a key; every replica refuses it within two seconds
    Revoke {
        /// The key's id or prefix, or the key itself
        key: String,
    },
    /// Forget the revoked keys. With no key left, a service on loopback needs none again
    Purge,
}

impl KeysCommand {
    pub async fn execute(self, store: &Store) -> Result<()> {
        match self {
            Self::Create { project, name, admin, json } => create(store, &project, &name, admin, json).await,
            Self::List { json: true } => print_json(&Page::whole(store.list_keys().await?)),
            Self::List { json: false } => {
                let header = ["Prefix", "Project", "Name", "Role", "Created", "Revoked"].map(str::to_owned);
                let rows = store.list_keys().await?.iter().map(row).collect();
                print_prose(&Table { header: header.into(), rows })
            }
            Self::Revoke { key } => revoke(store, key.trim()).await,
            Self::Purge => {
                note(&format!("Forgot {} revoked key(s).", store.forget_revoked_keys().await?));
                Ok(())
            }
        }
    }
}

async fn create(store: &Store, project: &str, name: &str, admin: bool, as_json: bool) -> Result<()> {
    let (id, key) = match create_key(store, project, name, admin).await {
        Err(service::Error::Invalid(invalid)) => return Err(WrongCall(invalid.detail).into()),
        created => created?,
    };
    if as_json {
        return print_json(&serde_json::json!({"id": id, "key": key, "project": project, "admin": admin}));
    }
    note(&format!("Made this {} key of project `{project}`. It cannot be shown again.", role(admin)));
    print(&key)
}

async fn revoke(store: &Store, wanted: &str) -> Result<()> {
    let mut keys = store.list_keys().await?;
    keys.retain(|key| wanted.starts_with(&key.prefix) || wanted.parse() == Ok(key.id));
    let [key] = keys.as_slice() else {
        let (count, shown) = (keys.len(), json::shorten(wanted, 36));
        let detail =
            format!("{count} keys match `{shown}`; `agent-loops keys list --json` shows each key's id");
        return Err(WrongCall(detail).into());
    };
    store.revoke_key(key.id).await?;
    note(&format!("Revoked {} of project `{}`.", key.prefix, key.project));
    Ok(())
}

fn row(key: &KeyInfo) -> Vec<String> {
    let revoked = key.revoked_at.map(|time| time.date_naive().to_string()).unwrap_or_default();
    let created = key.created_at.date_naive().to_string();
    vec![key.prefix.clone(), key.project.clone(), key.name.clone(), role(key.admin).into(), created, revoked]
}

fn role(is_admin: bool) -> &'static str {
    if is_admin { "admin" } else { "run-only" }
}
