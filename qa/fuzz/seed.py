"""Writes the start of each kind of odd traffic into a folder, as inputs for frame_fuzz."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).parents[1] / "integration"))
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for name, sample in importlib.import_module("oddities").samples().items():
        pieces = (b"\0" + len(frame).to_bytes(2) + frame for frame in sample.frames[:8])
        (corpus / name).write_bytes(b"".join(pieces))
