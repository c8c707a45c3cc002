//! TCP as a program sees it: bytes arrive in order or not at all, and trouble is a delay, a reset or silence.

use std::collections::{BTreeMap, VecDeque};
use std::io::ErrorKind;
use std::task::Waker;
use std::time::Duration;

use bytes::BytesMut;
use fastrand::Rng;

use super::{Event, HostId, Time, World, pick, span};

/// The two ends of a connection are neighbours.
#[derive(Clone, Copy, Debug)]
pub(super) struct SocketId(pub usize);

impl SocketId {
    pub(super) fn peer(self) -> Self {
        Self(self.0 ^ 1)
    }
}

pub(super) enum Packet {
    Connect { port: u16 },
    Accepted,
    Bytes(Vec<u8>),
    Close,
    Reset,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Connecting,
    Open,
    /// The program will get this error once it has read what has arrived.
    Ended(ErrorKind),
    /// No program has it: not yet, or no longer.
    Gone,
}

pub(super) struct SocketState {
    pub host: HostId,
    pub state: State,
    in_flight: VecDeque<(Time, Packet)>,
    pub arrived: BytesMut,
    /// Bytes that were sent to this socket, and that its program has not read.
    pub unread_bytes: usize,
    pub waiting: Vec<Waker>,
    /// Something on the way drops all that is sent to this socket.
    is_deaf: bool,
}

#[derive(Default)]
pub(super) struct Backlog {
    pub sockets: VecDeque<SocketId>,
    pub waiting: Option<Waker>,
}

/// One direction between two hosts.
#[derive(Clone, Copy, Default)]
pub(crate) struct Link {
    pub cut_until: Time,
    pub slow_until: Time,
}

pub(super) struct Network {
    pub sockets: Vec<SocketState>,
    pub listeners: BTreeMap<(HostId, u16), Backlog>,
    links: BTreeMap<(HostId, HostId), Link>,
    max_latency_millis: u64,
    /// The most unread bytes that a socket takes.
    pub window_bytes: usize,
}

impl Network {
    pub(super) fn new(rng: &mut Rng) -> Self {
        Self {
            sockets: Vec::new(),
            listeners: BTreeMap::new(),
            links: BTreeMap::new(),
            max_latency_millis: pick(rng, &[1, 5, 30]),
            window_bytes: pick(rng, &[4 << 10, 64 << 10, 1 << 20]),
        }
    }
}

impl World {
    pub(crate) fn link(&mut self, from: HostId, to: HostId) -> &mut Link {
        self.network.links.entry((from, to)).or_default()
    }

    /// Resets about half of a host's connections, and tells how many.
    pub(crate) fn reset_connections(&mut self, host: HostId) -> usize {
        let chosen = self.some_connections(host);
        for socket in chosen.iter().flat_map(|socket| [*socket, socket.peer()]) {
            self.socket(socket).in_flight.clear();
            self.receive(socket, Packet::Reset);
        }
        chosen.len()
    }

    /// Has about half of a host's connections go silent for ever, as a firewall does that forgets them.
    pub(crate) fn forget_connections(&mut self, host: HostId) -> usize {
        let chosen = self.some_connections(host);
        for socket in chosen.iter().flat_map(|socket| [*socket, socket.peer()]) {
            self.socket(socket).is_deaf = true;
        }
        chosen.len()
    }

    /// A host without power closes nothing and answers nothing, until it has a process again.
    pub(crate) fn switch_off(&mut self, host: HostId) {
        self.host(host).is_off = true;
        for socket in self.sockets_of(host) {
            self.socket(socket).state = State::Gone;
            self.socket(socket.peer()).in_flight.clear();
        }
    }

    pub(super) fn close_all(&mut self, host: HostId) {
        self.sockets_of(host).into_iter().for_each(|socket| self.close(socket));
    }

    fn sockets_of(&self, host: HostId) -> Vec<SocketId> {
        let all = self.network.sockets.iter().enumerate();
        all.filter(|(_, socket)| socket.host == host && socket.state != State::Gone)
            .map(|(id, _)| SocketId(id))
            .collect()
    }

