//! A store, a virtual clock, and processes that block and crash, all drawn from one seed.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::BTreeMap;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::network::Network;
use super::process::{OBSERVER, Process};
use crate::canonical::Text;
use crate::host::ValueId;
use crate::store::{Response, Store};

/// The store's time when a world begins. Scripts must meet times with as many digits as real ones.
const EPOCH_MS: u64 = 1_767_225_600_000;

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
}

/// Requests reach the store as they are.
impl Scene for () {}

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

/// What the tasks of one process share.
#[derive(Default)]
pub struct Machine {
    pub network: Network,
    /// None of its tasks runs before this time.
    pub blocked_until: u64,
}

pub struct World {
    pub(super) scene: Rc<dyn Scene>,
    store: Store,
    pub odds: Cell<Odds>,
    dice: Dice,
    clock: Cell<u64>,
    /// By time and then by order of scheduling, each with the process that it may wake.
    events: RefCell<BTreeMap<(u64, u64), (usize, Event)>>,
    serial: Cell<u64>,
    values: RefCell<Vec<Text>>,
    /// The process of each command that failed.
    pub failures: RefCell<Vec<usize>>,
    crashed: RefCell<Vec<usize>>,
    machines: RefCell<BTreeMap<usize, Machine>>,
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
            values: RefCell::default(),
            failures: RefCell::default(),
            crashed: RefCell::default(),
            machines: RefCell::default(),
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

    pub fn machine(&self, process: usize) -> RefMut<'_, Machine> {
        RefMut::map(self.machines.borrow_mut(), |machines| machines.entry(process).or_default())
    }

    pub fn crash(&self, process: usize) {
        self.crashed.borrow_mut().push(process);
    }

    pub fn has_crashed(&self, process: usize) -> bool {
        self.crashed.borrow().contains(&process)
    }

    pub fn store_text(&self, text: Text) -> ValueId {
        self.values.borrow_mut().push(text);
        ValueId(self.values.borrow().len() as u32 - 1)
    }

    pub fn text(&self, value_id: ValueId) -> Text {
        self.values.borrow()[value_id.0 as usize].clone()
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
        let limit = self.serial.get() + 20_000;
        loop {
            let Some(((at, serial), (process, event))) = self.events.borrow_mut().pop_first() else { break };
            assert!(serial < limit, "the run does not end");
            self.clock.set(at);
            event(self);
            let blocked_until = self.machine(process).blocked_until;
            if at < blocked_until {
                self.schedule(blocked_until - at, process, |_| {});
                continue;
            }
            for index in (0..processes.len()).filter(|&index| processes[index] == process) {
                let Some(task) = &mut running[index] else { continue };
                if self.below(1000) < self.odds.get().crash {
                    self.crash(process);
                }
                if self.has_crashed(process) {
                    running[index] = None;
                } else if self.machine(process).blocked_until > at {
                    break;
                } else if let Poll::Ready(output) = task.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                    (outputs[index], running[index]) = (Some(output), None);
                }
            }
        }
        let has_ended = |(task, &process): (&Option<_>, _)| task.is_none() || self.has_crashed(process);
        assert!(running.iter().zip(&processes).all(has_ended), "a process waits for ever");
        outputs
    }
}

/// The texts in a response: none, one, or those of a list.
pub fn texts(response: Response) -> Vec<Vec<u8>> {
    match response {
        Response::Bulk(bytes) => vec![bytes],
        Response::Array(items) => items.into_iter().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// Names the seeds of the runs that fail. `SIMULATION_SEEDS`, as in "0..5000", takes the place of the count, so that a long
/// run can be split among processes.
#[cfg(test)]
pub fn for_seeds(count: u64, run: fn(u64)) {
    let given = std::env::var("SIMULATION_SEEDS").ok().map(|range| {
        let (from, to) = range.split_once("..").expect("SIMULATION_SEEDS is a range");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let failed: Vec<_> =
        given.unwrap_or(0..count).filter(|&seed| std::panic::catch_unwind(|| run(seed)).is_err()).take(20).collect();
    assert!(failed.is_empty(), "seeds {failed:?}");
}
