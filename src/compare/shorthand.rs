//! Fields that take an object or a short form of it. Only `json::decode` can read them.

use std::marker::PhantomData;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Unexpected, Visitor, value};
use serde::{Deserialize, Deserializer};

use super::Judge;
use crate::domain::{Task, json};

pub fn tasks<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Task>>, D::Error> {
    let tasks = Vec::<ObjectOr<Task>>::deserialize(deserializer)?.into_iter().map(|task| match task {
        ObjectOr::Object(task) => Ok(task),
        ObjectOr::Text(text) => Ok(text.into()),
        ObjectOr::Flag(flag) => Err(Error::invalid_type(Unexpected::Bool(flag), &"a task")),
    });
    tasks.collect::<Result<_, _>>().map(Some)
}

pub fn judge<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Judge>, D::Error> {
    match ObjectOr::deserialize(deserializer)? {
        ObjectOr::Object(judge) => Ok(Some(judge)),
        ObjectOr::Flag(wanted) => Ok(wanted.then(Judge::default)),
        ObjectOr::Text(text) => {
            Err(Error::invalid_type(Unexpected::Str(&text), &"true, or an object with `model` and `rubric`"))
        }
    }
}

// Not `untagged`, which would hide which field of the object is wrong.
enum ObjectOr<T> {
    Object(T),
    Text(String),
    Flag(bool),
}

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for ObjectOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_enum(json::OBJECT_OR_OTHER, &[], Forms(PhantomData))
    }
}

struct Forms<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de> + Default> Visitor<'de> for Forms<T> {
    type Value = ObjectOr<T>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(ObjectOr::Flag(flag))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(ObjectOr::Text(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(value::MapAccessDeserializer::new(map)).map(ObjectOr::Object)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let first = list.next_element::<IgnoredAny>()?;
        first.map_or(Ok(ObjectOr::Object(T::default())), |_| Err(Error::invalid_type(Unexpected::Seq, &self)))
    }
}
