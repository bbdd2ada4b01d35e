//! The store's rules. Each race is forced by holding a transaction open until the other side blocks.

use std::time::Duration;

use agent_loops::domain::{
    Cost, Entry, Key, ModelRecord, Outcome, ProjectId, Record, Role, RunSpec, Status, WebhookEvent,
};
use agent_loops::store::{Advance, Advanced, Error, NewRun, Resting, Store};
use futures_util::FutureExt;
use futures_util::future::join_all;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::support::{Database, eventually};

const PROJECT: ProjectId = ProjectId::DEFAULT;
const LEASE: Duration = Duration::from_secs(3600);

struct Fixture {
    database: Database,
    store: Store,
}

impl Fixture {
    async fn new() -> Self {
        let database = Database::new().await;
        Self { store: Store::open(&database.url).await.unwrap(), database }
    }

    /// A run that this store has claimed, under epoch 1.
    async fn running(&self) -> Uuid {
        let run = new_run("react");
        assert!(self.store.insert_run(&run, Some(Box::new(|| {}))).await.unwrap());
        run.id
    }

    /// Runs `held` in a transaction, starts `racer`, and commits once that is blocked.
    async fn race<T>(&self, held: &str, racer: impl Future<Output = T>) -> T {
        let mut holder = self.database.connect().await;
        execute(&mut holder, &format!("begin; {held}")).await;
        let release = async {
            self.database.until_blocked().await;
            execute(&mut holder, "commit").await;
        };
        tokio::join!(racer, release).0
    }

    async fn status(&self, id: Uuid) -> Status {
        self.store.run(PROJECT, id).await.unwrap().unwrap().status
    }

    async fn rows(&self, table: &str) -> i64 {
        self.database.count(&format!("select count(*) from agent_loops.{table}")).await
    }
}

async fn execute(connection: &mut PgConnection, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await.unwrap();
}

fn new_run(loop_name: &str) -> NewRun {
    NewRun::new(PROJECT, RunSpec { task: "Hello".into(), loop_name: loop_name.into(), ..RunSpec::default() })
}

fn paid_call() -> Entry {
    let call = ModelRecord { cost: Some(Cost(7)), ..ModelRecord::new(Role::Agent, "test/model") };
    Entry { key: Key(vec![0]), ms: 1.0, record: Record::Model(call.into()) }
}

fn resting(id: Uuid, status: Status) -> Advance {
    let mut advance = Advance::new(id, 1, 0, &[paid_call()]);
    advance.resting =
        Some(Resting::new(status, &Outcome::default(), status.has_ended().then(chrono::Utc::now), 0));
    let event = format!("run.{}", status.as_str());
    advance.webhooks.push(WebhookEvent::new(&"http://127.0.0.1:9/".parse().unwrap(), &event, &id));
    advance
}

#[tokio::test]
async fn a_write_that_meets_a_takeover_is_refused_whole() {
    let fixture = Fixture::new().await;
    let id = fixture.running().await;
    let stale = fixture.store.advance_run(resting(id, Status::Succeeded));
    let verdict = fixture.race("update agent_loops.runs set epoch = 2", stale).await;
    assert_eq!((verdict.unwrap(), fixture.status(id).await), (Advanced::Disowned, Status::Running));
    for table in ["journal", "spend", "webhook_deliveries"] {
        assert_eq!(fixture.rows(table).await, 0, "{table}");
    }
}

#[tokio::test]
async fn a_takeover_that_meets_a_write_reads_it() {
    let fixture = Fixture::new().await;
    let id = fixture.running().await;
    let entries = serde_json::to_string(&[paid_call()]).unwrap();
    let write = format!(
        "select agent_loops.advance_runs('{{{id}}}', '{{1}}', '{{0}}', array['{entries}'], '{{0}}',
             '{{null}}', '{{null}}', '{{null}}', '{{null}}', '{{}}', '{{}}', '{{}}', '{{}}', '{{}}')"
    );
    let claimed = fixture.race(&write, fixture.store.take_over_run(PROJECT, id)).await.unwrap().unwrap();
    assert_eq!((claimed.epoch, claimed.stored.unwrap().1), (2, vec![paid_call()]));
}

