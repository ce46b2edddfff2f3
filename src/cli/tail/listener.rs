//! Serves `/healthz` and `/metrics`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::metrics::Metrics;

/// Idle connections must not take the descriptors that the logs need.
const CONNECTIONS: usize = 32;
const CONNECTION_TIME: Duration = Duration::from_secs(5);

/// Returns the address that was bound.
pub fn serve(
    address: SocketAddr,
    runtime: &Handle,
    metrics: Arc<Metrics>,
) -> io::Result<SocketAddr> {
    let listener = runtime.block_on(TcpListener::bind(address))?;
    let bound = listener.local_addr()?;
    let room = Arc::new(Semaphore::new(CONNECTIONS));
    runtime.spawn(async move {
        while let Ok(permit) = room.clone().acquire_owned().await {
            let Ok((connection, _)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let metrics = metrics.clone();
            let service = service_fn(move |request: http::Request<_>| {
                std::future::ready(answer(request.uri().path(), &metrics))
            });
            tokio::spawn(async move {
                let serving = http1::Builder::new()
                    .keep_alive(false)
                    .serve_connection(TokioIo::new(connection), service);
                _ = tokio::time::timeout(CONNECTION_TIME, serving).await;
                drop(permit);
            });
        }
    });
    Ok(bound)
}

fn answer(path: &str, metrics: &Metrics) -> http::Result<Response<String>> {
    const PLAIN: &str = "text/plain; charset=utf-8";
    let (status, content_type, body) = match path {
        "/metrics" => (
            StatusCode::OK,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            metrics.text(),
        ),
        "/healthz" if metrics.is_healthy() => (StatusCode::OK, PLAIN, "ok\n".into()),
        "/healthz" => (
            StatusCode::SERVICE_UNAVAILABLE,
            PLAIN,
            "the logs have not been looked at for a minute\n".into(),
        ),
        _ => (StatusCode::NOT_FOUND, PLAIN, "try /healthz or /metrics\n".into()),
    };
    Response::builder().status(status).header(header::CONTENT_TYPE, content_type).body(body)
}
