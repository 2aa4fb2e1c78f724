"""A case as one zip, for someone who does not have momentsearch."""

import io
import json
import zipfile
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from momentsearch.cases.records import Case
from momentsearch.core.errors import MomentSearchError
from momentsearch.core.files import atomically, printable, sha256
from momentsearch.core.spans import clock_face
from momentsearch.core.tabular import write_csv

FORMAT = 1
_COLUMNS = "camera", "start_time", "end_time", "video", "start_s", "end_s", "query", "note", "added_by", "clip_sha256"


def pack(case: Case, clips: list[Path], target: Path) -> None:
    from jinja2 import Template

    for moment, clip in zip(case.moments, clips, strict=True):
        if not clip.is_file() or sha256(clip) != moment.clip_sha256:
            raise MomentSearchError(
                f"The stored clip {moment.clip_name} is gone or changed; restore {clip} from a backup."
            )
    rows = [asdict(m) | {"clip": f"clips/{number:03}_{m.clip_name}"} for number, m in enumerate(case.moments, 1)]
    manifest = asdict(case) | {
        "moments": rows,
        "format": FORMAT,
        "exported": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    write_csv(
        table := io.StringIO(), [("clip", *_COLUMNS), *([row[key] for key in ("clip", *_COLUMNS)] for row in rows)]
    )
    template = Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True)
    report = template.render(manifest, clock_face=clock_face, printable=printable)
    with atomically(target) as scratch, zipfile.ZipFile(scratch, "w") as bundle:
        bundle.writestr("report.html", report.encode(errors="replace"))
        bundle.writestr("moments.csv", table.getvalue().encode("utf-8-sig", "replace"))  # the mark is for Excel
        bundle.writestr("manifest.json", json.dumps(manifest, indent=2))
        for row, clip in zip(rows, clips, strict=True):
            bundle.write(clip, row["clip"])
