"""What the tests do to a page, and what they ask of it."""

import re

from playwright.sync_api import expect

SLIPS = (
    r"undefined|NaN|\bnull\b|\[object|-0\.0+(?!\d)|\s1 (?:lesson|hand|call|reflection|chip|bet)s\b|TOO WIDE"
)


def open_tab(page, name):
    page.locator("nav").get_by_role("link", name=name).click()
    expect(page.locator("nav [aria-current]")).to_have_text(name)


def choose_run(page, number):
    page.get_by_label("Run", exact=True).select_option(index=number)


def section(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def fact(within, name):
    """The value beside a label."""
    return within.locator(f'dt:text-is("{name}") + dd')


def faces(within):
    """The names of the cards that lie face up."""
    return within.locator(".card.face").evaluate_all("cards => cards.map(c => c.ariaLabel || c.textContent)")


def tour(page):
    """Draw every view of every run, with all unfolded, and check the text for slips. Returns that text."""
    text = page.evaluate(
        """() => data.runs.flatMap(({ listing }) => VIEWS.map((view) => {
            adjust({ run: listing.id, view: view.name });
            document.querySelectorAll("details").forEach((details) => (details.open = true));
            const tooWide = document.documentElement.scrollWidth > innerWidth;
            return document.body.innerText + (tooWide ? `TOO WIDE: ${view.name}` : "");
        })).join("\\n")"""
    )
    slip = re.search(SLIPS, text)
    assert not slip, text[max(0, slip.start() - 80) : slip.end() + 80]
    return text
