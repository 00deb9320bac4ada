"""Libraries, clients and servers. The application is imported late, so that science tests start quickly."""

import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest


@pytest.fixture(scope="session")
def postgres():
    from tests.support.services import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    from tests.support.services import Redis

    with Redis() as server:
        yield server


def _settings(data, database_url=None):
    from app.settings import Settings

    return Settings(data=data, database_url=database_url, encoder="none", workers=1)


def _migrate(settings):
    from app.library import Library

    Library.open(settings, create=True).close()


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    _migrate(_settings(folder))
    return folder


@pytest.fixture(scope="session")
def postgres_template(postgres, tmp_path_factory):
    name = postgres.new_database()
    _migrate(_settings(tmp_path_factory.mktemp("template"), postgres.url(name)))
    return name


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Pin a test to one with `@pytest.mark.parametrize("database", ["sqlite"])`."""
    return request.param


@pytest.fixture
def settings(database, request, tmp_path):
    """The settings of an empty library, whose tables exist."""
    data = tmp_path / "library"
    if database == "sqlite":
        shutil.copytree(request.getfixturevalue("sqlite_template"), data)
        return _settings(data)
    data.mkdir()
    postgres = request.getfixturevalue("postgres")
    return _settings(data, postgres.url(postgres.new_database(request.getfixturevalue("postgres_template"))))


@pytest.fixture
def library(settings):
    from app.library import Library

    with closing(Library(settings)) as library:
        yield library


@pytest.fixture
def run_jobs(library):
    """Runs every due job here and now. By default none of them may fail."""
    from sqlalchemy import select, true

    from app.jobs.running import run_next
    from app.jobs.tables import Job, JobState

    def run(*, may_fail=False):
        unfinished = select(Job).where(Job.state != JobState.DONE)
        with library.read() as db:
            ended_before = [job.id for job in db.scalars(unfinished) if not job.is_open]
        while run_next(library, [true()]):
            pass
        with library.read() as db:
            failures = [
                (job.kind, job.message) for job in db.scalars(unfinished) if job.id not in ended_before
            ]
        assert may_fail or not failures

    return run


@pytest.fixture
def client_as(library):
    """`client_as("viewer")` is signed in as a browser is; `client_as(None)` is anonymous."""
    from fastapi.testclient import TestClient

    from app.web.application import create_app
    from tests.support.browser import session_cookie

    app = create_app(library)
    with ExitStack() as clients:

        def client_as(role, username=None):
            origin = "http://localhost"
            client = clients.enter_context(TestClient(app, base_url=origin, headers={"Origin": origin}))
            if role:
                client.cookies.set(*session_cookie(library, role, username), domain="localhost.local")
            return client

        yield client_as


@pytest.fixture
def viewer(client_as):
    return client_as("viewer")


@pytest.fixture
def pathologist(client_as):
    return client_as("pathologist")


@pytest.fixture
def admin(client_as):
    return client_as("admin")


@pytest.fixture
def acinus(tmp_path):
    """Runs the real command in `tmp_path`: `acinus("score", …)`, with `settings=` for a library's."""
    from tests.support.server import ACINUS

    def run(*arguments, settings=None, status=0):
        environment = (settings or _settings(tmp_path / "acinus-data")).environment()
        command = [ACINUS, *map(str, arguments)]
        result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def server(settings, database, request):
    """`acinus serve` with its Celery workers: alone on SQLite, or with PostgreSQL and Redis."""
    from pydantic import SecretStr

    from tests.support.server import Server

    if database == "postgresql":
        settings.broker_url = SecretStr(request.getfixturevalue("redis").url)
    with Server(settings) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from tests.support.browser import acting_after_scripts, chromium

    with chromium() as browser, acting_after_scripts():
        yield browser


@pytest.fixture
def page(browser, server):
    """An anonymous page on `server`. The test fails if its console was not clean."""
    from tests.support.browser import new_page

    page = new_page(browser, server.url)
    yield page
    page.context.close()
    assert not page.faults


@pytest.fixture
def admin_page(page, server, library):
    from tests.support.browser import sign_in_as

    sign_in_as(page, server.url, library)
    return page


@pytest.fixture(scope="session")
def filled_backup(tmp_path_factory):
    from tests.support.filled import write_backup

    write_backup(path := tmp_path_factory.mktemp("filled") / "backup.zip")
    return path


@pytest.fixture
def filled(library, filled_backup):
    """`library`, holding what tests/support/filled.py describes. Ask for it before any client or server."""
    from app.keeping.restore import restore

    restore(library, filled_backup)
    return library
