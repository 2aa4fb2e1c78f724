// The cards, and which of them is under review.
function withMatchedWords(text, query) {
  const stem = (word) => word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().slice(0, 5);
  const wanted = new Set((query.match(/[\p{L}\p{N}]{4,}/gu) ?? []).map(stem));
  const parts = text.split(/([\p{L}\p{N}]+)/u);
  const first = Math.max(parts.findIndex((part) => wanted.has(stem(part))) - 8, 0);
  return [first && "… ", ...parts.slice(first).map((part) => (wanted.has(stem(part)) ? element("mark", {}, part) : part))];
}

function cardParts(card, query) {
  const still = card.has_picture
    ? element("div", {}, element("img", { src: `api/videos/${card.video_id}/thumbnail?time_s=${card.best_s}`, alt: "", loading: "lazy" }), card.box && element("i", { className: "box", style: boxStyle(card.box) }))
    : element("span", {}, "Sound only");
  const confidence = card.score < 0 ? "linked" : `${Math.round(100 * card.score)}%`;
  return [
    element("div", { className: "still" }, still, element("em", { className: "score" }, confidence), element("em", { className: "length" }, `${(card.end_s - card.start_s).toFixed(1)} s`), (card.badge = element("em", { className: "badge" }))),
    element("span", {}, element("strong", {}, card.camera), ` ${card.start_time?.slice(0, 19).replace("T", " ") ?? clockFace(card.start_s)}`),
    element("small", { title: card.name }, card.name),
    card.text && element("q", { title: card.text }, ...withMatchedWords(card.text, query)),
    card.text && element("small", {}, card.sources.join(" + ")),
  ];
}

function build(root, data, tell) {
  const cards = [...data.cards.filter((card) => !card.weak), ...data.cards.filter((card) => card.weak)];
  for (const card of root.bench?.query === data.query ? cards : []) {
    const { span, note, kept } = root.bench.cards.find((old) => old.place === card.place) ?? {};
    Object.assign(card, { span, note, kept });
  }
  const pane = element("section", { className: "review" });
  let current, review, playing;
  const bench = {
    cards,
    query: data.query,
    judgeable: data.judgeable,
    cases: new Set([...(root.bench?.cases ?? []), ...data.cases]),
    lastCase: root.bench?.lastCase,
    like: !data.no_examples && ((card) => tell("like", `${card.video_id}_${card.best_s}_${card.box ?? ""}`)),
    redraw(card) {
      card.badge.textContent = [card.verdict, card.kept && "in a case"].filter(Boolean).join(" · ");
      card.badge.dataset.verdict = card.verdict ?? "";
    },
    choose,
    stop: () => playing?.abort(),
    onKey(event) {
      const target = event.composedPath()[0];
      // From the query, the arrows lead down into the results.
      const leavesQuery = event.key === "ArrowDown" && target.ariaLabel === "Describe a moment";
      const typing = /^(INPUT|TEXTAREA|SELECT)$/.test(target.tagName) && !leavesQuery;
      if (typing || event.ctrlKey || event.metaKey || event.altKey || (event.key === " " && target.tagName === "VIDEO")) return;
      const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
      if (!step && !review.actions[event.key]) return;
      event.preventDefault();
      if (!step) return event.repeat || review.actions[event.key]();
      choose(cards[clamp(cards.indexOf(current) + (leavesQuery ? 0 : step), 0, cards.length - 1)], true);
      current.button.focus();
    },
  };

  function choose(card, byUser) {
    if (card !== current || playing.signal.aborted) {
      playing?.abort();
      playing = new AbortController();
      for (const other of cards) for (const part of [other.button, other.mark]) part?.setAttribute("aria-pressed", other === card);
      review = makeReview((current = card), bench, playing.signal);
      pane.replaceChildren(...review.parts);
    }
    if (!byUser) return;
    review.actions.r();
    tell("chosen", card.place);
  }
  bench.resume = () => choose(current, false);

  function grid(some) {
    for (const card of some) {
      card.button = element("button", { className: card.weak ? "card weak" : "card", onclick: () => choose(card, true) }, ...cardParts(card, data.query));
      bench.redraw(card);
    }
    return some.length && element("div", { className: "cards" }, ...some.map((card) => card.button));
  }
  const weak = cards.filter((card) => card.weak);
  const list = element("section", {},
    makeTimeline(data.timeline, data.cards, choose),
    grid(cards.filter((card) => !card.weak)),
    weak.length && element("h4", {}, "No confident match", element("small", {}, " These are only the nearest moments.")),
    grid(weak),
    data.more && element("button", { className: "action more", onclick: () => tell("more", true) }, "More results"));
  root.replaceChildren(element("div", { className: "bench" }, list, pane));
  choose(cards.find((card) => card.place === data.at) ?? cards[0], false);
  return bench;
}

export default function ({ parentElement, data, setTriggerValue }) {
  // Streamlit calls this at every redraw. What is playing is left alone unless the results are others.
  const root = parentElement.querySelector("main");
  root.tell = setTriggerValue;
  if (root.shown !== data.id) {
    root.bench?.stop();
    root.bench = build(root, data, (...message) => root.tell(...message));
    root.shown = data.id;
  }
  root.bench.resume();
  root.onKey ??= (event) => root.isConnected && root.bench.onKey(event);
  document.addEventListener("keydown", root.onKey);
  return () => setTimeout(() => {
    if (root.isConnected) return;
    root.bench.stop();
    document.removeEventListener("keydown", root.onKey);
  });
}
