import gzip
import io
import zipfile

import numpy as np
import pytest

from fusion.errors import FusionError
from fusion.formats import bounds, text
from fusion.formats.sequences import read_sequences
from fusion.formats.text import TextFile


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("rows", content)
    return packed.getvalue()


def file_of(folder, content):
    (folder / "file").write_bytes(content)
    return TextFile(folder / "file")


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_file_that_swells_is_refused_early_and_a_smaller_one_is_read_whole(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(bounds, "UNCHECKED_BYTES", 100_000)
    monkeypatch.setattr(text, "MOST_UNPACKED_BYTES", 4_000_000)
    row = b"0\t" * 49 + b"1\n"
    assert len(list(file_of(tmp_path, pack(row * 30_000)).lines())) == 30_000
    seen = []
    with pytest.raises(FusionError, match="over 100 times its size"):
        seen.extend(file_of(tmp_path, pack(row * 100_000)).lines())
    assert len(seen) * len(row) < 4_000_000


def test_only_text_has_a_longest_line(tmp_path):
    with pytest.raises(FusionError, match="line of over 5 MB"):
        list(file_of(tmp_path, b"a\tb\n" + b"A" * 6_000_000).lines())
    assert len(list(file_of(tmp_path, (b"A" * 1_000_000 + b"\r") * 6).lines())) == 6
    np.save(tmp_path / "zeros.npy", np.zeros(1_000_000))
    with TextFile(tmp_path / "zeros.npy").open_bytes() as stream:
        assert len(np.lib.format.read_array(stream)) == 1_000_000


def test_a_proteome_that_lost_its_headers_is_refused(tmp_path):
    with pytest.raises(FusionError, match="150,000 residues, and the limit is 100,000"):
        read_sequences(file_of(tmp_path, b">P1\n" + b"MKLVAEDQRSTWYFP\n" * 10_000), "fasta")
