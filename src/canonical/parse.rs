//! One pass that accepts exactly what `JSON.parse` accepts, and notes which scalars need rewriting.

use super::node::{ESCAPED, JsonError, Kind, Node, REWRITE, WIDE};

/// Offsets are `u32`: the longest JavaScript string takes under 4 GiB.
pub(super) fn nodes(text: &[u8], max_depth: usize) -> Result<Vec<Node>, JsonError> {
    let mut parser = Parser { text, at: 0, nodes: Vec::with_capacity((text.len() / 6).min(1 << 16)) };
    let mut open: Vec<usize> = Vec::with_capacity(16);
    loop {
        // A value starts here.
        match parser.peek() {
            bracket @ (b'{' | b'[') => {
                if open.len() == max_depth {
                    return Err(JsonError::TooDeep);
                }
                open.push(parser.nodes.len());
                let kind = if bracket == b'{' { Kind::Object } else { Kind::Array };
                parser.take(kind, parser.at + 1, 0);
                if parser.peek() != closer(kind) {
                    parser.key_if_in(kind)?;
                    continue;
                }
            }
            b'"' => parser.string()?,
            b't' => parser.literal(b"true", Kind::Boolean)?,
            b'f' => parser.literal(b"false", Kind::Boolean)?,
            b'n' => parser.literal(b"null", Kind::Null)?,
            _ => parser.number()?,
        }
        // A value has ended: close containers until one goes on.
        loop {
            let next = parser.peek();
            let Some(&container) = open.last() else {
                return if parser.at == text.len() { Ok(parser.nodes) } else { Err(JsonError::Syntax(parser.at)) };
            };
            let kind = parser.nodes[container].kind;
            if next == b',' {
                parser.at += 1;
                parser.key_if_in(kind)?;
                break;
            }
            parser.expect(closer(kind))?;
            parser.nodes[container].end = parser.at as u32;
            parser.nodes[container].after = parser.nodes.len() as u32;
            open.pop();
        }
    }
}

fn closer(container: Kind) -> u8 {
    if container == Kind::Object { b'}' } else { b']' }
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    nodes: Vec<Node>,
}

impl Parser<'_> {
    /// Past the end this is NUL, which JSON allows nowhere.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(0)
    }

    /// Skips white space, and gives the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte(self.at);
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\n' | b'\r') {
                return byte;
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Result<(), JsonError> {
        if self.peek() != byte {
            return Err(JsonError::Syntax(self.at));
        }
        self.at += 1;
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, kind: Kind, end: usize, flags: u8) {
        let after = self.nodes.len() as u32 + 1;
        self.nodes.push(Node { start: self.at as u32, end: end as u32, after, kind, flags });
        self.at = end;
    }

    #[inline(always)]
    fn key_if_in(&mut self, container: Kind) -> Result<(), JsonError> {
        if container == Kind::Array {
            return Ok(());
        }
        if self.peek() != b'"' {
            return Err(JsonError::Syntax(self.at));
        }
        self.string()?;
        self.expect(b':')
    }

    #[inline(always)]
    fn literal(&mut self, word: &[u8], kind: Kind) -> Result<(), JsonError> {
        if !self.text[self.at..].starts_with(word) {
            return Err(JsonError::Syntax(self.at));
        }
        self.take(kind, self.at + word.len(), 0);
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(), JsonError> {
        let (mut at, mut flags) = (self.at + 1, 0);
        loop {
            at = self.skip_ordinary(at, &mut flags);
            match self.byte(at) {
                b'"' => break,
                b'\\' => {
                    let is_hex = |offset| self.byte(at + offset).is_ascii_hexdigit();
                    let (length, rewrite) = match self.byte(at + 1) {
                        b'"' | b'\\' | b'b' | b'f' | b'n' | b'r' | b't' => (2, 0),
                        b'/' => (2, REWRITE),
                        b'u' if (2..6).all(is_hex) => (6, REWRITE),
                        _ => return Err(JsonError::Syntax(at)),
                    };
                    flags |= ESCAPED | rewrite;
                    at += length;
                }
                0..b' ' => return Err(JsonError::Syntax(at)),
                byte => {
                    flags |= if byte.is_ascii() { 0 } else { WIDE };
                    at += 1;
                }
            }
        }
        self.take(Kind::String, at + 1, flags);
        Ok(())
    }

    /// Moves eight bytes at a time to the next quote, backslash or control character, or to the text's last bytes.
    #[inline(always)]
    fn skip_ordinary(&self, mut at: usize, flags: &mut u8) -> usize {
        const fn each(byte: u8) -> u64 {
            u64::from_ne_bytes([byte; 8])
        }
        // Sets the top bit of the first byte that is under `bound`, and of none before it.
        let under = |word: u64, bound: u8| word.wrapping_sub(each(bound)) & !word & each(0x80);
        while let Some(bytes) = self.text.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*bytes);
            let stops = under(word ^ each(b'"'), 1) | under(word ^ each(b'\\'), 1) | under(word, b' ');
            let before_stop = stops.wrapping_sub(1) & !stops;
            *flags |= if word & before_stop & each(0x80) == 0 { 0 } else { WIDE };
            if stops != 0 {
                return at + stops.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        at
    }

    /// The end of a run of one or more digits.
    #[inline(always)]
    fn digits(&self, from: usize) -> Result<usize, JsonError> {
        let mut at = from;
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        if at == from { Err(JsonError::Syntax(at)) } else { Ok(at) }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), JsonError> {
        let first = self.at + usize::from(self.byte(self.at) == b'-');
        let mut at = if self.byte(first) == b'0' { first + 1 } else { self.digits(first)? };
        let mut needs_rewrite = if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
            // JavaScript drops a trailing zero, and writes an exponent below 1e-6.
            self.byte(at - 1) == b'0' || self.text[first..at].starts_with(b"0.000000")
        } else {
            &self.text[self.at..at] == b"-0"
        };
        // No two decimals of up to 15 digits share a double, so each is its own shortest form.
        needs_rewrite |= at - first > 15;
        if matches!(self.byte(at), b'e' | b'E') {
            at = self.digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
            needs_rewrite = true;
        }
        self.take(Kind::Number, at, if needs_rewrite { REWRITE } else { 0 });
        Ok(())
    }
}
