"""The report page, driven in headless Chromium. These tests share one browser and a few runs."""
