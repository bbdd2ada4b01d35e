//! The same runs on every protocol.

use agent_loops::config::providers::Protocol;
use serde_json::{Value, json};

use super::replies::{PROTOCOLS, Said, says};
use super::*;

fn looks_up(signature: &str) -> Said {
    let calls = vec![("lookup".to_owned(), json!({"order": 1234}))];
    Said { calls, signature: Some(signature.to_owned()), ..Said::default() }
}

fn tools() -> Value {
    let parameters = json!({"type": "object", "properties": {"order": {"type": "integer"}}});
    json!([{"name": "lookup", "parameters": parameters, "readOnly": true}, {"name": "ping", "readOnly": true}])
}

async fn resume(service: &Server, run: &Value) -> Value {
    let answers = json!({"answers": [{"id": run["pending"][0]["id"], "output": "It ships tomorrow."}]});
    service.post(&format!("/runs/{}/resume?wait=60", run["id"].as_str().unwrap()), answers).await.expect(200)
}

#[tokio::test]
async fn each_protocol_answers_with_its_key_its_tokens_and_its_price() {
    let vendor = vendor(|request| answer(request, &says("Hello, wörld."))).await;
    let service = service(&vendor).await;
    // 600 fresh and 400 cached tokens in, and 200 out, at each model's list prices.
    for (protocol, header, dollars) in [
        (Protocol::Chat, "authorization", 0.00056),
        (Protocol::Responses, "authorization", 0.00056),
        (Protocol::Anthropic, "x-api-key", 0.00164),
        (Protocol::Gemini, "x-goog-api-key", 0.00276),
    ] {
        for stream in [false, true] {
            let agent = json!({"model": model_of(protocol), "instructions": "Be brief.", "maxTokens": 4000,
                "temperature": 0.5, "reasoningEffort": stream.then_some("low")});
            let earlier = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hi!"}]);
            let run = service
                .run(json!({"task": "Greet.", "agent": agent, "messages": earlier, "stream": stream}))
                .await;

            assert_eq!(run["output"], "Hello, wörld.", "{run}");
            let used = ["inputTokens", "cacheReadTokens", "outputTokens", "reasoningTokens", "cost"]
                .map(|name| &run[name]);
            assert_eq!(json!(used), json!([1000, 400, 200, 50, dollars]));
            let sent = last(&vendor);
            assert_eq!(protocol_of(&sent), protocol);
            assert!(sent.headers[header].to_str().unwrap().ends_with(KEY));
            assert!(["Be brief.", "Hi!", "Greet.", ":4000"].iter().all(|text| sent.contains(text)));
            assert_eq!(sent.body["stream"] == true || sent.path.ends_with("alt=sse"), stream);
        }
    }
    share_requests(&vendor);
}

#[tokio::test]
async fn reasoning_state_goes_back_intact_after_a_restart() {
    let vendor = vendor(|request| match request.contains("It ships tomorrow.") {
        true => answer(request, &says("Tomorrow.")),
        false => answer(request, &looks_up("U2VhbGVk")),
    })
    .await;
    let builder = service_on(&Database::new().await, &vendor);
    let (first, mut waiting) = (builder.start().await, Vec::new());
    for (protocol, stream) in PROTOCOLS.into_iter().flat_map(|protocol| [(protocol, false), (protocol, true)])
    {
        let agent = json!({"model": model_of(protocol), "tools": tools()});
        let run = first.run(json!({"task": "Where is it?", "agent": agent, "stream": stream})).await;
        assert_eq!(run["pending"][0]["arguments"], json!({"order": 1234}), "{run}");
        waiting.push((protocol, run));
    }
    drop(first);

    let second = builder.start().await;
    for (protocol, run) in waiting {
        assert_eq!(resume(&second, &run).await["output"], "Tomorrow.");
        let (sent, wrote) = (last(&vendor).body, looks_up("U2VhbGVk").body(protocol));
        let (resent, original) = match protocol {
            Protocol::Chat => ("/messages/2/reasoning_content", "/choices/0/message/reasoning_content"),
            Protocol::Responses => ("/input/2", "/output/0"),
            Protocol::Anthropic => ("/messages/1/content/0", "/content/0"),
            Protocol::Gemini => ("/contents/1/parts/0", "/candidates/0/content/parts/1"),
        };
        assert_eq!(sent.pointer(resent).unwrap().to_string(), wrote.pointer(original).unwrap().to_string());
    }
    assert_eq!(vendor.count(), 16);
    share_requests(&vendor);
}

