//! Tools on an MCP server, over streamable HTTP. A run may change workers between two calls, so
//! each call has a session of its own.

use std::error::Error;

use rmcp::model::{
    self, CallToolRequestParams, CallToolResult, ContentBlock, ProtocolVersion, ResourceContents,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::{RoleClient, ServiceError};
use serde_json::Value;

use super::resend::{Miss, until_answered, with_resends};
use super::validate::{MAX_TOOLS, header_map, is_name_char, validate_tool};
use super::{Invocation, MAX_REPLY_BYTES, ToolCaller, timeout};
use crate::domain::{ErrorCode, Invalid, McpServer, RunError, Tool, ToolResponse, json};
use crate::outbound::SendError;

type Session = RunningService<RoleClient, ()>;

const MAX_LIST_PAGES: usize = 20;
/// Stands for each character that MCP allows in a name and providers do not, such as a dot.
const NAME_FILLER: &str = "__";

impl ToolCaller {
    /// The server's tools that the agent may use.
    pub async fn list_mcp(&self, server: &McpServer) -> Result<Vec<Tool>, RunError> {
        let unavailable = |cause: &str| {
            let message = format!("The MCP server at {} cannot be used: {cause}", server.url.authority());
            RunError::new(ErrorCode::ToolUnavailable, message)
        };
        let listed = with_resends(true, || async { list(server, &self.connect(server).await?).await })
            .await
            .map_err(|miss| unavailable(&miss.shown(&server.headers)))?;
        // A misspelt `requiresApproval` would leave the tool that was meant without its gate.
        let names = || listed.iter().map(|tool| tool.name.as_ref());
        let mut named = server.allow.iter().flatten().chain(&server.requires_approval);
        if let Some(unknown) = named.find(|name| !names().any(|listed| listed == *name)) {
            return Err(unavailable(&Invalid::unknown_name("", "", "tool", unknown, names()).detail));
        }
        let is_allowed =
            |name: &str| server.allow.as_ref().is_none_or(|allow| allow.iter().any(|n| n == name));
        let tools: Vec<Tool> =
            listed.iter().filter(|tool| is_allowed(&tool.name)).map(|tool| offered(server, tool)).collect();
        if tools.len() > MAX_TOOLS {
            return Err(unavailable(&format!("it has over {MAX_TOOLS} tools. Choose some with `allow`.")));
        }
        for tool in &tools {
            validate_tool(tool, &self.outbound).map_err(|invalid| {
                let name = json::shorten(&tool.name, 80);
                unavailable(&format!("its tool `{name}` is unfit. {invalid} Leave it out with `allow`."))
            })?;
        }
        Ok(tools)
    }

    pub async fn call_mcp(&self, server: &McpServer, tool: &Tool, call: Invocation<'_>) -> ToolResponse {
        until_answered(tool, &server.headers, || async {
            let session = self.connect(server).await?;
            let mut request = CallToolRequestParams::new(name_on_server(server, &session, tool).await?);
            request.arguments = call.arguments.as_object().cloned();
            match within_timeout(server, session.peer().call_tool(request)).await.map_err(Miss::Uncertain)? {
                Ok(result) => Ok(read_result(result)),
                Err(error) => Err(miss(&error)),
            }
        })
        .await
    }

    async fn connect(&self, server: &McpServer) -> Result<Session, Miss> {
        let client = self.outbound.client_for(&server.url)?.clone();
        let headers = header_map(&server.headers).map_err(|invalid| Miss::Refused(invalid.detail))?;
        let mut config = StreamableHttpClientTransportConfig::with_uri(server.url.as_str());
        config.custom_headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        config.max_sse_event_size = MAX_REPLY_BYTES;
        config.max_json_response_size = MAX_REPLY_BYTES;
        // It would send a call again without asking whether that is safe.
        config.reinit_on_expired_session = false;
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: None,
        };
        let opening =
            ().serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), lifecycle);
        let opened = within_timeout(server, Box::pin(opening)).await.map_err(Miss::NotSent)?;
        opened.map_err(|error| Miss::NotSent(handshake_fault(&error)))
    }
}

