//! Passes a store from one run of a process to the next, so that each run need not connect to Redis or open files.
//!
//! A store's claims are those of one run, so a store serves one run at a time.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use futures_util::FutureExt;

use super::plan::SharedState;
use crate::store::{Name, Store};

/// The stores that hold no claim, and that no run uses.
#[derive(Default)]
pub struct OpenStores(RefCell<Vec<(Name, OpenStore)>>);

#[derive(Clone)]
pub struct OpenStore {
    pub store: Rc<dyn Store>,
    /// What the store has to say, until the gate passes it on.
    pub warnings: Rc<RefCell<Vec<String>>>,
}

impl OpenStores {
    pub fn take(&self, state: &SharedState) -> Result<OpenStore> {
        let mut idle = self.0.borrow_mut();
        match idle.iter().rposition(|(name, _)| *name == state.name) {
            Some(index) => return Ok(idle.remove(index).1),
            // The new store replaces the oldest, so that no more stores are open than there are runs at once.
            None if !idle.is_empty() => drop(idle.remove(0)),
            None => {}
        }
        let warnings = Rc::new(RefCell::new(Vec::new()));
        let inbox = Rc::clone(&warnings);
        let warn = Rc::new(move |warning| inbox.borrow_mut().push(warning));
        Ok(OpenStore { store: state.location.open(&state.name, state.lease, warn)?.into(), warnings })
    }

    /// Call it only after the run's last transaction has released every claim.
    pub fn give_back(&self, name: &Name, open: &OpenStore) {
        // A store that has lost a slot goes on saying so.
        if open.store.lost().now_or_never().is_none() {
            self.0.borrow_mut().push((name.clone(), open.clone()));
        }
    }
}
