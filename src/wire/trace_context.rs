//! Carries a request's `traceparent` through its call, and on to the calls that the referee makes for it.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tonic::codegen::http::{HeaderMap, HeaderName};
use tonic::metadata::MetadataMap;
use tracing::Instrument;

use crate::game::TraceParent;

const HEADER: &str = "traceparent";

tokio::task_local! {
    static CURRENT: TraceParent;
}

/// `None` unless the request has exactly one such header, and that is valid.
pub fn of_request(headers: &HeaderMap) -> Option<TraceParent> {
    static NAME: HeaderName = HeaderName::from_static(HEADER);
    let mut values = headers.get_all(&NAME).iter();
    match (values.next(), values.next()) {
        (Some(only), None) => TraceParent::parse(only.to_str().ok()?.trim()),
        _ => None,
    }
}

/// Gives `trace` to the call's log lines and to [`current`]. A call with none is left as it is, and so costs no more.
pub fn scope<'a, T: 'a>(trace: Option<TraceParent>, call: BoxFuture<'a, T>) -> BoxFuture<'a, T> {
    let Some(trace) = trace else { return call };
    let span = tracing::info_span!(parent: None, "call", traceparent = %trace);
    CURRENT.scope(trace, call).instrument(span).boxed()
}

/// That of the call which this task is answering. Other tasks and threads do not inherit it.
pub fn current() -> Option<TraceParent> {
    CURRENT.try_with(|trace| *trace).ok()
}

/// The referee records no spans of its own, so it passes the header on as it came.
pub fn add_to(metadata: &mut MetadataMap, trace: Option<TraceParent>) {
    if let Some(trace) = trace
        && let Ok(value) = trace.to_string().parse()
    {
        metadata.insert(HEADER, value);
    }
}