    fn some_connections(&mut self, host: HostId) -> Vec<SocketId> {
        let mut sockets = self.sockets_of(host);
        sockets.retain(|&id| {
            self.socket(id).state == State::Open && self.socket(id.peer()).host != host && self.rng.bool()
        });
        sockets
    }

    pub(super) fn socket(&mut self, id: SocketId) -> &mut SocketState {
        &mut self.network.sockets[id.0]
    }

    /// Begins a connection from the running host.
    pub(super) fn dial(&mut self, to: HostId, port: u16) -> SocketId {
        let own = SocketId(self.network.sockets.len());
        let ends = [(self.running(), State::Connecting), (to, State::Gone)];
        self.network.sockets.extend(ends.map(|(host, state)| SocketState {
            host,
            state,
            in_flight: VecDeque::new(),
            arrived: BytesMut::new(),
            unread_bytes: 0,
            waiting: Vec::new(),
            is_deaf: false,
        }));
        self.send(own, Packet::Connect { port });
        own
    }

    pub(super) fn close(&mut self, id: SocketId) {
        let socket = self.socket(id);
        (socket.arrived, socket.waiting) = Default::default();
        if std::mem::replace(&mut socket.state, State::Gone) != State::Gone {
            self.send(id, Packet::Close);
        }
    }

    pub(super) fn send(&mut self, from: SocketId, packet: Packet) {
        let (now, to) = (self.now, from.peer());
        let is_slow = now < self.link_to(to).slow_until;
        let latency = if is_slow { 20..=2000 } else { 0..=self.network.max_latency_millis };
        let at = now + span(&mut self.rng, latency);
        let in_flight = &mut self.socket(to).in_flight;
        in_flight.push_back((at, packet));
        if in_flight.len() == 1 {
            self.schedule(at, Event::Arrive(to));
        }
    }

    fn link_to(&mut self, id: SocketId) -> Link {
        let (from, to) = (self.socket(id.peer()).host, self.socket(id).host);
        *self.link(from, to)
    }

    pub(super) fn arrive(&mut self, id: SocketId) {
        let (now, host) = (self.now, self.socket(id).host);
        let is_blocked = now < self.link_to(id).cut_until || self.host(host).is_off;
        while let Some(&(at, _)) = self.socket(id).in_flight.front() {
            if is_blocked || at > now {
                let retransmission = now + Duration::from_millis(self.rng.u64(200..1000));
                self.schedule(if is_blocked { retransmission } else { at }, Event::Arrive(id));
                return;
            }
            if let Some((_, packet)) = self.socket(id).in_flight.pop_front()
                && !self.socket(id).is_deaf
            {
                self.receive(id, packet);
            }
        }
    }

    fn receive(&mut self, id: SocketId, packet: Packet) {
        let socket = self.socket(id);
        match (socket.state, packet) {
            (State::Gone, Packet::Bytes(_) | Packet::Accepted) => self.send(id, Packet::Reset),
            (_, Packet::Connect { port }) => self.answer_call(id, port),
            (State::Gone, _) => {}
            (State::Connecting, Packet::Reset) => socket.state = State::Ended(ErrorKind::ConnectionRefused),
            (_, Packet::Reset) => {
                socket.state = State::Ended(ErrorKind::ConnectionReset);
                socket.arrived.clear();
            }
            (State::Ended(_), _) => {}
            (_, Packet::Accepted) => socket.state = State::Open,
            (_, Packet::Bytes(bytes)) => socket.arrived.extend_from_slice(&bytes),
            (_, Packet::Close) => socket.state = State::Ended(ErrorKind::UnexpectedEof),
        }
        self.wake_socket(id);
    }

    fn answer_call(&mut self, id: SocketId, port: u16) {
        let host = self.socket(id).host;
        let Some(backlog) = self.network.listeners.get_mut(&(host, port)) else {
            return self.send(id, Packet::Reset);
        };
        backlog.sockets.push_back(id);
        if let Some(waker) = backlog.waiting.take() {
            self.wake(host, waker);
        }
        self.socket(id).state = State::Open;
        self.send(id, Packet::Accepted);
    }

    pub(super) fn wake_socket(&mut self, id: SocketId) {
        let host = self.socket(id).host;
        while let Some(waker) = self.socket(id).waiting.pop() {
            self.wake(host, waker);
        }
    }
}
