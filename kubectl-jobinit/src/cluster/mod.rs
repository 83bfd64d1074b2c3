//! Reads from the API server. Every request is a GET.

pub mod changes;
mod config;

use std::cell::Cell;
use std::time::Duration;

use http::{Request, Response, header};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::client::{AuthError, Body};
use kube::{Client, Config};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use crate::command_line::Options;
use crate::error::Error;
use crate::objects::or_default;

/// As kubectl's.
const PAGE_SIZE: &str = "500";
/// The `Date` header has whole seconds, so a smaller difference says nothing of the clocks.
const CLOCKS_AGREE: SignedDuration = SignedDuration::from_secs(2);

pub struct Cluster {
    client: Client,
    config: Config,
    request_timeout: Duration,
    /// How far the API server's clock is ahead of ours.
    skew: Cell<SignedDuration>,
    pub namespace: String,
}

/// A collection, and its query.
#[derive(Clone)]
pub struct Collection {
    path: String,
    query: Vec<(&'static str, String)>,
}

#[derive(Deserialize)]
#[serde(bound = "T: DeserializeOwned")]
struct Page<T> {
    metadata: Position,
    #[serde(deserialize_with = "or_default")]
    items: Vec<T>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Position {
    r#continue: String,
    resource_version: String,
}

#[derive(Deserialize)]
struct Refusal {
    code: u16,
    message: String,
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Self {
        Self::Refused { code, message }
    }
}

impl Collection {
    pub fn at(path: impl Into<String>) -> Self {
        Self { path: path.into(), query: Vec::new() }
    }

    pub fn with(mut self, key: &'static str, value: &str) -> Self {
        if !value.is_empty() {
            self.query.push((key, value.into()));
        }
        self
    }

    fn url(&self) -> String {
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        format!("{}?{query}", self.path)
    }
}

impl Cluster {
    pub async fn connect(options: &Options) -> Result<Self, Error> {
        let mut config = config::load(options).await?;
        let agent = concat!("kubectl-jobinit/", env!("CARGO_PKG_VERSION"));
        config.headers.push((header::USER_AGENT, header::HeaderValue::from_static(agent)));
        Ok(Self {
            client: client(&config)?,
            namespace: options.namespace.as_ref().unwrap_or(&config.default_namespace).clone(),
            config,
            request_timeout: options.request_timeout,
            skew: Cell::default(),
        })
    }

    /// Whether the client certificate that a credential plugin gave has run out.
    pub fn certificate_has_expired(&self) -> bool {
        self.client.valid_until().is_some_and(|end| end < self.now())
    }

    /// Reads certificate files, and asks a credential plugin, anew.
    pub fn renew_credentials(&mut self) -> Result<(), Error> {
        self.client = client(&self.config)?;
        Ok(())
    }

    /// By the API server's clock, which set the times in its objects.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.skew.get()).unwrap_or(now)
    }

    /// The pods that `-n`, `-A` and `-l` select.
    pub fn pods(&self, options: &Options) -> Collection {
        let path = match options.all_namespaces {
            true => "pods".into(),
            false => format!("namespaces/{}/pods", self.namespace),
        };
        Collection::at(path).with("labelSelector", options.selector.as_deref().unwrap_or_default())
    }

    /// `None` if the API server says that there is no such object.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        match self.get(path).await {
            Err(error) if error.code() == Some(Error::NOT_FOUND) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Reads a collection in pages. Returns the version that a watch goes on from.
    pub async fn list<T: DeserializeOwned>(
        &self,
        collection: &Collection,
        mut take: impl FnMut(T),
    ) -> Result<String, Error> {
        let mut next = String::new();
        loop {
            let url = collection.clone().with("limit", PAGE_SIZE).with("continue", &next).url();
            let page: Page<T> = self.get(&url).await?;
            page.items.into_iter().for_each(&mut take);
            next = page.metadata.r#continue;
            if next.is_empty() {
                return Ok(page.metadata.resource_version);
            }
        }
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        let read = async {
            let body = self.open(url).await?.collect_bytes().await;
            self.parse(&body.map_err(|error| self.failure(&error))?)
        };
        self.within(self.request_timeout, read).await
    }

    /// The body of a successful answer.
    async fn open(&self, url: &str) -> Result<Body, Error> {
        let request = Request::get(format!("/api/v1/{url}")).body(Body::empty());
        let request = request.map_err(|error| self.failure(&error))?;
        let response = self.client.send(request).await.map_err(|error| match error {
            kube::Error::Auth(_) => no_credentials(&error),
            _ => self.failure(&error),
        })?;
        self.read_clock(&response);
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        Err(match serde_json::from_slice::<Refusal>(&body) {
            Ok(refusal) => refusal.into(),
            Err(_) => self.broken(format!("it answers {status}")),
        })
    }

    fn read_clock(&self, response: &Response<Body>) {
        let date = response.headers().get(header::DATE);
        if let Some(Ok(theirs)) = date.map(|date| DateTimeParser::new().parse_timestamp(date)) {
            let skew = theirs.duration_since(Timestamp::now());
            self.skew.set(if skew.abs() > CLOCKS_AGREE { skew } else { SignedDuration::ZERO });
        }
    }

    async fn within<T>(
        &self,
        time: Duration,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        timeout(time, work).await.map_err(|_| self.broken(format!("no answer in {time:?}")))?
    }

    fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(json)
            .map_err(|error| self.broken(format!("its answer is not Kubernetes' ({error})")))
    }

    fn failure(&self, error: &dyn std::error::Error) -> Error {
        self.broken(root_cause(error))
    }

    fn broken(&self, reason: String) -> Error {
        let server = self.config.cluster_url.to_string().trim_end_matches('/').into();
        Error::Connection { server, reason }
    }
}

fn client(config: &Config) -> Result<Client, Error> {
    Client::try_from(config.clone()).map_err(|error| no_credentials(&error))
}

fn no_credentials(error: &kube::Error) -> Error {
    Error::Config(match error {
        // The library's own words for these two quote the plugin's output, which may hold a token.
        kube::Error::Auth(AuthError::AuthExecRun { cmd, out }) => {
            format!("the credential plugin {cmd} failed ({})", out.status)
        }
        kube::Error::Auth(AuthError::AuthExecParse(_)) => {
            "the kubeconfig's credential plugin printed no credentials".into()
        }
        _ => format!("cannot use the kubeconfig's credentials: {error}"),
    })
}

fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        // rustls words this as a fault of the peer's TLS, with a link to its manual.
        None if error.to_string().contains("close_notify") => "the connection was closed".into(),
        None => error.to_string(),
    }
}
