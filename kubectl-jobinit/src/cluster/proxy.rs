//! Chooses a proxy as kubectl does.

use std::env;
use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use kube::Config;

use crate::error::Error;

/// The kubeconfig's proxy is always used. That of the environment has exceptions.
pub fn choose(config: &Config) -> Result<Option<Intercept>, Error> {
    let server = &config.cluster_url;
    if let Some(proxy) = &config.proxy_url {
        let proxy = Matcher::builder().all(proxy.to_string()).build().intercept(server);
        let unknown =
            || Error::Config("the kubeconfig's proxy-url must be http, https or socks5".into());
        return proxy.map(Some).ok_or_else(unknown);
    }
    let exceptions = exceptions(server);
    if is_loopback(server) || exceptions.iter().any(|entry| entry == "*") {
        return Ok(None);
    }
    let proxies = Matcher::builder().http(variable("HTTP_PROXY")).https(variable("HTTPS_PROXY"));
    Ok(proxies.no(exceptions.join(",")).build().intercept(server))
}

fn variable(name: &str) -> String {
    let values =
        [name.into(), name.to_lowercase()].map(|name: String| env::var(name).unwrap_or_default());
    values.into_iter().find(|value| !value.is_empty()).unwrap_or_default()
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// `NO_PROXY`, with Go's `HOST:PORT` and `*.DOMAIN` put into the matcher's words.
fn exceptions(server: &Uri) -> Vec<String> {
    let usual_port = if server.scheme_str() == Some("https") { 443 } else { 80 };
    let port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    let plain = |entry: &str| {
        let host = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
        host.strip_prefix("*.").map_or(host.into(), |domain| format!(".{domain}"))
    };
    variable("NO_PROXY").split(',').map(|entry| plain(entry.trim())).collect()
}
