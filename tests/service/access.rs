use reqwest::Method;
use serde_json::json;

use crate::support::{
    Answer, BINARY, Database, NEW_YORK, OPERATOR_KEY, Process, TestApp, data_folder, load_two_years,
    operations, refusal, serve,
};

const OPEN: [&str; 2] = ["/healthz", "/readyz"];

#[tokio::test]
async fn every_operation_needs_a_valid_key() {
    let app = TestApp::start().await;
    let revoked = app.create_key("operator", None).await;
    app.delete("/v1/keys/1").await.ok();
    for operation in operations() {
        let is_open = OPEN.contains(&operation.path.as_str());
        assert_eq!(operation.described["security"].is_null(), is_open, "{}", operation.id);
        for key in ["", "dc_unknown", &revoked] {
            let answer = Answer::to(operation.request(&app.with_key(key), 1)).await;
            assert_eq!(answer.status, if is_open { 200 } else { 401 }, "{}", operation.id);
            assert_eq!(answer.headers.contains_key("www-authenticate"), !is_open);
        }
    }
}

#[tokio::test]
async fn a_reader_may_read_all_but_keys_and_the_audit_trail_and_write_nothing() {
    let app = TestApp::start().await;
    let reader = app.with_key(&app.create_key("reader", None).await);
    let before = app.items("/v1/audit").await;
    for operation in operations() {
        let is_barred = operation.writes() || ["/v1/keys", "/v1/audit"].contains(&operation.path.as_str());
        let status = Answer::to(operation.request(&reader, 1)).await.status;
        let expected: &[u16] = if is_barred { &[403] } else { &[200, 404, 409] };
        assert!(expected.contains(&status), "{}: {status}", operation.id);
    }
    assert_eq!(app.items("/v1/audit").await, before);
}

#[tokio::test]
async fn a_key_for_one_system_learns_and_changes_nothing_of_another() {
    let app = TestApp::with_flags(&["--role", "api"]).await;
    load_two_years(&app).await;
    app.post("adaptations", "").await.ok();
    let limited = app.with_key(&app.create_key("operator", Some("own")).await);
    let own = limited.for_system("own").create_system(NEW_YORK).await;
    own.post("calendar", "date\n2025-07-04\n").await.ok();

    let filtered = ["/v1/me", "/v1/systems", "/v1/jobs", "/v1/audit"];
    for operation in operations().iter().filter(|operation| !OPEN.contains(&operation.path.as_str())) {
        let answer = Answer::to(operation.request(&limited, 1)).await;
        if filtered.contains(&operation.path.as_str()) {
            assert!(!answer.ok().text().contains("city"), "{}: {}", operation.id, answer.text());
        } else {
            assert_eq!(answer.status, 403, "{}", operation.id);
        }
    }
    own.get("/v1/jobs?system=city").await.refused(403, "another system");
    own.get("/v1/audit?system=city").await.refused(403, "another system");
    // Import 2 is the other system's.
    own.get("imports/2").await.refused(404, "import");
    own.delete("imports/2").await.refused(404, "import");
}

#[tokio::test]
async fn no_key_or_password_reaches_a_log_an_answer_or_the_database() {
    const PASSWORD: &str = "the-database-password";
    let database = Database::create().await;
    let url = database.url.replacen('@', &format!(":{PASSWORD}@"), 1) + "&sslpassword=" + PASSWORD;
    let mut server =
        Process::start(serve(BINARY).env("DATABASE_URL", &url).env("DOCKCAST_LOG", "trace")).await;
    let reader = server.create_system(NEW_YORK).await.create_key("reader", None).await;
    let mut seen = String::new();
    for key in [OPERATOR_KEY, &reader, "dc_mistyped"] {
        let api = server.with_key(key);
        for path in ["/v1/me", "/v1/keys", "/v1/audit", "/metrics", "forecasts"] {
            seen += &api.get(path).await.text();
        }
        seen += &api.post("trips", "not a file").await.text();
    }
    server.get("/v1/the-last-request").await;
    server.logs("the-last-request").await;
    seen += &server.log();
    let stored = sqlx::query_scalar::<_, String>("select keys::text from keys");
    seen += &stored.fetch_one(&mut database.connect().await).await.unwrap();

    let empty = data_folder();
    for broken in [
        url.replace("/test_", "/missing_"),
        url.replace("@localhost", "@localhost:port"),
        format!("postgres://dockcast:{PASSWORD}@localhost/postgres?host={}", empty.path().display()),
    ] {
        seen +=
            &refusal(serve(BINARY).env("DATABASE_URL", broken).env("DOCKCAST_DATA_DIR", empty.path())).await;
    }
    assert_eq!(empty.path().read_dir().unwrap().count(), 0, "it fell back to the embedded database");
    let help = serve(BINARY).env("DATABASE_URL", &url).arg("--help").output().await.unwrap();
    seen += &String::from_utf8(help.stdout).unwrap();
    for secret in [PASSWORD, OPERATOR_KEY, &reader, "dc_mistyped"] {
        assert_eq!(seen.lines().find(|line| line.contains(secret)), None);
    }
}

#[tokio::test]
async fn pages_of_other_origins_are_let_in_only_by_name() {
    let allowed = async |app: &TestApp, origin: &str| {
        let request = app.with_key("").request(Method::OPTIONS, "forecasts").header("Origin", origin);
        let answer = Answer::to(request.header("Access-Control-Request-Method", "GET")).await;
        answer.headers.get("access-control-allow-origin").is_some_and(|allowed| allowed == origin)
    };
    let app = TestApp::start().await;
    assert!(!allowed(&app, "https://bikes.example").await);
    let policy = app.get("/?").await.ok().headers["content-security-policy"].to_str().unwrap().to_owned();
    assert!(policy.starts_with("default-src 'self';") && !policy.contains("http"), "{policy}");

    let app = app.restart(&["--cors-origins", "https://bikes.example"]).await;
    assert!(allowed(&app, "https://bikes.example").await && !allowed(&app, "https://other.example").await);
    let everyone =
        refusal(serve(BINARY).env("DATABASE_URL", &app.database.url).arg("--cors-origins=*")).await;
    assert!(everyone.contains("named origins"));
}

#[tokio::test]
async fn the_audit_trail_names_the_key_and_outlasts_the_system() {
    let app = TestApp::start().await;
    let operator = app.with_key(&app.create_key("operator", None).await);
    operator.put_system(json!({ "name": "The city" })).await.ok();
    operator.delete("").await.ok();
    let trail = app.csv("/v1/audit?system=city").await;
    let actors: Vec<_> = trail.iter().map(|row| row["actor"].as_str()).collect();
    assert_eq!(actors, ["operator (key 1)", "operator (key 1)", "DOCKCAST_OPERATOR_KEY"]);
}
