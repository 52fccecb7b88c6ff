"""A walk through the page in Firefox. Playwright cannot drive Debian's, so this uses Mozilla's own Marionette."""

import json
import shutil
import subprocess

import pytest
from helpers import wait_for, write
from serving import serving

import shapebeam
from benchmarks.s3 import answers, free_port
from shapebeam.generated import generate

pytest.importorskip("telnetlib", reason="marionette-driver needs telnetlib, which Python 3.13 lacks")
from marionette_driver import By, Keys
from marionette_driver.marionette import Marionette

# Firefox calls home. A proxy that is not there keeps it on loopback.
NOWHERE = {"network.proxy.type": 1, "network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
NOWHERE |= {f"network.proxy.{scheme}": "127.0.0.1" for scheme in ("http", "ssl")}
NOWHERE |= {f"network.proxy.{scheme}_port": 9 for scheme in ("http", "ssl")}
NOWHERE |= {"network.dns.forceResolve": "127.0.0.1"}


@pytest.fixture
def firefox(tmp_path):
    if not shutil.which("firefox-esr"):
        pytest.skip("Firefox is not installed")
    settings = NOWHERE | {"marionette.port": (port := free_port())}
    lines = "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items())
    profile = write(tmp_path / "profile", {"user.js": lines})
    command = ["firefox-esr", "--headless", "--marionette", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: answers(port))
            browser = Marionette("127.0.0.1", port=port)
            browser.start_session()
            browser.timeout.implicit = 30
            yield browser
            browser.delete_session()
        finally:
            process.terminate()


def test_drawing_browsing_and_labelling(firefox, site, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def shows(selector, words):
        read = "return document.querySelector(arguments[0])?.textContent ?? ''"
        wait_for(lambda: words in firefox.execute_script(read, [selector]))

    with serving(out := shutil.copytree(site / "out", tmp_path / "out"), "--edit") as (client, _):
        firefox.navigate(f"{client.base_url}#/search")
        pad, mouse = find("#pad"), firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        for i, (x, y) in enumerate(generate(2, 7, 170)[0][::6].tolist()):
            mouse.pointer_move(round(x - 85), round(y - 85), origin=pad)
            if i == 0:
                mouse.pointer_down()
        mouse.pointer_up().perform()
        shows(".card b", "vessel-2")

        find(".card a").click()
        shows(".detail b", "vessel-2")
        find("[name=new-label]").send_keys("jug", Keys.ENTER)
        wait_for(lambda: "jug" in shapebeam.status(out).labels.counts)

        views = {"Morphospace": "placed by outline", "Duplicates": "1 group", "Doubtful": "1 doubtful"}
        for view, words in (views | {"Review": "deserve", "Corrections": "1 edit", "Failures": "1 failure"}).items():
            firefox.find_element(By.LINK_TEXT, view).click()
            shows("#message", words)
