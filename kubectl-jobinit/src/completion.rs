//! Completion. For a plugin, kubectl runs `kubectl_complete-NAME` with the words so far.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use clap_complete::Shell;

use crate::cluster::{Cluster, Collection};
use crate::command_line::{Access, Selection, command};
use crate::error::Error;
use crate::objects::Pod;
use crate::output;

const PROGRAM: &str = "kubectl-jobinit";
const PATIENCE: Duration = Duration::from_secs(3);
/// kubectl's directives, which end an answer.
const NO_FILES: &str = ":4";
const FILES: &str = ":0";

/// The command line, if this program was started under the completer's name, or by a script of that
/// name as `kubectl-jobinit __complete WORD...`.
pub fn request() -> Option<Vec<OsString>> {
    let mut words: Vec<_> = env::args_os().collect();
    if words.get(1).is_some_and(|word| word == "__complete") {
        words.remove(1);
        return Some(words);
    }
    (Path::new(words.first()?).file_stem()? == "kubectl_complete-jobinit").then_some(words)
}

pub async fn answer(mut words: Vec<OsString>) -> Result<(), Error> {
    if words.len() == 1 {
        words.push(OsString::new());
    }
    let last = words.len() - 1;
    if ["-f", "--filename", "--kubeconfig"].iter().any(|flag| words[last - 1] == *flag) {
        return output::line(FILES);
    }
    let typed = words[last].to_string_lossy();
    let candidates = clap_complete::engine::complete(&mut command(), words.clone(), last, None);
    for candidate in candidates.unwrap_or_default() {
        let word = candidate.get_value().to_string_lossy();
        if !word.starts_with('-') || typed.starts_with('-') {
            output::line(&word)?;
        }
    }
    if !typed.starts_with('-') {
        let names = pod_names(&words[..last]).await.unwrap_or_default();
        names
            .iter()
            .filter(|name| name.starts_with(&*typed))
            .try_for_each(|name| output::line(name))?;
    }
    output::line(NO_FILES)
}

/// If a pod's name can follow these words.
async fn pod_names(words: &[OsString]) -> Option<Vec<String>> {
    let matches = command().try_get_matches_from(words).ok()?;
    if matches.subcommand_matches("why")?.contains_id("filename") {
        return None;
    }
    let access =
        Access { request_timeout: PATIENCE, login_time: Duration::ZERO, ..Access::from(&matches) };
    let cluster = Cluster::connect(&access).ok()?;
    let pods = Collection::pods(Some(cluster.namespace(&Selection::from(&matches))));
    let mut names = Vec::new();
    cluster.list(&pods, |pod: Pod| names.push(pod.metadata.name)).await.ok()?;
    Some(names)
}

pub fn script(shell: Shell) -> Result<(), Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), PROGRAM, &mut script);
    String::from_utf8_lossy(&script).lines().try_for_each(output::line)
}
