//! TLS and SASL, on a listener called SECURE beside the plaintext one, and between nodes.

mod certificates;
mod http;
mod nodes;
mod passwords;
mod provider;
mod sessions;
mod start;
mod tls;
mod tokens;

use kafka_protocol::messages::DescribeClusterRequest;

use crate::client::Client;
use crate::fixture::{Node, Port, is_kafka};

const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
const SCRAM_MODULE: &str = "org.apache.kafka.common.security.scram.ScramLoginModule required";
const BEARER_MODULE: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";

struct Secured {
    node: Node,
    port: Port,
}

impl Secured {
    /// Each of `own` is set for the listener alone.
    fn unformatted(protocol: &str, own: &[(&str, &str)]) -> Self {
        let (mut node, port) = (Node::unformatted(), Port::reserve());
        let listeners = format!(
            "PLAINTEXT://{},SECURE://{},CONTROLLER://{}",
            node.address(),
            port.address(),
            node.controller_address()
        );
        let protocols = format!("PLAINTEXT:PLAINTEXT,SECURE:{protocol},CONTROLLER:PLAINTEXT");
        node.set(&[
            ("listeners", &listeners),
            ("advertised.listeners", &listeners),
            ("listener.security.protocol.map", &protocols),
        ]);
        let mut secured = Self { node, port };
        secured.set(own);
        secured
    }

    /// With the users ann and bo, whose passwords are `ann-secret` and `bo-secret`.
    fn with_plain() -> Self {
        let users = format!("{PLAIN_MODULE} user_ann=\"ann-secret\" user_bo=\"bo-secret\";");
        let own = [("sasl.enabled.mechanisms", "PLAIN"), ("plain.sasl.jaas.config", &users)];
        Self::unformatted("SASL_PLAINTEXT", &own)
    }

    fn set(&mut self, own: &[(&str, &str)]) {
        own.iter().for_each(|(key, value)| self.node.set(&[(&format!("listener.name.secure.{key}"), value)]));
    }

    fn started(mut self) -> Self {
        self.node.format();
        self.node.start();
        self
    }

    fn connect(&self) -> Client {
        Client::connect(self.port.address()).unwrap()
    }

    /// Waits for a refused login in the audit trail that has this text.
    #[track_caller]
    fn expect_refusal(&self, text: &str) {
        if !is_kafka() {
            let lines = self.node.wait_for_log(text);
            assert!(lines[0].contains("event=login_refused") && lines[0].contains("SECURE"), "{lines:?}");
        }
    }
}

impl Client {
    fn is_served(&mut self) -> bool {
        let sent = self.try_send_at(0, &DescribeClusterRequest::default());
        sent.and_then(|pending| self.try_receive(pending)).is_ok()
    }
}
