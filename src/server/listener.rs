//! Accepts connections.

use std::{sync::Arc, time::Duration};

use axum::Router;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::Semaphore};

use super::app::App;

/// Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 4096;

/// In place of `axum::serve`, which has no limit on connections and no time-out for headers.
pub async fn accept(app: Arc<App>, mut listener: TcpListener, router: Router) {
    let (connections, places) = (GracefulShutdown::new(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(Duration::from_secs(app.config.client_timeout_seconds.into()));
    loop {
        let next = async {
            (places.clone().acquire_owned().await, axum::serve::Listener::accept(&mut listener).await)
        };
        let Some((place, (stream, _))) = app.shutdown.run_until_cancelled(next).await else { break };
        let _ = stream.set_nodelay(true);
        // The kernel drops a client that stops reading its answer.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::socket::setsockopt(
            &stream,
            nix::sys::socket::sockopt::TcpUserTimeout,
            &app.config.client_timeout_seconds.saturating_mul(1000),
        );
        let connection = connections
            .watch(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone())));
        tokio::spawn(async move { (connection.await, place) });
    }
    drop(listener);
    connections.shutdown().await;
}
