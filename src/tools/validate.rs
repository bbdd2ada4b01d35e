//! What an agent's tools must be like before a run is accepted.

use std::collections::HashSet;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::domain::schema::{Schema, restore_empty_objects};
use crate::domain::{Agent, Headers, Invalid, McpServer, REDACTED, Tool, json};
use crate::outbound::Outbound;

pub const MAX_TOOLS: usize = 128;
const MAX_MCP_SERVERS: usize = 16;
const MAX_NAME_BYTES: usize = 64;
const MAX_SCHEMA_BYTES: usize = 128 << 10;
const MAX_HEADERS: usize = 32;
const MAX_HEADER_BYTES: usize = 8 << 10;
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// Headers that frame, address or sign a request, which the service sets itself.
const RESERVED_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "idempotency-key",
    "transfer-encoding",
    "upgrade",
    "webhook-id",
    "webhook-signature",
    "webhook-timestamp",
];

/// Paths are relative to the agent, such as `tools[0].name`.
pub fn validate(agent: &Agent, outbound: &Outbound) -> Result<(), Invalid> {
    at_most("tools", agent.tools.len(), MAX_TOOLS, "tools")?;
    at_most("mcpServers", agent.mcp_servers.len(), MAX_MCP_SERVERS, "MCP servers")?;
    let mut names = HashSet::new();
    for (index, tool) in agent.tools.iter().enumerate() {
        validate_tool(tool, outbound).map_err(|invalid| invalid.under(&format!("tools[{index}]")))?;
        if !names.insert(&tool.name) {
            let detail = format!("Two tools are named `{}`. Give each its own name.", tool.name);
            return Err(Invalid::field(format!("tools[{index}].name"), detail));
        }
    }
    for (index, server) in agent.mcp_servers.iter().enumerate() {
        validate_server(server, outbound)
            .map_err(|invalid| invalid.under(&format!("mcpServers[{index}]")))?;
    }
    Ok(())
}

pub fn validate_tool(tool: &Tool, outbound: &Outbound) -> Result<(), Invalid> {
    if !(1..=MAX_NAME_BYTES).contains(&tool.name.len()) || !tool.name.chars().all(is_name_char) {
        let detail = format!(
            "`{}` cannot name a tool. Use 1 to {MAX_NAME_BYTES} letters, digits, `_` and `-`.",
            json::shorten(&tool.name, 80)
        );
        return Err(Invalid::field("name", detail));
    }
    if let Some(parameters) = &tool.parameters {
        validate_parameters(parameters)?;
    }
    match &tool.url {
        Some(url) => outbound.check_url(url).map_err(|invalid| invalid.under("url"))?,
        None if tool.headers.is_empty() => {}
        None => {
            return Err(Invalid::field("headers", "Headers are sent to the tool's `url`, and it has none."));
        }
    }
    header_map(&tool.headers)?;
    validate_timeout(tool.timeout_seconds)
}

fn validate_server(server: &McpServer, outbound: &Outbound) -> Result<(), Invalid> {
    outbound.check_url(&server.url).map_err(|invalid| invalid.under("url"))?;
    header_map(&server.headers)?;
    at_most("allow", server.allow.as_ref().map_or(0, Vec::len), MAX_TOOLS, "tools")?;
    at_most("requiresApproval", server.requires_approval.len(), MAX_TOOLS, "tools")?;
    validate_timeout(server.timeout_seconds)
}

/// The characters that every provider accepts in a tool's name.
pub fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

fn validate_parameters(parameters: &Value) -> Result<(), Invalid> {
    at_most("parameters", json::to_string(parameters).len(), MAX_SCHEMA_BYTES, "bytes of schema")?;
    let mut schema = parameters.clone();
    restore_empty_objects(&mut schema);
    if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") {
        let detail = r#"A tool's arguments are an object: write {"type": "object", "properties": {…}}."#;
        return Err(Invalid::field("parameters", detail));
    }
    Schema::compile(schema)
        .map(drop)
        .map_err(|fault| Invalid::field("parameters", format!("This is not a valid JSON Schema: {fault}.")))
}

fn validate_timeout(seconds: Option<f64>) -> Result<(), Invalid> {
    if seconds.is_some_and(|seconds| !(seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS)) {
        let detail = format!("A timeout is more than 0 and at most {MAX_TIMEOUT_SECONDS} seconds.");
        return Err(Invalid::field("timeoutSeconds", detail));
    }
    Ok(())
}

/// No error quotes a header's value, which may be a secret.
pub fn header_map(headers: &Headers) -> Result<HeaderMap, Invalid> {
    at_most("headers", headers.len(), MAX_HEADERS, "headers")?;
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let path = format!("headers.{}", json::shorten(name, 80));
        let invalid = |detail| Invalid::field(&path, detail);
        let name = HeaderName::try_from(name).map_err(|_| invalid("This is not a valid header name."))?;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(invalid("The service sets this header itself. Leave it out."));
        }
        if value == REDACTED {
            return Err(invalid("This is the placeholder that the API shows. Send the header's real value."));
        }
        at_most(&path, value.len(), MAX_HEADER_BYTES, "bytes")?;
        let mut value = HeaderValue::try_from(value)
            .map_err(|_| invalid("A header's value cannot hold line breaks or control characters."))?;
        value.set_sensitive(true);
        map.insert(name, value);
    }
    Ok(map)
}

fn at_most(path: &str, count: usize, limit: usize, what: &str) -> Result<(), Invalid> {
    if count > limit {
        return Err(Invalid::field(path, format!("There are {count} {what}; the limit is {limit}.")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fault(agent: Value) -> Option<String> {
        validate(&json::decode(agent).unwrap(), &Outbound::new(&[]).unwrap())
            .err()
            .map(|invalid| invalid.path)
    }

    #[test]
    fn a_bad_tool_is_refused_by_its_field() {
        let url = "https://shop.example/tool";
        for (tool, path) in [
            (json!({"name": "look up"}), "name"),
            (json!({"name": "first"}), "name"),
            (json!({"name": "t", "parameters": {"type": "string"}}), "parameters"),
            (json!({"name": "t", "parameters": {"required": "id"}}), "parameters"),
            (json!({"name": "t", "url": "http://10.0.0.1/"}), "url"),
            (json!({"name": "t", "timeoutSeconds": 0}), "timeoutSeconds"),
            (json!({"name": "t", "headers": {"X-Key": "k"}}), "headers"),
            (json!({"name": "t", "url": url, "headers": {"Host": "other"}}), "headers.Host"),
            (json!({"name": "t", "url": url, "headers": {"X-Key": "a\r\nb"}}), "headers.X-Key"),
            (json!({"name": "t", "url": url, "headers": {"X-Key": REDACTED}}), "headers.X-Key"),
        ] {
            assert_eq!(fault(json!({"tools": [{"name": "first"}, tool]})), Some(format!("tools[1].{path}")));
        }
        assert_eq!(fault(json!({"mcpServers": [{"url": "http://10.0.0.1/"}]})).unwrap(), "mcpServers[0].url");
        assert_eq!(fault(json!({"tools": vec![json!({"name": "t"}); MAX_TOOLS + 1]})).unwrap(), "tools");
    }

    #[test]
    fn phps_empty_lists_stand_for_objects() {
        let tools = json!([
            {"name": "a", "parameters": [], "headers": []},
            {"name": "b", "parameters": {"type": "object", "properties": []}},
        ]);
        assert_eq!(fault(json!({ "tools": tools })), None);
    }
}
