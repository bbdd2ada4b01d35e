use crate::support::Server;

#[test]
fn openapi_yaml_matches_the_code() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi.yaml");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, agent_loops::api::document()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == agent_loops::api::document();
    assert!(is_current, "openapi.yaml has drifted: run `UPDATE_OPENAPI=1 cargo test --test it openapi::`");
}

#[test]
fn every_reference_has_its_schema() {
    let document = agent_loops::api::document();
    for found in regex::Regex::new(r"#/components/schemas/(\w+)").unwrap().captures_iter(document) {
        assert!(document.contains(&format!("\n    {}:\n", &found[1])), "{} is not defined", &found[1]);
    }
}

#[tokio::test]
async fn the_document_and_its_page_are_served() {
    let server = Server::start().await;
    assert_eq!(server.get("/openapi.yaml").await.text, agent_loops::api::document());
    assert!(server.get("/docs").await.text.contains("swagger-ui"));
}
