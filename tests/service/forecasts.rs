use dockcast::simulate::City;
use dockcast_domain::time::Span;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, TestApp, Trip, city, load_two_years, span, trips_csv};

async fn adapted() -> (TestApp, City) {
    let app = TestApp::start().await;
    let city = load_two_years(&app).await;
    app.adapt(json!({})).await;
    (app, city)
}

/// Every station, at the same count.
fn flat(city: &City, span: Span, count: u32) -> String {
    let rows = span.hours().flat_map(|hour| {
        (1..=12).map(move |station| format!("S{station:03},{},{count},{count}\n", city.clock.format(hour)))
    });
    String::from("station_id,hour,departures,arrivals\n") + &rows.collect::<String>()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[tokio::test]
async fn json_and_csv_agree_for_all_stations_and_for_one() {
    let (app, _) = adapted().await;
    let query = "hours=30&quantiles=0.9,0.025,0.5";
    let (page, rows) =
        (app.get(&format!("forecasts?{query}")).await.json(), app.csv(&format!("forecasts?{query}")).await);
    assert_eq!(
        (&page["from"], &page["last_data"]),
        (&json!("2025-04-15T00:00:00-04:00"), &json!("2025-04-14T23:00:00-04:00"))
    );
    assert_eq!(
        (&page["model"], &page["fitted_on_later_hours"], rows.len()),
        (&app.champion().await, &json!(false), 12 * 30)
    );
    let one = app.get(&format!("stations/S003/forecast?{query}")).await.json();
    assert_eq!(one["hours"], page["items"][2]["hours"]);
    let (hour, row) = (&one["hours"][8], &rows[2 * 30 + 8]);
    for flow in ["departures", "arrivals"] {
        assert_eq!(hour[flow]["mean"].to_string(), row[&format!("{flow}_mean")]);
        let levels =
            ["p2.5", "p50", "p90"].map(|level| row[&format!("{flow}_{level}")].parse::<u32>().unwrap());
        assert!(levels.is_sorted() && levels[2] > 0);
        assert_eq!(hour[flow]["quantiles"], json!({ "p2.5": levels[0], "p50": levels[1], "p90": levels[2] }));
    }
    let last_page = app.get(&format!("forecasts?{query}&limit=5&after=10")).await.json();
    assert_eq!((&last_page["items"][1], &last_page["next"]), (&page["items"][11], &Value::Null));
}

#[tokio::test]
async fn counts_at_or_after_from_change_nothing() {
    let (app, city) = adapted().await;
    // After the target, within it, and before it.
    for (from, later) in
        [("2025-04-15", "2025-04-18"), ("2025-04-10", "2025-04-15"), ("2024-04-20", "2024-05-01")]
    {
        let path = format!("forecasts?from={from}&hours=48");
        let before = app.get(&path).await.json();
        assert_eq!(before["fitted_on_later_hours"], from != "2025-04-15");
        let newcomer = format!("NEW{from},{from}T05:00-04:00,9,9\n");
        app.post("records?absent=unknown", flat(&city, span(from, later), 50) + &newcomer).await.ok();
        assert_eq!(app.get(&path).await.json(), before, "{from}");
    }
}

#[tokio::test]
async fn new_records_sharpen_the_next_forecast_without_a_job() {
    let (app, _) = adapted().await;
    let morning = span("2025-04-15", "2025-04-16").from;
    let next_hour =
        async || app.total("totals?from=2025-04-15T10:00:00-04:00&hours=1", "departures_mean").await;
    let unaware = next_hour().await;
    let import = app
        .post(
            "records",
            crate::support::records_of(Span::new(morning, morning + 10), |_, _, trips| trips / 2),
        )
        .await
        .json();
    assert!(next_hour().await < 0.8 * unaware, "a quiet morning should lower the forecast");
    app.delete(&format!("imports/{}", import["id"])).await.ok();
    assert_eq!(next_hour().await, unaware);
    assert_eq!(app.items("/v1/jobs").await.len(), 1);
}

#[tokio::test]
async fn state_built_hour_by_hour_with_corrections_is_what_a_restart_rebuilds() {
    let (app, city) = adapted().await;
    let days = span("2025-04-15", "2025-04-17");
    for hour in days.hours().filter(|hour| hour % 11 != 0) {
        app.post("records", city.records_csv(Span::new(hour, hour + 1))).await.ok();
        app.get(&format!("forecasts?hours=1&from={}", city.clock.start(hour + 1))).await.ok();
    }
    app.post("records", flat(&city, Span::new(days.to - 30, days.to - 29), 3)).await.ok();
    app.get("forecasts").await.ok();
    app.post("weather", city.weather_csv(Span::new(days.to - 5, days.to + 24))).await.ok();
    let before = app.get("forecasts?hours=168").await.json();
    assert_eq!(app.restart(&[]).await.get("forecasts?hours=168").await.json(), before);
}

#[tokio::test]
async fn totals_are_sums_of_means_with_room_for_shared_swings() {
    let (app, _) = adapted().await;
    for stations in ["", "&stations=S001,S005"] {
        let parts = app.total(&format!("forecasts?hours=24{stations}"), "arrivals_mean").await;
        assert!(
            (app.total(&format!("totals?hours=24{stations}"), "arrivals_mean").await - parts).abs() < 0.02
        );
    }
    let busy = app.get("totals?hours=18").await.json()["hours"][17]["departures"].take();
    let poisson_range = 2.56 * number(&busy["mean"]).sqrt();
    assert!(
        number(&busy["quantiles"]["p90"]) - number(&busy["quantiles"]["p10"]) > 1.1 * poisson_range,
        "{busy}"
    );
}

#[tokio::test]
async fn month_old_data_gives_sensible_means_and_wider_ranges() {
    let (app, _) = adapted().await;
    let noon = async |day| {
        app.get(&format!("totals?from={day}&hours=13")).await.json()["hours"][12]["departures"].take()
    };
    let (fresh, stale) = (noon("2025-04-15").await, noon("2025-05-13").await);
    let width = |hour: &Value| {
        (number(&hour["quantiles"]["p90"]) - number(&hour["quantiles"]["p10"])) / number(&hour["mean"])
    };
    assert!((0.6..1.6).contains(&(number(&stale["mean"]) / number(&fresh["mean"]))), "{fresh} {stale}");
    assert!(width(&stale) > width(&fresh), "{fresh} {stale}");
}

#[tokio::test]
async fn a_station_without_history_is_forecast_from_its_neighbours() {
    let (app, _) = adapted().await;
    app.post("stations", "station_id,name,lat,lon\nNEW,Quay,39.951,-75.2\n").await.ok();
    let answer = app.get("stations/NEW/forecast").await.json();
    assert_eq!((&answer["from_neighbours"], &answer["active"]), (&json!(true), &json!(false)));
    assert!(number(&answer["hours"][17]["departures"]["mean"]) > 0.5);
    assert_eq!(app.get("stations/S001/forecast").await.json()["from_neighbours"], false);
    app.get("stations/NOWHERE/forecast").await.refused(404, "NOWHERE");
}

#[tokio::test]
async fn the_anchor_stays_usual_in_a_surge_that_the_residual_follows() {
    let (app, _) = adapted().await;
    let sums = async || {
        let path = "totals?from=2025-04-15T12:00:00-04:00&hours=2&explain=true";
        (app.total(path, "departures_anchor").await, app.total(path, "departures_residual").await)
    };
    let morning = crate::support::city().drifted().records_csv(Span::new(
        span("2025-04-15", "2025-04-16").from,
        span("2025-04-15", "2025-04-16").from + 12,
    ));
    app.post("records", morning).await.ok();
    let (usual_anchor, usual_residual) = sums().await;
    assert!(usual_residual.abs() < 0.3 * usual_anchor, "{usual_residual} beside {usual_anchor}");

    let last_hours = app.csv("records?from=2025-04-15T09:00:00-04:00").await;
    let tripled = last_hours.iter().map(|row| {
        format!("{},{},{}\n", row["station_id"], row["hour"], 3 * row["departures"].parse::<u32>().unwrap())
    });
    app.post("records", String::from("station_id,hour,departures\n") + &tripled.collect::<String>())
        .await
        .ok();
    let (anchor, residual) = sums().await;
    assert!((anchor / usual_anchor - 1.0).abs() < 0.25, "{anchor}, not {usual_anchor}");
    assert!(residual > usual_residual + 0.5 * usual_anchor, "{residual} beside {anchor}");
}

#[tokio::test]
async fn a_system_with_departures_only_is_forecast_for_departures_only() {
    let app = TestApp::start().await;
    let file = city().records_csv(span("2025-04-01", "2025-04-08"));
    app.post(
        "records",
        file.lines().map(|line| line.rsplit_once(',').unwrap().0).collect::<Vec<_>>().join("\n"),
    )
    .await
    .ok();
    app.adapt(json!({})).await;
    assert!(app.csv("forecasts").await[0].keys().all(|column| !column.starts_with("arrivals")));
    assert_eq!(app.get("stock").await.json()["has_arrivals"], false);
}

#[tokio::test]
async fn stations_that_trips_only_end_at_are_kept_but_not_forecast() {
    let app = TestApp::start().await;
    let mut trips = Trip::on_days(1..8, 72);
    trips.iter_mut().step_by(9).for_each(|trip| trip.to = "ELSEWHERE");
    app.post("trips", trips_csv(&trips)).await.ok();
    app.adapt(json!({})).await;
    assert_eq!(app.total("records?stations=ELSEWHERE", "arrivals").await, 56.0);
    assert_eq!((app.items("forecasts").await.len(), app.items("stations").await.len()), (3, 3));
}

#[tokio::test]
async fn etags_hold_until_the_data_changes_and_answers_are_compressed_on_request() {
    let (app, city) = adapted().await;
    let plain = app.get("forecasts").await;
    let again =
        || Answer::to(app.request(Method::GET, "forecasts").header("if-none-match", &plain.headers["etag"]));
    assert_eq!(again().await.status, 304);
    let packed = Answer::to(app.request(Method::GET, "forecasts").header("accept-encoding", "gzip")).await;
    assert_eq!(
        std::io::read_to_string(flate2::read::GzDecoder::new(&packed.bytes[..])).unwrap(),
        plain.text()
    );
    app.post("records", flat(&city, span("2025-04-14", "2025-04-15"), 0)).await.ok();
    assert_eq!(again().await.status, 200);
}

#[tokio::test]
async fn bad_queries_name_their_cause() {
    let (app, _) = adapted().await;
    for (query, status, cause) in [
        ("hours=0", 422, "168"),
        ("hours=169", 422, "168"),
        ("hours=many", 400, "hours"),
        ("quantiles=0.5,1", 422, "quantiles"),
        ("quantiles=NaN", 422, "quantiles"),
        ("from=2025-04-15T08:00", 422, "offset"),
        ("from=9999-01-01", 422, "2099"),
        ("format=xml", 400, "format"),
        ("model=999", 404, "999"),
    ] {
        app.get(&format!("forecasts?{query}")).await.refused(status, cause);
    }
    for far in ["2000-01-02", "2099-12-30"] {
        assert!(app.total(&format!("forecasts?from={far}"), "departures_mean").await.is_finite());
    }
}
