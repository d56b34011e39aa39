import pytest

from nvbrick_tools.userio.sizes import parse_size


def test_sizes_as_people_write_them():
    sizes = {"4096": 4096, "0x1_0000": 65536, "4MiB": 4 << 20, "4 mib": 4 << 20, "4M": 4 << 20}
    sizes |= {"1.5KiB": 1536, "2MB": 2_000_000, "64B": 64}
    assert {text: parse_size(text) for text in sizes} == sizes
    for text in ("", "-1", "MiB", "0.3KiB", "4 bytes", "1e3"):
        with pytest.raises(ValueError, match="number of bytes"):
            parse_size(text)
