//! The threads for work that would stall the event loop. None runs while there is no such work.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// A job of this size or more runs on the pool. At this size, changing threads costs a single resume about as much time
/// as it frees on the event loop.
pub const OFFLOAD_BYTES: usize = 8 << 10;

/// Shared by every worker thread of the process, so it holds nothing of JavaScript's.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_current_thread()
        .max_blocking_threads(2)
        .thread_keep_alive(Duration::from_millis(500))
        .thread_name("adjudicate")
        .build()
        .expect("a runtime without drivers asks nothing of the system")
});

pub fn spawn(job: impl FnOnce() + Send + 'static) {
    RUNTIME.spawn_blocking(job);
}
