import csv
import json

import pytest
from support import free_port, run_command
from support.films import film


def test_index_search_and_status_keep_the_contract(home, videos, database_url):
    film(videos / "yard/a.mp4", ("grey", 4), ("red", 4))
    (videos / "bad.mp4").write_text("no video")
    database = {"MOMENTSEARCH_DATABASE_URL": database_url}
    report = json.loads(run_command(home, "index", videos, "--json", expect=3, **database).stdout)
    assert report.items() >= dict(added=1, changed=0, moved=0, unchanged=0, missing=0, failed=1, footage_s=8).items()
    result = json.loads(run_command(home, "search", "red", "--json", "--camera", "yard", **database).stdout)
    wanted = dict(video=str(videos / "yard/a.mp4"), camera="yard", start_s=4, end_s=8, weak=False, sources=["picture"])
    assert result["moments"][0].items() >= (wanted | {"start_time": None, "box": None, "text": None}).items()
    assert (result["query"], result["reranker"], result["coverage"]["searched_s"]) == ("red", "acrn", 8)
    status = json.loads(run_command(home, "status", "--json", **database).stdout)
    assert [(video["state"], video["duration_s"]) for video in status["videos"]] == [("failed", None), ("indexed", 8)]
    assert status["catalog"].startswith("postgresql" if database_url else "SQLite")


def test_a_file_of_queries_gives_one_result_a_line(indexed_home, tmp_path):
    (queries := tmp_path / "q.jsonl").write_text('{"query": "red", "id": 1}\r\n\r\n{"query": "=green"}', "utf-8-sig")
    arguments = "search", "--queries", queries, "--limit", 1, "--reranker", "none"
    lines = run_command(indexed_home, *arguments, "--json").stdout.splitlines()
    assert [json.loads(line)["moments"][0]["camera"] for line in lines] == ["yard", "gate"]
    rows = csv.DictReader(run_command(indexed_home, *arguments, "--csv").stdout.splitlines())
    assert [row["query"] for row in rows] == ["red", "'=green"]


@pytest.mark.parametrize("arguments", [["search", ""], ["search"], ["index", "/no/such/folder"], ["index"]])
def test_wrong_usage_is_one_sentence(home, arguments):
    done = run_command(home, *arguments, expect=2)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_an_unreachable_database_fails(home):
    url = f"postgresql://127.0.0.1:{free_port()}/videos"
    assert run_command(home, "status", expect=1, MOMENTSEARCH_DATABASE_URL=url).stderr.count("\n") == 1
