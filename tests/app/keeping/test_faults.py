from functools import partial

import pytest

from tests.support.faults import import_under_faults, kill_a_worker, restart


@pytest.fixture
def settings(settings):
    settings.lease_seconds = 4
    return settings


def test_import_loses_and_doubles_nothing_when_processes_are_killed(
    database, library, server, request, tmp_path
):
    faults = [("worker", partial(kill_a_worker, server)), ("everything", partial(restart, server))]
    if database == "postgresql":
        faults += [(name, partial(restart, request.getfixturevalue(name))) for name in ("redis", "postgres")]
    outcome = import_under_faults(library, server.url, tmp_path, faults[::-1], images=16)
    assert outcome.faults
    assert outcome.readings
    assert len(outcome.uploads) == 16
    assert not any(outcome.harm.values()), outcome.harm
