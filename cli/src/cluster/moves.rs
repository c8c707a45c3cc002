//! Carries a plan out, and tidies up however that ends.

use std::pin::pin;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use ottla_client::{Client, TopicPartition};
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep};

use super::proposal::{Change, Sizes, partitions, sizes};
use super::throttle::{self, Throttle};
use crate::confirm::Consent;
use crate::error::Error;
use crate::output::{Format, bytes, count, note};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long brokers may disagree about a move, before it counts as somebody else's doing.
const METADATA_DELAY: Duration = Duration::from_secs(15);

pub(super) async fn carry_out(client: &Client, changes: &[Change], rate: Option<i64>) -> Result<(), Error> {
    let mut interrupted = pin!(interruption()?);
    let moves: Vec<_> = changes.iter().filter(|it| it.from != it.to).collect();
    check_unchanged(client, &moves).await?;
    let mut throttle = Throttle::default();
    let outcome = async {
        // A signal waits for these: a request that was broken off could take effect after the tidying.
        if let Some(rate) = rate {
            throttle.set(client, &moves, rate).await?;
        }
        let targets: Vec<_> = moves.iter().map(|it| (it.partition.clone(), Some(it.to.clone()))).collect();
        client.reassign(&targets).await?;
        unless(&mut interrupted, follow(client, &moves)).await
    };
    let outcome = outcome.await;
    let unfinished = moves.iter().filter(|_| outcome.is_err()).map(|it| &it.partition);
    if let Err(error) = tidy_up(client, unfinished, &throttle).await {
        note(format_args!("error: cannot tidy up: {error}. Run `ottla cluster rebalance --cancel`"));
        return outcome.and(Err(Error::Reported));
    }
    outcome?;
    unless(interrupted, elect(client, changes)).await
}

async fn unless(
    interrupted: impl Future<Output = ()>,
    work: impl Future<Output = Result<(), Error>>,
) -> Result<(), Error> {
    tokio::select! {
        biased;
        () = interrupted => Err(Error::Usage("interrupted. The moves that had finished stay".to_owned())),
        outcome = work => outcome,
    }
}

