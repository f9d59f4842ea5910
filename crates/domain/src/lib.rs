//! Hours and clocks, calendars, places, and stations and their identity.

pub mod calendar;
pub mod notes;
pub mod place;
pub mod stations;
pub mod text;
pub mod time;
