import json
import shutil
import socket
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy.spatial.transform import Rotation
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
            page = browser.new_page(viewport={"width": 1000, "height": 760})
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


def pixel(page, viewer, point):
    """Where a point of the room is on the page."""
    (client,) = viewer.server.get_clients().values()
    camera, canvas = client.camera, page.locator("canvas").first.bounding_box()
    x, y, z = Rotation.from_quat(camera.wxyz, scalar_first=True).inv().apply(np.subtract(point, camera.position))
    focal = canvas["height"] / 2 / np.tan(camera.fov / 2)
    return canvas["x"] + canvas["width"] / 2 + focal * x / z, canvas["y"] + canvas["height"] / 2 + focal * y / z


def test_click_drag_and_look_through_the_observers_eyes(open_page, pipe, room):
    pose = pipe.locate(room, text := "I am next to a plant or a lamp.")
    with view(room, model=pipe, port=0) as viewer, open_page(viewer) as page:
        submit(page, "Situation", text)
        page.get_by_role("button", name="2nd").click()
        expect(page.locator("#pose")).to_contain_text(str(pose.runners_up[0]))
        page.get_by_role("button", name="Best").click()
        expect(page.locator("#pose")).to_contain_text(str(pose))
        page.mouse.click(
            *pixel(page, viewer, next(item.center for item in room.objects if item.label == "coffee table"))
        )
        expect(page.locator("#object")).to_contain_text("coffee table (object")
        page.mouse.move(*pixel(page, viewer, np.add(pose.position, np.multiply(pose.forward, 0.8))), steps=3)
        page.wait_for_timeout(700)  # The page needs a frame to see what is under the pointer.
        page.mouse.down()
        page.mouse.move(*pixel(page, viewer, np.add(pose.position, np.multiply(pose.forward, -0.2))), steps=3)
        page.wait_for_timeout(700)
        page.mouse.up()
        expect(page.locator("#pose")).not_to_contain_text("confidence")
        page.get_by_role("checkbox").click()
        page.get_by_role("button", name="Describe the view").click()
        expect(page.locator("#answer")).to_contain_text(".")
        (client,) = viewer.server.get_clients().values()
        moved = np.add(pose.position, np.multiply(pose.forward, -1)) + np.array([0, 0, 1.4])
        assert client.camera.position == pytest.approx(moved, abs=0.1) and not page.locator("#error").count()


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
