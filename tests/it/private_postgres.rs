//! The private Postgres: its settings, its locks, and its end.

use std::fs::Permissions;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use agent_loops::store::private_postgres::{FolderInUse, PrivatePostgres};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use sqlx::{Connection, PgConnection};

const OWNER_FOLDER: &str = "PRIVATE_POSTGRES_OWNER_FOLDER";

async fn ask(url: &str, query: &'static str) -> String {
    let mut connection = PgConnection::connect(url).await.unwrap();
    sqlx::query_scalar(query).fetch_one(&mut connection).await.unwrap()
}

async fn write_note(url: &str) {
    let mut connection = PgConnection::connect(url).await.unwrap();
    let create = sqlx::query("CREATE TABLE notes AS SELECT 'kept' AS note");
    create.execute(&mut connection).await.unwrap();
}

/// Not a test of its own: the process that `start_owner` runs, to be signalled.
#[tokio::test]
#[ignore = "run by the other tests of this module"]
async fn owner() {
    let Some(folder) = std::env::var_os(OWNER_FOLDER) else {
        return;
    };
    let mut interrupts = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()).unwrap();
    let postgres = PrivatePostgres::start(Path::new(&folder)).await.unwrap();
    eprintln!("{}", postgres.url());
    tokio::time::timeout(Duration::from_secs(120), interrupts.recv()).await.unwrap();
    write_note(&postgres.url()).await;
    postgres.stop().await;
}

fn start_owner(folder: &Path) -> (Child, String) {
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "--nocapture", "private_postgres::owner"])
        .env(OWNER_FOLDER, folder)
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut url = String::new();
    BufReader::new(owner.stderr.as_mut().unwrap()).read_line(&mut url).unwrap();
    (owner, url.trim().to_owned())
}

#[tokio::test]
async fn is_durable_private_and_exclusive_in_an_awkward_folder() {
    let closed = tempfile::tempdir().unwrap();
    std::fs::set_permissions(closed.path(), Permissions::from_mode(0o700)).unwrap();
    let folder = closed.path().join("a long, \"quoted\" name é ".repeat(6));

    // The thread and the runtime that start it are gone before it is used.
    let start = || tokio::runtime::Runtime::new().unwrap().block_on(PrivatePostgres::start(&folder));
    let postgres = std::thread::scope(|scope| scope.spawn(start).join().unwrap()).unwrap();
    let url = postgres.url();

    assert_eq!(ask(&url, "SHOW fsync").await, "on");
    assert_eq!(ask(&url, "SHOW synchronous_commit").await, "on");
    assert_eq!(ask(&url, "SHOW max_connections").await, "300");
    assert_eq!(ask(&url, "SHOW listen_addresses").await, "");
    assert_eq!(ask(&url, "SHOW server_encoding").await, "UTF8");
    let other = postgres.url_for("template1");
    assert_eq!(ask(&other, "SELECT current_database()::text").await, "template1");

    let refusal = PrivatePostgres::start(&folder).await.unwrap_err();
    assert!(refusal.is::<FolderInUse>(), "{refusal:#}");

    write_note(&url).await;
    postgres.stop().await;
    assert!(PgConnection::connect(&url).await.is_err());
    let again = PrivatePostgres::start(&folder).await.unwrap();
    assert_eq!(ask(&url, "SELECT note FROM notes").await, "kept");
    again.stop().await;
}

#[tokio::test]
async fn ends_with_a_killed_owner_and_restarts_at_once() {
    let folder = tempfile::Builder::new().prefix("a b,c ").tempdir().unwrap();
    let (mut owner, url) = start_owner(folder.path());
    write_note(&url).await;
    let first_start = ask(&url, "SELECT pg_postmaster_start_time()::text").await;

    owner.kill().unwrap();
    owner.wait().unwrap();
    let postgres = PrivatePostgres::start(folder.path()).await.unwrap();

    assert_ne!(ask(&url, "SELECT pg_postmaster_start_time()::text").await, first_start);
    assert_eq!(ask(&url, "SELECT note FROM notes").await, "kept");
    postgres.stop().await;
}

#[tokio::test]
async fn ctrl_c_leaves_the_database_to_its_owner() {
    let folder = tempfile::tempdir().unwrap();
    let (mut owner, url) = start_owner(folder.path());

    killpg(Pid::from_raw(owner.id().cast_signed()), Signal::SIGINT).unwrap();
    assert!(owner.wait().unwrap().success());

    let postgres = PrivatePostgres::start(folder.path()).await.unwrap();
    assert_eq!(ask(&url, "SELECT note FROM notes").await, "kept");
    postgres.stop().await;
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = PrivatePostgres::start(&file.path().join("data")).await.unwrap_err();
    assert!(error.to_string().contains("AGENT_LOOPS_DATA_DIR"), "{error:#}");
}
