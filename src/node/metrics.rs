//! The node's figures, for Prometheus.

use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use super::Node;
use crate::auth::Caller;
use crate::error::Error;

impl Node {
    /// In the OpenMetrics text format.
    pub async fn metrics(&self, caller: Caller<'_>) -> Result<String, Error> {
        caller.may_read()?;
        let mut registry = Registry::with_prefix("referee");
        self.arena.register_metrics(&mut registry).await;
        let streams = ConstGauge::new(self.streams.in_use() as i64);
        registry.register("streams", "Open streams of watchers and connected bots", streams);
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        Ok(text)
    }
}
