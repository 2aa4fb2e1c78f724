// Where the hits lie on each camera. What is not filled in was not recorded.
function makeTimeline({ rows, ends, left_out: leftOut }, cards, choose) {
  const lines = rows.flatMap(({ name, whole, recorded, hits }) => [
    element("span", { title: name }, name),
    element("div", { className: "track", title: "Hatched: not recorded" },
      ...recorded.map((span) => element("i", { style: spanStyle(whole, span.start_s, span.end_s) })),
      ...hits.toSorted((a, b) => b[2] - b[1] - (a[2] - a[1])).map(([index, start, end]) => (cards[index].mark = element("b", {
        className: cards[index].weak ? "weak" : "",
        style: spanStyle(whole, start, end),
        title: cards[index].start_time ?? clockFace(start),
        onclick: () => choose(cards[index], true),
      })))),
  ]);
  const axis = ends.length && element("small", { className: "legend" }, ...ends.map((time) => element("span", {}, time)));
  return element("div", { className: "timeline" }, ...lines, element("small", {}, leftOut ? `and ${leftOut} more` : ""), axis);
}
