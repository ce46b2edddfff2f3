//! Serves `/healthz` and `/metrics`.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use http::{Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::Metrics;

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
    runtime.spawn(accept(listener, metrics, CONNECTION_TIME));
    Ok(bound)
}

async fn accept(listener: TcpListener, metrics: Arc<Metrics>, connection_time: Duration) {
    let mut connections: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let Ok((connection, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        connections.retain(|task| !task.is_finished());
        // An answer takes no time, so the oldest client is an idle one. A probe must not wait for it.
        if connections.len() == CONNECTIONS
            && let Some(oldest) = connections.pop_front()
        {
            oldest.abort();
            _ = oldest.await;
        }
        let conversation = converse(connection, metrics.clone(), connection_time);
        connections.push_back(tokio::spawn(conversation));
    }
}

async fn converse(connection: TcpStream, metrics: Arc<Metrics>, time: Duration) {
    let service = service_fn(move |request: http::Request<_>| {
        std::future::ready(answer(request.uri().path(), &metrics))
    });
    let serving =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(connection), service);
    _ = tokio::time::timeout(time, serving).await;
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

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    #[test]
    fn a_probe_is_answered_though_idle_clients_never_time_out() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(accept(listener, Arc::new(Metrics::new()), Duration::from_hours(1)));
        let connect = || std::net::TcpStream::connect(address).unwrap();
        let _idle: Vec<_> = std::iter::repeat_with(connect).take(2 * CONNECTIONS).collect();

        let (mut probe, mut answer) = (connect(), String::new());
        // The limit is only there so that a failure ends.
        probe.set_read_timeout(Some(Duration::from_mins(2))).unwrap();
        probe.write_all(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n").unwrap();
        probe.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    }
}
