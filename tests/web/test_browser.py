"""The pages as a person uses them, in headless Chromium."""

import getpass
import re
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import records, rows
from tests.web.serving import MARKUP, open_round, served
from wvsdb.store import labelling
from wvsdb.store.connection import scalar

expect.set_options(timeout=60_000)
GIVEN = "SELECT source_id, class, period_days, note FROM wvsdb.current_labels ORDER BY label_id"


@contextmanager
def opened(browser, client, path, width=1366):
    """A tab that must log no error, which a breach of the content policy is, and ask no other server."""
    problems = []
    with browser.new_context(viewport={"width": width, "height": 768}, base_url=client.address) as context:
        tab = context.new_page()
        tab.on("console", lambda line: line.type == "error" and problems.append(line.text))
        tab.on("pageerror", problems.append)
        tab.on(
            "request",
            lambda asked: asked.url.startswith((client.address, "data:")) or problems.append(asked.url),
        )
        tab.goto(f"{path}#token={client.site.access.token}")
        yield tab
        assert problems == []


def folded_at(tab):
    return float(tab.locator(".curves").get_attribute("data-period"))


def test_from_a_search_to_a_star_and_its_folds(browser, client, varied):
    query = "SELECT * FROM wvsdb.catalog WHERE class = 'RR' AND period_days > 0.2 AND probability > 0.3 ORDER BY 1"
    stars = records(varied, query)
    with opened(browser, client, "/") as tab:
        tab.select_option("[name=class]", "RR")
        tab.get_by_label("Shortest period").fill("0.2")
        tab.get_by_label("Lowest probability").fill("0.3")
        tab.keyboard.press("Enter")
        expect(tab.locator("#results tbody a")).to_have_text([star["name"] for star in stars])
        expect(tab.locator("#count")).to_contain_text(f"{len(stars)} stars.")
        with tab.expect_download() as download:
            tab.get_by_role("link", name="CSV", exact=True).click()
        assert list(pd.read_csv(download.value.path()).name) == [star["name"] for star in stars]

        # The longest period is the point farthest right.
        spots = tab.get_by_label("Period-amplitude diagram").locator("circle").all()
        max(spots, key=lambda spot: spot.bounding_box()["x"]).click()
        star = max(stars, key=lambda star: star["period_days"])
        expect(tab.locator("h1")).to_have_text(star["name"])
        expect(tab.locator(".chart")).to_have_count(5)
        expect(tab.locator("#why h2")).to_contain_text("RR")
        expect(tab.locator("#similar a").first).to_be_visible()
        tab.get_by_role("link", name="double").click()
        tab.wait_for_url(re.compile("period=."))
        assert folded_at(tab) == 2 * star["period_days"]
        tab.keyboard.type("hh")
        expect(tab.locator(".curves")).to_have_attribute("data-period", repr(star["period_days"] / 2))
        tab.reload()
        assert folded_at(tab) == star["period_days"] / 2


def test_one_click_folds_at_the_rival(browser, client, varied):
    [(source_id, rival_days)] = rows(
        varied, "SELECT source_id, rival_period_days FROM wvsdb.catalog ORDER BY 2 LIMIT 1"
    )
    with opened(browser, client, f"/star/{source_id}") as tab:
        tab.get_by_role("link", name="rival").click()
        expect(tab.locator(".curves")).to_have_attribute("data-period", repr(rival_days))


def test_markup_stays_text_and_pages_fit_a_phone(browser, client, varied):
    marked_id = scalar(varied, "SELECT source_id FROM wvsdb.lookup(%s)", [MARKUP])
    with opened(browser, client, "/label", width=360) as tab:
        for path in ("/models", "/releases", "/star/1", "/", f"/star/{marked_id}"):
            tab.goto(path)
            expect(tab.locator("[data-load]:empty")).to_have_count(0)
            assert tab.locator("img").count() == 0
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
        expect(tab.locator("#labels td").last).to_have_text(MARKUP)


