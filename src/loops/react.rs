use crate::domain::RunError;
use crate::engine::{Answer, Context, Loop, NoOptions, Prompt};

pub struct React;

impl Loop for React {
    const NAME: &'static str = "react";
    const DESCRIPTION: &'static str =
        "Calls the model, runs the tools it asks for, and repeats until it answers.";

    type Options = NoOptions;

    async fn run(&self, ctx: &mut Context, _: NoOptions) -> Result<Answer, RunError> {
        let reply = ctx.act(Prompt::agent(ctx.opening()).schema(ctx.output_schema())).await?;
        ctx.add_step(reply.to_step("answer"));
        Ok(Answer::approved(reply.text))
    }
}
