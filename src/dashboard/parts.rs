//! Small pieces that several pages show.

use chrono::{DateTime, Utc};
use maud::{Markup, html};
use serde_json::Value;

use crate::compare::render::dollars;
use crate::domain::{Cost, Object, Status, output_text};

pub const PAGE_SIZE: usize = 50;

/// The colour of a pill, a notice or a point on the timeline. Words always say the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Busy,
    Good,
    Warn,
    Bad,
}

impl maud::Render for Tone {
    fn render_to(&self, class: &mut String) {
        class.push_str(match self {
            Self::Plain => "plain",
            Self::Busy => "busy",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        });
    }
}

pub fn pill(tone: Tone, text: &str) -> Markup {
    html! { span.pill.(tone) { (text) } }
}

pub fn status(status: Status) -> Markup {
    let tone = match status {
        Status::Queued | Status::Cancelled => Tone::Plain,
        Status::Running => Tone::Busy,
        Status::Waiting => Tone::Warn,
        Status::Succeeded => Tone::Good,
        Status::Failed => Tone::Bad,
    };
    pill(tone, &label(status.as_str()))
}

/// `review_rejected` as "Review rejected".
pub fn label(name: &str) -> String {
    let (first, rest) = name.split_at(name.ceil_char_boundary(1));
    first.to_uppercase() + &rest.replace('_', " ")
}

/// One of the service's messages, with what it puts between backticks set as code.
pub fn sentence(message: &str) -> Markup {
    html! {
        @for (at, part) in message.split('`').enumerate() {
            @if at % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

pub fn notice(tone: Tone, title: &str, content: Markup) -> Markup {
    html! { section.notice.stack.tight.(tone) role=[(tone == Tone::Bad).then_some("alert")] { h2 { (title) } (content) } }
}

/// What a list shows in place of its rows.
pub fn empty(title: &str, advice: &str, next_step: Markup) -> Markup {
    html! { section.card.empty.stack { h2 { (title) } p { (sentence(advice)) } (next_step) } }
}

pub fn heading(title: &str, subtitle: Markup, actions: Markup) -> Markup {
    html! {
        header.heading.spread {
            div { h1 dir="auto" { (title) } div.quiet { (subtitle) } }
            div.row { (actions) }
        }
    }
}

pub fn fact(name: &str, value: impl maud::Render) -> Markup {
    html! { div { dt { (name) } dd { (value) } } }
}

pub fn pairs(object: &Object) -> Markup {
    html! {
        dl.pairs {
            @for (name, value) in object {
                dt { (name) }
                dd { (crate::domain::json::shorten(&output_text(value), 300)) }
            }
        }
    }
}

/// Text from a user or a model, as they wrote it.
pub fn text(text: &str) -> Markup {
    html! { div.text { (text) } }
}

pub fn json(value: &Value) -> Markup {
    html! { pre.code { (format!("{value:#}")) } }
}

/// A labelled control. `control` must have `id` as its id.
pub fn field(id: &str, label: &str, hint: &str, control: Markup) -> Markup {
    html! {
        div.field {
            label for=(id) { (label) }
            (control)
            @if !hint.is_empty() { p.quiet { (sentence(hint)) } }
        }
    }
}

/// The options of a `select`: one for no choice, then `names`, and `chosen` even if it is none of them.
pub fn options<'a>(none: &str, names: impl IntoIterator<Item = &'a String>, chosen: &'a str) -> Markup {
    let names: indexmap::IndexSet<&str> = names.into_iter().map(String::as_str).chain([chosen]).collect();
    html! {
        option value="" { (none) }
        @for name in names.into_iter().filter(|name| !name.is_empty()) {
            option value=(name) selected[name == chosen] { (name) }
        }
    }
}

/// A button that asks before it posts to `action`.
pub fn cancel_button(action: &str, what: &str) -> Markup {
    let question = format!("Cancel this {what}? It cannot be taken up again.");
    html! { form method="post" action=(action) data-confirm=(question) { button { "Cancel " (what) } } }
}

pub fn tab(href: &str, is_current: bool, content: impl maud::Render) -> Markup {
    html! { a href=(href) aria-current=[is_current.then_some("true")] { (content) } }
}

/// `path` with those of `parameters` that have a value.
pub fn url(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// Links to a list's first and next page. `url_at` makes the address of the page at a cursor.
pub fn pager(is_first: bool, next: Option<&str>, url_at: impl Fn(&str) -> String) -> Markup {
    html! {
        @if !is_first || next.is_some() {
            nav.row aria-label="Pages" {
                @if !is_first { a.button href=(url_at("")) { "First page" } }
                @if let Some(next) = next { a.button rel="next" href=(url_at(next)) { "Next page" } }
            }
        }
    }
}

pub fn cost(cost: Option<Cost>) -> Markup {
    html! {
        @match cost {
            Some(cost) => (dollars(cost)),
            None => span.quiet title="Replies were faked, or a model has no price in agent-loops.toml." { "no price" },
        }
    }
}

/// With commas between the thousands.
pub fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// "1 task", "2 tasks".
pub fn several(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn time(time: DateTime<Utc>) -> Markup {
    let exact = time.format("%-d %b %Y, %H:%M:%S UTC");
    html! { time datetime=(time.to_rfc3339()) title=(exact) { (relative(time, Utc::now())) } }
}

fn relative(time: DateTime<Utc>, now: DateTime<Utc>) -> String {
    let span = match (now - time).num_minutes().unsigned_abs() {
        0 => return if time > now { "in a moment" } else { "just now" }.to_owned(),
        minutes @ ..60 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes @ ..20_160 => format!("{} days", (minutes + 720) / 1440),
        _ => return time.format("%-d %b %Y").to_string(),
    };
    if time > now { format!("in {span}") } else { format!("{span} ago") }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn figures_and_names_are_written_for_people() {
        assert_eq!([0, 999, 1000, 12_345_678].map(count), ["0", "999", "1,000", "12,345,678"]);
        assert_eq!(["review_rejected", "été", ""].map(label), ["Review rejected", "Été", ""]);

        let now = DateTime::UNIX_EPOCH + TimeDelta::days(40);
        let seconds_ago = [59, 60, 3600, 172_800, -7200, 30 * 86_400];
        assert_eq!(
            seconds_ago.map(|seconds| relative(now - TimeDelta::seconds(seconds), now)),
            ["just now", "1 min ago", "1 h ago", "2 days ago", "in 2 h", "11 Jan 1970"]
        );
    }
}
