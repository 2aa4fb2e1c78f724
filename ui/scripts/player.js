// Plays a moment, and stops on its end. The video's time is always the file's own.
const AHEAD_S = 8;

// What browsers cannot play is converted a few seconds at a time. The first piece is short, so that it starts soon.
function pieceEdges(card) {
  const { start_s: first, end_s: last } = card.around;
  const edges = [first];
  for (let at = card.start_s - 6 * Math.floor((card.start_s - first - 1) / 6); at < card.start_s; at += 6) edges.push(at);
  if (card.start_s > first + 0.3) edges.push(card.start_s);
  for (let at = card.start_s + 2, step = 3; at < last - 1; at += step, step = 6) edges.push(at);
  return [...edges.filter((at, index) => !index || (at > first + 0.3 && at < last)), last];
}

function streamPieces(video, card, signal, onError) {
  const [source, edges, loaded] = [new MediaSource(), pieceEdges(card), new Set()];
  const codecs = [card.has_picture && "avc1.42E01F", card.has_sound && "mp4a.40.2"].filter(Boolean).join();
  let buffer, busy;

  async function feed() {
    if (busy || !buffer) return;
    const now = video.readyState ? video.currentTime : card.start_s;
    const ahead = video.paused ? 0.5 : AHEAD_S;
    const next = edges.findIndex((at, index) => edges[index + 1] > now + 0.01 && at < now + ahead && !loaded.has(index));
    if (next < 0) return;
    busy = true;
    const [start, end] = [edges[next].toFixed(3), edges[next + 1].toFixed(3)];
    const reply = await ask(`videos/${card.video_id}/clip?start_s=${start}&end_s=${end}&fragment=true`, { signal });
    const bytes = await reply.arrayBuffer();
    buffer.timestampOffset = edges[next];
    buffer.appendBuffer(bytes);
    await new Promise((done) => (buffer.onupdateend = done));
    loaded.add(next);
    busy = false;
    if (loaded.has(edges.length - 2)) source.endOfStream();
    await feed();
  }

  function keepUp() {
    // Two files of a recorder may not quite meet, and the browser may have let go of what was played long ago.
    const ranges = Array.from({ length: video.buffered.length }, (_, index) => [video.buffered.start(index), video.buffered.end(index)]);
    const piece = edges.findLastIndex((at) => at <= video.currentTime);
    if (video.readyState && video.readyState < 3 && loaded.has(piece)) {
      const hole = ranges.find(([start]) => start > video.currentTime && start - video.currentTime < 2.5);
      if (hole) video.currentTime = hole[0] + 0.001;
      else if (!ranges.some(([start, end]) => start < edges[piece + 1] - 0.5 && end > edges[piece] + 0.5) && edges[piece + 1] - edges[piece] > 1) loaded.delete(piece);
    }
    feed().catch((error) => signal.aborted || onError(error.message));
  }

  source.addEventListener("sourceopen", () => {
    buffer = source.addSourceBuffer(`${card.has_picture ? "video" : "audio"}/mp4; codecs="${codecs}"`);
    source.duration = card.around.end_s;
    URL.revokeObjectURL(video.src);
    keepUp();
  }, { once: true });
  for (const name of ["timeupdate", "seeking", "waiting", "play"]) video.addEventListener(name, keepUp, { signal });
  video.src = URL.createObjectURL(source);
}

function makePlayer(card, span, signal, onError) {
  const video = element("video", { controls: true, playsInline: true, preload: "auto" });
  let stopsAtEnd = true;

  // timeupdate comes four times a second, too seldom to stop on the moment's last frame.
  function watch() {
    if (stopsAtEnd && !video.seeking && video.currentTime >= span.end_s - 0.03) {
      stopsAtEnd = false;
      video.pause();
      video.currentTime = span.end_s - 0.03;
    } else if (!video.paused) requestAnimationFrame(watch);
  }
  video.onplay = () => {
    stopsAtEnd = video.currentTime < span.end_s - 0.1;
    watch();
  };
  video.onseeking = () => {
    const [first, last] = [card.around.start_s, card.around.end_s];
    if (!card.plays_as_it_is && video.currentTime < first - 0.01) video.currentTime = first + 0.01;
    stopsAtEnd = video.currentTime < Math.min(span.end_s, last) - 0.1;
  };
  video.ontimeupdate = () => document.hidden && watch();
  video.onerror = () => signal.aborted || onError("It cannot be played now. Is its folder online?");
  if (card.plays_as_it_is) video.src = `api/videos/${card.video_id}/media`;
  else streamPieces(video, card, signal, onError);

  const seek = (time) => {
    stopsAtEnd = time < span.end_s - 0.1;
    video.currentTime = time;
  };
  const playFrom = (time) => {
    seek(time);
    const play = () => video.play().catch(() => {});
    if (video.readyState) play();
    else video.addEventListener("seeked", play, { once: true, signal });
  };
  seek(span.start_s + 0.001);
  signal.addEventListener("abort", () => {
    video.removeAttribute("src");
    video.load();
  });
  return { video, seek, playFrom };
}
