import json
import shutil
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from support import COMMAND, ROOT, free_port, run_command, unavailable
from support.films import film
from support.serving import serving
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from momentsearch import Archive, MomentSearchError, UsageError


def best(client, query):
    return client.get("/api/search", params={"q": query}).json()["moments"][0]


def stretch(moment):
    return {name: moment[name] for name in ("video_id", "start_s", "end_s")}


def test_every_route_but_health_needs_a_token(team):
    paths = team.admin.get("/api/openapi.json").json()["paths"]
    routes = [
        (method, path.replace("{", "1").replace("}", "")) for path, methods in paths.items() for method in methods
    ]
    routes += [("GET", path) for path in ("/", "/cases", "/api/openapi.json", "/_stcore/health", "/media/a.jpg")]
    with httpx.Client(base_url=team.url, trust_env=False) as stranger:
        for headers in {}, {"Authorization": "Bearer wrong"}:
            assert {
                path for method, path in routes if stranger.request(method, path, headers=headers).status_code != 401
            } == {"/api/health"}
    with pytest.raises(InvalidStatus):
        connect(team.url.replace("http", "ws") + "/_stcore/stream", proxy=None)


def test_a_wider_address_is_refused_until_there_is_a_token(home):
    assert "token create" in run_command(home, "serve", "--host", "0.0.0.0", "--port", free_port(), expect=2).stderr


def test_a_proxy_does_not_pass_for_this_machine(server):
    assert (
        httpx.get(f"{server}/api/status", headers={"X-Forwarded-For": "192.0.2.1"}, trust_env=False).status_code == 401
    )


def test_a_token_is_stored_hashed_and_ends_when_revoked(team):
    token = run_command(team.archive.home, "token", "create", "temp").stdout.strip()
    assert not any(token.encode() in path.read_bytes() for path in team.archive.home.glob("catalog.*"))
    with Archive.connect(team.url, token) as remote:
        assert remote.search("red").moments
        run_command(team.archive.home, "token", "revoke", "temp")
        with pytest.raises(MomentSearchError, match="valid token"):
            remote.search("red")


def test_a_camera_limit_holds_for_search_media_cases_and_counts(team):
    secret = best(team.admin, "purple")
    kept = team.admin.post("/api/case-moments", json=stretch(secret) | {"case": "Office"}).json()
    case_id, video = team.archive.cases.get("Office").id, f"/api/videos/{secret['video_id']}"
    for query in "purple", "brass key", '"brass"':
        assert "office" not in team.guard.get("/api/search", params={"q": query}).text
    assert team.guard.get("/api/search?q=red").json()["coverage"]["searched_s"] == 50
    assert team.guard.get("/api/search?q=red&camera=office").json()["detail"].endswith("the archive has yard.")
    hidden = [
        f"{video}/{part}"
        for part in ("media", "transcript", "thumbnail?time_s=1", "clip?start_s=0&end_s=1", "export?start_s=0&end_s=1")
    ]
    hidden += [f"/api/cases/{case_id}", f"/api/cases/{case_id}/export", f"/api/case-moments/{kept['id']}/clip"]
    assert {(team.viewer.get(path).status_code, team.guard.get(path).status_code) for path in hidden} == {(200, 404)}
    assert team.guard.post("/api/verdicts", json=stretch(secret) | {"query": "a", "right": True}).status_code == 404
    assert (
        team.guard.post("/api/search", json={"like": {"video_id": secret["video_id"], "best_s": 7}}).status_code == 404
    )
    for path in "/api/status", "/api/cases", "/api/metrics":
        assert "office" not in team.guard.get(path).text.lower()
    assert 'momentsearch_videos{state="indexed"} 3.0' in team.guard.get("/api/metrics").text


def test_only_an_admin_starts_runs_and_only_below_the_roots(team):
    (team.root / "more/out").symlink_to(team.root / "videos")
    assert team.viewer.post("/api/runs").status_code == 403
    for folder in team.root, team.root / "more/../videos", team.root / "more/out":
        assert team.admin.post("/api/runs", json={"folder": str(folder)}).status_code == 403
    (team.root / "more/out").unlink()


def test_searches_views_and_exports_are_on_record_for_admins(team):
    found = best(team.viewer, "yellow")
    team.viewer.get(f"/api/videos/{found['video_id']}/media")
    team.viewer.get(f"/api/videos/{found['video_id']}/export?start_s=0&end_s=1")
    assert [line["action"] for line in team.admin.get("/api/audit?who=viewer&limit=3").json()] == [
        "export",
        "view",
        "search",
    ]
    assert team.viewer.get("/api/audit").status_code == 403


def test_limits_are_refused_at_once(team):
    for path in f"search?q={'a' * 1001}", "search?q=a&limit=10001", "videos/1/export?start_s=0&end_s=50000":
        assert team.viewer.get(f"/api/{path}").status_code in (400, 422)
    assert team.viewer.post("/api/search", content=iter([b" " * (1 << 20)] * 31)).status_code == 413


