import json
import shutil
import socket
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import situ3d
from situ3d.eval import evaluate
from situ3d.viewer import view

QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<b id=bold>lamp</b> {1+1}"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def open_page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--enable-unsafe-swiftshader"])

        def open_one(viewer):
            page = browser.new_page(viewport={"width": 800, "height": 760})
            page.route(lambda url: not url.startswith(viewer.url), lambda route: pytest.fail(route.request.url))
            page.goto(viewer.url)
            return page

        yield open_one


def submit(page, label, text):
    field = page.locator("form", has_text=label).locator("input")
    field.fill(text)
    field.press("Enter")


def test_locate_ask_turn_and_correct_a_name(open_page, pipe, room):
    situation, question = "I'm sitting on the sofa, facing the TV.", "Which way is the desk?"
    pose = pipe.locate(room, situation)
    turned = replace(pose, yaw=pose.yaw + 3.14159265)
    before, after = pipe.ask(room, question, situation=situation).text, pipe.ask(room, question, pose=turned).text
    assert before != after
    with view(room, model=pipe, port=0) as viewer, open_page(viewer) as page:
        submit(page, "Question", " ")
        expect(page.locator("#error")).to_contain_text("the question is empty")
        submit(page, "Situation", situation)
        expect(page.locator("#pose")).to_contain_text(str(pose))
        submit(page, "Question", question)
        expect(page.locator("#answer")).to_contain_text(f"Answer: {before}")
        page.get_by_role("button", name="Around").click()
        expect(page.locator("#pose")).to_contain_text(f"heading {round(turned.yaw_degrees)} degrees")
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator("#answer")).to_contain_text(f"Answer: {after}")

        submit(page, "Description", "the lamp")
        expect(page.locator("#object")).to_contain_text("lamp (object")
        submit(page, "Rename", MARKUP)
        expect(page.locator("#object")).to_contain_text(MARKUP)
        with page.expect_download() as download:
            page.get_by_role("button", name="Save the layout").click()
        saved = situ3d.Scene.from_layout(json.loads(download.value.path().read_text()))
        assert MARKUP in saved.boxes.labels and "lamp" in room.boxes.labels and not page.locator("#bold").count()
        with open_page(viewer) as other:
            expect(other.locator("#object")).to_contain_text("Or click an object")
            assert not other.locator("#pose").count()


def test_a_data_set_and_an_evaluation_are_stepped_through(open_page, built, pipe, data, tmp_path):
    options = {"scenes": data / "layouts/detected", "limit": 3, "wrong_room": False, "model": pipe, "out": tmp_path}
    evaluate("sqa3d-localization", data=data / "sqa3d", **options)
    for folder, note, text in ((built, "#view", "Detailed"), (tmp_path, "#example", "Off by")):
        with view(folder, port=0) as viewer, open_page(viewer) as page:
            expect(page.locator(note)).to_contain_text(text)
            page.get_by_role("button", name="Next").click()
            expect(page.locator(note)).to_contain_text("(2 of")


def test_only_its_own_pages_may_connect_and_a_port_in_use_is_named(pipe, cli):
    with view(model=pipe, port=0) as viewer:
        assert viewer.url.startswith("http://127.0.0.1:")
        with pytest.raises(InvalidStatus, match="403"):
            connect(viewer.url.replace("http", "ws"), origin="http://example.invalid", proxy=None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = cli("view", "--port", taken.getsockname()[1])
    assert code == 2 and "is in use" in err


def test_a_scene_and_its_results_draw_themselves_in_a_notebook(pipe, room):
    shown = [
        room,
        pipe.locate(room, "I am at the desk."),
        pipe.ask(room, "Is there a bed?"),
        pipe.find(room, "the lamp")[0],
    ]
    pictures = {one._repr_png_() for one in shown}
    assert len(pictures) == 4 and all(picture.startswith(b"\x89PNG") for picture in pictures)
