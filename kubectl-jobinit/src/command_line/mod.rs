//! What the command line asks for.

mod grammar;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::ArgMatches;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap_complete::Shell;
use jiff::Timestamp;

use crate::objects::Key;
use crate::text::quoted;
pub use grammar::command;
pub use values::name;

const LOGIN_TIME: Duration = Duration::from_secs(300);

pub struct Options {
    pub action: Action,
    pub access: Access,
    pub selection: Selection,
    pub format: Format,
}

pub enum Action {
    Why(Question),
    Watch,
    Release(Release),
    Completion(Shell),
}

pub struct Question {
    /// With none, it is about all stuck pods.
    pub subjects: Vec<Subject>,
    pub files: Vec<PathBuf>,
    /// When they were saved.
    pub at: Option<Timestamp>,
    pub wants_exit_code: bool,
}

#[derive(Clone)]
pub struct Subject {
    pub namespace: Option<String>,
    pub is_job: bool,
    pub name: String,
}

pub struct Release {
    pub older_than: Duration,
    pub finalizers: Vec<String>,
    pub is_confirmed: bool,
}

/// Which cluster, and as whom.
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub request_timeout: Duration,
    /// For a credential plugin that asks the user. A stated timeout leaves none.
    pub login_time: Duration,
}

/// Which pods. An empty selector takes all.
pub struct Selection {
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    pub labels: String,
    pub fields: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Wide,
    Name,
    Json,
    Yaml,
}

impl Subject {
    pub fn key(&self, usual_namespace: &str) -> Key {
        Key::new(self.namespace.as_deref().unwrap_or(usual_namespace), &self.name)
    }
}

impl Access {
    pub fn from(matches: &ArgMatches) -> Self {
        Self {
            kubeconfig: matches.get_one("kubeconfig").cloned(),
            context: matches.get_one("context").cloned(),
            cluster: matches.get_one("cluster").cloned(),
            user: matches.get_one("user").cloned(),
            as_user: matches.get_one("as").cloned(),
            as_groups: all(matches, "as-group"),
            request_timeout: matches.get_one("request-timeout").copied().unwrap_or(Duration::MAX),
            login_time: match matches.value_source("request-timeout") {
                Some(ValueSource::CommandLine) => Duration::ZERO,
                _ => LOGIN_TIME,
            },
        }
    }

    /// What sends a kubectl to the same cluster as the same user.
    pub fn flags(&self) -> impl Iterator<Item = (&'static str, String)> {
        let path = self.kubeconfig.as_ref().map(|path| path.to_string_lossy().into_owned());
        let single = [
            ("kubeconfig", path),
            ("context", self.context.clone()),
            ("cluster", self.cluster.clone()),
            ("user", self.user.clone()),
            ("as", self.as_user.clone()),
        ];
        let given = single.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
        given.chain(self.as_groups.iter().map(|group| ("as-group", group.clone())))
    }

    /// For a shell, each with a blank before it.
    pub fn kubectl_flags(&self) -> String {
        self.flags().map(|(flag, value)| format!(" --{flag} {}", quoted(&value))).collect()
    }
}

impl Selection {
    pub fn from(matches: &ArgMatches) -> Self {
        Self {
            namespace: matches.get_one("namespace").cloned(),
            all_namespaces: matches.get_flag("all-namespaces"),
            labels: matches.get_one("selector").cloned().unwrap_or_default(),
            fields: matches.get_one("field-selector").cloned().unwrap_or_default(),
        }
    }

    pub fn has_selector(&self) -> bool {
        !self.labels.is_empty() || !self.fields.is_empty()
    }
}

fn all<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, id: &str) -> Vec<T> {
    matches.get_many(id).into_iter().flatten().cloned().collect()
}

fn action(matches: &ArgMatches) -> Action {
    match matches.subcommand() {
        Some(("why", why)) => Action::Why(Question {
            subjects: all(why, "POD"),
            files: all(why, "filename"),
            at: why.get_one("at").copied(),
            wants_exit_code: why.get_flag("exit-code"),
        }),
        Some(("release", release)) => Action::Release(Release {
            older_than: release.get_one("older-than").copied().unwrap_or(Duration::MAX),
            finalizers: all(release, "finalizer"),
            is_confirmed: release.get_flag("yes"),
        }),
        Some(("completion", completion)) => {
            Action::Completion(completion.get_one("SHELL").copied().unwrap_or(Shell::Bash))
        }
        _ => Action::Watch,
    }
}

/// Exits 2 on a bad command line.
pub fn parse() -> Options {
    let matches = command().get_matches();
    let options = Options {
        action: action(&matches),
        access: Access::from(&matches),
        selection: Selection::from(&matches),
        format: match matches.get_one::<String>("output").map(String::as_str) {
            Some("wide") => Format::Wide,
            Some("name") => Format::Name,
            Some("json") => Format::Json,
            Some("yaml") => Format::Yaml,
            _ => Format::Text,
        },
    };
    if let Some(advice) = conflict(&options) {
        clap::Error::raw(ErrorKind::ArgumentConflict, format!("{advice}\n")).exit();
    }
    options
}

fn conflict(Options { action, selection, .. }: &Options) -> Option<&'static str> {
    let Action::Why(question) = action else { return None };
    if !question.subjects.is_empty() && (selection.all_namespaces || selection.has_selector()) {
        return Some("a name goes with -n, and not with -A or a selector");
    }
    if !question.files.is_empty() && selection.has_selector() {
        return Some("a selector needs the cluster: with -f, give names or -n");
    }
    None
}
