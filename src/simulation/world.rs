//! A store, a virtual clock, a network that fails, and processes that crash, all drawn from one seed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::canonical::Text;
use crate::host::{Command, Held, Host, Level, Operand, Reply, Script, Thrown};
use crate::store::{Response, Store};

/// The store's time when a world begins. Scripts must meet times with as many digits as real ones.
const EPOCH_MS: u64 = 1_767_225_600_000;

/// The process whose commands take no time and never fail.
const OBSERVER: usize = usize::MAX;

/// A command as a server gets it.
pub struct Request {
    pub sender: usize,
    pub words: Vec<String>,
}

/// What lies outside the processes.
pub trait Scene {
    /// A scene may watch a request on its way to the store, or answer in the store's place.
    fn serve(&self, world: &World, request: &Request) -> Response {
        world.execute(&request.words)
    }

    /// The application. Gives a reply and when it comes, or `None` for never.
    fn attend(&self, _world: &World, _process: usize, _command: Command) -> Option<(u64, Reply)> {
        None
    }
}

/// The odds of each fault, in a thousand.
#[derive(Clone, Copy, Default)]
pub struct Odds {
    /// For each of these: a command fails unsent, loses its reply, is run twice, or is slow.
    pub fault: u64,
    /// At each await.
    pub crash: u64,
}

/// A process's number, and what it does.
pub type Task<'a, T> = (usize, Pin<Box<dyn Future<Output = T> + 'a>>);

type Event = Box<dyn FnOnce(&World)>;

/// Random numbers from a seed.
pub struct Dice(pub Cell<u64>);

impl Dice {
    pub fn below(&self, bound: u64) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9E37_79B9_7F4A_7C15));
        let bits = (self.0.get() ^ self.0.get() >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        ((bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB) >> 24) % bound
    }
}

pub struct World {
    scene: Rc<dyn Scene>,
    store: Store,
    pub odds: Cell<Odds>,
    dice: Dice,
    clock: Cell<u64>,
    /// By time and then by order of scheduling, each with the process that it may wake.
    events: RefCell<BTreeMap<(u64, u64), (usize, Event)>>,
    serial: Cell<u64>,
    held: RefCell<Vec<Text>>,
    /// The process of each command that failed.
    pub failures: RefCell<Vec<usize>>,
    crashed: RefCell<Vec<usize>>,
}

impl World {
    pub fn new(seed: u64, scene: Rc<dyn Scene>) -> Self {
        Self {
            scene,
            store: Store::default(),
            odds: Cell::default(),
            dice: Dice(seed.into()),
            clock: EPOCH_MS.into(),
            events: RefCell::default(),
            serial: 0.into(),
            held: RefCell::default(),
            failures: RefCell::default(),
            crashed: RefCell::default(),
        }
    }

    pub fn now(&self) -> u64 {
        self.clock.get()
    }

    /// Lets time pass between two runs.
    pub fn skip(&self, ms: u64) {
        self.clock.set(self.now() + ms);
    }

    pub fn below(&self, bound: u64) -> u64 {
        self.dice.below(bound)
    }

    /// Nothing here gives the store a reason to refuse a command, so an error is a fault of a script.
    pub fn execute(&self, words: &[impl AsRef<[u8]>]) -> Response {
        let words: Vec<&[u8]> = words.iter().map(AsRef::as_ref).collect();
        self.store.execute(self.now() as i64, &words).expect("the store refused a command")
    }

