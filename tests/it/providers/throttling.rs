//! How many calls go to a provider at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::replies::says;
use super::*;
use crate::support::Gate;

const MODEL: &str = "groq/openai/gpt-oss-120b";

/// Answers 429 while `at_once` calls are in flight. Also returns the count of those answers.
async fn admitting(at_once: usize) -> (Mock, Arc<AtomicUsize>) {
    let shared = Arc::new((Semaphore::new(at_once), Arc::new(AtomicUsize::new(0))));
    let refused = shared.1.clone();
    let vendor = Mock::start(move |request| {
        let shared = shared.clone();
        async move {
            let Ok(_place) = shared.0.try_acquire() else {
                shared.1.fetch_add(1, SeqCst);
                return error(429, json!({"code": "rate_limit_exceeded"}));
            };
            tokio::time::sleep(Duration::from_millis(100)).await;
            answer(&request, &says("Hello."))
        }
    });
    (vendor.await, refused)
}

async fn all_succeed(service: &Server, runs: usize) -> Vec<Value> {
    let runs = join_all((0..runs).map(|_| service.run(task_for(MODEL)))).await;
    assert_eq!(runs.iter().find(|run| run["status"] != "succeeded"), None);
    runs
}

#[tokio::test]
async fn runs_queue_for_a_provider_that_admits_few_and_do_not_hammer_it() {
    let (vendor, refused) = admitting(10).await;
    all_succeed(&service(&vendor).await, 200).await;
    assert!(refused.load(SeqCst) < 300, "{refused:?} calls were refused");
}

#[tokio::test]
async fn a_provider_that_never_answers_429_is_never_throttled() {
    let gate = Gate::default();
    let held = gate.clone();
    let vendor = Mock::start(move |request| {
        let held = held.clone();
        async move {
            held.passed().await;
            answer(&request, &says("Hello."))
        }
    })
    .await;
    let service = service(&vendor).await;
    let all_at_once = async {
        vendor.until_count(150).await;
        gate.open();
    };
    let (runs, ()) = tokio::join!(all_succeed(&service, 150), all_at_once);
    assert!(runs.iter().all(|run| run["throttledMs"].is_null()));
}

#[tokio::test]
async fn a_provider_that_admits_nothing_fails_a_whole_queue_after_one_calls_retries() {
    let vendor = vendor(|_| ([("retry-after-ms", "100")], error(429, json!({}))).into_response()).await;
    let service = service(&vendor).await;
    let runs = join_all((0..50).map(|_| service.run(task_for(MODEL)))).await;
    assert!(runs.iter().all(|run| run["error"]["code"] == "provider_unavailable"));
    assert!(vendor.count() < 50 * 4, "{} requests", vendor.count());
}

#[tokio::test]
async fn an_operators_limits_hold_calls_back_before_any_429() {
    let (vendor, refused) = admitting(2).await;
    let service = service_with_file(&vendor, "[providers.groq]\nmax_concurrency = 2").await;
    all_succeed(&service, 10).await;
    assert_eq!(refused.load(SeqCst), 0);

    let service = service_with_file(&vendor, "[providers.groq]\nrequests_per_minute = 120").await;
    let started = Instant::now();
    all_succeed(&service, 4).await;
    assert!(started.elapsed() >= Duration::from_secs(1));

    let service = service_with_file(&vendor, "[providers.groq]\ntokens_per_minute = 60000").await;
    let started = Instant::now();
    for tokens in [60_000, 1000] {
        service.run(json!({"task": "Greet.", "agent": {"model": MODEL, "maxTokens": tokens}})).await;
    }
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn calls_wait_for_a_socket_when_the_process_has_none_left() {
    let (vendor, _) = admitting(1000).await;
    let service = service_with_file(&vendor, "[providers.groq]\nretries = 0").await;
    service.run(task_for(MODEL)).await;
    let open = std::fs::read_dir(format!("/proc/{}/fd", service.pid())).unwrap().count();
    let limit = [format!("--pid={}", service.pid()), format!("--nofile={}", open + 8)];
    assert!(std::process::Command::new("prlimit").args(limit).status().unwrap().success());

    let options = json!({"n": 16, "select": "judge"});
    let run = service
        .run(json!({"task": "Hi", "loop": "best-of-n", "agent": {"model": MODEL}, "options": options}))
        .await;
    let calls = calls_of(&service, &run).await;
    let samples: Vec<_> = calls.iter().filter(|call| call["role"] == "agent").collect();
    assert!(samples.len() == 16 && samples.iter().all(|call| call["error"].is_null()), "{run}");
    assert!(run["throttledMs"].as_f64() > Some(0.0), "no call had to wait: {run}");
}
