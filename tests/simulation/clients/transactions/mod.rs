//! Clients of transactions: writers fill one topic, a transformer turns it into another, and readers follow both.
//!
//! Each transactional id has a rival, who takes it over now and then while its holder works on.

mod reader;
mod routes;
mod session;
mod transformer;
mod writer;

use std::sync::Arc;

use self::routes::Router;
use super::client::Client;
use super::{Board, operator};
use crate::cluster::shape::{INPUT_TOPIC, OUTPUT_TOPIC, TABLE_TOPIC};
use crate::world::{Process, Time};

const WRITERS: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Holder,
    Rival,
}

pub(super) fn start(process: &Process, board: &Arc<Board>) {
    let router = |name: &str, claim: Claim| {
        if claim == Claim::Rival {
            return Router::new(Client::new(format!("rival of {name}"), board));
        }
        board.notes().progress.insert(name.to_owned(), Time::default());
        Router::new(Client::new(name.to_owned(), board))
    };
    process.spawn(operator::create_topic(operator(board), TABLE_TOPIC));
    for topic in [INPUT_TOPIC, OUTPUT_TOPIC] {
        process.spawn(operator::create_topic(operator(board), topic));
        process.spawn(reader::read(router(&format!("reader of {topic}"), Claim::Holder), topic));
    }
    for claim in [Claim::Holder, Claim::Rival] {
        for id in (0..WRITERS).map(|number| format!("writer {number}")) {
            process.spawn(writer::write(router(&id, claim), id, claim));
        }
        process.spawn(transformer::transform(router(transformer::ID, claim), claim));
    }
}

impl Claim {
    async fn wait_to_begin(self, client: &mut Client) {
        client.pause(if self == Self::Holder { 10..=500 } else { 4000..=30_000 }).await;
        client.wait_for_turn().await;
    }
}
