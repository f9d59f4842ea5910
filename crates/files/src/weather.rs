//! Hourly weather, in our own columns or Open-Meteo's.

use std::{collections::BTreeMap, ops::RangeInclusive};

use dockcast_domain::time::{Clock, Hour};

use crate::{
    ReadReport, Upload,
    datetime::{ClockChange, DateFormat, TimeColumns, TimeReader, note_clock_changes, require_times_of_day},
    error::{Result, invalid},
    table::{Header, Row, Table, cell, read_tables, require_rows},
};

/// The weather in one hour. At least one of its values is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeatherHour {
    /// The hour that its row was stamped with.
    pub hour: Hour,
    /// In degrees Celsius.
    pub temperature_c: Option<f32>,
    /// In millimetres.
    pub precipitation_mm: Option<f32>,
}

/// A folded unit, and its conversion to ours.
type Unit = (&'static str, fn(f64) -> f64);

struct Quantity {
    /// Folded names, best first. A column's name is one of them and a unit.
    names: &'static [&'static str],
    units: &'static [Unit],
    plausible: RangeInclusive<f64>,
    expected: &'static str,
}

const fn from_fahrenheit(degrees: f64) -> f64 {
    (degrees - 32.0) / 1.8
}

const fn from_inches(inches: f64) -> f64 {
    inches * 25.4
}

static TEMPERATURE: Quantity = Quantity {
    names: &["temperature", "temperature2m", "airtemperature", "temp"],
    // "ac" and "af" are "°C" and "°F" after a spreadsheet took UTF-8 for Windows-1252.
    units: &[
        ("c", |c| c),
        ("ac", |c| c),
        ("celsius", |c| c),
        ("degc", |c| c),
        ("f", from_fahrenheit),
        ("af", from_fahrenheit),
        ("fahrenheit", from_fahrenheit),
        ("degf", from_fahrenheit),
        ("k", |kelvin| kelvin - 273.15),
        ("", |c| c),
    ],
    plausible: -70.0..=60.0,
    expected: "a temperature from -70 to 60 °C; for Fahrenheit, call the column temperature_f",
};

static PRECIPITATION: Quantity = Quantity {
    names: &["precipitation", "precip", "prcp", "rain", "rainfall"],
    units: &[
        ("mm", |mm| mm),
        ("inch", from_inches),
        ("inches", from_inches),
        ("in", from_inches),
        ("", |mm| mm),
    ],
    plausible: 0.0..=400.0,
    expected: "an hour's precipitation, from 0 to 400 mm",
};

#[derive(Clone, Copy)]
struct Measure {
    column: usize,
    unit: Unit,
    quantity: &'static Quantity,
}

impl Measure {
    fn find(header: &Header, quantity: &'static Quantity) -> Option<Self> {
        let named = |name, unit: Unit| {
            Some(Self { column: header.find(&[&format!("{name}{}", unit.0)])?, unit, quantity })
        };
        quantity.names.iter().find_map(|name| quantity.units.iter().find_map(|&unit| named(name, unit)))
    }

    fn read(self, row: &Row) -> Result<Option<f32>> {
        let Some(text) = row.value(self.column) else { return Ok(None) };
        match cell::decimal(text).map(self.unit.1).filter(|value| self.quantity.plausible.contains(value)) {
            Some(value) => Ok(Some(value as f32)),
            None => Err(row.fault(self.column, format!("is not {}", self.quantity.expected))),
        }
    }
}

pub(super) struct Layout {
    hour: TimeColumns,
    /// Temperature and precipitation.
    measures: [Option<Measure>; 2],
}

impl Layout {
    pub(super) fn recognise(header: &Header) -> Result<Self, String> {
        let mut hour = TimeColumns::of_hour(header)?;
        if let Some(offset) = header.detail("utcoffsetseconds") {
            let seconds = cell::decimal(offset.as_bytes()).filter(|seconds| seconds.abs() <= 14.0 * 3600.0);
            hour.offset =
                Some(seconds.ok_or(format!("utc_offset_seconds is {offset:?}, which is no offset"))? as i32);
        }
        match [&TEMPERATURE, &PRECIPITATION].map(|quantity| Measure::find(header, quantity)) {
            [None, None] => Err("there is no temperature_c or precipitation_mm column".into()),
            measures => Ok(Self { hour, measures }),
        }
    }

    fn note_assumptions(&self, report: &mut ReadReport) {
        for (measure, (name, unit)) in
            self.measures.iter().zip([("temperature", "°C"), ("precipitation", "mm")])
        {
            match measure {
                None => report.note(format!("There is no {name} column.")),
                Some(Measure { unit: ("", _), .. }) => {
                    report.note(format!("The {name} has no unit, and was read as {unit}."))
                }
                Some(_) => {}
            }
        }
    }
}

type Hours = BTreeMap<Hour, [Option<f32>; 2]>;

/// Reads weather, ascending by hour. Hours without any value are left out.
pub fn read_weather(upload: &Upload, clock: &Clock) -> Result<(Vec<WeatherHour>, ReadReport)> {
    let (mut times, mut hours) = (TimeReader::new(clock), Hours::new());
    let mut report = read_tables(upload, Layout::recognise, |layout, table| {
        hours.append(&mut read_table(layout, table, &mut times)?);
        Ok(())
    })?;
    require_rows(&report)?;
    require_times_of_day(times.timed)?;
    note_clock_changes(
        &mut report,
        "A second row for a repeated hour is the later hour, and a skipped hour is dropped.",
    );
    let hours: Vec<_> = (hours.into_iter().filter(|(_, values)| *values != [None, None]))
        .map(|(hour, [temperature_c, precipitation_mm])| WeatherHour {
            hour,
            temperature_c,
            precipitation_mm,
        })
        .collect();
    if hours.is_empty() {
        return Err(invalid("no row has a temperature or a precipitation"));
    }
    Ok((hours, report))
}

fn read_table(layout: Layout, mut table: Table, times: &mut TimeReader) -> Result<Hours> {
    let format = DateFormat::FROM_ROWS.settle(&mut table, &[layout.hour], |_| None)?;
    layout.note_assumptions(table.report);
    // Open-Meteo's CSV has a section each for current, hourly and daily values, under headers of their own.
    let has_sections = table.header.detail("utcoffsetseconds").is_some();
    table.header.ragged |= has_sections;
    let (mut section, mut hours, mut ambiguous, mut duplicates) = (Some(layout), Hours::new(), 0, 0);
    table.read_all(|row| {
        if has_sections && row.raw(0) == b"time" {
            section = Layout::recognise(&row.header.with_names(row.cells)).ok();
            hours.retain(|_, _| section.is_none());
            return Ok(());
        }
        let Some(layout) = &section else { return Ok(()) };
        let time = times.read(row, layout.hour, &format)?;
        let [temperature, precipitation] =
            layout.measures.map(|measure| measure.map_or(Ok(None), |one| one.read(row)));
        let values = [temperature?, precipitation?];
        ambiguous += u64::from(time.change != ClockChange::None);
        let hour = match time.change {
            ClockChange::Skipped => return Ok(()),
            ClockChange::Repeated if hours.contains_key(&time.hour) => time.hour + 1,
            _ => time.hour,
        };
        match hours.insert(hour, values) {
            Some(earlier) if earlier == values => duplicates += 1,
            Some(_) => {
                let problem =
                    "is in an hour that already has other values; send one row for each hour, for one place";
                return Err(row.fault(layout.hour.main, problem));
            }
            None => {}
        }
        Ok(())
    })?;
    table.report.ambiguous_times += ambiguous;
    table.report.duplicates += duplicates;
    Ok(hours)
}