/// From now on these signals no longer end the process.
fn interruption() -> Result<impl Future<Output = ()>, Error> {
    let listen = |kind| signal(kind).map_err(Error::Runtime);
    let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
    let mut hangup = listen(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            biased;
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// The question may have waited for a long time.
async fn check_unchanged(client: &Client, moves: &[&Change]) -> Result<(), Error> {
    let now = partitions(client, &[]).await?;
    match moves.iter().find(|it| now.get(&it.partition).is_none_or(|now| now.replicas != it.from)) {
        Some(it) => {
            Err(Error::Usage(format!("{} has changed since the plan was made. Run this again", it.partition)))
        }
        None => Ok(()),
    }
}

/// Until every partition has arrived or was deleted.
async fn follow(client: &Client, moves: &[&Change]) -> Result<(), Error> {
    let bar = Bar::new(moves);
    let (mut left, mut accounted_for) = (moves.to_vec(), Instant::now());
    loop {
        let asked = Instant::now();
        let (under_way, now) = (client.reassignments().await?, partitions(client, &[]).await?);
        left.retain(|it| {
            now.get(&it.partition)
                .is_some_and(|now| under_way.contains_key(&it.partition) || now.replicas != it.to)
        });
        let Some(Change { partition, .. }) = left.first() else { return Ok(()) };
        if left.iter().any(|it| under_way.contains_key(&it.partition)) {
            accounted_for = Instant::now();
        } else if accounted_for.elapsed() > METADATA_DELAY {
            return Err(Error::Usage(format!("somebody has cancelled or changed the move of {partition}")));
        }
        bar.show(client, &left).await;
        sleep(POLL_INTERVAL.max(asked.elapsed())).await;
    }
}

/// On standard error, if that is a terminal.
struct Bar {
    drawn: ProgressBar,
    partitions: usize,
    bytes: i64,
}

impl Bar {
    const STEPS: u64 = 1000;

    fn new(moves: &[&Change]) -> Self {
        let style = ProgressStyle::with_template("[{bar:30}] {percent:>3}%  {msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        let drawn = ProgressBar::new(Self::STEPS).with_style(style);
        Self { drawn, partitions: moves.len(), bytes: bytes_to_copy(moves, &Sizes::new()) }
    }

    async fn show(&self, client: &Client, left: &[&Change]) {
        if self.drawn.is_hidden() {
            return;
        }
        let Ok(sizes) = sizes(client).await else { return };
        let (copied, moved) = (self.bytes - bytes_to_copy(left, &sizes), self.partitions - left.len());
        let share = (copied as f64 + moved as f64) / (self.bytes as f64 + self.partitions as f64);
        let message = format!(
            "{} of {}, {moved} of {}",
            bytes(copied),
            bytes(self.bytes),
            count(self.partitions, "partition")
        );
        self.drawn.set_message(message);
        self.drawn.set_position((share * Self::STEPS as f64) as u64);
    }
}

fn bytes_to_copy(moves: &[&Change], sizes: &Sizes) -> i64 {
    let lacking = moves.iter().flat_map(|it| {
        let copied = |broker| sizes.get(&it.partition).and_then(|on| on.get(&broker)).copied().unwrap_or(0);
        it.added().map(move |broker| it.bytes.saturating_sub(copied(broker)).max(0))
    });
    lacking.fold(0, i64::saturating_add)
}

/// A preferred leader that is out of sync is left for the controller to elect later.
async fn elect(client: &Client, changes: &[Change]) -> Result<(), Error> {
    let began = Instant::now();
    loop {
        let now = partitions(client, &[]).await?;
        let waiting = changes.iter().filter(|change| {
            let (Some(now), Some(first)) = (now.get(&change.partition), change.to.first()) else {
                return false;
            };
            now.leader != Some(*first) && now.in_sync.contains(first)
        });
        let waiting: Vec<_> = waiting.map(|it| it.partition.clone()).collect();
        match waiting.first() {
            None => return Ok(()),
            Some(partition) if began.elapsed() > METADATA_DELAY => {
                return Err(Error::Usage(format!(
                    "the replicas have moved, but the leader of {partition} has not. Run `ottla cluster rebalance`"
                )));
            }
            Some(_) => client.elect_preferred_leaders(&waiting).await?,
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Moves that went on without their throttle could swamp the brokers, so it stays unless they have ended.
async fn tidy_up(
    client: &Client,
    moves: impl Iterator<Item = &TopicPartition>,
    throttle: &Throttle,
) -> ottla_client::Result<()> {
    let mut cancellations: Vec<_> = moves.map(|it| (it.clone(), None)).collect();
    if !cancellations.is_empty() {
        let under_way = client.reassignments().await?;
        cancellations.retain(|(partition, _)| under_way.contains_key(partition));
        client.reassign(&cancellations).await?;
    }
    throttle.lift(client).await
}

#[derive(Serialize)]
struct Cancelled {
    moves: Vec<TopicPartition>,
    throttles: usize,
}

/// For what a command that was killed has left, or another tool.
pub(super) async fn cancel_all(client: &Client, consent: Consent, format: Format) -> Result<(), Error> {
    let moves: Vec<_> = client.reassignments().await?.into_keys().collect();
    let throttle = throttle::in_force(client).await?;
    let cancelled = Cancelled { moves, throttles: throttle.len() };
    if cancelled.moves.is_empty() && cancelled.throttles == 0 {
        return format.print(&cancelled, |_| "There is no move and no throttle.");
    }
    let what =
        format!("{} and {}", count(cancelled.moves.len(), "move"), count(cancelled.throttles, "throttle"));
    consent.ask(format_args!("End {what}?"))?;
    tidy_up(client, cancelled.moves.iter(), &throttle).await?;
    format.print(&cancelled, |_| format!("Ended {what}."))
}
