// Files of a small made-up town. Two of its stations have names that could be taken for markup or a formula.

export const STATIONS = [
  { id: "A", name: "<b>x</b>", lat: 40.72, lon: -74.04 },
  { id: "B", name: "=1+1", lat: 40.724, lon: -74.036 },
  { id: "C/1 #?", name: "Café Square", lat: 40.716, lon: -74.033 },
  { id: "D", name: "Harbour & Main", lat: 40.727, lon: -74.046 },
  { id: "E", name: "Mill Lane", lat: 40.713, lon: -74.047 },
];

/** Seeded departures for each station and local hour of three weeks from 1 April. */
function* counts(year) {
  let state = year;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  for (let hour = 0; hour < 21 * 24; hour++) {
    const time = new Date(Date.UTC(year, 3, 1, hour)).toISOString().slice(0, 13).replace("T", " ");
    const daytime = 1 + 3 * Math.sin((Math.PI * (hour % 24)) / 24) ** 4;
    for (const [index, station] of STATIONS.entries()) {
      const departures = Math.floor(random() * daytime * (1.2 + 0.1 * (year - 2023) * (5 - index)));
      yield { time, station, departures, to: () => STATIONS[Math.floor(random() * STATIONS.length)] };
    }
  }
}

/** A trip file, and how many trips it holds. */
export function trips(year) {
  const rows = [];
  for (const { time, station, departures, to } of counts(year)) {
    for (let trip = 0; trip < departures; trip++) {
      const ends = [station, to()].flatMap(({ id, name, lat, lon }) => [id, name, lat, lon]);
      rows.push([`${year}-${rows.length}`, `${time}:1${trip}:00`, `${time}:3${trip}:00`, ...ends].join(","));
    }
  }
  const ends = ["start", "end"].map((end) => `${end}_station_id,${end}_station_name,${end}_lat,${end}_lng`);
  return { text: [`ride_id,started_at,ended_at,${ends}`, ...rows].join("\n"), count: rows.length };
}

/** Hourly departures, without arrivals, names or positions. */
export function bareRecords(year) {
  const rows = [...counts(year)].map(({ time, station, departures }) => `${station.id},${time}:00,${departures}`);
  return ["station_id,hour,departures", ...rows].join("\n");
}

/** Three days of polls, ten minutes apart, in which each station drains by day and is refilled at night. */
export function status() {
  const rows = [];
  for (let poll = 0; poll < 3 * 144; poll++) {
    const time = new Date(Date.UTC(2025, 3, 1, 0, 10 * poll)).toISOString().slice(0, 16);
    for (const [index, { id, name, lat, lon }] of STATIONS.entries()) {
      const bikes = Math.max(0, 14 - Math.floor((poll % 144) / (6 + 2 * index))) + (poll % (4 + index) === 0);
      rows.push([id, name, lat, lon, time, bikes, 20 - bikes].join(","));
    }
  }
  return ["station_id,name,lat,lon,time,bikes,docks", ...rows].join("\n");
}
