use axum::extract::{Path, Query};
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};
use serde::Deserialize;
use uuid::Uuid;

use super::parts::{self, PAGE_SIZE, Tone};
use super::{Page, Reply, Routes, State, Viewer};
use crate::domain::{Delivery, DeliveryAttempt, DeliveryStatus, json};
use crate::store::DeliveryFilter;

const LIST: &str = "/ui/webhooks";

pub fn routes() -> Routes {
    Routes::new().route(LIST, get(list)).route("/ui/webhooks/{id}/redeliver", post(redeliver))
}

#[derive(Deserialize)]
struct Filters {
    status: Option<DeliveryStatus>,
    cursor: Option<Uuid>,
}

fn url(status: Option<DeliveryStatus>, cursor: &str) -> String {
    let status = status.as_ref().map(json::wire_name).unwrap_or_default();
    parts::url(LIST, &[("status", &status), ("cursor", cursor)])
}

async fn list(service: State, viewer: Viewer, Query(Filters { status, cursor }): Query<Filters>) -> Reply {
    let filter = DeliveryFilter { status, before: cursor, ..DeliveryFilter::default() };
    let deliveries = service.list_deliveries(viewer.0, filter, PAGE_SIZE).await?;
    let content = html! {
        (parts::heading("Webhooks", html! { "The events sent to your apps, and what came of each" }, html! {}))
        nav.tabs aria-label="Status" {
            (parts::tab(LIST, status.is_none(), "All"))
            @for each in [DeliveryStatus::Pending, DeliveryStatus::Delivered, DeliveryStatus::Failed] {
                (parts::tab(&url(Some(each), ""), status == Some(each), parts::label(&json::wire_name(&each))))
            }
        }
        @if deliveries.items.is_empty() {
            (parts::empty(
                if status.is_some() { "No deliveries with this status" } else { "No deliveries yet" },
                "Give a run, a comparison or a batch a `webhook` URL, and its events show here.",
                html! {},
            ))
        } @else {
            div.card.list { table {
                thead { tr { th { "Status" } th { "Event" } th.number { "Created" } th { span.unseen { "Actions" } } } }
                tbody { @for delivery in &deliveries.items { (row(delivery)) } }
            } }
        }
        (parts::pager(cursor.is_none(), deliveries.next_cursor.as_deref(), |at| url(status, at)))
    };
    Ok(Page::new("Webhooks", content).live(true))
}

fn row(delivery: &Delivery) -> Markup {
    let tone = match delivery.status {
        DeliveryStatus::Pending if delivery.attempts.is_empty() => Tone::Busy,
        DeliveryStatus::Pending => Tone::Warn,
        DeliveryStatus::Delivered => Tone::Good,
        DeliveryStatus::Failed => Tone::Bad,
    };
    let collection = match delivery.kind.split('.').next() {
        Some("comparison") => "comparisons",
        Some("batch") => "batches",
        _ => "runs",
    };
    html! {
        tr #{ "delivery-" (delivery.id) } {
            td { (parts::pill(tone, &parts::label(&json::wire_name(&delivery.status)))) }
            td.main {
                a href={ "/ui/" (collection) "/" (delivery.subject_id) } { (delivery.kind) }
                span.quiet title=(delivery.url) { (delivery.url) }
                @if let Some(last) = delivery.attempts.last() {
                    details.quiet.wraps {
                        summary {
                            (upshot(last))
                            @if let Some(time) = delivery.next_attempt_at { " · next try " (parts::time(time)) }
                        }
                        ul.points {
                            @for attempt in delivery.attempts.iter().rev() {
                                li { (parts::time(attempt.at)) ": " (upshot(attempt)) " " (attempt.error.as_deref().unwrap_or_default()) }
                            }
                        }
                    }
                }
            }
            td.number { span.quiet { (parts::time(delivery.created_at)) } }
            td { form method="post" action={ (LIST) "/" (delivery.id) "/redeliver" } { button.small { "Send again" } } }
        }
    }
}

fn upshot(attempt: &DeliveryAttempt) -> String {
    let reply = attempt.http_status.map_or_else(|| "No reply".to_owned(), |status| format!("HTTP {status}"));
    format!("{reply} after {} ms", parts::count(attempt.latency_ms))
}

async fn redeliver(service: State, viewer: Viewer, Path(id): Path<Uuid>) -> Reply<Redirect> {
    service.redeliver(viewer.0, id).await?;
    Ok(Redirect::to(&format!("{LIST}#delivery-{id}")))
}
