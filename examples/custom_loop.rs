//! The whole `agent-loops` program, with one more loop.
//!
//! `cargo run --example custom_loop` serves; then `agent-loops run "Explain DNS" --loop outline-first`.

use std::process::ExitCode;

use agent_loops::domain::RunError;
use agent_loops::engine::{Answer, Context, Loop};
use schemars::JsonSchema;
use serde::Deserialize;

struct OutlineFirst;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Options {
    /// How many points the outline has. Default 3.
    points: Option<u8>,
}

impl Loop for OutlineFirst {
    const NAME: &'static str = "outline-first";
    const DESCRIPTION: &'static str = "Outlines the answer, then writes it.";

    type Options = Options;

    async fn run(&self, ctx: &mut Context, options: Options) -> Result<Answer, RunError> {
        let (task, points) = (ctx.task().to_owned(), options.points.unwrap_or(3));
        let outline = ctx.prompt(format!("{task}\n\nOnly outline your answer, in {points} points.")).await?;
        ctx.step("outline", &outline.text);

        ctx.next_attempt();
        let answer = ctx.prompt(format!("{task}\n\nFollow this outline:\n{}", outline.text)).await?;
        ctx.step("answer", &answer.text);
        Ok(Answer::approved(answer.text))
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    agent_loops::app::main(agent_loops::loops::built_in().with(OutlineFirst)).await
}
