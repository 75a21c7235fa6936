"""Names that must stay text, and reading a page as a browser would."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

from doxa.codec import pack
from doxa.framework.documents import StoredResult, result_document

NAMES = ["<script>alert(1)</script>", "=1+1", "$x^$", "../x"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)

    def figures(self):
        sources = [value for name, value in self.attributes if name == "src"]
        return [base64.b64decode(s.removeprefix("data:image/svg+xml;base64,")) for s in sources]


def svg_texts(svg):
    root = ElementTree.fromstring(svg)
    assert not root.findall(".//{*}script")
    return ["".join(text.itertext()) for text in root.findall(".//{*}text")]


def as_stored(result):
    packed = pack(result_document(result))
    return StoredResult(lambda start, stop: packed[start:stop])
