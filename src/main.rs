use agent_loops::app::App;
use agent_loops::config::{Config, Env, ServeRole};
use tokio::signal::unix::{SignalKind, signal};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let _telemetry = agent_loops::telemetry::init(&Env::of_process(), tracing::Level::INFO)?;
    let mut config = Config::from_env(Env::of_process())?;
    config.role = match std::env::args().next_back().as_deref() {
        Some("api") => ServeRole::Api,
        Some("worker") => ServeRole::Worker,
        _ => ServeRole::All,
    };
    let mut terminated = signal(SignalKind::terminate())?;
    let app = App::start(config, agent_loops::loops::built_in()).await?;
    tokio::select! {
        _ = terminated.recv() => {}
        _ = tokio::signal::ctrl_c() => {}
    }
    app.shutdown().await;
    Ok(())
}
