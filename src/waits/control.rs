//! Cancel and retry: what a person does to a wait. Each says whether it changed anything.

use super::queue::{Access, Answer, Queue, foreign_reply};
use super::script;
use crate::canonical::Text;
use crate::host::{Failure, Host, Script};

pub static CANCEL: Script = script!("state", "rounds", "cancel");
pub static RETRY: Script = script!("state", "retry");

pub async fn cancel(host: &impl Host, queue: &Queue, id: Text) -> Result<bool, Failure> {
    changed(queue.run(host, &CANCEL, Access::Steer(&host.unique_id()), [id.into(), queue.retention_ms.into()]).await?)
}

pub async fn retry(host: &impl Host, queue: &Queue, id: Text) -> Result<bool, Failure> {
    changed(queue.run(host, &RETRY, Access::Steer(&host.unique_id()), [id.into()]).await?)
}

fn changed(answer: Answer) -> Result<bool, Failure> {
    match answer.words()[..] {
        ["changed"] => Ok(true),
        ["unchanged"] => Ok(false),
        _ => Err(foreign_reply()),
    }
}
