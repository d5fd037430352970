"""The page of `agentbake report`, in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from projects import tool

MARKUP = (
    '</p></script><script>window.ran = 1</script><img src="x" onerror="window.ran = 1">'
    "<b>bold</b> &amp; <!-- \"'"
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def view(browser, project):
    """Opens the project's report. The page must fetch nothing, and log nothing."""
    events = []

    def open_page(**options):
        project.agentbake("report")
        page = browser.new_page(**options)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        address = (project.root / "agentbake-report.html").as_uri()
        page.on("request", lambda it: it.url == address or events.append(it.url))
        page.goto(address)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert events == []


@pytest.fixture
def shop(project):
    project.skill("refund", "Gives a customer their money back.")
    project.plugin("acme")
    project.skill("forecast", "Predicts next month's orders. 预测订单", plugin="acme")
    project.skill("legacy", plugin="acme")
    project.listing("db", [tool("query", "Finds orders."), tool("drop", "Removes a table.")])
    project.pin()
    project.server("web", {"url": "https://crm.example/mcp", "headers": {"X-Key": "${CRM_KEY}"}})
    project.write("agentbake.toml", '[plugins.acme]\nexclude-skills = ["legacy"]\n')


def names(page):
    return page.locator(".name:visible").all_text_contents()


def test_markup_stays_text_wherever_it_comes_from(project, view):
    project.skill("odd", MARKUP + "\u202e")
    schema = {"type": "object", "properties": {MARKUP: {"description": MARKUP}}}
    project.listing("db", [tool(MARKUP, MARKUP, inputSchema=schema)])
    project.pin()
    project.write(
        "mcp/more.json", {"mcpServers": {'"><b>x': {"command": MARKUP, "args": [MARKUP]}}}
    )
    manifest = {"name": "acme", "version": "<b>1", "description": MARKUP}
    project.write("plugins/acme/.claude-plugin/plugin.json", manifest)
    project.write('plugins/acme/skills/<b>"/SKILL.md', "no frontmatter")

    page = view()

    for kind, text in (("skill", MARKUP + r"\u{202e}"), ("tool", MARKUP)):
        assert page.locator(f"[data-kind={kind}] p").text_content() == text
    assert page.locator(".card > header p").last.text_content() == MARKUP
    assert page.locator("#reach code").first.text_content().endswith(MARKUP)
    assert '<b>"' in page.locator("#skipped").text_content()
    assert page.locator("img, b:not(.figures b, #cost b)").count() == 0
    assert (page.locator("script").count(), page.evaluate("window.ran")) == (1, None)
    page.get_by_role("searchbox").fill("<b>bold")
    assert "odd" in names(page)


def test_search_narrows_the_page(shop, view):
    page = view()
    everything = names(page)
    assert everything == ["db", "db_drop", "db_query", "web", "refund", "forecast"]

    page.keyboard.press("/")
    page.keyboard.type("ORDERS")
    assert names(page) == ["db", "db_query", "forecast"]
    expect(page.get_by_role("status")).to_have_text("2 matches")
    for query, found in {
        "orders acme": ["forecast"],
        "订单": ["forecast"],
        "crm_key": ["web"],
        "legacy": [],
    }.items():
        page.get_by_role("searchbox").fill(query)
        assert names(page) == found
    expect(page.locator("#skipped")).to_contain_text("exclude-skills", use_inner_text=True)

    page.get_by_role("searchbox").fill("(no such thing")
    expect(page.locator("#nothing")).to_be_visible()
    page.keyboard.press("Escape")
    assert names(page) == everything


def test_the_graph_traces_a_node_and_leads_to_it(shop, view):
    page = view()
    host = page.locator("#graph a.host")
    host.hover()
    traced = page.locator("#graph a.traced title").all_text_contents()
    assert traced == ["project", "web", "crm.example"]

    host.click()
    expect(page.locator(":target")).to_contain_text("crm.example")
    expect(page.locator(":target")).to_be_in_viewport()
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert [link for link in links if page.locator(link).count() != 1] == []


def test_it_reads_on_a_phone_and_without_its_script(shop, view):
    page = view(viewport={"width": 380, "height": 700}, java_script_enabled=False)
    assert len(names(page)) == 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_any_one_of_a_thousand_skills_is_found(project, view):
    for number in range(1000):
        plugin = f"pack-{number // 25}"
        project.plugin(plugin)
        project.skill(
            f"skill-{number}", f"Handles ticket{number}x. " + "More. " * 40, plugin=plugin
        )

    page = view()

    assert len(names(page)) == 1000
    assert page.locator("#graph a").count() == 81
    expect(page.locator("#cost")).to_contain_text("the model searches with list_skills")
    page.get_by_role("searchbox").fill("ticket873x")
    assert names(page) == ["skill-873"]
    expect(page.locator(".name:visible")).to_be_in_viewport()
