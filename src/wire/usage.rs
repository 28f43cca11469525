//! What a bot used, to and from messages.

use std::time::Duration;

use super::{decode, encode, pb};
use crate::game::{Activity, Claimed, Usage};

/// More is no measurement, and sums of it would not fit a message.
const MAX_CLAIMED_TIME: Duration = Duration::from_hours(365 * 24);

const ACTIVITIES: [(Activity, pb::Activity); 3] = [
    (Activity::Computing, pb::Activity::Computing),
    (Activity::WaitingForCore, pb::Activity::WaitingForCore),
    (Activity::Asleep, pb::Activity::Asleep),
];

fn encode_activity(activity: Option<Activity>) -> i32 {
    ACTIVITIES.iter().find(|(known, _)| Some(*known) == activity).map_or(0, |&(_, wire)| wire.into())
}

impl From<Usage> for pb::Usage {
    fn from(usage: Usage) -> Self {
        Self {
            cpu_time: Some(encode::duration(usage.cpu_time)),
            peak_memory_bytes: usage.peak_memory_bytes,
            core_wait: (!usage.core_wait.is_zero()).then(|| encode::duration(usage.core_wait)),
            timed_out_while: encode_activity(usage.timed_out_while),
        }
    }
}

impl From<Claimed> for pb::BotUsage {
    fn from(Claimed { usage, activity }: Claimed) -> Self {
        Self {
            seat: None,
            cpu_time: Some(encode::duration(usage.cpu_time)),
            peak_memory_bytes: usage.peak_memory_bytes,
            activity: encode_activity(activity),
        }
    }
}

impl From<&pb::BotUsage> for Claimed {
    fn from(sent: &pb::BotUsage) -> Self {
        let cpu_time = sent.cpu_time.and_then(decode::span).unwrap_or_default().min(MAX_CLAIMED_TIME);
        Self {
            usage: Usage { cpu_time, peak_memory_bytes: sent.peak_memory_bytes, ..Usage::default() },
            activity: ACTIVITIES.iter().find(|(_, wire)| *wire == sent.activity()).map(|&(activity, _)| activity),
        }
    }
}
