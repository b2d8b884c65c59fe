import io
import json
import struct
import tarfile
import zipfile
from itertools import pairwise

import h5py
import numpy as np
import pytest
import scipy.io
import sigmf
import soundfile
from gnuradio.ltssei import InputError, ReadOptions
from gnuradio.ltssei.recordings.discovery import open_recordings
from gnuradio.ltssei.recordings.raw import rate_and_frequency
from helpers import REAL, needs_real_recordings, noise, write_sigmf
from hypothesis import given
from hypothesis import strategies as st

LEVELS = np.random.default_rng(0).integers(-100, 100, (600, 2))
SIGNAL = (LEVELS @ [1, 1j] / 128).astype(np.complex64)


def read(path, **options):
    (recording,) = open_recordings(path, ReadOptions(**options))
    return recording.read(0, recording.samples.count)


def encoded(kind, bits, order="<"):
    values = LEVELS / 128 if kind == "f" else (LEVELS + 128 * (kind == "u")) * 2 ** (bits - 8)
    return values.astype(f"{order}{kind}{bits // 8}").tobytes()


@pytest.mark.parametrize("order", ["le", "be"])
@pytest.mark.parametrize("name", ["f32", "f64", "i8", "u8", "i16", "u16", "i32", "u32"])
@pytest.mark.parametrize("field", ["c", "r"])
def test_every_sigmf_datatype(tmp_path, field, name, order):
    datatype = field + name + ("" if name[1:] == "8" else f"_{order}")
    path = write_sigmf(
        tmp_path / "a.b", encoded(name[0], int(name[1:]), "<>"[order == "be"]), datatype
    )
    for alias in (path, path.with_suffix(".sigmf-data"), path.with_suffix("")):
        np.testing.assert_array_equal(
            read(alias), SIGNAL if field == "c" else SIGNAL.view(np.float32)
        )
    np.testing.assert_allclose(
        read(path), sigmf.fromfile(str(path), skip_checksum=True).read_samples()
    )


@given(
    st.lists(st.tuples(st.integers(1, 100), st.integers(0, 9)), min_size=1, max_size=5),
    st.integers(1, 3),
    st.data(),
)
def test_captures_header_bytes_and_channels(tmp_path_factory, captures, channels, data):
    lengths = [length for length, _ in captures]
    starts, frames = (
        np.cumsum([0, *lengths]).tolist(),
        noise(sum(lengths) * channels).reshape(-1, channels),
    )
    content = b"".join(
        b"H" * header + frames[a : a + length].tobytes()
        for a, (length, header) in zip(starts, captures, strict=False)
    )
    listed = [
        {"core:sample_start": 50 + a, "core:header_bytes": h, "core:frequency": a}
        for a, (_, h) in zip(starts, captures, strict=False)
    ]
    path = write_sigmf(
        tmp_path_factory.mktemp("s") / "a",
        content + b"end",
        captures=listed,
        num_channels=channels,
        offset=50,
        trailing_bytes=3,
    )
    channel, first = (
        data.draw(st.integers(0, channels - 1)),
        data.draw(st.integers(0, len(frames) - 1)),
    )
    (recording,) = open_recordings(path, ReadOptions(channel_index=channel))
    assert [part[:3] for part in recording.stretches] == list(
        zip(starts, lengths, starts, strict=False)
    )
    np.testing.assert_array_equal(
        recording.read(first, len(frames) - first), frames[first:, channel]
    )


@pytest.mark.parametrize("suffix", [".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip"])
def test_archives_are_read_and_write_nothing_by_their_own_names(tmp_path, suffix):
    meta, archive = write_sigmf(tmp_path / "in" / "a", SIGNAL), tmp_path / "out" / f"a{suffix}"
    archive.parent.mkdir()
    mode = {".sigmf": "w", ".sigmf.gz": "w:gz", ".sigmf.xz": "w:xz"}.get(suffix)
    with tarfile.open(archive, mode) if mode else zipfile.ZipFile(archive, "w") as file:
        for path in meta.parent.iterdir():
            (file.add if mode else file.write)(path, f"../escaped/{path.name}")
    np.testing.assert_array_equal(read(archive), SIGNAL)
    assert not (tmp_path / "escaped").exists()


