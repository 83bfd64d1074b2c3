//! What can go wrong, each as one line.

use std::{fmt, io};

#[derive(Debug)]
pub enum Error {
    /// The kubeconfig or the credentials cannot be used.
    Config(String),
    /// No answer, half an answer, or one that is not the API server's.
    Connection {
        server: String,
        reason: String,
    },
    /// The API server's own refusal, with its HTTP status.
    Refused {
        code: u16,
        message: String,
    },
    /// What was asked about does not exist.
    Unknown(String),
    /// The file of `why -f`.
    Input(String),
    Output(io::Error),
    System(io::Error),
}

impl Error {
    pub const UNAUTHORIZED: u16 = 401;
    pub const FORBIDDEN: u16 = 403;
    pub const NOT_FOUND: u16 = 404;
    /// The API server no longer has the changes since the version asked for.
    pub const GONE: u16 = 410;
    pub const UNPROCESSABLE: u16 = 422;

    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused { code: Self::UNAUTHORIZED, .. } => {
                write!(out, "the cluster does not accept these credentials: log in again")
            }
            Self::Config(message)
            | Self::Refused { message, .. }
            | Self::Unknown(message)
            | Self::Input(message) => write!(out, "{message}"),
            Self::Connection { server, reason } => {
                write!(out, "cannot read from the cluster at {server}: {reason}")
            }
            Self::Output(error) => write!(out, "cannot write the output: {error}"),
            Self::System(error) => write!(out, "cannot start: {error}"),
        }
    }
}
