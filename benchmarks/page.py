"""The report of a 100,000-hand run against that of a 1,000-hand one: python benchmarks/page.py"""

import shutil
import tempfile
import time

from playwright.sync_api import sync_playwright

import agentpro

if __name__ == "__main__":
    print("| Game | Hands | Size | Opens in |\n| --- | --- | --- | --- |")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for game, seats in ("blackjack", 1), ("limit-holdem", 4):
            for hands in 1000, 100_000:
                with tempfile.TemporaryDirectory() as folder:
                    run = agentpro.evaluate(
                        game, agent="random", seats=seats, hands=hands, adjust=False, out=folder
                    )
                    file, page = run.folder / "report.html", browser.new_page()
                    start = time.perf_counter()
                    page.goto(file.as_uri())
                    page.wait_for_selector(".plot")
                    took = time.perf_counter() - start
                    print(
                        f"| {game} | {hands:,} | {file.stat().st_size / 1e6:.2f} MB | {took:.2f} s |",
                        flush=True,
                    )
