// The player and the cards. Users' text is only ever set as textContent.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function picture(card) {
  const frame = element("div", {}, element("img", { src: card.thumbnail, alt: "" }));
  if (card.box) {
    const [x0, y0, x1, y1] = card.box.map((edge) => 100 * edge);
    frame.append(element("i", { style: `inset: ${y0}% ${100 - x1}% ${100 - y1}% ${x0}%` }));
  }
  return frame;
}

export default function ({ parentElement, data }) {
  const video = element("video", { controls: true, playsInline: true, preload: "metadata" });
  const caption = element("p");
  let current;

  function choose(card, button, play) {
    current = card;
    for (const other of buttons) other.setAttribute("aria-pressed", other === button);
    caption.textContent = [card.title, card.detail, card.text].filter(Boolean).join(" · ");
    video.src = `${card.media}#t=${card.start}`;
    if (play) video.play().catch(() => {});
  }

  // timeupdate comes four times a second, too seldom to stop on the moment's last frame.
  function stopAtEnd() {
    if (video.currentTime >= current.end - 0.02) video.pause();
    else if (!video.paused) requestAnimationFrame(stopAtEnd);
  }
  video.ontimeupdate = () => video.currentTime >= current.end && video.pause();
  video.onplay = () => {
    if (video.currentTime >= current.end - 0.1) video.currentTime = current.start;
    requestAnimationFrame(stopAtEnd);
  };
  video.onerror = () => (caption.textContent = `${current.title} cannot be played now. Is its folder online?`);

  const buttons = data.cards.map((card) => {
    const button = element(
      "button",
      { className: card.weak ? "card weak" : "card", onclick: () => choose(card, button, true) },
      element("div", { className: "still" }, picture(card)),
      element("span", { textContent: card.clock }),
      element("strong", { textContent: card.title, title: card.title }),
      element("span", { textContent: card.detail + (card.weak ? " · weak" : "") }),
      element("span", { textContent: card.text ?? "", title: card.text ?? "" }),
    );
    return button;
  });
  const root = parentElement.querySelector(".results");
  root.replaceChildren(
    element("section", { className: "cards" }, ...buttons),
    element("section", { className: "player" }, video, caption),
  );
  choose(data.cards[0], buttons[0], false);
  return () => video.pause();
}
