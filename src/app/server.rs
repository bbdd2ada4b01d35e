//! Accepts connections. `axum::serve` has no timeout for a client that never finishes its headers.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use nix::sys::resource::{Resource, getrlimit};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

const MOST_HEADER_BYTES: usize = 64 << 10;
const MOST_CONNECTIONS: u64 = 100_000;
const BACKLOG: u32 = 8192;
const TIME_TO_FINISH_REPLIES: Duration = Duration::from_secs(3);

pub async fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    let unusable = || format!("AGENT_LOOPS_HOST is `{host}`, which is no address of this machine");
    let addresses = tokio::net::lookup_host((host, port)).await.with_context(unusable)?;
    addresses.min_by_key(SocketAddr::is_ipv6).with_context(unusable)
}

pub fn bind(address: SocketAddr, patience: Duration) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Connections inherit these. They end one whose client has vanished or has stopped reading.
    let options = SockRef::from(&socket);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(patience.max(Duration::from_secs(1))))?;
    #[cfg(target_os = "linux")]
    options.set_tcp_user_timeout(Some(patience))?;
    let listening = socket.bind(address).and_then(|()| socket.listen(BACKLOG));
    listening.with_context(|| format!("cannot listen on {address}; choose another PORT or AGENT_LOOPS_HOST"))
}

/// `patience` is for a request's headers, and so also for an idle connection.
pub async fn serve(listener: TcpListener, router: Router, patience: Duration, stopping: CancellationToken) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MOST_HEADER_BYTES);
    let room = Arc::new(Semaphore::new(most_connections()));
    let accept = async || (room.clone().acquire_owned().await, listener.accept().await);
    while let Some((place, accepted)) = stopping.run_until_cancelled(accept()).await {
        let Ok((socket, _)) = accepted else {
            // Most likely out of file descriptors; the connection waits in the backlog.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let connection =
            http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
        tokio::spawn(connections.watch(connection).map(move |_| drop(place)));
    }
    drop(listener);
    let _ = tokio::time::timeout(TIME_TO_FINISH_REPLIES, connections.shutdown()).await;
}

/// Clients must leave file descriptors for the database and for the calls that runs make.
fn most_connections() -> usize {
    let open_files = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
    (open_files / 4 * 3).min(MOST_CONNECTIONS) as usize
}
