use std::{path::PathBuf, sync::Arc};

use dockcast::server::embedded::Embedded;
use serde_json::json;
use tokio::{
    net::{TcpListener, UnixStream},
    sync::Notify,
};

use crate::support::{
    Api, BINARY, Barrier, Database, NEW_YORK, Process, city, eventually, load_two_years, own_cluster, serve,
    span,
};

async fn until_status(api: &Api, path: &str, status: u16) {
    eventually(&format!("{path} answers {status}"), async || {
        (api.get(path).await.status == status).then_some(())
    })
    .await;
}

#[tokio::test]
async fn forecasts_outlast_a_restart_of_the_database_and_all_else_recovers() {
    let (folder, postgres) = own_cluster().await;
    let database = Database::at(postgres.url("postgres"));
    let mut server = Process::on(&database, &["--lease-seconds", "3"]).await;
    let hasty = Process::on(&database, &["--role", "api", "--outage-seconds", "2"]).await;
    load_two_years(&server.create_system(NEW_YORK).await).await;
    server.adapt(json!({})).await;
    let forecasts = server.get("forecasts").await.json();
    until_status(&hasty, "forecasts", 200).await;

    let mut barrier = Barrier::before_writing(&database, "models").await;
    let job = server.post_json("adaptations", json!({ "preset": "paper" })).await.json()["id"].take();
    barrier.is_reached().await;
    drop(postgres);
    server.logs("handed back").await;

    let records = city().records_csv(span("2025-04-15", "2025-04-16"));
    let (ready, upload, adaptation, metrics) = tokio::join!(
        server.get("/readyz"),
        server.post("records", records.clone()),
        server.post("adaptations", ""),
        server.get("/metrics"),
    );
    for answer in [ready, upload, adaptation] {
        answer.refused(503, "database");
        assert_eq!(answer.headers["retry-after"], "5");
    }
    assert!(metrics.ok().text().contains("dockcast_database_up 0"));
    server.get("/healthz").await.ok();
    assert_eq!(server.get("forecasts").await.json(), forecasts);
    server.get("stations/S001/forecast?hours=3").await.ok();
    until_status(&hasty, "forecasts", 503).await;

    let _postgres = Embedded::start(folder.path()).await.unwrap();
    for server in [&server, &hasty] {
        until_status(server, "/readyz", 200).await;
        until_status(server, "forecasts", 200).await;
    }
    assert_eq!(server.ended(&job).await["state"], "succeeded");
    server.post("records", records).await.ok();
    assert_eq!(server.items("models").await.len(), 2);
    assert!(server.log().contains("the database is away"));
}

/// Relays a loopback port to a Unix socket. At each notice, its open connections fall silent without closing.
async fn relay(socket: PathBuf, silence: Arc<Notify>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut database, silence) = (UnixStream::connect(&socket).await.unwrap(), silence.clone());
            client.set_nodelay(true).unwrap();
            tokio::spawn(async move {
                tokio::select! {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut database) => {}
                    () = silence.notified() => std::future::pending().await,
                }
            });
        }
    });
    port
}

#[tokio::test]
async fn a_server_recovers_from_connections_that_fall_silent_in_the_middle_of_a_query() {
    let ((folder, postgres), silence) = (own_cluster().await, Arc::new(Notify::new()));
    let database = Database::at(postgres.url("postgres"));
    let port = relay(folder.path().join("postgres/.s.PGSQL.5432"), silence.clone()).await;
    let url = format!("postgres://dockcast@127.0.0.1:{port}/postgres?sslmode=disable");
    let cut_off = Process::start(serve(BINARY).env("DATABASE_URL", url).args(["--workers", "1"])).await;
    let other = Process::on(&database, &["--role", "api"]).await;
    load_two_years(&other.create_system(NEW_YORK).await).await;
    other.stop().await;

    // One catches the server as it looks for changes, and the other its worker as it looks for a job.
    let mut barriers =
        [Barrier::before_reading(&database, "keys").await, Barrier::before_reading(&database, "jobs").await];
    for barrier in &mut barriers {
        barrier.is_reached().await;
    }
    silence.notify_waiters();
    for barrier in barriers {
        barrier.lift().await;
    }

    let other = Process::on(&database, &["--role", "api"]).await;
    let reader = cut_off.with_key(&other.create_key("reader", None).await);
    until_status(&reader, "/v1/me", 200).await;
    other.adapt(json!({ "preset": "paper", "method": "anchor-only" })).await;
}
