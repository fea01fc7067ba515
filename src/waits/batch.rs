//! Runs calls side by side, so that their operations share scripts. Each call is an `async fn` that sends operations
//! through its `Caller`. Once every call has asked for all that it can, one script carries those operations, in the
//! order of the calls.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

use serde::Serialize;

use super::codec::number;
use super::format::{self, Sealing};
use super::model::is_default;
use super::queue::Queue;
use super::script::{Access, Answer, Moment, Operation, SCRIPT, foreign_reply};
use super::{limits, migrate};
use crate::canonical::Text;
use crate::host::{Code, Failure, Host, Operand, Reply, ScriptError, Verbatim, join_all, to_json};

const CHECK_MS: f64 = 10_000.0;

/// The start of a script's request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    /// Random. It names the receipt, and comes back in the answer.
    id: &'a str,
    writes: bool,
    adds: bool,
    #[serde(skip_serializing_if = "is_default")]
    must_write: bool,
    /// It must write if the master has a replica.
    #[serde(skip_serializing_if = "is_default")]
    follows_replicas: bool,
    /// It asks Redis about its replicas and its eviction policy.
    #[serde(skip_serializing_if = "is_default")]
    checks: bool,
    #[serde(skip_serializing_if = "is_default")]
    allows_eviction: bool,
    is_hot: bool,
    /// An operation that needs the seal keys runs if the queue has this format, or has the former and takes this one.
    format: String,
    former_format: &'a str,
    retention_ms: u64,
    /// The reply takes no further wait once it is this large.
    reply_bytes: usize,
    calls: Vec<Verbatim<&'a str>>,
}

/// An operation that a call awaits.
struct Pending {
    place: usize,
    /// It reads what its call is about to change.
    is_prelude: bool,
    operation: Operation,
    outcome: Rc<Cell<Option<Result<Answer, Failure>>>>,
}

impl Pending {
    fn settle(self, outcome: Result<Answer, Failure>) {
        self.outcome.set(Some(outcome));
    }
}

pub struct Batch<'a, H> {
    pub host: &'a H,
    pub queue: &'a Queue,
    pending: RefCell<Vec<Pending>>,
    /// How many jobs the calls have off the event loop.
    jobs: Cell<usize>,
    is_wait_due: Cell<bool>,
}

/// One call's way to its batch.
pub struct Caller<'a, H> {
    pub batch: &'a Batch<'a, H>,
    pub place: usize,
    /// The call reads before it writes, and no write of a later call may get in between.
    pub holds_the_line: bool,
}

impl<H: Host> Caller<'_, H> {
    /// The operation is in line from now, whether or not the result is awaited at once.
    pub fn send(&self, operation: Operation) -> impl Future<Output = Result<Answer, Failure>> + use<H> {
        let (outcome, is_prelude) = (Rc::default(), self.holds_the_line && operation.access == Access::Read);
        let pending = Pending { place: self.place, is_prelude, operation, outcome: Rc::clone(&outcome) };
        self.batch.pending.borrow_mut().push(pending);
        poll_fn(move |_| outcome.take().map_or(Poll::Pending, Poll::Ready))
    }

    pub async fn send_all(&self, operations: impl IntoIterator<Item = Operation>) -> Result<Vec<Answer>, Failure> {
        join_all(operations.into_iter().map(|operation| self.send(operation))).await.into_iter().collect()
    }

    /// As `Host::compute`. The batch waits for the job, so that its calls stay in order.
    pub async fn compute<T: Send + 'static>(&self, bytes: usize, job: impl FnOnce() -> T + Send + 'static) -> T {
        self.batch.jobs.set(self.batch.jobs.get() + 1);
        let result = self.batch.host.compute(bytes, job).await;
        self.batch.jobs.set(self.batch.jobs.get() - 1);
        result
    }
}

/// Runs one call in a batch of its own.
pub async fn alone<H: Host, T>(host: &H, queue: &Queue, call: impl AsyncFnOnce(&Caller<H>) -> T) -> T {
    let batch = Batch::new(host, queue);
    let caller = Caller { batch: &batch, place: 0, holds_the_line: false };
    batch.drive(call(&caller)).await
}

