"""The lab's page, in Chromium."""

import os
import shutil

import jax.numpy as jnp
import numpy as np
import pytest
from faulty_programs import PROGRAMS
from selenium import webdriver
from selenium.webdriver.common.by import By

import hlojit

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert chromium and driver, "these tests need chromium and chromedriver on the PATH"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in [*FLAGS.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # It does not start as root otherwise.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


def show(browser, found, tmp_path):
    (tmp_path / "page.html").write_text(found.html)
    browser.get((tmp_path / "page.html").as_uri())
    assert browser.get_log("browser") == []


def cells(row):
    return [cell.text for cell in row.find_elements(By.TAG_NAME, "td")]


@pytest.mark.parametrize("width", [1200, 500])
def test_the_advice_leads_to_the_line_and_its_share(browser, width, tmp_path):
    program = PROGRAMS["one_pass_variance"]
    found = hlojit.diagnose(program.faulty, *program.arguments)
    browser.set_window_size(width, 800)
    show(browser, found, tmp_path)
    browser.find_element(By.CSS_SELECTOR, "ol a").click()
    row = browser.find_element(By.CSS_SELECTOR, "tr:target")
    first = found.lines[0]
    share, number, code = cells(row)
    assert (share, number) == (f"✓ {first['share']:.0%}", str(first["line"]))
    assert code == first["text"] + first["cause"]
    assert cells(row.find_element(By.XPATH, "preceding-sibling::tr[1]"))[0] == ""
    bar = row.find_element(By.CLASS_NAME, "share").value_of_css_property("background-size")
    assert float(bar.split("%")[0]) == pytest.approx(100 * first["share"], abs=0.1)
    fits = "return document.documentElement.scrollWidth <= window.innerWidth"
    assert browser.execute_script(fits)

    table = browser.find_element(By.CSS_SELECTOR, "details table")
    assert not table.is_displayed()
    browser.find_element(By.TAG_NAME, "summary").click()
    assert table.is_displayed()


def test_source_stays_text(browser, tmp_path):
    def f(x):
        return jnp.log(x)  # </pre></td><img src=x onerror="document.title=1"> &amp; $table

    show(browser, hlojit.diagnose(f, np.float32(-1)), tmp_path)
    assert browser.title == "Precision of f" and not browser.find_elements(By.TAG_NAME, "img")
    for place in ["ol pre", "ul pre", ".advised .code"]:
        assert '=1"> &amp; $table' in browser.find_element(By.CSS_SELECTOR, place).text
