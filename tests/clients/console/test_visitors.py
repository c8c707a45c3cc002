"""Who may use the console: logins, ACLs, and pages of other sites."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from confluent_kafka.admin import AclBinding, AdminClient
from playwright.sync_api import expect

from harness.broker import broker_under_test
from harness.node import with_acls
from harness.probe import Probe
from harness.records import Record
from harness.rest import request
from harness.waiting import TIMEOUT_SECONDS

pytestmark = [pytest.mark.suite(name="console"), pytest.mark.own_feature]

ALICE = {"username": "alice", "password": "a"}


@pytest.fixture
def guarded(processes):
    with with_acls(broker_under_test(), processes) as (node, _):
        yield node


def allow_alice(node, operation, topic):
    acl = AclBinding("topic", topic, "literal", "User:alice", "*", operation, "allow")
    admin = AdminClient({"bootstrap.servers": node.address})
    admin.create_acls([acl])[acl].result(TIMEOUT_SECONDS)


def test_a_visitor_logs_in_and_may_do_only_what_their_acls_allow(visit, guarded):
    probe = Probe(guarded.address)
    for topic in ("orders", "cards", "payroll"):
        probe.create_topic(topic)
        probe.produce(topic, [Record(f"a line of {topic}")])
    probe.commit("auditors", "payroll", {0: 0})
    allow_alice(guarded, "read", "orders")
    allow_alice(guarded, "describe", "cards")

    assert request(f"{guarded.http_url}/api/groups").status == 401
    stranger = visit(guarded, http_credentials=ALICE | {"password": "b"})
    assert stranger.open().status == 401
    expect(stranger.main).to_contain_text("You are not logged in")
    console = visit(guarded, http_credentials=ALICE)
    console.open("topics")
    expect(console.page.get_by_role("banner")).to_contain_text("alice")
    console.expect_rows("Topics", ["Topic", "Records"], [("cards", "1"), ("orders", "1")])
    console.press("Create topic")
    console.enter({"Name": "mine"})
    console.press("Create")
    expect(console.dialog.get_by_role("alert")).to_contain_text("ACL")

    console.open("topics", "orders")
    console.expect_rows("Records", ["Value"], [("a line of orders",)])
    console.press("Produce a record")
    console.press("Produce")
    expect(console.dialog.get_by_role("alert")).to_contain_text("ACL")

    for place in (("topics", "cards"), ("topics", "payroll"), ("groups", "auditors")):
        console.open(*place)
        expect(console.main.get_by_role("alert")).to_contain_text(place[1])
        expect(console.main.get_by_role("alert")).to_contain_text("You do not have access")
    download = "api/record/bytes?topic=cards&partition=0&offset=0&part=value"
    assert console.page.request.get(f"{guarded.http_url}/{download}").status == 403
    console.open()
    expect(console.region("Bytes in")).to_contain_text("Describe permission")
    assert len(probe.read("orders")) == 1
    assert "mine" not in probe.metadata().topics


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


@pytest.fixture
def other_site(browser):
    """A tab on another origin."""
    with ThreadingHTTPServer(("127.0.0.1", 0), BlankPage) as server, browser.new_page() as page:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        yield page
        server.shutdown()


def test_another_site_can_neither_write_nor_read(other_site, node, probe, topic):
    url, body = f"{node.http_url}/api/topics", json.dumps({"name": topic})
    attempt = "([url, how]) => fetch(url, how).then((answer) => answer.status, () => 'blocked')"
    as_json = {"method": "POST", "body": body, "headers": {"Content-Type": "application/json"}}
    submit = """url => {
        const form = Object.assign(document.createElement("form"), { action: url, method: "post" });
        document.body.appendChild(form).submit();
    }"""

    assert other_site.evaluate(attempt, [f"{node.http_url}/api/groups", {}]) == "blocked"
    assert other_site.evaluate(attempt, [url, as_json]) == "blocked"
    other_site.evaluate(attempt, [url, as_json | {"mode": "no-cors"}])
    with other_site.expect_response(url) as answer:
        other_site.evaluate(submit, url)

    assert answer.value.status == 403
    assert topic not in probe.metadata().topics
    assert request(url, "POST", {"name": topic}).status == 200


def test_a_rebound_name_reaches_nothing(other_site, node):
    rebound = node.http_url.replace("127.0.0.1", "rebound.example")

    for path in ("/", "/api/groups"):
        assert other_site.goto(rebound + path).status == 403


def test_the_browser_is_told_to_make_no_markup_from_strings(visit, node):
    console = visit(node)
    assert "frame-ancestors 'none'" in console.open("queues").headers["content-security-policy"]

    attempt = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )

    assert console.page.evaluate(attempt) == "TypeError"
    console.mishaps.clear()
