//! A client's messages: either tool results for a waiting run, or a new task with its history.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use super::call_id;
use crate::domain::{Attachment, CallerAnswer, EarlierMessage, EarlierSpeaker, Invalid, json};

/// Clients send our own replies back, so unknown fields are passed over.
#[derive(Debug, Deserialize)]
pub struct ChatMessage {
    role: ChatRole,
    /// Text, or a list of parts.
    #[serde(default)]
    content: Value,
    #[serde(default)]
    tool_calls: Vec<PastCall>,
    #[serde(default)]
    tool_call_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ChatRole {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Deserialize)]
struct PastCall {
    id: String,
    function: PastFunction,
}

#[derive(Debug, Deserialize)]
struct PastFunction {
    name: String,
    arguments: String,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    Refusal { refusal: String },
    ImageUrl { image_url: Image },
    File { file: File },
}

#[derive(Deserialize)]
struct Image {
    url: String,
}

#[derive(Deserialize)]
struct File {
    file_data: String,
    filename: Option<String>,
}

impl ChatMessage {
    /// The message's text. Its images and files are added to `attachments`.
    fn text(&self, index: usize, attachments: &mut Vec<Attachment>) -> Result<String, Invalid> {
        let place = |invalid: Invalid| invalid.under(&format!("messages[{index}].content"));
        let parts: Vec<Part> = match &self.content {
            Value::Null => return Ok(String::new()),
            Value::String(text) => return Ok(text.clone()),
            parts => json::decode(parts.clone()).map_err(place)?,
        };
        let mut texts = Vec::new();
        for part in parts {
            match part {
                Part::Text { text } | Part::Refusal { refusal: text } => texts.push(text),
                Part::ImageUrl { image_url } => {
                    attachments.push(attachment(&image_url.url, None).map_err(place)?)
                }
                Part::File { file } => {
                    attachments.push(attachment(&file.file_data, file.filename).map_err(place)?)
                }
            }
        }
        Ok(texts.join("\n"))
    }
}

fn attachment(url: &str, name: Option<String>) -> Result<Attachment, Invalid> {
    let (media_type, data) =
        url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")).ok_or_else(|| {
            Invalid::field("", "Send an image or a file as a base64 `data:` URL; links are not fetched.")
        })?;
    Ok(Attachment { media_type: media_type.to_owned(), data: data.to_owned(), name })
}

/// The run and its answers, when the messages end with results for calls that one of our runs made.
pub fn tool_results(messages: &[ChatMessage]) -> Result<Option<(Uuid, Vec<CallerAnswer>)>, Invalid> {
    let run = messages.last().and_then(|last| call_id::decode(&last.tool_call_id));
    let Some((run, _)) = run else { return Ok(None) };
    let mut answers = Vec::new();
    for (index, message) in messages.iter().enumerate().rev().take_while(|(_, m)| m.role == ChatRole::Tool) {
        let Some((_, id)) = call_id::decode(&message.tool_call_id).filter(|(owner, _)| *owner == run) else {
            let path = format!("messages[{index}].tool_call_id");
            return Err(Invalid::field(path, "These tool results answer different completions."));
        };
        let mut attachments = Vec::new();
        let output = Some(message.text(index, &mut attachments)?.into());
        if !attachments.is_empty() {
            return Err(Invalid::field(format!("messages[{index}].content"), "A tool result must be text."));
        }
        answers.push(CallerAnswer { id: id.to_owned(), output, ..CallerAnswer::default() });
    }
    Ok(Some((run, answers)))
}

/// The messages as a new run takes them.
#[derive(Debug, Default)]
pub struct Transcript {
    pub instructions: String,
    pub earlier: Vec<EarlierMessage>,
    pub task: String,
    pub attachments: Vec<Attachment>,
}

impl Transcript {
    pub fn read(messages: Vec<ChatMessage>) -> Result<Self, Invalid> {
        let is_instruction = |role| matches!(role, ChatRole::System | ChatRole::Developer);
        let last_speaker = messages.iter().map(|message| message.role).rfind(|role| !is_instruction(*role));
        let task_index = messages
            .iter()
            .rposition(|message| message.role == ChatRole::User)
            .filter(|_| last_speaker != Some(ChatRole::Assistant))
            .ok_or_else(|| {
                Invalid::field("messages", "End with a user message, or with the tool results after one.")
            })?;

        let mut transcript = Self::default();
        let (mut instructions, mut task, mut calls) = (Vec::new(), Vec::new(), HashMap::new());
        for (index, message) in messages.into_iter().enumerate() {
            let mut content = message.text(index, &mut transcript.attachments)?;
            calls.extend(message.tool_calls.into_iter().map(|call| (call.id, call.function)));
            // A run's history is text, so earlier tool results are told in words.
            if let Some(PastFunction { name, arguments }) = calls.get(&message.tool_call_id) {
                content = format!("[Your tool call {name}({arguments}) returned]\n{content}");
            }
            let role = match message.role {
                ChatRole::Assistant => EarlierSpeaker::Assistant,
                _ => EarlierSpeaker::User,
            };
            match message.role {
                _ if content.is_empty() => {}
                speaker if is_instruction(speaker) => instructions.push(content),
                _ if index >= task_index => task.push(content),
                _ => transcript.earlier.push(EarlierMessage { role, content }),
            }
        }
        Ok(Self { instructions: instructions.join("\n\n"), task: task.join("\n\n"), ..transcript })
    }
}
