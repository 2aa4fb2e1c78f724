"""The archive: its folders, runs, failures and coverage."""

from datetime import date, timedelta
from pathlib import Path

import streamlit as st

from momentsearch import Archive, MomentSearchError, Status
from momentsearch.core.spans import duration
from momentsearch.server import running_service
from momentsearch.ui.pieces import notice, raw_table, table, text

_DAYS, _MOST_PROBLEMS = 21, 500


def show(archive: Archive) -> None:
    status = archive.status(videos=False)
    if not status.counts:
        notice("The archive is empty. Add a folder of recordings below; each folder inside it becomes a camera.")
    for problem in status.problems[:10]:
        notice(problem, "warning")
    _summary(status)
    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Runs", anchor=False)
        _runs(archive, status)
    with right:
        st.subheader("Folders", anchor=False)
        _folders(archive, status)
    _problems(status)
    _coverage(archive)


def _summary(status: Status) -> None:
    figures = {"Footage": duration(status.footage_s), "Videos indexed": status.counts.get("indexed", 0)}
    figures |= {
        state.capitalize(): status.counts.get(state, 0) for state in ("pending", "failed", "offline", "missing")
    }
    for column, (label, value) in zip(st.columns(len(figures)), figures.items(), strict=True):
        column.metric(label, str(value), border=True)
    weights = f", with {status.reranker_weights}" if status.reranker_weights else ""
    notice(f"Reranker: {status.reranker}{weights} · Encoder: {status.encoder}, {status.encoder_runtime}", "quiet")


def _runs(archive: Archive, status: Status) -> None:
    runner = running_service().runner
    state = runner.state(archive)

    @st.fragment(run_every=1 if state.running else None)
    def watch() -> None:
        if (now := runner.state(archive)).running != state.running:
            st.rerun()
        if now.running:
            step = now.progress
            st.progress(step.fraction if step else 0.0)
            notice(
                f"Reading {step.stage}: {step.files_done} of {step.files}, {Path(step.current).name}"
                if step
                else "A run is under way.",
                "quiet",
            )

    watch()
    if state.error:
        notice(state.error, "error")
    if (run := status.last_run) and not state.running:
        counts = [
            f"{count} {name}"
            for name in ("added", "changed", "moved", "missing", "failed")
            if (count := (run.report or {}).get(name))
        ]
        kind = {"done": "info", "partial": "warning"}.get(run.outcome, "error")
        notice(f"Last run: {run.started[:16].replace('T', ' ')}, {run.outcome}. {run.error or ', '.join(counts)}", kind)
    last = (
        f"{status.last_night.started[:16].replace('T', ' ')}, {status.last_night.outcome}"
        if status.last_night
        else "none yet"
    )
    notice(f"Last night: {last} · Next night: {(status.next_night or 'turned off')[:16].replace('T', ' ')}", "quiet")
    if archive.caller.admin and status.counts:
        with st.container(horizontal=True):
            start = st.button("Start a run", type="primary", disabled=state.running)
            if (
                retry := st.button("Retry failed files", disabled=state.running or not status.counts.get("failed"))
            ) or start:
                runner.start(archive, retry=retry)
                st.rerun()
            outage = any("--accept-missing" in problem for problem in status.problems)
            if outage and st.button("They were deleted on purpose", disabled=state.running):
                runner.start(archive, accept_missing=True)
                st.rerun()


def _folders(archive: Archive, status: Status) -> None:
    for folder in status.folders:
        notice(
            f"{folder.path} is offline. {folder.offline}" if folder.offline else folder.path,
            "warning" if folder.offline else "quiet",
        )
    if not archive.caller.admin or archive.caller.cameras:
        return
    if not (roots := archive.settings.serve.roots):
        return notice(
            f'To add folders here, put roots = ["/mnt/recordings"] under [serve] in {archive.home / "config.toml"}, '
            "and restart. Or run: momentsearch index FOLDER"
        )
    with st.form("folder", border=False):
        left, right = st.columns([2, 1])
        given = left.text_input("Folder", placeholder=roots[0], max_chars=4096)
        zone = right.text_input("Time zone of its names", placeholder="this machine's", max_chars=100)
        if st.form_submit_button("Add and index"):
            try:
                running_service().runner.start(archive, given or roots[0], zone.strip() or None)
            except MomentSearchError as error:
                return notice(str(error), "error")
            st.rerun()


def _problems(status: Status) -> None:
    rows: list[tuple[str, str, str]] = [
        (video.state, video.path, video.error) for video in status.videos if video.error and video.state != "offline"
    ]
    rows += [(source, v.path, words.error) for v in status.videos for source, words in v.words.items() if words.error]
    if rows:
        st.subheader(f"Problems ({len(rows)})", anchor=False)
        table(["State", "Video", "Cause"], rows[:_MOST_PROBLEMS])


def _coverage(archive: Archive) -> None:
    if not (hours := {own.camera: own.hours_by_day() for own in archive.recordings() if own.spans}):
        return
    st.subheader("Hours indexed, by camera and day", anchor=False)
    last = st.date_input("Up to", max(date.fromisoformat(day) for own in hours.values() for day in own), width=160)
    days = [last - timedelta(back) for back in reversed(range(_DAYS))]

    def cell(count: float | None) -> str:
        if not count:
            return "<td>·</td>"
        shown = f"{count:.1f}" if count >= 0.05 else "&lt;0.1"
        return f'<td style="background: rgb(47 125 240 / {0.12 + count / 50:.2f})">{shown}</td>'

    rows = (
        f"<td>{text(name)}</td>" + "".join(cell(own.get(day.isoformat())) for day in days)
        for name, own in hours.items()
    )
    raw_table(["Camera", *(f"{day:%d %b}" for day in days)], rows, "days")
