import ipaddress
from pathlib import Path

import numpy as np
from support import configure
from support.cluster import ENVIRONMENT, cluster, kill
from support.films import COLOURS, film

from momentsearch import Archive


def features(home):
    return {path.relative_to(home): dict(np.load(path)) for path in home.glob("features/*/*/*/*.npz")}


def test_a_cluster_that_loses_a_node_gives_what_a_local_run_does(archive, videos, tmp_path, tiny_model, monkeypatch):
    for number, colour in enumerate(list(COLOURS)[:4]):
        film(videos / f"{colour}.mp4", ("grey", 700 * number + 5), (colour, 10), ("grey", 2500), rate=1)
    (videos / "bad.mp4").write_text("no video")
    local = archive.index(videos)
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)

    def lose_a_node(progress):
        if progress.footage_s >= 1200 and not addresses:
            addresses.update(nodes.listening())
            kill(nodes.nodes[1])

    with cluster(2) as nodes, Archive.open(configure(tmp_path / "far", encoder={"model": tiny_model})) as far:
        addresses = set()
        report = far.index(videos, ray=nodes.address, on_progress=lose_a_node)
        assert (report.added, report.failures) == (4, local.failures)
        for colour in list(COLOURS)[:4]:
            found = [
                [(Path(m.video).name, m.start_s, m.end_s, m.score) for m in one.search(colour).moments[:1]]
                for one in (archive, far)
            ]
            assert found[0] == found[1]
    np.testing.assert_equal(features(far.home), features(archive.home))
    assert addresses
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses), addresses
