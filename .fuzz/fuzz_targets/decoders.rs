//! Any bytes, to every decoder, as a stream, a body and an error: no panic, and the same
//! result wherever the network splits them.

#![no_main]

use agent_loops::config::providers::Protocol;
use agent_loops::providers::wire::{self, Decoded};
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::{HeaderMap, HeaderValue, header::CONTENT_TYPE};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for protocol in [Protocol::Chat, Protocol::Responses, Protocol::Anthropic, Protocol::Gemini] {
        let whole = decode(protocol, 200, "text/event-stream", data, usize::MAX);
        assert_eq!(whole, decode(protocol, 200, "text/event-stream", data, 1 + data.len() % 23));
        decode(protocol, 200, "application/json", data, usize::MAX);
    }
    assert!(decode(Protocol::Chat, 429, "application/json", data, usize::MAX).reply.is_err());
});

fn decode(protocol: Protocol, status: u16, kind: &'static str, data: &[u8], chunk_size: usize) -> Decoded {
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(kind))]);
    let chunks = stream::iter(data.chunks(chunk_size).map(|chunk| Ok(Bytes::copy_from_slice(chunk))));
    let decoded = wire::decode(protocol, status, &headers, chunks, None).now_or_never();
    let mut decoded = decoded.expect("nothing is waited for");
    if let Some(usage) = decoded.usage {
        assert!(usage.cache_read_tokens + usage.cache_write_tokens <= usage.input_tokens);
    }
    // Missing ids are made up at random.
    for call in decoded.reply.iter_mut().flat_map(|reply| &mut reply.message.tool_calls) {
        assert!(!std::mem::take(&mut call.id).is_empty());
    }
    decoded
}
