//! An OTLP receiver, for gRPC and HTTP on one port, that answers as a test tells it to.

use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper_util::rt::{TokioExecutor, TokioIo};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceResponse,
};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::Code;
use tonic_types::{ErrorDetails, StatusExt};

use super::gunzip;
use super::process::eventually;
use super::spans::{self, Span};

pub const PROTOCOLS: [&str; 3] = ["grpc", "http/protobuf", "http/json"];

/// The protocols run side by side, since most of their time is spent waiting.
pub fn for_each_protocol(test: impl Fn(&str) + Sync) {
    std::thread::scope(|scope| {
        for protocol in PROTOCOLS {
            scope.spawn(|| test(protocol));
        }
    });
}

pub enum Reply {
    Accept,
    Partial(i64, &'static str),
    /// The gRPC code, the HTTP status, and the words.
    Refuse(Code, u16, String),
    Throttle(Duration),
    HangUp,
    /// A 200 from something that is no receiver: its content type and its body.
    Foreign(&'static str, &'static str),
}

impl Reply {
    pub fn unavailable() -> Self {
        Self::Refuse(Code::Unavailable, 503, "down for now".into())
    }
}

pub struct Export {
    pub spans: Vec<Span>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub at: Instant,
    pub was_accepted: bool,
}

type Script = dyn Fn(usize, &Export) -> Reply + Send + Sync;

pub struct Receiver {
    pub url: String,
    exports: Arc<Mutex<Vec<Export>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    /// `script` is given the number of the request, from 0.
    pub fn start(script: impl Fn(usize, &Export) -> Reply + Send + Sync + 'static) -> Self {
        Self::start_on(0, None, script)
    }

    pub fn start_on(
        port: u16,
        tls: Option<rustls::ServerConfig>,
        script: impl Fn(usize, &Export) -> Reply + Send + Sync + 'static,
    ) -> Self {
        // A child that another thread is starting may hold an earlier listener for a moment.
        let mut listener = None;
        eventually("the port is free", || {
            listener = TcpListener::bind(("127.0.0.1", port)).ok();
            listener.is_some()
        });
        Self::serve(listener.unwrap(), tls, script)
    }

    pub fn serve(
        listener: TcpListener,
        tls: Option<rustls::ServerConfig>,
        script: impl Fn(usize, &Export) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        listener.set_nonblocking(true).unwrap();
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) });
        let listener = listener.unwrap();
        let url = format!(
            "{}://{}",
            if tls.is_some() { "https" } else { "http" },
            listener.local_addr().unwrap()
        );
        let (exports, script): (Arc<Mutex<Vec<Export>>>, Arc<Script>) =
            (Arc::default(), Arc::new(script));
        let (log, tls) =
            (exports.clone(), tls.map(|config| tokio_rustls::TlsAcceptor::from(Arc::new(config))));
        runtime.spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                let (log, script) = (log.clone(), script.clone());
                match &tls {
                    None => drop(tokio::spawn(serve(connection, log, script))),
                    Some(tls) => drop(
                        tls.accept(connection)
                            .await
                            .map(|secured| tokio::spawn(serve(secured, log, script))),
                    ),
                }
            }
        });
        Self { url, exports, _runtime: runtime }
    }

    pub fn exports(&self) -> MutexGuard<'_, Vec<Export>> {
        self.exports.lock().unwrap()
    }

    /// The spans of requests and other work.
    pub fn accepted(&self) -> Vec<Span> {
        spans::without_incidents(self.all_accepted())
    }

    pub fn incidents(&self) -> Vec<Span> {
        self.all_accepted().into_iter().filter(|span| span.is("incident")).collect()
    }

    fn all_accepted(&self) -> Vec<Span> {
        self.exports()
            .iter()
            .filter(|export| export.was_accepted)
            .flat_map(|export| export.spans.clone())
            .collect()
    }
}

async fn serve(
    connection: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    log: Arc<Mutex<Vec<Export>>>,
    script: Arc<Script>,
) {
    let service = hyper::service::service_fn(move |request: Request<hyper::body::Incoming>| {
        let (log, script) = (log.clone(), script.clone());
        async move {
            let (parts, body) = request.into_parts();
            let mut export =
                decode(parts.headers, &body.collect().await.map_err(|_| "cut off")?.to_bytes());
            let mut log = log.lock().unwrap();
            let reply = script(log.len(), &export);
            export.was_accepted = matches!(reply, Reply::Accept);
            answer(reply, log.push_mut(export).headers["content-type"].to_str().unwrap())
        }
    });
    _ = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(connection), service)
        .await;
}

fn decode(headers: HeaderMap, body: &[u8]) -> Export {
    let (is_gzipped, body) = match headers["content-type"] == "application/grpc" {
        true => (body[0] == 1, &body[5..]),
        false => (headers.contains_key("content-encoding"), body),
    };
    let body = if is_gzipped { gunzip(body) } else { body.to_vec() };
    let request = match headers["content-type"] == "application/json" {
        true => serde_json::from_slice(&body).unwrap(),
        false => Message::decode(&*body).unwrap(),
    };
    Export {
        spans: spans::from_request(request),
        headers,
        body,
        at: Instant::now(),
        was_accepted: false,
    }
}

type Answer = Response<BoxBody<Bytes, std::convert::Infallible>>;

fn answer(reply: Reply, content_type: &str) -> Result<Answer, &'static str> {
    let (is_grpc, is_json) =
        (content_type == "application/grpc", content_type == "application/json");
    let response = Response::builder().header("content-type", content_type);
    let full = |body: Vec<u8>| Full::new(Bytes::from(body));
    let partial_success = match reply {
        Reply::Accept => None,
        Reply::Partial(rejected_spans, words) => {
            Some(ExportTracePartialSuccess { rejected_spans, error_message: words.into() })
        }
        Reply::HangUp => return Err("hanging up"),
        Reply::Foreign(content_type, body) => {
            let response = Response::builder().header("content-type", content_type);
            return Ok(response.body(full(body.into()).boxed()).unwrap());
        }
        Reply::Refuse(code, _, words) if is_grpc => {
            return Ok(tonic::Status::new(code, words).into_http());
        }
        Reply::Throttle(delay) if is_grpc => {
            return Ok(tonic::Status::with_error_details(
                Code::ResourceExhausted,
                "slow down",
                ErrorDetails::with_retry_info(Some(delay)),
            )
            .into_http());
        }
        Reply::Throttle(delay) => {
            return Ok(response
                .status(429)
                .header("retry-after", delay.as_secs())
                .body(BoxBody::default())
                .unwrap());
        }
        Reply::Refuse(_, status, message) => {
            let json = serde_json::json!({ "message": message }).to_string();
            let body = if is_json {
                json.into()
            } else {
                tonic_types::Status { message, ..Default::default() }.encode_to_vec()
            };
            return Ok(response.status(status).body(full(body).boxed()).unwrap());
        }
    };
    let json = partial_success.as_ref().map(|partial| serde_json::json!({ "rejectedSpans": partial.rejected_spans.to_string(), "errorMessage": partial.error_message }));
    let message = ExportTraceServiceResponse { partial_success }.encode_to_vec();
    let body = if is_grpc {
        let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
        full([&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat())
            .with_trailers(async { Some(Ok(trailers)) })
            .boxed()
    } else {
        full(if is_json {
            serde_json::json!({ "partialSuccess": json }).to_string().into()
        } else {
            message
        })
        .boxed()
    };
    Ok(response.body(body).unwrap())
}
