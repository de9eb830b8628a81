//! Handles MCP's requests: it lists the agent's tools, and calls them with progress and cancellation.

use std::time::Duration;

use exitmark::agent::{Agent, Answer, TOOLS};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

const PROGRESS_PACE: Duration = Duration::from_secs(1);
/// How many calls can be unanswered at once.
const MAX_CALLS: usize = 256;

type Context = RequestContext<RoleServer>;

pub(super) struct Server {
    agent: Agent,
    calls: Semaphore,
}

impl Server {
    pub(super) fn new(agent: Agent) -> Self {
        let calls = Semaphore::new(MAX_CALLS);
        Self { agent, calls }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("exitmark", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.agent.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = TOOLS.iter().map(|tool| {
            let hints = ToolAnnotations::new().read_only(tool.is_read_only);
            Tool::new(tool.name, tool.description, tool.schema()).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        if TOOLS.iter().all(|tool| tool.name != name) {
            return Err(ErrorData::invalid_params(
                format!("no tool is named {name:?}"),
                None,
            ));
        }
        let _permit = self.calls.try_acquire().map_err(|_| {
            let cause = format!("the limit of {MAX_CALLS} unanswered calls is reached");
            ErrorData::invalid_request(cause, None)
        })?;
        // A client cancels a call when its own time-out passes, so that ends only the wait.
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err(ErrorData::invalid_request("cancelled", None)),
            answer = self.agent.as_async().call(&name, arguments.into()) => Ok(result(&answer).into()),
            never = report_progress(&context) => never,
        }
    }
}

/// Reports progress to a client that has asked for it. It never ends.
async fn report_progress<T>(context: &Context) -> T {
    let since = Instant::now();
    while let Some(token) = context.meta.get_progress_token() {
        sleep(PROGRESS_PACE).await;
        let waited = since.elapsed().as_secs_f64();
        let progress = ProgressNotificationParam::new(token, waited)
            .with_message(format!("still waiting after {waited:.0} s"));
        if context.peer.notify_progress(progress).await.is_err() {
            break;
        }
    }
    std::future::pending().await
}

/// A client shows its model either the text or the fields, so each has it all.
fn result(answer: &Answer) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(answer.to_string())]);
    result.structured_content = serde_json::to_value(answer).ok();
    result.is_error = Some(answer.is_error());
    result
}