    /// Makes calls between two events, with no faults.
    pub fn observe<T>(&self, calls: impl AsyncFnOnce(Process) -> T) -> T {
        match pin!(calls(Process(self, OBSERVER))).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(output) => output,
            Poll::Pending => panic!("an observer cannot wait"),
        }
    }

    pub fn crash(&self, process: usize) {
        self.crashed.borrow_mut().push(process);
    }

    pub fn has_crashed(&self, process: usize) -> bool {
        self.crashed.borrow().contains(&process)
    }

    pub fn hold(&self, text: Text) -> Held {
        self.held.borrow_mut().push(text);
        Held(self.held.borrow().len() as u32 - 1)
    }

    pub fn text(&self, held: Held) -> Text {
        self.held.borrow()[held.0 as usize].clone()
    }

    pub fn schedule(&self, delay: u64, process: usize, event: impl FnOnce(&World) + 'static) {
        self.serial.set(self.serial.get() + 1);
        self.events.borrow_mut().insert((self.now() + delay, self.serial.get()), (process, Box::new(event)));
    }

    /// Runs the tasks until nothing more can happen. One that crashed gives `None`.
    pub fn run<'a, T>(&self, tasks: Vec<Task<'a, T>>) -> Vec<Option<T>> {
        let (processes, mut running): (Vec<_>, Vec<_>) = tasks.into_iter().map(|(id, task)| (id, Some(task))).unzip();
        let mut outputs: Vec<Option<T>> = processes.iter().map(|_| None).collect();
        processes.iter().for_each(|&process| self.schedule(self.below(12), process, |_| {}));
        let limit = self.serial.get() + 1_000_000;
        loop {
            let Some(((at, serial), (process, event))) = self.events.borrow_mut().pop_first() else { break };
            assert!(serial < limit, "the run does not end");
            self.clock.set(at);
            event(self);
            let Some(index) = processes.iter().position(|&id| id == process) else { continue };
            let Some(task) = &mut running[index] else { continue };
            if self.below(1000) < self.odds.get().crash {
                self.crash(process);
            }
            if self.has_crashed(process) {
                running[index] = None;
            } else if let Poll::Ready(output) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                (outputs[index], running[index]) = (Some(output), None);
            }
        }
        assert!(running.iter().all(Option::is_none), "a process waits for ever");
        outputs
    }

    /// Commands of one process may overtake each other, as they do through a pool of connections.
    fn transmit(&self, request: Request, place: Place) {
        let happens = || self.below(1000) < self.odds.get().fault;
        let delay = || 1 + self.below(4) + if happens() { self.below(600) } else { 0 };
        let (is_unsent, is_lost, is_doubled) = (happens(), happens(), happens());
        let (sender, back) = (request.sender, delay());
        let (request, mut arrival) = (Rc::new(request), delay());
        if is_doubled && !is_unsent {
            // A client sends a command again after it has reconnected, so others may come between the two.
            let request = Rc::clone(&request);
            self.schedule(arrival, sender, move |world| drop(world.scene.serve(world, &request)));
            arrival += delay();
        }
        self.schedule(arrival, sender, move |world| {
            let reply = (!is_unsent).then(|| world.reply(world.scene.serve(world, &request)));
            if is_unsent || is_lost || is_doubled {
                world.failures.borrow_mut().push(sender);
            }
            let answer = reply.filter(|_| !is_lost).ok_or(Thrown { value: Held(0), message: "Socket closed".into() });
            world.schedule(back, sender, move |_| place.set(Some(answer)));
        });
    }

    /// What a client makes of a response.
    fn reply(&self, response: Response) -> Reply {
        let decode = |response| match response {
            Response::Ok => Text::from("OK"),
            Response::Bulk(bytes) => String::from_utf8_lossy(&bytes).as_ref().into(),
            other => panic!("a script's list holds {other:?}, which is not a text"),
        };
        match response {
            Response::Nil => Reply::Nil,
            Response::Integer(integer) => Reply::Number(integer as f64),
            Response::Array(items) => Reply::List(items.into_iter().map(decode).collect()),
            response => {
                let text = decode(response);
                Reply::Text(text.clone(), self.hold(text))
            }
        }
    }
}

type Place = Rc<Cell<Option<Result<Reply, Thrown>>>>;

