"""Opens a media file, and nothing that the file points to."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer
from av.stream import Disposition

from momentsearch.core.errors import MediaError, Unreadable

SUFFIXES = frozenset(
    ".264 .265 .3g2 .3gp .aac .ac3 .aif .aiff .amr .asf .avi .dav .divx .dv .f4v .flac .flv .h264 .h265 .hevc .ivf "
    ".m2t .m2ts .m2v .m4a .m4b .m4v .mjpeg .mjpg .mka .mkv .mod .mov .mp2 .mp3 .mp4 .mpe .mpeg .mpg .mts .mxf .nut "
    ".oga .ogg .ogv .opus .ps .qt .rm .rmvb .tod .ts .vob .wav .webm .wma .wmv .wtv .y4m".split()
)

# Only demuxers that read the one file they are given. Playlists (hls, dash, concat, sdp, imf) are left out.
_DEMUXERS = (
    "aac,ac3,aiff,amr,asf,av1,avi,dhav,dv,flac,flv,h263,h264,hevc,ivf,jpeg_pipe,m4v,matroska,mjpeg,mov,mp3,mpeg,"
    "mpegts,mpegvideo,mpjpeg,mxf,nut,obu,ogg,rm,vc1,vvc,w64,wav,wtv,yuv4mpegpipe"
)


def open_media(path: Path, *, card: int | None = None) -> InputContainer:
    """With a card's number, NVDEC decodes, and a frame leaves the card only when it is looked at."""
    on_card = None if card is None else HWAccel("cuda", str(card), is_hw_owned=True)
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "file"}
    try:
        return av.open(f"file:{path}", container_options=options, hwaccel=on_card)
    except OSError as error:
        raise Unreadable(f"The file cannot be read: {error.strerror}.") from error
    except av.FFmpegError as error:
        raise MediaError(
            "The file does not open as video or sound: it is unfinished, damaged, or a playlist, "
            f"which is never followed ({error.strerror})."
        ) from error


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The main moving picture. Cover art is stored as a video stream too, but is not one."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    best = container.streams.best("video")
    return next((stream for stream in streams if stream is best), streams[0] if streams else None)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track marked as the default, else the first that can be decoded."""
    streams = [stream for stream in container.streams.audio if stream.cctx is not None]
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default), default=None)


def text_streams(container: InputContainer) -> list[av.stream.Stream]:
    """Subtitle tracks that hold text, and not pictures of it."""
    return [s for s in container.streams.subtitles if s.cctx is not None and s.cctx.codec.text_sub]


def browser_type(container: InputContainer) -> str | None:
    """The media type, if every current browser plays this video as it is."""
    picture, sound = picture_stream(container), sound_stream(container)
    if picture is None or len(container.streams.video) > 1 or len(container.streams.audio) > 1:
        return None
    codec, sound_codec = picture.cctx, sound.cctx.codec.canonical_name if sound else "aac"
    plain = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p") and sound_codec in ("aac", "mp3")
    # A fragmented file lists no frames in its header, and browsers cannot seek in it.
    return "video/mp4" if plain and "mp4" in container.format.name and picture.frames else None


def created(container: InputContainer) -> float | None:
    """When the container says that the recording began. An unset clock says 1904 or 1970."""
    for tag in "com.apple.quicktime.creationdate", "creation_time":
        with suppress(KeyError, ValueError):
            if (instant := datetime.fromisoformat(container.metadata[tag])).year > 1980:
                return instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
    return None
