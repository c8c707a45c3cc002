//! One broker's answer to another that was true when it left, and is no longer when it arrives.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use kafka_protocol::ResponseError::InvalidTxnState;

use super::replicated::*;
use crate::client::*;
use crate::fixture::{Cluster, Node, skip_on_kafka, wait_for, wait_until};

const ROLES: [&str; 3] = ["broker", "broker", "controller"];

/// A stretch of network before a broker, in which its answers can be held up.
#[derive(Clone, Default)]
struct Delay(Arc<Mutex<Stage>>);

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Passing,
    /// The next answer that has these words is held.
    Awaiting(&'static str),
    Holding,
    Released,
    /// The caller has closed the connection of the answer that was held.
    HungUp,
}

impl Delay {
    /// From its next start the broker advertises the delay. Its `client` still goes to it directly.
    fn before(broker: &mut Node) -> Self {
        let (listener, to) = (TcpListener::bind("127.0.0.1:0").unwrap(), broker.address());
        broker.set(&[("advertised.listeners", &format!("PLAINTEXT://{}", listener.local_addr().unwrap()))]);
        let delay = Self::default();
        let shared = delay.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let delay = shared.clone();
                thread::spawn(move || delay.pass_on(caller, to));
            }
        });
        delay
    }

    fn set(&self, stage: Stage) {
        *self.0.lock().unwrap() = stage;
    }

    #[track_caller]
    fn wait_for(&self, stage: Stage) {
        wait_until("the delayed answer", || *self.0.lock().unwrap() == stage);
    }

    fn catches(&self, answer: &[u8]) -> bool {
        let mut stage = self.0.lock().unwrap();
        let is_awaited =
            matches!(*stage, Stage::Awaiting(words) if String::from_utf8_lossy(answer).contains(words));
        if is_awaited {
            *stage = Stage::Holding;
        }
        is_awaited
    }

    fn pass_on(&self, mut caller: TcpStream, to: SocketAddr) -> io::Result<()> {
        let mut broker = TcpStream::connect(to)?;
        let (mut requests, mut onward) = (caller.try_clone()?, broker.try_clone()?);
        thread::spawn(move || {
            _ = io::copy(&mut requests, &mut onward);
            onward.shutdown(Shutdown::Both)
        });
        let (mut buffer, mut has_held) = ([0; 4096], false);
        while let Ok(len @ 1..) = broker.read(&mut buffer) {
            if self.catches(&buffer[..len]) {
                has_held = true;
                self.wait_for(Stage::Released);
            }
            _ = caller.write_all(&buffer[..len]);
        }
        if has_held {
            self.set(Stage::HungUp);
        }
        caller.shutdown(Shutdown::Both)
    }
}

fn two_delayed_brokers(settings: &[(&str, &str)]) -> (Cluster, [Delay; 2]) {
    let mut cluster = Cluster::unformatted(&ROLES, settings);
    let delays = [1, 2].map(|id| Delay::before(&mut cluster[id]));
    (cluster.formed(&ROLES), delays)
}

#[test]
fn a_follower_drops_records_that_it_asked_for_in_an_earlier_epoch() {
    skip_on_kafka!("Kafka's fetcher hangs up without reading them");
    let (cluster, [delay, _]) = two_delayed_brokers(&[]);
    let (partition, mut client) = (partition_on(&cluster, &[1, 2], &[]), cluster[1].client());
    client.write(&partition, &["committed"]);
    delay.set(Stage::Awaiting("overtaken"));
    write_to_leader_only(&mut client, &partition, "overtaken");
    delay.wait_for(Stage::Holding);

    begin_reassigning(&cluster, &partition, &[2]);
    let mut client = once_leader(&cluster[2], &partition);
    delay.set(Stage::Released);
    delay.wait_for(Stage::HungUp);

    client.write(&partition, &["later"]);
    assert_eq!(client.read_values(&partition), ["committed", "later"]);
}

#[test]
fn a_marker_between_a_batchs_verification_and_its_append_keeps_the_batch_out() {
    skip_on_kafka!("the requests between nodes are Ottla's");
    let state_log =
        [("transaction.state.log.replication.factor", "1"), ("transaction.state.log.min.isr", "1")];
    let ((cluster, delays), id) = (two_delayed_brokers(&state_log), text("transactor"));
    let coordinator = cluster[1].client().transaction_coordinator(&id);
    let (leader, delay) = (3 - coordinator, &delays[coordinator as usize - 1]);
    let (mut at_coordinator, mut at_leader) = (cluster[coordinator].client(), cluster[leader].client());
    let mut transactor = Transactor::start_as(&mut at_coordinator, &id, Protocol::Original, 600_000).unwrap();
    let partition = partition_on(&cluster, &[leader], &[]);
    wait_for("the coordinator to know the topic", || state(&cluster[coordinator], &partition));
    patiently(|| transactor.add(&mut at_coordinator, &partition)).unwrap();

    delay.set(Stage::Awaiting(""));
    let batch = Batch { flags: Batch::TRANSACTIONAL, ..Batch::of(&["late"]).sent_by(transactor.producer, 0) };
    let waiting = at_leader.send_at(11, &produce_request(&partition, &batch).with_transactional_id(Some(id)));
    delay.wait_for(Stage::Holding);
    transactor.end(&mut at_coordinator, ABORT).unwrap();
    transactor.wait_for_state(&mut at_coordinator, "CompleteAbort");
    delay.set(Stage::Released);

    assert_eq!(at_leader.receive(waiting).base_offset(), Err(InvalidTxnState));
    assert_eq!(at_leader.offsets(&partition), 0..1);
}
