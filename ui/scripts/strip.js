// Beneath the player: the relevance curve, the coarse window, the moment with its two handles, and word attention.
function curve(values) {
  const made = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const [drawing, area] = [made("svg"), made("polygon")];
  drawing.setAttribute("viewBox", `0 0 ${values.length || 1} 1`);
  drawing.setAttribute("preserveAspectRatio", "none");
  const tops = values.map((value, index) => `${index},${0.96 - 0.86 * value} ${index + 1},${0.96 - 0.86 * value}`);
  area.setAttribute("points", `0,1 ${tops.join(" ")} ${values.length},1`);
  drawing.append(area);
  return drawing;
}

function attention({ attention: { words, times_s: times, weights }, around }) {
  const most = Math.max(...weights.flat());
  const cell = (word, step) => element("i", { style: `${spanStyle(around, times[step], times[step + 1] ?? around.end_s)}; opacity: ${(0.6 * weights[step][word]) / most}` });
  const rows = words.map((word, index) => element("div", {}, ...times.map((_, step) => cell(index, step)), element("span", {}, word)));
  return element("div", { className: "attention", title: "How much L-Net weighed each word" }, ...rows);
}

function makeStrip(card, span, player, moveEdge) {
  const { around } = card;
  const [start, end] = ["start", "end"].map((edge) => element("b", { className: edge, title: `Drag to move the ${edge}` }));
  const [refined, head] = [element("div", { className: "refined" }, start, end), element("div", { className: "head" })];
  const coarse = element("div", { className: "coarse", style: spanStyle(around, ...card.window_s) });
  const strip = element("div", { className: "strip" }, curve(card.relevance), coarse, refined, head);

  function timeAt(event) {
    const { left, width } = strip.getBoundingClientRect();
    return around.start_s + clamp((event.clientX - left) / width, 0, 1) * (around.end_s - around.start_s);
  }
  strip.onpointerdown = (down) => {
    const edge = down.target === start ? "start_s" : down.target === end ? "end_s" : null;
    strip.setPointerCapture(down.pointerId);
    strip.onpointermove = (event) => (edge ? moveEdge(edge, timeAt(event), true) : player.seek(timeAt(event)));
    strip.onpointerup = () => (strip.onpointermove = null);
    if (!edge) strip.onpointermove(down);
  };
  const draw = () => {
    refined.style = spanStyle(around, span.start_s, span.end_s);
    head.style = spanStyle(around, player.video.currentTime, player.video.currentTime);
  };
  player.video.addEventListener("timeupdate", draw);
  const keys = [["curve", "relevance"], ["coarse", "coarse window"], ["refined", "moment"]].map(([kind, name]) => element("span", { className: `key-${kind}` }, name));
  const legend = element("small", { className: "legend" }, element("span", {}, clockFace(around.start_s)), element("span", {}, ...keys), element("span", {}, clockFace(around.end_s)));
  return { draw, parts: [strip, card.attention && attention(card), legend] };
}
