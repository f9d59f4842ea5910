use std::io::{Cursor, Read, Write};

use serde_json::{Value, json};

use crate::support::{NEW_YORK, TestApp, load_two_years};

/// Only 500 rows of random forest, with no memory of any station.
pub fn weak() -> Value {
    json!({ "preset": "paper", "method": "anchor-only" })
}

#[tokio::test]
async fn rollbacks_walk_back_through_the_champions() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let first = app.adapt(json!({})).await["model"].take();
    let original = app.get("forecasts").await.json();
    app.post("rollback", "").await.refused(409, "no earlier champion");
    let [second, third] = [app.adapt(weak()).await["model"].take(), app.adapt(weak()).await["model"].take()];
    for model in [&second, &third] {
        app.post_json("promotions", json!({ "model": model })).await.ok();
        assert_eq!(app.get("forecasts").await.json()["model"], *model);
    }
    assert_eq!(app.get(&format!("forecasts?model={first}")).await.json(), original);
    app.delete(&format!("models/{third}")).await.refused(409, "champion");

    assert_eq!(app.get("").await.json()["rollback_to"], second);
    let once = json!({ "expected_champion": third });
    assert_eq!(app.post_json("rollback", once.clone()).await.json()["model"], second);
    app.post_json("rollback", once).await.refused(409, "not the champion");
    app.post_json("promotions", json!({ "model": first, "expected_champion": third }))
        .await
        .refused(409, "not the champion");
    assert_eq!(app.post("rollback", "").await.json()["model"], first);
    assert_eq!(app.get("forecasts").await.json(), original);
    app.post("rollback", "").await.refused(409, "no earlier champion");
    let reasons: Vec<_> = app.csv("promotions").await.iter().map(|row| row["reason"].clone()).collect();
    assert_eq!(reasons, ["rollback", "rollback", "manual", "manual", "first"]);

    app.delete(&format!("models/{third}")).await.ok();
    app.get(&format!("forecasts?model={third}")).await.refused(404, "model");
    app.post_json("promotions", json!({ "model": third })).await.refused(404, "model");
}

/// The model file, with one member changed.
fn edited(file: &[u8], member: &str, edit: impl Fn(&mut Vec<u8>)) -> Vec<u8> {
    let (mut old, mut new) =
        (zip::ZipArchive::new(Cursor::new(file)).unwrap(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    for name in ["model.json", "anchor.bin", "generator-transport.bin", "predictor.bin"] {
        let mut bytes = Vec::new();
        old.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
        if name == member {
            edit(&mut bytes);
        }
        new.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        new.write_all(&bytes).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_model_moves_between_installations_and_a_damaged_one_does_not() {
    let (here, there) = (TestApp::start().await, TestApp::start().await);
    load_two_years(&here).await;
    load_two_years(&there).await;
    let file = here
        .get(&format!("models/{}/artifacts", here.adapt(json!({})).await["model"]))
        .await
        .ok()
        .bytes
        .clone();
    assert_eq!(there.post("models", file.clone()).await.json()["champion"], true);
    let forecasts = here.csv("forecasts").await;
    assert_eq!(there.csv("forecasts").await, forecasts);

    let newer = |pointer: &'static str| {
        edited(&file, "model.json", move |bytes| {
            let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
            *manifest.pointer_mut(pointer).unwrap() = json!(99);
            *bytes = manifest.to_string().into();
        })
    };
    there.post("models", file.slice(..file.len() / 2)).await.refused(422, "not a whole model file");
    there
        .post("models", edited(&file, "predictor.bin", |bytes| bytes.truncate(10)))
        .await
        .refused(422, "predictor");
    there.post("models", newer("/format_version")).await.refused(422, "newer");
    there.post("models", newer("/parts/0/format_version")).await.refused(422, "newer");
    assert_eq!((there.items("models").await.len(), there.csv("forecasts").await), (1, forecasts));
    there
        .for_system("oslo")
        .create_system("Europe/Oslo")
        .await
        .post("models", file)
        .await
        .refused(409, NEW_YORK);
}

#[tokio::test]
async fn a_stored_model_that_cannot_be_opened_is_never_promoted() {
    let app = TestApp::start().await;
    load_two_years(&app).await;
    let [champion, damaged] =
        [app.adapt(json!({})).await["model"].take(), app.adapt(weak()).await["model"].take()];
    let damage = sqlx::query("delete from artifacts where model_id = $1 and part = 'predictor'")
        .bind(damaged.as_i64());
    damage.execute(&mut app.database.connect().await).await.unwrap();
    app.post_json("promotions", json!({ "model": damaged })).await.refused(409, "cannot be opened");
    assert_eq!(app.get("forecasts").await.json()["model"], champion);
}
