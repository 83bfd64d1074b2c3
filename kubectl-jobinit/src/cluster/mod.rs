//! Talks to the API server. Every request is a GET, but for `patch`, which only `release` calls.

pub mod changes;
mod connection;
mod kubectl;
pub mod paths;

use std::cell::Cell;
use std::time::{Duration, Instant};

use http::{Method, Request, Response, StatusCode, header};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::command_line::{Access, Selection};
use crate::error::Error;
use crate::objects::or_default;
use connection::{AGENT, Connection};
pub use paths::{Collection, Scope};

/// As kubectl's.
const PAGE_SIZE: &str = "500";
const MOST_RETRIES: u32 = 10;
const RETRY_PAUSE: Duration = Duration::from_millis(500);
/// The `Date` header has whole seconds, so a smaller difference says nothing of the clocks.
const CLOCKS_AGREE: SignedDuration = SignedDuration::from_secs(2);

pub struct Cluster {
    connection: Connection,
    request_timeout: Duration,
    /// Added to the wait for the first answer.
    login_time: Cell<Duration>,
    /// How far the API server's clock is ahead of ours.
    skew: Cell<SignedDuration>,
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

impl Cluster {
    pub fn connect(access: &Access) -> Result<Self, Error> {
        let connection = Connection::open(access)?;
        let login_time = if connection.may_log_in { access.login_time } else { Duration::ZERO };
        Ok(Self {
            connection,
            login_time: login_time.into(),
            request_timeout: access.request_timeout,
            skew: Cell::default(),
        })
    }

    /// By the API server's clock, which set the times in its objects.
    pub fn now(&self) -> Timestamp {
        let now = Timestamp::now();
        now.checked_add(self.skew.get()).unwrap_or(now)
    }

    /// That of `-n`, or else the context's.
    pub fn namespace<'a>(&'a self, selection: &'a Selection) -> &'a str {
        selection.namespace.as_deref().unwrap_or(self.connection.client.default_namespace())
    }

    pub fn scope<'a>(&'a self, selection: &'a Selection) -> Scope<'a> {
        Some(self.namespace(selection)).filter(|_| !selection.all_namespaces)
    }

    /// A namespace that does not exist lists as empty. Returns whether it could be checked.
    pub async fn require_namespace(&self, name: &str) -> Result<bool, Error> {
        match self.find::<IgnoredAny>(&paths::namespace(name)).await {
            Ok(None) => Err(Error::Unknown(format!("the cluster has no namespace \"{name}\""))),
            answer => Ok(answer.is_ok()),
        }
    }

    /// `None` if the API server says that there is no such object.
    pub async fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Error> {
        match self.get(path).await {
            Err(error) if error.code() == Some(Error::NOT_FOUND) => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        self.exchange(Method::GET, url, &[]).await
    }

    /// Applies a JSON patch.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<(), Error> {
        let sent =
            self.exchange::<IgnoredAny>(Method::PATCH, path, patch.to_string().as_bytes()).await;
        sent.map(drop)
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

    /// The version that the cluster's store has reached.
    pub async fn version(&self, collection: Collection) -> Result<String, Error> {
        let page: Page<IgnoredAny> = self.get(&collection.with("limit", "1").url()).await?;
        Ok(page.metadata.resource_version)
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        body: &[u8],
    ) -> Result<T, Error> {
        let answer = self.open(method, url, body, self.request_timeout).await?;
        let read = async { answer.collect_bytes().await.map_err(|error| self.failure(&error)) };
        self.parse(&self.within(self.request_timeout, read).await?)
    }

    /// The body of a successful answer. A server that is busy is asked again, for a while.
    async fn open(
        &self,
        method: Method,
        url: &str,
        body: &[u8],
        patience: Duration,
    ) -> Result<Body, Error> {
        let patience = patience.saturating_add(self.login_time.take());
        let (began, mut retries) = (Instant::now(), 0);
        loop {
            let response = self.within(patience, self.send(&method, url, body)).await?;
            if response.status().is_success() {
                self.read_clock(&response);
                return Ok(response.into_body());
            }
            let has_time = |pause: &Duration| began.elapsed().saturating_add(*pause) < patience;
            match pause_after(&response).filter(|pause| retries < MOST_RETRIES && has_time(pause)) {
                Some(pause) => sleep(pause).await,
                None => {
                    return self
                        .within(patience, async { Err(self.refusal(response).await) })
                        .await;
                }
            }
            retries += 1;
        }
    }

    async fn send(&self, method: &Method, url: &str, body: &[u8]) -> Result<Response<Body>, Error> {
        if self.connection.proxy.as_ref().is_some_and(kubectl::Proxy::has_ended) {
            return Err(Error::Config("kubectl, which made the connection, has ended".into()));
        }
        let mut request =
            Request::builder().method(method).uri(url).header(header::USER_AGENT, AGENT);
        if method == Method::PATCH {
            request = request.header(header::CONTENT_TYPE, "application/json-patch+json");
        }
        let request =
            request.body(Body::from(body.to_vec())).map_err(|error| self.failure(&error))?;
        self.connection.client.send(request).await.map_err(|error| self.failure(&error))
    }

    async fn refusal(&self, response: Response<Body>) -> Error {
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            return self.broken(format!(
                "it keeps answering {status}, so it is overloaded or throttles this user"
            ));
        }
        let body = response.into_body().collect_bytes().await.unwrap_or_default();
        match serde_json::from_slice::<Refusal>(&body) {
            Ok(refusal) => refusal.into(),
            // That is how kubectl says why it got no answer.
            Err(_) if status == StatusCode::INTERNAL_SERVER_ERROR && !body.is_empty() => {
                let words = String::from_utf8_lossy(&body);
                self.broken(words.split_whitespace().collect::<Vec<_>>().join(" "))
            }
            Err(_) => self.broken(format!("it answers {status}")),
        }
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
        Error::Connection { server: self.connection.server.clone(), reason }
    }
}

/// How long to wait before asking again, if this answer calls for that.
fn pause_after(response: &Response<Body>) -> Option<Duration> {
    let busy = [
        StatusCode::TOO_MANY_REQUESTS,
        StatusCode::SERVICE_UNAVAILABLE,
        StatusCode::GATEWAY_TIMEOUT,
    ];
    let asked =
        response.headers().get(header::RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    busy.contains(&response.status()).then(|| asked.map_or(RETRY_PAUSE, Duration::from_secs))
}

fn root_cause(error: &dyn std::error::Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        // rustls words this as a fault of the peer's TLS, with a link to its manual.
        None if error.to_string().contains("close_notify") => "the connection was closed".into(),
        None => error.to_string(),
    }
}