def test_a_connected_archive_searches_as_an_open_one(team, tmp_path):
    from PIL import Image

    Image.new("RGB", (40, 40), (30, 50, 220)).save(example := tmp_path / "blue.png")
    red = team.archive.search("red").moments[0]
    with Archive.connect(team.url, team.tokens["viewer"]) as remote:
        for query, options in (
            ("red", {"since": "2026-03-09 08:00:05", "reranker": "lnet"}),
            ("", {"image": example}),
            ("", {"like": red}),
            ("grey", {"every": True, "zone": (0, 0, 1, 1)}),
        ):
            assert remote.search(query, **options) == team.archive.search(query, **options)
        with pytest.raises(UsageError, match="no camera"):
            remote.search("red", camera="roof")
        frame = remote.search("red", limit=2).to_pandas()
    assert (len(frame), frame.start_time[0].second, frame.camera[0]) == (2, 6, "yard")


def test_the_command_asks_the_running_server(team):
    found = json.loads(
        run_command(team.archive.home, "search", "--like", "yard/2026-03-09_08-02-00.mp4@1", "--json").stdout
    )
    assert found["moments"][0]["start_time"].startswith("2026-03-09T08:02")
    assert team.admin.get("/api/audit?limit=1").json()[0]["who"] == "owner"


def test_sixteen_clients_see_no_error_during_a_run(home, videos):
    film(videos / "first.mp4", ("red", 3))
    run_command(home, "index", videos)
    for number in range(12):
        film(videos / f"{number}.mp4", ("blue", 3 + number))

    def keep_searching(_):
        with Archive.connect(url) as remote:
            while not (found := remote.search("blue").moments)[1:]:
                time.sleep(0.1)
            return found[0].weak

    with serving(home) as url, ThreadPoolExecutor(16) as pool:
        outcomes = pool.map(keep_searching, range(16), timeout=120)
        assert httpx.post(f"{url}/api/runs", trust_env=False).status_code == 202
        assert list(outcomes) == [False] * 16


def test_schemathesis_finds_no_fault(home, videos, tmp_path):
    film(videos / "yard/2026-03-09_08-00-00.mp4", ("red", 2))
    run_command(home, "index", videos)
    token = run_command(home, "token", "create", "fuzz", "--admin").stdout.strip()
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(home) as url:
        command = [Path(COMMAND).with_name("schemathesis"), "run", f"{url}/api/openapi.json", "--checks", checks]
        command += ["--header", f"Authorization: Bearer {token}"]
        options = (
            "--max-examples",
            "15",
            "--seed",
            "0",
            "--phases",
            "coverage,fuzzing,stateful",
            "--suppress-health-check",
            "all",
        )
        done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-4000:]


def test_the_documented_nginx_serves_the_page_over_tls(team, tmp_path, browser):
    if not (nginx := shutil.which("nginx", path="/usr/sbin:/usr/bin:/usr/local/bin")):
        unavailable("nginx")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", "key.pem", "-out", "cert.pem"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    site, port = (ROOT / "deploy/nginx.conf").read_text(), free_port()
    for old, new in (
        ("443", f"127.0.0.1:{port}"),
        ("/etc/ssl/momentsearch", tmp_path),
        ("http://127.0.0.1:8501", team.url),
    ):
        site = site.replace(old, str(new))
    scratch = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
    )
    with subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as proxy:
        try:
            trust, code = ssl.create_default_context(cafile=tmp_path / "cert.pem"), None
            for _ in range(50):
                with suppress(httpx.TransportError):
                    code = httpx.get(f"https://127.0.0.1:{port}/api/status", verify=trust, trust_env=False).status_code
                    break
                time.sleep(0.1)
            assert code == 401
            with browser.new_context(ignore_https_errors=True) as context:
                (page := context.new_page()).goto(f"https://127.0.0.1:{port}/?q=red")
                page.get_by_label("Token").fill(team.tokens["viewer"])
                page.keyboard.press("Enter")
                assert "yard" in page.locator(".card").first.inner_text()
                assert [(c["secure"], c["httpOnly"]) for c in context.cookies() if "momentsearch" in c["name"]] == [
                    (True, True)
                ]
        finally:
            proxy.terminate()


def test_a_limited_token_cannot_read_or_change_the_notes_of_others(team):
    case_id = team.admin.post("/api/cases", json={"name": "Notes", "notes": "about the office"}).json()["id"]
    adding = stretch(best(team.guard, "yellow")) | {"case": "Notes"}
    assert team.guard.post("/api/case-moments", json=adding).status_code == 400
    kept = team.admin.post("/api/case-moments", json=adding).json()
    assert team.guard.get(f"/api/cases/{case_id}").json()["notes"] == ""
    for path in f"/api/cases/{case_id}", f"/api/case-moments/{kept['id']}":
        assert team.guard.patch(path, json={"note": ""}).status_code == 403
    team.admin.delete(f"/api/cases/{case_id}")
    assert team.guard.get("/api/search?q=red&video=a%00").status_code == 400
