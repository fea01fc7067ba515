//! A virtual clock, a network that fails, and processes that crash, all drawn from one seed.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::canonical::Text;
use crate::host::{Command, Held, Host, Level, Operand, Reply, Script, Thrown};

/// A command as a server gets it: its name, or a script's source, and then its keys and its arguments.
#[derive(Clone)]
pub struct Request {
    pub sender: usize,
    pub name: &'static str,
    pub keys: Vec<Text>,
    pub arguments: Vec<Text>,
}

/// What lies outside the processes.
pub trait Scene {
    /// Redis. The slot of a text that it gives is ignored.
    fn serve(&self, world: &World, request: &Request) -> Reply;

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

pub struct World {
    scene: Rc<dyn Scene>,
    pub odds: Cell<Odds>,
    state: Cell<u64>,
    clock: Cell<u64>,
    /// By time and then by order of scheduling, each with the process that it may wake.
    events: RefCell<BTreeMap<(u64, u64), (usize, Event)>>,
    serial: Cell<u64>,
    held: RefCell<Vec<Text>>,
    /// The process of each command that failed.
    pub failures: RefCell<Vec<usize>>,
    pub crashed: RefCell<Vec<usize>>,
}

impl World {
    pub fn new(seed: u64, odds: Odds, scene: Rc<dyn Scene>) -> Self {
        Self {
            scene,
            odds: odds.into(),
            state: seed.into(),
            clock: 0.into(),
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

    pub fn below(&self, bound: u64) -> u64 {
        self.state.set(self.state.get().wrapping_add(0x9E37_79B9_7F4A_7C15));
        let bits = (self.state.get() ^ self.state.get() >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        ((bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB) >> 24) % bound
    }

    pub fn hold(&self, text: Text) -> Held {
        self.held.borrow_mut().push(text);
        Held(self.held.borrow().len() as u32 - 1)
    }

    pub fn text(&self, held: Held) -> Text {
        self.held.borrow()[held.0 as usize].clone()
    }

    fn schedule(&self, delay: u64, process: usize, event: impl FnOnce(&World) + 'static) {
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
                self.crashed.borrow_mut().push(process);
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
        self.schedule(delay(), sender, move |world| {
            let serve = || match world.scene.serve(world, &request) {
                Reply::Text(text, _) => Reply::Text(text.clone(), world.hold(text)),
                reply => reply,
            };
            let reply = (0..u8::from(!is_unsent) << u8::from(is_doubled)).fold(None, |_, _| Some(serve()));
            if is_unsent || is_lost || is_doubled {
                world.failures.borrow_mut().push(sender);
            }
            let answer = reply.filter(|_| !is_lost).ok_or(Thrown { value: Held(0), message: "Socket closed".into() });
            world.schedule(back, sender, move |_| place.set(Some(answer)));
        });
    }
}

type Place = Rc<Cell<Option<Result<Reply, Thrown>>>>;

pub fn text_reply(text: impl Into<Text>) -> Reply {
    Reply::Text(text.into(), Held(0))
}

#[derive(Clone, Copy)]
pub struct Process<'a>(pub &'a World, pub usize);

impl Process<'_> {
    /// `None` if the command is not for Redis.
    fn request(self, command: &Command) -> Option<Request> {
        let spell = |operand: &Operand| match operand {
            Operand::Text(text) => text.clone(),
            Operand::Held(held) => self.0.text(*held),
        };
        let (name, key, value) = match command {
            Command::Script { script, keys, arguments, .. } => {
                let [keys, arguments] = [keys, arguments].map(|operands| operands.iter().map(spell).collect());
                return Some(Request { sender: self.1, name: script.source, keys, arguments });
            }
            Command::Get { key } => ("GET", key, None),
            Command::Set { key, value, .. } => ("SET", key, Some(value)),
            Command::SetIfAbsent { key, value, .. } => ("SETNX", key, Some(value)),
            Command::Del { key } => ("DEL", key, None),
            Command::Incr { key } => ("INCR", key, None),
            Command::Decr { key } => ("DECR", key, None),
            Command::Expire { key, .. } => ("EXPIRE", key, None),
            _ => return None,
        };
        Some(Request {
            sender: self.1,
            name,
            keys: vec![self.0.text(*key)],
            arguments: value.map(spell).into_iter().collect(),
        })
    }
}

impl Host for Process<'_> {
    fn send(&self, command: Command) -> impl Future<Output = Result<Reply, Thrown>> {
        let (Self(world, process), place) = (*self, Place::default());
        let answered = Rc::clone(&place);
        if let Some(request) = self.request(&command) {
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
