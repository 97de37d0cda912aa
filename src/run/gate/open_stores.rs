//! Passes a store from one item of a batch to the next, so that each item need not connect to Redis or open files.
//!
//! A store's claims are those of one run, so a store serves one item at a time.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use futures_util::FutureExt;

use super::SharedStateConfig;
use crate::store::{Name, Store};

/// The stores that hold no claim, and that no item uses.
pub type IdleStores = Rc<RefCell<Vec<(Name, OpenStore)>>>;

#[derive(Clone)]
pub struct OpenStore {
    pub store: Rc<dyn Store>,
    /// What the store has to say, until the gate passes it on.
    pub warnings: Rc<RefCell<Vec<String>>>,
}

impl OpenStore {
    pub fn for_run(config: &SharedStateConfig) -> Result<Self> {
        if let Some(mut idle) = config.idle_stores.as_ref().map(|idle| idle.borrow_mut()) {
            match idle.iter().rposition(|(name, _)| *name == config.name) {
                Some(index) => return Ok(idle.remove(index).1),
                // The new store replaces the oldest, so that no more are open than items run at once.
                None if !idle.is_empty() => drop(idle.remove(0)),
                None => {}
            }
        }
        let warnings = Rc::new(RefCell::new(Vec::new()));
        let inbox = Rc::clone(&warnings);
        let warn = Rc::new(move |warning| inbox.borrow_mut().push(warning));
        Ok(Self { store: config.location.open(&config.name, config.lease, warn)?.into(), warnings })
    }

    /// Call it only after the run's last transaction has released every claim.
    pub fn pass_on(&self, config: &SharedStateConfig) {
        // A store that has lost a slot goes on saying so.
        if let Some(idle) = config.idle_stores.as_ref().filter(|_| self.store.lost().now_or_never().is_none()) {
            idle.borrow_mut().push((config.name.clone(), self.clone()));
        }
    }
}
