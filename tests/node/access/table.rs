//! Every advertised API, sent by a caller who has not logged in, by one without its permissions and by one with them.
//!
//! `rows/` has the table.

use std::io;
use std::net::SocketAddr;

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::{ApiKey, GroupId, TransactionalId};
use kafka_protocol::protocol::Request;

use super::rows::rows;
use crate::client::*;
use crate::fixture::{Guarded, is_kafka, skip_on_kafka, wait_for};

/// What one row acts on. The topic has one record, and the group has committed it.
pub(super) struct Scene {
    pub(super) partition: Partition,
    pub(super) group: GroupId,
    pub(super) transactional_id: TransactionalId,
    /// A name that no topic or group has.
    pub(super) unused: String,
    /// For a row's preparation to set.
    pub(super) producer: Producer,
}

/// The thing in the scene that a permission is on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Topic,
    Unused,
    Group,
    UnusedGroup,
    Transaction,
    Cluster,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Listener {
    Broker,
    Controller,
}

type Ask = Box<dyn Fn(&mut Client, &Scene) -> io::Result<Outcome>>;

pub(super) struct Row {
    api: ApiKey,
    needs: &'static [(May, Target)],
    prepare: fn(&mut Client, &mut Scene),
    ask: Ask,
    listeners: &'static [Listener],
    /// `None` if the connection is closed.
    before_login: Option<Outcome>,
    /// `None` if it is the one that goes with the missing permission.
    denial: Option<ResponseError>,
    allowed: Outcome,
}

/// An API on the broker's listeners, in the codec's newest version, that succeeds for one who has all it needs.
pub(super) fn row<R: Request + 'static>(
    needs: &'static [(May, Target)],
    request: fn(&Scene) -> R,
    error_code: fn(R::Response, &Scene) -> i16,
) -> Row {
    row_at(R::VERSIONS.max, needs, request, error_code)
}

pub(super) fn row_at<R: Request + 'static>(
    version: i16,
    needs: &'static [(May, Target)],
    request: fn(&Scene) -> R,
    error_code: fn(R::Response, &Scene) -> i16,
) -> Row {
    let ask: Ask = Box::new(move |client, scene| {
        let pending = client.try_send_at(version, &request(scene))?;
        Ok(outcome(error_code(client.try_receive(pending)?, scene)))
    });
    let api = ApiKey::try_from(R::KEY).unwrap();
    Row {
        api,
        needs,
        prepare: |_, _| {},
        ask,
        listeners: &[Listener::Broker],
        before_login: None,
        denial: None,
        allowed: Ok(()),
    }
}

impl Row {
    /// What a super user does first.
    pub(super) fn after(self, prepare: fn(&mut Client, &mut Scene)) -> Self {
        Self { prepare, ..self }
    }

    /// What one who has the permissions is told.
    pub(super) fn then(self, error: ResponseError) -> Self {
        Self { allowed: Err(error), ..self }
    }

    pub(super) fn denied_with(self, error: ResponseError) -> Self {
        Self { denial: Some(error), ..self }
    }

    pub(super) fn open_before_login(self) -> Self {
        Self { before_login: Some(Ok(())), ..self }
    }

    pub(super) fn on_controllers_too(self) -> Self {
        Self { listeners: &[Listener::Broker, Listener::Controller], ..self }
    }

    /// For what Kafka's controllers do not serve.
    pub(super) fn on_ottlas_controllers_too(self) -> Self {
        if is_kafka() { self } else { self.on_controllers_too() }
    }

    pub(super) fn on_controllers_only(self) -> Self {
        Self { listeners: &[Listener::Controller], ..self }
    }

