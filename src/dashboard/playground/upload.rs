//! The posted form, and the spreadsheet that may come with it.

use axum::extract::multipart::MultipartError;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use sha2::{Digest, Sha256};

use super::Draft;
use crate::api::RawBody;
use crate::dashboard::input::unix_lines;
use crate::dashboard::{Page, Reply};
use crate::datasets::{Format, Mapping};
use crate::domain::{ProjectId, json};
use crate::service::{self, Service};

const MOST_FIELDS: usize = 2000;

pub struct File {
    name: String,
    content: Bytes,
}

/// The body has been read as the API reads one, within the same limits on size, time and memory.
pub async fn read_form(headers: &HeaderMap, RawBody(body): RawBody) -> Reply<(Draft, Option<File>)> {
    let unreadable =
        |cause| Page::error(StatusCode::BAD_REQUEST, &format!("The form cannot be read: {cause}."));
    let refused = |error: MultipartError| unreadable(error.body_text());
    let mut request = Request::new(body.into());
    request.headers_mut().clone_from(headers);
    DefaultBodyLimit::disable().apply(&mut request);
    let mut fields =
        Multipart::from_request(request, &()).await.map_err(|error| unreadable(error.body_text()))?;
    let (mut draft, mut file) = (Draft::default(), None);
    while let Some(field) = fields.next_field().await.map_err(refused)? {
        let name = field.name().unwrap_or_default().to_owned();
        match field.file_name().map(str::to_owned) {
            Some(name) if name.is_empty() => {}
            Some(name) => file = Some(File { name, content: field.bytes().await.map_err(refused)? }),
            None => draft.0.push((name, unix_lines(&field.text().await.map_err(refused)?))),
        }
        if draft.0.len() > MOST_FIELDS {
            return Err(Page::error(StatusCode::PAYLOAD_TOO_LARGE, "The form has too many fields."));
        }
    }
    Ok((draft, file))
}

impl File {
    /// Stores the file as a dataset, and chooses that in `draft`.
    pub async fn store(
        self,
        service: &Service,
        project: ProjectId,
        draft: &mut Draft,
    ) -> service::Result<()> {
        draft.set("source", "dataset");
        // If the file is refused, Run must not fall back on an earlier one.
        draft.set("dataset", "");
        let column = |field| draft.given(field).map(str::to_owned);
        let mapping = Mapping {
            task: column("taskColumn"),
            expected: column("expectedColumn"),
            sheet: column("sheet"),
            ..Mapping::default()
        };
        let (name, format) = (self.dataset_name(&mapping), Format::of_file_name(&self.name)?);
        service.put_dataset(project, &name, self.content, format, mapping).await?;
        draft.set("dataset", &name);
        Ok(())
    }

    /// The name follows from the content, so that an upload never replaces other tasks.
    fn dataset_name(&self, mapping: &Mapping) -> String {
        let stem = self.name.rsplit_once('.').map_or(self.name.as_str(), |(stem, _)| stem);
        let words = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let words: String = words.collect::<Vec<_>>().join("-").chars().take(60).collect();
        let digest = digest(&[&self.content, json::to_string(mapping).as_bytes()]);
        format!("{}-{}", if words.is_empty() { "tasks" } else { &words }, &digest[..8])
    }
}

/// SHA-256, in hexadecimal.
pub fn digest(parts: &[&[u8]]) -> String {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(part)).finalize();
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}
