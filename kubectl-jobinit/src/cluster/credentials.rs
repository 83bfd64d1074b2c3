//! Gets credentials from a file or a plugin. kube would keep a file's last newline, run a plugin
//! three times, and hide what that says.

use std::fs;
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::json;

use crate::error::Error;

/// A pod's token and its certificate authority are replaced while it runs.
const FILES_LAST: SignedDuration = SignedDuration::from_mins(1);

#[derive(Deserialize)]
struct ExecCredential {
    status: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Replaces the user's token file or plugin with what it gives. Returns when that expires.
pub fn obtain(user: &mut AuthInfo) -> Result<Option<Timestamp>, Error> {
    user.token.take_if(|token| token.expose_secret().is_empty());
    let plugin = user.exec.take();
    if let Some(path) =
        user.token_file.take().filter(|path| !path.is_empty() && user.token.is_none())
    {
        let token = fs::read_to_string(&path).map_err(|error| {
            Error::Config(format!("cannot read the token file {path}: {error}"))
        })?;
        user.token = Some(token.trim().into());
        return Ok(Timestamp::now().checked_add(FILES_LAST).ok());
    }
    let Some(plugin) = plugin.filter(|_| user.token.is_none()) else { return Ok(None) };
    let credentials = run(&plugin)?;
    user.token = credentials.token.filter(|token| !token.is_empty()).map(Into::into);
    if let (Some(certificate), Some(key)) =
        (credentials.client_certificate_data, credentials.client_key_data)
    {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    }
    Ok(credentials.expiration_timestamp)
}

fn run(plugin: &ExecConfig) -> Result<Credentials, Error> {
    let program = plugin.command.as_deref().unwrap_or_default();
    let is_interactive =
        plugin.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    let mut request = json!({
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables =
        plugin.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value")));
    let output = Command::new(program)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| Error::NoCredentialPlugin {
            reason: format!("cannot run the credential plugin {program}: {error}"),
            install_hint: plugin.install_hint.clone().unwrap_or_default(),
        })?;
    if !output.status.success() {
        return Err(Error::Config(format!(
            "the credential plugin {program} failed ({})",
            output.status
        )));
    }
    // The parser's own error would quote the output, which may hold a token.
    match serde_saphyr::from_slice::<ExecCredential>(&output.stdout) {
        Ok(ExecCredential { status })
            if status.token.is_some() || status.client_key_data.is_some() =>
        {
            Ok(status)
        }
        _ => Err(Error::Config(format!("the credential plugin {program} printed no credentials"))),
    }
}