#[tokio::test]
async fn a_fallback_takes_over_a_tool_loop_without_the_other_models_reasoning() {
    let vendor = vendor(|request| match request.contains("It ships tomorrow.") {
        false => answer(request, &looks_up("U2VhbGVk")),
        true if request.contains("U2VhbGVk") => error(429, json!({"code": "insufficient_quota"})),
        true => answer(request, &says("Tomorrow.")),
    })
    .await;
    let service = service(&vendor).await;
    for (index, protocol) in PROTOCOLS.into_iter().enumerate() {
        let (model, fallback) = (model_of(protocol), model_of(PROTOCOLS[(index + 1) % 4]));
        let agent = json!({"model": model, "fallbackModels": [fallback], "tools": tools()});
        let run = service.run(json!({"task": "Where?", "agent": agent, "options": {"maxTurns": 2}})).await;
        let run = resume(&service, &run).await;

        assert_eq!(run["output"], "Tomorrow.", "{run}");
        let calls = calls_of(&service, &run).await;
        let models: Vec<_> = calls.iter().filter_map(|call| call["model"].as_str()).collect();
        assert_eq!(models, [model, model, fallback]);
        let sent = last(&vendor);
        assert!(
            sent.contains("1234") && (sent.contains("\"none\"") || sent.contains("\"NONE\"")),
            "{}",
            sent.body
        );
    }
    share_requests(&vendor);
}

