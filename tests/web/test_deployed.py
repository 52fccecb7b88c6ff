"""The page behind a proxy that adds TLS, and with its collection and pictures on an S3 server. All are on loopback."""

import ssl
from contextlib import contextmanager

from distributed import Security
from helpers import encoded, mask_of, photo, png, wait_for, write
from playwright.sync_api import expect
from serving import serving

import shapebeam
from benchmarks.s3 import Relay, local_s3
from shapebeam.generated import generate


@contextmanager
def tls_proxy(port, folder):
    keys, context = Security.temporary(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(write(folder, {"key.pem": keys.tls_ca_file + keys.tls_client_key}) / "key.pem")

    class Proxy(Relay):
        def get_request(self):
            client, address = super().get_request()
            return context.wrap_socket(client, server_side=True), address

    proxy = Proxy(port)
    yield f"https://127.0.0.1:{proxy.server_address[1]}/"
    proxy.shutdown()


def test_searching_and_editing_through_a_proxy_with_everything_on_s3(page, tmp_path):
    with local_s3() as s3:
        for name, data in {
            "vessel/a.jpg": encoded(photo(mask_of(generate(2, 9))), "JPEG"),
            "beast/b.png": png(0),
        }.items():
            s3.put_object(Bucket="bucket", Key=f"in/{name}", Body=data)
        shapebeam.ingest("s3://bucket/in", "s3://bucket/out")
        with (
            serving("s3://bucket/out", "--edit", "--token", "sesame") as (client, _),
            tls_proxy(client.base_url.port, tmp_path) as address,
        ):
            page.goto(f"{address}#/search")
            page.get_by_label("Token").fill("sesame")
            page.keyboard.press("Enter")
            page.locator("[type=file]").set_input_files(write(tmp_path, {"query.png": png(2, 3)}) / "query.png")
            expect(page.locator(".card b")).to_have_text(["vessel", "beast"])
            page.locator(".card a").first.click()
            expect(page.locator(".detail image")).to_be_visible()
            for key in ("l", *"jug", "Enter"):
                page.keyboard.press(key)
            wait_for(lambda: "jug" in shapebeam.status("s3://bucket/out").labels.counts)
