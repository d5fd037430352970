//! Passing a child's output on through the mask, a line at a time.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

const LONGEST_LINE: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_millis(500);

/// Drop it once the child has ended: that waits for the last lines.
pub struct Relay {
    /// Disconnects at the stream's end.
    ended: Receiver<()>,
    is_reading: Arc<AtomicBool>,
}

impl Relay {
    pub fn new(stream: impl Read + Send + 'static, show: fn(&str)) -> Self {
        let ((running, ended), is_reading) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let relay = Self { ended, is_reading: Arc::clone(&is_reading) };
        std::thread::spawn(move || {
            let (_running, mut stream) = (running, BufReader::new(stream));
            loop {
                let mut line = Vec::new();
                is_reading.store(true, Relaxed);
                let Ok(1..) = (&mut stream).take(LONGEST_LINE).read_until(b'\n', &mut line) else { break };
                is_reading.store(false, Relaxed);
                show(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']));
            }
        });
        relay
    }
}

impl Drop for Relay {
    /// A browser that the child opened holds the stream for good, so only a slow reader of ours is waited for.
    fn drop(&mut self) {
        while self.ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout)
            && !self.is_reading.load(Relaxed)
        {}
    }
}
