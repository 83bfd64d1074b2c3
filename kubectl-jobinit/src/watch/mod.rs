//! `watch`: follows the pods for good, and prints each one's ending.

mod ending;
mod obstacle;
mod tracker;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

use crate::cluster::changes::{Change, Changes};
use crate::cluster::{Cluster, Collection, Scope};
use crate::command_line::{Format, Options};
use crate::error::Error;
use crate::objects::{Event, Pod};
use crate::output;
use ending::Ending;
use obstacle::Obstacle;
use tracker::Tracker;

/// Short, since a restarted API server keeps no history: what ends before we are back is missed.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// An API server that is starting refuses everyone until it has read the roles.
const REFUSAL_IS_FINAL: Duration = Duration::from_secs(60);
/// A watch that begins with this much silence may be waiting for a version that is yet to come.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(3);
/// For a request that is optional. No pod's line is printed meanwhile.
const ASIDE: Duration = Duration::from_secs(2);

pub async fn until_stopped(cluster: &Cluster, options: &Options) -> Result<(), Error> {
    let watch = Watch {
        scope: cluster.scope(&options.selection),
        pods: Collection::selected_pods(cluster.scope(&options.selection), &options.selection),
        cluster,
        tracker: Tracker::new(options.selection.has_selector()),
        format: options.format,
        version: None,
        link: Link::NeverUp,
    };
    tokio::select! {
        // Ctrl-C also ends kubectl.
        biased;
        stopped = stop_signal() => stopped.map_err(Error::System),
        error = watch.run() => Err(error),
    }
}

/// As a container's PID 1, a process with no handler would ignore these.
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! { _ = term.recv() => Ok(()), _ = int.recv() => Ok(()) }
}

enum Link {
    NeverUp,
    Up,
    Down { pause: Duration, refused_since: Option<Instant> },
}

struct Watch<'a> {
    cluster: &'a Cluster,
    scope: Scope<'a>,
    pods: Collection,
    tracker: Tracker,
    format: Format,
    /// Where to go on from. `None` calls for a new list.
    version: Option<String>,
    link: Link,
}

