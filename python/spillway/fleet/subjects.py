"""The names on the broker. nats-server.conf grants rights by them."""

JOBS = "SPILLWAY_JOBS"
RESULTS = "SPILLWAY_RESULTS"
HELPERS = "helpers"  # the consumer that they all share
HELPER_INBOX = "_INBOX.helper"

MAX_MESSAGE = 8 << 20
JOB_HEADER = "Spillway-Job"
RULES_HEADER = "Spillway-Rules"


def jobs_of(sensor: str) -> str:
    return f"spillway.jobs.{sensor}"


def results_for(sensor: str) -> str:
    return f"spillway.results.{sensor}"


def inbox_of(sensor: str) -> str:
    return f"_INBOX.sensor.{sensor}"
