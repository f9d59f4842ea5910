"""Imports, adapts and forecasts through the generated Python client."""

import sys
import time
from pathlib import Path

from dockcast_client import AuthenticatedClient, models
from dockcast_client.api.data import upload_trips
from dockcast_client.api.forecasts import list_forecasts
from dockcast_client.api.jobs import get_job, start_adaptation
from dockcast_client.api.systems import put_system
from dockcast_client.types import File

SYSTEM = "python"

url, key, trips = sys.argv[1:]
client = AuthenticatedClient(url, key, raise_on_unexpected_status=True, httpx_args={"trust_env": False})

system = put_system.sync(SYSTEM, client=client, body=models.SystemSettings(timezone="America/New_York"))
assert isinstance(system, models.System), system

early = list_forecasts.sync(SYSTEM, client=client)
assert isinstance(early, models.Problem) and early.status == 409, early

with Path(trips).open("rb") as file:
    imported = upload_trips.sync(SYSTEM, client=client, body=File(file), label="trips.csv")
assert isinstance(imported, models.Import) and imported.report.departures == 14 * 24 * 3, imported

job = start_adaptation.sync(SYSTEM, client=client, body=models.AdaptationRequest(seed=1))
while isinstance(job, models.Job) and job.state in (models.JobState.QUEUED, models.JobState.RUNNING):
    time.sleep(0.1)
    job = get_job.sync(job.id, client=client)
assert isinstance(job, models.Job) and isinstance(job.result, models.AdaptationResult), job

page = list_forecasts.sync(SYSTEM, client=client, hours=6)
assert isinstance(page, models.ForecastPage) and (page.model, len(page.items)) == (job.result.model, 3), page
for station in page.items:
    assert len(station.hours) == 6 and all(abs(hour.departures.mean - 1) < 0.5 for hour in station.hours)
print("The Python client imported, adapted and forecast.")
