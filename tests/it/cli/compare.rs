//! `agent-loops compare`.

use serde_json::json;

use super::{Ended, Shell, held_model, interrupt};
use crate::support::{Gate, Mock, Server, completion};

/// Plans two steps, approves, scores 8 and answers 4, whatever it is asked.
async fn agreeable_model() -> Mock {
    Mock::start(async |request| {
        let fields = &request.body["response_format"]["json_schema"]["schema"]["properties"];
        let has = |field: &str| !fields[field].is_null();
        completion(match () {
            () if has("steps") => r#"{"steps": ["Think.", "Write."]}"#,
            () if has("approved") => r#"{"feedback": "Good.", "approved": true}"#,
            () if has("score") => r#"{"reason": "Clear.", "score": 8}"#,
            () => "4",
        })
    })
    .await
}

#[tokio::test]
async fn with_no_service_it_prints_a_table_or_only_the_report() {
    let model = agreeable_model().await;
    let shell = Shell::with_model(&model);

    let table = shell.call(&["compare", "What is 2 + 2?", "--judge"]).await.expect(0);
    let row = table.stdout.lines().find(|line| line.starts_with("│ reflect-retry")).unwrap();
    let cells: Vec<_> = row.split(['│', '┆']).map(str::trim).collect();
    assert_eq!(cells[2..7], ["passed", "8/10", "2", "20", "10"], "{}", table.stdout);
    table.saying("Cheapest: react.").saying("Clear.");

    let report = shell.call(&["compare", "What is 2 + 2?", "--json"]).await.expect(0).json();
    assert_eq!(report["summary"]["cheapest"], "react");
    assert_eq!(report["results"]["plan-execute"]["output"], "4");
}

#[tokio::test]
async fn a_failed_loop_or_judge_exits_1_and_the_rest_is_still_shown() {
    let server = Server::start().await;
    let shell = Shell::using(&server);
    let answer = format!("\u{1b}[2J{} The end.", "word ".repeat(100));
    shell.write("fakes.json", json!({"fake": {"agent": [answer], "judge": ["no verdict"]}}).to_string());
    let call = async |flags: &[&str]| {
        shell.call(&[&["compare", "Go.", "--request", "fakes.json"], flags].concat()).await
    };

    let short = call(&["--loops", "react, reflect-retry"]).await.expect(1).saying("fake_exhausted");
    assert!(short.stdout.contains("word word") && !short.stdout.contains("The end."), "{short:?}");
    let full = call(&["--loops", "react", "--full"]).await.expect(0).saying("The end.");
    assert!(!short.stdout.contains('\u{1b}') && !full.stdout.contains('\u{1b}'));
    call(&["--loops", "react", "--judge"]).await.expect(1).saying("The judge failed");
}

