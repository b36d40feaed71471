"""All that `--pcap` names, as one stream of packets."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from spillway.errors import SpillwayError
from spillway.inputs import archives, opening
from spillway.inputs.captures import Packet, is_capture, packets

_NAMED = 3


class CaptureSet:
    """Files follow each other in the order of their first packets. Archives go into `scratch`."""

    def __init__(self, sources: Sequence[Path], scratch: Path) -> None:
        more = f" and {len(sources) - _NAMED:,} more" if len(sources) > _NAMED else ""
        self.name = ", ".join(map(str, sources[:_NAMED])) + more
        files = [
            path
            for number, source in enumerate(dict.fromkeys(sources))
            for path in _files_of(source, scratch / f"unpacked-{number}")
        ]
        self._files = _in_time_order(list({path.resolve(): path for path in files}.values()))
        self._passes = 0
        # In the first pass.
        self._read = self._truncated = self._snap_length = 0

    def __iter__(self) -> Iterator[Packet]:
        self._passes += 1
        for path in self._files:
            if self._passes > 1 and not path.is_file():
                raise opening.refuse(path, "it ran out, and a pipe cannot be looped; give a file")
            for packet in packets(path):
                if self._passes == 1:
                    self._count(packet)
                yield packet

    def warnings(self) -> Iterator[str]:
        """About the packets that have been read."""
        if self._truncated:
            yield (
                f"{self._truncated:,} of {self._read:,} packets were truncated by a snap length of "
                f"{self._snap_length:,} bytes. Rules cannot match what is missing, so alerts and "
                "load are understated. Capture whole packets, as with `tcpdump -s 0`."
            )

    def refuse(self, cause: str) -> SpillwayError:
        return opening.refuse(Path(self.name), cause)

    def note(self, remark: str) -> None:
        opening.note(Path(self.name), remark)

    def _count(self, packet: Packet) -> None:
        self._read += 1
        # Some tools count the frame's checksum in its length without storing it.
        if len(packet.data) + 4 < packet.length:
            self._truncated += 1
            self._snap_length = max(self._snap_length, len(packet.data))


def _files_of(source: Path, folder: Path) -> list[Path]:
    if source.is_dir():
        kind, files = "folder", opening.files_in(source)
    elif archives.is_archive(source):
        folder.mkdir(parents=True, exist_ok=True)
        # The other half is for the copy that the engine reads.
        room = shutil.disk_usage(folder).free // 2
        kind, files = "archive", archives.unpack(source, folder / source.name, room)
    elif source.exists() or str(source) == "-":
        return [source]
    else:
        raise opening.refuse(source, "No such file or directory")
    if not any(next(packets(path), None) for path in filter(is_capture, files)):
        raise opening.refuse(source, f"the {kind} holds no pcap or pcapng file with packets")
    return list(filter(is_capture, files))


def _in_time_order(files: list[Path]) -> list[Path]:
    """Pipes come last, as they cannot be looked into. A rotation's newest file may be empty."""
    if len(files) == 1:
        return files
    starts = {
        path: next(packets(path), None) for path in files if path.is_file() and path.stat().st_size
    }
    timed = sorted((first.micros, path) for path, first in starts.items() if first)
    return [*(path for _, path in timed), *(path for path in files if not path.is_file())]
