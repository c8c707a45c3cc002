//! Messages in Protobuf's own JSON form.

use prost::Message;
use prost_reflect::prost_types::Any;
use prost_reflect::{DynamicMessage, MessageDescriptor, ReflectMessage, SerializeOptions, Value};

use super::check::too_deep;
use crate::schema::{MAX_PAYLOAD_DEPTH, PayloadError};

/// Fields at their defaults are shown too, so two bytes can stand for a whole message of them.
const MAX_FIELDS: usize = 1_000_000;
/// Fields can be counted only once they are decoded, and then take up to 200 times their bytes.
const MAX_MIB: usize = 4;

pub(super) fn decode(message: &MessageDescriptor, body: &[u8]) -> Result<serde_json::Value, PayloadError> {
    if body.len() > MAX_MIB << 20 {
        return Err(PayloadError::new(format_args!(
            "a message of more than {MAX_MIB} MiB is not converted to JSON"
        )));
    }
    let decoded = DynamicMessage::decode(message.clone(), body).map_err(PayloadError::new)?;
    measure(&decoded, 0, &mut 0)?;
    let options = SerializeOptions::new().skip_default_fields(false);
    decoded.serialize_with_options(serde_json::value::Serializer, &options).map_err(PayloadError::new)
}

pub(super) fn encode(
    message: &MessageDescriptor,
    json: &serde_json::Value,
    payload: &mut Vec<u8>,
) -> Result<(), PayloadError> {
    let decoded =
        DynamicMessage::deserialize(message.clone(), json).map_err(|error| locate(message, json, &error))?;
    decoded.encode(payload).map_err(PayloadError::new)
}

/// The deserializer does not say where it was, so this tries the outermost fields one by one.
fn locate(message: &MessageDescriptor, json: &serde_json::Value, error: &serde_json::Error) -> PayloadError {
    let fails_alike = |(name, value): &(&String, &serde_json::Value)| {
        let alone = serde_json::json!({ name.as_str(): value });
        DynamicMessage::deserialize(message.clone(), alone)
            .is_err_and(|it| it.to_string() == error.to_string())
    };
    match json.as_object().and_then(|fields| fields.iter().find(fails_alike)) {
        Some((name, _)) => PayloadError::new(error).in_field(name),
        None => PayloadError::new(error),
    }
}

/// Bounds what the serializer will do. It unpacks an `Any` within an `Any` to any depth.
fn measure(message: &DynamicMessage, depth: usize, fields: &mut usize) -> Result<(), PayloadError> {
    *fields += message.descriptor().fields().len();
    if *fields > MAX_FIELDS {
        return Err(PayloadError::new(format_args!("its JSON would have more than {MAX_FIELDS} fields")));
    }
    if depth == MAX_PAYLOAD_DEPTH {
        return Err(too_deep());
    }
    if let Some(packed) = unpack(message) {
        return measure(&packed, depth + 1, fields);
    }
    let mut inner = |value: &Value| value.as_message().map_or(Ok(()), |it| measure(it, depth + 1, fields));
    let mut values =
        message.fields().map(|(_, value)| value).chain(message.extensions().map(|(_, value)| value));
    values.try_for_each(|value| match value {
        Value::List(items) => items.iter().try_for_each(&mut inner),
        Value::Map(entries) => entries.values().try_for_each(&mut inner),
        single => inner(single),
    })
}

/// `None` also where the serializer will fail.
fn unpack(message: &DynamicMessage) -> Option<DynamicMessage> {
    let descriptor = Some(message.descriptor()).filter(|it| it.full_name() == "google.protobuf.Any")?;
    let any: Any = message.transcode_to().ok()?;
    let packed = descriptor.parent_pool().get_message_by_name(any.type_url.rsplit('/').next()?)?;
    DynamicMessage::decode(packed, &any.value[..]).ok()
}
