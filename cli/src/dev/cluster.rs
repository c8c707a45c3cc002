//! `ottla dev --nodes`: a cluster on loopback. Each node is a process of its own, so that one can be killed.

#![allow(clippy::disallowed_methods, reason = "no node runs in this process")]

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::{env, thread};

use ottla_cluster::folders;
use ottla_storage::disk::OsDisk;
use rustix::process::{Signal, getpid, kill_process};

use super::{Overrides, ports};
use crate::arguments::Dev;
use crate::error::Error;
use crate::{settings, storage};

const STARTED: &str = "Kafka Server started";

/// Each node has its own value for these.
const OWN_KEYS: [&str; 8] = [
    "node.id",
    "broker.id",
    "listeners",
    "advertised.listeners",
    "log.dir",
    "log.dirs",
    "metadata.log.dir",
    "controller.quorum.voters",
];

enum Event {
    Started,
    Ended,
    AskedToStop,
}

pub(super) fn run(arguments: &Dev) -> Result<(), Error> {
    let given = settings::parse_overrides(&arguments.overrides)?;
    if let Some((key, _)) = given.iter().find(|(key, _)| OWN_KEYS.contains(&key.as_str())) {
        return Err(Error::OwnSetting(key.clone()));
    }
    let dir = super::data_dir(arguments, "ottla/dev-cluster")?;
    let given_to = |id: u16| given.iter().map(|pair| ports::shift(pair, id - 1)).collect();
    let nodes: Vec<_> =
        (1..=arguments.nodes).map(|id| [overrides_of(id, arguments, &dir), given_to(id)].concat()).collect();
    format(&nodes)?;

    let (events, received) = mpsc::sync_channel(nodes.len());
    watch_signals(events.clone()).map_err(Error::DevProcess)?;
    let children = (1..).zip(&nodes).map(|(id, overrides)| spawn(id, overrides, events.clone()));
    let mut children = children.collect::<io::Result<Vec<_>>>().map_err(Error::DevProcess)?;
    let outcome = supervise(arguments, received);
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    children.iter_mut().try_for_each(|child| child.wait().map(drop)).map_err(Error::DevProcess)?;
    outcome
}

/// Run by each node. Its standard input ends when the process that started it closes it, or is killed.
pub(super) fn stop_with_parent() {
    thread::spawn(|| {
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        _ = kill_process(getpid(), Signal::TERM);
    });
}

/// The ports for clients come first, and then those for controllers.
fn address(arguments: &Dev, position: u16) -> String {
    format!("127.0.0.1:{}", arguments.port.unwrap_or(super::DEFAULT_PORT) + position - 1)
}

fn overrides_of(id: u16, arguments: &Dev, dir: &str) -> Overrides {
    let count = arguments.nodes;
    let controller = |id| address(arguments, count + id);
    let voters: Vec<_> = (1..=count).map(|id| format!("{id}@{}", controller(id))).collect();
    let pairs = [
        ("node.id", id.to_string()),
        ("listeners", format!("PLAINTEXT://{},CONTROLLER://{}", address(arguments, id), controller(id))),
        ("controller.quorum.voters", voters.join(",")),
        ("log.dirs", format!("{dir}/node{id}of{count}")),
        ("default.replication.factor", "3".to_owned()),
        ("min.insync.replicas", "2".to_owned()),
    ];
    pairs.map(|(key, value)| (key.to_owned(), value)).into()
}

/// A node whose folder was deleted joins the others again, as one with a new disk does.
fn format(nodes: &[Overrides]) -> Result<(), Error> {
    let nodes =
        nodes.iter().map(|overrides| settings::load(None, overrides)).collect::<Result<Vec<_>, _>>()?;
    let found: Vec<_> = nodes.iter().map(|settings| folders::inspect(&OsDisk, settings)).collect();
    let cluster_id =
        found.iter().find_map(|it| it.cluster_id()).map_or_else(storage::random_uuid, str::to_owned);
    let mut unformatted = nodes.iter().zip(&found).filter(|(_, inspection)| inspection.is_unformatted());
    unformatted.try_for_each(|(settings, _)| super::format(settings, cluster_id.clone()))
}

fn spawn(id: u16, overrides: &Overrides, events: SyncSender<Event>) -> io::Result<Child> {
    let (output, writer) = io::pipe()?;
    let child = Command::new(env::current_exe()?)
        .args(["dev", "--position", &(id - 1).to_string()])
        .args(overrides.iter().map(|(key, value)| format!("--override={key}={value}")))
        .stdin(Stdio::piped())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .spawn()?;
    say(&format!("Node {id} is process {}", child.id()));
    thread::spawn(move || {
        for line in BufReader::new(output).lines().map_while(Result::ok) {
            say(&format!("node {id} | {line}"));
            if line.contains(STARTED) {
                _ = events.send(Event::Started);
            }
        }
        say(&format!("Node {id} has ended"));
        _ = events.send(Event::Ended);
    });
    Ok(child)
}

fn watch_signals(events: SyncSender<Event>) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let asked_to_stop = runtime.block_on(async { ottla_broker::stop_signal() })?;
    thread::spawn(move || {
        runtime.block_on(asked_to_stop);
        _ = events.send(Event::AskedToStop);
    });
    Ok(())
}

/// Once all have started, the others go on when one ends.
fn supervise(arguments: &Dev, events: Receiver<Event>) -> Result<(), Error> {
    let (mut starting, mut running) = (arguments.nodes, arguments.nodes);
    for event in events {
        match event {
            Event::AskedToStop => break,
            Event::Ended if starting > 0 || running == 1 => return Err(Error::DevNodeEnded),
            Event::Ended => running -= 1,
            Event::Started => {
                starting = starting.saturating_sub(1);
                if starting == 0 {
                    let servers: Vec<_> = (1..=arguments.nodes).map(|id| address(arguments, id)).collect();
                    say(&format!("The cluster is ready: bootstrap.servers={}", servers.join(",")));
                }
            }
        }
    }
    Ok(())
}

/// A reader that has gone is no reason to stop the cluster.
fn say(line: &str) {
    _ = writeln!(io::stdout(), "{line}");
}
