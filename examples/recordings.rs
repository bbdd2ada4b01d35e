//! Decodes replies recorded from real providers, and compares each with what it should give.
//!
//!     cargo run --example recordings -- FOLDER
//!
//! Each JSON file in the folder has `protocol`, `status`, `content_type`, `body` and `expect`.

use std::path::Path;

use agent_loops::config::providers::Protocol;
use agent_loops::domain::Finish;
use agent_loops::providers::Fault;
use agent_loops::providers::wire::{Decoded, decode};
use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Recording {
    protocol: String,
    status: u16,
    content_type: String,
    body: String,
    expect: Value,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = std::env::args().nth(1).context("name the folder of recordings")?;
    let (mut read, mut wrong) = (0, 0);
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            read += 1;
            if let Err(error) = check(&path).await {
                wrong += 1;
                println!("{}: {error:#}", path.display());
            }
        }
    }
    println!("{} of {read} recordings decode as expected", read - wrong);
    ensure!(read > 0 && wrong == 0, "not every recording passed");
    Ok(())
}

async fn check(path: &Path) -> Result<()> {
    let mut recording: Recording = serde_json::from_slice(&std::fs::read(path)?)?;
    let protocol = match recording.protocol.as_str() {
        "openai-chat" => Protocol::Chat,
        "openai-responses" => Protocol::Responses,
        "anthropic" => Protocol::Anthropic,
        "gemini" => Protocol::Gemini,
        other => bail!("unknown protocol `{other}`"),
    };
    // The service makes no difference within either pair.
    for (field, fine, coarse) in
        [("finish", "content_filter", "refusal"), ("error", "not_found", "invalid_request")]
    {
        if recording.expect[field] == fine {
            recording.expect[field] = coarse.into();
        }
    }
    let headers = [(http::header::CONTENT_TYPE, recording.content_type.parse()?)].into_iter().collect();
    for chunk_size in [usize::MAX, 7, 1] {
        let chunks =
            recording.body.as_bytes().chunks(chunk_size).map(|chunk| Ok(Bytes::copy_from_slice(chunk)));
        let decoded =
            decode(protocol, recording.status, &headers, futures_util::stream::iter(chunks), None).await;
        let found = summary(decoded);
        ensure!(found == recording.expect, "expected {}, found {found}", recording.expect);
    }
    Ok(())
}

fn summary(decoded: Decoded) -> Value {
    let reply = match decoded.reply {
        Ok(reply) => reply,
        Err(failure) => {
            return json!({"error": match failure.fault {
                Fault::Rejected => "invalid_request",
                Fault::RateLimited => "rate_limit",
                other => other.label(),
            }});
        }
    };
    let calls =
        reply.message.tool_calls.iter().map(|call| json!({"name": call.name, "arguments": call.arguments}));
    json!({
        // A refused turn holds the reason, which is no answer.
        "text": if reply.finish == Finish::Refused { "" } else { &reply.message.content },
        "tool_calls": calls.collect::<Value>(),
        "input_tokens": decoded.usage.map(|usage| usage.input_tokens),
        "output_tokens": decoded.usage.map(|usage| usage.output_tokens),
        "finish": match reply.finish {
            Finish::Complete if reply.message.tool_calls.is_empty() => "stop",
            Finish::Complete => "tool_calls",
            Finish::Truncated => "length",
            Finish::Refused => "refusal",
        },
    })
}
