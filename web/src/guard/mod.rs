//! What a request must pass before it reaches a route. It then has its [`Caller`] in its extensions, and its whole body.

mod body;
mod hosts;
mod login;
mod origin;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::{Extension, Router};
use ottla_broker::{Caller, Handle, Health};
use ottla_cluster::settings::HttpListener;

use self::body::Bodies;
use self::hosts::Hosts;
use crate::refusal::Refusal;
use crate::server::Arrival;

/// Whom some routes are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Browsers,
    /// Once they have logged in they may use any host name: a page under a rebound name has nobody's login.
    Programs,
    /// Programs that the settings may let in without a login.
    Scrapers,
}

pub(crate) struct Guard {
    handle: Handle,
    has_tls: bool,
    hosts: Hosts,
    bodies: Bodies,
}

impl Guard {
    pub(crate) fn new(handle: &Handle, listener: &HttpListener) -> Arc<Self> {
        let settings = handle.settings();
        let advertised = settings.advertised.iter().chain(&settings.controller_advertised);
        let own = advertised.map(|it| it.host.as_str()).chain([listener.host.as_str(), handle.host_name()]);
        Arc::new(Self {
            handle: handle.clone(),
            has_tls: listener.has_tls,
            hosts: Hosts::new(own.chain(settings.http.allowed_hosts.iter().map(String::as_str))),
            bodies: Bodies::new(settings.http.timeout),
        })
    }

    pub(crate) fn protect(self: &Arc<Self>, audience: Audience, routes: Router) -> Router {
        routes.layer(DefaultBodyLimit::disable()).layer(from_fn_with_state((self.clone(), audience), admit))
    }

    async fn identify(
        &self,
        audience: Audience,
        request: &Parts,
        arrival: &Arrival,
    ) -> Result<Caller, Refusal> {
        self.check(audience, request, arrival)?;
        if self.demands_login(audience) {
            login::log_in(&self.handle, &request.headers, arrival).await
        } else {
            Ok(Caller::anonymous(arrival.address))
        }
    }

    /// What can be told without asking who calls.
    fn check(&self, audience: Audience, request: &Parts, arrival: &Arrival) -> Result<(), Refusal> {
        if self.has_tls && !arrival.is_encrypted {
            return Err(Refusal::Unencrypted);
        }
        if audience == Audience::Browsers || !self.demands_login(audience) {
            self.hosts.check(&request.headers)?;
        }
        origin::check(&request.method, &request.headers)?;
        // While it starts, it knows neither its users nor their ACLs.
        let can_do_without = audience == Audience::Scrapers && !self.demands_login(audience);
        if self.handle.health() == Health::Starting && !can_do_without {
            Err(Refusal::Starting)
        } else {
            Ok(())
        }
    }

    fn demands_login(&self, audience: Audience) -> bool {
        let is_public = audience == Audience::Scrapers && self.handle.settings().http.has_public_metrics;
        self.handle.demands_login() && !is_public
    }
}

async fn admit(
    State((guard, audience)): State<(Arc<Guard>, Audience)>,
    Extension(arrival): Extension<Arrival>,
    request: Request,
    next: Next,
) -> Response {
    let (mut head, body) = request.into_parts();
    let admitted = async {
        let caller = guard.identify(audience, &head, &arrival).await?;
        Ok::<_, Refusal>((caller, guard.bodies.read(body).await?))
    };
    let (caller, (body, _memory)) = match admitted.await {
        Ok(admitted) => admitted,
        Err(refusal) => return refusal.answer(&head.headers),
    };
    head.extensions.insert(caller);
    arrival.activity.note_admission();
    next.run(Request::from_parts(head, body.into())).await
}
