//! Standard input as a log. It cannot be read again, so it has no saved position.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::chain::Reading;
use crate::input::unpack::decode;

const CHUNK: usize = 64 << 10;
/// Long enough for a busy writer to refill the pipe.
const WAIT: Duration = Duration::from_millis(2);

pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    pub has_ended: bool,
    pub has_failed: bool,
}

impl Pipe {
    pub fn stdin() -> Self {
        let (sender, chunks) = mpsc::sync_channel(16);
        std::thread::spawn(move || {
            let (mut stdin, mut buffer) = (decode(io::stdin()), vec![0; CHUNK]);
            loop {
                match stdin.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(0) => return,
                    read => {
                        let has_failed = read.is_err();
                        if sender.send(read.map(|length| buffer[..length].to_vec())).is_err()
                            || has_failed
                        {
                            return;
                        }
                    }
                }
            }
        });
        Self { chunks, has_ended: false, has_failed: false }
    }

    pub fn read(&mut self, buffer: &mut Vec<u8>) -> io::Result<Reading> {
        match self.chunks.recv_timeout(WAIT) {
            Ok(chunk) => {
                self.has_failed |= chunk.is_err();
                *buffer = chunk?;
                Ok(Reading::Text)
            }
            Err(RecvTimeoutError::Disconnected)
                if !std::mem::replace(&mut self.has_ended, true) =>
            {
                Ok(Reading::Break)
            }
            Err(_) => Ok(Reading::CaughtUp),
        }
    }
}
