//! A Redis in memory, for users' tests and for the simulation. It runs this package's own scripts, and knows only the
//! commands that they and the drop-in use. It has no clock: each request says what time it is.

mod cjson;
mod commands;
mod interpreter;
mod keyspace;
mod sorted_set;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::host::Script;
use interpreter::Interpreter;
use keyspace::Keyspace;

#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    Nil,
    Ok,
    Integer(i64),
    Bulk(Vec<u8>),
    Array(Vec<Response>),
}

/// An error is Redis's message, which begins with its error word.
pub type Answer = Result<Response, String>;

#[derive(Default)]
pub struct Store {
    keyspace: Rc<RefCell<Keyspace>>,
    /// Started by the first script.
    interpreter: OnceCell<Interpreter>,
}

impl Store {
    /// `words` is a command's name and its arguments, and `now` is in milliseconds since 1970.
    pub fn execute(&self, now: i64, words: &[&[u8]]) -> Answer {
        self.keyspace.borrow_mut().set_time(now);
        let script = match words {
            [name, sha, _, ..] if name.eq_ignore_ascii_case(b"EVALSHA") => {
                own_script(|script| script.sha().as_bytes().eq_ignore_ascii_case(sha))
                    .ok_or("NOSCRIPT The in-memory store runs only the scripts of @adjudicate/runtime")?
            }
            [name, source, _, ..] if name.eq_ignore_ascii_case(b"EVAL") => {
                own_script(|script| script.source.as_bytes() == *source)
                    .ok_or("ERR The in-memory store runs only the scripts of @adjudicate/runtime")?
            }
            _ => return commands::execute(&mut self.keyspace.borrow_mut(), words),
        };
        let (keys, arguments) = usize::try_from(commands::integer(words[2])?)
            .ok()
            .and_then(|key_count| words[3..].split_at_checked(key_count))
            .ok_or("ERR Number of keys can't be greater than number of args")?;
        self.interpreter.get_or_init(|| Interpreter::new(Rc::clone(&self.keyspace))).run(script, keys, arguments)
    }
}

fn own_script(matches: impl Fn(&Script) -> bool) -> Option<&'static Script> {
    [&crate::waits::SCRIPT].iter().chain(&crate::defer::SCRIPTS).copied().find(|script| matches(script))
}
