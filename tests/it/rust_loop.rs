//! A loop written in Rust, served as a user's own binary would serve it.

use agent_loops::app::App;
use agent_loops::config::Config;
use agent_loops::domain::RunError;
use agent_loops::engine::{Answer, Context, Loop, NoOptions};
use serde_json::json;

use crate::support::{Database, Reply, http_client};

struct Shout;

impl Loop for Shout {
    const NAME: &'static str = "shout";
    const DESCRIPTION: &'static str = "Answers in capitals, and panics at a whisper.";

    type Options = NoOptions;

    async fn run(&self, ctx: &mut Context, _: NoOptions) -> Result<Answer, RunError> {
        let reply = ctx.prompt(ctx.task().to_owned()).await?;
        ctx.step("draft", &reply.text);
        assert_ne!(reply.text, "psst");
        Ok(Answer::approved(reply.text.to_uppercase()))
    }
}

#[tokio::test]
async fn a_run_whose_loop_panics_fails_alone_and_keeps_its_steps() {
    let database = Database::new().await;
    let env = [("DATABASE_URL", database.url.as_str()), ("PORT", "0")];
    let config =
        Config::from_env(env.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect());
    let app = App::start(config.unwrap(), agent_loops::loops::built_in().with(Shout)).await.unwrap();
    let run = async |reply: &str| {
        let request = json!({"task": "Greet.", "loop": "shout", "fake": {"agent": [reply]}});
        let post = http_client().post(format!("http://{}/runs?wait=60", app.address));
        Reply::of(post.json(&request)).await.expect(200)
    };

    let (crashed, beside) = tokio::join!(run("psst"), run("hello"));
    assert_eq!(
        (&crashed["error"]["code"], &crashed["steps"][0]["content"]),
        (&json!("crashed"), &json!("psst"))
    );
    assert_eq!((&beside["output"], &run("again").await["output"]), (&json!("HELLO"), &json!("AGAIN")));
    app.shutdown().await;
}
