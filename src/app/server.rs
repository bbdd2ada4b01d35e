//! Accepts connections. `axum::serve` has no timeout for a client that never finishes its headers.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

/// Also closes idle connections, so it is longer than the usual load balancer keeps them.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
const BACKLOG: u32 = 8192;
const TIME_TO_FINISH_REPLIES: Duration = Duration::from_secs(3);

pub async fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    let unusable = || format!("AGENT_LOOPS_HOST is `{host}`, which is no address of this machine");
    let addresses = tokio::net::lookup_host((host, port)).await.with_context(unusable)?;
    addresses.min_by_key(SocketAddr::is_ipv6).with_context(unusable)
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    let listening = socket.bind(address).and_then(|()| socket.listen(BACKLOG));
    listening.with_context(|| format!("cannot listen on {address}; choose another PORT or AGENT_LOOPS_HOST"))
}

pub async fn serve(listener: TcpListener, router: Router, stopping: CancellationToken) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    while let Some(accepted) = stopping.run_until_cancelled(listener.accept()).await {
        let Ok((socket, _)) = accepted else {
            // Most likely out of file descriptors; the connection waits in the backlog.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let _ = socket.set_nodelay(true);
        let connection =
            http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    let _ = tokio::time::timeout(TIME_TO_FINISH_REPLIES, connections.shutdown()).await;
}