/// The texts in a response: none, one, or those of a list.
pub fn texts(response: Response) -> Vec<Vec<u8>> {
    match response {
        Response::Bulk(bytes) => vec![bytes],
        Response::Array(items) => items.into_iter().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

#[derive(Clone, Copy)]
pub struct Process<'a>(pub &'a World, pub usize);

impl Process<'_> {
    pub async fn pause(self, ms: u64) {
        let _ = self.send(Command::Pause { ms: ms as f64 }).await;
    }

    /// `None` if the command is not for Redis.
    fn request(self, command: &Command) -> Option<Request> {
        let held = |held: &Held| self.0.text(*held).to_utf8().into_owned();
        let encode = |operand: &Operand| match operand {
            Operand::Text(text) => text.to_utf8().into_owned(),
            Operand::Held(slot) => held(slot),
        };
        let set =
            |key, value, seconds: &f64| vec!["SET".into(), held(key), encode(value), "EX".into(), seconds.to_string()];
        let words = match command {
            Command::Script { script, keys, arguments, .. } => {
                let head = ["EVALSHA".into(), script.sha().into(), keys.len().to_string()];
                head.into_iter().chain(keys.iter().chain(*arguments).map(encode)).collect()
            }
            Command::Get { key } => vec!["GET".into(), held(key)],
            Command::Set { key, value, seconds } => set(key, value, seconds),
            Command::SetIfAbsent { key, value, seconds } => [set(key, value, seconds), vec!["NX".into()]].concat(),
            Command::Del { key } => vec!["DEL".into(), held(key)],
            Command::Incr { key } => vec!["INCR".into(), held(key)],
            Command::Decr { key } => vec!["DECR".into(), held(key)],
            Command::Expire { key, seconds } => vec!["EXPIRE".into(), held(key), seconds.to_string()],
            _ => return None,
        };
        Some(Request { sender: self.1, words })
    }
}

impl Host for Process<'_> {
    fn send(&self, command: Command) -> impl Future<Output = Result<Reply, Thrown>> {
        let (Self(world, process), place) = (*self, Place::default());
        let answered = Rc::clone(&place);
        if process == OBSERVER {
            let reply = self.request(&command).map_or(Reply::Nil, |request| world.reply(world.execute(&request.words)));
            answered.set(Some(Ok(reply)));
        } else if let Some(request) = self.request(&command) {
            world.transmit(request, answered);
        } else if let Some((delay, reply)) = match command {
            Command::Sleep { ms } | Command::Pause { ms } => Some((ms as u64, Reply::Nil)),
            command => world.scene.attend(world, process, command),
        } {
            world.schedule(delay, process, move |_| answered.set(Some(Ok(reply))));
        }
        poll_fn(move |_| place.take().map_or(Poll::Pending, Poll::Ready))
    }

    fn compute<T: Send + 'static, Job: FnOnce() -> T>(&self, _: usize, job: Job) -> impl Future<Output = T> {
        let (result, pause) = (job(), self.send(Command::Sleep { ms: self.0.below(3) as f64 }));
        async move {
            let _ = pause.await;
            result
        }
    }

    fn key(&self, raw: Text) -> Result<Held, Thrown> {
        Ok(self.0.hold(raw))
    }

    fn text(&self, held: Held) -> Result<Text, Thrown> {
        Ok(self.0.text(held))
    }

    fn spell_key(&self, raw: Text) -> Result<Text, Thrown> {
        Ok(raw)
    }

    fn hold(&self, text: Text) -> Result<Held, Thrown> {
        Ok(self.0.hold(text))
    }

    fn parse(&self, json: Held) -> Result<Held, Thrown> {
        Ok(json)
    }

    fn forgo_scripts(&self) {}

    fn claim_source(&self, _: &Script) -> bool {
        true
    }

    fn log(&self, _: Level, _: &str, fields: &impl serde::Serialize) {
        crate::host::to_json(fields);
    }

    fn timestamp(&self) -> Result<Text, Thrown> {
        Ok("2026-01-01T00:00:00.000Z".into())
    }

    fn now(&self) -> f64 {
        self.0.now() as f64
    }

    fn unique_id(&self) -> String {
        format!("{:016x}{:016x}", self.0.below(1 << 40), self.0.below(1 << 40))
    }
}

/// Names the seed of a run that fails.
#[cfg(test)]
pub fn for_seeds(count: u64, run: fn(u64)) {
    for seed in 0..count {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "seed {seed}");
    }
}
