//! The inside of the `jobinit` binary. It is a library only for the fuzzers, the tests and the
//! man page generator: nothing here is a stable interface.
#![doc(hidden)]
#![cfg_attr(
    not(test),
    deny(
        clippy::expect_used,
        clippy::indexing_slicing,
        clippy::panic,
        clippy::print_stderr,
        clippy::print_stdout,
        clippy::string_slice,
        clippy::unreachable,
        clippy::unwrap_used
    )
)]

mod guard;
pub mod launch;
mod logging;
pub mod processes;
mod report;
pub mod settings;
pub mod stop;
pub mod supervise;
#[allow(unsafe_code)]
pub mod sys;
mod text;
mod tools;

use std::ffi::CStr;
use std::os::unix::ffi::OsStrExt;

use logging::say;
use processes::Scope;
use report::termination_log::TerminationLog;
use settings::{Name, Refusal, Request};
use tools::{explain, init, install, probe};

/// Runs jobinit with its whole `argv`, and returns its exit status.
pub fn run(arguments: impl Iterator<Item = &'static CStr>) -> i32 {
    // First of all: the kernel drops a signal that reaches PID 1 neither blocked nor handled.
    let inherited_mask = sys::signals::block_all();

    let arguments: Vec<_> = arguments.collect();
    let name = Name::of(arguments.first().map_or(b"", |word| word.to_bytes()));
    let scope = Scope::find();
    let variable = |key: &str| std::env::var_os(key).map(|value| value.as_bytes().to_vec());
    let request = settings::read(name, &arguments, &variable, scope != Scope::Descendants);

    match request {
        Ok(Request::Run(settings, command)) if settings.bypass => {
            launch::in_place(&settings, &command, None, inherited_mask)
        }
        Ok(Request::Run(settings, command)) => {
            if settings.plain.is_none() {
                let entries = &mut sys::process::environment().map(CStr::to_bytes);
                settings::near_misses(entries, &mut |miss| say!("{miss}"));
            }
            supervise::run(&settings, &command, inherited_mask, scope)
        }
        Ok(Request::Pause(settings)) => {
            init::publish_command(init::NO_COMMAND);
            supervise::pause(&settings)
        }
        Ok(Request::Install(paths)) => exit_status(install::install(&paths), name.refusal_status),
        Ok(Request::Probe(texts)) => {
            sys::signals::set_mask(inherited_mask);
            exit_status(probe::probe(&texts), 1)
        }
        Ok(Request::Explain) => {
            let explanation = explain::explain();
            sys::signals::set_mask(inherited_mask);
            match explanation {
                Ok(text) => i32::from(logging::print(text.as_bytes(), false).is_err()),
                Err(reason) => exit_status(Err(format!("cannot explain: {reason}")), 1),
            }
        }
        Ok(Request::GitlabStage(settings, shell)) => match guard::shell_code(&settings, shell) {
            Ok(code) => i32::from(logging::print(&code, false).is_err()),
            Err(reason) => exit_status(Err(format!("the cancel guard is off: {reason}")), 1),
        },
        Ok(Request::GitlabGuard(settings, shell)) => guard::run(&settings, shell, inherited_mask)
            .unwrap_or_else(|reason| exit_status(Err(reason), name.refusal_status)),
        Ok(Request::Print { text, on_stderr }) => {
            sys::signals::set_mask(inherited_mask);
            i32::from(logging::print(text.as_bytes(), on_stderr).is_err())
        }
        Err(Refusal { reason, log }) => {
            TerminationLog::at(&log, c"").write(format_args!("did not start: {reason}"));
            exit_status(Err(reason), name.refusal_status)
        }
    }
}

fn exit_status(outcome: Result<(), String>, failure: i32) -> i32 {
    outcome.map_or_else(
        |reason| {
            say!("{reason}");
            failure
        },
        |()| 0,
    )
}
