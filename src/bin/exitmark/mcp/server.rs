//! The protocol's side: tools, progress and cancellation.

use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::time::{Instant, sleep};

use super::answer::{Answer, Reply};
use super::desk::Desk;
use super::tools::{self, parse};

const PROGRESS_PACE: Duration = Duration::from_secs(1);

type Context = RequestContext<RoleServer>;

pub(super) struct Server(Desk);

impl Server {
    pub(super) fn new(desk: Desk) -> Self {
        Self(desk)
    }

    /// `None` if there is no such tool.
    async fn call(&self, name: &str, arguments: JsonObject, context: &Context) -> Option<Reply> {
        let (desk, cancel) = (&self.0, &context.ct);
        if name == "run" {
            // It sees to its own cancellation, which must stop its command.
            return Some(async { desk.run(parse(arguments)?, cancel).await }.await);
        }
        let call = async {
            Ok(Some(match name {
                "read" => desk.read(parse(arguments)?).await?,
                "send" => desk.send(parse(arguments)?).await?,
                "screen" => desk.screen(parse(arguments)?).await?,
                "stop" => desk.stop(parse(arguments)?).await?,
                "jobs" => desk.jobs().await,
                _ => return Ok(None),
            }))
        };
        let reply = cancel.run_until_cancelled(call).await;
        reply.unwrap_or(Err("cancelled".into())).transpose()
    }
}

/// Never ends.
async fn report_progress<T>(context: &Context) -> T {
    let since = Instant::now();
    while let Some(token) = context.meta.get_progress_token() {
        sleep(PROGRESS_PACE).await;
        let waited = since.elapsed().as_secs_f64();
        let progress = ProgressNotificationParam::new(token, waited)
            .with_message(format!("still waiting after {waited:.0} s"));
        if context.ct.is_cancelled() || context.peer.notify_progress(progress).await.is_err() {
            break;
        }
    }
    std::future::pending().await
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let guidance = self.0.guidance().map(|text| format!("\n\n{text}"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("exitmark", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS.to_owned() + &guidance.unwrap_or_default())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::list()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let reply = tokio::select! {
            reply = self.call(&name, arguments, &context) => reply,
            never = report_progress(&context) => never,
        };
        let unknown = || ErrorData::invalid_params(format!("no tool is named {name:?}"), None);
        let answer = reply
            .ok_or_else(unknown)?
            .unwrap_or_else(|cause| self.0.refusal(cause));
        Ok(result(&answer).into())
    }
}

/// A client shows its model either the text or the fields, so each has it all.
fn result(answer: &Answer) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(answer.to_string())]);
    result.structured_content = serde_json::to_value(answer).ok();
    result.is_error = Some(answer.is_error());
    result
}
