// The chosen moment: its player, its edges, and what can be done with it.
function transcript(card, player) {
  const lines = card.transcript.map((line) =>
    element("button", { onclick: () => player.playFrom(line.start_s + 0.001), disabled: !card.plays_as_it_is && (line.start_s < card.around.start_s || line.start_s >= card.around.end_s) },
      element("time", {}, clockFace(line.start_s)), line.text));
  const list = element("div", { className: "transcript" }, ...lines);
  let current;
  const follow = () => {
    const index = card.transcript.findLastIndex((line) => line.start_s <= player.video.currentTime + 0.05);
    if (lines[index] === current) return;
    current?.removeAttribute("aria-current");
    current = lines[index];
    current?.setAttribute("aria-current", true);
    list.scrollTop = (current?.offsetTop ?? 0) - 24;
  };
  for (const name of ["timeupdate", "loadedmetadata"]) player.video.addEventListener(name, follow);
  return lines.length && list;
}

function makeReview(card, bench, signal) {
  const span = (card.span ??= { start_s: card.start_s, end_s: card.end_s });
  const status = element("p", { className: "status", role: "status" });
  const say = (text, failed) => Object.assign(status, { textContent: text, className: failed ? "status failed" : "status" });
  const player = makePlayer(card, span, signal, (text) => say(text, true));
  const strip = makeStrip(card, span, player, moveEdge);
  const edges = Object.fromEntries(["start_s", "end_s"].map((edge) =>
    [edge, element("input", { type: "number", step: 0.1, onchange: (event) => moveEdge(edge, event.target.valueAsNumber, true) })]));

  function moveEdge(edge, time, showIt) {
    const [low, high] = edge === "start_s" ? [card.around.start_s, span.end_s - 0.1] : [span.start_s + 0.1, card.around.end_s];
    if (Number.isFinite(time)) span[edge] = Math.round(clamp(time, low, high) * 100) / 100;
    if (showIt) player.video.pause();
    if (showIt) player.seek(span[edge] + (edge === "start_s" ? 0.001 : -0.03));
    draw();
  }

  function draw() {
    for (const edge in edges) edges[edge].value = span[edge];
    right.ariaPressed = card.verdict === "right";
    wrong.ariaPressed = card.verdict === "wrong";
    strip.draw();
  }

  const attempt = (doing, act) => async () => {
    say(doing);
    try {
      say(await act());
    } catch (error) {
      say(error.message, true);
    }
  };

  const judge = (verdict) => attempt("", async () => {
    const before = card.judged ?? card;
    const moved = before.start_s !== span.start_s || before.end_s !== span.end_s;
    const now = card.verdict === verdict && !(moved && verdict === "right") ? null : verdict;
    const judged = now === "right" ? { ...span } : { start_s: card.start_s, end_s: card.end_s };
    const body = { query: bench.query, video_id: card.video_id, start_s: before.start_s, end_s: before.end_s, right: now && now === "right" };
    await ask("verdicts", { body: { ...body, true_start_s: judged.start_s, true_end_s: judged.end_s } });
    Object.assign(card, { verdict: now, judged });
    bench.redraw(card);
    draw();
    return now ? `Marked ${now}.` : "Verdict withdrawn.";
  });

  const keep = attempt("Storing the clip…", async () => {
    if (!caseName.value.trim()) {
      caseName.focus();
      throw new Error("Name the case first. A new name makes a new case.");
    }
    const name = (bench.lastCase = caseName.value.trim());
    await ask("case-moments", { body: { case: name, video_id: card.video_id, ...span, note: note.value, query: bench.query } });
    bench.cases.add(name);
    card.kept = true;
    bench.redraw(card);
    return `Added to ${name}.`;
  });

  const save = attempt("Cutting the clip…", async () => {
    const reply = await ask(`videos/${card.video_id}/export?${new URLSearchParams(span)}`);
    const name = decodeURIComponent(reply.headers.get("Content-Disposition").match(/(?:''|")([^"]+)/)[1]);
    const link = element("a", { href: URL.createObjectURL(await reply.blob()), download: name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    return [`Saved ${name}.`, ...JSON.parse(reply.headers.get("Momentsearch-Notes"))].join(" ");
  });

  const actions = {
    r: () => player.playFrom(span.start_s + 0.001),
    " ": () => (player.video.paused ? player.video.play() : player.video.pause()),
    "[": () => moveEdge("start_s", player.video.currentTime),
    "]": () => moveEdge("end_s", player.video.currentTime),
    ...(bench.judgeable && { y: judge("right"), n: judge("wrong") }),
    ...(bench.like && card.has_picture && { m: () => bench.like(card) }),
    c: keep,
    e: save,
  };
  const button = (label, key) => element("button", { className: "action", onclick: actions[key], disabled: !actions[key], ariaKeyShortcuts: key, ariaLabel: label }, label, element("kbd", {}, key));
  const [right, wrong] = [button("Right", "y"), button("Wrong", "n")];
  const onkeydown = (event) => event.key === "Enter" && (event.target.blur(), keep());
  const caseName = element("input", { placeholder: "Case", ariaLabel: "Case", value: bench.lastCase ?? "", maxLength: 200, onkeydown });
  const note = element("input", { placeholder: "Note", ariaLabel: "Note", maxLength: 2000, value: card.note ?? "", oninput: () => (card.note = note.value), onkeydown });
  caseName.setAttribute("list", "cases");
  const row = (...parts) => element("div", { className: "row" }, ...parts);
  const parts = [
    element("p", { className: "title" }, element("strong", {}, card.camera), ` ${[card.start_time?.slice(0, 19).replace("T", " "), card.name].filter(Boolean).join(" · ")}`),
    Object.assign(player.video, { className: card.has_picture ? "" : "sound" }),
    ...strip.parts,
    row(button("Replay", "r"), element("label", {}, "Start", edges.start_s), element("label", {}, "End", edges.end_s), right, wrong, button("More like this", "m")),
    row(caseName, note, button("Add to case", "c"), button("Export clip", "e")),
    element("datalist", { id: "cases" }, ...[...bench.cases].map((value) => element("option", { value }))),
    status,
    transcript(card, player),
    element("small", {}, "↑ ↓ or j k: previous and next result · space: play on · [ and ]: start and end here"),
  ];
  draw();
  return { parts: parts.filter(Boolean), actions };
}
