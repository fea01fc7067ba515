//! What goes into a worker, and what comes out.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Exchanged;
use crate::canonical::Text;
use crate::host::{Code, Level, Verbatim};
use crate::waits::ConditionArgs;
use crate::waits::approval::calls::Courier;
use crate::waits::limits::Number;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// A wait may be due.
    Wake,
    /// Whether the subscriber is listening now.
    Subscribed(bool),
    Close,
    #[serde(skip)]
    Answered {
        number: u64,
        answer: Exchanged,
    },
    /// An exchange has failed. `is_hopeless` means that trying again cannot help: this process cannot read the queue's
    /// format, has the wrong seal keys, or may not run scripts.
    Failed {
        number: u64,
        message: Text,
        is_hopeless: bool,
    },
    /// The handler that `Action::Start` started has ended.
    Ended {
        run: u64,
        ending: Ending,
    },
}

/// How a run of a handler ended.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Ending {
    /// It returned. `result` is the JSON of what it returned, if anything.
    Returned {
        #[serde(skip)]
        result: Option<Text>,
    },
    /// It returned something that has no JSON.
    Unstorable {
        message: Text,
    },
    Deferred(ConditionArgs),
    /// It threw, or ran past `handlerTimeoutMs`. `details` is the error's JSON for the history.
    Threw {
        message: Text,
        details: String,
        is_fatal: bool,
        retry_after_ms: Option<Number>,
    },
}

#[skip_serializing_none]
#[derive(Debug, Serialize)]
#[serde(tag = "action", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Action {
    /// Run the handler, or `onVeto` if the wait is vetoed, and answer with `Event::Ended`.
    Start {
        run: u64,
        wait: Verbatim<Text>,
    },
    /// Fire the abort signal of a run.
    Abort {
        run: u64,
        code: Code,
        message: &'static str,
    },
    /// Notices are due. `lib/waits/notices.js` delivers them, apart from this machine, so that none delays a handler.
    Notices {
        courier: Courier,
    },
    Log {
        level: Level,
        message: &'static str,
        id: Option<String>,
        err: Option<String>,
    },
    /// The worker has ended. This is its last action.
    Finish {
        handled: u64,
        failed: u64,
        trouble: Option<Trouble>,
    },
}

/// Why a drain gave up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Trouble {
    /// The drain rejects with the error of the last `Event::Failed`, which the host has kept.
    Failed,
    Coded {
        code: Code,
        message: String,
    },
}

impl Action {
    pub(super) fn about_wait(level: Level, message: &'static str, id: &str) -> Self {
        Self::Log { level, message, id: Some(id.into()), err: None }
    }

    pub(super) fn about_queue(message: &'static str, err: &str) -> Self {
        Self::Log { level: Level::Warn, message, id: None, err: Some(err.into()) }
    }
}
