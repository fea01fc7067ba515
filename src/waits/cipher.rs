//! Encrypts what users wrote in a queue. An encrypted text is `~<key id>:<base64 of nonce, ciphertext and tag>`, which no
//! JSON can be. It is bound to the queue, to its subject (a wait's id or an address) and to its field.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305, XNonce};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::address::digest;
use super::model::Record;
use crate::canonical::Text;
use crate::envelope::SealKeys;
use crate::host::to_json;

const NONCE_BYTES: usize = 24;

/// A user's text in a wait's record.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Content {
    Plain(Text),
    Encrypted { encrypted: String },
}

/// A derived one would first read the text as a `String`, which cannot hold a lone surrogate.
impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Stored {
            encrypted: String,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        if json.get().starts_with('{') {
            serde_json::from_str(json.get()).map(|Stored { encrypted }| Self::Encrypted { encrypted })
        } else {
            serde_json::from_str(json.get()).map(Self::Plain)
        }
        .map_err(serde::de::Error::custom)
    }
}

/// How much of a wait this process can read, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    #[default]
    Open,
    /// A part names a key that this process lacks.
    Locked,
    /// A part fails under the key that it names.
    Broken,
}

/// The first key encrypts, and any decrypts. With none, texts are stored as they are.
#[derive(Clone, Default)]
pub struct Cipher(Arc<[(String, XChaCha20Poly1305)]>);

impl Cipher {
    pub fn new(secrets: Option<SealKeys>, records_key: &Text) -> Self {
        let keys =
            secrets.iter().flat_map(|it| it.seal_with_each(&[b"adjudicate-encryption-v1\n", records_key.as_bytes()]));
        let with_id = |key: crate::canonical::Digest| {
            let cipher = XChaCha20Poly1305::new_from_slice(&hex::decode(key.as_str()).unwrap_or_default());
            (format!("~{}:", digest(key.as_str(), 8)), cipher.expect("a digest has 32 bytes"))
        };
        Self(keys.map(with_id).collect())
    }

    pub fn has_keys(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn encrypt(&self, subject: &str, field: &str, text: Text) -> Text {
        let Some((id, key)) = self.0.first().filter(|_| !text.is_empty()) else { return text };
        let mut nonce = [0; NONCE_BYTES];
        getrandom::fill(&mut nonce).expect("the system has random bytes");
        let payload = Payload { msg: text.as_bytes(), aad: &[subject, field].join(" ").into_bytes() };
        let encrypted = key.encrypt(&XNonce::from(nonce), payload).expect("a text is under 256 GiB");
        Text::concat(&[id.as_bytes(), BASE64.encode([&nonce[..], &encrypted].concat()).as_bytes()])
    }

    /// Leaves the text as it is, unless it is encrypted and this process can read it.
    pub fn decrypt(&self, subject: &str, field: &str, text: &mut Text) -> Secrecy {
        let bytes = text.as_bytes();
        let Some((id, key)) = self.0.iter().find(|(id, _)| bytes.starts_with(id.as_bytes())) else {
            return if bytes.starts_with(b"~") { Secrecy::Locked } else { Secrecy::Open };
        };
        let decrypted = BASE64.decode(&bytes[id.len()..]).ok().and_then(|bytes| {
            let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
            key.decrypt(&XNonce::from(*nonce), Payload { msg, aad: &[subject, field].join(" ").into_bytes() }).ok()
        });
        decrypted.map_or(Secrecy::Broken, |plain| {
            *text = Text::concat(&[&plain]);
            Secrecy::Open
        })
    }

    pub fn encrypt_record(&self, id: &str, record: &mut Record) {
        record.change_contents(|field, content| match content {
            Content::Plain(text) if self.has_keys() && !text.is_empty() => {
                Some(Content::Encrypted { encrypted: self.encrypt(id, field, text).to_utf8().into() })
            }
            other => Some(other),
        });
    }

    /// What it cannot decrypt stays in the record, so that a commit keeps it.
    pub fn decrypt_record(&self, id: &str, record: &mut Record) -> Secrecy {
        let mut worst = Secrecy::Open;
        record.change_contents(|field, content| {
            let Content::Encrypted { encrypted } = &content else { return Some(content) };
            let mut text = encrypted.as_str().into();
            let secrecy = if encrypted.starts_with('~') { self.decrypt(id, field, &mut text) } else { Secrecy::Broken };
            worst = worst.max(secrecy);
            Some(if secrecy == Secrecy::Open { Content::Plain(text) } else { content })
        });
        worst
    }
}

impl Record {
    /// Leaves out what is still encrypted, for a caller.
    pub fn without_encrypted(mut self) -> Self {
        self.change_contents(|_, content| Some(content).filter(|it| matches!(it, Content::Plain(_))));
        self
    }

    /// The one list of what encryption covers in a record. With `None`, a text is removed.
    fn change_contents(&mut self, mut change: impl FnMut(&str, Content) -> Option<Content>) {
        let mut texts = vec![("error", &mut self.error)];
        for entry in &mut self.history {
            texts.extend([("reason", &mut entry.reason), ("comment", &mut entry.comment)]);
            // An error is an object, and an encrypted one a string.
            entry.error = entry.error.take().and_then(|json| {
                let encrypted = serde_json::from_str(json.get()).map(|encrypted| Content::Encrypted { encrypted });
                let json = match change("details", encrypted.unwrap_or_else(|_| Content::Plain(json.get().into())))? {
                    Content::Plain(json) => json,
                    Content::Encrypted { encrypted } => to_json(&encrypted),
                };
                RawValue::from_string(json.to_utf8().into()).ok()
            });
        }
        let mut documents: Vec<_> = self.notices.iter_mut().flat_map(|it| it.sent()).map(|it| ("sent", it)).collect();
        if let Some(approval) = self.approval.as_deref_mut() {
            let mut edits = vec![&mut approval.earlier_edit];
            for answer in approval.approvals.iter_mut().chain(&mut approval.rejection) {
                texts.push(("comment", &mut answer.comment));
                edits.push(&mut answer.edit);
            }
            documents.extend(edits.into_iter().flatten().map(|(_, json)| ("edit", json)));
        }
        for (field, json) in documents {
            let old = std::mem::take(json);
            let old =
                if old.starts_with('~') { Content::Encrypted { encrypted: old } } else { Content::Plain(old.into()) };
            *json = match change(field, old) {
                Some(Content::Plain(json)) => json.to_utf8().into(),
                Some(Content::Encrypted { encrypted }) => encrypted,
                None => String::new(),
            };
        }
        texts.into_iter().for_each(|(field, text)| *text = text.take().and_then(|text| change(field, text)));
    }
}
