//! One machine, with the supervisor that starts a real node on it again whenever it has ended.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ottla_broker::NodeError;
use ottla_broker::simulation::{Machine, serve};
use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_cluster::settings::NodeSettings;
use ottla_storage::disk::FakeDisk;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::shape::{CLUSTER_ID, Shape, host_name};
use crate::checker::{Damage, History};
use crate::world::{self, HostId, Process, Time, tell};

/// How long the supervisor waits after a node has ended by itself.
const RESTART_PAUSE: Duration = Duration::from_millis(500);

/// The ways to end a process by force, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Blow {
    Kill,
    PowerCut,
    NewDisk,
}

/// A blow that falls at a time, or as soon as the disk has had its last call.
#[derive(Clone, Copy)]
pub(crate) struct Doom {
    pub blow: Blow,
    pub at: Time,
    pub down_for: Duration,
}

struct Life {
    process: Process,
    /// Dropping it sends SIGTERM.
    stop: Option<oneshot::Sender<()>>,
    outcome: oneshot::Receiver<Result<(), NodeError>>,
    down_after: Duration,
    /// The power goes as soon as it has stopped cleanly, which must cost nothing.
    is_switched_off_after: bool,
}

pub(crate) struct Node {
    pub id: i32,
    pub host: HostId,
    pub disk: FakeDisk,
    /// The id of its metadata folder, by which the quorum knows it.
    pub directory: Uuid,
    settings: NodeSettings,
    /// How a new disk is formatted.
    rejoining: Option<InitialQuorum>,
    life: Option<Life>,
    doom: Option<Doom>,
    down_until: Time,
    full_until: Option<Time>,
    /// The process may have met a failed fsync, so only a reboot makes its disk trustworthy again.
    awaits_reboot: bool,
    /// The process may have met a full disk, which is a reason to give up.
    has_excuse: bool,
}

impl Node {
    pub(super) fn new(id: i32, shape: &Shape, first: Option<InitialQuorum>) -> Self {
        let properties = shape.properties(id);
        let settings = NodeSettings::load(Some((Path::new("server.properties"), properties.as_bytes())), &[]);
        let mut node = Self {
            id,
            host: world::with(|world| world.add_host(host_name(id))),
            disk: FakeDisk::new(0),
            directory: Uuid::nil(),
            settings: settings.expect("the shape's settings are valid"),
            rejoining: first.as_ref().map(|_| InitialQuorum::Joining),
            life: None,
            doom: None,
            down_until: Time::default() + world::span(&mut world::rng(), 0..=500),
            full_until: None,
            awaits_reboot: false,
            has_excuse: false,
        };
        node.format_new_disk(first);
        node
    }

    /// Whether it runs, with no fault of its own under way.
    pub(crate) fn is_well(&self) -> bool {
        self.life.as_ref().is_some_and(|life| life.stop.is_some()) && self.next_change().is_none()
    }

    /// Of two blows the worse one falls, and at the earlier time.
    pub(crate) fn doom(&mut self, doom: Doom) {
        let other = self.doom.unwrap_or(doom);
        self.doom = Some(Doom { blow: doom.blow.max(other.blow), at: doom.at.min(other.at), ..doom });
    }

    pub(crate) fn stop(&mut self, down_for: Duration, then_loses_power: bool) {
        if let Some(life) = &mut self.life {
            (life.stop, life.down_after, life.is_switched_off_after) = (None, down_for, then_loses_power);
            life.process.wake();
        }
    }

    pub(crate) fn fail_next_sync(&mut self, reboot: Doom) {
        self.disk.fail_next_sync();
        self.awaits_reboot = true;
        self.doom(reboot);
    }

    pub(crate) fn fill_disk(&mut self, free_bytes: u64, until: Time) {
        self.disk.set_free_bytes(Some(free_bytes));
        (self.full_until, self.has_excuse) = (Some(until), true);
    }

    /// When `supervise` next has something to do.
    pub(super) fn next_change(&self) -> Option<Time> {
        let start = (self.life.is_none() && !self.awaits_reboot).then_some(self.down_until);
        [start, self.doom.map(|doom| doom.at), self.full_until].into_iter().flatten().min()
    }

