//! What the form holds, and the API request that it stands for.

use serde_json::{Value, json};

use crate::dashboard::input::json_object;
use crate::domain::{Invalid, Object};

/// The form's fields, as they were sent.
#[derive(Default)]
pub struct Draft(pub Vec<(String, String)>);

impl Draft {
    /// Empty for a field that was not sent.
    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }

    /// `None` for a blank field.
    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.0.retain(|(field, _)| field != name);
        self.0.push((name.to_owned(), value.to_owned()));
    }

    pub fn loops(&self) -> Vec<&str> {
        self.0.iter().filter(|(field, _)| field == "loop").map(|(_, name)| name.as_str()).collect()
    }

    fn models(&self, field: &str) -> Vec<&str> {
        self.get(field).split([',', ' ', '\n']).filter(|model| !model.is_empty()).collect()
    }

    pub fn uses_dataset(&self) -> bool {
        self.get("source") == "dataset"
    }

    pub fn is_comparison(&self) -> bool {
        self.uses_dataset()
            || self.loops().len() > 1
            || self.models("models").len() > 1
            || self.given("judge").is_some()
    }

    pub fn route(&self) -> &'static str {
        if self.is_comparison() { "/comparisons" } else { "/runs" }
    }

    pub fn request(&self) -> Result<Value, Invalid> {
        let (loops, models) = (self.loops(), self.models("models"));
        let mut request =
            if self.uses_dataset() { self.tasks()? } else { json!({ "task": self.get("task") }) };
        if let Some(agent) = self.given("agent") {
            request["agent"] = agent.into();
        } else if let Some(instructions) = self.given("instructions") {
            request["agent"] = json!({ "instructions": instructions });
        }
        match models[..] {
            [] => {}
            [model] => request["model"] = model.into(),
            _ => request["models"] = models.into(),
        }
        if self.is_comparison() && loops.is_empty() {
            return Err(Invalid::field("", "Choose at least one loop."));
        } else if self.is_comparison() {
            request["loops"] = loops.as_slice().into();
            for (name, options) in loops.iter().filter_map(|name| Some((name, self.options_of(name)?))) {
                request["options"][name] = options;
            }
        } else if let Some(name) = loops.first() {
            request["loop"] = (*name).into();
            if let Some(options) = self.options_of(name) {
                request["options"] = options;
            }
        }
        if self.given("judge").is_some() {
            request["judge"] = true.into();
        }
        if let Some(more) = self.given("more") {
            merge(&mut request, json_object("“More fields”", more)?);
        }
        Ok(request)
    }

    fn tasks(&self) -> Result<Value, Invalid> {
        let dataset =
            self.given("dataset").ok_or_else(|| Invalid::field("", "Upload a file or choose a dataset."))?;
        let mut tasks = json!({ "dataset": dataset });
        if let Some(most) = self.given("maxTasks") {
            let not_whole = |_| Invalid::field("", "The number of tasks must be a whole number.");
            tasks["maxTasks"] = most.parse::<usize>().map_err(not_whole)?.into();
        }
        Ok(tasks)
    }

    /// The options that the form has fields for.
    fn options_of(&self, loop_name: &str) -> Option<Value> {
        match loop_name {
            "self-refine" => self.given("rules").map(|rules| json!({ "rules": rules })),
            "cascade" => self.given("cascade").map(|_| json!({ "models": self.models("cascade") })),
            _ => None,
        }
    }
}

/// Objects are merged, and any other value takes the old one's place.
fn merge(target: &mut Value, fields: Object) {
    for (name, value) in fields {
        match (&mut target[&name], value) {
            (inner @ Value::Object(_), Value::Object(fields)) => merge(inner, fields),
            (inner, value) => *inner = value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(query: &str) -> (&'static str, Value) {
        let draft = Draft(url::form_urlencoded::parse(query.as_bytes()).into_owned().collect());
        (draft.route(), draft.request().unwrap())
    }

    #[test]
    fn one_loop_is_a_run_without_the_fields_that_are_hidden() {
        assert_eq!(
            request(
                "task=Hi&loop=self-refine&rules=Short&cascade=a/b&dataset=old&agent=bob&instructions=Old"
            ),
            (
                "/runs",
                json!({"task": "Hi", "agent": "bob", "loop": "self-refine", "options": {"rules": "Short"}})
            )
        );
    }

    #[test]
    fn several_loops_are_a_comparison_with_the_extra_fields_merged_in() {
        let more = r#"{"options": {"cascade": {"review": false}}, "agent": {"temperature": 0}}"#;
        let (route, request) = request(&format!(
            "source=dataset&dataset=d&maxTasks=5&task=Old&loop=react&loop=cascade&cascade=a/b, c/d&instructions=Be kind&more={more}"
        ));
        let expected = json!({
            "dataset": "d", "maxTasks": 5, "agent": {"instructions": "Be kind", "temperature": 0},
            "loops": ["react", "cascade"], "options": {"cascade": {"models": ["a/b", "c/d"], "review": false}},
        });
        assert_eq!((route, request), ("/comparisons", expected));
    }
}
