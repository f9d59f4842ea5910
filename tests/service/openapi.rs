use crate::support::TestApp;

#[tokio::test]
async fn the_committed_document_is_the_one_that_is_served() {
    let app = TestApp::start().await;
    let committed = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json")).unwrap();
    assert!(
        app.get("/openapi.json").await.json()
            == serde_json::from_slice::<serde_json::Value>(&committed).unwrap(),
        "it is stale; run `cargo run -- openapi > openapi/openapi.json`"
    );
    assert!(app.get("/docs/index.html").await.ok().text().contains("swagger"));
}

#[tokio::test]
async fn unknown_paths_and_methods_get_problem_documents_with_request_ids() {
    let app = TestApp::start().await;
    let answer = app.get("/v1/nothing").await;
    answer.refused(404, "/docs");
    assert_ne!(answer.headers["x-request-id"], app.get("/healthz").await.ok().headers["x-request-id"]);
    app.delete("forecasts").await.refused(405, "method");
    app.for_system("atlantis").get("forecasts").await.refused(404, "atlantis");
}