    pub(super) fn supervise(&mut self, now: Time, history: &mut History) {
        if self.full_until.take_if(|until| *until <= now).is_some() {
            tell(format_args!("The disk of node {} has room again", self.id));
            self.disk.set_free_bytes(None);
        }
        if let Some(doom) = self.doom.take_if(|doom| doom.at <= now) {
            self.strike(doom.blow, history);
            self.down_until = now + doom.down_for;
        }
        if self.life.is_none() && !self.awaits_reboot && self.down_until <= now {
            self.start();
        }
    }

    /// Gives the process its turn. The error says how it ended, if it had no reason to.
    pub(super) fn run(&mut self) -> Result<(), String> {
        let Some(life) = &mut self.life else { return Ok(()) };
        let turn = life.process.run();
        if let Some(doom) = self.doom.as_mut().filter(|_| self.disk.has_crashed()) {
            doom.at = world::now();
            return Ok(());
        }
        turn.map_err(|panic| format!("Node {} {panic}", self.id))?;
        let Ok(outcome) = life.outcome.try_recv() else { return Ok(()) };
        let loses_power = life.is_switched_off_after && outcome.is_ok();
        self.down_until = world::now() + life.down_after;
        self.end_process();
        if loses_power {
            tell(format_args!("Node {} is switched off", self.id));
            self.disk.power_cut();
        }
        match outcome {
            Err(error) if self.has_excuse || self.awaits_reboot => {
                tell(format_args!("Node {} gives up: {error}", self.id));
                Ok(())
            }
            outcome => {
                outcome.map_err(|error| format!("Node {} gave up with a sound disk: {error}", self.id))
            }
        }
    }

    fn start(&mut self) {
        tell(format_args!("Node {} starts", self.id));
        let mut rng = world::rng();
        let machine = Machine {
            disk: Arc::new(self.disk.clone()),
            seed: rng.u64(..),
            token: rng.u128(..),
            host_name: host_name(self.id),
            cores: 2,
            descriptors: 1024,
        };
        let ((stop, asked_to_stop), (ended, outcome)) = (oneshot::channel(), oneshot::channel());
        let node = serve(
            self.settings.clone(),
            machine,
            async { _ = asked_to_stop.await },
            Box::new(|_| Box::pin(async {})),
        );
        let process = Process::new(self.host);
        process.spawn(async { _ = ended.send(node.await) });
        self.life = Some(Life {
            process,
            stop: Some(stop),
            outcome,
            down_after: RESTART_PAUSE,
            is_switched_off_after: false,
        });
        self.has_excuse = self.full_until.is_some();
    }

    fn strike(&mut self, blow: Blow, history: &mut History) {
        if blow >= Blow::PowerCut {
            world::with(|world| world.switch_off(self.host));
        }
        self.end_process();
        match blow {
            Blow::Kill => tell(format_args!("Node {} is killed", self.id)),
            Blow::PowerCut => {
                tell(format_args!("Node {} loses power", self.id));
                self.disk.power_cut();
                history.note_damage(self.id, Damage::UnsyncedWrites);
            }
            Blow::NewDisk => {
                tell(format_args!("Node {} loses its disk, and gets an empty one", self.id));
                self.format_new_disk(self.rejoining.clone());
                history.note_damage(self.id, Damage::Everything);
            }
        }
        self.awaits_reboot &= blow == Blow::Kill;
    }

    fn end_process(&mut self) {
        // Destructors run, which a real process's do not. They must not reach the disk.
        self.disk.crash_after(0);
        self.life = None;
        self.disk.kill();
    }

    fn format_new_disk(&mut self, quorum: Option<InitialQuorum>) {
        let mut rng = world::rng();
        self.disk = FakeDisk::new(rng.u64(..));
        world::with(|world| world.host(self.host).disk = Some(self.disk.clone()));
        let options = FormatOptions { cluster_id: CLUSTER_ID.to_owned(), quorum, ..FormatOptions::default() };
        folders::format(&self.disk, &self.settings, &options, rng.u64(..))
            .expect("an empty disk can be formatted");
        self.directory = super::files::directory_id(&self.disk, &self.settings.metadata_dir);
    }
}
