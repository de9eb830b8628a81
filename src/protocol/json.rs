//! Parses a client's JSON in bounded memory.
//!
//! A parsed value takes up to a hundred times the memory of its text, if that text is many small
//! objects. No field that we read holds so many, but an unknown field may, and such a message is legal.
//! So a list or an object that is too large is checked, but not kept.

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, json};

/// How many values a message keeps in all. A list or an object may use half of what its parent has left.
const MAX_VALUES: usize = 1 << 16;
/// An object counts for this many values, since even a small one allocates a whole node of a tree.
const OBJECT_COST: usize = 8;

/// Parses JSON as [`serde_json::from_slice`] does, in memory that is little more than the text's size.
///
/// A list or an object with tens of thousands of values is replaced by `[[]]`. No field of a message has
/// that shape, so a known field is then refused, and an unknown one is still ignored.
///
/// # Errors
///
/// If the text is not JSON.
pub fn parse_json(json: &[u8]) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_slice(json);
    let (value, _) = Bounded { room: MAX_VALUES }.deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

/// Parses one value, and gives it with the number of values that it counts for.
struct Bounded {
    room: usize,
}

impl Bounded {
    fn child(&self, used: usize) -> Self {
        let room = self.room.saturating_sub(used) / 2;
        Self { room }
    }

    fn finish(&self, value: Value, used: usize) -> (Value, usize) {
        match used <= self.room {
            true => (value, used),
            false => (json!([[]]), 2),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Bounded {
    type Value = (Value, usize);

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Bounded {
    type Value = (Value, usize);

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok((Value::Null, 1))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self::Value, E> {
        Ok((value.into(), 1))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self::Value, E> {
        Ok((value.into(), 1))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self::Value, E> {
        Ok((value.into(), 1))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self::Value, E> {
        Ok((value.into(), 1))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self::Value, E> {
        Ok((value.into(), 1))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let (mut items, mut used) = (Vec::new(), 1);
        while let Some((item, cost)) = list.next_element_seed(self.child(used))? {
            used += cost;
            if used <= self.room {
                items.push(item);
            }
        }
        Ok(self.finish(items.into(), used))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let (mut fields, mut used) = (Map::new(), OBJECT_COST);
        while let Some(name) = object.next_key::<String>()? {
            let (value, cost) = object.next_value_seed(self.child(used))?;
            used += cost;
            if used <= self.room {
                fields.insert(name, value);
            }
        }
        Ok(self.finish(fields.into(), used))
    }
}
