//! Reading JSON as callers write it: `null` means absent, and `[]` may stand for `{}`.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Error as _, IntoDeserializer, Unexpected, Visitor};
use serde::{Deserializer, Serialize, forward_to_deserialize_any};
use serde_json::{Error, Value};

use super::Invalid;

/// Serde reads 128 levels. What we store is kept well below that, so that it can be read back
/// inside our own envelopes.
pub const MOST_DEPTH: usize = 64;

/// The enum name by which a type that is either an object or something else asks to be read.
/// Such a type can be read by [`decode`] alone.
pub const OBJECT_OR_OTHER: &str = "object or other";

/// Reads a caller's value, naming the field at fault.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(Lenient(value)).map_err(|error| {
        let cause = error.inner().to_string();
        let path = error.path().to_string();
        let path = if path == "." { String::new() } else { path };
        if let Some(name) = cause.strip_prefix("missing field `").and_then(|rest| rest.strip_suffix('`')) {
            let missing = Invalid::field(name, format!("`{name}` is required.")).with_code("missing_field");
            return if path.is_empty() { missing } else { missing.under(&path) };
        }
        let code = if cause.starts_with("unknown field") { "unknown_field" } else { "invalid_field" };
        // Serde quotes the offending value, which can be as long as the request.
        Invalid::field(path, format!("{}.", shorten(&cause, 600))).with_code(code)
    })
}

/// Serialises one of our own types, none of which can fail to.
pub fn to_string(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("our types have string keys")
}

/// Whether `value` nests deeper than [`MOST_DEPTH`].
pub fn is_too_deep(value: &Value) -> bool {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    depth(value) > MOST_DEPTH
}

/// The name of a unit enum variant on the wire.
pub fn wire_name(variant: &impl Serialize) -> String {
    to_string(variant).trim_matches('"').to_owned()
}

/// At most `bytes` of `text`, with an ellipsis where it was cut.
pub fn shorten(text: &str, bytes: usize) -> std::borrow::Cow<'_, str> {
    if text.len() <= bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)]).into()
}

struct Lenient(Value);

impl Lenient {
    fn visit_entries<'de, V: Visitor<'de>>(self, keep_nulls: bool, visitor: V) -> Result<V::Value, Error> {
        let object = match self.0 {
            Value::Object(object) => object,
            Value::Array(items) if items.is_empty() => super::Object::new(),
            Value::Array(_) => return Err(Error::invalid_type(Unexpected::Other("a list"), &"an object")),
            other => return other.deserialize_map(ExpectObject(visitor)),
        };
        let entries = object.into_iter().filter(|(_, value)| keep_nulls || !value.is_null());
        visitor.visit_map(MapDeserializer::new(entries.map(|(name, value)| (name, Self(value)))))
    }
}

/// Keeps Rust's type names out of the error for a value that is no object.
struct ExpectObject<V>(V);

impl<'de, V: Visitor<'de>> Visitor<'de> for ExpectObject<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }
}

impl IntoDeserializer<'_, Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Self))),
            other => other.deserialize_seq(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.visit_entries(true, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.visit_entries(false, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (name, &self.0) {
            (OBJECT_OR_OTHER, Value::Object(_)) => self.visit_entries(false, visitor),
            (OBJECT_OR_OTHER, _) => self.deserialize_any(visitor),
            _ => self.0.deserialize_enum(name, variants, visitor),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}