impl<'a, H: Host> Batch<'a, H> {
    pub fn new(host: &'a H, queue: &'a Queue) -> Self {
        Self { host, queue, pending: RefCell::default(), jobs: Cell::new(0), is_wait_due: Cell::new(false) }
    }

    /// Whether a script has made a wait due that no claim took.
    pub fn is_wait_due(&self) -> bool {
        self.is_wait_due.get()
    }

    /// Sends scripts until `calls` has ended.
    pub async fn drive<T>(&self, calls: impl Future<Output = T>) -> T {
        let mut calls = pin!(calls);
        loop {
            let step = poll_fn(|context| match calls.as_mut().poll(context) {
                Poll::Ready(output) => Poll::Ready(Some(output)),
                Poll::Pending if self.jobs.get() > 0 => Poll::Pending,
                Poll::Pending => Poll::Ready(None),
            });
            match step.await {
                Some(output) => return output,
                None => self.run(self.next_script()).await,
            }
        }
    }

    /// While a call is still reading what it will change, only such reads are sent.
    fn next_script(&self) -> Vec<Pending> {
        let mut pending = self.pending.borrow_mut();
        pending.sort_by_key(|it| it.place);
        let (has_prelude, mut bytes) = (pending.iter().any(|it| it.is_prelude), 0);
        let limit = self.queue.settings.max_request_bytes.min(limits::MAX_JSON_BYTES);
        let fits = |it: &mut Pending| {
            let (is_first, is_wanted) = (bytes == 0, it.is_prelude == has_prelude);
            bytes += if is_wanted { it.operation.bytes() } else { 0 };
            is_wanted && (is_first || bytes <= limit)
        };
        pending.extract_if(.., fits).collect()
    }

    /// Settles each operation, or puts it back in line.
    async fn run(&self, script: Vec<Pending>) {
        let mut scripts = VecDeque::from([script]);
        while let Some(script) = scripts.pop_front() {
            let (failure, refusal) = match self.send(&script).await {
                Ok(answers) => {
                    self.take_answers(script, answers).await;
                    continue;
                }
                Err(failed) => failed,
            };
            let is_full = refusal.as_ref().is_some_and(|message| message.contains("OOM "));
            if is_full && script.iter().any(|it| it.operation.access == Access::Add) && self.makes_room().await {
                scripts.push_front(script);
                continue;
            }
            // Redis may have refused the script because of another call in it, so each operation that is safe to repeat
            // is sent again alone. A read always is. A write is only if Redis was out of memory: after any other error,
            // a copy that the client sent earlier may have run.
            let is_shared = script.iter().any(|it| it.place != script[0].place);
            for pending in script {
                if is_shared && refusal.is_some() && (is_full || pending.operation.access == Access::Read) {
                    scripts.push_back(vec![pending]);
                } else {
                    pending.settle(Err(failure.clone()));
                }
            }
        }
    }

    /// Removes some of what has expired. Gives whether there was any.
    async fn makes_room(&self) -> bool {
        let tidy = async |caller: &Caller<H>| caller.send(super::steering::tidy()).await;
        Box::pin(alone(self.host, self.queue, tidy)).await.is_ok_and(|answer| answer.count() > 0)
    }