def test_a_round_from_the_keyboard(browser, classified, classified_url):
    stars = records(
        classified, "SELECT * FROM wvsdb.catalog WHERE period_days > 0 ORDER BY source_id DESC LIMIT 5"
    )
    ids = [star["source_id"] for star in stars]
    open_round(classified, ids)
    labelling.add_class(classified, "YSO", "Young star", None, periodic=False)
    with served(classified_url) as client, opened(browser, client, "/releases") as tab:

        def expect_star(place):
            expect(tab.locator("#card h1")).to_have_text(stars[place]["name"])

        with tab.expect_response(f"**/label/{ids[1]}"):  # before any key is pressed
            tab.get_by_role("link", name="Label").click()
        expect_star(0)
        tab.keyboard.type("a")
        expect_star(1)
        tab.keyboard.type("xb")  # with no wait for the new fold
        expect_star(2)
        tab.keyboard.type("s")
        expect_star(3)
        tab.keyboard.type("1")
        expect_star(4)
        tab.reload()
        expect_star(4)
        tab.keyboard.type("u")
        expect_star(3)
        tab.keyboard.type(f"n{MARKUP}\np0.625\n3")
        expect_star(4)
        tab.keyboard.type("h0")  # a class with no period leaves the fold's out
        expect(tab.locator("#finished")).to_be_visible()
        expect(tab.locator("#progress")).to_have_text("5 of 5 done")
    assert rows(classified, GIVEN) == [
        (ids[0], "RRAB", None, None),
        (ids[1], "EB", 2 * stars[1]["period_days"], None),
        (ids[3], "RR", 0.625, MARKUP),
        (ids[4], "YSO", None, None),
    ]
    assert scalar(classified, "SELECT status FROM wvsdb.review_queue WHERE place = 3") == "skipped"


def test_a_star_is_labelled_from_its_page_with_no_round(browser, classified, classified_url):
    [(source_id, period_days)] = rows(
        classified, "SELECT source_id, period_days FROM wvsdb.catalog ORDER BY 2 LIMIT 1"
    )
    with served(classified_url) as client, opened(browser, client, f"/star/{source_id}") as tab:
        tab.keyboard.type("x")
        expect(tab.locator("#with-period")).to_be_checked()
        tab.select_option("[name=code]", "CW")
        tab.get_by_role("button", name="Save").click()
        expect(tab.locator(".verdict")).to_contain_text(f"by {getpass.getuser()}")
        assert rows(classified, GIVEN) == [(source_id, "CW", 2 * period_days, None)]
        assert folded_at(tab) == 2 * period_days
        tab.get_by_role("button", name="Undo").click()
        expect(tab.locator("#labels")).to_contain_text("No catalogue or person")
        assert rows(classified, GIVEN) == []


def test_a_key_pressed_before_the_next_star_shows_labels_nothing(browser, classified, classified_url):
    open_round(classified, [1, 2, 3])
    with served(classified_url) as client, opened(browser, client, "/label") as tab:
        expect(tab.locator(".curves")).to_have_attribute("data-source", "1")
        with classified.transaction():
            classified.execute("LOCK wvsdb.review_skips IN EXCLUSIVE MODE")  # holds up the skip
            tab.keyboard.type("s1")
        expect(tab.locator(".curves")).to_have_attribute("data-source", "2")
        tab.keyboard.type("2")
        expect(tab.locator(".curves")).to_have_attribute("data-source", "3")
    assert rows(classified, GIVEN) == [(2, "EW", None, None)]


def test_only_the_printed_link_lets_a_browser_label(browser, classified, classified_url):
    open_round(classified, [1, 2])
    with served(classified_url) as client, browser.new_page() as tab:
        tab.goto(f"{client.address}/label")
        expect(tab.locator(".curves")).to_have_attribute("data-source", "1")
        tab.keyboard.type("1")
        expect(tab.locator("#message")).to_contain_text("open the link")
        assert rows(classified, GIVEN) == []

        tab.goto(client.site.access.link(client.address))
        expect(tab).to_have_url(f"{client.address}/")  # so an address that is passed on holds no token
        tab.get_by_role("link", name="Label").click()
        expect(tab.locator(".curves")).to_have_attribute("data-source", "1")
        tab.keyboard.type("2")
        expect(tab.locator(".curves")).to_have_attribute("data-source", "2")
    assert rows(classified, GIVEN) == [(1, "EW", None, None)]


def test_a_label_that_is_not_stored_keeps_its_star_on_show(browser, classified, classified_url):
    open_round(classified, [1, 2])
    with browser.new_page() as tab:
        with served(classified_url) as client, tab.expect_response("**/label/2"):
            tab.goto(f"{client.address}/label")
        tab.keyboard.type("1")
        expect(tab.locator("#message")).to_contain_text("does not answer")
        expect(tab.locator(".curves")).to_have_attribute("data-source", "1")


@pytest.mark.parametrize(
    ("source_id", "body", "message"),
    [
        (1, {"class_code": "XYZ"}, "no class 'XYZ'"),
        (1, {"period_days": -1}, "positive"),
        (1, {"class_code": "RR", "note": "x" * 2001}, "2000 characters"),
        (1, {"class_code": "RR", "note": "\0"}, "NUL"),
        (1, {}, "a class or a period"),
        (999_999, {"class_code": "RR"}, "no source 999999"),
    ],
)
def test_a_wrong_label_is_refused(client, source_id, body, message):
    reply = client.post(f"/star/{source_id}/label", json=body)
    assert (reply.status_code, message in reply.text) == (400, True), reply.text
