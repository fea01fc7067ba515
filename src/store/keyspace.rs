//! Keys, their values and their expiry.

use std::collections::{BTreeSet, HashMap};

use super::sorted_set::SortedSet;

pub type Hash = HashMap<Vec<u8>, Vec<u8>>;

pub enum Value {
    String(Vec<u8>),
    Hash(Hash),
    SortedSet(SortedSet),
}

const WRONG_TYPE: &str = "WRONGTYPE Operation against a key holding the wrong kind of value";

struct Entry {
    value: Value,
    expires_at: Option<i64>,
}

#[derive(Default)]
pub struct Keyspace {
    entries: HashMap<Vec<u8>, Entry>,
    expiries: BTreeSet<(i64, Vec<u8>)>,
    now: i64,
}

impl Keyspace {
    pub fn now(&self) -> i64 {
        self.now
    }

    /// Each request removes the keys that have expired, so the store needs no timer.
    pub fn set_time(&mut self, now: i64) {
        self.now = now;
        while self.expiries.first().is_some_and(|(at, _)| *at <= now) {
            self.expiries.pop_first().and_then(|(_, key)| self.entries.remove(&key));
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.entries.keys()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Value> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    /// Replaces the key's value, and keeps its expiry.
    pub fn put(&mut self, key: &[u8], value: Value) {
        match self.entries.get_mut(key) {
            Some(entry) => entry.value = value,
            None => drop(self.entries.insert(key.into(), Entry { value, expires_at: None })),
        }
    }

    pub fn remove(&mut self, key: &[u8]) -> bool {
        self.expire(key, None);
        self.entries.remove(key).is_some()
    }

    pub fn expiry(&self, key: &[u8]) -> Option<i64> {
        self.entries.get(key)?.expires_at
    }

    pub fn expire(&mut self, key: &[u8], at: Option<i64>) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        if let Some(former) = std::mem::replace(&mut entry.expires_at, at) {
            self.expiries.remove(&(former, key.into()));
        }
        self.expiries.extend(at.map(|at| (at, key.into())));
    }

    pub fn string(&self, key: &[u8]) -> Result<Option<&Vec<u8>>, String> {
        match self.get(key) {
            Some(Value::String(string)) => Ok(Some(string)),
            Some(_) => Err(WRONG_TYPE.into()),
            None => Ok(None),
        }
    }

    /// Lends out the key's hash, which is empty if there is no such key. As in Redis, an empty one is no key.
    pub fn with_hash<T>(&mut self, key: &[u8], act: impl FnOnce(&mut Hash) -> T) -> Result<T, String> {
        self.with_collection(key, Value::Hash(Hash::new()), |value| match value {
            Value::Hash(hash) => Ok((act(hash), hash.is_empty())),
            _ => Err(WRONG_TYPE.into()),
        })
    }

    /// As `with_hash`.
    pub fn with_sorted_set<T>(&mut self, key: &[u8], act: impl FnOnce(&mut SortedSet) -> T) -> Result<T, String> {
        self.with_collection(key, Value::SortedSet(SortedSet::default()), |value| match value {
            Value::SortedSet(set) => Ok((act(set), set.len() == 0)),
            _ => Err(WRONG_TYPE.into()),
        })
    }

    /// `act` also gives whether it has left the collection empty.
    fn with_collection<T>(
        &mut self,
        key: &[u8],
        mut empty: Value,
        act: impl FnOnce(&mut Value) -> Result<(T, bool), String>,
    ) -> Result<T, String> {
        let stored = self.entries.get_mut(key).map(|entry| &mut entry.value);
        let existed = stored.is_some();
        let (result, is_empty) = act(stored.unwrap_or(&mut empty))?;
        match (existed, is_empty) {
            (true, true) => drop(self.remove(key)),
            (false, false) => self.put(key, empty),
            _ => {}
        }
        Ok(result)
    }
}
