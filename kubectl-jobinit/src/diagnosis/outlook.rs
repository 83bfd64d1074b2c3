//! A saved pod is judged as of the newest time in its file. It may have been saved much later.

use jiff::Timestamp;

use super::{Cause, Diagnosis, Kind, Outlook, Purpose, Step};
use crate::text::quoted;

/// Adds to the proven diagnosis what would hold at a later time. `subject` is as `why` takes it.
pub fn add(
    proven: &mut Diagnosis,
    later: Diagnosis,
    time: Timestamp,
    subject: &str,
    kubectl_flags: &str,
) {
    for cause in &mut proven.causes {
        // "It goes by itself" may have turned out wrong by then.
        if cause.kind == Kind::InGrace && later.causes.iter().all(|it| it.kind != Kind::InGrace) {
            cause.summary += ", as of the input's newest record";
            cause.steps.retain(|step| step.purpose == Purpose::Check);
        }
    }
    let is_news = |cause: &Cause| {
        let same = proven.causes.iter().find(|it| it.headline == cause.headline);
        same.is_none() || (cause.held_for.is_some() && !proven.stuck)
    };
    let mut causes: Vec<_> = later.causes.into_iter().filter(is_news).collect();
    for cause in &mut causes {
        cause.steps.retain(|step| step.purpose == Purpose::Check);
    }
    let (namespace, subject) = (quoted(&proven.namespace), quoted(subject));
    let check = Step {
        purpose: Purpose::Check,
        advice:
            "The input does not show that. Add --at TIME if you know when it was saved, or ask \
                 the cluster:"
                .into(),
        command: Some(format!("kubectl jobinit why{kubectl_flags} -n {namespace} {subject}")),
        is_general: false,
    };
    let stuck_seconds = later.stuck_seconds;
    proven.if_unchanged =
        (!causes.is_empty()).then_some(Outlook { time, stuck_seconds, causes, check });
}
