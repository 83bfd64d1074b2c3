//! Finds the cluster and the credentials where kubectl does.

use std::env;
use std::path::PathBuf;

use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, ExecAuthCluster, Kubeconfig, KubeconfigError};

use super::tls;
use crate::command_line::Access;
use crate::error::Error;

/// A pod's own service account counts only if there is no kubeconfig. A broken one is an error,
/// since falling back could mean another cluster.
pub fn load(access: &Access) -> Result<Config, Error> {
    let kubeconfig = read(access).map_err(explain)?;
    let names_one = access.context.is_some() || access.cluster.is_some() || access.user.is_some();
    let mut config = match kubeconfig.contexts.is_empty() && !names_one {
        true => of_this_pod()?,
        false => choose(&kubeconfig, access)?,
    };
    if let Some(user) = &access.as_user {
        config.auth_info.impersonate = Some(user.clone());
    }
    if !access.as_groups.is_empty() {
        config.auth_info.impersonate_groups = Some(access.as_groups.clone());
    }
    Ok(config)
}

fn of_this_pod() -> Result<Config, Error> {
    if env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
        let advice = "no cluster is configured: set KUBECONFIG, or pass --kubeconfig";
        return Err(Error::Config(advice.into()));
    }
    Config::incluster().map_err(|error| {
        Error::Config(format!("no kubeconfig, and no service account in this pod: {error}"))
    })
}

fn read(access: &Access) -> Result<Kubeconfig, KubeconfigError> {
    if let Some(path) = &access.kubeconfig {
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

/// kube's own loader also reads the proxy variables, and refuses values that kubectl takes.
fn choose(kubeconfig: &Kubeconfig, access: &Access) -> Result<Config, Error> {
    let context = context(kubeconfig, access)?;
    let name = access.cluster.as_ref().unwrap_or(&context.cluster);
    let cluster =
        kubeconfig.clusters.iter().find(|it| &it.name == name).and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| missing("cluster", name))?;
    let name = access.user.as_ref().or(context.user.as_ref());
    let user = kubeconfig.auth_infos.iter().find(|it| Some(&it.name) == name);
    if let (Some(name), None) = (&access.user, user) {
        return Err(missing("user", name));
    }
    let mut config =
        of_cluster(cluster, user.and_then(|it| it.auth_info.clone()).unwrap_or_default())?;
    if let Some(namespace) = context.namespace.filter(|name| !name.is_empty()) {
        config.default_namespace = namespace;
    }
    Ok(config)
}

fn context(kubeconfig: &Kubeconfig, access: &Access) -> Result<Context, Error> {
    let current = kubeconfig.current_context.as_ref().filter(|name| !name.is_empty());
    match access.context.as_ref().or(current) {
        Some(name) => {
            let named = kubeconfig.contexts.iter().find(|it| &it.name == name);
            named.and_then(|it| it.context.clone()).ok_or_else(|| missing("context", name))
        }
        None if access.cluster.is_some() => Ok(Context::default()),
        None => Err(Error::Config("the kubeconfig has no current context: pass --context".into())),
    }
}

fn of_cluster(cluster: &Cluster, mut user: AuthInfo) -> Result<Config, Error> {
    let details = ExecAuthCluster::try_from(cluster).map_err(explain)?;
    let authority = details.certificate_authority_data.as_ref().filter(|pem| !pem.is_empty());
    let skips_verification = cluster.insecure_skip_tls_verify.unwrap_or(false);
    let mut server = cluster.server.clone().unwrap_or_default();
    if !server.contains("://") {
        let has_certificate =
            user.client_certificate.is_some() || user.client_certificate_data.is_some();
        if authority.is_some() || skips_verification || has_certificate {
            server.insert_str(0, "https://");
        } else {
            // As in kubectl this is plain HTTP, which nobody asked to send credentials over.
            server.insert_str(0, "http://");
            user = AuthInfo::default();
        }
    }
    let mut config = Config::new(url(&server, "server")?);
    config.root_cert = authority.map(|pem| tls::authorities(pem)).transpose()?;
    config.accept_invalid_certs = skips_verification;
    config.disable_compression = cluster.disable_compression.unwrap_or(false);
    config.tls_server_name = cluster.tls_server_name.clone().filter(|name| !name.is_empty());
    let proxy = cluster.proxy_url.as_ref().filter(|proxy| !proxy.is_empty());
    config.proxy_url = proxy.map(|proxy| url(proxy, "proxy-url")).transpose()?;
    if let Some(helper) = user.exec.as_mut().filter(|helper| helper.provide_cluster_info) {
        helper.cluster = Some(details);
    }
    config.auth_info = user;
    Ok(config)
}

/// The text is not quoted, since it may hold a password.
fn url(text: &str, field: &str) -> Result<Uri, Error> {
    let url =
        text.parse::<Uri>().ok().filter(|url| url.host().is_some_and(|host| !host.is_empty()));
    url.ok_or_else(|| Error::Config(format!("the kubeconfig's {field} is not a URL")))
}

fn missing(what: &str, name: &str) -> Error {
    Error::Config(format!("the kubeconfig has no {what} \"{name}\""))
}

fn explain(error: KubeconfigError) -> Error {
    Error::Config(match error {
        KubeconfigError::ReadConfig(error, path) => {
            format!("cannot read the kubeconfig {}: {error}", path.display())
        }
        // A syntax error's further lines quote the file, tokens included.
        other => other.to_string().lines().next().unwrap_or_default().into(),
    })
}
