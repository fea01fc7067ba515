//! The boundary with Node, and the only code that imports napi. `lib/bridge/` is its other side.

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
