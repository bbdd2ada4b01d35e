//! A request as code to paste.

use serde_json::Value;

const WAIT_SECONDS: u32 = 300;

pub struct Request<'a> {
    pub url: &'a str,
    pub body: &'a Value,
    pub needs_key: bool,
}

impl Request<'_> {
    fn waiting_url(&self) -> String {
        format!("{}?wait={WAIT_SECONDS}", self.url)
    }

    pub fn curl(&self) -> String {
        let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
        let key =
            if self.needs_key { "  -H \"Authorization: Bearer $AGENT_LOOPS_API_KEY\" \\\n" } else { "" };
        format!(
            "curl {} \\\n{key}  -H 'Content-Type: application/json' \\\n  -d {}",
            quoted(&self.waiting_url()),
            quoted(&format!("{:#}", self.body)),
        )
    }

    pub fn php(&self) -> String {
        let key = if self.needs_key { "\n    ->withToken(config('agent-loops.api_key'))" } else { "" };
        format!(
            "$result = Http::timeout({}){key}\n    ->post({}, {})\n    ->throw()->json();",
            WAIT_SECONDS + 10,
            php_string(&self.waiting_url()),
            php_value(self.body, 1),
        )
    }
}

fn php_string(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

fn php_value(value: &Value, depth: usize) -> String {
    match value {
        Value::String(text) => php_string(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| php_value(item, depth)).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) if fields.is_empty() => "(object) []".to_owned(),
        Value::Object(fields) => {
            let indent = "    ".repeat(depth);
            let line = |(name, value): (&String, _)| {
                format!("{indent}    {} => {},\n", php_string(name), php_value(value, depth + 1))
            };
            // PHP would encode an array with the keys 0, 1, … as a list.
            let cast = if fields.contains_key("0") { "(object) " } else { "" };
            format!("{cast}[\n{}{indent}]", fields.iter().map(line).collect::<String>())
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn php_gets_each_value_as_a_literal() {
        let body = json!({"task": r"It's $5 \", "loops": ["react"], "metadata": {"0": {}, "n": null}});
        let expected = r"$result = Http::timeout(310)
    ->post('http://localhost/runs?wait=300', [
        'task' => 'It\'s $5 \\',
        'loops' => ['react'],
        'metadata' => (object) [
            '0' => (object) [],
            'n' => null,
        ],
    ])
    ->throw()->json();";
        assert_eq!(Request { url: "http://localhost/runs", body: &body, needs_key: false }.php(), expected);
    }
}
