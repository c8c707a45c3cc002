//! The connections on which a node acts for a user who has logged in by HTTP.

use kafka_protocol::ResponseError::TopicAuthorizationFailed;

use crate::client::*;
use crate::fixture::{Guarded, skip_on_kafka};

const ACT_AS: i16 = 10_103;

/// In the name of broker 1 in this epoch, with a token that is a guess.
fn act_as(user: &str, epoch: u8, token: &[u8]) -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let from = [vec![1 << 3, 1, 2 << 3, epoch], field(3, token)].concat();
    [field(1, &from), field(2, user.as_bytes()), field(3, b"127.0.0.1:1")].concat()
}

#[test]
fn a_client_cannot_act_as_another_user_even_if_it_may_act_as_a_node() {
    skip_on_kafka!("the request is Ottla's");
    let guarded = Guarded::shared();
    let (mut admin, mut user) = (guarded.admin(), guarded.client_who(&[(May::ClusterAction, On::Cluster)]));

    for (epoch, token) in (0..10).flat_map(|epoch| [(epoch, &[0; 16][..]), (epoch, &[])]) {
        assert_eq!(admin.call_as_node(ACT_AS, &act_as("u0", epoch, token)), b""[..]);
        assert_eq!(user.call_as_node(ACT_AS, &act_as("ANONYMOUS", epoch, token)), b""[..]);
    }

    let topic = creatable(&unique_name("topic"), 1, &[]);
    assert_eq!(user.create_topic(topic.clone()).map(drop), Err(TopicAuthorizationFailed));
    assert_eq!(admin.create_topic(topic).map(drop), Ok(()));
}
