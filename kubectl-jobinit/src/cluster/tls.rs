//! TLS that takes two things which kubectl takes and rustls does not: a server whose own
//! certificate is the kubeconfig's authority, and a client certificate of X.509 version 1.

use std::fs;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::client::ConfigExt;
use kube::config::AuthInfo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use secrecy::ExposeSecret;

use crate::error::Error;

pub fn settings(config: &Config) -> Result<ClientConfig, Error> {
    // With no authority, kube's settings trust the system's, or nothing is verified if asked.
    let mut anonymous = config.clone();
    anonymous.auth_info = AuthInfo::default();
    if config.accept_invalid_certs || config.cluster_url.scheme_str() == Some("http") {
        // They need none of the system's, which a machine may lack.
        anonymous.root_cert.get_or_insert_default();
    }
    let mut settings = anonymous
        .rustls_client_config()
        .map_err(|error| unusable("certificate authority", error))?;
    let provider = settings.crypto_provider().clone();
    let reread =
        config.root_cert_file.as_ref().and_then(|path| authorities(&fs::read(path).ok()?).ok());
    if let Some(authorities) =
        reread.or(config.root_cert.clone()).filter(|_| !config.accept_invalid_certs)
    {
        let algorithms = provider.signature_verification_algorithms;
        settings
            .dangerous()
            .set_certificate_verifier(Arc::new(Verifier { authorities, algorithms }));
    }
    if let Some((chain, key)) = identity(&config.auth_info)? {
        let key = provider
            .key_provider
            .load_private_key(key)
            .map_err(|error| unusable("client key", error))?;
        // rustls' usual way in parses the certificate, which is the server's business.
        settings.client_auth_cert_resolver =
            Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));
    }
    Ok(settings)
}

pub fn authorities(pem: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    Ok(certificates(pem, "certificate authority")?.iter().map(|der| der.to_vec()).collect())
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(unusable(what, "it holds no certificate in PEM")),
    }
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

fn identity(user: &AuthInfo) -> Result<Option<Identity>, Error> {
    let (data, path) =
        (user.client_certificate_data.as_deref(), user.client_certificate.as_deref());
    let Some(chain) = inline_or_file(data, path, "client certificate")? else { return Ok(None) };
    let data = user.client_key_data.as_ref().map(ExposeSecret::expose_secret);
    let key = inline_or_file(data, user.client_key.as_deref(), "client key")?.unwrap_or_default();
    let key = PrivateKeyDer::from_pem_slice(&key)
        .map_err(|_| unusable("client key", "it holds no key in PEM"))?;
    Ok(Some((certificates(&chain, "client certificate")?, key)))
}

fn inline_or_file(
    base64: Option<&str>,
    path: Option<&str>,
    what: &str,
) -> Result<Option<Vec<u8>>, Error> {
    match (base64.filter(|it| !it.is_empty()), path.filter(|it| !it.is_empty())) {
        (Some(base64), _) => {
            let unwrapped: String = base64.split_whitespace().collect();
            BASE64_STANDARD
                .decode(unwrapped)
                .map(Some)
                .map_err(|_| unusable(what, "it is not base64"))
        }
        (None, Some(path)) => {
            fs::read(path).map(Some).map_err(|error| unusable(what, format!("{path}: {error}")))
        }
        (None, None) => Ok(None),
    }
}

fn unusable(what: &str, why: impl std::fmt::Display) -> Error {
    Error::Config(format!("cannot use the {what}: {why}"))
}

#[derive(Debug)]
struct Verifier {
    authorities: Vec<Vec<u8>>,
    algorithms: WebPkiSupportedAlgorithms,
}

/// webpki finds these two faults only in a certificate whose dates it has accepted.
fn is_only_unchained(error: &rustls::Error) -> bool {
    match error {
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => true,
        rustls::Error::InvalidCertificate(CertificateError::Other(other)) => {
            other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
        }
        _ => false,
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let trusted = &self.authorities;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            trusted.iter().map(|der| CertificateDer::from(der.as_slice())),
        );

        let parsed = ParsedCertificate::try_from(own)?;
        let is_itself_trusted = trusted.iter().any(|der| der == own.as_ref());
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            Err(error) if is_itself_trusted && is_only_unchained(&error) => {}
            chained => chained?,
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
