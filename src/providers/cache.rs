//! A bounded map for things that are worked out from callers' text and then reused.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;

pub struct Cache<T> {
    entries: RwLock<HashMap<String, Arc<T>>>,
    capacity: usize,
}

impl<T> Cache<T> {
    pub fn new(capacity: usize) -> Self {
        Self { entries: RwLock::default(), capacity }
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.entries.read().get(key).cloned()
    }

    /// Returns the entry that another thread made meanwhile, if one did.
    pub fn keep(&self, key: String, value: T) -> Arc<T> {
        let mut entries = self.entries.write();
        if entries.len() >= self.capacity {
            // Entries in use stay; there are no more of them than calls in flight.
            entries.retain(|_, entry| Arc::strong_count(entry) > 1);
        }
        entries.entry(key).or_insert_with(|| Arc::new(value)).clone()
    }
}
