use dockcast::store::{Change, jobs};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Barrier, Process, TestApp, load_two_years};

const EXPIRE: &str = "update jobs set lease_until = now() - interval '1 second'";

/// A server without workers, with an adaptation queued as job 1.
async fn with_queued_job() -> TestApp {
    let app = TestApp::with_flags(&["--role", "api"]).await;
    load_two_years(&app).await;
    app.post("adaptations", "").await.ok();
    app
}

#[tokio::test]
async fn a_worker_that_wakes_after_its_lease_leaves_its_successors_work_alone() {
    let app = with_queued_job().await;
    // It stalls before it has read its data, with all of its work still to do.
    let mut barrier = Barrier::before_reading(&app.database, "counts").await;
    let mut stalled = Process::on(&app.database, &["--workers", "1", "--lease-seconds", "2"]).await;
    stalled.reaches_stage("loading").await;
    barrier.is_reached().await;
    stalled.signal(Signal::SIGSTOP);
    barrier.lift().await;

    let successor = Process::on(&app.database, &[]).await;
    let job = app.ended(&json!(1)).await;
    assert_eq!((&job["state"], &job["attempts"]), (&json!("succeeded"), &json!(2)));
    successor.stop().await;
    stalled.signal(Signal::SIGCONT);
    stalled.logs(r#""message":"stopped""#).await;
    assert_eq!((app.ended(&json!(1)).await, app.items("models").await.len()), (job, 1));
    app.adapt(json!({ "preset": "paper", "method": "anchor-only" })).await;
}

#[tokio::test]
async fn no_write_of_an_earlier_attempt_reaches_a_running_job() {
    let app = with_queued_job().await;
    let pool = sqlx::PgPool::connect(&app.database.url).await.unwrap();
    let earlier = jobs::claim(&pool, 600).await.unwrap().unwrap();
    app.database.execute(EXPIRE).await;
    jobs::reap(&pool).await.unwrap();
    let later = jobs::claim(&pool, 600).await.unwrap().unwrap();
    let untouched = app.get("/v1/jobs/1").await.json();

    assert!(!jobs::heartbeat(&pool, &earlier, "predictor", 0.9, 600).await.unwrap());
    jobs::fail(&pool, &earlier, "too late").await.unwrap();
    jobs::release(&pool, &earlier).await.unwrap();
    let mut change = Change::begin(&pool, "city", "a test").await.unwrap();
    assert!(jobs::succeed(&mut change, &earlier, &json!({})).await.is_err());
    assert_eq!(app.get("/v1/jobs/1").await.json(), untouched);
    assert!(jobs::heartbeat(&pool, &later, "anchor", 0.1, 600).await.unwrap());
}

#[tokio::test]
async fn a_job_that_keeps_crashing_fails_with_its_reason_and_the_queue_goes_on() {
    let app = with_queued_job().await;
    app.post_json("adaptations", json!({ "preset": "paper", "method": "anchor-only" })).await.ok();
    let barrier = Barrier::before_writing(&app.database, "models").await;
    for _ in 0..3 {
        let mut worker = Process::on(&app.database, &["--workers", "1", "--lease-seconds", "2"]).await;
        worker.reaches_stage("anchor").await;
        worker.kill().await;
    }
    barrier.lift().await;
    let _worker = Process::on(&app.database, &[]).await;
    let crashed = app.ended(&json!(1)).await;
    assert_eq!((&crashed["state"], &crashed["attempts"]), (&json!("failed"), &json!(3)));
    assert!(crashed["error"].as_str().unwrap().contains("crashed or stalled 3 times, last in the stage"));
    assert_eq!(app.ended(&json!(2)).await["state"], "succeeded");
}

#[tokio::test]
async fn shutdowns_hand_a_job_back_and_do_not_count_as_crashes() {
    let app = with_queued_job().await;
    let barrier = Barrier::before_writing(&app.database, "models").await;
    for _ in 0..3 {
        let mut worker = Process::on(&app.database, &["--lease-seconds", "600"]).await;
        worker.reaches_stage("loading").await;
        worker.stop().await;
        assert_eq!(app.get("/v1/jobs/1").await.json()["state"], "queued");
    }
    barrier.lift().await;
    let _worker = Process::on(&app.database, &[]).await;
    assert_eq!(app.ended(&json!(1)).await["state"], "succeeded");
}
