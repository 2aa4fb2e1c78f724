// Draws a zone on a camera's picture.
export default function ({ parentElement, data, setTriggerValue }) {
  const box = element("i", { className: "box", hidden: !data.zone, style: data.zone && boxStyle(data.zone.split(",")) });
  const frame = element("div", { className: "zone" }, element("img", { src: data.picture, alt: "The camera's picture", draggable: false }), box);
  const point = (event) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return [clamp((event.clientX - left) / width, 0, 1), clamp((event.clientY - top) / height, 0, 1)];
  };
  frame.onpointerdown = (down) => {
    const [x, y] = point(down);
    const zoneAt = ([u, v]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];
    frame.setPointerCapture(down.pointerId);
    frame.onpointermove = (event) => Object.assign(box, { hidden: false, style: boxStyle(zoneAt(point(event))) });
    frame.onpointerup = (event) => {
      const zone = zoneAt(point(event));
      frame.onpointermove = frame.onpointerup = null;
      if (zone[2] - zone[0] > 0.02 && zone[3] - zone[1] > 0.02) setTriggerValue("drawn", zone.map((edge) => edge.toFixed(3)).join());
    };
  };
  parentElement.querySelector("main").replaceChildren(frame, element("small", {}, "Drag over the part of the picture to search."));
}
