// Shared by every component. Users' text only ever goes in as text nodes.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const boxStyle = ([x0, y0, x1, y1]) => `inset: ${100 * y0}% ${100 - 100 * x1}% ${100 - 100 * y1}% ${100 * x0}%`;

function spanStyle(whole, start, end) {
  const at = (time) => clamp((100 * (time - whole.start_s)) / (whole.end_s - whole.start_s), 0, 100);
  return `left: ${at(start)}%; width: ${at(end) - at(start)}%`;
}

function clockFace(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

async function ask(path, { body, signal } = {}) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  for (let tries = 0; ; tries++) {
    const reply = await fetch(`api/${path}`, { ...sent, signal });
    if (reply.ok) return reply;
    if (reply.status !== 429 || tries > 20) throw new Error((await reply.json()).detail);
    await new Promise((done) => setTimeout(done, 300));
  }
}
