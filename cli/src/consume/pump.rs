//! Moves records from a consumer to standard output. A record counts as consumed only once it is written.

#![allow(clippy::disallowed_methods, reason = "a command runs outside the simulation")]

use std::os::fd::AsFd;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use ottla_client::{Client, ConsumeOptions, Consumer, Jump, Record};
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::error::Error;
use crate::output;

/// Half of a pipe's buffer.
const WRITE_BYTES: usize = 32 << 10;
/// How long a write may go on after Ctrl-C. One into a pipe that nobody reads would never end.
const GRACE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_WARNING: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub records: Option<u64>,
    /// How long to wait for the next record.
    pub idle: Option<Duration>,
}

/// Runs until the consumer's end, a limit, or SIGINT or SIGTERM, and returns how many records it has printed. A signal
/// before the end is a failure, lest a part be taken for the whole. `render` adds a record's output to a buffer.
pub(crate) async fn run(
    client: &Client,
    options: ConsumeOptions,
    limits: Limits,
    render: impl AsyncFnMut(&Record, &mut Vec<u8>) -> Result<(), Error>,
) -> Result<u64, Error> {
    let has_end = options.until.is_some();
    let consumer = client.consumer(options).await?;
    let mut pump = Pump { consumer, render, limits, has_end, printed: 0, last_record: Instant::now() };
    let stop = ottla_broker::stop_signal().map_err(Error::Runtime)?.shared();
    let outcome = pump.run(stop).await;
    match (outcome, close(pump.consumer).await) {
        (Ok(()) | Err(Error::ClosedPipe), Err(uncommitted)) => Err(uncommitted),
        (outcome, _) => outcome.map(|()| pump.printed),
    }
}

/// A later signal ends the wait for a coordinator that does not answer. Not one at once: `timeout` sends two.
async fn close(consumer: Consumer) -> Result<(), Error> {
    let give_up = async {
        sleep(GRACE).await;
        ottla_broker::stop_signal().map_err(Error::Runtime)?.await;
        Err(Error::Usage("stopped before the group answered, so some records may come again".into()))
    };
    tokio::select! {
        biased;
        closed = consumer.close() => Ok(closed?),
        given_up = give_up => given_up,
    }
}

struct Pump<R> {
    consumer: Consumer,
    render: R,
    limits: Limits,
    has_end: bool,
    printed: u64,
    last_record: Instant,
}

impl<R: AsyncFnMut(&Record, &mut Vec<u8>) -> Result<(), Error>> Pump<R> {
    async fn run(&mut self, stop: impl Future<Output = ()> + Clone) -> Result<(), Error> {
        let mut reader_gone = pin!(reader_gone());
        while !self.consumer.is_done() && self.allowance() > 0 {
            tokio::select! {
                biased;
                () = stop.clone() => return self.interrupted(),
                () = &mut reader_gone => return Err(Error::ClosedPipe),
                polled = self.poll() => polled?,
            }
            tokio::select! {
                biased;
                printed = self.print_some() => printed?,
                () = stop.clone().then(|()| sleep(GRACE)) => {
                    return Err(Error::Usage("stopped in the middle of a record, so the output may be cut off".into()));
                }
            }
            if self.limits.idle.is_some_and(|idle| self.last_record.elapsed() >= idle)
                && self.consumer.is_caught_up()
            {
                break;
            }
        }
        Ok(())
    }

    fn interrupted(&self) -> Result<(), Error> {
        if !self.has_end && self.limits.records.is_none() {
            return Ok(());
        }
        Err(Error::Usage(format!("stopped before the end, after {}", output::count(self.printed, "record"))))
    }

    fn allowance(&self) -> usize {
        self.limits
            .records
            .map_or(usize::MAX, |limit| (limit - self.printed).try_into().unwrap_or(usize::MAX))
    }

    async fn poll(&mut self) -> Result<(), Error> {
        let polled = self.consumer.poll().await;
        for (partition, Jump { from, to }) in self.consumer.take_jumps() {
            let loss = if from < to { "The records between are deleted" } else { "Records may come again" };
            output::note(format_args!(
                "warning: {partition} has no offset {from}, so it is read from {to}. {loss}"
            ));
        }
        let waits_out_failures = !self.has_end && self.limits.idle.is_none();
        match polled {
            Err(error) if waits_out_failures && error.is_retriable() => {
                output::note(format_args!("warning: {error}"));
                sleep(PAUSE_AFTER_WARNING).await;
                Ok(())
            }
            outcome => Ok(outcome?),
        }
    }

    /// The records before one that cannot be rendered are still printed.
    async fn print_some(&mut self) -> Result<(), Error> {
        let (mut out, mut count, mut rendered) = (Vec::new(), 0, Ok(()));
        for record in self.consumer.records().take(self.allowance()) {
            let whole_bytes = out.len();
            rendered = (self.render)(record, &mut out).await;
            match rendered {
                Ok(()) => count += 1,
                Err(_) => out.truncate(whole_bytes),
            }
            if rendered.is_err() || out.len() >= WRITE_BYTES {
                break;
            }
        }
        if count > 0 {
            spawn_blocking(move || output::write(&out))
                .await
                .map_err(|cause| Error::Runtime(cause.into()))??;
            self.consumer.acknowledge(count);
            (self.printed, self.last_record) = (self.printed + count as u64, Instant::now());
        }
        rendered
    }
}

/// Without this, `consume | head` would wait for one more record to find that it cannot be written.
async fn reader_gone() {
    // Nothing is written through this copy, so it may stay blocking. A file cannot be watched, and has no reader to lose.
    match std::io::stdout().as_fd().try_clone_to_owned().and_then(pipe::Sender::from_owned_fd_unchecked) {
        Ok(stdout) if stdout.ready(Interest::ERROR).await.is_ok() => {}
        _ => std::future::pending().await,
    }
}