def test_an_archive_or_meta_file_cannot_point_outside_itself(tmp_path):
    meta = write_sigmf(tmp_path / "in" / "a", SIGNAL)
    with tarfile.open(tmp_path / "a.sigmf", "w") as archive:
        archive.add(meta, "a.sigmf-meta")
        link = tarfile.TarInfo("a.sigmf-data")
        link.type, link.linkname = tarfile.SYMTYPE, str(meta.with_suffix(".sigmf-data"))
        archive.addfile(link)
    with pytest.raises(InputError, match="must hold"):
        read(tmp_path / "a.sigmf")
    with pytest.raises(InputError, match="outside its folder"):
        read(write_sigmf(tmp_path / "other" / "b", b"", dataset="../in/a.sigmf-data"))


def test_a_collection_and_its_folder_give_each_member_once(tmp_path):
    for name in "ab":
        write_sigmf(tmp_path / name, SIGNAL)
    (tmp_path / "both.sigmf-collection").write_text(
        json.dumps({"collection": {"core:streams": [{"name": "a"}, {"name": "b"}]}})
    )
    assert (
        len(open_recordings(tmp_path / "both.sigmf-collection"))
        == len(open_recordings(tmp_path))
        == 2
    )


@pytest.mark.parametrize(
    ("suffixes", "kind", "bits"),
    [
        ("cf32 fc32 cfile complex raw CF32", "f", 32),
        ("cu8 complex16u CU8", "u", 8),
        ("cs8 complex16s", "i", 8),
        ("cs16 sc16 complex32s", "i", 16),
    ],
)
def test_raw_extensions(tmp_path, suffixes, kind, bits):
    for suffix in suffixes.split():
        (tmp_path / f"a.{suffix}").write_bytes(encoded(kind, bits))
        np.testing.assert_array_equal(read(tmp_path / f"a.{suffix}"), SIGNAL)


@pytest.mark.parametrize("suffix", ["bin", "iq", "dat"])
def test_an_extension_that_settles_nothing_asks(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(encoded("i", 16))
    with pytest.raises(InputError, match="--format"):
        read(tmp_path)
    np.testing.assert_array_equal(read(path, format="cs16"), SIGNAL)


@pytest.mark.parametrize(
    ("stem", "rate", "frequency"),
    [
        ("g001_433.92M_250k", 250e3, 433.92e6),
        ("rtlsdr_868.625M_2M4_issue48", 2.4e6, 868.625e6),
        ("gqrx_20270104_101500_145800000_1800000_fc", 1.8e6, 145.8e6),
        ("HackRF-20270104_101500-433_92MHz-2MSps-2MHz", 2e6, 433.92e6),
        ("SDRSharp_20270104_101500Z_7100kHz_IQ", None, 7.1e6),
        ("baseband_433920000Hz_10-15-00_04-01-2027", None, 433.92e6),
        ("beacon_1.09GHz_8Msps", 8e6, 1.09e9),
        ("take_3_at_5m", None, None),
        ("first_10k", None, None),
        ("phone_5G", None, None),
    ],
)
def test_rate_and_frequency_in_names(stem, rate, frequency):
    assert rate_and_frequency(stem) == (rate, frequency)


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_as_another_library_writes_it(tmp_path, container, subtype):
    values = LEVELS / 128 if subtype in ("FLOAT", "DOUBLE") else LEVELS.astype(np.int16) * 256
    soundfile.write(tmp_path / "a.wav", values, 48000, subtype, format=container)
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), SIGNAL)
    assert open_recordings(tmp_path)[0].sample_rate == 48000


def chunk(name, content):
    return name + struct.pack("<I", len(content)) + content + b"\0" * (len(content) % 2)


WAV_HEAD = b"RIFF\0\0\0\0WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 12000, 48000, 4, 16))


@given(st.sets(st.integers(1, 599), max_size=8))
def test_wav_with_many_data_chunks(tmp_path_factory, cuts):
    edges, content = [0, *sorted(cuts), 600], encoded("i", 16)
    body = b"".join(
        chunk(b"kiwi", b"odd") + chunk(b"data", content[4 * a : 4 * b]) for a, b in pairwise(edges)
    )
    (path := tmp_path_factory.mktemp("w") / "a.wav").write_bytes(WAV_HEAD + body)
    np.testing.assert_array_equal(read(path), SIGNAL)


def test_files_that_a_killed_recorder_left(tmp_path, caplog):
    (tmp_path / "a.wav").write_bytes(WAV_HEAD + b"data\0\0\0\0" + encoded("i", 16))
    np.testing.assert_array_equal(read(tmp_path / "a.wav"), SIGNAL)
    (tmp_path / "b.cf32").write_bytes(SIGNAL.tobytes()[:-3])
    np.testing.assert_array_equal(read(tmp_path / "b.cf32"), SIGNAL[:-1])
    assert "b.cf32: is cut off" in caplog.text


ROWS, PAIRS = SIGNAL.reshape(6, 100), (LEVELS / 128).reshape(6, 100, 2)


