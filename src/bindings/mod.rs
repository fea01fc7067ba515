//! The boundary with Node, and the only code that imports napi. `lib/bridge/` is its other side.
//!
//! The bridge guards against these hazards:
//!
//! - The process could exit with a command still queued, or never exit. The threadsafe function is weak, and keeps the
//!   process alive only while a request or a job on the pool is outstanding.
//! - `AsyncLocalStorage` is lost across a threadsafe function. Each call is an `AsyncResource`, which restores it.
//! - A terminated worker thread could abort the process. Each load of `lib/` has its own bridge, and no static holds a
//!   JavaScript handle.
//! - Jest's realms break `instanceof`. Results and errors are built in `lib/`, which is in the caller's realm.
//! - A client that never answers could pin native memory. After a full collection, only the client's promise keeps a waiting
//!   call alive. If that promise is collected, the call's future is freed.
//! - A panic or a stack overflow would end the process. Nothing recurses, and every export catches panics.
//! - A lone surrogate would change in UTF-8. Strings cross as UTF-16, and Rust keeps them as WTF-8.

pub mod adapter_runtime;
pub mod bridge;
pub mod defer;
mod dispatcher;
pub mod envelope;
mod node_host;
pub mod opaque;
mod pool;
pub mod store;
pub mod value;
pub mod waits;
pub mod wire;
pub mod worker;
