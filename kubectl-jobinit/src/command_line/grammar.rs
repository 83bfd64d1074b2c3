//! The commands and their flags, in kubectl's words.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, ValueHint, arg, value_parser};
use clap_complete::Shell;

use super::values::{duration, name, subject, time, timeout};
use crate::diagnosis::runners::ARC_FINALIZER;

pub fn command() -> Command {
    let watch = Command::new("watch").about("Print a line for each pod as it ends");
    Command::new("kubectl-jobinit")
        .bin_name("kubectl jobinit")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Says why a job pod is stuck or gone. Only `release --yes` changes the cluster.")
        .subcommands([why(), watch, release(), completion()])
        .subcommand_required(true)
        .arg_required_else_help(true)
        .args_override_self(true)
        .args(selection().map(|flag| flag.global(true).help_heading("Which pods")))
        .args(access().map(|flag| flag.global(true).help_heading("Which cluster")))
        .arg(
            arg!(-o --output <FORMAT> "How to print")
                .value_parser(["json", "yaml", "wide", "name"])
                .global(true),
        )
}

fn why() -> Command {
    Command::new("why")
        .about("Say why a pod is stuck or gone, and what to do; or list the stuck pods")
        .args([
            arg!([POD]... "NAME, NAMESPACE/NAME or job/NAME. With none, the stuck pods")
                .value_parser(subject),
            arg!(-f --filename <FILE> "Read kubectl's output or an audit log from FILE, or -")
                .value_parser(value_parser!(PathBuf))
                .value_hint(ValueHint::FilePath)
                .action(ArgAction::Append),
            arg!(--at <TIME> "When the files were saved, such as 2026-01-31T14:05:00Z, or now")
                .value_parser(time)
                .requires("filename"),
            arg!(--"exit-code" "Exit 3 if anything is stuck"),
        ])
}

fn release() -> Command {
    Command::new("release")
        .about("List the pods of vanished nodes that only a finalizer holds; free them with --yes")
        .args([
            arg!(--"older-than" <TIME> "How long a pod must have been terminating")
                .value_parser(duration)
                .default_value("5m"),
            arg!(--finalizer <NAME> "The finalizer to remove; can be repeated")
                .action(ArgAction::Append)
                .default_value(ARC_FINALIZER),
            arg!(--yes "Remove the finalizer"),
        ])
}

fn completion() -> Command {
    Command::new("completion")
        .about("Print a shell's completion for the command kubectl-jobinit")
        .after_help(
            "For `kubectl jobinit`, put a link to this program on PATH, named \
             kubectl_complete-jobinit.",
        )
        .arg(arg!(<SHELL>).value_parser(value_parser!(Shell)))
}

fn selection() -> [Arg; 4] {
    [
        arg!(-n --namespace <NAME> "The namespace, if not the context's").value_parser(name),
        arg!(-A --"all-namespaces" "Pods in every namespace").action(ArgAction::SetTrue),
        arg!(-l --selector <LABELS> "Only pods with these labels, such as app=ci,tier!=test"),
        arg!(--"field-selector" <FIELDS> "Only pods with these fields, such as spec.nodeName=a"),
    ]
}

fn access() -> [Arg; 7] {
    [
        arg!(--kubeconfig <FILE> "The kubeconfig, if not $KUBECONFIG or ~/.kube/config")
            .value_parser(value_parser!(PathBuf))
            .value_hint(ValueHint::FilePath),
        arg!(--context <NAME> "The kubeconfig's context, if not its current one"),
        arg!(--cluster <NAME> "The kubeconfig's cluster, if not the context's"),
        arg!(--user <NAME> "The kubeconfig's user, if not the context's"),
        arg!(--as <USER> "Act as this user"),
        arg!(--"as-group" <GROUP> "Act as a member of this group; can be repeated")
            .action(ArgAction::Append),
        arg!(--"request-timeout" <TIME> "How long to wait for each answer; 0 for no limit")
            .value_parser(timeout)
            .default_value("30s"),
    ]
}
