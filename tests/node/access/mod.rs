//! ACLs and the audit trail.

mod nodes;
