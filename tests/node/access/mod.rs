//! ACLs and the audit trail.

mod acls;
mod audit;
mod hiding;
mod nodes;
mod rows;
mod table;
