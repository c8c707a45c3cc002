//! A client's connection, which speaks one version of each API, or two where KIP-890 has changed its meaning.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::sync::Arc;

use bytes::{Buf, BytesMut};
use kafka_protocol::messages::*;
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion, Request};
use ottla_broker::simulation::Socket;

use crate::cluster::shape::{CLIENT_PORT, host_name};
use crate::world;

pub(super) trait Spoken: Request<Response: Send> + Sync {
    const VERSION: i16;
    /// For a producer whose epoch is bumped at the end of each transaction.
    const BUMPING_VERSION: i16 = Self::VERSION;
}

macro_rules! spoken {
    ($($request:ident: $version:literal $(or $bumping:literal)?,)*) => {
        $(impl Spoken for $request {
            const VERSION: i16 = $version;
            $(const BUMPING_VERSION: i16 = $bumping;)?
        })*
    };
}

spoken! {
    AddOffsetsToTxnRequest: 3,
    AddPartitionsToTxnRequest: 3,
    AddRaftVoterRequest: 0,
    AlterPartitionReassignmentsRequest: 0,
    ConsumerGroupHeartbeatRequest: 1,
    CreateTopicsRequest: 7,
    DeleteRecordsRequest: 2,
    DeleteTopicsRequest: 5,
    DescribeQuorumRequest: 2,
    DescribeShareGroupOffsetsRequest: 0,
    ElectLeadersRequest: 2,
    EndTxnRequest: 4 or 5,
    FetchRequest: 12,
    FindCoordinatorRequest: 3,
    IncrementalAlterConfigsRequest: 1,
    InitProducerIdRequest: 4,
    ListOffsetsRequest: 7,
    MetadataRequest: 12,
    OffsetCommitRequest: 8,
    OffsetFetchRequest: 7,
    OffsetForLeaderEpochRequest: 4,
    ProduceRequest: 11 or 12,
    RemoveRaftVoterRequest: 0,
    TxnOffsetCommitRequest: 4 or 5,
    ShareFetchRequest: 1,
    ShareGroupHeartbeatRequest: 1,
}

pub(super) struct Connection {
    socket: Arc<dyn Socket>,
    received: BytesMut,
    requests: i32,
    responses: i32,
}

impl Connection {
    pub(super) async fn open(node: i32) -> io::Result<Self> {
        let socket = world::connect(&host_name(node), CLIENT_PORT).await?;
        Ok(Self { socket, received: BytesMut::new(), requests: 0, responses: 0 })
    }

    pub(super) async fn send<R: Spoken>(&mut self, request: &R, version: i16) -> io::Result<()> {
        self.requests += 1;
        let header = RequestHeader::default()
            .with_request_api_key(R::KEY)
            .with_request_api_version(version)
            .with_correlation_id(self.requests);
        let mut frame = BytesMut::zeroed(4);
        header.encode(&mut frame, R::header_version(version)).expect("the header is valid");
        request.encode(&mut frame, version).expect("the request is valid");
        let len = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&len.to_be_bytes());
        while !frame.is_empty() {
            let sent = poll_fn(|context| self.socket.poll_send(context, &[IoSlice::new(&frame)])).await?;
            frame.advance(sent);
        }
        Ok(())
    }

    pub(super) async fn receive<R: Spoken>(&mut self, version: i16) -> io::Result<R::Response> {
        self.fill(4).await?;
        let len = self.received.get_u32() as usize;
        self.fill(len).await?;
        let mut frame = self.received.split_to(len).freeze();
        let header = ResponseHeader::decode(&mut frame, R::Response::header_version(version));
        self.responses += 1;
        assert_eq!(header.expect("the node sends a header").correlation_id, self.responses);
        Ok(R::Response::decode(&mut frame, version).expect("the node sends a valid response"))
    }

    async fn fill(&mut self, len: usize) -> io::Result<()> {
        while self.received.len() < len {
            poll_fn(|context| self.socket.poll_readable(context)).await?;
            self.received.reserve(len.max(1 << 10));
            self.socket.read(&mut self.received);
        }
        Ok(())
    }
}