#[tokio::test]
async fn attachments_and_schemas_reach_each_protocol() {
    let vendor = vendor(|request| answer(request, &says(r#"{"total": 7}"#))).await;
    let service = service(&vendor).await;
    let (png, pdf) = ("iVBORw0KGgoAAAAN", "JVBERi0xLjQKJeLj");
    let attachments =
        json!([{"mediaType": "image/png", "data": png}, {"mediaType": "application/pdf", "data": pdf}]);
    let schema =
        json!({"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]});
    for protocol in PROTOCOLS {
        let agent = json!({"model": model_of(protocol), "outputSchema": schema});
        let run = service.run(json!({"task": "Add up.", "agent": agent, "attachments": attachments})).await;

        assert_eq!(run["data"], json!({"total": 7}), "{run}");
        let sent = last(&vendor);
        let place = match protocol {
            Protocol::Chat => "/response_format/json_schema/schema",
            Protocol::Responses => "/text/format/schema",
            Protocol::Anthropic => "/output_config/format/schema",
            Protocol::Gemini => "/generationConfig/responseJsonSchema",
        };
        assert_eq!(sent.body.pointer(place).unwrap()["properties"], schema["properties"]);
        assert!(sent.contains(png) && sent.contains(pdf));
        assert!(!json!(calls_of(&service, &run).await).to_string().contains(pdf), "the journal has no copy");
    }
    share_requests(&vendor);

    service.run(json!({"task": "Add up.", "model": "mistral/small", "attachments": attachments})).await;
    let document =
        json!({"type": "document_url", "document_url": format!("data:application/pdf;base64,{pdf}")});
    assert_eq!(last(&vendor).body["messages"][1]["content"][1], document);
}

#[tokio::test]
async fn self_refine_sends_its_temperatures_only_to_models_that_take_them() {
    let review = r#"{"reasoning": "Fine.", "feedback": [], "score": 99}"#;
    let vendor =
        vendor(|request| answer(request, &says(if request.contains("score") { review } else { "Draft" })))
            .await;
    let service = service(&vendor).await;
    for (model, temperatures) in [
        ("openai/gpt-5-mini", json!([null, null])),
        ("anthropic/claude-sonnet-5-5", json!([null, null])),
        ("anthropic/claude-haiku-4-5", json!([0.7, 0.2])),
        ("openai/gpt-4o-mini", json!([0.7, 0.2])),
    ] {
        let (before, options) = (vendor.count(), json!({"rules": "Be short."}));
        let run =
            json!({"task": "Write.", "loop": "self-refine", "agent": {"model": model}, "options": options});
        assert_eq!(service.run(run).await["approved"], true);
        let sent: Value =
            vendor.received()[before..].iter().map(|sent| sent.body["temperature"].clone()).collect();
        assert_eq!(sent, temperatures, "{model}");
    }
    share_requests(&vendor);
}

#[tokio::test]
async fn a_model_that_rejects_a_parameter_is_asked_without_it_from_then_on() {
    let vendor = vendor(|request| {
        let complaint = match () {
            _ if request.contains("temperature") => "Unsupported value: 'temperature' does not support 0.2.",
            _ if request.contains("\"max_tokens") => {
                "'max_tokens' is not supported. Use 'max_completion_tokens'."
            }
            _ if request.contains("stream_options") => "stream_options: Extra inputs are not permitted",
            _ => return answer(request, &says("Hello.")),
        };
        error(400, json!({"message": complaint}))
    })
    .await;
    let service = service(&vendor).await;
    let agent = json!({"model": "xai/next", "temperature": 0.2, "maxTokens": 99});
    for requests in [4, 5] {
        let run = service.run(json!({"task": "Greet.", "agent": agent, "stream": true})).await;
        assert_eq!((&run["output"], vendor.count()), (&json!("Hello."), requests));
    }
    assert_eq!(last(&vendor).body["max_completion_tokens"], 99);
}

#[tokio::test]
async fn anthropic_caches_a_conversation_only_when_another_turn_is_likely() {
    let vendor = vendor(|request| answer(request, &says("Hello."))).await;
    let service = service(&vendor).await;
    for (tools, mark) in [(json!([]), json!(null)), (tools(), json!({"type": "ephemeral"}))] {
        service
            .run(json!({"task": "Greet.", "agent": {"model": model_of(Protocol::Anthropic), "tools": tools}}))
            .await;
        let sent = last(&vendor).body;
        assert_eq!(sent["cache_control"], mark);
        assert_eq!(sent["system"][0]["cache_control"]["type"], "ephemeral");
    }
}

#[tokio::test]
async fn the_file_adds_azure_and_a_wrong_model_is_refused_with_the_remedy() {
    let vendor = vendor(|request| answer(request, &says("Hello."))).await;
    let file = format!(
        "[providers.azure]\nbase_url = '{0}/openai/deployments/bot?api-version=1'\n\
         api_key_env = 'XAI_API_KEY'\napi_key_header = 'api-key'\n\
         [providers.other]\nbase_url = '{0}'\napi_key_env = 'OTHER_KEY'",
        vendor.url
    );
    let service = service_with_file(&vendor, &file).await;
    assert_eq!(service.run(task_for("azure/bot")).await["output"], "Hello.");
    let sent = last(&vendor);
    assert_eq!(sent.path, "/openai/deployments/bot/chat/completions?api-version=1");
    assert!(sent.headers["api-key"] == KEY && !sent.headers.contains_key("authorization"));

    for (model, code, remedy) in [
        ("gpt-5", "invalid_model", "provider/model"),
        ("antropic/x", "unknown_provider", "Did you mean `anthropic`?"),
        ("other/x", "provider_not_configured", "OTHER_KEY"),
    ] {
        let problem = service.post("/runs", task_for(model)).await.expect_problem(422, code);
        assert!(problem["detail"].as_str().unwrap().contains(remedy), "{problem}");
    }
    service.run(task_for("gemini/gemini-x/../../files?a#b")).await;
    assert_eq!(last(&vendor).path, "/v1beta/models/gemini-x%2F..%2F..%2Ffiles%3Fa%23b:generateContent");
}

#[tokio::test]
async fn a_tools_schema_is_fitted_to_the_vendor_and_still_enforced() {
    let calls = vec![("act".to_owned(), json!({"do": "tag"}))];
    let said = Said { calls, ..Said::default() };
    let vendor = vendor(move |request| match request.contains("not valid") {
        true => answer(request, &says("Sorry.")),
        false => answer(request, &said),
    })
    .await;
    let service = service(&vendor).await;
    let tag =
        json!({"properties": {"do": {"const": "tag"}, "tags": {"type": "array"}}, "required": ["tags"]});
    let close = json!({"properties": {"do": {"const": "close"}}});
    let parameters = json!({"oneOf": [{"$ref": "#/$defs/tag"}, close], "$defs": {"tag": tag}});
    for (protocol, place, tags) in [
        (Protocol::Chat, "/tools/0/function/parameters", json!({"type": "array", "items": {}})),
        (Protocol::Responses, "/tools/0/parameters", json!({"type": "array", "items": {}})),
        (Protocol::Anthropic, "/tools/0/input_schema", json!({"type": "array"})),
    ] {
        let agent =
            json!({"model": model_of(protocol), "tools": [{"name": "act", "parameters": parameters}]});
        let run = service.run(json!({"task": "Tag it.", "agent": agent})).await;
        assert_eq!(run["steps"][0]["status"], "failed", "{run}");

        let body = last(&vendor).body;
        let sent = body.pointer(place).unwrap();
        let either = json!({"anyOf": [{"const": "tag"}, {"const": "close"}]});
        assert_eq!(sent["properties"], json!({"do": either, "tags": tags}));
        assert!(sent.get("oneOf").is_none() && sent["description"].as_str().unwrap().contains("oneOf"));
    }
    share_requests(&vendor);
}

#[tokio::test]
async fn a_made_up_name_and_a_long_id_go_back_in_a_form_that_vendors_take() {
    let vendor = vendor(|request| match request.body["model"] == "first" {
        true if request.contains("There is no tool") => error(402, json!({})),
        true => {
            let call =
                json!({"id": "x".repeat(90), "function": {"name": "functions.lookup", "arguments": "{}"}});
            Json(json!({"choices": [{"message": {"tool_calls": [call]}}]})).into_response()
        }
        false => answer(request, &says("Sorry.")),
    })
    .await;
    let service = service(&vendor).await;
    for protocol in PROTOCOLS {
        let agent = json!({"model": "groq/first", "fallbackModels": [model_of(protocol)], "tools": tools()});
        let run = service.run(json!({"task": "Where?", "agent": agent, "options": {"maxTurns": 2}})).await;
        assert_eq!(run["output"], "Sorry.", "{run}");

        let sent = last(&vendor);
        assert!(sent.contains(r#""name":"unknown_tool""#) && !sent.contains(r#""functions.lookup""#));
        assert!(protocol == Protocol::Anthropic || !sent.contains(&"x".repeat(65)));
        if protocol == Protocol::Gemini {
            // The order to answer has a turn of its own, after the function's response.
            let turns = sent.body["contents"].as_array().unwrap();
            assert!(turns[2]["parts"][1].is_null() && turns[3]["parts"][0]["text"].is_string());
        }
    }
    share_requests(&vendor);
}
