//! Puts together the credentials, TLS and the proxy.

use std::time::Duration;

use http::{HeaderValue, Uri, header};
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{self, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use jiff::Timestamp;
use kube::client::{AuthError, Body, ConfigExt};
use kube::{Client, Config};
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use super::{credentials, proxy, tls};
use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const AGENT: &str = concat!("kubectl-jobinit/", env!("CARGO_PKG_VERSION"));

#[derive(Clone)]
pub struct Connection {
    pub client: Client,
    /// When its credentials have to be obtained again.
    expires: Option<Timestamp>,
}

impl Connection {
    /// Reads certificate files, and asks a credential plugin.
    pub fn open(config: &Config) -> Result<Self, Error> {
        let mut config = config.clone();
        config.headers.push((header::USER_AGENT, HeaderValue::from_static(AGENT)));
        let expires = credentials::obtain(&mut config.auth_info)?;
        // If our clock calls fresh credentials expired, asking again would not help.
        Ok(Self {
            client: client(&config)?,
            expires: expires.filter(|&time| time > Timestamp::now()),
        })
    }

    pub fn has_expired(&self) -> bool {
        self.expires.is_some_and(|time| time <= Timestamp::now())
    }
}

fn client(config: &Config) -> Result<Client, Error> {
    let tls = tls::settings(config)?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let Some(proxy) = proxy::choose(config)? else { return over(tcp, tls, config) };

    if proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks")) {
        let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
        if let Some((user, password)) = proxy.raw_auth() {
            socks = socks.with_auth(user.into(), password.into());
        }
        return over(socks, tls, config);
    }
    let to_the_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
    let mut tunnel =
        Tunnel::new(proxy.uri().clone(), to_the_proxy.enable_http1().wrap_connector(tcp));
    if let Some(authorization) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(authorization.clone());
    }
    over(tunnel, tls, config)
}

/// A client that reaches the server's port through this connector.
fn over<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<Client, Error>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: connect::Connection + Read + Write + Send + Unpin,
    C::Future: Send,
    C::Error: Into<BoxError>,
{
    let mut https = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = name
            .try_into()
            .map_err(|_| Error::Config("the kubeconfig's tls-server-name is not a name".into()))?;
        https = https.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    let http = hyper_util::client::legacy::Builder::new(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, Body>(https.enable_http1().wrap_connector(connector));
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer().map_err(no_credentials)?)
        .layer(config.extra_headers_layer().map_err(no_credentials)?)
        .map_err(BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

fn no_credentials(error: kube::Error) -> Error {
    Error::Config(match error {
        // The library's own words quote the program's output, which may hold a token.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, out }) => {
            format!("the credential plugin {cmd} failed ({})", out.status)
        }
        _ => format!("cannot use the kubeconfig's credentials: {error}"),
    })
}
