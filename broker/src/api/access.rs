//! How a handler asks what its caller may do. With no authorizer, that is everything.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use kafka_protocol::ResponseError;
use ottla_cluster::acl::{Asker, Operation, Principal, Resource};
use ottla_cluster::image::Image;
use ottla_cluster::settings::NodeSettings;

use super::{APIS, Call, Listed};
use crate::metadata::{TopicKey, View};
use crate::network::Hangup;
use crate::node::Node;

/// What a response has for the authorized operations when they were not asked for.
const NOT_ASKED: i32 = i32::MIN;

impl Call<'_> {
    /// For something that the request asks for by name. A denial goes into the audit trail.
    pub(crate) fn authorize(
        &self,
        operation: Operation,
        resource: Resource<'_>,
    ) -> Result<(), ResponseError> {
        if self.may(operation, resource) {
            return Ok(());
        }
        self.node.audit.denied(self.peer, self.api_key, operation, resource);
        Err(resource.denial())
    }

    /// A topic that is given by its id must exist, since ACLs go by its name.
    pub(crate) fn authorize_topic(
        &self,
        operation: Operation,
        view: &View,
        topic: &TopicKey,
    ) -> Result<(), ResponseError> {
        match topic {
            _ if self.node.settings.authorizer.is_none() => Ok(()),
            TopicKey::Name(name) => self.authorize(operation, Resource::Topic(name)),
            TopicKey::Id(_) => self.authorize(operation, Resource::Topic(&view.find(topic)?.name)),
        }
    }

    /// For what only other nodes may ask.
    pub(super) fn authorize_node(&self) -> Result<(), Hangup> {
        self.authorize(Operation::ClusterAction, Resource::Cluster)
            .map_err(|_| Hangup::NoClusterAction(self.peer.principal().to_string()))
    }

    /// For an operation that, when it is allowed on the cluster, is allowed on every topic.
    pub(super) fn authorize_on_topic_or_cluster(
        &self,
        operation: Operation,
        topic: &str,
    ) -> Result<(), ResponseError> {
        if self.may(operation, Resource::Cluster) {
            Ok(())
        } else {
            self.authorize(operation, Resource::Topic(topic))
        }
    }

    /// For what is merely left out of an answer, or allowed in another way too.
    pub(crate) fn may(&self, operation: Operation, resource: Resource<'_>) -> bool {
        debug_assert!(
            self.listed().is_none_or(|api| api.needs.contains(&(operation, resource.kind()))),
            "the line of API {} does not state {operation:?} {:?}",
            self.api_key,
            resource.kind()
        );
        self.is_allowed(operation, resource)
    }

    /// A bit for each operation that the caller may perform, as describe answers have it.
    pub(crate) fn authorized_operations(&self, asked: bool, resource: Resource<'_>) -> i32 {
        if !asked {
            return NOT_ASKED;
        }
        if resource == Resource::Cluster && !self.is_allowed(Operation::Describe, resource) {
            return 0;
        }
        let allowed = resource.operations().iter().filter(|&&operation| self.is_allowed(operation, resource));
        allowed.map(|&operation| 1 << i32::from(operation)).sum()
    }

    /// What the caller may do as of now, for use apart from the call.
    pub(crate) fn access(&self) -> Access {
        Access::of(self.node, self.peer.asker())
    }

    /// Puts a change that the request has made into the audit trail.
    pub(crate) fn audit_change(&self, resource: Resource<'_>, change: fmt::Arguments<'_>) {
        self.node.audit.changed(self.peer, self.api_key, resource, &change);
    }

    /// Until a node has caught up with the metadata, it serves only super users, which lets a quorum form.
    pub(super) async fn wait_for_acls(&self) -> Result<(), Hangup> {
        let Some(authorizer) = &self.node.settings.authorizer else { return Ok(()) };
        let (principal, is_loaded) = (self.peer.principal(), |view: &View| view.image.index() > 0);
        let is_open = || self.listed().is_some_and(|api| api.needs.is_empty());
        if is_loaded(&self.node.view()) || authorizer.is_super_user(principal) || is_open() {
            return Ok(());
        }
        self.node.client_warnings.warn(format_args!(
            "A request from {} waits until this node has loaded the ACLs. If that is a controller, add {:?} to \
             super.users, or the quorum cannot form",
            self.peer,
            principal.as_str()
        ));
        Box::pin(self.link.unless_closed(self.node.view_where(is_loaded))).await
    }

    /// Nodes are held to no quota, and nor is what comes before a login.
    pub(crate) fn is_free_of_quotas(&self) -> bool {
        self.listed().is_none_or(|api| api.needs.is_empty()) || self.peer.feed.lock().is_some()
    }

    fn listed(&self) -> Option<&'static Listed> {
        APIS.iter().find(|api| api.key as i16 == self.api_key)
    }

    fn is_allowed(&self, operation: Operation, resource: Resource<'_>) -> bool {
        self.node.settings.authorizer.as_ref().is_none_or(|authorizer| {
            authorizer.allows(self.node.view().image.acls(), self.peer.asker(), operation, resource)
        })
    }
}

/// A caller, with the ACLs of one moment.
#[derive(Clone)]
pub(crate) struct Access(Option<Snapshot>);

#[derive(Clone)]
struct Snapshot {
    settings: Arc<NodeSettings>,
    image: Arc<Image>,
    principal: Principal,
    address: IpAddr,
}

impl Access {
    pub(crate) fn of(node: &Node, asker: Asker<'_>) -> Self {
        Self(node.settings.authorizer.is_some().then(|| Snapshot {
            settings: node.settings.clone(),
            image: node.view().image.clone(),
            principal: asker.principal.clone(),
            address: asker.address,
        }))
    }

    pub(crate) fn allows(&self, operation: Operation, resource: Resource<'_>) -> bool {
        let Some(Snapshot { settings, image, principal, address }) = &self.0 else { return true };
        let asker = Asker { principal, address: *address };
        settings.authorizer.as_ref().is_none_or(|it| it.allows(image.acls(), asker, operation, resource))
    }
}
