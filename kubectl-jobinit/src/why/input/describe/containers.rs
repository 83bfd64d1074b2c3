//! The containers in a description, with their states.

use std::io;

use super::entries::{Entry, time};
use crate::objects::{
    Container, ContainerStatus, Probe, Running, State, Terminated, Variable, Waiting,
};

/// The indentation of a container's name, and of its own labels.
const NAME_INDENT: usize = 2;
const LABEL_INDENT: usize = 4;

pub fn memory_limit(entries: &[Entry]) -> Option<String> {
    let limits = entries.iter().skip_while(|entry| entry.label() != "Limits");
    let mut limits =
        limits.take_while(|entry| !matches!(entry.label(), "Requests" | "Environment"));
    Some(limits.find(|entry| entry.label() == "memory")?.parts().1.into())
}

pub fn containers(entries: &[Entry]) -> io::Result<(Vec<Container>, Vec<ContainerStatus>)> {
    let is_name = |index: usize| {
        let is_first_label = |next: &Entry| matches!(next.label(), "Container ID" | "Image");
        let entry = &entries[index];
        entry.text.ends_with(':')
            && !entry.text.contains(' ')
            && (entry.indent == NAME_INDENT || entries.get(index + 1).is_some_and(is_first_label))
            && entry.indent <= NAME_INDENT
    };
    let mut starts: Vec<_> = (0..entries.len()).filter(|&index| is_name(index)).collect();
    starts.push(entries.len());
    let (mut containers, mut statuses) = (Vec::new(), Vec::new());
    for bounds in starts.windows(2) {
        let (container, status) =
            container(entries[bounds[0]].label(), &entries[bounds[0] + 1..bounds[1]])?;
        containers.push(container);
        statuses.extend(status);
    }
    Ok((containers, statuses))
}

fn container(name: &str, entries: &[Entry]) -> io::Result<(Container, Option<ContainerStatus>)> {
    const LABELS: [&str; 13] = [
        "Command",
        "Args",
        "State",
        "Last State",
        "Ready",
        "Restart Count",
        "Limits",
        "Requests",
        "Liveness",
        "Readiness",
        "Startup",
        "Environment",
        "Mounts",
    ];
    let termination_message_path = "/dev/termination-log".into();
    let mut container =
        Container { name: name.into(), termination_message_path, ..Default::default() };
    let mut status = ContainerStatus { name: name.into(), ..ContainerStatus::default() };
    let mut has_status = false;
    let is_label = |entry: &Entry| entry.indent <= LABEL_INDENT && LABELS.contains(&entry.label());
    for part in entries.chunk_by(|_, next| !is_label(next)) {
        let [heading, body @ ..] = part else { continue };
        let (label, value) = heading.parts();
        let words = || body.iter().map(|entry| entry.text.clone()).collect();
        match label {
            "Command" => container.command = words(),
            "Args" => container.args = words(),
            "State" => (status.state, has_status) = (state(value, body)?, true),
            "Last State" => status.last_state = state(value, body)?,
            "Ready" => status.ready = value == "True",
            "Restart Count" => status.restart_count = value.parse().unwrap_or(0),
            "Limits" => container.resources.limits.memory = memory_limit(part),
            "Liveness" => container.liveness_probe = Some(probe(value)),
            "Readiness" => container.readiness_probe = Some(probe(value)),
            "Startup" => container.startup_probe = Some(probe(value)),
            "Environment" => {
                container.env =
                    body.iter().map(|it| Variable { name: it.label().into() }).collect();
            }
            _ => {}
        }
    }
    Ok((container, has_status.then_some(status)))
}

fn state(name: &str, entries: &[Entry]) -> io::Result<State> {
    let field = |label| entries.iter().find(|it| it.label() == label).map(|it| it.parts().1);
    let text = |label| field(label).unwrap_or_default().to_owned();
    let time_of = |label| field(label).map_or(Ok(None), time);
    let mut state = State::default();
    match name {
        "Running" => state.running = Some(Running { started_at: time_of("Started")? }),
        "Terminated" => {
            let exit_code = field("Exit Code").and_then(|code| code.parse().ok());
            let cut = || {
                io::Error::other("a container in it is Terminated, and its exit code is cut off")
            };
            state.terminated = Some(Terminated {
                exit_code: exit_code.ok_or_else(cut)?,
                reason: text("Reason"),
                message: text("Message"),
                finished_at: time_of("Finished")?,
            });
        }
        _ => state.waiting = Some(Waiting { reason: text("Reason"), message: text("Message") }),
    }
    Ok(state)
}

/// Its command is left out, since the words are printed with no quotes.
fn probe(text: &str) -> Box<Probe> {
    let number = |names: &[&str]| {
        let settings = text.rsplit(' ').filter_map(|word| word.split_once('='));
        let mut values = settings.filter(|(name, _)| names.contains(name));
        values.next().and_then(|(_, it)| it.trim_end_matches('s').parse().ok()).unwrap_or(0)
    };
    Box::new(Probe {
        exec: None,
        initial_delay_seconds: number(&["delay"]),
        timeout_seconds: number(&["timeout"]),
        period_seconds: number(&["period"]),
        failure_threshold: number(&["#failure", "failureThreshold"]),
    })
}
