//! The list of commands, and how each travels to the active controller and back.

use bytes::{BufMut, Bytes, BytesMut};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request, StrBytes};
use ottla_protocol::Now;
use ottla_protocol::wire::{self, Api};

use super::messages::{Forward, Sender};
use super::{NotActive, Quorum, Ticket};
use crate::commands::*;
use crate::controller::{Answered, Decide};
use crate::peer::FIRST_KEY;

/// Keeps the keys of a broker's own commands apart from Kafka's.
const FIRST_OWN_KEY: i16 = FIRST_KEY + 50;

/// A request that the active controller decides on: one of Kafka's, or one of [`crate::commands`].
#[expect(private_bounds, reason = "this seals the trait")]
pub trait Command: Execute + Wire + Send + Sync + 'static {
    const KIND: CommandKind;

    fn to_forward(&self, sender: Sender) -> Result<Forward, CodecError> {
        let version = self.version();
        Ok(Forward { sender, key: Self::KEY.into(), version: version.into(), body: self.to_bytes(version)? })
    }

    fn read_response(&self, response: Bytes) -> Result<Self::Response, CodecError> {
        Self::response_from(response, self.version())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// Keeps a broker's session, so it waits behind no other command. It may be repeated.
    Vital,
    Repeatable,
    /// A second copy could be refused because of the first, or undo what came between them.
    Once,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CodecError(String);

fn codec_error(cause: impl ToString) -> CodecError {
    CodecError(cause.to_string())
}

macro_rules! commands {
    (
        kafka { $($request:ty: $kind:ident $(, in $version:expr)?;)* }
        own { $($number:literal: $command:ty => $response:ty: $own_kind:ident;)* }
    ) => {
        $(impl Command for $request {
            const KIND: CommandKind = CommandKind::$kind;
        }

        impl KafkaCommand for $request {
            $(const VERSION: fn(&Self) -> i16 = $version;)?
        })*

        $(impl Command for $command {
            const KIND: CommandKind = CommandKind::$own_kind;
        }

        impl Answered for $command {
            type Response = $response;
        }

        impl Wire for $command {
            const KEY: i16 = FIRST_OWN_KEY + $number;

            fn to_bytes(&self, _: i16) -> Result<Bytes, CodecError> {
                Ok(prost::Message::encode_to_vec(self).into())
            }

            fn from_bytes(body: Bytes, _: i16, _: usize) -> Result<Self, CodecError> {
                prost::Message::decode(body).map_err(codec_error)
            }

            fn response_bytes(response: &$response, _: i16) -> Result<Bytes, CodecError> {
                Ok(prost::Message::encode_to_vec(response).into())
            }

            fn response_from(bytes: Bytes, _: i16) -> Result<$response, CodecError> {
                prost::Message::decode(bytes).map_err(codec_error)
            }
        })*

        const LISTED: &[Listed] = &[$(Listed::of::<$request>(),)* $(Listed::of::<$command>(),)*];
    };
}

commands! {
    kafka {
        CreateTopicsRequest: Once;
        DeleteTopicsRequest: Once;
        CreatePartitionsRequest: Once;
        AlterConfigsRequest: Once;
        IncrementalAlterConfigsRequest: Once;
        ElectLeadersRequest: Once;
        AlterPartitionReassignmentsRequest: Once;
        // Only version 0 has `allow_downgrade`, and version 2 has no result for each feature.
        UpdateFeaturesRequest: Once,
            in |request| if request.feature_updates.iter().any(|it| it.allow_downgrade) { 0 } else { 1 };
        UnregisterBrokerRequest: Once;
        CreateAclsRequest: Once;
        DeleteAclsRequest: Once;
        AlterClientQuotasRequest: Once;
        DescribeQuorumRequest: Repeatable;
        AddRaftVoterRequest: Once;
        RemoveRaftVoterRequest: Once;
    }
    own {
        0: Register => Registered: Vital;
        1: Heartbeat => Standing: Vital;
        2: AllocateProducerIds => ProducerIdBlock: Repeatable;
        3: ChangeInSync => InSyncAnswers: Repeatable;
        4: ReportLogEnds => Noted: Repeatable;
        5: ReportOfflineReplicas => Noted: Repeatable;
        6: ReportDamagedReplicas => Noted: Repeatable;
        20: AlterUsers => AlteredUsers: Once;
    }
}

/// What the active controller's node does with a command. Most are the controller's to decide.
pub(super) trait Execute: Answered {
    fn execute(&self, quorum: &mut Quorum, now: Now) -> Result<Self::Response, NotActive>;
}

impl<C: Decide> Execute for C {
    fn execute(&self, quorum: &mut Quorum, now: Now) -> Result<C::Response, NotActive> {
        let active = quorum.active.as_mut().ok_or(NotActive)?;
        let (response, records) = active.controller.execute(self, now.instant);
        quorum.propose(records).map(|()| response)
    }
}

trait Wire: Answered + Sized {
    const KEY: i16;

    fn version(&self) -> i16 {
        0
    }

    fn to_bytes(&self, version: i16) -> Result<Bytes, CodecError>;
    fn from_bytes(body: Bytes, version: i16, max_decoded_bytes: usize) -> Result<Self, CodecError>;
    fn response_bytes(response: &Self::Response, version: i16) -> Result<Bytes, CodecError>;
    fn response_from(bytes: Bytes, version: i16) -> Result<Self::Response, CodecError>;
}

trait KafkaCommand: Api + Request<Response: Send + 'static> {
    /// The version that can say all that a request says, whichever its client used.
    const VERSION: fn(&Self) -> i16 = |_| *<Self as Api>::VERSIONS.end();
}

