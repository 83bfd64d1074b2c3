//! The command line, in kubectl's words.

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{ArgAction, Command, arg, value_parser};
use jiff::SignedDuration;

use crate::text::quoted;

pub enum Action {
    Why(String),
    ListStuck,
    Watch,
}

pub struct Options {
    pub action: Action,
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    pub selector: Option<String>,
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub request_timeout: Duration,
    pub json: bool,
}

impl Options {
    /// The words that start a kubectl for the cluster that these options name.
    pub fn kubectl(&self) -> String {
        let mut words = String::from("kubectl");
        if let Some(path) = &self.kubeconfig {
            words += &format!(" --kubeconfig {}", quoted(&path.to_string_lossy()));
        }
        if let Some(context) = &self.context {
            words += &format!(" --context {}", quoted(context));
        }
        words
    }
}

fn command() -> Command {
    let flags = [
        arg!(-n --namespace <NAME> "The namespace, if not the context's").value_parser(name),
        arg!(-A --"all-namespaces" "Pods in every namespace").action(ArgAction::SetTrue),
        arg!(-l --selector <LABELS> "Only pods with these labels, such as app=ci,tier!=test"),
        arg!(-o --output <FORMAT> "Print JSON").value_parser(["json"]),
        arg!(--context <NAME> "The kubeconfig's context, if not its current one"),
        arg!(--kubeconfig <FILE> "The kubeconfig, if not $KUBECONFIG or ~/.kube/config")
            .value_parser(value_parser!(PathBuf)),
        arg!(--"request-timeout" <TIME> "How long to wait for each answer; 0 for no limit")
            .value_parser(timeout)
            .default_value("30s"),
    ];
    let why = Command::new("why")
        .about("Say why a pod is stuck or gone, and what to run; or list the stuck pods")
        .arg(arg!([POD] "The pod's name. With none, a line for each stuck pod").value_parser(pod));
    let watch = Command::new("watch").about("Print a line for each pod as it ends");
    Command::new("kubectl-jobinit")
        .bin_name("kubectl jobinit")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Says why a job pod is stuck or gone. It only reads the cluster.")
        .subcommands([why, watch])
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .args(flags.map(|flag| flag.global(true)))
}

/// Exits 2 on a bad command line.
pub fn parse() -> Options {
    let matches = command().get_matches();
    let action = match matches.subcommand() {
        Some(("why", why)) => why.get_one("POD").cloned().map_or(Action::ListStuck, Action::Why),
        _ => Action::Watch,
    };
    let options = Options {
        action,
        namespace: matches.get_one("namespace").cloned(),
        all_namespaces: matches.get_flag("all-namespaces"),
        selector: matches.get_one("selector").cloned(),
        kubeconfig: matches.get_one("kubeconfig").cloned(),
        context: matches.get_one("context").cloned(),
        request_timeout: matches.get_one("request-timeout").copied().unwrap_or(Duration::MAX),
        json: matches.contains_id("output"),
    };
    if matches!(options.action, Action::Why(_))
        && (options.all_namespaces || options.selector.is_some())
    {
        let advice = "a pod's name goes with -n, and not with -A or -l\n";
        clap::Error::raw(ErrorKind::ArgumentConflict, advice).exit();
    }
    options
}

/// Names go into URLs as they are.
fn name(word: &str) -> Result<String, &'static str> {
    let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    if word.starts_with(is_letter) && word.chars().all(|c| is_letter(c) || "-.".contains(c)) {
        Ok(word.into())
    } else {
        Err("a name has only lower-case letters, digits, '-' and '.'")
    }
}

/// Also takes what `kubectl get pods -o name` prints.
fn pod(word: &str) -> Result<String, &'static str> {
    let bare = ["pod/", "pods/", "po/"].iter().find_map(|kind| word.strip_prefix(kind));
    name(bare.unwrap_or(word))
}

fn timeout(word: &str) -> Result<Duration, &'static str> {
    let seconds = word.parse().ok().map(Duration::from_secs);
    match seconds.or_else(|| word.parse::<SignedDuration>().ok()?.try_into().ok()) {
        Some(Duration::ZERO) => Ok(Duration::MAX),
        Some(time) => Ok(time),
        None => Err("give a time such as 10s or 2m"),
    }
}
