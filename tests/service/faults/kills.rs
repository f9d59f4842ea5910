//! `kill -9` at seeded moments. `KILL_ROUNDS=50` runs more of them, and `KILL_SEED` others.

use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Api, Barrier, NEW_YORK, Process, Row, TestApp, Trip, load_two_years, trips_csv};

const STAGES: [&str; 5] = ["anchor", "generator", "transport", "predictor", "storing"];
const TRIPS_A_FILE: usize = 600;

struct Rounds {
    /// A server without workers, which is never killed.
    witness: TestApp,
    count: usize,
    random: StdRng,
}

impl Rounds {
    async fn new(by_default: usize) -> Self {
        let setting = |name| std::env::var(name).ok().map(|text| text.parse::<usize>().unwrap());
        let random = StdRng::seed_from_u64(setting("KILL_SEED").unwrap_or(0) as u64);
        let witness = TestApp::with_flags(&["--role", "api"]).await;
        Self { witness, count: setting("KILL_ROUNDS").unwrap_or(by_default), random }
    }

    async fn server(&self) -> Process {
        Process::on(&self.witness.database, &["--lease-seconds", "2"]).await
    }

    /// Sends `bodies` to a new server one by one, and kills it. Returns how many it acknowledged.
    ///
    /// Even rounds kill it as it is about to write to one of `tables`; odd rounds, by the clock.
    async fn interrupt(&mut self, round: usize, path: &str, bodies: Vec<String>, tables: &[&str]) -> usize {
        let (server, database) = (self.server().await, &self.witness.database);
        let (api, delay) = (server.clone(), Duration::from_micros(self.random.random_range(0..40_000)));
        let table = tables.choose(&mut self.random).unwrap();
        api.post(path, bodies[0].clone()).await.ok();
        let send = async {
            for (index, body) in bodies.iter().enumerate().skip(1) {
                match api.request(Method::POST, path).body(body.clone()).send().await {
                    Ok(answer) => assert_eq!(answer.status(), 201),
                    Err(_) => return index,
                }
            }
            bodies.len()
        };
        let acknowledged = if round.is_multiple_of(2) {
            let mut barrier = Barrier::before_writing(database, table).await;
            let kill = async {
                barrier.is_reached().await;
                server.kill().await;
                barrier.lift().await;
            };
            tokio::join!(send, kill).0
        } else {
            tokio::join!(send, server.kill_after(delay)).0
        };
        // A commit that was on its way holds the system's lock until it has landed.
        database.execute("select from systems for update").await;
        acknowledged
    }
}

#[tokio::test]
async fn an_upload_is_stored_whole_or_not_at_all_and_counted_once() {
    let mut rounds = Rounds::new(4).await;
    let files: Vec<_> = (1..=8).map(|day| trips_csv(&Trip::on_days(day..=day, TRIPS_A_FILE))).collect();
    for round in 0..rounds.count {
        let api = rounds.witness.for_system(&format!("round-{round}")).create_system(NEW_YORK).await;
        let path = format!("/v1/systems/{}/trips", api.system);
        let tables = ["import_days", "counts", "audit", "changes"];
        let acknowledged = rounds.interrupt(round, &path, files.clone(), &tables).await;

        let stored = api.items("imports").await.len();
        assert!(
            (acknowledged..=acknowledged + 1).contains(&stored),
            "round {round}: {stored} of {acknowledged}"
        );
        assert_eq!(api.total("records", "departures").await as usize, stored * TRIPS_A_FILE, "round {round}");
        for (index, file) in files.iter().enumerate() {
            let counted = if index < stored { TRIPS_A_FILE } else { 0 };
            assert_eq!(api.post("trips", file.clone()).await.json()["report"]["already_counted"], counted);
        }
        assert_eq!(
            api.total("records", "arrivals").await as usize,
            files.len() * TRIPS_A_FILE,
            "round {round}"
        );
    }
}

