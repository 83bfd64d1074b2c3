//! `watch`: follows the pods for good, and prints each one's ending.

mod ending;
mod tracker;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::cluster::changes::{Change, Changes};
use crate::cluster::{Cluster, Collection};
use crate::command_line::Options;
use crate::error::Error;
use crate::objects::Pod;
use crate::output;
use ending::Ending;
use tracker::Tracker;

/// Short, since a restarted API server keeps no history: what ends before we are back is missed.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// An API server that is starting refuses everyone until it has read the roles.
const REFUSAL_IS_FINAL: Duration = Duration::from_secs(60);

pub async fn until_stopped(cluster: Cluster, options: &Options) -> Result<(), Error> {
    let watch = Watch {
        pods: cluster.pods(options),
        cluster,
        tracker: Tracker::new(options.selector.is_some()),
        json: options.json,
        version: None,
        link: Link::NeverUp,
    };
    tokio::select! {
        stopped = stop_signal() => stopped.map_err(Error::System),
        error = watch.run() => Err(error),
    }
}

/// As a container's PID 1, a process with no handler would ignore these.
#[cfg(unix)]
async fn stop_signal() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut term, mut int) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! { _ = term.recv() => Ok(()), _ = int.recv() => Ok(()) }
}

#[cfg(not(unix))]
use tokio::signal::ctrl_c as stop_signal;

enum Link {
    NeverUp,
    Up,
    Down { pause: Duration, refused_since: Option<Instant> },
}

struct Watch {
    cluster: Cluster,
    pods: Collection,
    tracker: Tracker,
    json: bool,
    /// Where to go on from. `None` calls for a new list.
    version: Option<String>,
    link: Link,
}

impl Watch {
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
        let mut changes = Changes::since(&version, &self.cluster, &self.pods).await?;
        match std::mem::replace(&mut self.link, Link::Up) {
            Link::NeverUp => output::note("Watching. Each pod gets a line as it ends."),
            Link::Down { .. } => output::note("Watching again."),
            Link::Up => {}
        }
        while let Some(change) = changes.next().await? {
            let (Change::Present(pod) | Change::Removed(pod) | Change::Bookmark(pod)) = &change;
            self.version = Some(pod.metadata.resource_version.clone());
            let now = self.cluster.now();
            let ending = match change {
                Change::Present(pod) => self.tracker.present(pod, now),
                Change::Removed(pod) => self.tracker.removed(&pod, now),
                Change::Bookmark(_) => None,
            };
            ending.map_or(Ok(()), |ending| self.print(&ending))?;
        }
        Ok(())
    }

    /// Lists the pods, and prints those that have ended since they were last seen.
    async fn catch_up(&mut self) -> Result<String, Error> {
        let (mut listed, mut endings) = (HashSet::new(), Vec::new());
        let is_first = matches!(self.link, Link::NeverUp);
        let take = |pod: Pod| {
            listed.insert(pod.metadata.uid.clone());
            match is_first {
                true => self.tracker.present_at_start(pod),
                false => endings.extend(self.tracker.present(pod, self.cluster.now())),
            }
        };
        let version = self.cluster.list(&self.pods, take).await;
        if version.is_ok() {
            endings.extend(self.tracker.missing_from(&listed, self.cluster.now()));
        }
        // The tracker counts these as printed, even if a later page has failed.
        endings.iter().try_for_each(|ending| self.print(ending))?;
        Ok(self.version.insert(version?).clone())
    }

    /// Returns how long to wait before the next try, or the error if trying is of no use.
    fn recover(&mut self, error: Error) -> Result<Duration, Error> {
        if error.code() == Some(Error::GONE) {
            self.version = None;
            return Ok(FIRST_PAUSE);
        }
        let (pause, refused_since) = match (&self.link, &error) {
            (Link::NeverUp, _) | (_, Error::Output(_)) => return Err(error),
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
        if error.code() == Some(Error::UNAUTHORIZED) || self.cluster.certificate_has_expired() {
            // A credential plugin may be cut off too. The next try asks it again.
            let _ = self.cluster.renew_credentials();
        }
        self.link = Link::Down { pause, refused_since };
        Ok(pause)
    }

    fn print(&self, ending: &Ending) -> Result<(), Error> {
        if self.json { output::json_line(ending) } else { output::line(&ending.to_string()) }
    }
}