async fn within_timeout<T>(server: &McpServer, work: impl Future<Output = T>) -> Result<T, String> {
    let limit = timeout(server.timeout_seconds);
    tokio::time::timeout(limit, work).await.map_err(|_| SendError::timed_out(limit).to_string())
}

async fn list(server: &McpServer, session: &Session) -> Result<Vec<model::Tool>, Miss> {
    let listing = session.peer().list_all_tools_with_max_pages(MAX_LIST_PAGES);
    let listed = within_timeout(server, listing).await.map_err(Miss::NotSent)?;
    Ok(listed.map_err(|error| Miss::NotSent(miss(&error).cause().to_owned()))?.items)
}

fn offered(server: &McpServer, tool: &model::Tool) -> Tool {
    let hints = tool.annotations.clone().unwrap_or_default();
    Tool {
        name: offered_name(&tool.name),
        description: tool.description.as_deref().unwrap_or_default().to_owned(),
        parameters: Some(Value::Object((*tool.input_schema).clone())),
        read_only: hints.read_only_hint.unwrap_or(false),
        idempotent: hints.idempotent_hint.unwrap_or(false),
        requires_approval: server.requires_approval.iter().any(|name| *name == tool.name),
        timeout_seconds: server.timeout_seconds,
        ..Tool::default()
    }
}

fn offered_name(name: &str) -> String {
    name.replace(|character| !is_name_char(character), NAME_FILLER)
}

async fn name_on_server(server: &McpServer, session: &Session, tool: &Tool) -> Result<String, Miss> {
    if !tool.name.contains(NAME_FILLER) {
        return Ok(tool.name.clone());
    }
    let names = match &server.allow {
        Some(allowed) => allowed.clone(),
        None => list(server, session).await?.into_iter().map(|listed| listed.name.into_owned()).collect(),
    };
    let name = names.into_iter().find(|name| offered_name(name) == tool.name);
    name.ok_or_else(|| Miss::Refused("the server no longer has this tool".into()))
}

fn read_result(result: CallToolResult) -> ToolResponse {
    let text = result.content.iter().map(block_text).collect::<Vec<_>>().join("\n");
    match result.structured_content {
        _ if result.is_error == Some(true) => ToolResponse::Error(text),
        // The text is usually the same data indented, which costs more tokens.
        Some(data)
            if text.is_empty() || serde_json::from_str::<Value>(&text).is_ok_and(|same| same == data) =>
        {
            ToolResponse::Output(data)
        }
        _ => ToolResponse::Output(text.into()),
    }
}

fn block_text(block: &ContentBlock) -> &str {
    const NOT_TEXT: &str = "[content that is not text was left out]";
    match block {
        ContentBlock::Text(block) => &block.text,
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => NOT_TEXT,
        },
        _ => NOT_TEXT,
    }
}

fn miss(error: &ServiceError) -> Miss {
    use model::ErrorCode as Code;
    const BEFORE_ACTING: [Code; 4] =
        [Code::PARSE_ERROR, Code::INVALID_REQUEST, Code::METHOD_NOT_FOUND, Code::INVALID_PARAMS];
    match error {
        ServiceError::McpError(error) if BEFORE_ACTING.contains(&error.code) => {
            Miss::Refused(error.to_string())
        }
        ServiceError::TransportSend(error) => transport_miss(&*error.error),
        other => Miss::Uncertain(other.to_string()),
    }
}

fn transport_miss(error: &(dyn Error + 'static)) -> Miss {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
        Some(StreamableHttpError::Client(error)) => SendError::from(error).into(),
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            Miss::Refused("the server did not accept the credentials in `headers`".into())
        }
        _ => Miss::Uncertain(error.to_string()),
    }
}

fn handshake_fault(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_fault(fallback),
        ClientInitializeError::TransportError { error, .. } => {
            transport_miss(&*error.error).cause().to_owned()
        }
        other => other.to_string(),
    }
}
