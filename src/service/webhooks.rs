//! The log of webhook deliveries. It is for admins, since a URL may hold a token.

use uuid::Uuid;

use super::{Caller, Error, Result, Service};
use crate::domain::{Delivery, Page};
use crate::store::DeliveryFilter;

impl Service {
    /// Newest first.
    pub async fn list_deliveries(
        &self,
        caller: Caller,
        filter: DeliveryFilter,
        limit: usize,
    ) -> Result<Page<Delivery>> {
        Ok(self.store.list_deliveries(caller.require_admin()?, filter, limit).await?)
    }

    /// Sends an event again now, under the same id, whatever came of it before.
    pub async fn redeliver(&self, caller: Caller, id: Uuid) -> Result<Delivery> {
        let queued = self.store.requeue_delivery(caller.require_admin()?, id).await?;
        queued.ok_or_else(|| Error::not_found("webhook delivery", id))
    }
}