#[tokio::test]
async fn an_answer_that_meets_a_run_as_it_parks_wakes_it() {
    let fixture = Fixture::new().await;
    let id = fixture.running().await;
    let answer =
        format!(r#"select agent_loops.answer_run('{id}', '{{call_1}}', array['{{"id":"call_1"}}'])"#);
    let verdict = fixture.race(&answer, fixture.store.advance_run(resting(id, Status::Waiting))).await;
    assert_eq!((verdict.unwrap(), fixture.status(id).await), (Advanced::Requeued, Status::Queued));
    assert_eq!(fixture.rows("webhook_deliveries").await, 0);
}

#[tokio::test]
async fn two_workers_never_claim_the_same_run() {
    let fixture = Fixture::new().await;
    let runs = [new_run("react"), new_run("react")];
    for run in &runs {
        fixture.store.insert_run(run, None).await.unwrap();
    }
    let mut rival = fixture.database.connect().await;
    execute(&mut rival, "begin; select agent_loops.claim_runs(gen_random_uuid(), false, false, 1)").await;
    let claimed = fixture.store.claim_runs(false, false, 10).await.unwrap();
    assert_eq!(claimed.iter().map(|run| run.id).collect::<Vec<_>>(), [runs[1].id]);
}

/// Submits `runs` while the writer is held up by an earlier insert.
async fn insert_behind_a_slow_commit(fixture: &Fixture, runs: &[NewRun]) -> Vec<Result<bool, Error>> {
    let mut holder = fixture.database.connect().await;
    execute(&mut holder, "begin; lock table agent_loops.runs in share mode").await;
    let first = new_run("first");
    let mut first = Box::pin(fixture.store.insert_run(&first, None));
    assert!((&mut first).now_or_never().is_none());
    fixture.database.until_blocked().await;

    let mut inserts: Vec<_> = runs.iter().map(|run| Box::pin(fixture.store.insert_run(run, None))).collect();
    for insert in inserts.iter_mut().chain([&mut first]) {
        assert!(tokio::task::unconstrained(insert).now_or_never().is_none(), "confirmed before its commit");
    }
    execute(&mut holder, "commit").await;
    join_all(inserts).await
}

#[tokio::test]
async fn writes_that_arrive_during_a_commit_share_the_next() {
    let fixture = Fixture::new().await;
    let runs: Vec<NewRun> = (0..100).map(|_| new_run("react")).collect();
    assert!(insert_behind_a_slow_commit(&fixture, &runs).await.into_iter().all(Result::unwrap));
    let commits = "select count(distinct xmin::text) from agent_loops.runs where loop = 'react'";
    assert_eq!(fixture.database.count(commits).await, 1);
}

#[tokio::test]
async fn a_row_that_postgres_refuses_fails_alone() {
    let fixture = Fixture::new().await;
    let runs = [new_run("react"), new_run("nul\0"), new_run("react")];
    let results = insert_behind_a_slow_commit(&fixture, &runs).await;
    assert!(matches!(results[..], [Ok(true), Err(Error::Refused(_)), Ok(true)]), "{results:?}");
}

#[tokio::test]
async fn a_write_repeated_after_a_lost_reply_counts_once() {
    let fixture = Fixture::new().await;
    let id = fixture.running().await;
    let (first, mut again) = (resting(id, Status::Succeeded), resting(id, Status::Succeeded));
    again.webhooks = first.webhooks.clone();
    for advance in [first, again] {
        assert_eq!(fixture.store.advance_run(advance).await.unwrap(), Advanced::Committed);
    }
    assert_eq!((fixture.rows("journal").await, fixture.rows("webhook_deliveries").await), (1, 1));
    assert_eq!(fixture.database.count("select sum(cost)::bigint from agent_loops.spend").await, 7);
}

#[tokio::test]
async fn an_ending_commits_with_its_event_and_its_webhook_or_not_at_all() {
    let fixture = Fixture::new().await;
    let id = fixture.running().await;
    fixture.database.execute("alter table agent_loops.webhook_deliveries add check (false)").await;
    assert!(matches!(
        fixture.store.advance_run(resting(id, Status::Succeeded)).await,
        Err(Error::Refused(_))
    ));
    assert_eq!((fixture.status(id).await, fixture.rows("journal").await), (Status::Running, 0));
}

#[tokio::test]
async fn a_worker_is_dead_when_its_session_closes_and_not_before() {
    let fixture = Fixture::new().await;
    let session = fixture.store.open_session(LEASE).await.unwrap();
    let id = fixture.running().await;
    let other = Store::open(&fixture.database.url).await.unwrap();
    assert_eq!((other.reap_workers(LEASE).await.unwrap(), other.rescue_runs(&[]).await.unwrap()), (0, 0));

    drop(session);
    eventually("the worker is reaped", async || {
        (other.reap_workers(LEASE).await.unwrap() == 1).then_some(())
    })
    .await;
    assert_eq!(other.rescue_runs(&[]).await.unwrap(), 1);
    let rescued = other.claim_runs(false, false, 1).await.unwrap().remove(0);
    assert_eq!((rescued.id, rescued.crashes), (id, 1));

    other.advance_run(Advance::new(id, rescued.epoch, 0, &[paid_call()])).await.unwrap();
    assert_eq!(fixture.rows("runs where crashes = 0").await, 1, "progress did not clear the crash");
}

#[tokio::test]
async fn workers_from_before_a_restart_of_postgres_get_time_to_come_back() {
    let fixture = Fixture::new().await;
    let before = "pg_postmaster_start_time() - interval '1 minute'";
    let sign_on =
        format!("insert into agent_loops.workers values (gen_random_uuid(), {before}, 1, {before})");
    fixture.database.execute(&sign_on).await;
    assert_eq!(fixture.store.reap_workers(24 * LEASE).await.unwrap(), 0);
    assert_eq!(fixture.store.reap_workers(Duration::ZERO).await.unwrap(), 1);
}

#[tokio::test]
async fn nothing_is_notified_from_a_write_or_without_an_audience() {
    let fixture = Fixture::new().await;
    let _session = fixture.store.open_session(LEASE).await.unwrap();
    let mut listener = sqlx::postgres::PgListener::connect(&fixture.database.url).await.unwrap();
    listener.listen("agent_loops").await.unwrap();
    let id = fixture.running().await;
    fixture.store.advance_run(Advance::new(id, 1, 0, &[paid_call()])).await.unwrap();
    fixture.store.relay_changes().await.unwrap();
    fixture.database.execute("notify agent_loops, 'the end'").await;
    assert_eq!(listener.recv().await.unwrap().payload(), "the end");
}
