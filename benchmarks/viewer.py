"""How soon a loaded room of a million points appears in headless Chromium, and a typed situation moves the observer.

python benchmarks/viewer.py MESH_WITH_INSTANCES
"""

import io
import shutil
import statistics
import sys
import time

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import situ3d
from situ3d.viewer import view

pipe, scene = situ3d.pipeline(), situ3d.load_scene(sys.argv[1])
cloud = situ3d.Scan(*situ3d.load_scan(sys.argv[1]).sample(1_000_000))
flags = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=[*flags.split(), "--enable-unsafe-swiftshader"]
    )
    page, start = browser.new_page(viewport={"width": 1100, "height": 700}), time.perf_counter()
    with view(scene, scan=cloud, model=pipe, port=0) as viewer:
        page.goto(viewer.url)
        field = page.locator("form", has_text="Situation").locator("input")
        field.wait_for()
        while (
            np.std(Image.open(io.BytesIO(page.screenshot(clip={"x": 300, "y": 300, "width": 100, "height": 100})))) < 10
        ):
            pass
        print(f"The room appears after {time.perf_counter() - start:.1f} s")
        times = []
        for text in (
            "I am sitting on the sofa.",
            "I am on the bed.",
            "I face the fridge.",
            "I am at the desk.",
            "I sit on the toilet.",
        ):
            expected = str(pipe.locate(scene, text))
            field.fill(text), page.wait_for_timeout(2500)
            start = time.perf_counter()
            field.press("Enter")
            page.wait_for_function(
                "text => document.querySelector('#pose')?.innerText.includes(text)", arg=expected, polling=10
            )
            times.append(time.perf_counter() - start)
        print(f"A situation moves the observer after {statistics.median(times):.2f} s")
