"""Chromium, signed in."""

import os
import shutil
from contextlib import contextmanager

import httpx2
import pytest
from playwright.sync_api import Locator, Page, expect, sync_playwright

from app.accounts import sign_in, tokens, users
from app.accounts.roles import Role
from app.accounts.tables import Purpose

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_MS = 90_000


@contextmanager
def chromium():
    executable = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "Chromium is not installed. `make test` installs it, or set CHROMIUM to its path."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@contextmanager
def acting_after_scripts():
    """Make every click, key and chosen file wait until its page's scripts have run.

    A page shows before they have, and Playwright acts at once: on a loaded machine, too soon to be heard.
    Nor may an action overtake a form that is being sent, whose answer would replace the page.
    """

    def on_element(act):
        def patient(locator, *arguments, **options):
            locator.page.locator("form[aria-busy]").first.wait_for(state="detached")
            locator.wait_for(state="attached")
            locator.page.wait_for_load_state("domcontentloaded")
            return act(locator, *arguments, **options)

        return patient

    def on_page(get):
        return property(lambda page: page.wait_for_load_state("domcontentloaded") or get(page))

    with pytest.MonkeyPatch.context() as patch:
        for name in ("click", "fill", "press", "check", "uncheck", "select_option", "set_input_files"):
            patch.setattr(Locator, name, on_element(getattr(Locator, name)))
        for name in ("keyboard", "mouse"):
            patch.setattr(Page, name, on_page(getattr(Page, name).fget))
        yield


def new_page(browser, url, *, width=1366, height=768):
    """A page whose `faults` gathers script and console errors, but for refused requests."""
    page = browser.new_page(base_url=url, viewport={"width": width, "height": height})
    page.context.set_default_timeout(PATIENCE_MS)  # which `page.request` keeps to as well
    page.faults = []

    def note(message):
        if message.type == "error" and not any(
            f"{word} 4" in message.text for word in ("status of", "Error Code")
        ):
            page.faults.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    return page


def account(db, role, username=None):
    username = username or role
    return users.named(db, username) or users.create(db, username, role=Role(role), by=None)


def session_cookie(library, role, username=None):
    with library.write() as db:
        return sign_in.cookie_name(library.settings), tokens.issue(
            db, Purpose.SESSION, account(db, role, username)
        )


def sign_in_as(page, url, library, role="admin", username=None):
    name, value = session_cookie(library, role, username)
    page.context.add_cookies([{"name": name, "value": value, "url": url}])


def api_client(url, library, role="pathologist", username=None):
    """A client of a running server, with an API token."""
    with library.write() as db:
        token = tokens.issue(db, Purpose.API, account(db, role, username))
    return httpx2.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE_MS / 1000
    )
