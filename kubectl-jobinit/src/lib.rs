//! `kubectl jobinit`: says why a job pod is stuck or gone, and frees the runner pods of a vanished
//! node. Only `release --yes` writes to the cluster.

mod cluster;
mod command_line;
mod completion;
pub mod diagnosis;
mod error;
pub mod objects;
mod output;
mod release;
pub mod text;
mod watch;
mod why;

use std::io::ErrorKind;
use std::process::ExitCode;

use cluster::Cluster;
use command_line::Action;
use error::Error;

pub fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Error::System).and_then(|runtime| {
        let outcome = runtime.block_on(run());
        // A name lookup that has timed out may still hold a thread.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(status) => status,
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&error);
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<ExitCode, Error> {
    if let Some(words) = completion::request() {
        return completion::answer(words).await.map(|()| ExitCode::SUCCESS);
    }
    let options = &command_line::parse();
    let cluster = || Cluster::connect(&options.access);
    match &options.action {
        Action::Why(question) => why::answer(question, options).await,
        Action::Watch => {
            watch::until_stopped(&cluster()?, options).await.map(|()| ExitCode::SUCCESS)
        }
        Action::Release(request) => release::run(&cluster()?, request, options).await,
        Action::Completion(shell) => completion::script(*shell).map(|()| ExitCode::SUCCESS),
    }
}
