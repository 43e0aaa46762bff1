"""The report of a 100,000-hand run against that of a 1,000-hand one: python benchmarks/page.py"""

import shutil
import statistics
import tempfile
import time

from playwright.sync_api import sync_playwright

import agentpro

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FEW, MANY = 1000, 100_000


def seconds_to_open(browser, file):
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(file.as_uri())
    page.wait_for_selector(".plot")
    took = time.perf_counter() - start
    page.close()
    return took


def measure(browser, game, seats, hands):
    """The page's megabytes, and the median of five times that it takes to open."""
    with tempfile.TemporaryDirectory() as folder:
        run = agentpro.evaluate(game, agent="random", seats=seats, hands=hands, adjust=False, out=folder)
        file = run.folder / "report.html"
        return file.stat().st_size / 1e6, statistics.median(seconds_to_open(browser, file) for _ in range(5))


if __name__ == "__main__":
    print(f"| Game | {FEW:,} hands | {MANY:,} hands | Time to open, as a ratio |\n| --- | --- | --- | --- |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for game, seats in ("blackjack", 1), ("limit-holdem", 4):
            small, quick = measure(browser, game, seats, FEW)
            large, slow = measure(browser, game, seats, MANY)
            print(f"| {game} | {small:.1f} MB | {large:.1f} MB | {slow / quick:.1f} |", flush=True)
