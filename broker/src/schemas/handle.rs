//! The registry's door for the HTTP listeners.

use ottla_registry::subjects::{Error, Request};
use serde_json::Value;

use super::route::{self, Ask, Question};
use super::serve::as_acl;
use crate::calls::BrokerCall;
use crate::{Caller, Handle, audit};

impl Handle {
    pub fn cluster_id(&self) -> String {
        self.node.view().image.cluster_id().to_owned()
    }

    /// Answers within the caller's ACLs, in the JSON of Confluent's API. A change is answered once it is committed.
    pub async fn registry(&self, caller: &Caller, request: Request) -> Result<Value, Error> {
        // The leader checks this too. Here a denial reaches the audit trail, and costs no call.
        let needed = request.needs();
        if let Some(permission) = &needed {
            let (operation, resource) = as_acl(permission);
            if !self.authorize(caller, operation, resource) {
                return Err(Error::Denied(permission.clone()));
            }
        }
        let audited = needed.zip(admin_change(&request));
        let asker = Some((caller.principal.name().to_owned(), caller.address.ip()));
        let answer = route::ask::<{ Ask::KIND }>(&self.node, Question { request, caller: asker }).await?;
        if let Some((permission, change)) = audited {
            self.node.audit.changed(&caller.peer(), audit::HTTP, as_acl(&permission).1, &change);
        }
        Ok(answer)
    }
}

/// Registrations are left out: every producer makes one at its start.
fn admin_change(request: &Request) -> Option<String> {
    let name =
        |scope: &Option<String>| scope.as_ref().map_or("the registry".into(), |it| format!("subject {it}"));
    let delete = |permanent| if permanent { "permanently delete" } else { "soft-delete" };
    Some(match request {
        Request::DeleteSubject { subject, permanent } => format!("{} subject {subject}", delete(*permanent)),
        Request::DeleteVersion { subject, which, permanent } => {
            format!("{} version {which} of subject {subject}", delete(*permanent))
        }
        Request::SetConfig { scope, update } => {
            format!("set the config of {} to {}", name(scope), serde_json::json!(update))
        }
        Request::DeleteConfig(scope) => format!("delete the config of {}", name(scope)),
        Request::SetMode { scope, mode, .. } => format!("set the mode of {} to {mode}", name(scope)),
        Request::DeleteMode(scope) => format!("delete the mode of {}", name(scope)),
        _ => return None,
    })
}
