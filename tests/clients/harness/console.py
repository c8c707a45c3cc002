"""The web console in a browser's tab. Its parts are found by their roles and labels."""

from urllib.parse import quote

from harness.rest import request
from harness.waiting import wait_until_equal


class Console:
    """`mishaps` are uncaught errors, breaches of the content policy and requests to elsewhere."""

    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.mishaps = []
        page.on("pageerror", lambda error: self.mishaps.append(str(error)))
        page.on("console", self._note_message)
        page.on("request", self._note_request)

    @property
    def main(self):
        return self.page.get_by_role("main")

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def open(self, *path, query=""):
        address = "/".join(quote(part, safe="") for part in path)
        return self.page.goto(f"{self.url}/#/{address}{query and '?'}{query}")

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).last.click()

    def follow(self, link):
        self.main.get_by_role("link", name=link, exact=True).first.click()

    def enter(self, values):
        """Fills in the inputs with these labels, or chooses the option with that text."""
        for label, value in values.items():
            field = self.page.get_by_label(label, exact=True).and_(self.page.locator(INPUTS))
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(label=value)
            else:
                field.fill(value)

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def rows(self, table, *columns):
        """For each row that is drawn, the texts under these headers."""
        found = self.page.locator(f"table[aria-label='{table}']").evaluate_all(CELLS)
        return [tuple(row[column] for column in columns) for rows in found for row in rows]

    def expect_rows(self, table, columns, expected):
        wait_until_equal(lambda: self.rows(table, *columns), expected)

    def _note_message(self, message):
        # The browser logs every refusal, also those that the page explains.
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.mishaps.append(message.text)

    def _note_request(self, sent):
        if not sent.url.startswith(f"{self.url}/"):
            self.mishaps.append(f"a request for {sent.url}")


INPUTS = "input, select, textarea"

CELLS = """tables => tables.map((table) => {
    const headers = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
    const texts = (row) => [...row.cells].map((cell, at) => [headers[at], cell.textContent]);
    return [...table.tBodies[0].rows].map((row) => Object.fromEntries(texts(row)));
})"""


def register(node, subject, schema, kind="AVRO"):
    """Returns what goes before a payload of that schema: a zero and its id."""
    url = f"{node.registry_url}/subjects/{quote(subject, safe='')}/versions"
    answer = request(url, "POST", {"schema": schema, "schemaType": kind})
    assert answer.status == 200, answer.text
    return b"\0" + answer.json()["id"].to_bytes(4)
