//! The tools that a run offers: the agent's own, and those of its MCP servers.

use std::sync::{Arc, OnceLock};

use futures_util::future::try_join_all;
use serde_json::Value;

use crate::domain::schema::Schema;
use crate::domain::{ErrorCode, Key, RunError, Tool};
use crate::engine::execution::Execution;

pub struct Toolbox {
    tools: Vec<Tool>,
    sources: Vec<Source>,
}

pub struct Source {
    /// The tool's place in `agent.mcpServers`, if it is a server's.
    pub mcp_server: Option<usize>,
    /// Compiled at the tool's first call, since most tools of most runs are never called.
    schema: OnceLock<Option<Schema>>,
}

impl Toolbox {
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn find(&self, name: &str) -> Option<(&Tool, &Source)> {
        self.tools.iter().zip(&self.sources).find(|(tool, _)| tool.name == name)
    }
}

impl Source {
    pub fn validate(&self, tool: &Tool, arguments: &Value) -> Result<(), String> {
        if !arguments.is_object() {
            return Err("they must be a JSON object".into());
        }
        let schema = self.schema.get_or_init(|| Schema::compile(tool.parameters.clone()?).ok());
        schema.as_ref().map_or(Ok(()), |schema| schema.validate(arguments))
    }
}

impl Execution {
    pub(super) async fn toolbox(self: &Arc<Self>) -> Result<&Toolbox, RunError> {
        // A failure is kept too, since the journal has room for one outcome only.
        self.toolbox.get_or_init(|| self.gather_tools()).await.as_ref().map_err(Clone::clone)
    }

    async fn gather_tools(self: &Arc<Self>) -> Result<Toolbox, RunError> {
        let agent = &self.spec.agent;
        let mut listed = Vec::new();
        if !agent.mcp_servers.is_empty() {
            let caller = self.tool_caller();
            let list_all = try_join_all(agent.mcp_servers.iter().map(|server| caller.list_mcp(server)));
            // Whichever branch needs the list first asks for it, so it has a key outside them all.
            listed = self.remember(Key::default(), list_all).await?;
        }
        let own = agent.tools.iter().map(|tool| (tool.clone(), None));
        let served = (0..).zip(listed).flat_map(|(server, tools): (usize, Vec<Tool>)| {
            tools.into_iter().map(move |tool| (tool, Some(server)))
        });
        let mut toolbox = Toolbox { tools: Vec::new(), sources: Vec::new() };
        for (tool, mcp_server) in own.chain(served) {
            if toolbox.find(&tool.name).is_some() {
                let message =
                    format!("Two tools are named `{}`. Leave one out with the server's `allow`.", tool.name);
                return Err(RunError::new(ErrorCode::ToolUnavailable, message));
            }
            toolbox.tools.push(tool);
            toolbox.sources.push(Source { mcp_server, schema: OnceLock::new() });
        }
        Ok(toolbox)
    }
}
