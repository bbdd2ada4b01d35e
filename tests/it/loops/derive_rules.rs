use serde_json::json;

use super::faked;
use crate::support::Server;

const EXAMPLES: [&str; 2] = [
    "We cut our build from nine minutes to two.\n\nHere is the one line that did it!",
    "Nobody reads your changelog.\n\nWrite it anyway, and keep each entry short. #writing",
];

#[tokio::test]
async fn derived_checks_pass_on_the_examples_and_no_rule_quotes_them() {
    let server = Server::start().await;
    let rules = json!(["Open with a blunt claim.", "Say: we cut our build from nine minutes."]);
    let request = json!({"examples": EXAMPLES, "fake": {"agent": [{"rules": rules}]}});
    let derived = server.post("/rules/derive?wait=60", request).await.expect(200)["data"].clone();
    assert_eq!(derived["rules"], json!(["Open with a blunt claim."]));

    let request =
        json!({"checks": derived["checks"], "options": {"rules": derived["rules"], "review": false}});
    let off_style = [
        "No.\n\nNo.",
        &EXAMPLES[0].repeat(2),
        &EXAMPLES[0].replace('\n', ""),
        &EXAMPLES[0].replace('!', "🚀"),
    ];
    for example in EXAMPLES {
        let fake = json!({"agent": ([&off_style[..], &[example]].concat())});
        let run = server.run(faked("self-refine", fake, request.clone())).await;
        assert_eq!((&run["output"], &run["approved"]), (&json!(example), &json!(true)));
    }
}

#[tokio::test]
async fn there_must_be_examples_and_not_too_many() {
    let server = Server::start().await;
    for examples in [json!([]), json!([" "]), json!(vec!["A post."; 51])] {
        server
            .post("/rules/derive", json!({"examples": examples}))
            .await
            .expect_problem(422, "invalid_field");
    }
}