/// The job, once it has ended. Until then, there is either no forecast or the whole model's.
async fn watch(api: &Api, job: &Value, whole: &[Row]) -> Value {
    let check = async {
        loop {
            match api.get("forecasts").await {
                answer if answer.status == 200 => assert_eq!(api.csv("forecasts").await, whole),
                answer => answer.refused(409, "no model yet"),
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        job = api.ended(job) => job,
        never = check => never,
    }
}

#[tokio::test]
async fn an_adaptation_ends_once_with_the_model_that_an_undisturbed_one_makes() {
    let mut rounds = Rounds::new(STAGES.len()).await;
    let mut server = rounds.server().await;
    load_two_years(&server).await;
    server.adapt(json!({})).await;
    let (artifacts, forecasts) =
        (server.items("models").await[0]["artifacts"].take(), server.csv("forecasts").await);
    server.kill().await;

    for (round, stage) in STAGES.into_iter().cycle().take(rounds.count).enumerate() {
        let api = rounds.witness.for_system(&format!("round-{round}")).create_system(NEW_YORK).await;
        load_two_years(&api).await;
        // However fast the fit is, the job cannot end before the kill.
        let table = ["models", "artifacts", "promotions", "changes"].choose(&mut rounds.random).unwrap();
        let mut barrier = Barrier::before_writing(&rounds.witness.database, table).await;
        let id = api.post("adaptations", "").await.json()["id"].take();
        let delay = Duration::from_micros(rounds.random.random_range(0..5000));
        let kill_and_resume = async {
            let mut victim = rounds.server().await;
            victim.reaches_stage(stage).await;
            if stage == "storing" {
                barrier.is_reached().await;
            }
            victim.kill_after(delay).await;
            barrier.lift().await;
            rounds.server().await
        };
        let job;
        (job, server) = tokio::join!(watch(&api, &id, &forecasts), kill_and_resume);
        server.kill().await;

        let context = format!("round {round}, killed in {stage}: {job}");
        assert!(job["state"] == "succeeded" && job["attempts"].as_i64() >= Some(2), "{context}");
        let models = api.items("models").await;
        assert_eq!((models.len(), api.items("promotions").await.len()), (1, 1), "{context}");
        assert_eq!(
            (&models[0]["artifacts"], &api.csv("forecasts").await),
            (&artifacts, &forecasts),
            "{context}"
        );
    }
}

#[tokio::test]
async fn a_promotion_is_made_and_recorded_or_neither() {
    let mut rounds = Rounds::new(4).await;
    let (server, api) = (rounds.server().await, rounds.witness.clone());
    load_two_years(&api).await;
    let mut models = Vec::new();
    for seed in 0..2 {
        let model =
            api.adapt(json!({ "preset": "paper", "method": "anchor-only", "seed": seed })).await["model"]
                .take();
        models.push((api.get(&format!("forecasts?model={model}")).await.json(), model));
    }
    server.kill().await;

    for round in 0..rounds.count {
        let (before, champion) = (api.items("promotions").await.len(), api.champion().await);
        let in_turn = models.iter().cycle().skip_while(|(_, model)| *model == champion);
        let bodies = in_turn.take(40).map(|(_, model)| json!({ "model": model }).to_string()).collect();
        let acknowledged =
            rounds.interrupt(round, "promotions", bodies, &["promotions", "audit", "changes"]).await;

        let history = api.items("promotions").await;
        assert!((acknowledged..=acknowledged + 1).contains(&(history.len() - before)), "round {round}");
        assert!(history.windows(2).all(|pair| pair[0]["previous"] == pair[1]["model"]), "round {round}");
        let audited =
            api.csv("/v1/audit").await.iter().filter(|row| row["action"].starts_with("promoted")).count();
        assert_eq!(audited, history.len(), "round {round}");
        let (forecasts, _) = models.iter().find(|(_, model)| *model == history[0]["model"]).unwrap();
        assert_eq!(rounds.server().await.get("forecasts").await.json(), *forecasts, "round {round}");
    }
}
