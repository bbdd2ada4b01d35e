//! Stores each message of a run once, however many calls resend it.

use std::sync::Arc;

use crate::domain::{Conversation, Message, ModelRecord, Quote, RunSpec, Sent, SentMessage};

/// How many of the latest calls a new call may refer to.
const LOOKBACK: usize = 16;
/// A shorter text costs less to repeat than to look for.
const SHORTEST_QUOTE: usize = 128;

/// The conversations of a run's model calls, in journal order.
#[derive(Default)]
pub struct Transcript {
    calls: Vec<Call>,
}

struct Call {
    /// What was sent, then the reply.
    messages: Conversation,
    reply: Option<Arc<Message>>,
}

impl Transcript {
    /// Takes in the journal's next model record, and returns what that call sent.
    pub fn read(&mut self, spec: &RunSpec, record: &ModelRecord) -> Conversation {
        let Some(sent) = &record.sent else { return Vec::new() };
        let opening = sent.after.and_then(|(call, count)| self.calls.get(call)?.messages.get(..count));
        let mut messages = opening.unwrap_or_default().to_vec();
        messages.extend(sent.messages.iter().map(|stored| self.restore(spec, stored)));
        self.push(&messages, record.reply.as_ref());
        messages
    }

    /// Takes in a call that was just made, and returns what the journal lacks of its messages.
    pub fn write(&mut self, spec: &RunSpec, messages: &[Arc<Message>], reply: Option<&Arc<Message>>) -> Sent {
        let shared = |call: &Call| call.messages.iter().zip(messages).take_while(|(a, b)| a == b).count();
        let after = self.recent().map(|(index, call)| (index, shared(call))).max_by_key(|(_, count)| *count);
        let after = after.filter(|(_, count)| *count > 0);
        let new = &messages[after.map_or(0, |(_, count)| count)..];
        let sent = Sent { after, messages: new.iter().map(|message| self.abridge(spec, message)).collect() };
        self.push(messages, reply);
        sent
    }

    fn push(&mut self, sent: &[Arc<Message>], reply: Option<&Arc<Message>>) {
        self.calls
            .push(Call { messages: sent.iter().chain(reply).cloned().collect(), reply: reply.cloned() });
    }

    fn recent(&self) -> impl Iterator<Item = (usize, &Call)> {
        self.calls.iter().enumerate().rev().take(LOOKBACK)
    }

    fn text<'a>(&'a self, spec: &'a RunSpec, quote: Quote) -> &'a str {
        match quote {
            Quote::Task => &spec.task,
            Quote::Instructions => &spec.agent.instructions,
            Quote::Reply(call) => {
                self.calls.get(call).and_then(|call| call.reply.as_deref()).map_or("", |reply| &reply.content)
            }
        }
    }

    fn abridge(&self, spec: &RunSpec, message: &Arc<Message>) -> SentMessage {
        let content = message.content.as_str();
        let replies = self.recent().map(|(index, _)| Quote::Reply(index));
        let mut found: Vec<(usize, usize, Quote)> = [Quote::Task, Quote::Instructions]
            .into_iter()
            .chain(replies)
            .map(|quote| (quote, self.text(spec, quote)))
            .filter(|(_, text)| (SHORTEST_QUOTE..=content.len()).contains(&text.len()))
            .filter_map(|(quote, text)| {
                let start = memchr::memmem::find(content.as_bytes(), text.as_bytes())?;
                Some((start, start + text.len(), quote))
            })
            .collect();
        if found.is_empty() {
            return SentMessage { message: message.clone(), quotes: Vec::new() };
        }
        found.sort_by_key(|(start, end, _)| (*start, std::cmp::Reverse(*end)));

        let (mut rest, mut quotes, mut copied) = (String::new(), Vec::new(), 0);
        for (start, end, quote) in found {
            if start >= copied {
                rest.push_str(&content[copied..start]);
                quotes.push((rest.len(), quote));
                copied = end;
            }
        }
        rest.push_str(&content[copied..]);
        SentMessage { message: with_content(message, rest), quotes }
    }

    fn restore(&self, spec: &RunSpec, stored: &SentMessage) -> Arc<Message> {
        if stored.quotes.is_empty() {
            return stored.message.clone();
        }
        let mut content = stored.message.content.clone();
        for (offset, quote) in stored.quotes.iter().rev() {
            content.insert_str(*offset, self.text(spec, *quote));
        }
        with_content(&stored.message, content)
    }
}

fn with_content(message: &Message, content: String) -> Arc<Message> {
    Arc::new(Message {
        content,
        role: message.role,
        tool_calls: message.tool_calls.clone(),
        answers: message.answers.clone(),
        with_attachments: message.with_attachments,
        native: message.native.clone(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::domain::{Role, json};

    fn record(sent: Sent, reply: Arc<Message>) -> ModelRecord {
        ModelRecord { sent: Some(sent), reply: Some(reply), ..ModelRecord::new(Role::Agent, "test/model") }
    }

    #[test]
    fn the_task_and_a_draft_are_not_stored_again_when_quoted() {
        let spec = RunSpec { task: "task ".repeat(1000), ..RunSpec::default() };
        let draft = Message::assistant("draft ".repeat(1000));
        let mut transcript = Transcript::default();
        transcript.write(&spec, &[Message::user(&spec.task)], Some(&draft));
        let review = Message::user(format!("Task: {}\nAnswer: {}", spec.task, draft.content));
        assert!(json::to_string(&transcript.write(&spec, &[review], None)).len() < 200);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn reading_gives_back_what_was_sent(
            calls in prop::collection::vec((0..6usize, prop::collection::vec(0..5usize, 1..5)), 1..25),
        ) {
            let spec = RunSpec { task: "é task ".repeat(30), ..RunSpec::default() };
            let (mut writer, mut reader) = (Transcript::default(), Transcript::default());
            let mut messages: Conversation = Vec::new();
            for (number, (keep, parts)) in calls.into_iter().enumerate() {
                let last = messages.last().map(|message| message.content.clone()).unwrap_or_default();
                let pieces = [spec.task.as_str(), last.as_str(), "é task ", "→", "\0"];
                messages.truncate(keep);
                messages.push(Message::user(parts.iter().map(|part| pieces[*part]).collect::<String>()));
                let reply = Message::assistant(format!("{}{number}", spec.task));
                let sent = writer.write(&spec, &messages, Some(&reply));
                prop_assert_eq!(&reader.read(&spec, &record(sent, reply.clone())), &messages);
                messages.push(reply);
            }
        }
    }
}