    /// A failure comes with Redis's message if Redis refused the script.
    async fn send(&self, script: &[Pending]) -> Result<Vec<Answer>, (Failure, Option<String>)> {
        let (id, queue, settings) = (self.host.unique_id(), self.queue, &self.queue.settings);
        let has = |access| script.iter().any(|it| it.operation.access == access);
        let known = queue.format.borrow().clone();
        let admit = |sealing: Sealing| sealing.admit(queue, has(Access::Claim)).ok();
        // If the known format refuses this process, the queue may have been deleted since.
        let (former_format, sealing) = match Sealing::parse(&known).filter(|_| !queue.lacks_cipher()).and_then(admit) {
            Some(sealing) => (known.as_str(), sealing),
            None => ("", admit(Sealing::Undecided).unwrap_or_default()),
        };
        let (writes, now) = (script.iter().any(|it| it.operation.access > Access::Read), self.host.now());
        let checks = writes && queue.checked_at.get().is_none_or(|at| now >= at + CHECK_MS);
        let head = Head {
            id: &id,
            writes,
            checks,
            follows_replicas: queue.is_replicated.is_none(),
            allows_eviction: queue.allows_eviction,
            adds: has(Access::Add),
            must_write: queue.is_replicated == Some(true),
            is_hot: script.iter().all(|it| it.operation.is_hot),
            format: sealing.format() + if settings.cipher.has_keys() { format::ENCRYPTED } else { "" },
            former_format,
            retention_ms: settings.retention_ms,
            reply_bytes: settings.max_request_bytes.min(limits::MAX_JSON_BYTES),
            calls: script.iter().map(|it| Verbatim(it.operation.call.as_str())).collect(),
        };
        let texts = script.iter().flat_map(|it| &it.operation.texts).cloned();
        let arguments: Vec<Operand> = [to_json(&head)].into_iter().chain(texts).map(Operand::Text).collect();
        let mut keys = queue.keys.clone();
        keys.push(self.host.key_text(queue.receipt_key(&id)).map_err(|it| (it.into(), None))?.into());

        match SCRIPT.run(self.host, &keys, &arguments).await {
            Ok(Reply::List(texts)) => {
                let answers = self.read_reply(&id, script.len(), texts).ok_or((foreign_reply(), None))?;
                // Only a queue that exists keeps what the script has learnt.
                if checks && !queue.format.borrow().is_empty() {
                    queue.checked_at.set(Some(now));
                }
                Ok(answers)
            }
            Ok(_) => Err((foreign_reply(), None)),
            Err(ScriptError::Unavailable { cause, cure }) => {
                let (message, refusal) =
                    (format!("Waits need Lua scripts, and Redis refused one: {cure}"), cause.message.clone());
                Err((Code::AtomicUnavailable.caused_by(Some(cause), message), Some(refusal)))
            }
            Err(ScriptError::Refused(thrown)) => Err((thrown.clone().into(), Some(thrown.message))),
            Err(ScriptError::Unanswered(thrown)) => Err((thrown.into(), None)),
        }
    }

    /// `None` if this is not the script's reply. After its connection drops in the middle of a reply, node-redis 4 can
    /// give a command the reply to an earlier one.
    fn read_reply(&self, id: &str, count: usize, texts: Vec<Text>) -> Option<Vec<Answer>> {
        let mut texts = texts.into_iter();
        let head = texts.next()?;
        let mut lines = head.as_str()?.splitn(count + 2, '\n');
        let words: [&str; 4] =
            lines.next()?.strip_prefix(id)?.split(' ').skip(1).take(4).collect::<Vec<_>>().try_into().ok()?;
        let moment = Moment { now: number(words[0]), seq: number(words[1]), is_paused: words[2] == "1" };
        let answer = |_| {
            let (count, line) = lines.next()?.split_once(' ')?;
            let own: Vec<Text> = texts.by_ref().take(number(count)).collect();
            (own.len() == number::<usize>(count)).then(|| Answer { line: line.into(), texts: own, moment })
        };
        let answers = (0..count).map(answer).collect::<Option<_>>()?;
        lines.next()?.clone_into(&mut self.queue.format.borrow_mut());
        self.is_wait_due.set(self.is_wait_due.get() || words[3] == "1");
        Some(answers)
    }

    async fn take_answers(&self, script: Vec<Pending>, answers: Vec<Answer>) {
        let format = self.queue.format.borrow().clone();
        let (mut again, mut verdicts) = (Vec::new(), [None, None]);
        for (pending, answer) in script.into_iter().zip(answers) {
            let access = pending.operation.access;
            if answer.line == "later" {
                again.push(pending);
            } else if !answer.is_refused() || access == Access::Read && format::is_old(&format) {
                pending.settle(Ok(answer));
            } else {
                let needs_keys = access >= Access::Sign;
                let verdict = &mut verdicts[usize::from(needs_keys)];
                if verdict.is_none() {
                    let prepare = async |caller: &Caller<H>| migrate::prepare(caller, &format, needs_keys).await;
                    *verdict = Some(Box::pin(alone(self.host, self.queue, prepare)).await);
                }
                match verdict {
                    Some(Err(failure)) => pending.settle(Err(failure.clone())),
                    // A migration may outlast a worker's patience, so a worker asks again for each batch.
                    _ if access == Access::Claim && format::is_old(&format) => pending.settle(Ok(answer)),
                    _ => again.push(pending),
                }
            }
        }
        self.pending.borrow_mut().splice(..0, again);
    }
}
