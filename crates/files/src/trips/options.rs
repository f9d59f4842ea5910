//! What a sender can say about a trip file.

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

/// How to read a trip file whose header or dates are not understood without help. Each column option takes
/// the column's name, or `none` to ignore a column that would be used.
#[derive(Clone, Debug, Default, Deserialize, Serialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TripOptions {
    /// `dmy`, `mdy`, `ymd`, or a pattern such as `%d/%m/%Y %H:%M`.
    pub date_format: Option<String>,
    /// The column of start times.
    pub start_time: Option<String>,
    /// The column of start dates, where they are apart from the times.
    pub start_date: Option<String>,
    /// The column of end times.
    pub end_time: Option<String>,
    /// The column of end dates, where they are apart from the times.
    pub end_date: Option<String>,
    /// The column of durations, for files without end times.
    pub duration: Option<String>,
    /// The column of start stations' ids.
    pub start_station_id: Option<String>,
    /// The column of start stations' names.
    pub start_station_name: Option<String>,
    /// The column of start latitudes.
    pub start_lat: Option<String>,
    /// The column of start longitudes.
    pub start_lon: Option<String>,
    /// The column of end stations' ids.
    pub end_station_id: Option<String>,
    /// The column of end stations' names.
    pub end_station_name: Option<String>,
    /// The column of end latitudes.
    pub end_lat: Option<String>,
    /// The column of end longitudes.
    pub end_lon: Option<String>,
    /// The column that identifies a trip.
    pub ride_id: Option<String>,
    /// The column that identifies a bike.
    pub bike_id: Option<String>,
    /// The column with the number of trips that a row stands for.
    pub trip_count: Option<String>,
}
