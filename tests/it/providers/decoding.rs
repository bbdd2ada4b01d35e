//! The decoders alone: properties of streams, and the odd replies of compatible servers.

use std::sync::Mutex;

use agent_loops::config::providers::Protocol;
use agent_loops::domain::{Delta, Finish, Message, Usage};
use agent_loops::providers::Fault;
use agent_loops::providers::wire::{self, Decoded};
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::replies::{PROTOCOLS, Said, event_stream};

const STREAM: &str = "text/event-stream; charset=utf-8";

/// The reply, and the text that a listener is left with.
fn decode(protocol: Protocol, kind: &str, chunks: impl Iterator<Item = Bytes>) -> (Decoded, String) {
    let shown = Mutex::new(String::new());
    let on_delta = |delta: Delta<'_>| match delta {
        Delta::Text(text) => shown.lock().unwrap().push_str(text),
        Delta::Restart => shown.lock().unwrap().clear(),
    };
    let headers = [(http::header::CONTENT_TYPE, kind.parse().unwrap())].into_iter().collect();
    let decoded = wire::decode(protocol, 200, &headers, stream::iter(chunks.map(Ok)), Some(&on_delta));
    (decoded.now_or_never().unwrap(), shown.into_inner().unwrap())
}

fn in_chunks(bytes: &[u8], size: usize) -> impl Iterator<Item = Bytes> {
    bytes.chunks(size).map(Bytes::copy_from_slice)
}

fn streamed(protocol: Protocol, events: Value) -> (Decoded, String) {
    let events: Vec<String> = events.as_array().unwrap().iter().map(Value::to_string).collect();
    decode(protocol, STREAM, in_chunks((event_stream(&events) + "data: [DONE]\n\n").as_bytes(), 64))
}

fn chat_stream(deltas: impl IntoIterator<Item = Value>) -> (Message, String) {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let end = json!({"choices": [{"finish_reason": "stop"}]});
    let (decoded, shown) = streamed(Protocol::Chat, chunks.chain([end]).collect());
    (decoded.reply.unwrap().message, shown)
}

fn calls_of(message: &Message) -> Vec<(String, Value)> {
    message.tool_calls.iter().map(|call| (call.name.clone(), call.arguments.clone())).collect()
}

fn any_turn() -> impl Strategy<Value = Said> {
    let text = |most| prop::collection::vec(any::<char>(), 0..most).prop_map(String::from_iter);
    let call = ("[a-z]{1,8}", text(12)).prop_map(|(name, word)| (name, json!({"word": word})));
    (text(40), prop::collection::vec(call, 0..3), prop::option::of("[A-Za-z0-9]{8}"), any::<bool>())
        .prop_map(|(text, calls, signature, cut_off)| Said { text, calls, signature, cut_off })
}

/// Every place in a JSON value, as a pointer.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(name, member)| pointers(member, format!("{at}/{name}"), found))
        }
        Value::Array(items) => {
            (0..items.len()).for_each(|index| pointers(&items[index], format!("{at}/{index}"), found))
        }
        _ => {}
    }
    found.push(at);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_stream_gives_what_the_whole_body_does_however_it_is_framed(
        protocol in select(&PROTOCOLS[..]), said in any_turn(), piece in 1..9usize, chunk in 1..200usize,
        newline in select(&["\n", "\r\n"][..]), filler in select(&["", ": ping\n\n", "event: x\ndata: {\"type\":\"x\"}\n\n"][..]),
    ) {
        let wire: String = said.events(protocol, piece).iter().map(|event| format!("{filler}data: {event}\n\n")).collect();
        let from_stream = decode(protocol, STREAM, in_chunks(wire.replace('\n', newline).as_bytes(), chunk));
        let body = said.body(protocol).to_string();
        let from_body = decode(protocol, "application/json", in_chunks(body.as_bytes(), chunk));
        let usage = Usage {
            input_tokens: 1000, output_tokens: 200, cache_read_tokens: 400, cache_write_tokens: 0, reasoning_tokens: 50,
        };
        let mut natives = Vec::new();
        for (decoded, shown) in [from_stream, from_body] {
            prop_assert_eq!(decoded.usage, Some(usage));
            let reply = decoded.reply.unwrap();
            prop_assert_eq!(reply.finish, if said.cut_off { Finish::Truncated } else { Finish::Complete });
            prop_assert_eq!((&reply.message.content, &shown), (&said.text, &said.text));
            prop_assert_eq!(&calls_of(&reply.message), &said.calls);
            prop_assert!(said.signature.is_some() || reply.message.native.is_none());
            natives.push(reply.message.native);
        }
        prop_assert_eq!(&natives[0], &natives[1]);
    }

    #[test]
    fn a_stream_that_stops_early_is_never_an_answer(
        protocol in select(&PROTOCOLS[..]), said in any_turn(), end in any::<Index>(),
    ) {
        let wire = event_stream(&said.events(protocol, 5));
        let (decoded, shown) = decode(protocol, STREAM, in_chunks(&wire.as_bytes()[..end.index(wire.len())], 50));
        prop_assert_eq!(decoded.reply.unwrap_err().fault, Fault::Unavailable);
        prop_assert_eq!(shown, "");
    }

    #[test]
    fn a_value_of_the_wrong_kind_anywhere_breaks_no_promise(
        protocol in select(&PROTOCOLS[..]), said in any_turn(), event in any::<Index>(), place in any::<Index>(),
        junk in select(vec![json!(null), json!(u64::MAX), json!(-1), json!(""), json!([1]), json!({}), json!(true)]),
    ) {
        let mut events = said.events(protocol, 20);
        let damaged = event.get_mut(&mut events);
        let (mut value, mut places) = (damaged.parse::<Value>().unwrap(), Vec::new());
        pointers(&value, String::new(), &mut places);
        *value.pointer_mut(place.get::<String>(&places)).unwrap() = junk;
        *damaged = value.to_string();
        let (decoded, _) = decode(protocol, STREAM, in_chunks(event_stream(&events).as_bytes(), 100));
        let usage = decoded.usage.unwrap_or_default();
        prop_assert!(usage.cache_read_tokens + usage.cache_write_tokens <= usage.input_tokens);
        prop_assert!(decoded.reply.iter().flat_map(|reply| &reply.message.tool_calls).all(|call| !call.id.is_empty()));
    }
}

