"""Remakes docs/report.png, the first screen of the demo's report, and times the rendering.

python benchmarks/screenshot.py [DEMO_FOLDER]
"""

import io
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import privreg
from privreg.report.files import write_reports
from privreg.signing.trust import load_trust
from privreg.steps.verify import open_verdict

PICTURE = Path(__file__).parent.parent / "docs" / "report.png"


@contextmanager
def chromium(program):
    """Playwright's own flags already turn off Chromium's background networking."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


def main(scratch):
    demo = Path(sys.argv[1]) if sys.argv[1:] else scratch / "demo"
    if not demo.exists():
        privreg.demo(out=demo)
    verdict, _ = open_verdict(demo / "input_noise", load_trust(demo / "trust.yaml"))
    for which in ("first", "second"):
        start = time.process_time()
        write_reports(verdict, scratch)
        print(f"{which} rendering: {(time.process_time() - start) * 1000:.0f} ms of CPU")
    print(f"report.html: {(scratch / 'report.html').stat().st_size / 1000:.0f} kB")
    with chromium(shutil.which("chromium") or sys.exit("chromium is not on PATH")) as browser:
        page = browser.new_page(viewport={"width": 1040, "height": 900}, device_scale_factor=1.5)
        page.goto((scratch / "report.html").as_uri())
        facts = page.locator(".facts").bounding_box()
        shot = page.screenshot(clip={"x": 0, "y": 0, "width": 1040, "height": facts["y"] + facts["height"] + 20})
    Image.open(io.BytesIO(shot)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
