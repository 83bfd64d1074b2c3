//! One watch request, read change by change.

use std::time::Duration;

use http::Method;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;

use super::{Cluster, Collection, Refusal};
use crate::error::Error;
use crate::objects::Pod;

/// The API server ends each request after this long. A longer silence is a dead connection.
const REQUEST_LASTS: Duration = Duration::from_secs(45);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub enum Change {
    Present(Pod),
    Removed(Pod),
    /// Only the version has moved.
    Bookmark(Pod),
}

#[derive(Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
enum Line {
    Added(Pod),
    Modified(Pod),
    Deleted(Pod),
    Bookmark(Pod),
    Error(Refusal),
}

pub struct Changes<'a> {
    cluster: &'a Cluster,
    body: Body,
    unread: Vec<u8>,
}

impl<'a> Changes<'a> {
    pub async fn since(
        version: &str,
        cluster: &'a Cluster,
        pods: &Collection,
    ) -> Result<Self, Error> {
        let url = (pods.clone().with("watch", "true").with("allowWatchBookmarks", "true"))
            .with("resourceVersion", version)
            .with("timeoutSeconds", &REQUEST_LASTS.as_secs().to_string())
            .url();
        let patience = cluster.request_timeout.min(LONGEST_SILENCE);
        let body = cluster.open(Method::GET, &url, &[], patience).await?;
        Ok(Self { cluster, body, unread: Vec::new() })
    }

    /// `None` once the API server has ended the request.
    pub async fn next(&mut self) -> Result<Option<Change>, Error> {
        let cluster = self.cluster;
        let Some(line) = cluster.within(LONGEST_SILENCE, self.next_line()).await? else {
            return Ok(None);
        };
        Ok(Some(match cluster.parse(&line)? {
            Line::Added(pod) | Line::Modified(pod) => Change::Present(pod),
            Line::Deleted(pod) => Change::Removed(pod),
            Line::Bookmark(pod) => Change::Bookmark(pod),
            Line::Error(refusal) => return Err(refusal.into()),
        }))
    }

    async fn next_line(&mut self) -> Result<Option<Vec<u8>>, Error> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                return Ok(Some(self.unread.drain(..=end).collect()));
            }
            let Some(frame) = self.body.frame().await else {
                return match self.unread.is_empty() {
                    true => Ok(None),
                    false => Err(self.cluster.broken("its answer broke off".into())),
                };
            };
            if let Some(data) = frame.map_err(|error| self.cluster.failure(&error))?.data_ref() {
                self.unread.extend_from_slice(data);
            }
        }
    }
}
