//! The way to the API server: through kubectl, or with the service account of the pod that we are in.

use std::env;

use http::{HeaderValue, Uri};
use hyper_util::rt::{TokioExecutor, TokioIo};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tokio::net::UnixStream;
use tower::{BoxError, ServiceBuilder, service_fn};

use super::kubectl::{self, Proxy};
use crate::command_line::Access;
use crate::error::Error;

pub const AGENT: HeaderValue =
    HeaderValue::from_static(concat!("kubectl-jobinit/", env!("CARGO_PKG_VERSION")));

pub struct Connection {
    pub client: Client,
    /// The API server's URL, for messages.
    pub server: String,
    pub proxy: Option<Proxy>,
    /// kubectl may have the user log in before it sends the first request.
    pub may_log_in: bool,
}

impl Connection {
    /// A pod's own service account counts only if there is no kubeconfig. A broken one is an error,
    /// since falling back could mean another cluster.
    pub fn open(access: &Access) -> Result<Self, Error> {
        let has_kubeconfig = access.kubeconfig.is_some()
            || env::var_os("KUBECONFIG").is_some_and(|list| !list.is_empty())
            || env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
        let names_an_entry =
            access.context.is_some() || access.cluster.is_some() || access.user.is_some();
        let target = if has_kubeconfig || names_an_entry { kubectl::target(access)? } else { None };
        match target {
            Some(target) => Ok(Self::through(Proxy::start(access, &target)?, target)),
            None => Self::of_this_pod(access),
        }
    }

    fn through(proxy: Proxy, target: kubectl::Target) -> Self {
        let socket = proxy.socket.clone();
        let connector = service_fn(move |_: Uri| {
            let socket = socket.clone();
            Box::pin(async move { UnixStream::connect(socket).await.map(TokioIo::new) })
        });
        let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
            .build::<_, Body>(connector);
        let service = ServiceBuilder::new()
            .layer(Config::new(Uri::from_static("http://localhost")).base_uri_layer())
            .map_err(BoxError::from)
            .service(http);
        let client = Client::new(service, target.namespace);
        Self {
            client,
            server: target.server,
            proxy: Some(proxy),
            may_log_in: target.has_a_credential_plugin,
        }
    }

    fn of_this_pod(access: &Access) -> Result<Self, Error> {
        if env::var_os("KUBERNETES_SERVICE_HOST").is_none() {
            let advice = "no cluster is configured: set KUBECONFIG, or pass --kubeconfig";
            return Err(Error::Config(advice.into()));
        }
        let unusable = |error: &dyn std::error::Error| {
            Error::Config(format!("no kubeconfig, and no service account in this pod: {error}"))
        };
        let mut config = Config::incluster().map_err(|error| unusable(&error))?;
        config.default_retry = false;
        config.auth_info.impersonate = access.as_user.clone();
        config.auth_info.impersonate_groups = Some(access.as_groups.clone());
        let server = config.cluster_url.to_string().trim_end_matches('/').into();
        let client = Client::try_from(config).map_err(|error| unusable(&error))?;
        Ok(Self { client, server, proxy: None, may_log_in: false })
    }
}