impl<R: KafkaCommand> Wire for R {
    const KEY: i16 = <R as Request>::KEY;

    fn version(&self) -> i16 {
        R::VERSION(self)
    }

    /// What follows the client id in a frame, since that is what the guard takes.
    fn to_bytes(&self, version: i16) -> Result<Bytes, CodecError> {
        let mut bytes = BytesMut::new();
        if <R as HeaderVersion>::header_version(version) >= 2 {
            bytes.put_u8(0); // No tagged fields.
        }
        Encodable::encode(self, &mut bytes, version).map_err(codec_error)?;
        Ok(bytes.freeze())
    }

    fn from_bytes(body: Bytes, version: i16, max_decoded_bytes: usize) -> Result<Self, CodecError> {
        let (api_key, client_id) = (<R as Request>::KEY, StrBytes::new());
        let header = wire::RequestHeader { api_key, version, correlation_id: 0, client_id };
        wire::decode(&header, body, max_decoded_bytes).map_err(codec_error)
    }

    fn response_bytes(response: &<R as Request>::Response, version: i16) -> Result<Bytes, CodecError> {
        let mut bytes = BytesMut::new();
        response.encode(&mut bytes, version).map_err(codec_error)?;
        Ok(bytes.freeze())
    }

    fn response_from(mut bytes: Bytes, version: i16) -> Result<<R as Request>::Response, CodecError> {
        Decodable::decode(&mut bytes, version).map_err(codec_error)
    }
}

/// Another node's command, decoded and ready for [`Quorum::execute_forwarded`].
pub struct ForwardedCommand {
    pub kind: CommandKind,
    sender: Sender,
    run: Run,
}

/// A response that cannot be encoded is `None`.
type Run = Box<dyn FnOnce(&mut Quorum, Now) -> Result<(Option<Bytes>, Ticket), NotActive> + Send>;

struct Listed {
    key: i16,
    kind: CommandKind,
    decode: fn(Bytes, i16, usize) -> Result<Run, CodecError>,
}

impl Listed {
    const fn of<C: Command>() -> Self {
        Self { key: C::KEY, kind: C::KIND, decode: Self::decode::<C> }
    }

    fn decode<C: Command>(body: Bytes, version: i16, max_decoded_bytes: usize) -> Result<Run, CodecError> {
        let command = C::from_bytes(body, version, max_decoded_bytes)?;
        Ok(Box::new(move |quorum, now| {
            let (response, ticket) = quorum.execute(&command, now)?;
            Ok((C::response_bytes(&response, version).ok(), ticket))
        }))
    }
}

impl Forward {
    pub fn into_command(self, max_decoded_bytes: usize) -> Result<ForwardedCommand, CodecError> {
        let listed = LISTED.iter().find(|listed| i32::from(listed.key) == self.key);
        let listed = listed.ok_or_else(|| CodecError(format!("no command has the key {}", self.key)))?;
        let version = self.version.try_into().map_err(codec_error)?;
        let run = (listed.decode)(self.body, version, max_decoded_bytes)?;
        Ok(ForwardedCommand { kind: listed.kind, sender: self.sender, run })
    }
}

impl Quorum {
    /// As [`execute`](Self::execute), with the response encoded.
    pub fn execute_forwarded(
        &mut self,
        command: ForwardedCommand,
        now: Now,
    ) -> Result<(Option<Bytes>, Ticket), NotActive> {
        self.admit(&command.sender).map_err(|_| NotActive)?;
        (command.run)(self, now)
    }
}
