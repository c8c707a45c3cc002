//! The operations that a client may perform on a resource, as responses report them. With no authorizer, that is all.

const READ: i32 = 1 << 3;
const WRITE: i32 = 1 << 4;
const CREATE: i32 = 1 << 5;
const DELETE: i32 = 1 << 6;
const ALTER: i32 = 1 << 7;
const DESCRIBE: i32 = 1 << 8;
const CLUSTER_ACTION: i32 = 1 << 9;
const DESCRIBE_CONFIGS: i32 = 1 << 10;
const ALTER_CONFIGS: i32 = 1 << 11;
const IDEMPOTENT_WRITE: i32 = 1 << 12;

const ON_ANY: i32 = DESCRIBE | DESCRIBE_CONFIGS | ALTER_CONFIGS;
pub(super) const ON_TOPIC: i32 = ON_ANY | READ | WRITE | CREATE | DELETE | ALTER;
pub(super) const ON_GROUP: i32 = ON_ANY | READ | DELETE;
pub(super) const ON_CLUSTER: i32 = ON_ANY | CREATE | ALTER | CLUSTER_ACTION | IDEMPOTENT_WRITE;

pub(super) fn if_asked(asked: bool, operations: i32) -> i32 {
    if asked { operations } else { i32::MIN }
}
