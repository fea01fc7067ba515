//! A queue's script, the operations that it takes, and what it answers.

use serde::Serialize;

use super::codec::number;
use crate::canonical::Text;
use crate::host::{Code, Failure, Script};

/// Each file may use the locals of those before it. Redis makes a script's functions anew in every run, so a run skips
/// the files that it does not need. All but the first are in a function of their own, since Lua searches a function's
/// locals one by one for each that an inner function uses.
pub static SCRIPT: Script = Script::new(concat!(
    include_str!("lua/store.lua"),
    "return (function()\n",
    include_str!("lua/wait.lua"),
    include_str!("lua/signals.lua"),
    "if request.writes and (min(queue.choresAt, queue.upkeepAt) <= now or queue.dueUntil > 0) then\n",
    include_str!("lua/upkeep.lua"),
    "end\n",
    include_str!("lua/parking.lua"),
    include_str!("lua/working.lua"),
    "if not request.isHot then\n",
    include_str!("lua/reading.lua"),
    include_str!("lua/steering.lua"),
    "end\n",
    include_str!("lua/main.lua"),
    "end)()\n",
));

/// The operations of `parking.lua` and `working.lua`.
const HOT: [&str; 5] = ["park", "signal", "claim", "done", "renew"];

/// What an operation does to the queue, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    Change,
    /// It makes or checks seals, so the process must hold the queue's seal keys. So must it for those below.
    Sign,
    Claim,
    /// It stores a wait or a signal. A full Redis refuses it.
    Add,
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// A JSON array: the name of a function of the script's `operations`, its access, its number of texts, and its arguments.
    pub call: String,
    pub texts: Vec<Text>,
    pub access: Access,
    pub is_hot: bool,
}

impl Operation {
    /// `arguments` is a tuple. One that is absent must be `Given`, since Lua takes `null` for a value.
    pub fn new(name: &str, access: Access, arguments: impl Serialize, texts: Vec<Text>) -> Self {
        let arguments = serde_json::to_string(&arguments).expect("our records have string keys");
        Self {
            call: format!("[\"{name}\",{},{},{}", access as u8, texts.len(), &arguments[1..]),
            texts,
            access,
            is_hot: HOT.contains(&name),
        }
    }

    /// One Redis command that reads one of the queue's keys.
    pub fn command(name: &str, key: &str, arguments: &[impl AsRef<str>]) -> Self {
        let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
        Self::new("command", Access::Read, (name, key, arguments), Vec::new())
    }

    pub fn bytes(&self) -> usize {
        self.call.len() + self.texts.iter().map(Text::len).sum::<usize>()
    }
}

/// An argument that is `false` if it is absent.
pub struct Given<T>(pub Option<T>);

impl<T: Serialize> Serialize for Given<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Some(value) => value.serialize(serializer),
            None => serializer.serialize_bool(false),
        }
    }
}

/// What a run of the script says of the queue.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub now: u64,
    /// The last number that the queue gave to a park, a signal or a new cycle.
    pub seq: u64,
    pub is_paused: bool,
}

/// An operation's result. A field or a text that is missing is empty.
#[derive(Debug, Default)]
pub struct Answer {
    pub line: String,
    pub texts: Vec<Text>,
    pub moment: Moment,
}

impl Answer {
    pub fn words<const N: usize>(&self) -> [&str; N] {
        let mut words = self.line.splitn(N, ' ');
        [(); N].map(|()| words.next().unwrap_or_default())
    }

    pub fn count(&self) -> u64 {
        number(self.words::<2>()[0])
    }

    pub fn strings(&self) -> Vec<String> {
        self.texts.iter().map(|text| text.to_utf8().into()).collect()
    }

    /// The members of a sorted set, each after its score.
    pub fn scored(&self) -> Vec<(i64, String)> {
        self.strings().as_chunks().0.iter().map(|[id, score]| (number::<f64>(score) as i64, id.clone())).collect()
    }

    /// The queue is stored in a format on which the operation cannot run.
    pub fn is_refused(&self) -> bool {
        self.line == "format"
    }
}

pub fn foreign_reply() -> Failure {
    Code::AtomicUnavailable.with("redis.evalSha did not resolve to the script's reply")
}
