//! `outputSchema`: fitted, validated and repaired.

use super::replies::says;
use super::*;

fn person() -> Value {
    let properties = json!({"nickname": {"type": "string"}, "age": {"type": "integer", "minimum": 0}});
    json!({"type": "object", "properties": properties, "required": ["age"]})
}

fn asking(model: &str, schema: Value) -> Value {
    json!({"task": "Who?", "agent": {"model": model, "outputSchema": schema}})
}

async fn saying(replies: &'static [&'static str]) -> Mock {
    vendor(|request| answer(request, &says(replies[request.index.min(replies.len() - 1)]))).await
}

fn prompt_has_schema(request: &Received) -> bool {
    request.body["messages"][0]["content"].as_str().unwrap().contains("\"nickname\"")
}

#[tokio::test]
async fn a_fence_or_a_strict_modes_null_needs_no_second_call() {
    let vendor = saying(&[r#"{"nickname": null, "age": 3}"#, "Here:\n```json\n{\"age\": 3}\n```"]).await;
    let service = service(&vendor).await;
    for requests in [1, 2] {
        let run = service.run(asking("openai/gpt-5-mini", person())).await;
        assert_eq!((&run["data"], &run["output"]), (&json!({"age": 3}), &json!(r#"{"age":3}"#)));
        assert_eq!(vendor.count(), requests);
    }
    assert_eq!(last(&vendor).body["text"]["format"]["schema"]["required"], json!(["nickname", "age"]));
}

#[tokio::test]
async fn an_unfit_reply_goes_back_with_its_fault() {
    let vendor = saying(&[r#"{"age": -1}"#, r#"{"age": 1}"#]).await;
    let run = service(&vendor).await.run(asking("anthropic/claude-haiku-4-5", person())).await;
    assert_eq!((&run["data"], &run["outputTokens"]), (&json!({"age": 1}), &json!(400)));
    assert!(last(&vendor).contains("at /age"));
}

#[tokio::test]
async fn repairs_end_and_keep_the_raw_text_and_show_the_schema_to_a_server_that_ignored_it() {
    let vendor = saying(&["About three, I think."]).await;
    let run = service(&vendor).await.run(asking("xai/grok-4.3", person())).await;
    assert_eq!((&run["status"], &run["error"]["code"]), (&json!("failed"), &json!("invalid_output")));
    assert_eq!(run["steps"][0]["content"], "About three, I think.");
    assert_eq!(vendor.received().iter().map(prompt_has_schema).collect::<Vec<_>>(), [false, true, true]);
}

#[tokio::test]
async fn a_list_travels_in_an_object_and_comes_back_a_list() {
    let vendor = saying(&[r#"{"value": ["a", "b"]}"#]).await;
    let service = service(&vendor).await;
    for protocol in replies::PROTOCOLS {
        let run = service
            .run(asking(model_of(protocol), json!({"type": "array", "items": {"type": "string"}})))
            .await;
        assert_eq!((&run["data"], &run["output"]), (&json!(["a", "b"]), &json!(r#"["a","b"]"#)));
        assert!(last(&vendor).contains(r#"{"value":{"type":"array""#));
    }
}

#[tokio::test]
async fn a_server_that_takes_less_gets_the_schema_in_the_prompt() {
    let vendor =
        vendor(|request| match request.body["model"] == "plain" && request.contains("response_format") {
            true => error(400, json!({"message": "This response_format is unavailable"})),
            false => answer(request, &says(r#"{"age": 3}"#)),
        })
        .await;
    let service = service(&vendor).await;
    for (model, tools, format) in [
        ("deepseek/deepseek-flash", json!([]), json!("json_object")),
        ("ollama/qwen3", json!([]), json!("json_schema")),
        ("mistral/plain", json!([]), json!(null)),
        // An enforced schema would keep this model from calling its tool.
        ("ollama/qwen3", json!([{"name": "lookup"}]), json!(null)),
    ] {
        let mut request = asking(model, person());
        request["agent"]["tools"] = tools;
        assert_eq!(service.run(request).await["data"], json!({"age": 3}));
        assert_eq!(last(&vendor).body["response_format"]["type"], format, "{model}");
        assert!(prompt_has_schema(&last(&vendor)));
    }
}
