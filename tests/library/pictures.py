"""Generated cover images and videos."""

import io

import av
from PIL import Image


def picture(colour, side=64):
    Image.new("RGB", (side, side), colour).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def write_video(path, colour="red", seconds=2):
    with av.open(path, "w") as out:
        stream = out.add_stream("mpeg4", 5)
        stream.width = stream.height = 64
        for _ in range(5 * seconds):
            out.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 64), colour))))
        out.mux(stream.encode(None))
    return path
