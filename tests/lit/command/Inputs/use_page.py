"""Uses the HTML reports in the current folder as a reader would: use_page.py CHROMIUM"""

import re
import sys
from contextlib import contextmanager
from pathlib import Path

from page_traces import HOSTILE
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)
DRAWN = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
COLOURS = """(canvas) => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


@contextmanager
def opened(browser, name, **settings):
    """Fails if the page complains, asks for anything, or leaves a chart blank."""
    page = browser.new_page(offline=True, **settings)
    page.set_default_timeout(60_000)
    address, faults = Path(f"{name}.html").resolve().as_uri(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url == address or faults.append(request.url))
    page.goto(address)
    assert not faults, faults
    yield page
    page.evaluate(DRAWN)
    assert not faults, faults
    assert all(canvas.evaluate(COLOURS) > 3 for canvas in page.locator("canvas").all())
    page.close()


def sections(page):
    return " ".join(section.get_attribute("id") for section in page.locator("section").all())


def press(page, section, keys):
    """Returns the line below the chart."""
    for key in keys.split():
        page.locator(f"#{section} canvas").first.press(key)
    return page.locator(f"#{section} .readout").first.text_content()


def click_chart(page, section, x, y):
    page.evaluate(DRAWN)
    page.locator(f"#{section} canvas").click(position={"x": x, "y": y})
    return page.locator(f"#{section} .readout").text_content()


def zoom(page, section):
    return float(page.locator(f"#{section} canvas").get_attribute("data-zoom"))


def names_stay_text(page):
    assert set(HOSTILE) <= set(page.locator("#ranges td:first-child").all_text_contents())
    expect(page.locator("#kernels td").first).to_have_text(HOSTILE[0])
    expect(page.locator("h1")).to_contain_text(HOSTILE[0])
    expect(page.locator("#notes")).to_contain_text(HOSTILE[2])
    expect(page.locator("main b, main img, main script")).to_have_count(0)


def tables_sort_and_filter(page):
    first = page.locator("#ranges td").first
    expect(first).to_have_text("gemm")
    page.locator("#ranges").get_by_label("Sort by Calls").click()
    expect(first).to_have_text("tiny")
    page.keyboard.press("Enter")
    expect(first).to_have_text(re.compile("only in"))
    expect(page.locator("#ranges [aria-sort=ascending]")).to_have_text("Calls")
    page.locator("#ranges").get_by_label("Filter").fill("FORW")
    expect(page.locator("#ranges td:first-child")).to_have_text(["forward"])


def flame_graph_zooms(page):
    assert press(page, "flame", "ArrowDown " * 4) == "18.0 ms in 4 calls · 91.0% · gemm"
    press(page, "flame", "Enter")
    assert zoom(page, "flame") == 1.10
    press(page, "flame", "+")
    assert zoom(page, "flame") == 2.20
    page.locator("#flame").get_by_label("Reset the zoom").click()
    assert zoom(page, "flame") == 1
    assert click_chart(page, "flame", 100, 92).endswith("gemm")
    assert zoom(page, "flame") == 1.10
    page.get_by_label("Width").select_option("GPU time launched")
    assert press(page, "flame", "ArrowDown") == "2.00 ms · 100.0% · all threads"


def timeline_follows_the_step(page):
    def second_range():
        return press(
            page, "timeline", "ArrowDown ArrowDown ArrowDown " + "ArrowLeft " * 6 + "ArrowRight"
        )

    assert second_range() == "400 µs from 9.01 ms · only in 2"
    page.get_by_label("Step", exact=True).select_option(index=3)
    assert second_range() == "400 µs from 3.01 ms · only in 3"
    assert click_chart(page, "steps", 100, 90).startswith("ProfilerStep#0 · 3.45 ms")
    assert second_range().endswith("only in 0")
    press(page, "steps", "ArrowRight")
    assert second_range().endswith("only in 1")
    assert press(page, "timeline", "ArrowUp ArrowUp") == f"500 µs from 3.01 ms · {HOSTILE[0]}"

    before = click_chart(page, "timeline", 500, 132)
    assert before.endswith("gemm") and zoom(page, "timeline") == 1.17, before
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.locator("#timeline canvas")).not_to_have_attribute("data-zoom", "1.17")
    assert zoom(page, "timeline") > 2


def use(browser):
    with opened(browser, "rich") as page:
        assert sections(page) == "findings steps timeline flame ranges kernels memory notes"
        names_stay_text(page)
        tables_sort_and_filter(page)
        flame_graph_zooms(page)
        timeline_follows_the_step(page)
        assert press(page, "memory", "ArrowRight " * 3).startswith("2.00 MiB allocated")

    narrow = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with opened(browser, "rich", **narrow) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 23)")

    with opened(browser, "bare") as page:
        assert sections(page) == "timeline flame ranges"

    with opened(browser, "straggler") as page:
        expect(page.locator("#findings")).to_contain_text(re.compile("rank 2", re.I))
        assert press(page, "ranks", "ArrowDown " * 3) == "rank 2 · ProfilerStep#0 · 11.0 ms"
        expect(page.locator("#ranges td").first).to_have_text("backward")
        page.get_by_label("Rank", exact=True).select_option("Rank 0")
        expect(page.locator("main > header p")).to_contain_text("rank 0 · node0")

    with opened(browser, "ranks") as page:
        assert click_chart(page, "ranks", 150, 22 + 2 * 200 + 1).startswith("rank 200 ·")
        expect(page.locator("#notes")).to_contain_text("details of 2 ranks")

    with opened(browser, "million") as page:
        expect(page.locator("#timeline .thinned")).to_contain_text("are joined")
        page.get_by_label("Step", exact=True).select_option("Whole recording")
        assert "\u00d7 short slices" in press(page, "timeline", "ArrowDown ArrowDown")


with sync_playwright() as playwright:
    use(playwright.chromium.launch(executable_path=sys.argv[1]))