    /// Tells of each caller that is not answered as it should be.
    fn surprises(&self, guarded: &Guarded, address: SocketAddr) -> Vec<String> {
        let mut admin = guarded.admin();
        let mut scene = Scene::new(&mut admin);
        (self.prepare)(&mut admin, &mut scene);
        let mut surprises = Vec::new();
        let mut check = |who: &str, mut client: Client, expected: Option<Outcome>| {
            let answer = wait_for("a coordinator", || {
                Some((self.ask)(&mut client, &scene).ok()).filter(|answer| !answer.is_some_and(is_too_early))
            });
            if answer != expected {
                surprises.push(format!("{:?} {who}: {answer:?}, and not {expected:?}", self.api));
            }
        };
        let all: Vec<_> =
            self.needs.iter().map(|&(operation, target)| (operation, scene.resource(target))).collect();
        let client_who =
            |permissions: &[(May, On)]| guarded.client_at(address, &guarded.new_user(permissions));

        check("before login", Client::connect(address).unwrap(), self.before_login);
        for (position, missing) in self.needs.iter().enumerate() {
            let others = [&all[..position], &all[position + 1..]].concat();
            let denial = self.denial.unwrap_or(missing.1.denial());
            check(&format!("without {missing:?}"), client_who(&others), Some(Err(denial)));
        }
        check(&format!("with {:?}", self.needs), client_who(&all), Some(self.allowed));
        surprises
    }
}

impl Scene {
    fn new(admin: &mut Client) -> Self {
        let (partition, group) = (admin.new_partition(&[]), admin.new_group());
        admin.write(&partition, &["a"]);
        admin.commit(&group, &partition, 1).unwrap();
        Self {
            partition,
            group,
            transactional_id: text(&unique_name("writer")),
            unused: unique_name("unused"),
            producer: Producer { id: -1, epoch: -1 },
        }
    }

    pub(super) fn topic(&self) -> &Topic {
        &self.partition.topic
    }

    fn resource(&self, target: Target) -> On<'_> {
        match target {
            Target::Topic => On::Topic(&self.topic().name),
            Target::Unused => On::Topic(&self.unused),
            Target::Group => On::Group(&self.group),
            Target::UnusedGroup => On::Group(&self.unused),
            Target::Transaction => On::TransactionalId(&self.transactional_id),
            Target::Cluster => On::Cluster,
        }
    }
}

impl Target {
    fn denial(self) -> ResponseError {
        match self {
            Self::Topic | Self::Unused => TopicAuthorizationFailed,
            Self::Group | Self::UnusedGroup => GroupAuthorizationFailed,
            Self::Transaction => TransactionalIdAuthorizationFailed,
            Self::Cluster => ClusterAuthorizationFailed,
        }
    }
}

pub(super) fn is_too_early(outcome: Outcome) -> bool {
    matches!(
        outcome,
        Err(CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator | ConcurrentTransactions)
    )
}

fn listeners(guarded: &Guarded) -> [(Listener, SocketAddr); 2] {
    [(Listener::Broker, guarded.address()), (Listener::Controller, guarded.controller_address())]
}

#[test]
fn every_api_answers_each_caller_as_its_permissions_say() {
    let guarded = Guarded::shared();
    let mut surprises = Vec::new();

    for (listener, address) in listeners(guarded) {
        let served = rows().into_iter().filter(|row| row.listeners.contains(&listener));
        let place = if listener == Listener::Broker { "broker" } else { "controller" };
        surprises.extend(
            served.flat_map(|row| row.surprises(guarded, address)).map(|it| format!("{place}: {it}")),
        );
    }

    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

#[test]
fn every_advertised_api_has_a_row() {
    skip_on_kafka!("Kafka serves more APIs");
    let rows = rows();

    for (listener, address) in listeners(Guarded::shared()) {
        let advertised = Client::connect(address).unwrap().call(&api_versions_request()).api_keys;

        let has_row =
            |api: &ApiKey| rows.iter().any(|row| row.api == *api && row.listeners.contains(&listener));
        let apis = advertised.iter().map(|api| ApiKey::try_from(api.api_key).unwrap());
        let missing: Vec<_> = apis.filter(|api| !has_row(api)).collect();
        assert!(missing.is_empty(), "tests/node/access/rows/ lacks {missing:?} on {address}");
    }
}
