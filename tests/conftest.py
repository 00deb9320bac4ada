"""Fixtures for all tests. Those that use `library` run on SQLite and on PostgreSQL."""

import os

from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],  # it goes by the clock, so a busy machine fails it
)
hypothesis_settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("ACINUS_")]:
    del os.environ[name]  # a developer's own library must never be the one under test

pytest_plugins = ["tests.support.fixtures"]