impl Watch<'_> {
    async fn run(mut self) -> Error {
        loop {
            let pause = match self.follow().await {
                Ok(()) => FIRST_PAUSE,
                Err(error) => match self.recover(error) {
                    Ok(pause) => pause,
                    Err(error) => return error,
                },
            };
            sleep(pause).await;
        }
    }

    /// Returns when the API server ends the request.
    async fn follow(&mut self) -> Result<(), Error> {
        let version = match &self.version {
            Some(version) => version.clone(),
            None => self.catch_up().await?,
        };
        let mut changes = Changes::since(&version, self.cluster, &self.pods).await?;
        match std::mem::replace(&mut self.link, Link::Up) {
            Link::NeverUp => output::note("Watching. Each pod gets a line as it ends."),
            Link::Down { .. } => output::note("Watching again."),
            Link::Up => {}
        }
        let mut next = match timeout(SUSPICIOUS_SILENCE, changes.next()).await {
            Ok(first) => first?,
            Err(_) if self.has_gone_back(&version).await? => {
                output::note(
                    "The cluster has gone back in time, as after a restore of etcd. Listing the \
                     pods again.",
                );
                self.version = None;
                return Ok(());
            }
            Err(_) => changes.next().await?,
        };
        while let Some(change) = next {
            let (Change::Present(pod) | Change::Removed(pod) | Change::Bookmark(pod)) = &change;
            self.version = Some(pod.metadata.resource_version.clone());
            let now = self.cluster.now();
            let ending = match change {
                Change::Present(pod) => self.tracker.present(&pod, now),
                Change::Removed(pod) => self.tracker.removed(&pod, now),
                Change::Bookmark(_) => None,
            };
            if let Some(ending) = ending {
                self.print(&self.with_its_events(ending).await)?;
            }
            next = changes.next().await?;
        }
        Ok(())
    }

    /// The API server takes a watch from a version that it has not reached, and sends nothing.
    async fn has_gone_back(&self, ours: &str) -> Result<bool, Error> {
        let theirs = self.cluster.version(Collection::pods(self.scope)).await?;
        let versions = theirs.parse::<u128>().ok().zip(ours.parse().ok());
        Ok(versions.is_some_and(|(theirs, ours)| theirs < ours))
    }

    /// Only an event tells of a volume or a network that could not be set up. They are optional.
    async fn with_its_events(&self, mut ending: Ending) -> Ending {
        if ending.never_started.as_ref().is_some_and(|obstacle| obstacle.is_vague) {
            let mut warnings = Vec::new();
            let keep = |event: Event| {
                let is_own = event.involved_object.uid == ending.uid;
                if is_own && event.is_warning() && event.reason != "FailedScheduling" {
                    warnings.push(event);
                }
            };
            let events = Collection::events_of(&ending.namespace, "Pod", Some(&ending.name));
            let _ = timeout(ASIDE, self.cluster.list(&events, keep)).await;
            let last = warnings.into_iter().max_by_key(Event::last_seen);
            ending.never_started = last.map(Obstacle::told_by).or(ending.never_started);
        }
        ending
    }

    /// Lists the pods, and prints those that have ended since they were last seen.
    async fn catch_up(&mut self) -> Result<String, Error> {
        let (mut listed, mut endings) = (HashSet::new(), Vec::new());
        let is_first = matches!(self.link, Link::NeverUp);
        let take = |pod: Pod| {
            listed.insert(pod.metadata.uid.clone());
            match is_first {
                true => self.tracker.present_at_start(&pod),
                false => endings.extend(self.tracker.present(&pod, self.cluster.now())),
            }
        };
        let version = self.cluster.list(&self.pods, take).await;
        if version.is_ok() {
            endings.extend(self.tracker.missing_from(&listed, self.cluster.now()));
        }
        if is_first && version.is_ok() && listed.is_empty() {
            self.warn_of_a_missing_namespace().await;
        }
        // The tracker counts these as printed, even if a later page has failed.
        endings.iter().try_for_each(|ending| self.print(ending))?;
        Ok(self.version.insert(version?).clone())
    }

    /// It is no error, since the namespace may yet be created.
    async fn warn_of_a_missing_namespace(&self) {
        if let Some(name) = self.scope
            && let Ok(Err(error)) = timeout(ASIDE, self.cluster.require_namespace(name)).await
        {
            output::note(&format!("warning: {error}"));
        }
    }

    /// Returns how long to wait before the next try, or the error if trying is of no use.
    fn recover(&mut self, error: Error) -> Result<Duration, Error> {
        if error.code() == Some(Error::GONE) {
            self.version = None;
            return Ok(FIRST_PAUSE);
        }
        let (pause, refused_since) = match (&self.link, &error) {
            (Link::NeverUp, _) | (_, Error::Output(_) | Error::Config(_)) => return Err(error),
            (Link::Up, _) => {
                output::note(&format!("Trying again: {error}"));
                (FIRST_PAUSE, None)
            }
            (Link::Down { pause, refused_since }, _) => {
                (LONGEST_PAUSE.min(*pause * 2), *refused_since)
            }
        };
        let is_refusal = matches!(error.code(), Some(Error::UNAUTHORIZED | Error::FORBIDDEN));
        let refused_since = is_refusal.then(|| refused_since.unwrap_or_else(Instant::now));
        if refused_since.is_some_and(|since| since.elapsed() > REFUSAL_IS_FINAL) {
            return Err(error);
        }
        // A version that the API server has yet to reach, as after etcd was restored.
        if error.to_string().contains("Too large resource version") {
            self.version = None;
        }
        self.link = Link::Down { pause, refused_since };
        Ok(pause)
    }

    fn print(&self, ending: &Ending) -> Result<(), Error> {
        let names_the_node = self.format == Format::Wide || ending.went_with_its_node();
        match self.format {
            Format::Json => output::json_line(ending),
            Format::Yaml => output::line("---").and_then(|()| output::data(ending, Format::Yaml)),
            Format::Name => output::line(&format!("pod/{}", ending.name)),
            _ if names_the_node && !ending.node.is_empty() => {
                output::line(&format!("{ending} | on node {}", ending.node))
            }
            Format::Text | Format::Wide => output::line(&ending.to_string()),
        }
    }
}