@pytest.mark.parametrize(
    ("array", "row_length"),
    [
        (SIGNAL.astype(">c16"), None),
        (SIGNAL[:, None], None),
        (LEVELS.astype(np.int8), None),
        (LEVELS.T / 128, None),
        (np.asfortranarray(ROWS), 100),
        (PAIRS, 100),
        (PAIRS.swapaxes(1, 2), 100),
    ],
)
def test_arrays_hold_a_stream_or_rows(tmp_path, array, row_length):
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "b.npz", iq=array, fs=2e6)
    scipy.io.savemat(tmp_path / "c.mat", {"iq": array, "Fs": 2e6, "note": "text"})
    found = open_recordings(tmp_path)
    assert [(one.row_length, one.sample_rate) for one in found] == [
        (row_length, rate) for rate in (None, 2e6, 2e6)
    ]
    for recording in found:
        np.testing.assert_array_equal(recording.read(70, 450), SIGNAL[70:520])


def test_matlab_7_3(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["iq"] = ROWS.T.copy().view([("real", "f4"), ("imag", "f4")])
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/iq")
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    np.testing.assert_array_equal(read(tmp_path / "a.mat"), SIGNAL)


def test_two_arrays_need_a_choice_and_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", sent=SIGNAL * 2, heard=SIGNAL)
    with pytest.raises(InputError, match=r"sent, heard.*--variable"):
        read(tmp_path / "a.npz")
    np.testing.assert_array_equal(read(tmp_path / "a.npz", variable="heard"), SIGNAL)
    np.save(tmp_path / "b.npy", np.array([{}] * 40))
    with pytest.raises(InputError, match=r"b\.npy"):
        read(tmp_path / "b.npy")


@pytest.mark.parametrize(
    ("data", "declared", "true"),
    [
        (noise(4000).astype(complex) / 3, "cf32", "cf64"),
        (noise(4000).astype(complex), "cf32", "cf64"),
        (noise(4000), "cf64", "cf32"),
    ],
)
def test_floats_that_contradict_their_type(tmp_path, data, declared, true):
    path = write_sigmf(tmp_path / "a", data, declared)
    with pytest.raises(InputError, match=f"contradict.*--format {true}"):
        read(path)
    np.testing.assert_array_equal(read(path, format=true), data.astype(np.complex64))


def specimens():
    array = io.BytesIO()
    np.save(array, ROWS)
    packed = io.BytesIO()
    np.savez(packed, iq=ROWS)
    meta = {
        "global": {"core:datatype": "cu8", "core:sample_rate": 1e6, "core:num_channels": 1},
        "captures": [
            {"core:sample_start": 0, "core:datetime": "2027-01-04T10:00:00Z"},
            {"core:sample_start": 90},
        ],
        "annotations": [{"core:sample_start": 5, "core:label": "a"}],
    }
    return {
        "a.wav": WAV_HEAD + chunk(b"data", encoded("i", 16)),
        "a.npy": array.getvalue(),
        "a.npz": packed.getvalue(),
        "a.sigmf-meta": json.dumps(meta).encode(),
        "a.csv": b"path,emitter,day\na.sigmf-data,x,1\n",
    }


@pytest.mark.parametrize("name", specimens())
@given(st.integers(0, 250), st.binary(max_size=4), st.integers(0, 4), st.booleans())
def test_a_damaged_file_is_read_or_named(tmp_path_factory, name, place, junk, dropped, cut):
    folder, content = tmp_path_factory.mktemp("d"), specimens()[name]
    write_sigmf(folder / "a", encoded("u", 8), "cu8")
    place %= len(content)
    (folder / name).write_bytes(
        content[:place] + junk + (b"" if cut else content[place + dropped :])
    )
    try:
        assert len(read(folder / name)) <= 2400
    except InputError as error:
        assert str(folder) in str(error)


@needs_real_recordings
@pytest.mark.parametrize(
    ("folder", "samples", "rate"),
    [
        ("sigmf-offair", 400_000, 2e6),
        ("sigmf-logo", 288_000, 48e3),
        ("nxdn-wav", 566_400, 48e3),
        ("kiwisdr-wav", 351_744, 12_001),
        ("wmbus-cu8", 102_400, 2.4e6),
        ("hackrf-cs8", 20_799, None),
        ("pluto-mat", 20_000, 7.68e6),
    ],
)
def test_files_from_real_recorders(folder, samples, rate):
    assert open_recordings(REAL / "formats" / folder)[0].sample_rate == rate
    assert len(read(REAL / "formats" / folder)) == samples
