//! As much of an HTTP server as the stand-ins need: one GET on each connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};

#[derive(Clone, Debug)]
pub struct Asked {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// Their names are in lower case.
    pub headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    /// The connection is closed after so much of the body.
    pub breaks_after: Option<usize>,
}

impl Asked {
    pub fn read(stream: &mut impl Read) -> Option<Self> {
        // What follows the head is not ours to take, so nothing is read ahead.
        let lines = BufReader::with_capacity(1, stream).lines().map_while(Result::ok);
        let lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let mut words = lines.first()?.split(' ');
        let (method, target) = (words.next()?.into(), words.next()?);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let headers = lines.iter().filter_map(|line| line.split_once(": "));
        Some(Self {
            method,
            path: path.into(),
            query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.query.contains_key(key)
    }
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn write(&self, stream: &mut impl Write) -> io::Result<()> {
        let (status, length) = (self.status, self.body.len());
        let headers: String = self.headers.iter().map(|(k, v)| format!("{k}: {v}\r\n")).collect();
        let head = format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
        );
        stream.write_all(head.as_bytes())?;
        stream.write_all(&self.body[..self.breaks_after.unwrap_or(length).min(length)])?;
        stream.flush()
    }
}
