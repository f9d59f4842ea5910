//! One measured figure, so that a change to the model cannot pass unnoticed.

use serde_json::json;

use crate::{data::jersey_city, support::TestApp};

/// March 2024 is the source, the first week of March 2025 the target, and the rest of that month the test.
pub async fn jersey_city_keeps_its_pinball_loss() {
    /// One hour and 24 hours ahead. Other processors round differently, which moves them by far less than 0.3%.
    const PINBALL: [f64; 2] = [0.5663, 0.6000];
    let app = TestApp::start().await;
    for month in ["202403", "202503"] {
        app.post("trips", jersey_city(month)).await.ok();
    }
    let request = json!({
        "source": { "from": "2024-03-01", "to": "2024-04-01" },
        "target": { "from": "2025-03-01", "to": "2025-03-08" },
        "methods": ["gen-rotda"],
    });
    let result = app.run_job("evaluations", request).await;
    let measured =
        [0, 1].map(|horizon| result["scores"][0]["by_horizon"][horizon]["pinball"].as_f64().unwrap());
    let holds =
        measured.iter().zip(PINBALL).all(|(measured, pinned)| (measured / pinned - 1.0).abs() < 0.003);
    assert!(holds, "{measured:?}, not {PINBALL:?}");
}
