import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pooch
import pytest

from sdtjax import InputError, datasets, tables

NAME = "cavanagh2011_conflict"
CONTENT = b"subj_idx,rt,response,conf\n0,1.21,1,HC\n0,0.9,0,LC\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a local server offers in place of the data set's repository."""
    file = tmp_path / "a file (1).csv"
    file.write_bytes(CONTENT)
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    checksum = hashlib.sha256(CONTENT).hexdigest()
    dataset = replace(datasets._DATASETS[NAME], location=file.name, sha256=checksum)
    monkeypatch.setitem(datasets._DATASETS, NAME, dataset)
    monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SDTJAX_DATA", raising=False)
    yield file
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    assert datasets.load(NAME)["conflict"].tolist() == ["HC", "LC"]
    served.unlink()
    assert len(datasets.load(NAME)) == 2


def test_a_changed_download_is_refused(served):
    served.write_bytes(CONTENT + b"0,1.0,1,HC\n")
    with pytest.raises(InputError, match="SHA256"):
        datasets.load(NAME)


def test_a_failed_download_says_how_to_work_offline(served):
    served.unlink()
    with pytest.raises(InputError, match="SDTJAX_DATA"):
        datasets.load(NAME)


def test_a_folder_is_checked_too(tmp_path, monkeypatch):
    monkeypatch.setenv("SDTJAX_DATA", str(tmp_path))
    with pytest.raises(InputError, match=f"no {NAME}.csv"):
        datasets.load(NAME)
    (tmp_path / f"{NAME}.csv").write_bytes(CONTENT)
    with pytest.raises(InputError, match="not the published file"):
        datasets.load(NAME)


def test_a_mistyped_name():
    with pytest.raises(InputError, match='Did you mean "pleskac2010_line"'):
        datasets.load("pleskac_line")


@pytest.mark.parametrize("name", datasets.names())
def test_every_data_set_is_ready_to_use(name, data):
    table = datasets.load(name)
    assert len(tables.usable(table)) > 0.98 * len(table)
    assert {"choice", "correct", "response"} & set(table)
    assert "github.com" in datasets.citation(name)
