//! Finds the cluster and the credentials where kubectl does.

use std::env;
use std::path::PathBuf;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::command_line::Options;
use crate::error::Error;

/// A pod's own service account counts only if there is no kubeconfig. A broken one is an error,
/// since falling back could mean another cluster.
pub async fn load(options: &Options) -> Result<Config, Error> {
    let kubeconfig = read(options).map_err(explain)?;
    if kubeconfig.contexts.is_empty() && options.context.is_none() {
        if env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
            let advice = "no cluster is configured: set KUBECONFIG, or pass --kubeconfig";
            return Err(Error::Config(advice.into()));
        }
        return Config::incluster().map_err(|error| {
            Error::Config(format!("no kubeconfig, and no service account in this pod: {error}"))
        });
    }
    let choice = KubeConfigOptions { context: options.context.clone(), ..Default::default() };
    Config::from_custom_kubeconfig(kubeconfig, &choice).await.map_err(explain)
}

fn read(options: &Options) -> Result<Kubeconfig, KubeconfigError> {
    if let Some(path) = &options.kubeconfig {
        return Kubeconfig::read_from(path);
    }
    let paths: Vec<PathBuf> = match env::var_os("KUBECONFIG") {
        Some(list) if !list.is_empty() => env::split_paths(&list).collect(),
        _ => env::home_dir().map(|home| home.join(".kube/config")).into_iter().collect(),
    };
    // kubectl passes over a listed file that does not exist.
    paths.iter().filter(|path| path.exists()).try_fold(Kubeconfig::default(), |merged, path| {
        let mut next = Kubeconfig::read_from(path)?;
        next.current_context.take_if(|name| name.is_empty());
        merged.merge(next)
    })
}

fn explain(error: KubeconfigError) -> Error {
    Error::Config(match error {
        KubeconfigError::LoadContext(name) => format!("the kubeconfig has no context \"{name}\""),
        KubeconfigError::CurrentContextNotSet => {
            "the kubeconfig has no current context: pass --context".into()
        }
        KubeconfigError::ReadConfig(error, path) => {
            format!("cannot read the kubeconfig {}: {error}", path.display())
        }
        // A syntax error's further lines quote the file, tokens included.
        other => other.to_string().lines().next().unwrap_or_default().into(),
    })
}
