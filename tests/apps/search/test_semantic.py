import os
import sys

import pytest

from eros.apps.search.searching import MODEL, search_crawl
from eros.core.errors import ErosError, UsageError
from tests.support.web import page

PAGES = {
    "/car": page("Garage", "<p>The mechanic repairs the engine of an automobile.</p>"),
    "/cake": page("Kitchen", "<p>Mix flour and sugar.</p><h2>Oven</h2><p>Bake for an hour.</p>"),
}


@pytest.fixture(scope="module")
def model():
    semantic = pytest.importorskip("eros.apps.search.semantic")
    try:
        semantic.EmbeddingModel(MODEL)
    except ErosError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return MODEL


async def test_a_page_is_found_by_its_meaning_and_exclusions_hold(reactor, searched, model):
    await searched.crawl(reactor, PAGES)
    assert searched.paths("fixing vehicles") == []
    assert searched.command("--semantic", "fixing vehicles").stdout.startswith("1. Garage\n")
    assert "Garage" not in searched.command("--semantic", "fixing vehicles -engine").stdout


async def test_only_changed_passages_are_embedded_again(reactor, searched, model):
    def embedded():
        totals = [0]
        search_crawl(
            searched.location, "cake", model=model, on_embedded=lambda _, total: totals.append(total)
        )
        return totals[-1]

    await searched.crawl(reactor, PAGES)
    assert (embedded(), embedded()) == (4, 0)
    await searched.crawl(reactor, {"/cake": PAGES["/cake"].replace("an hour", "two hours")})
    assert embedded() == 1


async def test_a_model_may_lie_in_a_folder(reactor, searched, model, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    await searched.crawl(reactor, PAGES)
    with pytest.raises(ErosError, match=r"cannot load the model .*: it has no .*model\.onnx"):
        searched.command("--semantic", "--model", tmp_path, "dessert")
    with pytest.raises(ErosError, match="there is no such folder"):
        searched.command("--semantic", "--model", tmp_path / "absent", "dessert")
    (tmp_path / "model.onnx").symlink_to(try_to_load_from_cache(model, "onnx/model_quantized.onnx"))
    (tmp_path / "tokenizer.json").symlink_to(try_to_load_from_cache(model, "tokenizer.json"))
    assert searched.command("--semantic", "--model", tmp_path, "dessert").stdout.startswith("1. Kitchen")


def test_without_the_extra_the_install_line_is_given(searched, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ErosError, match=r"pip install 'eros\[semantic\]'"):
        searched.command("--semantic", "tea")


def test_a_model_alone_is_refused(searched):
    with pytest.raises(UsageError, match="--model needs --semantic"):
        searched.command("--model", "another", "tea")
