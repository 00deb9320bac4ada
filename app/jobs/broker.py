"""Waking workers through Celery. A lost or doubled message does no harm: it names no job."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

from app.jobs.tables import Queue
from app.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

WORK_TASK = "acinus.work"
UNREACHABLE = "Redis cannot be reached, or refuses the password. Jobs wait in the database meanwhile."
_sender = ThreadPoolExecutor(1, thread_name_prefix="wake")
log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> "Celery":
    """With no broker set, each worker has one in its own memory, fed from the job table."""
    return _celery_app(settings.broker_url.get_secret_value() if settings.broker_url else "memory://")


@cache
def _celery_app(url: str) -> "Celery":
    from celery import Celery

    app = Celery("acinus", broker=url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"polling_interval": 0.02}
        if url.startswith("memory")
        else {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0},
    )
    return app


def wake(settings: Settings, queue: Queue) -> None:
    from kombu.exceptions import OperationalError

    try:
        celery_app(settings).send_task(WORK_TASK, queue=queue.value, expires=60)
    except OperationalError:
        log.warning(UNREACHABLE)


def wake_soon(settings: Settings, queue: Queue) -> None:
    """Wake a worker without keeping the caller waiting for a broker that may be down."""
    if settings.broker_url:
        _sender.submit(wake, settings, queue)


def is_reachable(settings: Settings) -> bool:
    if not settings.broker_url:
        return True
    from kombu.exceptions import OperationalError

    try:
        with celery_app(settings).connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
