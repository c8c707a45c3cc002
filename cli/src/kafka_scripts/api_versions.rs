//! `kafka-broker-api-versions.sh`, which health checks call.

use clap::Parser;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use kafka_protocol::messages::{ApiKey, ApiVersionsRequest};
use ottla_client::Broker;

use super::server::Server;
use crate::error::Error;
use crate::output::{self, note, safe};

/// Print the protocol versions that each broker serves
#[derive(Parser)]
#[command(name = "kafka-broker-api-versions.sh", version)]
pub(super) struct Flags {
    #[command(flatten)]
    server: Server,
}

/// As in Kafka, a broker that cannot be reached is no failure: a container often cannot reach its own outside address.
pub(super) async fn run(flags: Flags) -> Result<(), Error> {
    let client = flags.server.client()?;
    let request = ApiVersionsRequest::default()
        .with_client_software_name("ottla".into())
        .with_client_software_version(env!("CARGO_PKG_VERSION").into());
    for broker in client.cluster().await?.brokers {
        match client.send(broker.id, &request).await {
            Ok(mut answer) => {
                answer.api_keys.sort_by_key(|api| api.api_key);
                let lines: Vec<_> = answer.api_keys.iter().map(line).collect();
                output::print(format_args!("{} -> (\n\t{}\n)", heading(&broker), lines.join(",\n\t")))?;
            }
            Err(error) => note(format_args!("{} -> ERROR: {error}", heading(&broker))),
        }
    }
    Ok(())
}

fn heading(broker: &Broker) -> String {
    let rack = broker.rack.as_deref().unwrap_or("null");
    safe(&format!("{} (id: {} rack: {rack} isFenced: false)", broker.address(), broker.id))
}

fn line(&ApiVersion { api_key, min_version, max_version, .. }: &ApiVersion) -> String {
    let name = ApiKey::try_from(api_key).map_or("UNKNOWN".to_owned(), |key| format!("{key:?}"));
    let first = if min_version == max_version { String::new() } else { format!("{min_version} to ") };
    format!("{name}({api_key}): {first}{max_version} [usable: {max_version}]")
}
