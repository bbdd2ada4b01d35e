use tokio::signal::unix::{Signal, SignalKind, signal};

/// Ctrl-C or a request to end. A hang-up is left alone, so that `nohup` works.
pub struct Interruptions([Signal; 2]);

impl Interruptions {
    pub fn listen() -> std::io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        futures_util::future::select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