#[test]
fn a_reply_without_end_is_refused_whatever_it_repeats() {
    let text = json!({"choices": [{"delta": {"content": "x".repeat(65_000)}}]});
    let thought = json!({"choices": [{"delta": {"reasoning": "x".repeat(1_000_000)}}]});
    for (kind, repeated) in [
        ("application/json", " ".repeat(65_000)),
        (STREAM, format!("data: {}", "x".repeat(65_000))),
        (STREAM, format!(": {}\n\n", "x".repeat(65_000))),
        (STREAM, format!("data: {text}\n\n")),
        (STREAM, format!("data: {thought}\n\n")),
    ] {
        let (decoded, _) = decode(Protocol::Chat, kind, std::iter::repeat(repeated.into()));
        assert_eq!(decoded.reply.unwrap_err().fault, Fault::Oversized);
    }
}

#[test]
fn a_think_block_is_neither_shown_nor_kept_wherever_it_is_split() {
    for (text, answer) in
        [("\n<think>é, <b></think>\n\nA <think> tag", "A <think> tag"), ("<thing>", "<thing>")]
    {
        for size in 1..12 {
            let characters: Vec<char> = text.chars().collect();
            let (message, shown) = chat_stream(
                characters.chunks(size).map(|piece| json!({"content": String::from_iter(piece)})),
            );
            assert_eq!((message.content.as_str(), shown.as_str()), (answer, answer));
        }
    }
}

#[test]
fn tool_calls_stay_apart_when_a_server_misnumbers_them() {
    let expected = [("a".to_owned(), json!({"n": 1})), ("b".to_owned(), json!({}))];
    for (index, first, second) in [(json!(0), "x", "y"), (json!(null), "x", "y"), (json!(null), "", "")] {
        let (message, _) = chat_stream([
            json!({"tool_calls": [{"index": index, "id": first, "function": {"name": "a", "arguments": "{\"n\""}}]}),
            json!({"tool_calls": [{"index": index, "function": {"arguments": ":1}"}}]}),
            json!({"tool_calls": [{"index": index, "id": second, "function": {"name": "b", "arguments": "null"}}]}),
        ]);
        assert_eq!(calls_of(&message), expected);
        assert_ne!(message.tool_calls[0].id, message.tool_calls[1].id);
    }
}

#[test]
fn openrouters_reasoning_is_joined_for_sending_back_and_mistrals_is_no_answer() {
    let (message, _) = chat_stream([
        json!({"reasoning": "a", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "a"}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "b", "signature": "s"}]}),
        json!({"content": [{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "Yes"}]}),
        json!({"tool_calls": [{"index": 0, "id": "x", "function": {"name": "a"}}]}),
    ]);
    assert_eq!(message.content, "Yes");
    let joined = json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]);
    assert_eq!(message.native.unwrap().items["message"], json!({"reasoning_details": joined}));
}

#[test]
fn commentary_is_not_the_answer() {
    let message = |phase, text| json!({"type": "message", "phase": phase, "content": [{"text": text}]});
    let output = [message("commentary", "Let me see. "), message("final_answer", "42")];
    let (decoded, _) = streamed(
        Protocol::Responses,
        json!([{"type": "response.completed", "response": {"output": output}}]),
    );
    assert_eq!(decoded.reply.unwrap().message.content, "42");
}

#[test]
fn an_error_or_an_odd_ending_inside_a_stream_is_named() {
    let anthropic_stop = |reason| json!([{"type": "message_delta", "delta": {"stop_reason": reason}}, {"type": "message_stop"}]);
    let failed = json!({"error": {"code": "rate_limit_exceeded"}});
    for (protocol, events, fault) in [
        (Protocol::Chat, json!([{"choices": [{"finish_reason": "abort"}]}]), Fault::BadGeneration),
        (Protocol::Chat, json!([{"error": "out of memory"}]), Fault::Unavailable),
        (Protocol::Responses, json!([{"type": "error", "code": "insufficient_quota"}]), Fault::Quota),
        (Protocol::Responses, json!([{"type": "response.failed", "response": failed}]), Fault::RateLimited),
        (
            Protocol::Anthropic,
            json!([{"type": "error", "error": {"type": "overloaded_error"}}]),
            Fault::Unavailable,
        ),
        (Protocol::Anthropic, anthropic_stop("schema_enforcement_failed"), Fault::BadGeneration),
        (Protocol::Gemini, json!([{"error": {"code": 429}}]), Fault::RateLimited),
        (
            Protocol::Gemini,
            json!([{"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}]),
            Fault::BadGeneration,
        ),
    ] {
        assert_eq!(streamed(protocol, events.clone()).0.reply.unwrap_err().fault, fault, "{events}");
    }
    assert_eq!(
        streamed(Protocol::Anthropic, anthropic_stop("refusal")).0.reply.unwrap().finish,
        Finish::Refused
    );
}
