import json

import httpx
import pytest

from momentsearch import Archive


@pytest.fixture
def client(server):
    with httpx.Client(base_url=server, trust_env=False, timeout=60) as opened:
        yield opened


def test_search_gives_what_python_does(client, indexed_home):
    with Archive.open(indexed_home) as archive:
        wanted = json.loads(json.dumps(archive.search("red", limit=2, camera="yard").to_dict()))
    assert client.get("/api/search?q=red&limit=2&camera=yard").json()["moments"] == wanted["moments"]


def test_media_comes_in_ranges(client):
    best = client.get("/api/search?q=red").json()["moments"][0]
    reply = client.get(f"/api/videos/{best['video_id']}/media", headers={"Range": "bytes=4-7"})
    assert (reply.status_code, reply.content) == (206, b"ftyp")


@pytest.mark.parametrize(("path", "code"), [("search?q=%20", 400), ("videos/99999999999999999999/media", 404)])
def test_bad_requests_are_explained(client, path, code):
    reply = client.get(f"/api/{path}")
    assert (reply.status_code, reply.json()["detail"][-1]) == (code, ".")


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}])
@pytest.mark.parametrize("path", ["/", "/api/status"])
def test_other_sites_are_refused(client, path, headers):
    assert (client.get(path).status_code, client.get(path, headers=headers).status_code) == (200, 403)
