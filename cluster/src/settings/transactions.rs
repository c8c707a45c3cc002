//! The transaction coordinator's settings as its code uses them.

use std::time::Duration;

use super::layers::View;
use super::table::transactions::*;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransactionSettings {
    pub max_timeout: Duration,
    pub id_expiration: Duration,
    pub max_ids_per_partition: usize,
}

impl TransactionSettings {
    pub(super) fn read(view: View<'_>) -> Self {
        Self {
            max_timeout: view.duration(&TRANSACTION_MAX_TIMEOUT_MS),
            id_expiration: view.duration(&TRANSACTIONAL_ID_EXPIRATION_MS),
            max_ids_per_partition: view.number(&OTTLA_MAX_TRANSACTIONAL_IDS_PER_PARTITION),
        }
    }
}

impl Default for TransactionSettings {
    fn default() -> Self {
        Self::read(View::default())
    }
}