#[tokio::test]
async fn a_wrong_call_exits_2_and_spends_nothing() {
    let model = agreeable_model().await;
    let server = Server::with_model(&model).await;
    let shell = Shell::using(&server);
    shell.write("gap.csv", "task,expected\nOne,1\n,2\n");
    shell.write("rules.txt", "Be brief.");
    shell.write("numbers.csv", "Ticket,Subject\n1042,Help\n");
    shell.write("agent.json", r#"{"instructions": "Be brief."}"#);
    let cases: [(&[&str], &str); 11] = [
        (&["--tasks", "numbers.csv"], "with --task-column"),
        (&["Go.", "--loops", "self-refine", "--rules", "agent.json"], "holds no rules"),
        (&["Go.", "--check", "max_chars=many"], "whole number"),
        (&[], "required"),
        (&["Go.", "--loops", "react,plan-exec"], "Did you mean `plan-execute`?"),
        (&["Go.", "--output", "nowhere/report.html"], "cannot write in nowhere"),
        (&["Go.", "--format", "pdf"], "junit"),
        (&["Go.", "--min-pass-rate", "90"], "minPassRate"),
        (&["Go.", "--rules", "rules.txt", "--loops", "react"], "self-refine"),
        (&["--tasks", "gap.csv"], "ow 3"),
        (&["--tasks", "gap.csv", "--task-column", "Body"], "Body"),
    ];
    for (flags, cause) in cases {
        shell.call(&[&["compare"], flags].concat()).await.expect(2).saying(cause);
    }
    assert_eq!(model.count(), 0);
}

#[tokio::test]
async fn a_file_of_tasks_is_estimated_then_gated() {
    let model = agreeable_model().await;
    let server = Server::with_model(&model).await;
    let shell = Shell::using(&server);
    shell.write("My Sums.CSV", "\u{feff}Left;Right;Sum\r\n2;2;4\r\n1;3;4\r\n0;4;4\r\n2;3;5\r\n");
    let call = async |flags: &[&str]| {
        let file =
            ["--tasks", "My Sums.CSV", "--template", "Add {{left}} & {{right}}.", "--expected-column", "sum"];
        let variants = ["--loops", "react", "--models", "openai/gpt-4o-mini,openai/gpt-4o", "--repeats", "2"];
        shell.call(&[&["compare"][..], &file, &variants, flags].concat()).await
    };

    call(&["--dry-run"]).await.expect(0).saying("16 (tasks x variants x repeats: 4 x 2 x 2)");
    assert_eq!(call(&["--dry-run", "--json"]).await.expect(0).json()["runs"], 16);
    assert_eq!(model.count(), 0);

    let report = call(&["--min-pass-rate", "0.75", "--json"]).await.expect(0);
    let report = report.saying("The first: Add 2 & 2.\nExpected:  4").saying("\nComparison ").json();
    assert_eq!(report["variants"]["react@openai/gpt-4o"]["passRate"], 0.75);
    assert_eq!(model.count(), 16);
    assert!(model.received().iter().any(|request| request.contains("Add 1 & 3.")));

    let failed = call(&["--min-pass-rate", "0.8", "--output", "junit.xml", "--output", "report.html"]).await;
    failed.expect(1).saying("Gate FAILED").saying("75%");
    assert!(shell.read("junit.xml").contains("<failure"));
    assert!(shell.read("report.html").contains("Add 2 &amp; 3."));

    assert_eq!(call(&["--format", "csv"]).await.expect(0).stdout.lines().count(), 1 + 16);
    assert_eq!(server.get("/datasets").await.expect(200)["items"], json!([]));
}

#[tokio::test]
async fn ctrl_c_cancels_the_comparison_and_keeps_what_was_paid_for() {
    let model = held_model(&Gate::default(), 1).await;
    let shell = Shell::with_model(&model);
    shell.write("tasks.csv", "task\nA slow task 1\nA slow task 2\nA slow task 3\n");
    let child =
        shell.spawn(&["compare", "--tasks", "tasks.csv", "--loops", "react", "--concurrency", "1", "--json"]);
    model.until_count(2).await;

    interrupt(&child);

    let report = Ended::of(child).await.expect(130).json();
    assert_eq!(report["stopped"], "cancelled");
    assert_eq!(report.to_string().matches("A long first attempt.").count(), 1, "{report}");
    assert_eq!(model.count(), 2);
}

#[tokio::test]
async fn derived_rules_and_their_checks_are_read_as_the_service_gave_them() {
    let server = Server::start().await;
    let shell = Shell::using(&server);
    let derive =
        json!({"examples": ["Warm cup."], "fake": {"agent": [{"rules": ["Be brief.", "Be warm."]}]}});
    shell.write("voice.json", server.post("/rules/derive?wait=30", derive).await.expect(200).to_string());
    let fake = json!({"agent": ["Hot tea."], "reviewer": [{"score": 90}]});
    shell.write("fakes.json", json!({"fake": fake}).to_string());

    let flags = ["--rules", "voice.json", "--check", "no_emoji", "--request", "fakes.json", "--json"];
    let report = shell.call(&[&["compare", "Go.", "--loops", "self-refine"], &flags[..]].concat()).await;
    let rules = report.expect(0).json()["variants"]["self-refine"]["rules"].take();
    let rules: Vec<_> = rules.as_array().unwrap().iter().map(|rule| &rule["rule"]).collect();
    assert_eq!(rules, ["no_emoji", "max_chars 20", "Be brief.", "Be warm."]);
}
