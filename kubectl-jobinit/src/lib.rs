//! `kubectl jobinit`: says why a job pod is stuck or gone. It only reads the cluster.

mod cluster;
mod command_line;
pub mod diagnosis;
mod error;
pub mod objects;
mod output;
pub mod text;
mod watch;
mod why;

use std::io::ErrorKind;
use std::process::ExitCode;

use cluster::Cluster;
use command_line::{Action, Options};
use error::Error;

pub fn main() -> ExitCode {
    let options = command_line::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(Error::System).and_then(|runtime| {
        let outcome = runtime.block_on(run(&options));
        // A name lookup or a credential plugin that has timed out may still hold a thread.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(error)) if error.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

async fn run(options: &Options) -> Result<(), Error> {
    let cluster = Cluster::connect(options).await?;
    match &options.action {
        Action::Why(name) => why::explain(&cluster, name, options).await,
        Action::ListStuck => why::list_stuck(&cluster, options).await,
        Action::Watch => watch::until_stopped(cluster, options).await,
    }
}
