//! A group's own settings: their bounds, and the checks of a change.

use super::alter::AlterError;
use super::layers::{Layers, Overrides, View};
use super::setting::Setting;
use super::table::{self, group::*};

impl Layers<'_> {
    /// Checks a group's altered settings against the broker's, and against each other.
    pub(crate) fn check_group(&self, own: &Overrides) -> Result<(), AlterError> {
        let view = self.of_group(own);
        table::group_settings().try_for_each(|setting| check_bounds(view, setting))?;
        self.check_queue(own)?;
        check_heartbeat(view, &CONSUMER_HEARTBEAT_INTERVAL_MS, &CONSUMER_SESSION_TIMEOUT_MS)?;
        check_heartbeat(view, &SHARE_HEARTBEAT_INTERVAL_MS, &SHARE_SESSION_TIMEOUT_MS)
    }
}

impl View<'_> {
    /// A group's number. Its own is brought within the broker's bounds, which may have moved since it was set.
    pub(super) fn bounded<T: TryFrom<i64>>(self, setting: &'static Setting) -> T {
        let within = self.own_number(setting).zip(self.bounds(setting));
        let within = within.and_then(|(own, [min, max])| own.max(min).min(max).try_into().ok());
        within.unwrap_or_else(|| self.number(setting))
    }

    pub(super) fn bounds(self, setting: &Setting) -> Option<[i64; 2]> {
        let broker = View { own: None, ..self };
        Some(setting.bounds?.map(|bound| broker.number(bound)))
    }

    fn own_number(self, setting: &Setting) -> Option<i64> {
        self.own?.0.get(setting.name)?.parse().ok()
    }
}

fn check_bounds(view: View<'_>, setting: &'static Setting) -> Result<(), AlterError> {
    let (Some(own), Some([min, max]), Some([least, greatest])) =
        (view.own_number(setting), view.bounds(setting), setting.bounds)
    else {
        return Ok(());
    };
    let problem = match own {
        _ if own < min => format!("{own} is below the broker's {}, {min}", least.name),
        _ if own > max => format!("{own} is above the broker's {}, {max}", greatest.name),
        _ => return Ok(()),
    };
    Err(AlterError::unusable(setting, format!("{problem}. Stay within that, or change it on the brokers")))
}

fn check_heartbeat(
    view: View<'_>,
    heartbeat: &'static Setting,
    session: &'static Setting,
) -> Result<(), AlterError> {
    let (heartbeat_ms, session_ms): (i64, i64) = (view.bounded(heartbeat), view.bounded(session));
    if heartbeat_ms < session_ms {
        return Ok(());
    }
    let problem = format!(
        "a session of {session_ms} ms would end between heartbeats. Make it several times {}",
        heartbeat.name
    );
    Err(AlterError::unusable(session, problem))
}
