"""Prints what an HTML report holds, as an HTML parser finds it: page_data.py PAGE"""

import base64
import hashlib
import json
import sys
from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.policy = [], {}, ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append(attributes.get("type", tag))
        if "http-equiv" in attributes:
            self.policy = attributes["content"]

    def handle_data(self, data):
        if self.cdata_elem:
            self.texts[self.tags[-1]] = data


path = Path(sys.argv[1])
assert path.stat().st_size < 5_000_000, path.stat().st_size
page = Page(path.read_text())
for part in ("style", "module"):
    digest = base64.b64encode(hashlib.sha256(page.texts[part].encode()).digest()).decode()
    assert f"'sha256-{digest}'" in page.policy, f"the policy does not allow the {part}"
print("in the body:", *page.tags[page.tags.index("body") + 1 :])

report = json.loads(page.texts["application/json"])
names, (job,) = report["names"], report["jobs"]
print("views:", *(view["rank"] for view in job["views"]))
for heat in job.get("heat", {}).get("maps", []):
    print(f"heat: {heat['title']}:", *(round(row[1] / 1e6) for row in heat["rows"][:4]), "ms")
view = job["views"][0]
print("steps:", *(step["duration"] // 1000 for step in view["steps"][:4]))
for row in view["ranges"][:20]:
    print("range:", ascii(names[row["name"]]), row["count"], row["total"] // 1000)
for track in view["tracks"]:
    print(f"track: {names[track['name']]}:", *(sum(lane[3::4]) for lane in track["lanes"]))
for section, sentence in view["thinned"].items():
    print(f"thinned: {section}: {sentence}")
