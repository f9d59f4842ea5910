//! Backing up and restoring, as the manual has it.

use std::{fs, os::unix::fs::MetadataExt};

use dockcast::store::backup::TABLES;
use serde_json::json;
use tokio::process::Command;

use crate::{
    stored::{FORECAST, LISTINGS, fill},
    support::{Api, Database, NEW_YORK, On, Process, Row, data_folder, succeed},
};

/// Without the entries that a restore and a new local key add to the audit trail.
async fn contents(api: &Api) -> Vec<Vec<Row>> {
    let mut listings =
        futures_util::future::join_all(LISTINGS.iter().chain(&[FORECAST]).map(|path| api.csv(path))).await;
    let is_added = |row: &Row| {
        row.get("actor").is_some_and(|actor| actor == "the command line" || actor == "the server")
    };
    listings.iter_mut().for_each(|rows| rows.retain(|row| !is_added(row)));
    listings
}

#[tokio::test]
async fn a_backup_and_a_copy_of_the_folder_both_restore_everything() {
    let [original, restored, copied] = [(); 3].map(|()| data_folder());
    let server = Process::embedded(original.path()).await;
    let socket = original.path().join("postgres");
    fill(&server, &Database::at(format!("postgres://dockcast@localhost/postgres?host={}", socket.display())))
        .await;
    let reader = server.create_key("reader", None).await;
    let expected = contents(&server).await;
    let [running, stopped] = ["running.zip", "stopped.zip"].map(|name| copied.path().join(name));
    On::Embedded(original.path()).run("backup", &running, &[]).await;
    server.stop().await;
    On::Embedded(original.path()).run("backup", &stopped, &[]).await;
    assert_eq!(fs::metadata(&running).unwrap().mode() & 0o777, 0o600);
    succeed(Command::new("cp").arg("-a").arg(original.path().join(".")).arg(copied.path())).await;
    drop(original);

    // A server that has only been started leaves a local key, which the backup does not know.
    Process::embedded(restored.path()).await.stop().await;
    On::Embedded(restored.path()).run("restore", &running, &[]).await;
    let own = Database::create().await;
    On::Own(&own).run("restore", &stopped, &[]).await;
    for folder in [Some(&restored), Some(&copied), None] {
        let server = match folder {
            Some(folder) => Process::embedded(folder.path()).await,
            None => Process::on(&own, &[]).await,
        };
        assert_eq!(contents(&server).await, expected);
        server.with_key(&reader).get("forecasts").await.ok();
        if let Some(folder) = folder {
            let local = fs::read_to_string(folder.path().join("operator.key")).unwrap();
            server.with_key(local.trim()).get("forecasts").await.ok();
        }
        let adapted = server.adapt(json!({ "preset": "paper", "method": "anchor-only" })).await;
        assert_eq!(adapted["model"], 2);
        server.stop().await;
    }
}

#[tokio::test]
async fn a_restore_loses_nothing_unasked_and_nothing_when_it_fails() {
    let (database, folder) = (Database::create().await, data_folder());
    let (on, file) = (On::Own(&database), folder.path().join("backup.zip"));
    on.refuses("backup", &file, &[], "nothing of dockcast's").await;
    On::Embedded(&folder.path().join("mistyped")).refuses("backup", &file, &[], "there is no database").await;
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    database.execute("create table notes as select 'not ours' as note").await;
    let server = Process::on(&database, &[]).await;
    server
        .create_system(NEW_YORK)
        .await
        .post("records", crate::support::city().records_csv(crate::support::span("2025-04-01", "2025-04-08")))
        .await
        .ok();
    on.run("backup", &file, &[]).await;
    on.refuses("backup", &file, &[], "exists already").await;
    server.for_system("later").create_system(NEW_YORK).await;
    on.refuses("restore", &file, &["--replace"], "stop every server").await;
    server.stop().await;
    database.is_left_alone().await;
    on.refuses("restore", &file, &[], "--replace").await;

    let (whole, damaged) = (fs::read(&file).unwrap(), folder.path().join("damaged.zip"));
    fs::write(&damaged, &whole[..whole.len() / 2]).unwrap();
    on.refuses("restore", &damaged, &["--replace"], "not a whole file").await;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 0xff;
    fs::write(&damaged, flipped).unwrap();
    on.refuses("restore", &damaged, &["--replace"], "nothing was restored").await;
    assert_eq!(database.execute("select from systems").await, 2);

    database.is_left_alone().await;
    on.run("restore", &file, &["--replace"]).await;
    assert_eq!(
        [database.execute("select from systems").await, database.execute("select from notes").await],
        [1, 1]
    );
    let ours = "select from pg_tables where schemaname = 'public' and tablename not in ('notes', '_sqlx_migrations')";
    assert_eq!(database.execute(ours).await, TABLES.len() as u64, "a backup must hold every table");
}
